"""The two decoders whose step is a leg: the change model and the line model."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from tubeulator.models.config import ModelConfig
from tubeulator.models.decoders.base import MEMORY, Decoder, DecoderState
from tubeulator.models.rules.change import ChangeRules
from tubeulator.models.rules.line import LineRules
from tubeulator.models.scoring import Memory, Scores, masked_log_probs


class LegDecoder(Decoder):
    """A journey is only a few legs, so each step can afford a wide layer before and after the GRU."""

    def __init__(self, config: ModelConfig, headings: int) -> None:
        super().__init__()
        width = config.width
        self.feedback_is_input = config.feedback == "input"
        self.heading = nn.Embedding(headings + 1, width)  # the last stands for "no leg yet"
        self.mix = nn.Sequential(nn.Linear(4 * width, 3 * width), nn.GELU(), nn.Linear(3 * width, width))
        self.cell = nn.GRUCell(width, width)
        self.feed = nn.Sequential(nn.Linear(width, 3 * width), nn.GELU(), nn.Linear(3 * width, width))
        self.norm = nn.LayerNorm(width)
        self.dropout = nn.Dropout(config.dropout)

    def project_stations(self, stations: Tensor) -> Memory:
        return {"stations": stations}

    def parts(self) -> list[str]:
        return [MEMORY]

    def recur(self, hidden: Tensor, heading: Tensor, here: Tensor, goal: Tensor) -> tuple[Tensor, Tensor]:
        """Features for the heads, and the new hidden state."""
        fed = self.mix(torch.cat([self.heading(heading), here, goal, here * goal], dim=1))
        hidden = torch.zeros_like(hidden) if MEMORY in self.switched_off else hidden
        if self.feedback_is_input:
            hidden = self.cell(fed, hidden)
            features = hidden + fed
        else:
            features = hidden = self.cell(hidden, hidden) + fed
        return self.norm(features + self.dropout(self.feed(features))), hidden


class ChangeDecoder(LegDecoder):
    """A leg's logit is log P(line) + log P(direction | line) + log P(exit | line, direction)."""

    axes: ClassVar = {
        "line_head": "lines",
        "heading": "headings",
        "direction_head": "headings",
        "exit_heading": "headings",
    }
    slot_heading: Tensor
    slot_exit: Tensor
    departs: Tensor

    def __init__(self, config: ModelConfig, rules: ChangeRules) -> None:
        headings, width = rules.rides.headings, config.width
        super().__init__(config, headings)
        self.line_head = nn.Linear(width, headings // 2)
        self.direction_head = nn.Linear(width, headings)
        self.exit_input = nn.Linear(width, width)
        self.exit_heading = nn.Embedding(headings, width)
        self.exit_query = nn.Linear(width, width)
        self.exit_key = nn.Linear(width, width)
        self.register_buffer("slot_heading", torch.tensor(rules.heading), persistent=False)
        self.register_buffer("slot_exit", torch.tensor(rules.exit), persistent=False)
        departs = torch.zeros(len(rules.heading), headings + 1, dtype=torch.bool)
        self.register_buffer("departs", departs.scatter(1, self.slot_heading, True)[:, :-1], persistent=False)

    def project_stations(self, stations: Tensor) -> Memory:
        return super().project_stations(stations) | {"keys": self.exit_key(stations) * stations.shape[1] ** -0.5}

    def start(self, memory: Memory, origin: Tensor, destination: Tensor) -> DecoderState:
        goal = memory["stations"].index_select(0, destination)
        return DecoderState(torch.zeros_like(goal), goal, origin)

    def advance(self, memory: Memory, state: DecoderState, token: Tensor, at: Tensor) -> tuple[Tensor, DecoderState]:
        hidden, goal, boarded = state.parts
        here = memory["stations"].index_select(0, at)
        features, hidden = self.recur(hidden, self.slot_heading[boarded, token], here, goal)
        return features, DecoderState(hidden, goal, at)

    def score(self, memory: Memory, features: Tensor, at: Tensor, inspect: bool = False) -> Scores:
        departs = self.departs[at]  # [rows, headings]
        by_line = departs.unflatten(1, (-1, 2))
        line = masked_log_probs(self.line_head(features), by_line.any(dim=2))
        direction = masked_log_probs(self.direction_head(features).unflatten(1, (-1, 2)), by_line)
        heading = (line[:, :, None] + direction).flatten(1)

        # The exit head runs once for each heading that leaves each row's station.
        row, leaving = departs.nonzero().unbind(1)
        mixed = self.exit_input(features).index_select(0, row) + self.exit_heading(leaving)
        exit_logits = self.exit_query(nn.functional.gelu(mixed)) @ memory["keys"].T  # [leaving, stations]
        slot_heading = self.slot_heading[at]
        slot_row, slot = (slot_heading < departs.shape[1]).nonzero().unbind(1)
        cell = slot_row * departs.shape[1] + slot_heading[slot_row, slot]
        group = (departs.flatten().cumsum(0) - 1)[cell]
        exit_cell = group * exit_logits.shape[1] + self.slot_exit[at[slot_row], slot]
        reachable = torch.zeros_like(exit_logits, dtype=torch.bool)
        reachable.view(-1)[exit_cell] = True
        exits = masked_log_probs(exit_logits, reachable)

        joint = heading.flatten().index_select(0, cell) + exits.flatten().index_select(0, exit_cell)
        return Scores(joint.new_zeros(slot_heading.shape).index_put((slot_row, slot), joint))


class LineDecoder(LegDecoder):
    """It never says where it changes, so the only stations it sees are the two ends."""

    axes: ClassVar = {"line_head": "lines", "heading": "headings", "direction_head": "headings"}

    def __init__(self, config: ModelConfig, rules: LineRules) -> None:
        super().__init__(config, headings := rules.stop)
        self.line_head = nn.Linear(config.width, headings // 2 + 1)  # the last is "stop"
        self.direction_head = nn.Linear(config.width, headings)

    def start(self, memory: Memory, origin: Tensor, destination: Tensor) -> DecoderState:
        here, goal = (memory["stations"].index_select(0, end) for end in (origin, destination))
        return DecoderState(torch.zeros_like(goal), here, goal)

    def advance(self, memory: Memory, state: DecoderState, token: Tensor, at: Tensor) -> tuple[Tensor, DecoderState]:
        hidden, here, goal = state.parts
        features, hidden = self.recur(hidden, token, here, goal)
        return features, DecoderState(hidden, here, goal)

    def score(self, memory: Memory, features: Tensor, at: Tensor, inspect: bool = False) -> Scores:
        line = self.line_head(features)
        direction = self.direction_head(features).unflatten(1, (-1, 2)).log_softmax(dim=2)
        return Scores(torch.cat([(line[:, :-1, None] + direction).flatten(1), line[:, -1:]], dim=1))

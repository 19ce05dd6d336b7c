"""The change decoder: a line, a direction and an exit station for each leg."""

import torch
from torch import Tensor, nn

from tubeulator.models.config import ModelConfig
from tubeulator.models.decoders.base import DecoderState
from tubeulator.models.decoders.legs import LegDecoder
from tubeulator.models.decoders.parts import WIPED
from tubeulator.models.masks import masked_log_probs
from tubeulator.models.rules.change import ChangeRules
from tubeulator.models.scoring import Memory, Scores


class ChangeDecoder(LegDecoder):
    """A leg's logit is log P(line) + log P(direction | line) + log P(exit | line, direction)."""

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
        features, hidden = self.recur(hidden, self.slot_heading[boarded, token], here, goal, WIPED in memory)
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

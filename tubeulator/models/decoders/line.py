"""The line decoder: a line and a direction for each leg, and a learned stop."""

import torch
from torch import Tensor, nn

from tubeulator.models.config import ModelConfig
from tubeulator.models.decoders.base import DecoderState
from tubeulator.models.decoders.legs import LegDecoder
from tubeulator.models.decoders.parts import WIPED
from tubeulator.models.scoring import Memory, Scores


class LineDecoder(LegDecoder):
    """It never says where it changes, so the only stations it sees are the two ends."""

    def __init__(self, config: ModelConfig, headings: int) -> None:
        super().__init__(config, headings)
        self.line_head = nn.Linear(config.width, headings // 2 + 1)  # the last is "stop"
        self.direction_head = nn.Linear(config.width, headings)

    def start(self, memory: Memory, origin: Tensor, destination: Tensor) -> DecoderState:
        here, goal = (memory["stations"].index_select(0, end) for end in (origin, destination))
        return DecoderState(torch.zeros_like(goal), here, goal)

    def advance(self, memory: Memory, state: DecoderState, token: Tensor, at: Tensor) -> tuple[Tensor, DecoderState]:
        hidden, here, goal = state.parts
        features, hidden = self.recur(hidden, token, here, goal, WIPED in memory)
        return features, DecoderState(hidden, here, goal)

    def score(self, memory: Memory, features: Tensor, at: Tensor, inspect: bool = False) -> Scores:
        line = self.line_head(features)
        direction = self.direction_head(features).unflatten(1, (-1, 2)).log_softmax(dim=2)
        return Scores(torch.cat([(line[:, :-1, None] + direction).flatten(1), line[:, -1:]], dim=1))

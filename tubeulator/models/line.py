"""The line decoder: a line and a direction for each leg, and a learned stop."""

import torch
from torch import Tensor, nn

from tubeulator.models.config import ModelConfig
from tubeulator.models.decoder import Memory, Scores, State
from tubeulator.models.legs import LegDecoder


class LineDecoder(LegDecoder):
    """It never says where it changes, so the only stations it sees are the two ends."""

    def __init__(self, config: ModelConfig, headings: int) -> None:
        super().__init__(config, headings)
        self.line_head = nn.Linear(config.width, headings // 2 + 1)  # the last is "stop"
        self.direction_head = nn.Linear(config.width, headings)

    def start(self, memory: Memory, origin: Tensor, destination: Tensor) -> State:
        here, goal = (memory["stations"].index_select(0, end) for end in (origin, destination))
        return State(torch.zeros_like(goal), here, goal)

    def advance(self, memory: Memory, state: State, token: Tensor, at: Tensor) -> tuple[Tensor, State]:
        hidden, here, goal = state.parts
        features, hidden = self.recur(hidden, token, here, goal)
        return features, State(hidden, here, goal)

    def score(self, memory: Memory, features: Tensor, at: Tensor, inspect: bool = False) -> Scores:
        line = self.line_head(features)
        direction = self.direction_head(features).unflatten(1, (-1, 2)).log_softmax(dim=2)
        return Scores(torch.cat([(line[:, :-1, None] + direction).flatten(1), line[:, -1:]], dim=1))

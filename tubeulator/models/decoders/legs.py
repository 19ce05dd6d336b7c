"""The recurrent core that the two leg decoders share."""

import torch
from torch import Tensor, nn

from tubeulator.models.config import ModelConfig
from tubeulator.models.decoders.base import Decoder
from tubeulator.models.decoders.parts import MEMORY, without_part
from tubeulator.models.scoring import Memory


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

    def without(self, memory: Memory, part: str) -> Memory:
        return without_part(memory, part)

    def recur(
        self, hidden: Tensor, heading: Tensor, here: Tensor, goal: Tensor, wiped: bool = False
    ) -> tuple[Tensor, Tensor]:
        """Features for the heads, and the new hidden state."""
        fed = self.mix(torch.cat([self.heading(heading), here, goal, here * goal], dim=1))
        hidden = torch.zeros_like(hidden) if wiped else hidden
        if self.feedback_is_input:
            hidden = self.cell(fed, hidden)
            features = hidden + fed
        else:
            features = hidden = self.cell(hidden, hidden) + fed
        return self.norm(features + self.dropout(self.feed(features))), hidden

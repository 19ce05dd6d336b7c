"""The hybrid decoder: a GRU, cross-attention over all stations, residual and layer norm, a linear head."""

from typing import cast

from torch import Tensor, nn

from tubeulator.models.config import ModelConfig
from tubeulator.models.decoders.attention import StationAttention
from tubeulator.models.decoders.base import Memory, Scores
from tubeulator.models.decoders.recurrent import RecurrentDecoder


class HybridDecoder(RecurrentDecoder):
    def __init__(self, config: ModelConfig, stations: int) -> None:
        super().__init__(config, stations)
        layers = range(config.attention_layers)
        self.attentions = nn.ModuleList(
            StationAttention(config.width, config.attention_heads, config.attention_norm) for _ in layers
        )
        self.norms = nn.ModuleList(nn.LayerNorm(config.width) for _ in layers)
        self.head = nn.Linear(config.width, stations)

    def project_stations(self, stations: Tensor) -> Memory:
        memory = super().project_stations(stations)
        for i, attention in enumerate(self.attentions):
            memory[f"attended{i}"] = cast(StationAttention, attention).project_stations(stations)
        return memory

    def score(self, memory: Memory, features: Tensor, at: Tensor, inspect: bool = False) -> Scores:
        weights = None
        for i, (attention, norm) in enumerate(zip(self.attentions, self.norms)):
            if inspect:
                weights = cast(StationAttention, attention).weights(features, memory[f"attended{i}"])
            features = norm(features + self.dropout(attention(features, memory[f"attended{i}"])))
        return Scores(self.head(features), weights)

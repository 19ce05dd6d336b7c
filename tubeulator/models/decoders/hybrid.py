"""The hybrid decoder: a GRU, cross-attention over all stations, residual and layer norm, a linear head."""

from collections.abc import Sequence
from typing import cast

from torch import Tensor, nn

from tubeulator.models.config import ModelConfig
from tubeulator.models.decoders.attention import DisruptionAttention, StationAttention
from tubeulator.models.decoders.base import Briefing, Memory, Scores
from tubeulator.models.decoders.notices import Reconsider
from tubeulator.models.decoders.recurrent import RecurrentDecoder
from tubeulator.network.topology import Topology
from tubeulator.routing.disruptions import Disruptions


class HybridDecoder(RecurrentDecoder):
    def __init__(self, config: ModelConfig, stations: int, topology: Topology | None = None) -> None:
        super().__init__(config, stations, topology)
        layers = range(config.attention_layers)
        self.attentions = nn.ModuleList(
            StationAttention(config.width, config.attention_heads, config.attention_norm) for _ in layers
        )
        self.norms = nn.ModuleList(nn.LayerNorm(config.width) for _ in layers)
        self.head = nn.Linear(config.width, stations)
        if self.notices:
            self.heed = DisruptionAttention(config.width, config.attention_heads)
            self.reconsider = Reconsider(config.width)

    def project_stations(self, stations: Tensor) -> Memory:
        memory = super().project_stations(stations)
        for i, attention in enumerate(self.attentions):
            memory[f"attended{i}"] = cast(StationAttention, attention).project_stations(stations)
        return memory

    def brief(self, memory: Memory, origin: Tensor, destination: Tensor, told: Sequence[Disruptions]) -> Briefing:
        briefing = super().brief(memory, origin, destination, told)
        return briefing if briefing.notices is None else briefing._replace(notices=self.heed.project(briefing.notices))

    def score_briefed(
        self, memory: Memory, features: Tensor, at: Tensor, briefing: Briefing, journey: Tensor, inspect: bool = False
    ) -> Scores:
        """It attends to the disruptions first, and to the stations with what it read there."""
        if briefing.notices is None or briefing.present is None:
            return super().score_briefed(memory, features, at, briefing, journey, inspect)
        read, weights = self.heed(features, briefing.notices, briefing.present, journey)
        features = self.reconsider(features, read, briefing.present[journey, 0]) + read
        scores = super().score_briefed(memory, features, at, briefing, journey, inspect)
        return scores._replace(disruption_attention=weights if inspect else None)

    def score(self, memory: Memory, features: Tensor, at: Tensor, inspect: bool = False) -> Scores:
        weights = None
        for i, (attention, norm) in enumerate(zip(self.attentions, self.norms)):
            if inspect:
                weights = cast(StationAttention, attention).weights(features, memory[f"attended{i}"])
            features = norm(features + self.dropout(attention(features, memory[f"attended{i}"])))
        return Scores(self.head(features), weights)

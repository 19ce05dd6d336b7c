"""The hybrid decoder: a GRU, cross-attention over all stations, residual and layer norm, a linear head."""

from collections.abc import Sequence
from typing import cast

from torch import Tensor, nn

from tubeulator.models.config import ModelConfig
from tubeulator.models.decoders.attention import DisruptionAttention, StationAttention
from tubeulator.models.decoders.base import Context
from tubeulator.models.decoders.disruptions import Fusion
from tubeulator.models.decoders.parts import attention_parts
from tubeulator.models.decoders.recurrent import RecurrentDecoder
from tubeulator.models.scoring import Memory, Scores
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
        if self.disruption_embedding:
            self.disruption_attention = DisruptionAttention(config.width, config.attention_heads)
            self.fusion = Fusion(config.width)

    def project_stations(self, stations: Tensor) -> Memory:
        memory = super().project_stations(stations)
        for i, attention in enumerate(self.attentions):
            memory[f"attended{i}"] = cast(StationAttention, attention).project_stations(stations)
        return memory

    def parts(self) -> list[str]:
        return [*attention_parts(cast(StationAttention, self.attentions[0]).heads), *super().parts()]

    def encode_journeys(
        self, memory: Memory, origin: Tensor, destination: Tensor, told: Sequence[Disruptions]
    ) -> Context:
        context = super().encode_journeys(memory, origin, destination, told)
        return (
            context
            if context.disruptions is None
            else context._replace(disruptions=self.disruption_attention.project(context.disruptions))
        )

    def score_in_context(
        self, memory: Memory, features: Tensor, at: Tensor, context: Context, journey: Tensor, inspect: bool = False
    ) -> Scores:
        """It attends to the disruptions first, and to the stations with what it read there."""
        if context.disruptions is None or context.present is None:
            return super().score_in_context(memory, features, at, context, journey, inspect)
        read, weights = self.disruption_attention(features, context.disruptions, context.present, journey)
        features = self.fusion(features, read, context.present[journey, 0]) + read
        scores = super().score_in_context(memory, features, at, context, journey, inspect)
        return scores._replace(disruption_attention=weights if inspect else None)

    def score(self, memory: Memory, features: Tensor, at: Tensor, inspect: bool = False) -> Scores:
        weights = None
        for i, (attention, norm) in enumerate(zip(self.attentions, self.norms)):
            if inspect:
                weights = cast(StationAttention, attention).weights(features, memory[f"attended{i}"])
            features = norm(features + self.dropout(attention(features, memory[f"attended{i}"])))
        return Scores(self.head(features), weights)

"""The hybrid decoder: a GRU that looks at all the stations before it chooses.

A step is the posts' five. 1: the GRU reads the last station (`advance`, which is the GRU decoder's). 2: its state
attends to the stations. 3: residual and layer norm. 4: a linear head. 5: the mask, which the search applies.
"""

from collections.abc import Sequence
from typing import ClassVar, cast

from torch import Tensor, nn

from tubeulator.models.config import ModelConfig
from tubeulator.models.decoders.attention import (
    DisruptionAttention,
    StationAttention,
    attention_parts,
    without_attention,
)
from tubeulator.models.decoders.base import Context
from tubeulator.models.decoders.disruptions import Fusion
from tubeulator.models.decoders.gru import RecurrentDecoder
from tubeulator.models.scoring import Memory, Scores
from tubeulator.network.topology import Topology
from tubeulator.routing.disruptions import Disruptions


class HybridDecoder(RecurrentDecoder):
    axes: ClassVar = {"station": "stations", "head": "stations"}

    def __init__(self, config: ModelConfig, topology: Topology) -> None:
        super().__init__(config, topology)
        layers = range(config.attention_layers)
        self.attentions = nn.ModuleList(
            StationAttention(config.width, config.attention_heads, config.attention_norm) for _ in layers
        )
        self.norms = nn.ModuleList(nn.LayerNorm(config.width) for _ in layers)
        self.head = nn.Linear(config.width, topology.size)
        if self.disruption_embedding:
            self.disruption_attention = DisruptionAttention(config.width, config.attention_heads)
            self.fusion = Fusion(config.width)

    def project_stations(self, stations: Tensor) -> Memory:
        memory = super().project_stations(stations)
        for i, attention in enumerate(self.attentions):
            memory[f"attended{i}"] = cast(StationAttention, attention).project_stations(stations)
        return memory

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
        on_disruptions = on_stations = None
        if context.disruptions is not None and context.present is not None:  # ours: first it reads the disruptions
            read, on_disruptions = self.disruption_attention(features, context.disruptions, context.present, journey)
            features = self.fusion(features, read, context.present[journey, 0]) + read
        for i, (attention, norm) in enumerate(zip(self.attentions, self.norms)):
            stations = memory[f"attended{i}"]
            if inspect:
                on_stations = cast(StationAttention, attention).weights(features, stations)
            attended = attention(features, stations)  # 2
            features = norm(features + self.dropout(attended))  # 3
        logits = self.with_arrival_bonus(memory, self.head(features), at, context, journey)  # 4
        return Scores(logits, on_stations, on_disruptions if inspect else None)

    def parts(self) -> list[str]:
        return [*attention_parts(cast(StationAttention, self.attentions[0]).heads), *super().parts()]

    def without(self, memory: Memory, part: str) -> Memory:
        return memory if part in super().parts() else without_attention(memory, part)

"""The GRU pointer decoder: a GRU reads the route, and its state is matched against every station's key.

The hybrid shares its recurrence.
"""

from collections.abc import Sequence
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from tubeulator.models.config import ModelConfig
from tubeulator.models.decoders.base import MEMORY, Context, DecoderState, Packed, StepDecoder
from tubeulator.models.decoders.disruptions import DisruptionEmbedding, Fusion
from tubeulator.models.decoders.packed_gru import PackedGRU, gru_step
from tubeulator.models.scoring import Memory, Scores
from tubeulator.network.topology import Topology
from tubeulator.routing.disruptions import Disruptions

ARRIVAL_BONUS = "arrival bonus"
ARRIVAL_GAIN = 10.0  # the bonus must grow faster than the weights that would memorise it pair by pair


class RecurrentDecoder(StepDecoder):
    neighbours: Tensor

    def __init__(self, config: ModelConfig, topology: Topology) -> None:
        super().__init__()
        width = config.width
        self.feedback_is_input = config.feedback == "input"
        self.station = nn.Embedding(topology.size, width)
        self.destination = nn.Linear(width, width, bias=False) if config.destination_input else None
        self.initial = nn.Linear(2 * width, width)
        self.cell = nn.GRUCell(width, width)
        self.dropout = nn.Dropout(config.dropout)
        self.disruption_embedding = DisruptionEmbedding(width, topology) if config.reads_disruptions else None
        self.arrival = nn.Parameter(torch.zeros(1)) if config.arrival_bonus else None
        self.register_buffer("neighbours", torch.tensor(topology.neighbour_table), persistent=False)

    def project_stations(self, stations: Tensor) -> Memory:
        token = self.station.weight
        goal = torch.zeros_like(stations) if self.destination is None else self.destination(stations)
        if self.feedback_is_input:
            # The input is a sum of two table rows, so the tables can go through the input weights once.
            token = nn.functional.linear(token, self.cell.weight_ih, self.cell.bias_ih)
            goal = nn.functional.linear(goal, self.cell.weight_ih)
        memory = {"stations": stations, "token": token, "goal": goal}
        memory |= {"weight": self.cell.weight_hh.T.contiguous(), "bias": self.cell.bias_hh}
        if self.disruption_embedding:
            memory["touchable"] = self.disruption_embedding.project_stations(stations)
        if self.arrival is not None:
            memory["bonus"] = self.arrival * ARRIVAL_GAIN
        return memory

    def encode_journeys(
        self, memory: Memory, origin: Tensor, destination: Tensor, told: Sequence[Disruptions]
    ) -> Context:
        context = Context(origin, destination)
        if self.disruption_embedding:
            context = self.disruption_embedding.encode_journeys(memory, origin, destination, told)
        if "bonus" in memory and len(destination) == 1:  # a lone query would feel the look-up at every step
            return context._replace(bonuses=(self.neighbours == destination).any(dim=1)[None] * memory["bonus"])
        return context

    def start_in_context(self, memory: Memory, context: Context) -> DecoderState:
        ends = embedding(torch.stack([context.origin, context.destination], dim=1), memory["stations"])
        return DecoderState(torch.tanh(self.initial(ends.flatten(1))), embedding(context.destination, memory["goal"]))

    def advance(self, memory: Memory, state: DecoderState, token: Tensor, at: Tensor) -> tuple[Tensor, DecoderState]:
        hidden, goal = state.parts
        if MEMORY in self.switched_off:
            hidden = torch.zeros_like(hidden)
        fed = memory["token"].index_select(0, token) + goal
        if self.feedback_is_input:
            hidden = gru_step(fed, hidden, memory["weight"], memory["bias"])[0]
        else:
            hidden = self.cell(hidden, hidden) + fed
        return hidden, DecoderState(hidden, goal)

    def advance_along(self, memory: Memory, batch: Packed) -> Tensor:
        autocasts = torch.is_autocast_enabled(batch.fed.device.type)
        if not self.feedback_is_input or MEMORY in self.switched_off or autocasts:
            return super().advance_along(memory, batch)
        hidden, goal = self.start_in_context(memory, batch.context or Context(batch.origin, batch.destination)).parts
        fed = memory["token"].index_select(0, batch.fed) + goal.index_select(0, batch.routes_and_steps()[0])
        return PackedGRU.apply(fed, hidden, memory["weight"], memory["bias"], batch.sizes)

    def with_arrival_bonus(
        self, memory: Memory, logits: Tensor, at: Tensor, context: Context, journey: Tensor
    ) -> Tensor:
        """One weight for all stations, so "step onto the destination" carries over to pairs never trained on."""
        if "bonus" not in memory or ARRIVAL_BONUS in self.switched_off:
            return logits
        if context.bonuses is not None:
            logits.select(1, int(context.destination)).add_(context.bonuses[0].index_select(0, at))
            return logits
        goal = context.destination.index_select(0, journey)[:, None]
        beside = (self.neighbours.index_select(0, at) == goal).any(dim=1, keepdim=True)
        return logits.scatter_add_(1, goal, (beside * memory["bonus"]).to(logits.dtype))

    def parts(self) -> list[str]:
        return [MEMORY] if self.arrival is None else [MEMORY, ARRIVAL_BONUS]


class PointerDecoder(RecurrentDecoder):
    axes: ClassVar = {"station": "stations"}

    def __init__(self, config: ModelConfig, topology: Topology) -> None:
        super().__init__(config, topology)
        self.query = nn.Linear(config.width, config.width)
        self.key = nn.Linear(config.width, config.width)
        if self.disruption_embedding:
            self.disruption_input = nn.Linear(config.width, config.width, bias=False)
            self.fusion = Fusion(config.width)

    def project_stations(self, stations: Tensor) -> Memory:
        keys = self.key(stations) * stations.shape[1] ** -0.5
        # The query projection is folded into the keys, which leaves one product per step.
        folded = {"keys": self.query.weight.T @ keys.T, "offsets": keys @ self.query.bias}
        return super().project_stations(stations) | folded

    def start_in_context(self, memory: Memory, context: Context) -> DecoderState:
        """The sum of the disruptions' tokens joins the destination, as part of the input at every step."""
        state = super().start_in_context(memory, context)
        if context.disruptions is None:
            return state
        hidden, goal = state.parts
        disruptions = self.disruption_input(context.disruptions.sum(dim=1))
        if self.feedback_is_input:
            disruptions = nn.functional.linear(disruptions, self.cell.weight_ih)
        return DecoderState(hidden, goal + disruptions)

    def score_in_context(
        self, memory: Memory, features: Tensor, at: Tensor, context: Context, journey: Tensor, inspect: bool = False
    ) -> Scores:
        if context.disruptions is not None and context.present is not None:
            disruptions = context.disruptions.sum(dim=1).index_select(0, journey)
            features = self.fusion(features, disruptions, context.present[journey, 0])
        features = self.dropout(features) if self.training else features  # a search would feel the idle call
        logits = memory["offsets"].addmm(features, memory["keys"])
        return Scores(self.with_arrival_bonus(memory, logits, at, context, journey))

"""The GRU that the pointer and hybrid decoders share."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from tubeulator.models.config import ModelConfig
from tubeulator.models.decoders.base import Context, Decoder, DecoderState, Packed
from tubeulator.models.decoders.disruptions import DisruptionEmbedding
from tubeulator.models.decoders.parts import ARRIVAL_BONUS, MEMORY, WIPED, without_part
from tubeulator.models.scoring import Memory, Scores
from tubeulator.network.topology import Topology
from tubeulator.routing.disruptions import Disruptions

ARRIVAL_GAIN = 10.0  # the bonus must grow faster than the weights that would memorise it pair by pair


class RecurrentDecoder(Decoder):
    """`topology` is needed only to read disruptions, and for the arrival bonus."""

    neighbours: Tensor

    def __init__(self, config: ModelConfig, stations: int, topology: Topology | None = None) -> None:
        super().__init__()
        width = config.width
        self.feedback_is_input = config.feedback == "input"
        self.station = nn.Embedding(stations, width)
        self.destination = nn.Linear(width, width, bias=False) if config.destination_input else None
        self.initial = nn.Linear(2 * width, width)
        self.cell = nn.GRUCell(width, width)
        self.dropout = nn.Dropout(config.dropout)
        self.disruption_embedding = (
            DisruptionEmbedding(width, topology) if topology and config.reads_disruptions else None
        )
        self.arrival = None
        if topology and config.arrival_bonus:
            self.arrival = nn.Parameter(torch.zeros(1))
            self.register_buffer("neighbours", torch.tensor(topology.neighbour_table), persistent=False)

    def project_stations(self, stations: Tensor) -> Memory:
        token = self.station.weight
        goal = torch.zeros_like(stations) if self.destination is None else self.destination(stations)
        if self.feedback_is_input:
            # The input is a sum of two table rows, so the tables can go through the input weights once.
            token = nn.functional.linear(token, self.cell.weight_ih, self.cell.bias_ih)
            goal = nn.functional.linear(goal, self.cell.weight_ih)
        recurrence = {"weight": self.cell.weight_hh.T.contiguous(), "bias": self.cell.bias_hh}
        touchable = (
            {"touchable": self.disruption_embedding.project_stations(stations)} if self.disruption_embedding else {}
        )
        bonus = {} if self.arrival is None else {"bonus": self.arrival * ARRIVAL_GAIN}
        return {"stations": stations, "token": token, "goal": goal} | recurrence | touchable | bonus

    def parts(self) -> list[str]:
        return [MEMORY, *[ARRIVAL_BONUS] * (self.arrival is not None)]

    def without(self, memory: Memory, part: str) -> Memory:
        return without_part(memory, part)

    def encode_journeys(
        self, memory: Memory, origin: Tensor, destination: Tensor, told: Sequence[Disruptions]
    ) -> Context:
        known = (
            self.disruption_embedding.encode_journeys(memory, origin, destination, told)
            if self.disruption_embedding
            else Context(origin, destination)
        )
        if "bonus" in memory and len(destination) == 1:  # a lone query would feel the look-up at every step
            return known._replace(bonuses=(self.neighbours == destination).any(dim=1)[None] * memory["bonus"])
        return known

    def score_in_context(
        self, memory: Memory, features: Tensor, at: Tensor, context: Context, journey: Tensor, inspect: bool = False
    ) -> Scores:
        scores = self.score(memory, features, at, inspect)
        if "bonus" not in memory:
            return scores
        # One weight for all stations, so "step onto the destination" carries over to pairs never trained on.
        if context.bonuses is not None:
            scores.logits.select(1, int(context.destination)).add_(context.bonuses[0].index_select(0, at))
        else:
            goal = context.destination.index_select(0, journey)[:, None]
            beside = (self.neighbours.index_select(0, at) == goal).any(dim=1, keepdim=True)
            scores.logits.scatter_add_(1, goal, (beside * memory["bonus"]).to(scores.logits.dtype))
        return scores

    def start(self, memory: Memory, origin: Tensor, destination: Tensor) -> DecoderState:
        ends = embedding(torch.stack([origin, destination], dim=1), memory["stations"])
        return DecoderState(torch.tanh(self.initial(ends.flatten(1))), embedding(destination, memory["goal"]))

    def advance(self, memory: Memory, state: DecoderState, token: Tensor, at: Tensor) -> tuple[Tensor, DecoderState]:
        hidden, goal = state.parts
        if WIPED in memory:
            hidden = torch.zeros_like(hidden)
        fed = memory["token"].index_select(0, token) + goal
        if self.feedback_is_input:
            hidden = _gru_step(fed, hidden, memory["weight"], memory["bias"])[0]
        else:
            hidden = self.cell(hidden, hidden) + fed
        return hidden, DecoderState(hidden, goal)

    def advance_along(self, memory: Memory, batch: Packed) -> Tensor:
        if not self.feedback_is_input or WIPED in memory or torch.is_autocast_enabled(batch.fed.device.type):
            return super().advance_along(memory, batch)
        hidden, goal = self.start_in_context(memory, batch.context or Context(batch.origin, batch.destination)).parts
        fed = memory["token"].index_select(0, batch.fed) + goal.index_select(0, batch.routes_and_steps()[0])
        return _PackedGRU.apply(fed, hidden, memory["weight"], memory["bias"], batch.sizes)


def _gru_step(fed: Tensor, hidden: Tensor, weight: Tensor, bias: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """`nn.GRUCell` on a projected input and a transposed weight. Returns the new state, then what gradients need."""
    width = hidden.shape[1]
    fed_gates, fed_candidate = fed.split_with_sizes((2 * width, width), 1)
    gates, recalled = torch.addmm(bias, hidden, weight).split_with_sizes((2 * width, width), 1)
    gates = (gates + fed_gates).sigmoid_()
    reset, update = gates.split_with_sizes((width, width), 1)
    candidate = torch.addcmul(fed_candidate, reset, recalled).tanh_()
    return torch.addcmul(candidate, update, hidden - candidate), gates, candidate, recalled


class _PackedGRU(torch.autograd.Function):
    """The whole recurrence as one autograd node, which saves a weight gradient and a graph per step."""

    @staticmethod
    def forward(ctx: Any, fed: Tensor, hidden: Tensor, weight: Tensor, bias: Tensor, sizes: list[int]) -> Tensor:
        outputs, steps = [], []
        for step_fed in fed.split(sizes):
            previous = hidden[: len(step_fed)]
            hidden, *inner = _gru_step(step_fed, previous, weight, bias)
            outputs.append(hidden)
            steps.append((previous, *inner))
        ctx.steps, ctx.sizes = steps, sizes
        ctx.save_for_backward(weight)
        return torch.cat(outputs)

    @staticmethod
    def backward(ctx: Any, output_grad: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor, None]:
        (weight,) = ctx.saved_tensors
        width = len(weight)
        fed_grad = output_grad.new_empty(len(output_grad), 3 * width)
        weight_grad = torch.zeros_like(weight)
        bias_grad = weight.new_zeros(3 * width)
        carried = output_grad.new_zeros(0, width)
        steps = zip(ctx.steps, output_grad.clone().split(ctx.sizes), fed_grad.split(ctx.sizes))
        for (previous, gates, candidate, recalled), grad, step_fed_grad in reversed(list(steps)):
            grad[: len(carried)] += carried
            reset, update = gates.chunk(2, dim=1)
            kept = grad * update
            candidate_grad = torch.ops.aten.tanh_backward(grad - kept, candidate)
            gates_grad = torch.cat([candidate_grad * recalled, grad * (previous - candidate)], dim=1)
            gates_grad = torch.ops.aten.sigmoid_backward(gates_grad, gates)
            torch.cat([gates_grad, candidate_grad], dim=1, out=step_fed_grad)
            recurrent_grad = torch.cat([gates_grad, candidate_grad * reset], dim=1)
            weight_grad.addmm_(previous.T, recurrent_grad)
            bias_grad += recurrent_grad.sum(dim=0)
            carried = kept.addmm_(recurrent_grad, weight.T)
        return fed_grad, carried, weight_grad, bias_grad, None

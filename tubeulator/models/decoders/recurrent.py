"""The GRU that the pointer and hybrid decoders share."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from tubeulator.models.config import ModelConfig
from tubeulator.models.decoders.base import Decoder, DecoderState, Memory, Packed


class RecurrentDecoder(Decoder):
    def __init__(self, config: ModelConfig, stations: int) -> None:
        super().__init__()
        width = config.width
        self.feedback_is_input = config.feedback == "input"
        self.station = nn.Embedding(stations, width)
        self.destination = nn.Linear(width, width, bias=False) if config.destination_input else None
        self.initial = nn.Linear(2 * width, width)
        self.cell = nn.GRUCell(width, width)
        self.dropout = nn.Dropout(config.dropout)

    def project_stations(self, stations: Tensor) -> Memory:
        token = self.station.weight
        goal = torch.zeros_like(stations) if self.destination is None else self.destination(stations)
        if self.feedback_is_input:
            # The input is a sum of two table rows, so the tables can go through the input weights once.
            token = nn.functional.linear(token, self.cell.weight_ih, self.cell.bias_ih)
            goal = nn.functional.linear(goal, self.cell.weight_ih)
        recurrence = {"weight": self.cell.weight_hh.T.contiguous(), "bias": self.cell.bias_hh}
        return {"stations": stations, "token": token, "goal": goal} | recurrence

    def start(self, memory: Memory, origin: Tensor, destination: Tensor) -> DecoderState:
        ends = embedding(torch.stack([origin, destination], dim=1), memory["stations"])
        return DecoderState(torch.tanh(self.initial(ends.flatten(1))), embedding(destination, memory["goal"]))

    def advance(self, memory: Memory, state: DecoderState, token: Tensor, at: Tensor) -> tuple[Tensor, DecoderState]:
        hidden, goal = state.parts
        fed = memory["token"].index_select(0, token) + goal
        if self.feedback_is_input:
            hidden = _gru_step(fed, hidden, memory["weight"], memory["bias"])[0]
        else:
            hidden = self.cell(hidden, hidden) + fed
        return hidden, DecoderState(hidden, goal)

    def advance_along(self, memory: Memory, batch: Packed) -> Tensor:
        if not self.feedback_is_input or torch.is_autocast_enabled(batch.fed.device.type):
            return super().advance_along(memory, batch)
        hidden, goal = self.start(memory, batch.origin, batch.destination).parts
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

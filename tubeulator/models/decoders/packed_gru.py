"""A GRU cell on projected inputs, and its recurrence over packed routes with a backward pass derived by hand."""

from typing import Any

import torch
from torch import Tensor


def gru_step(fed: Tensor, hidden: Tensor, weight: Tensor, bias: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """`nn.GRUCell` on a projected input and a transposed weight. Returns the new state, then what gradients need."""
    width = hidden.shape[1]
    fed_gates, fed_candidate = fed.split_with_sizes((2 * width, width), 1)
    gates, recalled = torch.addmm(bias, hidden, weight).split_with_sizes((2 * width, width), 1)
    gates = (gates + fed_gates).sigmoid_()
    reset, update = gates.split_with_sizes((width, width), 1)
    candidate = torch.addcmul(fed_candidate, reset, recalled).tanh_()
    return torch.addcmul(candidate, update, hidden - candidate), gates, candidate, recalled


class PackedGRU(torch.autograd.Function):
    """The whole recurrence as one autograd node, which saves a weight gradient and a graph per step."""

    @staticmethod
    def forward(ctx: Any, fed: Tensor, hidden: Tensor, weight: Tensor, bias: Tensor, sizes: list[int]) -> Tensor:
        outputs, steps = [], []
        for step_fed in fed.split(sizes):
            previous = hidden[: len(step_fed)]
            hidden, *inner = gru_step(step_fed, previous, weight, bias)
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

"""The optimisers and their learning-rate schedule."""

import math
from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

from tubeulator.models.config import TrainConfig

MOMENTUM = 0.9
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # Keller Jordan's coefficients


def rate_factor(step: int, steps: int, warmup: float) -> float:
    """A linear warm-up, then a cosine down to zero."""
    warm_steps = round(steps * warmup)
    if step < warm_steps:
        return (step + 1) / warm_steps
    return (1 + math.cos(math.pi * (step - warm_steps) / (steps - warm_steps))) / 2


def build_optimisers(model: nn.Module, config: TrainConfig) -> list[torch.optim.Optimizer]:
    matrices = [
        parameter
        for module in model.modules()
        if config.optimiser == "muon" and not isinstance(module, nn.Embedding)
        for name, parameter in module.named_parameters(recurse=False)
        if name.startswith("weight") and parameter.ndim == 2 and min(parameter.shape) >= config.width
    ]
    rest = [parameter for parameter in model.parameters() if not any(parameter is m for m in matrices)]
    rate, decay = config.learning_rate, config.weight_decay
    adamw = torch.optim.AdamW(
        [{"params": rest, "factor": config.adamw_factor}], rate, (0.9, 0.98), weight_decay=decay, fused=True
    )
    muon = {"lr": rate, "weight_decay": decay, "iterations": config.muon_iterations}
    return [adamw, Muon(matrices, muon)] if matrices else [adamw]


def scale_steps(optimiser: torch.optim.Optimizer, parts: list[tuple[Tensor, list[int]]], factor: float) -> None:
    """For some rows of some weights. A parameter group's rate can only be a whole tensor's."""
    before: list[Tensor] = []

    def remember(*_: object) -> None:
        before[:] = [weight[rows] for weight, rows in parts]

    def lengthen(*_: object) -> None:
        for (weight, rows), start in zip(parts, before):
            weight[rows] = start.lerp(weight[rows], factor)

    optimiser.register_step_pre_hook(remember)
    optimiser.register_step_post_hook(lengthen)


class Muon(torch.optim.Optimizer):
    """Momentum, orthogonalised before it is applied, and scaled to share AdamW's learning rate.

    `torch.optim.Muon` always computes in bfloat16, which most laptop processors only emulate.
    """

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        by_shape = defaultdict(list)
        for parameter in group["params"]:
            if parameter.grad is None:  # a batch with no disruption leaves some weights unused
                continue
            momentum = self.state[parameter].setdefault("momentum", torch.zeros_like(parameter))
            momentum.lerp_(parameter.grad, 1 - MOMENTUM)
            by_shape[parameter.shape].append((parameter, parameter.grad.lerp(momentum, MOMENTUM)))
        for shape, members in by_shape.items():
            updates = _orthogonalise(torch.stack([update for _, update in members]), group["iterations"])
            for (parameter, _), update in zip(members, updates):
                parameter.mul_(1 - group["lr"] * group["weight_decay"])
                parameter.add_(update, alpha=-0.2 * group["lr"] * math.sqrt(max(shape)))


def _orthogonalise(matrices: Tensor, iterations: int) -> Tensor:
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalise(matrices.mT, iterations).mT
    a, b, c = NEWTON_SCHULZ
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(iterations):
        gram = matrices @ matrices.mT
        matrices = torch.baddbmm(matrices, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), matrices, beta=a)
    return matrices

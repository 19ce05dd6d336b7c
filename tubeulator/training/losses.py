"""What a teacher-forced pass costs, where it goes wrong, and drawing most often the pairs that it got wrong."""

import numpy as np
import torch
from torch import Tensor

from tubeulator.models.config import TrainConfig
from tubeulator.models.rules.base import PAD
from tubeulator.training.examples import Batch, spaced_draws
from tubeulator.training.forcing import Forced


def route_losses(forced: Forced, routes: int, config: TrainConfig) -> Tensor:
    """Cross-entropy, summed along each route."""
    log_probs = forced.log_probs
    if config.soft_targets:
        losses = -(log_probs.gather(1, forced.alternatives) * forced.alternative_weights).sum(dim=1)
    else:
        losses = -log_probs.gather(1, torch.as_tensor(forced.token[:, None], device=log_probs.device))[:, 0]
    if forced.near_misses is not None:
        ranking = -(log_probs * forced.near_misses).sum(dim=1)
        losses = torch.lerp(losses, ranking, config.near_miss_weight)
        if forced.rerouted is not None:
            losses = torch.where(forced.rerouted, ranking, losses)
    if config.label_smoothing:
        losses = torch.lerp(losses, -log_probs.mean(dim=1), config.label_smoothing)
    return losses.new_zeros(routes).index_add(0, torch.as_tensor(forced.route, device=losses.device), losses)


def batch_loss(forced: Forced, batch: Batch, config: TrainConfig) -> Tensor:
    """Mean loss per step."""
    losses = route_losses(forced, len(batch.tokens), config)
    if not config.min_loss:
        return losses.sum() / forced.steps
    by_loss = np.argsort(losses.detach().cpu().numpy(), kind="stable")
    easiest = by_loss[np.unique(batch.example[by_loss], return_index=True)[1]]
    return losses[easiest].sum() / (batch.tokens[easiest] != PAD).sum()


def wrong_choices(forced: Forced) -> np.ndarray:
    """[choices]: where the model's favourite token continues no reference route."""
    favourite = forced.log_probs.argmax(dim=1, keepdim=True)
    return ~((forced.alternatives == favourite) & (forced.alternative_weights > 0)).any(dim=1).cpu().numpy()


WORST_ERROR = 1.0  # nats; also the error of a pair that has not been seen, so that those come first
ERROR_FLOOR = 0.02  # so that a pair that was right once is not forgotten


class HardExampleSampler:
    def __init__(self, pairs: int) -> None:
        self.errors = np.full(pairs, WORST_ERROR, dtype=np.float32)

    def draw(self, pool: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
        return random.permutation(pool[spaced_draws(self.errors[pool] + ERROR_FLOOR, count, random)])

    @torch.no_grad()
    def mark(self, forced: Forced, examples: np.ndarray, near_miss_weight: float) -> None:
        """A route's error is the divergence from its targets. Its loss would also count their entropy."""
        targets = torch.zeros_like(forced.log_probs).scatter_add_(1, forced.alternatives, forced.alternative_weights)
        if forced.near_misses is not None:
            targets.lerp_(forced.near_misses, near_miss_weight)
        divergence = (torch.xlogy(targets, targets) - targets * forced.log_probs).sum(dim=1)
        errors = np.bincount(forced.route, divergence.cpu().numpy(), len(examples))
        reference = examples >= 0  # a rerouted route belongs to no pair
        self.errors[examples[reference]] = np.nan_to_num(errors[reference], nan=WORST_ERROR).clip(0, WORST_ERROR)

"""What a teacher-forced pass costs, and where it goes wrong."""

import numpy as np
import torch
from torch import Tensor

from tubeulator.models.rules.base import PAD
from tubeulator.store.settings import TrainConfig
from tubeulator.teaching.examples import Batch
from tubeulator.teaching.forcing import Forced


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

"""Drawing most often the pairs that the model last got most wrong.

Nearly every pair is easy once its neighbours are learned, so an even draw shows the few hard ones only a few times.
"""

import numpy as np
import torch

from tubeulator.teaching.examples import spaced_draws
from tubeulator.teaching.forcing import Forced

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

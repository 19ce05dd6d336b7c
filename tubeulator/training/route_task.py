"""Teaching a decoder to copy routes: the exact router's, or a user's."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from tubeulator.errors import ConfigError
from tubeulator.models.config import TrainConfig
from tubeulator.models.randomness import seed_numbers
from tubeulator.routing.bulk import References
from tubeulator.routing.split import ALL_PAIRS_UP_TO, Splits
from tubeulator.training.decoder_task import DecoderTask
from tubeulator.training.examples import Batch, Examples
from tubeulator.training.forcing import teacher_force
from tubeulator.training.losses import HardExampleSampler, batch_loss
from tubeulator.training.route_files import CountedRoutes
from tubeulator.training.validation import Validation


class RouteTask(DecoderTask):
    def __init__(self, config: TrainConfig, splits: Splits, routes: CountedRoutes | None = None) -> None:
        super().__init__(config, splits.automaton)
        pairs = routes.train if routes else _training_references(config, splits)
        self.examples = Examples(pairs, self.model.rules, config)
        if not len(self.examples.usable):
            raise ConfigError(
                f"The {config.decoder} model cannot express any route on this network, so it has nothing to learn."
            )
        self.hard_examples = HardExampleSampler(len(pairs.pairs)) if config.revision else None
        self.validation = Validation(splits, self.model.rules, config, routes.validation if routes else None)
        self.routes_per_step, self.routes_per_epoch = config.batch, self.examples.routes_per_epoch
        self.steps_per_epoch = math.ceil(self.routes_per_epoch / config.batch)
        self.first_loss = self._untrained_loss()

    def batches(self, steps: range, random: np.random.Generator) -> Iterator[Batch]:
        seed_numbers(int(random.integers(2**62)), self.device)  # for dropout
        return self.examples.epoch(random, self.hard_examples.draw if self.hard_examples else None)

    def loss(self, batch: Batch, random: np.random.Generator) -> Tensor:
        model, config = self.model, self.config
        with torch.autocast(self.device, torch.float16, enabled=self.device == "cuda", cache_enabled=False):
            forced = teacher_force(model.decoder, model.rules, model.memory(), batch, config, random)
        if self.hard_examples:
            self.hard_examples.mark(forced, batch.example, config.near_miss_weight)
        return batch_loss(forced, batch, config)

    def progress(self) -> dict[str, np.ndarray]:
        return {"revision/errors": self.hard_examples.errors} if self.hard_examples else {}

    def _untrained_loss(self) -> float:
        """On one batch, fed as training feeds it."""
        model, random = self.model.eval(), np.random.default_rng(0)
        batch = self.examples.draw(random.choice(self.examples.usable, self.config.batch), random)
        with torch.no_grad():
            forced = teacher_force(model.decoder, model.rules, model.memory(), batch, self.config, random)
            return batch_loss(forced, batch, self.config).item()


def _training_references(config: TrainConfig, splits: Splits) -> References:
    large = config.epoch_routes and splits.automaton.topology.size > ALL_PAIRS_UP_TO
    return splits.first("train", config.epochs * (config.epoch_routes or 0)) if large else splits.train

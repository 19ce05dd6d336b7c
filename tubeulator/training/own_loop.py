"""The model that a user trains in a loop of their own, and saving it as a checkpoint."""

import os
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from tubeulator.errors import CheckpointError
from tubeulator.models.checkpoints import catalogue
from tubeulator.models.checkpoints.claims import claim
from tubeulator.models.checkpoints.loading import load_policy
from tubeulator.models.checkpoints.manifest import OWN_LOOP, Epoch, Origin, commit
from tubeulator.models.config import ModelConfig, TrainConfig
from tubeulator.models.randomness import RandomStream, numbers_restored
from tubeulator.progress import Report, unreported
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.journey import Journey
from tubeulator.routing.own_cost import usable_cost
from tubeulator.routing.split import Splits, split_of
from tubeulator.text.progress_display import showing_progress
from tubeulator.text.wording import counted
from tubeulator.training.attempts import Stations
from tubeulator.training.profiles import PROFILES
from tubeulator.training.recording import begin_checkpoint, finish_checkpoint
from tubeulator.training.starting import Start
from tubeulator.training.trainable import TrainableModel, require_station_steps
from tubeulator.training.trainer import load_weights, weights_of
from tubeulator.training.validation import Validation

_MEASURED_AS = ("validation_pairs", "validation_beam_pairs", "test_pairs", "stress_pairs")  # in the quick profile


@dataclass
class _Lessons:
    """What has been scored with a gradient, which is all that can be known of a user's loop."""

    routes: int = 0
    pairs: set[tuple[int, int]] = field(default_factory=set)
    began: float = 0.0
    seconds: float = 0.0

    def add(self, journeys: list[Journey], routes: int) -> None:
        self.began = self.began or time.perf_counter()
        self.routes, self.seconds = self.routes + routes, time.perf_counter() - self.began
        self.pairs.update((journey.origin, journey.destination) for journey in journeys)


class Trainable(TrainableModel):
    """A copy of a model as a plain `nn.Module`, with `sample`, `log_probability` and `save`."""

    def __init__(self, start: Start, automaton: Automaton, fresh: bool, opened: Callable[[Path], Any]) -> None:
        """`opened` makes a router of a folder. A `fresh` model has the shape of `start`, and none of its weights."""
        require_station_steps(config := start.manifest.config, "`trainable`")
        if fresh:  # its first weights follow torch.manual_seed, as any module's do
            super().__init__(config, automaton)
        else:
            with numbers_restored():
                super().__init__(config, automaton)
            load_weights(self, start.weights_for(self, automaton.topology))
        shape = config.model_dump(include=set(ModelConfig.model_fields))
        self._settings = shape | {name: PROFILES["quick"][name] for name in _MEASURED_AS} | {"epochs": 1}
        self._origin: Origin | None = None if fresh else start.origin
        self._held_out_before = 0 if fresh else start.manifest.held_out_pairs
        self._lessons, self._opened = _Lessons(), opened
        self.eval()

    def log_probabilities(self, journeys: list[Journey], journey: list[int], routes: list[Stations]) -> Tensor:
        if torch.is_grad_enabled():
            self._lessons.add(journeys, len(routes))
        return super().log_probabilities(journeys, journey, routes)

    @showing_progress()
    def save(self, name: str | os.PathLike[str], *, cost: Any = None, progress: Report = unreported) -> Any:
        """Test it, save it as a checkpoint that every page and command opens, and return that as a `Router`.

        Args:
            name: The run's name, in the user folder. If that is taken, a number is added. A path names a folder.
            cost: The `Cost` or function that you trained it on, if any, so that it is measured by that too.
            progress: Called with (the share done, what is happening).
        """
        automaton, lessons = self.rules.automaton, self._lessons
        topology, folder = automaton.topology, catalogue.folder_for(name, automaton.topology)
        taught = usable_cost(cost, topology.network)
        config = TrainConfig.model_validate(
            self._settings | ({"objective": "reward", "cost": taught} if taught else {})
        )
        was_training, weights = self.training, weights_of(self) | self.encoded()
        self.train(was_training)
        if not all(tensor.isfinite().all() for tensor in weights.values()):
            raise CheckpointError("Its weights hold NaN or infinity, so training has diverged, and nothing was saved.")
        held_out = sum(split_of(topology, *pair) in ("validation", "test") for pair in lessons.pairs)
        if held_out := max(held_out, self._held_out_before):  # they may be the same pairs
            warnings.warn(
                f"It has trained on {counted(held_out, 'held-out pair')}, so its figures are too optimistic. Draw "
                'pairs from pairs("train").',
                stacklevel=2,
            )
        with claim(folder), RandomStream(config.seed, "cpu").in_use_between(progress) as report:
            contents = {"weights": safetensors.torch.save(weights)}
            facts = {"epoch_routes": lessons.routes, "init": self._origin, "held_out_pairs": held_out}
            manifest = begin_checkpoint(folder, self, config, topology, contents, profile=OWN_LOOP, **facts)
            splits, policy = Splits(automaton), load_policy(folder, automaton, manifest)
            figures = Validation(splits, policy.rules, config).figures(policy)
            epoch = Epoch(epoch=1, seconds=lessons.seconds, learning_rate=0, train_loss=None, **figures)
            manifest = commit(folder, manifest.model_copy(update={"history": [epoch], "saved_epoch": 1}), {})
            finish_checkpoint(folder, manifest, policy, splits.first("test", config.test_pairs), None, report)
        catalogue.register(folder, topology)
        return self._opened(folder)

"""Teaching a decoder one network's routes, and the figures that are recorded of it on validation pairs."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tubeulator.errors import ConfigError
from tubeulator.models.config import TrainConfig
from tubeulator.models.encoder import RouteModel
from tubeulator.models.policy import Policy
from tubeulator.models.randomness import seed_numbers
from tubeulator.models.resizing import ENCODED, new_rows
from tubeulator.models.rules.base import Rules
from tubeulator.routing.bulk import References
from tubeulator.routing.split import ALL_PAIRS_UP_TO, Splits
from tubeulator.search.options import SearchOptions
from tubeulator.training.evaluation.measure import free_running, greedy_hits
from tubeulator.training.evaluation.metrics import DISRUPTION_TESTS, proposal_scores
from tubeulator.training.evaluation.route_fit import route_fit
from tubeulator.training.evaluation.scoreboard import even_sample, judge_first_routes
from tubeulator.training.evaluation.stress import greedy_share, stress_cases
from tubeulator.training.examples import Batch, Examples, RouteSet
from tubeulator.training.forcing import teacher_force
from tubeulator.training.losses import HardExampleSampler, batch_loss, wrong_choices
from tubeulator.training.optimisers import build_optimisers, scale_steps
from tubeulator.training.route_files import CountedRoutes
from tubeulator.training.trainer import Task, pick_device

ROUTE_FIT_BEAM = 3  # it runs at every point of the curve
PAIRS_A_GROUP = 100  # likewise, on a proposal


class RouteTask(Task):
    model: RouteModel

    def __init__(self, config: TrainConfig, splits: Splits, routes: CountedRoutes | None = None) -> None:
        self.config, self.device = config, pick_device(config.device)
        seed_numbers(config.seed, self.device)
        self.model = RouteModel(config, splits.automaton, self.device)
        if config.compile:  # the encoder is the one part whose shapes never change
            self.model.encoder.compile()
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

    def optimisers(self) -> list[torch.optim.Optimizer]:
        optimisers, topology = build_optimisers(self.model, self.config), self.model.rules.topology
        for optimiser in optimisers if self.config.new_rate_factor != 1 else ():
            scale_steps(optimiser, [*new_rows(self.model, topology.root, topology)], self.config.new_rate_factor)
        return optimisers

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

    def figures(self) -> dict[str, Any]:
        return self.validation.figures(self.model.policy())

    def weights(self) -> dict[str, Tensor]:
        """With the encoder's output, so that searching needs no encoder."""
        return super().weights() | {ENCODED: self.model.encoded_stations().cpu().contiguous()}

    def progress(self) -> dict[str, np.ndarray]:
        return {"revision/errors": self.hard_examples.errors} if self.hard_examples else {}

    def _untrained_loss(self) -> float:
        """On one batch, fed as training feeds it. It is also the encoder's first run, which compiles it."""
        model, random = self.model.eval(), np.random.default_rng(0)
        batch = self.examples.draw(random.choice(self.examples.usable, self.config.batch), random)
        try:
            memory = model.memory()
        except RuntimeError as error:
            if not self.config.compile:
                raise
            cause = str(error).partition("\n")[0]
            raise ConfigError(f"compile=true needs a working C++ compiler, and failed: {cause}") from error
        with torch.no_grad():
            forced = teacher_force(model.decoder, model.rules, memory, batch, self.config, random)
            return batch_loss(forced, batch, self.config).item()


def _training_references(config: TrainConfig, splits: Splits) -> References:
    large = config.epoch_routes and splits.automaton.topology.size > ALL_PAIRS_UP_TO
    return splits.first("train", config.epochs * (config.epoch_routes or 0)) if large else splits.train


class Validation:
    def __init__(self, splits: Splits, rules: Rules, config: TrainConfig, routes: RouteSet | None = None) -> None:
        """With `routes`, the loss and the likelihood are theirs. Accuracy is still against the exact router."""
        self.config, self.pairs = config, splits.first("validation", config.validation_pairs)
        self.routes = routes and routes.take(np.arange(len(routes))[: config.validation_pairs])
        self.examples = Examples(self.routes or self.pairs, rules, config)
        count = config.validation_beam_pairs if config.disrupted_share else 0
        on_proposal = bool(splits.automaton.topology.parent)
        self.groups = even_sample(splits.automaton, splits.validation, PAIRS_A_GROUP) if on_proposal else None
        self.cases = stress_cases(splits.automaton, self.pairs, count, DISRUPTION_TESTS)

    def figures(self, policy: Policy) -> dict[str, Any]:
        loss, token_accuracy = self._teacher_forced_figures(policy)
        sample = self.pairs.take(slice(self.config.validation_beam_pairs))
        beam = free_running(policy, sample, SearchOptions(self.config.default_beam))
        return {
            "validation_loss": loss,
            "token_accuracy": token_accuracy,
            "greedy": float(greedy_hits(policy, self.pairs).mean()),
            **{metric: float(beam[metric].mean()) for metric in ("top1", "top1_within_1min", "any_in_beam")},
            "beam_gap": float(beam["any_in_beam"].mean() - beam["greedy"].mean()),
            "disrupted": greedy_share(policy, self.cases),
            "proposal": self.groups
            and proposal_scores(judge_first_routes(policy, self.groups, self.config.default_beam)),
        } | self._route_figures(policy)

    def _route_figures(self, policy: Policy) -> dict[str, Any]:
        if not self.routes:
            return {}
        fit = route_fit(policy.rules.automaton, policy, self.routes, SearchOptions(ROUTE_FIT_BEAM))
        return fit.model_dump(include={"log_likelihood", "first_is_commonest"})

    @torch.no_grad()
    def _teacher_forced_figures(self, policy: Policy) -> tuple[float, float]:
        examples, random = self.examples, np.random.default_rng(0)  # the same routes every epoch
        loss = wrong = steps = 0.0
        for start in range(0, len(examples.usable), self.config.batch):
            batch = examples.draw(examples.usable[start : start + self.config.batch], random)
            forced = teacher_force(policy.stepwise, policy.rules, policy.memory, batch, self.config)
            loss += batch_loss(forced, batch, self.config).item() * forced.steps
            wrong += wrong_choices(forced).sum()
            steps += forced.steps
        return loss / max(steps, 1), 1 - wrong / max(steps, 1)

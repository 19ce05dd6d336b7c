"""The figures that training records about a model, all on validation pairs."""

from typing import Any

import numpy as np
import torch

from tubeulator.evaluation.measure import free_running, greedy_hits
from tubeulator.evaluation.metrics import DISRUPTION_TESTS
from tubeulator.evaluation.route_fit import route_fit
from tubeulator.evaluation.split import Splits
from tubeulator.evaluation.stress import greedy_share, stress_cases
from tubeulator.models.build import Policy
from tubeulator.models.rules.base import Rules
from tubeulator.search.options import SearchOptions
from tubeulator.store.settings import TrainConfig
from tubeulator.teaching.examples import Examples
from tubeulator.teaching.forcing import teacher_force
from tubeulator.teaching.losses import batch_loss, wrong_choices
from tubeulator.teaching.route_sets import RouteSet

ROUTE_FIT_BEAM = 3  # it runs at every point of the curve


class Validation:
    def __init__(self, splits: Splits, rules: Rules, config: TrainConfig, routes: RouteSet | None = None) -> None:
        """With `routes`, the loss and the likelihood are theirs. Accuracy is still against the exact router."""
        self.config, self.pairs = config, splits.first("validation", config.validation_pairs)
        self.routes = routes and routes.take(np.arange(len(routes))[: config.validation_pairs])
        self.examples = Examples(self.routes or self.pairs, rules, config)
        count = config.validation_beam_pairs if config.disrupted_share else 0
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

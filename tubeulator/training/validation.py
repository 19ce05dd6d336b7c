"""The figures that are recorded of a decoder as it trains, on validation pairs."""

from typing import Any

import numpy as np
import pandas as pd
import torch

from tubeulator.models.config import TrainConfig
from tubeulator.models.policy import Policy
from tubeulator.models.rules.base import Rules
from tubeulator.models.sampling import Sampler, Stations
from tubeulator.routing.bulk import References
from tubeulator.routing.split import Splits
from tubeulator.search.options import SearchOptions
from tubeulator.training.evaluation.cases import stress_cases
from tubeulator.training.evaluation.costing import costed
from tubeulator.training.evaluation.judging import journeys_of
from tubeulator.training.evaluation.measure import free_running, greedy_hits
from tubeulator.training.evaluation.metrics import DISRUPTION_TESTS, proposal_scores
from tubeulator.training.evaluation.route_fit import route_fit
from tubeulator.training.evaluation.scoreboard import even_sample, judge_first_routes
from tubeulator.training.evaluation.stress import greedy_share
from tubeulator.training.examples import Examples, RouteSet
from tubeulator.training.forcing import teacher_force
from tubeulator.training.losses import batch_loss, wrong_choices

ROUTE_FIT_BEAM = 3  # it runs at every point of the curve
PAIRS_A_GROUP = 100  # likewise, on a proposal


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
        return (
            {
                "validation_loss": loss,
                "token_accuracy": token_accuracy,
                "greedy": float(greedy_hits(policy, self.pairs).mean()),
                **{metric: float(beam[metric].mean()) for metric in ("top1", "top1_within_1min", "any_in_beam")},
                "beam_gap": float(beam["any_in_beam"].mean() - beam["greedy"].mean()),
                "disrupted": greedy_share(policy, self.cases),
                "proposal": self.groups
                and proposal_scores(judge_first_routes(policy, self.groups, self.config.default_beam)),
                "first_probability": self._mean_probability(policy, sample, beam["route"].tolist()),
            }
            | self._route_figures(policy)
            | self._cost_figures(policy, sample, beam)
        )

    def _cost_figures(self, policy: Policy, sample: References, beam: pd.DataFrame) -> dict[str, Any]:
        figures = costed(beam, policy.rules.automaton, journeys_of(sample), self.config.cost)[1].get("cost")
        return {"cost": figures["mean"], "cost_within_1min": figures["top1_within_1min"]} if figures else {}

    @torch.no_grad()
    def _mean_probability(self, policy: Policy, sample: References, routes: list[Stations]) -> float | None:
        found = [row for row, route in enumerate(routes) if route]
        if not (found and self.config.steps_by_stations):
            return None
        sampler = Sampler(policy.stepwise, policy.rules, policy.memory, policy.device)
        return sampler.log_probabilities(journeys_of(sample), found, [routes[row] for row in found]).exp().mean().item()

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

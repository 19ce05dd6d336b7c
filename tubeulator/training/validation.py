"""The figures that training records about a model, all on validation pairs."""

from typing import Any

import numpy as np
import torch

from tubeulator.evaluation.measure import free_running, greedy_hits
from tubeulator.evaluation.split import Splits
from tubeulator.evaluation.stress import greedy_share, stress_cases
from tubeulator.models.build import Policy
from tubeulator.models.rules.base import Rules
from tubeulator.search.options import SearchOptions
from tubeulator.store.settings import TrainConfig
from tubeulator.teaching.examples import Examples
from tubeulator.teaching.forcing import teacher_force
from tubeulator.teaching.losses import batch_loss, wrong_choices


class Validation:
    def __init__(self, splits: Splits, rules: Rules, config: TrainConfig) -> None:
        self.config, self.pairs = config, splits.first("validation", config.validation_pairs)
        self.examples = Examples(self.pairs, rules, config)
        self.cases = (
            stress_cases(splits.automaton, self.pairs, config.validation_beam_pairs) if config.disrupted_share else []
        )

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
        }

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
        return loss / steps, 1 - wrong / steps

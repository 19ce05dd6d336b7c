"""Training and measuring the arms of an experiment."""

import contextlib
from functools import reduce
from itertools import count
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from tubeulator.errors import ConfigError
from tubeulator.models.checkpoints.catalogue import find_model
from tubeulator.models.checkpoints.loading import load_policy
from tubeulator.models.checkpoints.manifest import Epoch, Manifest, Metrics, NetworkStamp
from tubeulator.models.config import TrainConfig
from tubeulator.models.decoders.base import StepDecoder
from tubeulator.models.policy import Policy
from tubeulator.routing.bulk import References
from tubeulator.routing.journey import Journey
from tubeulator.routing.split import Splits
from tubeulator.search.beam import decode
from tubeulator.search.options import SearchOptions
from tubeulator.training.evaluation.collapse import measure_spread
from tubeulator.training.evaluation.judging import judge_routes
from tubeulator.training.evaluation.measure import teacher_forced
from tubeulator.training.evaluation.metrics import summarise
from tubeulator.training.evaluation.probes import probe_table
from tubeulator.training.experiments.design import Arm, Experiment, Journeys, SubsetSplits, subset
from tubeulator.training.experiments.results import (
    PAIRED_METRICS,
    ArmResult,
    ExperimentResult,
    Probe,
    SeedResult,
    packed,
)
from tubeulator.training.route_task import RouteTask
from tubeulator.training.run import Report
from tubeulator.training.trainer import DivergedError, Trainer, pick_device

MEASURED_PAIRS = WIDTH_PAIRS = 1000
PROBED_PAIRS = 600
WIDTHS = (1, 2, 3, 5, 20)

TrainedEpochs = list[tuple[Epoch, dict[str, Tensor]]]  # each epoch, with its weights


class Runner:
    """Arms with the same configuration and journeys, in any experiments, share one training run."""

    def __init__(self, splits: Splits) -> None:
        self.splits = splits
        self._runs: dict[tuple[TrainConfig, Journeys], TrainedEpochs] = {}
        self._measured: dict[tuple[object, ...], dict[str, Any]] = {}

    def run(self, experiment: Experiment, report: Report = lambda share, text: None) -> ExperimentResult:
        return ExperimentResult(
            name=experiment.name,
            network=NetworkStamp.of(self.splits.automaton.topology),
            device=pick_device(experiment.config(experiment.arms[0]).device),
            arms=[ArmResult.of(arm.label, self._seeds(experiment, arm, report)) for arm in experiment.arms],
            lengths=" ".join(map(str, (self._pairs(experiment).routes[:, 0] >= 0).sum(axis=1))),
            probes=[probe for name in experiment.probed for probe in self._probes(experiment, name)],
        )

    def _probes(self, experiment: Experiment, name: str) -> list[Probe]:
        policy, manifest = self._load(name)
        table = probe_table(policy, manifest.config, self._pairs(experiment).take(slice(PROBED_PAIRS)))
        return [Probe.model_validate({"checkpoint": name, **row}) for row in table.dropna().to_dict("records")]

    def _load(self, name: str) -> tuple[Policy, Manifest]:
        folder, manifest = find_model(name, self.splits.automaton.topology)
        return load_policy(folder, self.splits.automaton, manifest), manifest

    def _seeds(self, experiment: Experiment, arm: Arm, report: Report) -> list[SeedResult]:
        if arm.checkpoint:
            report(experiment.arms.index(arm) / len(experiment.arms), f"{experiment.name}: {arm.label}")
            return [self._stored(experiment, arm.checkpoint, arm.without)]
        return [self._trained(experiment, arm, seed, report) for seed in range(experiment.seeds)]

    def _stored(self, experiment: Experiment, name: str, without: tuple[str, ...]) -> SeedResult:
        policy, manifest = self._load(name)
        for part in without:
            if part not in policy.parts:
                raise ConfigError(f"The {name} model of this network has no part called {part!r} to switch off.")
            policy = policy.without(part)
        last = manifest.history[-1]
        return SeedResult(
            routes=last.epoch * (manifest.epoch_routes or 0),
            seconds=last.seconds,
            train_loss=last.train_loss,
            kept_epoch=manifest.saved_epoch or 0,
            **_measure(policy, manifest.config, self._pairs(experiment), 1.0),
        )

    @torch.random.fork_rng()
    def _trained(self, experiment: Experiment, arm: Arm, seed: int, report: Report) -> SeedResult:
        config = experiment.config(arm, seed)
        task = RouteTask(config, self.splits if arm.trained_on == "all" else SubsetSplits(self.splits, arm.trained_on))
        if (key := (config, arm.trained_on)) not in self._runs:
            self._runs[key] = _train(Trainer(task), f"{experiment.name}: {arm.label}, seed {seed}", report)
        run = self._runs[key]
        outcome = SeedResult(
            routes=len(run) * task.routes_per_epoch,
            seconds=run[-1][0].seconds if run else 0,
            train_loss=run[-1][0].train_loss if len(run) == config.epochs else None,
            kept_epoch=0,
        )
        if not run:
            return outcome
        by_loss = arm.keep == "loss"
        kept, weights = max(reversed(run), key=lambda item: -item[0].validation_loss if by_loss else item[0].greedy)
        if (measured := (key, kept.epoch, arm.temperature, arm.without, experiment.measured_on)) not in self._measured:
            task.load_weights(weights)
            policy, pairs = reduce(Policy.without, arm.without, task.model.policy()), self._pairs(experiment)
            self._measured[measured] = _measure(policy, config, pairs, arm.temperature)
        return outcome.model_copy(update={"kept_epoch": kept.epoch, **self._measured[measured]})

    def _pairs(self, experiment: Experiment) -> References:
        """Validation pairs that had no part in choosing an epoch. Experiments never see the test split."""
        choosing, validation = experiment.config(experiment.arms[0]).validation_pairs, self.splits.validation
        rest = validation.take(slice(choosing if len(validation) > 2 * choosing else 0, None))
        return subset(rest, experiment.measured_on).take(slice(experiment.pairs or MEASURED_PAIRS))


def _train(trainer: Trainer, title: str, report: Report) -> TrainedEpochs:
    run: TrainedEpochs = []
    steps, total = count(1), trainer.config.epochs * trainer.task.steps_per_epoch
    with contextlib.suppress(DivergedError):  # a result, not a failure
        for number in range(1, trainer.config.epochs + 1):
            seconds = run[-1][0].seconds if run else 0
            epoch = trainer.run_epoch(number, seconds, lambda: report(next(steps) / total, title))
            run.append((epoch, trainer.task.weights()))
    return run


def _measure(policy: Policy, config: TrainConfig, pairs: References, temperature: float) -> dict[str, Any]:
    """Every figure is of the same pairs."""
    journeys, wanted = [Journey(*pair) for pair in pairs.pairs.tolist()], list(map(pairs.of, range(len(pairs))))
    widths = [width for width in WIDTHS if width <= config.default_beam]
    beams = {width: list(decode(policy, journeys, SearchOptions(width, temperature))) for width in widths}
    table = judge_routes(policy.rules.automaton, pairs, beams[1], beams[config.default_beam])
    table["all_in_three"] = [set(beam) >= set(routes) for beam, routes in zip(beams[3], wanted)]
    found = pd.DataFrame({w: [not set(b).isdisjoint(r) for b, r in zip(beams[w], wanted)] for w in widths})
    figures: dict[str, Any] = {
        "metrics": Metrics(**summarise(table)),
        "hits": {metric: packed(table[metric].to_numpy()) for metric in PAIRED_METRICS},
        "beam_gap": float((table["any_in_beam"] & ~table["greedy"]).mean()),
        "by_width": {width: float(found[width].mean()) for width in widths},
    }
    if isinstance(policy.decoder, StepDecoder):  # any other scores only within a search
        figures["spread"] = measure_spread(policy, config, pairs, temperature)
        figures["fork_entropy_bits"] = teacher_forced(policy, config, pairs, temperature)[1]["fork_entropy_bits"]
    return figures

"""Training and measuring the arms of an experiment. Each run is kept as it finishes."""

import contextlib
import hashlib
import inspect
import json
import os
from collections.abc import Collection, Hashable
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from torch import Tensor

from tubeulator.errors import ConfigError
from tubeulator.files.storage import format_header, read_document, write_atomically
from tubeulator.models.checkpoints.catalogue import find_model
from tubeulator.models.checkpoints.loading import load_policy
from tubeulator.models.checkpoints.manifest import Epoch, Manifest, NetworkStamp
from tubeulator.models.config import TrainConfig
from tubeulator.models.policy import Policy
from tubeulator.models.randomness import RandomStream
from tubeulator.models.registry import decoder_spec
from tubeulator.progress import Report, in_parts, unreported
from tubeulator.routing.own_cost import Cost, CostFunction, OwnCost
from tubeulator.routing.split import Splits
from tubeulator.training.evaluation.cases import stress_cases
from tubeulator.training.evaluation.probes import probe_table
from tubeulator.training.evaluation.runs import run_facts
from tubeulator.training.experiments.design import MOST_SEEDS, Arm, Experiment, SubsetSplits, subset
from tubeulator.training.experiments.measuring import measure_arm
from tubeulator.training.experiments.results import (
    FORMAT_VERSION,
    ArmResult,
    ExperimentResult,
    Probe,
    SeedResult,
)
from tubeulator.training.idle_settings import idle_settings
from tubeulator.training.run import best_epoch
from tubeulator.training.tasks import decoder_task
from tubeulator.training.trainer import DivergedError, Trainer, pick_device

PROBED_PAIRS = 600

TrainedEpochs = list[tuple[Epoch, dict[str, Tensor]]]  # each epoch, with its weights


class Runner:
    """Arms that differ only in how they are measured, or in the epoch that they keep, share one training run."""

    def __init__(self, experiment: Experiment, splits: Splits, kept: Path, afresh: bool = False) -> None:
        """Finished runs go into the folder `kept`, and are read from there unless it starts `afresh`."""
        self.experiment, self.splits, self.kept, self.afresh = experiment, splits, kept, afresh
        self._trained: dict[Hashable, TrainedEpochs] = {}
        # Validation pairs that had no part in choosing an epoch. Experiments never see the test split.
        self.topology = topology = splits.automaton.topology
        configs = [experiment.config(arm, topology) for arm in experiment.arms.values()]
        choosing, validation = max(config.validation_pairs for config in configs), splits.validation
        rest = validation.take(slice(choosing if len(validation) > 2 * choosing else 0, None))
        self.pairs = subset(rest, experiment.measured_on).take(slice(experiment.pairs))
        self.device = pick_device(configs[0].device)

    def refuse_idle_settings(self, shared: Collection[str]) -> None:
        """An arm's own must have an effect on it, and each of those `shared` on some arm."""
        trained = {label: arm for label, arm in self.experiment.arms.items() if not arm.checkpoint}
        configs = (self.experiment.config(arm, self.topology) for arm in trained.values())
        idle = [dict(idle_settings(config, self.splits.automaton, False)) for config in configs]
        for (label, arm), causes in zip(trained.items(), idle):
            for name in causes.keys() & {*arm.settings, *(name for name in shared if all(name in c for c in idle))}:
                raise ConfigError(f"The setting {name} would have no effect on the arm {label!r}: {causes[name]}.")

    def run(self, labels: Collection[str], report: Report = unreported) -> ExperimentResult:
        experiment, arms = self.experiment, self.experiment.arms
        runs = [(label, seed) for label in labels for seed in range(1 if arms[label].checkpoint else experiment.seeds)]
        files = [self._file(experiment, label, seed) for label, seed in runs]  # first, to find a missing checkpoint
        seeds: dict[str, list[SeedResult]] = {label: [] for label in labels}
        for number, ((label, seed), file, within) in enumerate(zip(runs, files, in_parts(report, len(runs)))):
            title = f"{experiment.name}: {label}, seed {seed} (run {number + 1} of {len(runs)})"
            if found := None if self.afresh else _read_run(file):
                within(1, f"{title} was done before")
            else:
                within(0, title)
                arm = arms[label]
                found = self._stored(arm.checkpoint, arm) if arm.checkpoint else self._new(arm, seed, title, within)
                if file:
                    document = format_header("run", FORMAT_VERSION) | found.model_dump()
                    write_atomically(file, json.dumps(document).encode())
            seeds[label].append(found)
        return ExperimentResult(
            name=experiment.name,
            network=NetworkStamp.of(self.splits.automaton.topology),
            device=self.device,
            arms=[ArmResult.of(label, own) for label, own in seeds.items()],
            lengths=" ".join(map(str, (self.pairs.routes[:, 0] >= 0).sum(axis=1))),
            probes=[probe for name in experiment.probed for probe in self._probes(name)],
        )

    def finished(self, design: Experiment, label: str) -> list[SeedResult]:
        """The kept runs of an arm as `design` has it now, on these pairs, up to the first seed that has none."""
        seeds = range(1 if design.arms[label].checkpoint else MOST_SEEDS)
        runs = (_read_run(self._file(design, label, seed)) for seed in seeds)
        return list(filter(None, takewhile(bool, runs)))

    def _file(self, design: Experiment, label: str, seed: int) -> Path | None:
        """Named after all that decides the run's result. None under a cost function, which may have changed unseen."""
        arm, topology = design.arms[label], self.topology
        if isinstance(cost := self._cost(design, arm), CostFunction):
            return None
        manifest = find_model(arm.checkpoint, topology)[1] if arm.checkpoint else None
        config = manifest.config if manifest else design.config(arm, topology, seed)
        manifest = start.manifest if (start := design.start(arm, topology)) else manifest
        causes: list[object] = [config, manifest and manifest.files, arm.trained_on, arm.temperature, arm.without]
        causes += [topology.fingerprint, self.pairs.pairs.tolist(), _plugin_source(config.decoder)]
        causes += [cost, design.stress_tests]
        return self.kept / f"{hashlib.sha256(repr(causes).encode()).hexdigest()[:20]}.json"

    def _cost(self, design: Experiment, arm: Arm) -> OwnCost | None:
        """By which an arm is judged: its own or, if it has none, that of the first arm that has."""
        for each in (arm, *design.arms.values()):
            found = find_model(each.checkpoint, self.topology)[1].config if each.checkpoint else None
            cost = (found or design.config(each, self.topology)).cost
            if isinstance(cost, Cost) or (cost and cost.call):
                return cost
        return None

    def _probes(self, name: str) -> list[Probe]:
        policy, manifest = self._load(name)
        table = probe_table(policy, manifest.config, self.pairs.take(slice(PROBED_PAIRS)))
        return [Probe.model_validate({"checkpoint": name, **row}) for row in table.dropna().to_dict("records")]

    def _load(self, name: str) -> tuple[Policy, Manifest]:
        folder, manifest = find_model(name, self.splits.automaton.topology)
        return load_policy(folder, self.splits.automaton, manifest), manifest

    def _stored(self, name: str, arm: Arm) -> SeedResult:
        policy, manifest = self._load(name)
        facts = run_facts(name, manifest)
        return SeedResult(
            routes=facts["routes_seen"] or 0,
            seconds=facts["seconds"],
            train_loss=(manifest.history[-1].train_loss or 0) if manifest.history else 0,
            kept_epoch=manifest.saved_epoch,
            **self._measured(policy, manifest.config, arm),
        )

    def _new(self, arm: Arm, seed: int, title: str, report: Report) -> SeedResult:
        config, start = self.experiment.config(arm, self.topology, seed), self.experiment.start(arm, self.topology)
        splits = self.splits if arm.trained_on == "all" else SubsetSplits(self.splits, arm.trained_on)
        task = decoder_task(config, splits)
        function = config.cost.call if isinstance(config.cost, CostFunction) else None  # two may have one name
        key = config.model_copy(update={"keep": "accuracy"}), arm.trained_on, start and start.folder, id(function)
        if key not in self._trained:
            if start:
                task.load_weights(start.weights_for(task.model, self.topology))
            self._trained[key] = _train(Trainer(task), title, report)
        run = self._trained[key]
        outcome = SeedResult(
            routes=len(run) * task.routes_per_epoch + (start.origin.routes if start else 0),
            seconds=run[-1][0].seconds if run else 0,
            train_loss=run[-1][0].train_loss if len(run) == config.epochs else None,
            kept_epoch=0,
        )
        if not run:
            return outcome
        kept = best_epoch([epoch for epoch, _ in run], config).epoch
        task.load_weights(run[kept - 1][1])
        with RandomStream(seed, task.device).in_use():  # a decoder may draw numbers even as it is measured
            figures = self._measured(task.model.policy(), config, arm)
        return outcome.model_copy(update={"kept_epoch": kept, **figures})

    def _measured(self, policy: Policy, config: TrainConfig, arm: Arm) -> dict[str, Any]:
        tests = self.experiment.stress_tests
        cases = stress_cases(self.splits.automaton, self.pairs, self.experiment.pairs, tests)
        return measure_arm(policy, config, self.pairs, cases, arm, self._cost(self.experiment, arm))


def _read_run(file: Path | None) -> SeedResult | None:
    if not file:
        return None
    try:
        return SeedResult.model_validate(read_document(file, "run", FORMAT_VERSION, ConfigError))
    except (ConfigError, ValidationError):  # it is made again
        return None


def _plugin_source(decoder: str) -> str:
    """So that a changed plugin is trained again. One typed at a prompt has none, and gets a new name each time."""
    if not (spec := decoder_spec(decoder)) or spec.built_in:
        return ""
    try:
        return Path(inspect.getfile(spec.builder)).read_bytes().hex()
    except (OSError, TypeError):
        return f"{os.getpid()} {id(spec.builder)}"


def _train(trainer: Trainer, title: str, report: Report) -> TrainedEpochs:
    run: TrainedEpochs = []
    steps, total = count(1), trainer.config.epochs * trainer.task.steps_per_epoch
    with contextlib.suppress(DivergedError):  # a result, not a failure
        for number in range(1, trainer.config.epochs + 1):
            seconds = run[-1][0].seconds if run else 0
            epoch = trainer.run_epoch(number, seconds, lambda: report(next(steps) / total, title))
            run.append((epoch, trainer.task.weights()))
    return run

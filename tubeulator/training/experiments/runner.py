"""Training and measuring the arms of an experiment. Each run is kept as it finishes."""

import contextlib
import hashlib
import inspect
import json
import os
from collections.abc import Collection
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import ValidationError
from torch import Tensor

from tubeulator.errors import ConfigError
from tubeulator.files.storage import format_header, read_document, write_atomically
from tubeulator.models.checkpoints.catalogue import find_model
from tubeulator.models.checkpoints.loading import load_policy
from tubeulator.models.checkpoints.manifest import Epoch, Manifest, Metrics, NetworkStamp
from tubeulator.models.config import TrainConfig
from tubeulator.models.decoders.base import StepDecoder
from tubeulator.models.policy import Policy
from tubeulator.models.randomness import RandomStream
from tubeulator.models.registry import decoder_spec
from tubeulator.progress import Report, in_parts, unreported
from tubeulator.routing.bulk import References
from tubeulator.routing.split import Splits
from tubeulator.search.beam import decode
from tubeulator.search.options import SearchOptions
from tubeulator.training.evaluation.collapse import measure_spread
from tubeulator.training.evaluation.judging import journeys_of, judge_routes
from tubeulator.training.evaluation.measure import teacher_forced
from tubeulator.training.evaluation.metrics import summarise
from tubeulator.training.evaluation.probes import probe_table
from tubeulator.training.evaluation.runs import run_facts
from tubeulator.training.experiments.design import MOST_SEEDS, Arm, Experiment, Journeys, SubsetSplits, subset
from tubeulator.training.experiments.results import (
    FORMAT_VERSION,
    PAIRED_METRICS,
    ArmResult,
    ExperimentResult,
    Probe,
    SeedResult,
    packed,
)
from tubeulator.training.idle_settings import idle_settings
from tubeulator.training.run import best_epoch
from tubeulator.training.tasks import decoder_task
from tubeulator.training.trainer import DivergedError, Trainer, pick_device

PROBED_PAIRS = 600
WIDTHS = (1, 2, 3, 5, 20)

TrainedEpochs = list[tuple[Epoch, dict[str, Tensor]]]  # each epoch, with its weights


class Runner:
    """Arms that differ only in how they are measured, or in the epoch that they keep, share one training run."""

    def __init__(self, experiment: Experiment, splits: Splits, kept: Path, afresh: bool = False) -> None:
        """Finished runs go into the folder `kept`, and are read from there unless it starts `afresh`."""
        self.experiment, self.splits, self.kept, self.afresh = experiment, splits, kept, afresh
        self._trained: dict[tuple[TrainConfig, Journeys], TrainedEpochs] = {}
        # Validation pairs that had no part in choosing an epoch. Experiments never see the test split.
        configs = [experiment.config(arm) for arm in experiment.arms.values()]
        choosing, validation = max(config.validation_pairs for config in configs), splits.validation
        rest = validation.take(slice(choosing if len(validation) > 2 * choosing else 0, None))
        self.pairs = subset(rest, experiment.measured_on).take(slice(experiment.pairs))
        self.device = pick_device(configs[0].device)

    def refuse_idle_settings(self, shared: Collection[str]) -> None:
        """An arm's own must have an effect on it, and each of those `shared` on some arm."""
        trained = {label: arm for label, arm in self.experiment.arms.items() if not arm.checkpoint}
        idle = [dict(idle_settings(self.experiment.config(a), self.splits.automaton, False)) for a in trained.values()]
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
                write_atomically(file, json.dumps(format_header("run", FORMAT_VERSION) | found.model_dump()).encode())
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

    def _file(self, design: Experiment, label: str, seed: int) -> Path:
        """Named after all that decides the run's result."""
        arm, topology = design.arms[label], self.splits.automaton.topology
        manifest = find_model(arm.checkpoint, topology)[1] if arm.checkpoint else None
        config = manifest.config if manifest else design.config(arm, seed)
        causes: list[object] = [config, manifest and manifest.files, arm.trained_on, arm.temperature, arm.without]
        causes += [topology.fingerprint, self.pairs.pairs.tolist(), _plugin_source(config.decoder)]
        return self.kept / f"{hashlib.sha256(repr(causes).encode()).hexdigest()[:20]}.json"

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
            **_measure(policy, manifest.config, self.pairs, arm),
        )

    def _new(self, arm: Arm, seed: int, title: str, report: Report) -> SeedResult:
        config = self.experiment.config(arm, seed)
        splits = self.splits if arm.trained_on == "all" else SubsetSplits(self.splits, arm.trained_on)
        task = decoder_task(config, splits)
        if (key := (config.model_copy(update={"keep": "accuracy"}), arm.trained_on)) not in self._trained:
            self._trained[key] = _train(Trainer(task), title, report)
        run = self._trained[key]
        outcome = SeedResult(
            routes=len(run) * task.routes_per_epoch,
            seconds=run[-1][0].seconds if run else 0,
            train_loss=run[-1][0].train_loss if len(run) == config.epochs else None,
            kept_epoch=0,
        )
        if not run:
            return outcome
        kept = best_epoch([epoch for epoch, _ in run], config).epoch
        task.load_weights(run[kept - 1][1])
        with RandomStream(seed, task.device).in_use():  # a decoder may draw numbers even as it is measured
            figures = _measure(task.model.policy(), config, self.pairs, arm)
        return outcome.model_copy(update={"kept_epoch": kept, **figures})


def _read_run(file: Path) -> SeedResult | None:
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


def _measure(policy: Policy, config: TrainConfig, pairs: References, arm: Arm) -> dict[str, Any]:
    """Every figure is of the same pairs."""
    for part in arm.without:
        if part not in policy.parts:
            raise ConfigError(f"The {config.decoder} model has no part called {part!r} to switch off.")
        policy = policy.without(part)
    temperature = arm.temperature
    journeys, wanted = journeys_of(pairs), list(map(pairs.of, range(len(pairs))))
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

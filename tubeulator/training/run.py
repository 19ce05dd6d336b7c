"""A training run: the loop, with its checkpoint folder kept whole throughout."""

import math
from collections.abc import Callable
from itertools import count
from pathlib import Path

import numpy as np
import safetensors.torch
import torch

from tubeulator.errors import CheckpointError
from tubeulator.evaluation.checkpoints import commit_evaluation
from tubeulator.evaluation.measure import measure
from tubeulator.evaluation.route_fit import route_fit
from tubeulator.evaluation.snapshots import evaluate_snapshots
from tubeulator.evaluation.split import Splits
from tubeulator.network.files import network_text, released_network
from tubeulator.network.topology import Topology
from tubeulator.routing.automaton import Automaton
from tubeulator.search.options import SearchOptions
from tubeulator.store import catalogue
from tubeulator.store.claims import claim
from tubeulator.store.loading import read_tensors
from tubeulator.store.manifest import (
    ANY_NETWORK,
    MANIFEST,
    Epoch,
    Manifest,
    NetworkStamp,
    Point,
    commit,
    read_manifest,
)
from tubeulator.store.networks import require_network
from tubeulator.store.settings import TrainConfig
from tubeulator.teaching.route_sets import RouteSet
from tubeulator.training.navigating import NavigatorTrainer
from tubeulator.training.snapshots import save_snapshot, snapshot_routes
from tubeulator.training.teachers import CountedRoutes, routes_of_run
from tubeulator.training.trainer import DivergedError, Trainer

Report = Callable[[float, str], None]  # the share that is done, and what is happening

MOST_ON_THE_WAY, MOST_AT_THE_END = 100, 2  # times the untrained loss


def train(
    automaton: Automaton,
    config: TrainConfig,
    profile: str,
    folder: Path,
    resume: bool = False,
    report: Report = lambda share, text: None,
    routes: RouteSet | None = None,
) -> Manifest:
    """With `routes`, they are the teacher in place of the exact router."""
    with claim(folder, resume), torch.random.fork_rng():
        manifest = _resumable(folder, config, automaton.topology) if resume and (folder / MANIFEST).exists() else None
        if manifest and manifest.trained:
            return manifest
        if config.abilities.learns_from == "invented metros":
            return _train_on_metros(folder, config, profile, manifest, automaton.topology, report)
        if manifest:  # a run goes on with the timetable that it began with
            trained = require_network(folder, manifest, automaton.topology)
            automaton = automaton if trained is automaton.topology else Automaton(trained)
        report(0, "Finding reference routes")
        splits = Splits(automaton)
        counted = routes_of_run(folder, manifest, routes, automaton)
        trainer = Trainer(config, splits, counted)
        test = splits.first("test", config.test_pairs)
        manifest = manifest or _begin(folder, trainer, profile, automaton.topology, counted)
        catalogue.register(folder, automaton.topology)
        if manifest.history:
            trainer.restore(read_tensors(folder, manifest, "resume"))
        while len(manifest.history) < config.epochs:
            manifest = _run_epoch(folder, trainer, manifest, report)

        report(1, "Evaluating on the test split")
        manifest = evaluate_snapshots(folder, manifest, automaton, test)
        trainer.load_weights(read_tensors(folder, manifest, "weights"))
        measured = measure(trainer.model.policy(), config, test, config.stress_pairs)
        if counted:
            held_out = counted.test.take(np.arange(len(counted.test))[: config.test_pairs])
            fit = route_fit(automaton, trainer.model.policy(), held_out, SearchOptions(config.default_beam))
            measured.summary["routes"] = fit
        return commit_evaluation(folder, manifest, measured, automaton.topology)


def _train_on_metros(
    folder: Path, config: TrainConfig, profile: str, manifest: Manifest | None, topology: Topology, report: Report
) -> Manifest:
    """`topology` only decides where the run is listed first."""
    report(0, "Inventing metros")
    trainer = NavigatorTrainer(config)
    manifest = manifest or commit(folder, _blank_manifest(trainer, profile, ANY_NETWORK), {})
    catalogue.register(folder, topology)
    if manifest.history:
        trainer.restore(read_tensors(folder, manifest, "resume"))
    while len(manifest.history) < config.epochs:
        manifest = _run_epoch(folder, trainer, manifest, report)
    return commit(folder, manifest, {"resume": None})


def _run_epoch(folder: Path, trainer: Trainer | NavigatorTrainer, manifest: Manifest, report: Report) -> Manifest:
    history, epochs = manifest.history, trainer.config.epochs
    latest = f", validation greedy {history[-1].greedy:.1%}" if history else ""
    if history and history[-1].log_likelihood is not None:
        latest = f", validation log-likelihood {history[-1].log_likelihood:.3f}"
    if history and history[-1].disrupted is not None:
        latest += f", disrupted {history[-1].disrupted:.1%}"
    steps = count(len(history) * trainer.steps_per_epoch + 1)
    curve, snapshots = [*manifest.curve], [*manifest.snapshots]

    def on_step() -> None:
        report(next(steps) / (epochs * trainer.steps_per_epoch), f"Epoch {len(history) + 1} of {epochs}{latest}")

    def on_point(point: Point) -> None:
        curve.append(point)
        if isinstance(trainer, Trainer) and point.routes in snapshot_routes(trainer):
            snapshots.append(save_snapshot(folder, trainer, point.routes))

    try:
        epoch = trainer.run_epoch(len(history) + 1, history[-1].seconds if history else 0, on_step, on_point)
        # Early on a loss may leap and recover. To end far above where it began is to have learned nothing.
        if epoch.train_loss > (MOST_AT_THE_END if epoch.epoch == epochs else MOST_ON_THE_WAY) * trainer.first_loss + 1:
            raise DivergedError(f"rose from {trainer.first_loss:.3g} to {epoch.train_loss:.3g} in epoch {epoch.epoch}")
    except DivergedError as error:
        commit(folder, manifest.model_copy(update={"diverged": str(error)}), {"resume": None})
        raise
    contents = {"resume": safetensors.torch.save(trainer.snapshot())}
    update: dict[str, object] = {"history": [*history, epoch], "curve": curve, "snapshots": snapshots}
    if trainer.keeps_last_epoch or _merit(epoch) >= max(map(_merit, history), default=-math.inf):
        contents["weights"], update["saved_epoch"] = safetensors.torch.save(trainer.weights()), epoch.epoch
    return commit(folder, manifest.model_copy(update=update), contents)


def _merit(epoch: Epoch) -> float:
    """Undisrupted journeys are the usual case, so a point lost on them outweighs several won on the others."""
    if epoch.log_likelihood is not None:
        return epoch.log_likelihood
    return epoch.greedy + (epoch.disrupted or 0) / 4


def _begin(folder: Path, trainer: Trainer, profile: str, topology: Topology, routes: CountedRoutes | None) -> Manifest:
    # A run carries a copy of a user's network, so that the app can open it if the file moves.
    copy = {} if released_network(topology.fingerprint) else {"network": network_text(topology.network).encode()}
    manifest = _blank_manifest(trainer, profile, NetworkStamp.of(topology))
    if routes:
        manifest, copy["routes"] = manifest.model_copy(update={"routes": routes.stamp}), routes.content
    return commit(folder, manifest, copy)


def _blank_manifest(trainer: Trainer | NavigatorTrainer, profile: str, network: NetworkStamp) -> Manifest:
    return Manifest(
        profile=profile,
        config=trainer.config,
        network=network,
        parameters=sum(parameter.numel() for parameter in trainer.model.parameters()),
        device=trainer.device,
        threads=torch.get_num_threads(),
        epoch_routes=trainer.routes_per_epoch,
    )


def _resumable(folder: Path, config: TrainConfig, topology: Topology) -> Manifest:
    manifest = read_manifest(folder)
    require_network(folder, manifest, topology)
    for key, before in manifest.config:
        if before != getattr(config, key):
            raise CheckpointError(
                f"{folder} was started with {key}={before}, not {getattr(config, key)}. "
                "Resume it with the same settings, or train into another folder."
            )
    return manifest

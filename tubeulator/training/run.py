"""A training run: the loop, with its checkpoint folder kept whole throughout."""

import math
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path

import safetensors.torch

from tubeulator.errors import CheckpointError, StopTraining
from tubeulator.models.checkpoints import catalogue
from tubeulator.models.checkpoints.claims import claim
from tubeulator.models.checkpoints.loading import read_tensors
from tubeulator.models.checkpoints.manifest import (
    MANIFEST,
    SNAPSHOTS,
    Epoch,
    Manifest,
    Point,
    Snapshot,
    commit,
    read_manifest,
    write_content,
)
from tubeulator.models.checkpoints.networks import require_network
from tubeulator.models.config import TrainConfig
from tubeulator.network.topology import Topology
from tubeulator.progress import Report, unreported
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.split import Splits
from tubeulator.training.examples import RouteSet
from tubeulator.training.metros import MetroTask
from tubeulator.training.recording import begin_checkpoint, finish_checkpoint
from tubeulator.training.route_files import CountedRoutes, routes_of_run
from tubeulator.training.starting import Start
from tubeulator.training.tasks import decoder_task
from tubeulator.training.trainer import DivergedError, Task, Trainer

MOST_ON_THE_WAY, MOST_AT_THE_END = 100, 2  # times the untrained loss

Watcher = Callable[[Point, Task], None]


def train(
    automaton: Automaton,
    config: TrainConfig,
    profile: str,
    folder: Path,
    resume: bool = False,
    report: Report = unreported,
    routes: RouteSet | None = None,
    init: Start | None = None,
    watch: Watcher = lambda point, task: None,
) -> Manifest:
    """With `routes`, they are the teacher in place of the exact router. With `init`, it starts from those weights.

    `watch` is shown each point of the curve and the end of each epoch, while the task's model is as they describe.
    A run that is stopped returns its manifest as at the snapshot that was then taken.
    """
    with claim(folder, resume):
        manifest = _resumable(folder, config, automaton.topology) if resume and (folder / MANIFEST).exists() else None
        if manifest and manifest.trained:
            return manifest
        if config.abilities.learns_from == "invented metros":  # the network only decides where the run is listed
            report(0, "Inventing metros")
            trainer = Trainer(MetroTask(config))
            manifest = manifest or _begin(folder, trainer.task, profile, automaton.topology, None, init)
            manifest = _run_epochs(folder, trainer, manifest, automaton.topology, report, watch)
            if manifest.snapshot is not None:
                return manifest
            # Its results are kept apart, for each network, where no snapshot from a stop could follow them.
            return commit(folder, manifest.model_copy(update={"snapshots": []}), {"resume": None})
        if manifest:  # a run goes on with the timetable that it began with
            manifest = manifest.model_copy(update={"config": config})  # which holds a cost function, not its name alone
            trained = require_network(folder, manifest, automaton.topology)
            automaton = automaton if trained is automaton.topology else Automaton(trained)
        report(0, "Finding reference routes")
        splits = Splits(automaton)
        counted = routes_of_run(folder, manifest, routes, automaton)
        task = decoder_task(config, splits, counted)
        test = splits.first("test", config.test_pairs)
        manifest = manifest or _begin(folder, task, profile, automaton.topology, counted, init)
        manifest = _run_epochs(folder, trainer := Trainer(task), manifest, automaton.topology, report, watch)
        if manifest.snapshot is not None:
            return manifest
        task.load_weights(read_tensors(folder, manifest, "weights"))
        with trainer.numbers.in_use_between(report) as report:
            return finish_checkpoint(folder, manifest, task.model.policy(), test, counted and counted.test, report)


def _run_epochs(
    folder: Path, trainer: Trainer, manifest: Manifest, topology: Topology, report: Report, watch: Watcher
) -> Manifest:
    catalogue.register(folder, topology)
    if manifest.history:
        trainer.restore(read_tensors(folder, manifest, "resume"))
        trainer.steps_taken = len(manifest.history) * trainer.task.steps_per_epoch
    elif manifest.init:
        trainer.task.load_weights(read_tensors(folder, manifest, "weights"))
    try:
        if manifest.init and not (manifest.history or trainer.curve_steps):
            before = Point(routes=0, epoch=1, seconds=0, learning_rate=0, train_loss=None, **trainer.figures())
            manifest = commit(folder, manifest.model_copy(update={"curve": [before]}), {})
            watch(before, trainer.task)
        while len(manifest.history) < trainer.config.epochs:
            manifest = _run_epoch(folder, trainer, manifest, report, watch)
    except StopTraining:  # only a snapshot is added, so that it still resumes from its last whole epoch
        saved, routes = read_manifest(folder), trainer.routes_after(trainer.steps_taken)
        snapshots = _with_snapshot(saved.snapshots, folder, trainer.task, routes)
        return commit(folder, saved.model_copy(update={"snapshots": snapshots}), {}).at(routes)
    return manifest


def _run_epoch(folder: Path, trainer: Trainer, manifest: Manifest, report: Report, watch: Watcher) -> Manifest:
    history, epochs = manifest.history, trainer.config.epochs
    latest = f", validation greedy {history[-1].greedy:.1%}" if history else ""
    if history and history[-1].log_likelihood is not None:
        latest = f", validation log-likelihood {history[-1].log_likelihood:.3f}"
    if history and history[-1].cost is not None:
        latest = f", mean cost on validation pairs {history[-1].cost:.1f}"
    elif history and history[-1].disrupted is not None:
        latest += f", disrupted {history[-1].disrupted:.1%}"
    steps = count(len(history) * trainer.task.steps_per_epoch + 1)
    curve, snapshots = [*manifest.curve], [*manifest.snapshots]

    def on_step() -> None:
        report(next(steps) / (epochs * trainer.task.steps_per_epoch), f"Epoch {len(history) + 1} of {epochs}{latest}")

    def on_point(point: Point) -> None:
        curve.append(point)
        if point.routes in _snapshot_routes(trainer):
            snapshots[:] = _with_snapshot(snapshots, folder, trainer.task, point.routes)
        watch(point, trainer.task)

    try:
        epoch = trainer.run_epoch(len(history) + 1, history[-1].seconds if history else 0, on_step, on_point)
        # Early on a loss may leap and recover. To end far above where it began is to have learned nothing.
        most = (MOST_AT_THE_END if epoch.epoch == epochs else MOST_ON_THE_WAY) * trainer.task.first_loss + 1
        if (epoch.train_loss or 0) > most:
            raise DivergedError(
                f"rose from {trainer.task.first_loss:.3g} to {epoch.train_loss:.3g} in epoch {epoch.epoch}"
            )
    except DivergedError as error:
        commit(folder, manifest.model_copy(update={"diverged": str(error)}), {"resume": None})
        raise
    contents = {"resume": safetensors.torch.save(trainer.state())}
    update: dict[str, object] = {"history": [*history, epoch], "curve": curve, "snapshots": snapshots}
    if trainer.task.keeps_last_epoch or best_epoch([*history, epoch], trainer.config) is epoch:
        contents["weights"], update["saved_epoch"] = safetensors.torch.save(trainer.task.weights()), epoch.epoch
    manifest = commit(folder, manifest.model_copy(update=update), contents)
    if (routes := epoch.epoch * trainer.task.routes_per_epoch) not in [point.routes for point in curve]:
        watch(Point(routes=routes, **dict(epoch)), trainer.task)
    return manifest


def best_epoch(history: Sequence[Epoch], config: TrainConfig) -> Epoch:
    """The later of two that tie."""

    def merit(epoch: Epoch) -> float:
        if config.keep != "accuracy":
            return -epoch.validation_loss if config.keep == "loss" else epoch.epoch
        if epoch.log_likelihood is not None:
            return epoch.log_likelihood
        if config.cost:
            return -math.inf if epoch.cost is None else -epoch.cost
        # Undisrupted journeys are the usual case, so a point lost on them outweighs several won on the others.
        return epoch.greedy + (epoch.disrupted or 0) / 4

    return max(reversed(history), key=merit)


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


def _begin(
    folder: Path, task: Task, profile: str, topology: Topology, routes: CountedRoutes | None, init: Start | None
) -> Manifest:
    contents: dict[str, bytes] = {"routes": routes.content} if routes else {}
    if init:
        contents["weights"] = safetensors.torch.save(init.weights_for(task.model, topology))
    facts = {"epoch_routes": task.routes_per_epoch, "routes": routes and routes.stamp, "init": init and init.origin}
    facts["held_out_pairs"] = init.manifest.held_out_pairs if init else 0
    return begin_checkpoint(folder, task.model, task.config, topology, contents, profile=profile, **facts)


def _snapshot_routes(trainer: Trainer) -> set[int]:
    points = [0, *map(trainer.routes_after, trainer.curve_steps)]
    return {min(points, key=lambda routes: abs(routes - wanted)) for wanted in trainer.config.snapshots}


def _with_snapshot(snapshots: list[Snapshot], folder: Path, task: Task, routes: int) -> list[Snapshot]:
    """In order, with one of the model as it is now: only what a search needs, in half precision."""
    tensors = {name: tensor.half() for name, tensor in task.weights().items() if not name.startswith("encoder.")}
    name = write_content(folder / SNAPSHOTS, "weights", safetensors.torch.save(tensors))
    by_routes = {each.routes: each for each in (*snapshots, Snapshot(routes=routes, files={"weights": name}))}
    return [by_routes[seen] for seen in sorted(by_routes)]

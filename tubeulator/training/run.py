"""A training run: the loop, with its checkpoint folder kept whole throughout."""

import contextlib
import math
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

import safetensors.torch
import torch
from filelock import FileLock, Timeout

from tubeulator.errors import CheckpointError
from tubeulator.evaluation.measure import evaluate
from tubeulator.evaluation.split import Splits
from tubeulator.network.files import BUNDLED, load_network, network_text
from tubeulator.network.topology import Topology
from tubeulator.routing.automaton import Automaton
from tubeulator.store import catalogue
from tubeulator.store.manifest import (
    LOCK,
    MANIFEST,
    Evaluation,
    Manifest,
    NetworkStamp,
    commit,
    is_working_file,
    pairs_content,
    read_content,
    read_manifest,
)
from tubeulator.store.settings import TrainConfig
from tubeulator.training.trainer import Trainer

Report = Callable[[float, str], None]  # the share that is done, and what is happening


def train(
    automaton: Automaton,
    config: TrainConfig,
    profile: str,
    folder: Path,
    resume: bool = False,
    report: Report = lambda share, text: None,
) -> Manifest:
    with _claim(folder, resume):
        manifest = _resumable(folder, config, automaton.topology) if (folder / MANIFEST).exists() else None
        if manifest and manifest.evaluation:
            return manifest
        report(0, "Finding reference routes")
        splits = Splits(automaton)
        trainer = Trainer(config, splits)
        test = splits.test.take(slice(config.test_pairs))
        manifest = manifest or _begin(folder, trainer, profile, automaton.topology)
        catalogue.register(folder, automaton.topology)
        if manifest.history:
            trainer.restore(safetensors.torch.load(read_content(folder, manifest, "resume")))
        while len(manifest.history) < config.epochs:
            manifest = _run_epoch(folder, trainer, manifest, report)

        report(1, "Evaluating on the test split")
        trainer.load_weights(safetensors.torch.load(read_content(folder, manifest, "weights")))
        summary, table = evaluate(trainer.model.policy(), config, test)
        manifest = manifest.model_copy(update={"evaluation": Evaluation(**summary)})
        return commit(folder, manifest, {"pairs": pairs_content(table), "resume": None})


def _run_epoch(folder: Path, trainer: Trainer, manifest: Manifest, report: Report) -> Manifest:
    history, epochs = manifest.history, trainer.config.epochs
    latest = f", validation greedy {history[-1].greedy:.1%}" if history else ""
    steps = count(len(history) * trainer.steps_per_epoch + 1)

    def on_step() -> None:
        report(next(steps) / (epochs * trainer.steps_per_epoch), f"Epoch {len(history) + 1} of {epochs}{latest}")

    epoch = trainer.run_epoch(len(history) + 1, history[-1].seconds if history else 0, on_step)
    contents = {"resume": safetensors.torch.save(trainer.snapshot())}
    saved_epoch = manifest.saved_epoch
    if epoch.greedy >= max((earlier.greedy for earlier in history), default=-math.inf):
        contents["weights"], saved_epoch = safetensors.torch.save(trainer.weights()), epoch.epoch
    return commit(
        folder,
        manifest.model_copy(update={"history": [*history, epoch], "saved_epoch": saved_epoch}),
        contents,
    )


def _begin(folder: Path, trainer: Trainer, profile: str, topology: Topology) -> Manifest:
    network = topology.network
    manifest = Manifest(
        profile=profile,
        config=trainer.config,
        network=NetworkStamp.of(topology),
        parameters=sum(parameter.numel() for parameter in trainer.model.parameters()),
        device=trainer.device,
        threads=torch.get_num_threads(),
    )
    # A run carries a copy of a user's network, so that the app can open it if the file moves.
    bundled = network.name in BUNDLED and load_network(network.name).fingerprint() == topology.fingerprint
    return commit(folder, manifest, {} if bundled else {"network": network_text(network).encode()})


def _resumable(folder: Path, config: TrainConfig, topology: Topology) -> Manifest:
    manifest = read_manifest(folder)
    catalogue.require_network(folder, manifest, topology)
    for key, before in manifest.config:
        if before != getattr(config, key):
            raise CheckpointError(
                f"{folder} was started with {key}={before}, not {getattr(config, key)}. "
                "Resume it with the same settings, or train into another folder."
            )
    return manifest


@contextlib.contextmanager
def _claim(folder: Path, resume: bool) -> Iterator[None]:
    """Hold the folder's lock. Refuses a folder that holds anything but the run to resume."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / LOCK, timeout=2)
        lock.acquire()
    except Timeout as error:
        raise CheckpointError(f"Another run is training into {folder} now.") from error
    except OSError as error:
        raise CheckpointError(f"Cannot train into {folder}: {error.strerror}.") from error
    try:
        if (folder / MANIFEST).exists():
            if not resume:
                raise CheckpointError(
                    f"{folder} already holds a checkpoint. Continue it with --resume, or choose another --out."
                )
        elif any(path.name != LOCK and not (resume and is_working_file(path)) for path in folder.iterdir()):
            raise CheckpointError(f"{folder} is not empty. Choose a new or empty folder for --out.")
        yield
    finally:
        lock.release()
        with contextlib.suppress(OSError):
            (folder / LOCK).unlink()

"""Keeping a model as it was part-way through training."""

from pathlib import Path

import safetensors.torch

from tubeulator.evaluation.measure import measure
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.bulk import References
from tubeulator.store.loading import load_policy
from tubeulator.store.manifest import SNAPSHOTS, Evaluation, Files, Manifest, Snapshot, pairs_content, write_content
from tubeulator.training.trainer import Trainer

EVALUATED_PAIRS = 1000


def snapshot_routes(trainer: Trainer) -> set[int]:
    points = [0, *map(trainer.routes_after, trainer.curve_steps)]
    return {min(points, key=lambda routes: abs(routes - wanted)) for wanted in trainer.config.snapshots}


def save_snapshot(folder: Path, trainer: Trainer, routes: int) -> Snapshot:
    """Only what a search needs, in half precision."""
    tensors = {name: tensor.half() for name, tensor in trainer.weights().items() if not name.startswith("encoder.")}
    name = write_content(folder / SNAPSHOTS, "weights", safetensors.torch.save(tensors))
    return Snapshot(routes=routes, files={"weights": name})


def evaluate_snapshots(folder: Path, manifest: Manifest, automaton: Automaton, test: References) -> Manifest:
    evaluated = []
    for snapshot in manifest.snapshots:
        policy, _ = load_policy(folder, automaton, manifest.at(snapshot.routes))
        summary, pairs, _ = measure(policy, manifest.config, test.take(slice(EVALUATED_PAIRS)), stress_pairs=0)
        files: Files = {**snapshot.files, "pairs": write_content(folder / SNAPSHOTS, "pairs", pairs_content(pairs))}
        evaluated.append(Snapshot(routes=snapshot.routes, evaluation=Evaluation(**summary), files=files))
    return manifest.model_copy(update={"snapshots": evaluated})

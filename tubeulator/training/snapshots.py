"""Keeping a model as it was part-way through training."""

from pathlib import Path

import safetensors.torch

from tubeulator.store.manifest import SNAPSHOTS, Snapshot, write_content
from tubeulator.training.trainer import Trainer


def snapshot_routes(trainer: Trainer) -> set[int]:
    points = [0, *map(trainer.routes_after, trainer.curve_steps)]
    return {min(points, key=lambda routes: abs(routes - wanted)) for wanted in trainer.config.snapshots}


def save_snapshot(folder: Path, trainer: Trainer, routes: int) -> Snapshot:
    """Only what a search needs, in half precision."""
    tensors = {name: tensor.half() for name, tensor in trainer.weights().items() if not name.startswith("encoder.")}
    name = write_content(folder / SNAPSHOTS, "weights", safetensors.torch.save(tensors))
    return Snapshot(routes=routes, files={"weights": name})

"""The checkpoint from which a run starts."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tubeulator.errors import CheckpointError
from tubeulator.models.checkpoints.catalogue import EXACT, find_model
from tubeulator.models.checkpoints.manifest import Manifest, Origin
from tubeulator.models.checkpoints.networks import require_network
from tubeulator.network.topology import Topology
from tubeulator.training.evaluation.runs import run_facts

if TYPE_CHECKING:
    from torch import Tensor, nn


@dataclass(frozen=True)
class Start:
    origin: Origin
    folder: Path
    manifest: Manifest
    trained: Topology

    @classmethod
    def of(cls, name: str, topology: Topology, checkpoint: tuple[Path, Manifest] | None = None) -> "Start":
        if name == EXACT and not checkpoint:
            raise CheckpointError(
                "The exact router has no weights to train further. Start from a model, such as hybrid."
            )
        folder, manifest = checkpoint or find_model(name, topology)
        if manifest.config.abilities.learns_from == "counts":
            raise CheckpointError(
                f"{name} is fitted to counts, and has no weights to train. Use `tubeulator fit-passengers`."
            )
        if manifest.snapshot is not None:
            raise CheckpointError(
                f"{name} is a snapshot, which keeps no encoder to train. Start from the finished model."
            )
        if not manifest.trained:
            raise CheckpointError(f"{name} has not finished training. Finish it with --resume first.")
        trained = require_network(folder, manifest, topology)
        if list(trained.index) != list(topology.index)[: trained.size]:
            raise CheckpointError(
                f"{name} was trained with these stations in another order, and so with another split: it has seen "
                "pairs that would be held out here. Fine-tune it on its own network's file."
            )
        return cls(
            Origin(name=Path(name).name, routes=run_facts(name, manifest)["routes_seen"] or 0),
            folder,
            manifest,
            trained,
        )

    def weights_for(self, model: "nn.Module", topology: Topology) -> dict[str, "Tensor"]:
        from tubeulator.models.checkpoints.loading import read_tensors
        from tubeulator.models.resizing import resized

        stored = read_tensors(self.folder, self.manifest, "weights")
        tensors = resized(stored, dict(model.named_children()), self.trained, topology)
        for name, wanted in model.state_dict().items():
            if name not in tensors or tensors[name].shape != wanted.shape:
                raise CheckpointError(
                    f"The weights of {self.origin.name} do not fit here, at {name}. A decoder must declare the `axes` "
                    "of each layer that has a row for every station or line."
                )
        return tensors

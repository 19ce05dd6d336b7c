"""The evaluations of a model that fits any network. Each is a whole checkpoint folder, with a copy of the weights."""

import contextlib
from pathlib import Path

from tubeulator.errors import CheckpointError
from tubeulator.network.files import released_network
from tubeulator.network.topology import Topology
from tubeulator.paths import CHECKPOINTS, DATA, user_folder
from tubeulator.store.manifest import MANIFEST, Manifest, read_manifest


def evaluation_folder(folder: Path, manifest: Manifest, topology: Topology) -> Path:
    """Where the model in `folder` keeps its results on this network."""
    if (
        folder.is_relative_to(CHECKPOINTS)
        and released_network(topology.fingerprint) == DATA / f"{topology.network.name}.json"
    ):
        return CHECKPOINTS / manifest.config.decoder / topology.network.name
    return (
        user_folder()
        / "evaluations"
        / Path(manifest.files.get("weights", manifest.config.decoder)).stem
        / topology.fingerprint
    )


def as_evaluated(folder: Path, manifest: Manifest, topology: Topology) -> tuple[Path, Manifest]:
    """A checkpoint, with the results that it has for this network and no others."""
    if not manifest.fits_any_network or not manifest.trained:
        return folder, manifest
    if ((evaluated := evaluation_folder(folder, manifest, topology)) / MANIFEST).is_file():
        with contextlib.suppress(CheckpointError):  # a damaged one is made again
            return evaluated, read_manifest(evaluated)
    weights = {role: name for role, name in manifest.files.items() if role == "weights"}
    return folder, manifest.model_copy(update={"evaluation": None, "files": weights})

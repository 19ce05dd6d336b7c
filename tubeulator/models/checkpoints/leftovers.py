"""What in the user folder would belong to no network, if one were removed."""

import contextlib
from collections.abc import Callable, Iterable
from pathlib import Path

from tubeulator.errors import NetworkError
from tubeulator.models.checkpoints.catalogue import runs_folder, trained_networks
from tubeulator.models.checkpoints.manifest import MANIFEST, read_manifest
from tubeulator.models.checkpoints.networks import trained_topology
from tubeulator.network.files import load_network
from tubeulator.network.topology import Topology
from tubeulator.paths import user_folder


def left_behind(network: Path, others: Iterable[Path], goes_with_it: Callable[[str], bool]) -> list[Path]:
    """The folders of runs and results that `network` can open, and none of the `others` can.

    Two files can hold one network, or one network's stations, so the name on a run does not say who uses it.
    `goes_with_it` says, by that name, whether a run is of the kind to be removed with its network.
    """
    kept, folders = _topologies(others), []
    for topology in _topologies([network]):
        for stamp, copy in trained_networks():
            folder = copy.parent
            if stamp.parent == topology.fingerprint and all(stamp.parent != each.fingerprint for each in kept):
                folders += [folder] if folder.is_relative_to(user_folder() / "runs") else []
            elif goes_with_it(stamp.name) and folder.is_relative_to(user_folder() / "runs"):
                manifest = read_manifest(folder)
                mine, *theirs = (trained_topology(folder, manifest, each) for each in (topology, *kept))
                if mine and not any(theirs):
                    folders.append(folder)
        if all(topology.fingerprint != each.fingerprint for each in kept):
            folders += (user_folder() / "evaluations").glob(f"*/{topology.fingerprint}")
            folders += (begun for begun in runs_folder(topology).glob("*/") if not (begun / MANIFEST).exists())
    return folders


def _topologies(paths: Iterable[Path]) -> list[Topology]:
    topologies = []
    for path in paths:
        with contextlib.suppress(NetworkError):  # one that does not open uses nothing
            topologies.append(Topology(load_network(path)))
    return topologies

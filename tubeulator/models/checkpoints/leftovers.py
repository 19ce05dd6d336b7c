"""What in the user folder would belong to no network, if one were removed."""

import contextlib
from collections.abc import Callable, Iterable
from pathlib import Path

from tubeulator.errors import NetworkError
from tubeulator.models.checkpoints.catalogue import trained_networks
from tubeulator.models.checkpoints.manifest import MANIFEST, read_manifest
from tubeulator.models.checkpoints.networks import trained_topology
from tubeulator.network.files import load_network
from tubeulator.network.topology import Topology
from tubeulator.paths import user_folder


def proposals_left(network: Path, others: Iterable[Path], proposals: Iterable[Path]) -> list[Path]:
    """Those of the files of `proposals` that are built on `network`, unless one of the `others` is the same network."""
    kept = {each.fingerprint for each in topologies_of(others)}
    gone = {each.fingerprint for each in topologies_of([network])} - kept
    parents = ((path, each.parent) for path in proposals for each in topologies_of([path]))
    return [path for path, parent in parents if parent and parent.fingerprint in gone]


def unfinished_and_results(fingerprint: str) -> list[Path]:
    """The folders for one network that hold no copy of it to be known by."""
    begun = (user_folder() / "runs" / fingerprint).glob("*/")
    results = (user_folder() / "evaluations").glob(f"*/{fingerprint}")
    return [*results, *(folder for folder in begun if not (folder / MANIFEST).exists())]


def left_behind(network: Path, others: Iterable[Path], goes_with_it: Callable[[str], bool]) -> list[Path]:
    """The folders of runs and results that `network` can open, and none of the `others` can.

    Two files can hold one network, or one network's stations, so the name on a run does not say who uses it.
    `goes_with_it` says, by that name, whether a run is of the kind to be removed with its network.
    """
    kept, folders = topologies_of(others), []
    for topology in topologies_of([network]):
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
            folders += unfinished_and_results(topology.fingerprint)
    return folders


def topologies_of(paths: Iterable[Path]) -> list[Topology]:
    topologies = []
    for path in paths:
        with contextlib.suppress(NetworkError):  # one that does not open uses nothing
            topologies.append(Topology(load_network(path)))
    return topologies

"""The network on which a checkpoint was trained, and whether it fits another."""

import json
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

import pandas as pd

from tubeulator.errors import CheckpointError, NetworkError
from tubeulator.models.checkpoints.manifest import Manifest, read_pairs
from tubeulator.network.files import as_taught, load_network, released_network
from tubeulator.network.topology import Link, Topology
from tubeulator.routing.track import undirected


def trained_topology(folder: Path, manifest: Manifest, topology: Topology) -> Topology | None:
    """The checkpoint's own network, if it has the same stations and lines as `topology`, or as its parent.

    What was taught a proposal opens only on what has grown from that, since another's new ids would mean other things.
    """
    if manifest.network.fingerprint == topology.fingerprint or manifest.fits_any_network:
        return topology
    copy = manifest.files.get("network")
    path = folder / copy if copy else released_network(manifest.network.fingerprint)
    try:
        if manifest.network.parent:
            return _taught(path) if path and topology.parent and _has_grown_from(_taught(path), topology) else None
        if manifest.network.fingerprint == topology.root.fingerprint:
            return topology.root
        return _topology(path) if path and _ids(path) == _ids_of(topology.root) else None
    except NetworkError:
        return None


def is_untaught(folder: Path, manifest: Manifest, topology: Topology) -> bool:
    """Whether it has yet to learn this proposal. One that was taught the same track at other times has learned it."""
    if not topology.parent or manifest.config.abilities.learns_from != "routes":
        return False
    trained = trained_topology(folder, manifest, topology)
    return not (trained and trained.parent and _ridden(trained) == _ridden(topology))


def _has_grown_from(taught: Topology, topology: Topology) -> bool:
    """Whether every station and line is still there under its number, and each line still calls where it did."""
    places = [
        [(each.lat, each.lon) for each in side.stations[side.old_size : taught.size]] for side in (taught, topology)
    ]
    return (
        (taught.root.index, taught.root.line_index) == (topology.root.index, topology.root.line_index)
        and places[0] == places[1]
        and all(lines <= now for lines, now in zip(taught.lines_at, topology.lines_at))
    )


def _ridden(topology: Topology) -> set[Link]:
    return {(run.line, undirected(hop)) for run in topology.runs for hop in pairwise(run.stops)}


def require_network(folder: Path, manifest: Manifest, topology: Topology) -> Topology:
    if trained := trained_topology(folder, manifest, topology):
        return trained
    raise CheckpointError(
        f"{folder} was trained on another network ({manifest.network.title}), whose stations or lines differ from "
        f"those of {topology.network.title}. Choose its own network with --network, or train a model on this one."
    )


def timetable_notice(name: str, folder: Path, manifest: Manifest, topology: Topology) -> str:
    """Empty where the checkpoint was trained on this very network."""
    if manifest.network.fingerprint == topology.fingerprint or manifest.fits_any_network:
        return ""
    if is_untaught(folder, manifest, topology):
        lacking = "before its latest edits" if manifest.network.parent else "without this proposal"
        return (
            f"{name} is not fine-tuned: it learned {manifest.network.title} {lacking}, and its stored figures were "
            "measured on that."
        )
    if topology.parent and not manifest.network.parent:  # a fit carries over
        return ""
    measured_here = manifest.evaluation and manifest.evaluation.fingerprint == topology.fingerprint
    return (
        f"{name} was trained on other times or services between these stations. Its routes are priced on the "
        f"present ones{'' if measured_here else ', but its stored figures are from its own'}."
    )


def stored_table(folder: Path, manifest: Manifest, topology: Topology, role: str = "pairs") -> pd.DataFrame:
    """`read_pairs`, with stations and lines numbered as `topology` has them."""
    table, trained = read_pairs(folder, manifest, role), require_network(folder, manifest, topology)
    if role == "stress" and "via" not in table:  # before format version 3
        table["via"] = -1
    if same_numbering(trained, topology):
        return table
    stations = [*(topology.index[station.id] for station in trained.stations), -1]
    lines = [*(topology.line_index[line.id] for line in trained.network.lines), -1]

    def renumbered(text: str) -> str:
        return json.dumps([[kind, [stations[s] for s in at], lines[line], x] for kind, at, line, x in json.loads(text)])

    for column in table.filter(regex="^origin$|^destination$|^via$|wrong_turn$"):
        table[column] = table[column].map(stations.__getitem__)
    return table.assign(disruptions=table["disruptions"].map(renumbered)) if role == "stress" else table


def same_numbering(first: Topology, second: Topology) -> bool:
    return first.index == second.index and first.line_index == second.line_index


def _ids_of(topology: Topology) -> int:
    return hash((frozenset(topology.index), frozenset(topology.line_index)))


# Both kinds of file are named after their content, so a path stands for one network.
@lru_cache(maxsize=1024)
def _ids(path: Path) -> int:
    return _ids_of(_topology(path))


@lru_cache(maxsize=4)
def _topology(path: Path) -> Topology:
    return Topology(load_network(path))


@lru_cache(maxsize=32)
def _taught(path: Path) -> Topology:
    return Topology(as_taught(path))

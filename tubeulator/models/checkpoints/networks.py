"""The network on which a checkpoint was trained, and whether it fits another."""

import json
from functools import lru_cache
from pathlib import Path

import pandas as pd

from tubeulator.errors import CheckpointError, NetworkError
from tubeulator.models.checkpoints.manifest import Manifest, read_pairs
from tubeulator.network.files import load_network, released_network
from tubeulator.network.topology import Topology


def trained_topology(folder: Path, manifest: Manifest, topology: Topology) -> Topology | None:
    """The checkpoint's own network, if it has the same stations and lines as `topology`, or as its parent.

    What was taught one proposal opens on no other network, since another's new ids would mean other things.
    """
    if manifest.network.fingerprint == topology.fingerprint or manifest.fits_any_network:
        return topology
    if manifest.network.parent:
        return None
    if topology.parent:
        return trained_topology(folder, manifest, topology.parent)
    copy = manifest.files.get("network")
    path = folder / copy if copy else released_network(manifest.network.fingerprint)
    try:
        return _topology(path) if path and _ids(path) == _ids_of(topology) else None
    except NetworkError:
        return None


def is_untaught(manifest: Manifest, topology: Topology) -> bool:
    """Whether it learned the parent of this proposal, and not the proposal."""
    learned_routes = manifest.config.abilities.learns_from == "routes"
    return bool(topology.parent and learned_routes and manifest.network.fingerprint != topology.fingerprint)


def require_network(folder: Path, manifest: Manifest, topology: Topology) -> Topology:
    if trained := trained_topology(folder, manifest, topology):
        return trained
    raise CheckpointError(
        f"{folder} was trained on another network ({manifest.network.title}), whose stations or lines differ from "
        f"those of {topology.network.title}. Choose its own network, or train a model on this one."
    )


def timetable_notice(name: str, manifest: Manifest, topology: Topology) -> str:
    """Empty where the checkpoint was trained on this very network."""
    if manifest.network.fingerprint == topology.fingerprint or manifest.fits_any_network:
        return ""
    if is_untaught(manifest, topology):
        return (
            f"{name} is untaught: it learned {manifest.network.title} without this proposal, and its stored figures "
            "are from there."
        )
    if topology.parent:  # a fit carries over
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

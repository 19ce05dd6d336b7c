"""What all users share, loaded once. Every cache is bounded, and nothing cached is ever changed."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import streamlit as st

from tubeulator.errors import CheckpointError, NetworkError
from tubeulator.network.files import BUNDLED, load_network, network_path, user_networks
from tubeulator.network.topology import Topology
from tubeulator.router import Beam, Router
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.exact import reference_routes
from tubeulator.routing.journey import Journey
from tubeulator.store import catalogue
from tubeulator.store.catalogue import EXACT, Entry
from tubeulator.store.manifest import read_pairs
from tubeulator.ui import uploads

LONDON_JOURNEYS = {
    "london": ("Notting Hill Gate", "London Bridge"),
    "london-rail": ("Hammersmith (H&C)", "Canary Wharf"),
}


@dataclass(frozen=True)
class City:
    """A loaded network."""

    stamp: tuple[str, int]  # its file, and when that last changed
    exact: Router
    opening: tuple[int, int]  # the journey to show first

    @property
    def topology(self) -> Topology:
        return self.exact.topology


def network_files() -> dict[str, Path]:
    """The networks that everyone may pick, by their name in the URL. A URL never names a path."""
    files = user_networks() | {name: network_path(name) for name in BUNDLED}
    known = set()
    for path in files.values():
        try:
            known.add(_describe(_stamp(path))[1])
        except NetworkError:  # still listed: choosing it explains the fault
            continue
    for stamp, path in catalogue.trained_networks():
        if stamp.fingerprint not in known and not uploads.is_upload(stamp.name):
            files[f"{stamp.name}-{stamp.fingerprint[:6]}"] = path
    return {name: files[name] for name in (*BUNDLED, *files)}


def network_title(path: Path) -> str:
    try:
        return _describe(_stamp(path))[0]
    except NetworkError:
        return path.stem


def city(path: Path) -> City:
    return _city(_stamp(path))


def router(place: City, name: str, models: dict[str, Entry]) -> Router:
    if name == EXACT:
        return place.exact
    entry = models.get(name)
    try:
        if entry is None:
            raise CheckpointError(f"There is no model called {name!r} for {place.topology.network.title}.")
        if entry.manifest is None:
            raise CheckpointError(entry.problem)
        return _router(place.stamp, str(entry.folder), entry.manifest.files.get("weights", ""), place.exact.automaton)
    except CheckpointError as error:
        command = catalogue.train_command(name, place.topology)
        raise CheckpointError(f"{error} To make one, run: {command}") from error


def search(
    model: Router,
    journey: Journey,
    beam: int | None,
    temperature: float = 1.0,
    prefix: tuple[int, ...] = (),
    inspect: bool = False,
) -> Beam:
    # An inspected beam holds megabytes of attention, so few of those are kept.
    cached = _inspected_search if inspect and not prefix else _search
    return cached(
        id(model),
        repr((journey, beam, temperature, prefix, inspect)),
        model,
        (journey, beam, temperature, prefix, inspect),
    )[0]


def test_pairs(entry: Entry) -> pd.DataFrame:
    assert entry.manifest is not None
    return _test_pairs(str(entry.folder), entry.manifest.files.get("pairs", ""), entry)


def _stamp(path: Path) -> tuple[str, int]:
    return str(path), path.stat().st_mtime_ns if path.exists() else 0


@st.cache_resource(max_entries=256, show_spinner=False)
def _describe(stamp: tuple[str, int]) -> tuple[str, str]:
    network = load_network(stamp[0])
    return network.title, network.fingerprint()


@st.cache_resource(max_entries=6, show_spinner="Loading the network…")
def _city(stamp: tuple[str, int]) -> City:
    exact = Router(Automaton(Topology(load_network(stamp[0]))))
    return City(stamp, exact, _opening_journey(exact))


@st.cache_resource(max_entries=12, show_spinner="Loading the model…")
def _router(network: tuple[str, int], folder: str, weights: str, _automaton: Automaton) -> Router:
    import torch

    torch.set_num_threads(1)  # searches are too small to split, and users already run in parallel
    return Router(_automaton, Path(folder))


# Each entry holds its router, so no other router can take the same id while the entry lives.
@st.cache_resource(max_entries=96, show_spinner=False)
def _search(model: int, query: str, _model: Router, _arguments: tuple) -> tuple[Beam, Router]:
    return _model.search(*_arguments), _model


@st.cache_resource(max_entries=12, show_spinner=False)
def _inspected_search(model: int, query: str, _model: Router, _arguments: tuple) -> tuple[Beam, Router]:
    return _model.search(*_arguments), _model


@st.cache_resource(max_entries=16, show_spinner=False)
def _test_pairs(folder: str, file: str, _entry: Entry) -> pd.DataFrame:
    assert _entry.manifest is not None
    return read_pairs(_entry.folder, _entry.manifest)


def _opening_journey(exact: Router) -> tuple[int, int]:
    """A journey with real alternatives, of a length that reads well."""
    topology = exact.topology
    index = {station.name: i for i, station in enumerate(topology.stations)}
    names = LONDON_JOURNEYS.get(topology.network.name, ("", ""))
    if all(name in index for name in names):
        return index[names[0]], index[names[1]]

    def appeal(pair: tuple[int, int]) -> tuple[int, int]:
        routes = reference_routes(exact.automaton, Journey(*pair))
        return len(routes), -abs(len(routes[0]) - 12) if routes else 0

    random = np.random.default_rng(0)
    pairs = [tuple(random.choice(topology.size, 2, replace=False).tolist()) for _ in range(20)]
    return max([topology.hops[0], *pairs], key=appeal)

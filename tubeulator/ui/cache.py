"""What all users share, loaded once. Every cache is bounded, and nothing cached is ever changed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import streamlit as st

from tubeulator.errors import CheckpointError, MissingDecoderError, NetworkError
from tubeulator.library.explanation import Explanation
from tubeulator.library.router import Router
from tubeulator.models.checkpoints import catalogue
from tubeulator.models.checkpoints.catalogue import EXACT, Entry
from tubeulator.models.checkpoints.manifest import Manifest, read_pairs
from tubeulator.models.checkpoints.networks import stored_table
from tubeulator.network.drafts import Draft
from tubeulator.network.files import BUNDLED, content_digest, load_network, network_path, user_networks
from tubeulator.network.schema import Network
from tubeulator.network.topology import Topology
from tubeulator.progress import unreported
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.disruptions import Disruptions
from tubeulator.routing.exact import reference_routes
from tubeulator.routing.journey import Journey
from tubeulator.search.options import SearchOptions
from tubeulator.search.route import Route
from tubeulator.text.wording import split_snapshot
from tubeulator.training.evaluation.stress_tables import disruption_costs, model_losses
from tubeulator.ui import hosting, uploads

# In London, validation pairs on which the GRU and the hybrid go different ways. On the toy, the beam beats greedy.
OPENING_JOURNEYS = {
    "london": ("Ealing Common", "Notting Hill Gate"),
    "london-rail": ("Canada Water", "Clapham North"),
    "toy": ("Abbey", "Harbour"),
}


@dataclass(frozen=True)
class LoadedNetwork:
    digest: str  # of its content
    exact: Router
    opening: tuple[int, int]  # the journey to show first

    @property
    def topology(self) -> Topology:
        return self.exact.topology

    @property
    def root(self) -> Topology:
        """Its parent, if it is a proposal."""
        return self.topology.root


class _Listed(NamedTuple):
    title: str
    fingerprint: str
    digest: str


def network_files() -> dict[str, Path]:
    """The networks that everyone may pick, by their name in the URL. A URL never names a path."""
    files = user_networks() | {name: network_path(name) for name in BUNDLED}
    known = set()
    for path in files.values():
        try:
            known.add(_listed(path).fingerprint)
        except NetworkError:  # still listed: choosing it explains the fault
            continue
    for stamp, path in catalogue.trained_networks():
        if stamp.fingerprint not in known and not (stamp.parent or uploads.is_upload(stamp.name)):
            files[f"{stamp.name}-{stamp.fingerprint[:6]}"] = path
    return {name: files[name] for name in (*BUNDLED, *files)}


def network_title(path: Path) -> str:
    try:
        return _listed(path).title
    except NetworkError:
        return path.stem


def city(path: Path) -> LoadedNetwork:
    return _city(_listed(path).digest, partial(load_network, path))


def proposed(base: LoadedNetwork, draft: Draft) -> LoadedNetwork:
    """A proposal in a link has no file, so it is known by its text."""
    return _proposed(base.digest, draft.link(), base, draft)


def router(place: LoadedNetwork, name: str, models: dict[str, Entry]) -> Router:
    if name == EXACT:
        return place.exact
    entry = catalogue.named_entry(models, name)
    try:
        if entry is None:
            missing = "snapshot" if split_snapshot(name)[0] in models else "model"
            raise CheckpointError(f"There is no {missing} called {name!r} for {place.topology.network.title}.")
        if entry.manifest is None:
            raise CheckpointError(entry.problem)
        files = tuple(entry.manifest.files.values())  # which are named after their content
        return _router(place.digest, entry.name, str(entry.folder), files, place.exact.automaton, entry.manifest)
    except MissingDecoderError:
        raise
    except CheckpointError as error:
        command = catalogue.train_command(name, place.topology)
        raise CheckpointError(str(error) + hosting.if_writable(f"To make one, run: {command}")) from error


def is_cold() -> bool:
    """Whether the next model's search will have to wait for PyTorch."""
    return not _start_torch.cache_info().currsize


def explain(model: Router, journey: Journey, options: SearchOptions, prefix: tuple[int, ...] = ()) -> Explanation:
    if model.manifest:
        _start_torch()
    # Attention, or options at every station, take megabytes, so few of those searches are kept.
    unmasked = not (model.masked if options.mask is None else options.mask)
    cached = _large_searches if unmasked or (options.inspect and not prefix) else _searches
    return cached(model, journey, options, prefix)


def routes(model: Router, journey: Journey) -> list[Route]:
    return explain(model, journey, model.search_options()).routes


@lru_cache(maxsize=32)  # searches are cached by their router, so the same parts must give the same one
def without(model: Router, parts: tuple[str, ...]) -> Router:
    return model.without(*parts) if parts else model


def test_pairs(entry: Entry, topology: Topology | None = None, role: str = "pairs") -> pd.DataFrame:
    """A checkpoint's stored results, with stations numbered as in `topology`."""
    assert entry.manifest is not None
    file = next((name for key, name in entry.manifest.files.items() if key == role), "")
    return _stored(str(entry.folder), file, role, topology.fingerprint if topology else None, entry.manifest, topology)


@lru_cache(maxsize=32)
def costs(exact: Router, destination: int, disruptions: Disruptions) -> pd.DataFrame:
    return disruption_costs(exact.automaton, destination, disruptions)


@lru_cache(maxsize=32)
def losses(
    model: Router, exact: Router, destination: int, disruptions: Disruptions, options: SearchOptions
) -> np.ndarray:
    first_routes = partial(model.first_routes, options=options)
    return model_losses(costs(exact, destination, disruptions), destination, disruptions, first_routes)


@lru_cache(maxsize=32)
def widths(model: Router, test: str) -> pd.DataFrame:
    from tubeulator.library.widths import by_width  # the first page need not load what measures

    return by_width(model, stress=test, progress=unreported)


_searches = lru_cache(maxsize=96)(Router.explain_journey)
_large_searches = lru_cache(maxsize=12)(Router.explain_journey)


def _listed(path: Path) -> _Listed:
    return _read_listing(path, path.stat().st_mtime_ns if path.exists() else 0)


@lru_cache(maxsize=256)  # only to spare reading an unchanged file again
def _read_listing(path: Path, changed: int) -> _Listed:
    network = load_network(path)
    return _Listed(network.title, network.fingerprint(), content_digest(network))


@st.cache_resource(max_entries=6, show_spinner="Loading the network…")
def _city(digest: str, _load: Callable[[], Network]) -> LoadedNetwork:
    exact = Router.load(EXACT, _load())
    return LoadedNetwork(digest, exact, _opening_journey(exact))


@st.cache_resource(max_entries=8, show_spinner=False)
def _proposed(parent: str, link: str, _base: LoadedNetwork, _draft: Draft) -> LoadedNetwork:
    if not (network := _draft.on(_base.root.network)):
        return _base
    return LoadedNetwork(content_digest(network), Router.load(EXACT, network), _base.opening)


@st.cache_resource(max_entries=24, show_spinner="Loading the model…")
def _router(
    network: str, name: str, folder: str, files: tuple[str, ...], _automaton: Automaton, _manifest: Manifest
) -> Router:
    if _manifest.config.abilities.learns_from != "counts":  # the passengers model's flows do without it
        _start_torch()
    return Router(_automaton, Path(folder), manifest=_manifest, name=name)


@lru_cache(maxsize=1)
def _start_torch() -> None:
    import torch

    torch.set_num_threads(1)  # searches are too small to split, and users already run in parallel


@st.cache_resource(max_entries=32, show_spinner=False)
def _stored(
    folder: str, file: str, role: str, network: str | None, _manifest: Manifest, _topology: Topology | None
) -> pd.DataFrame:
    if _topology is None:
        return read_pairs(Path(folder), _manifest, role)
    return stored_table(Path(folder), _manifest, _topology, role)


def _opening_journey(exact: Router) -> tuple[int, int]:
    """A journey with real alternatives, of a length that reads well."""
    topology = exact.topology
    index = {station.name: i for i, station in enumerate(topology.stations)}
    names = OPENING_JOURNEYS.get(topology.root.network.name, ("", ""))
    if all(name in index for name in names):
        return index[names[0]], index[names[1]]

    def appeal(pair: tuple[int, int]) -> tuple[int, int]:
        routes = reference_routes(exact.automaton, Journey(*pair))
        return len(routes), -abs(len(routes[0]) - 12) if routes else 0

    random = np.random.default_rng(0)
    pairs = [tuple(random.choice(topology.size, 2, replace=False).tolist()) for _ in range(20)]
    return max([topology.hops[0], *pairs], key=appeal)

"""Passengers counted on stretches of track, and how far a model's loads are from them."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import NamedTuple

import networkx as nx
import numpy as np
from scipy.sparse import csr_array

from tubeulator.files.tables import Reading
from tubeulator.network.topology import Hop, Topology
from tubeulator.passengers.loads import Loads, links_of
from tubeulator.routing.move_graph import Place
from tubeulator.routing.track import stopping_path

FOLDS = 5
ALL_LINES = -1


class Counted(NamedTuple):
    """A stretch between neighbouring stations, one way, on one line or on all together."""

    start: Place
    end: Place
    line: int = ALL_LINES


@dataclass(frozen=True, eq=False)
class Counts:
    topology: Topology
    counted: tuple[Counted, ...]
    passengers: np.ndarray  # [counts]
    reading: Reading = field(default_factory=Reading)

    @cached_property
    def passed_by(self) -> csr_array:
        """[counts, links]: which links each count includes. It includes no walk."""
        links = links_of(self.topology)
        number = {(hop, line): i for i, (*ends, line) in enumerate(self.counted) for hop in product(*ends)}
        cells = [
            (number[piece, line], link)
            for link, pieces in enumerate(self._pieces)
            for piece, line in product(pieces, (links.line.item(link), ALL_LINES))
            if (piece, line) in number
        ]
        rows, columns = np.array(cells, int).reshape(-1, 2).T
        return csr_array((np.ones(len(cells)), (rows, columns)), (len(self.counted), links.size))

    @cached_property
    def stretch(self) -> np.ndarray:
        """[counts]: a number that the lines of one stretch share."""
        numbers: dict[tuple[Place, Place], int] = {}
        return np.array([numbers.setdefault(each[:2], len(numbers)) for each in self.counted])

    @cached_property
    def section(self) -> np.ndarray:
        """[counts]: a number for the track between two junctions."""
        number = {frozenset(edge): i for i, edges in enumerate(sections(self._track)) for edge in edges}
        return np.array([number[frozenset(edge)] for edge in self._edges])

    @cached_property
    def judged(self) -> np.ndarray:
        """[counts]: those that have a way round. Elsewhere, as on a dead-end branch, no choice of route is involved.

        On a network with no way round at all, every one.
        """
        bridges = set(map(frozenset, nx.bridges(self._track)))
        has_way_round = np.array([frozenset(edge) not in bridges for edge in self._edges])
        return has_way_round if self.passengers[has_way_round].any() else np.ones(len(self.counted), bool)

    @cached_property
    def shares_track(self) -> np.ndarray:
        """[counts]: those of a stretch on which several lines were counted apart."""
        return np.bincount(self.stretch)[self.stretch] > 1

    @property
    def informative(self) -> np.ndarray:
        """[counts]: those that depend on a choice of route or of line."""
        return self.judged | self.shares_track

    def folds(self, count: int = FOLDS, seed: int = 0) -> np.ndarray:
        """[counts]: each informative one's fold, and −1 for the rest. A section's counts all share one, both ways."""
        dealt, which = np.unique(self.section[self.informative], return_inverse=True)
        folds = np.full(len(self.counted), -1)
        folds[self.informative] = (np.random.default_rng(seed).permutation(len(dealt)) % count)[which]
        return folds

    def modelled(self, loads: Loads) -> np.ndarray:
        """[counts]: what would be counted if people travelled as in `loads`."""
        return self.passed_by @ loads.passengers

    def error(self, modelled: np.ndarray) -> float:
        """The sum of |model − count| over the sum of counts, on the stretches that have a way round, lines together."""
        misses = np.bincount(self.stretch, (modelled - self.passengers) * self.judged)
        return float(np.abs(misses).sum() / self.passengers[self.judged].sum())

    def line_error(self, modelled: np.ndarray) -> float | None:
        """The same for the lines of shared track, each by itself. None if none were counted apart."""
        total = self.passengers[self.shares_track].sum()
        return float(np.abs(modelled - self.passengers)[self.shares_track].sum() / total) if total else None

    @cached_property
    def _pieces(self) -> list[list[Hop]]:
        """[links]: the stretches that each is counted on."""
        counted = {hop for start, end, _ in self.counted for hop in product(start, end)}
        links = links_of(self.topology)
        return [
            counted_pieces(self.topology, line, self.topology.hops[hop], counted)
            for line, hop in zip(links.line.tolist(), links.hop.tolist())
        ]

    @cached_property
    def _site(self) -> dict[int, int]:
        """One station stands for each place."""
        return {station: place[0] for *ends, _ in self.counted for place in ends if len(place) > 1 for station in place}

    @cached_property
    def _edges(self) -> list[Hop]:
        return [self._edge((start[0], end[0])) for start, end, _ in self.counted]

    @cached_property
    def _track(self) -> nx.Graph:
        """Every stretch, counted or not, either way."""
        hops = [piece for pieces in self._pieces for piece in pieces]
        return nx.Graph([edge for edge in map(self._edge, hops) if edge[0] != edge[1]] + self._edges)

    def _edge(self, hop: Hop) -> Hop:
        return self._site.get(hop[0], hop[0]), self._site.get(hop[1], hop[1])


def counted_pieces(topology: Topology, line: int, hop: Hop, counted: set[Hop]) -> list[Hop]:
    """A fast train is counted on every stretch that it passes, unless one of its line's hops has a count of its own."""
    if line == topology.walk_line:
        return []
    path = stopping_path(topology, line, hop)
    pieces = []
    while len(path) > 1:
        own = (i for i in range(len(path) - 1, 1, -1) if (path[0], path[i]) in counted)
        end = next((i for i in own if line in topology.hop_minutes.get((path[0], path[i]), ())), 1)
        pieces.append((path[0], path[end]))
        path = path[end:]
    return pieces


def sections(track: nx.Graph) -> list[list[Hop]]:
    """The chains of edges between junctions and ends, each edge with its lower station first."""
    chains = nx.utils.UnionFind((min(edge), max(edge)) for edge in track.edges)
    for station in track:
        if track.degree[station] == 2:
            chains.union(*((min(edge), max(edge)) for edge in track.edges(station)))
    return sorted(map(sorted, chains.to_sets()))

"""Passengers counted on stretches of track, and how far a model's loads are from them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import networkx as nx
import numpy as np
from scipy.sparse import csr_array

from tubeulator.network.topology import Hop, Topology
from tubeulator.passengers.links import links_of
from tubeulator.passengers.loads import Loads
from tubeulator.routing.move_graph import Place
from tubeulator.routing.track import stopping_path

FOLDS = 5


@dataclass(frozen=True, eq=False)
class Counts:
    """Each count is of one stretch between neighbouring stations, one way, on all lines together."""

    topology: Topology
    stretches: tuple[tuple[Place, Place], ...]
    passengers: np.ndarray  # [stretches]
    left_out: tuple[tuple[str, float], ...] = ()  # what matches no station or stretch here, with its passengers

    @cached_property
    def passed_by(self) -> csr_array:
        """[stretches, links]: which links each count includes. It includes no walk."""
        links = links_of(self.topology)
        number = {hop: i for i, ends in enumerate(self.stretches) for hop in product(*ends)}
        cells = [
            (number[piece], link) for link, pieces in enumerate(self._pieces) for piece in pieces if piece in number
        ]
        rows, columns = np.array(cells, int).reshape(-1, 2).T
        return csr_array((np.ones(len(cells)), (rows, columns)), (len(self.stretches), links.size))

    @cached_property
    def has_way_round(self) -> np.ndarray:
        """[stretches]: elsewhere, as on a dead-end branch, no choice of route is involved."""
        bridges = set(map(frozenset, nx.bridges(self._track)))
        return np.array([frozenset(edge) not in bridges for edge in self._edges])

    @cached_property
    def section(self) -> np.ndarray:
        """[stretches]: a number for the track between two junctions."""
        number = {frozenset(edge): i for i, edges in enumerate(sections(self._track)) for edge in edges}
        return np.array([number[frozenset(edge)] for edge in self._edges])

    @property
    def judged(self) -> np.ndarray:
        """[stretches]: those that the error is measured on. On a network with no way round at all, every one."""
        return self.has_way_round if self.passengers[self.has_way_round].any() else np.ones(len(self.stretches), bool)

    def folds(self, count: int = FOLDS, seed: int = 0) -> np.ndarray:
        """[stretches]: each one's fold, or −1 if it is not judged. A section's stretches all share one, both ways."""
        judged, which = np.unique(self.section[self.judged], return_inverse=True)
        folds = np.full(len(self.stretches), -1)
        folds[self.judged] = (np.random.default_rng(seed).permutation(len(judged)) % count)[which]
        return folds

    def modelled(self, loads: Loads) -> np.ndarray:
        """[stretches]: what would be counted if people travelled as in `loads`."""
        return self.passed_by @ loads.passengers

    def error(self, modelled: np.ndarray) -> float:
        """The sum of |model − count| over the sum of counts, on the stretches that have a way round."""
        return float(np.abs(modelled - self.passengers)[self.judged].sum() / self.passengers[self.judged].sum())

    @cached_property
    def _pieces(self) -> list[list[Hop]]:
        """[links]: the stretches that each is counted on."""
        counted = {hop for ends in self.stretches for hop in product(*ends)}
        links = links_of(self.topology)
        return [
            counted_pieces(self.topology, line, self.topology.hops[hop], counted)
            for line, hop in zip(links.line.tolist(), links.hop.tolist())
        ]

    @cached_property
    def _site(self) -> dict[int, int]:
        """One station stands for each place."""
        return {station: place[0] for ends in self.stretches for place in ends if len(place) > 1 for station in place}

    @cached_property
    def _edges(self) -> list[Hop]:
        return [self._edge((start[0], end[0])) for start, end in self.stretches]

    @cached_property
    def _track(self) -> nx.Graph:
        """Every stretch, counted or not, either way."""
        hops = [piece for pieces in self._pieces for piece in pieces]
        return nx.Graph([edge for edge in map(self._edge, hops) if edge[0] != edge[1]] + self._edges)

    def _edge(self, hop: Hop) -> Hop:
        return self._site.get(hop[0], hop[0]), self._site.get(hop[1], hop[1])


def error_against_counts(loads: Loads, counts: Counts) -> float:
    """`Counts.error` for any router's loads."""
    return counts.error(counts.modelled(loads))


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

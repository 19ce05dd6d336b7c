"""The track that each line's hops lie on. A proposal inherits its parent's, splits it at new stops, and adds more."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from tubeulator.network.geometry import distance_metres
from tubeulator.network.topology import Hop, Link, Run, Topology
from tubeulator.routing.overtaking import Stations, inferred_paths

SHARED = -1  # in place of a line


class Piece(NamedTuple):
    """Track between two neighbours. Two pieces may join the same two."""

    ends: Hop  # the lower first
    laid_as: Hop  # its ends before any stop was added to it
    owner: int = SHARED  # the line for which a proposal laid it


class Track:
    def __init__(self, topology: Topology) -> None:
        self.topology = topology
        # A hop that a stop has split stays in both, as the whole of its parts.
        self.paths: dict[Link, Stations] = {}  # the stations that it passes, with its ends
        self.pieces: dict[Link, frozenset[Piece]] = {}
        if network := topology.proposal:
            parent = track_of(topology.root)
            self.paths, self.pieces = dict(parent.paths), dict(parent.pieces)
            for work in network.works:
                line, hop = topology.line_index[work.line], (topology.index[work.start], topology.index[work.end])
                if work.stop is None:
                    self._lay(((line, hop), (line, hop[::-1])), {}, line)
                else:
                    self._add_stop(line, hop, topology.index[work.stop])
        else:
            self._lay(self.links, inferred_paths(topology), SHARED)

    @cached_property
    def links(self) -> set[Link]:
        """Those that trains make."""
        return {(run.line, hop) for run in self.topology.runs for hop in pairwise(run.stops)}

    @cached_property
    def users(self) -> dict[Piece, set[Link]]:
        users = defaultdict(set)
        for link in self.links:
            for piece in self.pieces[link]:
                users[piece].add(link)
        return dict(users)

    @cached_property
    def courses(self) -> list[tuple[int, Stations]]:
        """Each service's line, and its stops with the stations between them."""
        return [(run.line, self._passed(run)) for run in self.topology.runs]

    def _passed(self, run: Run) -> Stations:
        return (run.stops[0], *(each for hop in pairwise(run.stops) for each in self.paths[run.line, hop][1:]))

    def _lay(self, links: Iterable[Link], paths: dict[Hop, Stations], owner: int) -> None:
        for line, hop in links:
            self.paths[line, hop] = path = paths.get(hop, hop)
            self.pieces[line, hop] = frozenset(Piece(ends, ends, owner) for ends in map(undirected, pairwise(path)))

    def _add_stop(self, line: int, ends: Hop, stop: int) -> None:
        for link in (link for link in ((line, ends), (line, ends[::-1])) if link in self.paths):
            if stop not in self.paths[link]:
                self._split(link, stop)
            path = self.paths[link]
            for half in (path[: path.index(stop) + 1], path[path.index(stop) :]):
                own = {piece for piece in self.pieces[link] if piece.ends in map(undirected, pairwise(half))}
                # Where the line already makes that hop by other track, its trains can no longer be told apart.
                self.paths.setdefault(new := (line, (half[0], half[-1])), half)
                self.pieces[new] = self.pieces.get(new, frozenset()) | own

    def _split(self, link: Link, stop: int) -> None:
        """The piece that the stop lies nearest to. Whatever else runs over it then passes the stop."""

        def metres(a: int, b: int) -> float:
            return distance_metres(self.topology.stations[a], self.topology.stations[b])

        hops = map(undirected, pairwise(self.paths[link]))
        ends = min(hops, key=lambda hop: (metres(hop[0], stop) + metres(stop, hop[1]) - metres(*hop), hop))
        whole = {piece for piece in self.pieces[link] if piece.ends == ends}
        for other, pieces in self.pieces.items():
            if split := pieces & whole:
                halves = {piece._replace(ends=undirected((end, stop))) for piece in split for end in ends}
                self.pieces[other], path = pieces - split | halves, self.paths[other]
                for i in (i for i, hop in enumerate(pairwise(path), 1) if undirected(hop) == ends):
                    self.paths[other] = (*path[:i], stop, *path[i:])


track_of = lru_cache(maxsize=8)(Track)


def stopping_path(topology: Topology, line: int, hop: Hop) -> Stations:
    """The stations that a line passes on a hop, with its two ends."""
    return track_of(topology).paths.get((line, hop), hop)


@lru_cache(maxsize=8)
def stopping_paths(topology: Topology) -> dict[Hop, Stations]:
    """For each hop that passes stations, by the first line that does."""
    return {hop: path for (_, hop), path in sorted(track_of(topology).paths.items(), reverse=True) if len(path) > 2}


@lru_cache(maxsize=8)
def hops_over(topology: Topology) -> dict[Hop, set[Hop]]:
    """For each two neighbours, the lower first: the hops of every train that runs between them."""
    hops: dict[Hop, set[Hop]] = defaultdict(set)
    for piece, links in track_of(topology).users.items():
        hops[piece.ends].update(hop for _, hop in links)
    return dict(hops)


def undirected(hop: Hop) -> Hop:
    return min(hop), max(hop)


def track_in_common(route: tuple[int, ...], other: tuple[int, ...]) -> float:
    """The share of a route's hops that the other also makes."""
    return len(set(pairwise(route)) & set(pairwise(other))) / (len(route) - 1)


def shared_track(routes: Sequence[tuple[int, ...]]) -> float:
    """The mean share of a route's hops that an earlier one also makes, over every two of them."""
    return float(np.mean([track_in_common(later, earlier) for earlier, later in combinations(routes, 2)]))

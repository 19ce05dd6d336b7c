"""A network by index: stations and lines are numbered in file order."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tubeulator.network.patterns import counted
from tubeulator.network.proposed import Proposed
from tubeulator.network.schema import DEFAULT_CHANGE_MINUTES, WALK, Network

if TYPE_CHECKING:
    import networkx as nx  # which takes a tenth of a second, so it is imported where it is used

Hop = tuple[int, int]
Link = tuple[int, Hop]  # a line, or walking, and one of its hops


class Turn(NamedTuple):
    """Into a station on one line, and out of it on the same or another."""

    from_line: int
    before: int
    station: int
    after: int
    to_line: int


@dataclass(frozen=True)
class Run:
    """A service, by index."""

    line: int
    direction: int  # 0 or 1, consistent within the line
    stops: tuple[int, ...]
    minutes: tuple[float, ...]
    can_board: tuple[bool, ...]
    can_alight: tuple[bool, ...]
    stands: tuple[float, ...] = ()  # at each stop, if the service has any
    trains_per_hour: tuple[float, ...] = ()  # on each hop, counted or assumed


class Topology:
    def __init__(self, network: Network) -> None:
        self.network = network
        self.stations = network.stations
        self.size = len(network.stations)
        self.proposal = network if isinstance(network, Proposed) else None
        self.parent: Topology | None = _shared(self.proposal.parent) if self.proposal else None
        self.root: Topology = self.parent or self
        self.old_size: int = self.root.size
        self.new_stations = range(self.old_size, self.size)  # a proposal's come last
        self.index = {station.id: i for i, station in enumerate(network.stations)}
        self.line_index = {line.id: i for i, line in enumerate(network.lines)}
        self.walk_line = len(network.lines)  # walking counts as one more line
        self.line_names = [*(line.name for line in network.lines), WALK]
        self.runs = self._index_services()
        self.walks = {(self.index[w.start], self.index[w.end]): w.minutes for w in network.walks}

        self.hop_minutes: dict[Hop, dict[int, float]] = {}  # hop -> line -> fastest time
        for run in self.runs:
            for hop, minutes in zip(zip(run.stops, run.stops[1:]), run.minutes):
                by_line = self.hop_minutes.setdefault(hop, {})
                by_line[run.line] = min(minutes, by_line.get(run.line, minutes))
        for hop, minutes in self.walks.items():
            self.hop_minutes.setdefault(hop, {})[self.walk_line] = minutes
        self.hops = sorted(self.hop_minutes)
        self.hop_index = {hop: i for i, hop in enumerate(self.hops)}
        self.hop_ends = np.array(self.hops)  # [hops, 2]
        self.hop_lines = np.zeros((self.walk_line + 1, len(self.hops)), dtype=bool)
        for i, hop in enumerate(self.hops):
            self.hop_lines[list(self.hop_minutes[hop]), i] = True

        self.neighbours: list[list[int]] = [[] for _ in range(self.size)]
        self.lines_at: list[set[int]] = [set() for _ in range(self.size)]
        for start, end in self.hops:
            self.neighbours[start].append(end)
            for station in (start, end):
                self.lines_at[station] |= self.hop_minutes[start, end].keys() - {self.walk_line}

        line = self.line_index.get
        self._changes = {
            (self.index[c.station], line(c.from_line or ""), line(c.to_line or ""), c.after_walk): c.minutes
            for c in network.changes
            if not c.directions
        }
        self._directed_changes = {
            self._turn(c.from_line, (c.directions[0], c.station, c.directions[1]), c.to_line): c.minutes
            for c in network.changes
            if c.directions and c.from_line and c.to_line
        }
        self.throughs = {self._turn(t.from_line, t.stops, t.to_line): t.minutes for t in network.throughs}
        self.forbids_changes = {self.index[c.station] for c in network.changes if c.minutes is None}

    @cached_property
    def fingerprint(self) -> str:
        return self.network.fingerprint()

    @cached_property
    def neighbour_table(self) -> np.ndarray:
        """[stations, most neighbours], padded with -1."""
        table = np.full((self.size, max(map(len, self.neighbours))), -1)
        for row, neighbours in zip(table, self.neighbours):
            row[: len(neighbours)] = neighbours
        return table

    @cached_property
    def own_track(self) -> set[Link]:
        """A proposal's new hops, each with its line."""
        hops = self.proposal.own_track if self.proposal else ()
        return {(self.line_index[line], (self.index[a], self.index[b])) for line, a, b in hops}

    def name(self, station: int) -> str:
        return self.stations[station].name

    def adjacency_mask(self) -> np.ndarray:
        """[stations, stations], true for every hop and on the diagonal."""
        mask = np.eye(self.size, dtype=bool)
        mask[tuple(zip(*self.hops))] = True
        return mask

    def lines_serving(self, stations: Sequence[int]) -> list[int]:
        """The lines that run every hop of a stretch of track."""
        lines = set(self.hop_minutes[stations[0], stations[1]])
        for hop in itertools.pairwise(stations):
            lines &= self.hop_minutes[hop].keys()
        return sorted(lines - {self.walk_line})

    def change_minutes(self, station: int, from_line: int, to_line: int, after_walk: bool) -> float | None:
        """The most specific rule that applies. None means that the change is forbidden."""
        for lines in ((from_line, to_line), (from_line, None), (None, to_line), (None, None)):
            if (key := (station, *lines, after_walk)) in self._changes:
                return self._changes[key]
        return DEFAULT_CHANGE_MINUTES

    def turn_minutes(self, turn: Turn) -> float | None:
        """`change_minutes` from one train to another, knowing which way each is going."""
        usual = self.change_minutes(turn.station, turn.from_line, turn.to_line, after_walk=False)
        return self._directed_changes.get(turn, usual)

    def station_graph(self) -> "nx.DiGraph":
        """Stations and hops, each at its fastest time. It knows nothing of changes."""
        import networkx as nx

        graph = nx.DiGraph()
        graph.add_nodes_from(range(self.size))
        graph.add_weighted_edges_from((*hop, min(self.hop_minutes[hop].values())) for hop in self.hops)
        return graph

    def pieces(self) -> list[set[int]]:
        """The unconnected parts of the network, largest first."""
        import networkx as nx

        return sorted(nx.weakly_connected_components(self.station_graph()), key=len, reverse=True)

    def _turn(self, from_line: str, stops: tuple[str, str, str], to_line: str) -> Turn:
        before, station, after = map(self.index.__getitem__, stops)
        return Turn(self.line_index[from_line], before, station, after, self.line_index[to_line])

    def _index_services(self) -> list[Run]:
        runs = []
        forwards: dict[int, set[Hop]] = defaultdict(set)
        for service in sorted(counted(self.network.services), key=lambda service: -len(service.stops)):
            line = self.line_index[service.line]
            stops = tuple(self.index[stop] for stop in service.stops)
            hops = set(itertools.pairwise(stops))
            backwards = {(end, start) for start, end in hops}
            # A service takes the direction of the longer ones with which it shares track.
            direction = int(len(backwards & forwards[line]) > len(hops & forwards[line]))
            forwards[line] |= backwards if direction else hops
            can_board = tuple(i not in service.no_boarding for i in range(len(stops)))
            can_alight = tuple(i not in service.no_alighting for i in range(len(stops)))
            figures = service.stands, service.trains_per_hour
            runs.append(Run(line, direction, stops, service.minutes, can_board, can_alight, *figures))
        return runs


_shared = lru_cache(maxsize=4)(Topology)  # so that what is worked out for a parent serves all its proposals

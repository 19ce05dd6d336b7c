"""Fastest routes between all pairs at once, as fast as those that `exact` finds one pair at a time.

One backward Dijkstra search gives a destination's tree of cheapest paths. A path that repeats no station is the
fastest route. The few pairs whose path does repeat one are left to the exact router.
"""

import contextlib
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from tubeulator.errors import JourneyError
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.costs import cost_minutes, costs_minutes
from tubeulator.routing.exact import Stations, costed_references
from tubeulator.routing.journey import Journey
from tubeulator.routing.move_graph import MoveGraph, Place


def minutes_matrix(automaton: Automaton, places: Sequence[Place] | None = None) -> np.ndarray:
    """[origins, destinations], by station or by place: the fastest route's minutes under the automaton's disruptions.

    NaN where there is no route, as from or to a shut or avoided station. From an open station to itself it is 0.
    """
    graph = MoveGraph(automaton, places)
    minutes = np.empty((len(graph.places), len(graph.places)))
    for trees in fastest_trees(graph):
        minutes[:, trees.destinations] = trees.minutes
    return minutes


def fastest_trees(graph: MoveGraph) -> Iterator["Trees"]:
    """For every place as a destination, a chunk at a time."""
    to_go = graph.costs_to_go(graph.cost, graph.endings)
    for destinations in graph.chunks(np.arange(len(graph.places))):
        yield Trees(graph, destinations, to_go(destinations))


class Trees:
    """The fastest routes from every place to some destinations.

    A cell is a node on the way to one destination. Only the cells that some origin's path passes are kept, in order
    of destination and node, and after them is one more, to which every path's last cell leads.
    """

    def __init__(self, graph: MoveGraph, destinations: np.ndarray, to_go: np.ndarray) -> None:
        """`to_go` is [destinations, nodes]."""
        self.graph = graph
        self.destinations = destinations
        already_there = graph.already_there(destinations)
        from_starts = to_go[:, : len(graph.places)].T
        self._origin, self._column = np.nonzero(np.isfinite(from_starts) & ~already_there)
        starts = self._column * graph.size + self._origin
        cells, self._edge = _follow_cheapest(graph, to_go, starts)
        self._start = cells.searchsorted(starts)
        self._rides = self._edge < len(graph.move)
        self._next = np.full(len(cells) + 1, len(cells))
        riding = np.flatnonzero(self._rides)
        row_start = cells[riding] - cells[riding] % graph.size
        self._next[riding] = cells.searchsorted(row_start + graph.target[self._edge[riding]])

        self.minutes = np.where(np.isfinite(from_starts), costs_minutes(from_starts), np.nan)
        self.minutes[already_there] = 0  # [places, destinations]
        self.searched: dict[tuple[int, int], Stations] = {}  # (origin, destination) -> a route that is in no tree
        loops = self._path_sums(self._comes_back(cells, to_go.ravel()[cells]))[self._start] > 0
        for origin, column in zip(self._origin[loops].tolist(), self._column[loops].tolist()):
            self._search(origin, column)
        self._origin = self._origin[~loops]
        self._column = self._column[~loops]
        self._start = self._start[~loops]

    def edge_loads(self, journeys: np.ndarray) -> np.ndarray:
        """[edges], for `journeys` [places, destinations]. Searched routes are left out."""
        passing = np.bincount(self._start, journeys[self._origin, self._column], len(self._next)).astype(float)
        for ahead in self._leaps():
            passing += np.bincount(ahead, passing, len(ahead))
        return np.bincount(self._edge[self._rides], passing[:-1][self._rides], len(self.graph.move))

    def totals(self, values: np.ndarray) -> np.ndarray:
        """[places, destinations]: the sum of `values` [edges] along each route. Searched routes are left out."""
        totals = np.zeros(self.minutes.shape)
        totals[self._origin, self._column] = self._path_sums(np.append(values, 0)[self._edge])[self._start]
        return totals

    def _leaps(self) -> Iterator[np.ndarray]:
        """The cell that lies 1, 2, 4, 8... moves ahead of each, which sums a path in as many steps."""
        ahead = self._next
        while ahead.min() < len(ahead) - 1:
            yield ahead
            ahead = ahead[ahead]

    def _path_sums(self, values: np.ndarray) -> np.ndarray:
        sums = np.append(values, 0.0)
        for ahead in self._leaps() if sums.any() else ():
            sums += sums[ahead]
        return sums

    def _comes_back(self, cells: np.ndarray, to_go: np.ndarray) -> np.ndarray:
        """[cells]: whether the path from there meets its station again."""
        graph, automaton = self.graph, self.graph.automaton
        column, node = np.divmod(cells, graph.size)
        station = graph.station[node]
        # A start's station is the one that its first move leaves.
        station[self._rides] = automaton.station[automaton.graph.move_table.source[graph.move[self._edge[self._rides]]]]
        stop = column * automaton.topology.size + station
        least = np.full(len(self.destinations) * automaton.topology.size, np.inf)
        np.minimum.at(least, stop, to_go)
        comes_back = np.zeros(len(cells), dtype=bool)
        suspect = ahead = np.arange(len(cells))
        # Costs fall along a path, so it cannot return once it is below its station's cheapest cell.
        while (unsettled := to_go[ahead] > least[stop[suspect]]).any():
            suspect = suspect[unsettled]
            ahead = self._next[ahead[unsettled]]
            comes_back[suspect[station[ahead] == station[suspect]]] = True
        return comes_back

    def _search(self, origin: int, column: int) -> None:
        automaton, destination = self.graph.automaton, int(self.destinations[column])
        found: list[tuple[int, Stations]] = []
        for start, end in product(*(self.graph.members[[place]].indices.tolist() for place in (origin, destination))):
            with contextlib.suppress(JourneyError):  # too tangled to search
                journey = Journey(start, end, disruptions=automaton.conditions.disruptions)
                found += costed_references(automaton, journey, count=1)
        self.minutes[origin, column] = cost_minutes(min(found)[0]) if found else np.nan
        if found:
            self.searched[origin, destination] = min(found)[1]


def _follow_cheapest(graph: MoveGraph, to_go: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cells on the paths from `starts`, sorted, and the edge taken from each (past the last edge, at an end).

    Of equally cheap edges the first is taken, which is the one to the lowest station.
    """
    to_go = to_go.ravel()
    edge_of = np.full(len(to_go), -1)
    cells = starts
    while len(cells):
        edge_of[cells] = len(graph.move)
        cells = cells[to_go[cells] > 0]
        node = cells % graph.size
        row_start = cells - node
        edge = graph.first_edge[node]
        dearer = np.arange(len(cells))
        while len(dearer):
            by_edge = graph.cost[edge[dearer]] + to_go[row_start[dearer] + graph.target[edge[dearer]]]
            dearer = dearer[by_edge > to_go[cells[dearer]]]
            edge[dearer] += 1
        edge_of[cells] = edge
        ahead = row_start + graph.target[edge]
        cells = np.unique(ahead[edge_of[ahead] < 0])
    cells = np.flatnonzero(edge_of >= 0)
    return cells, edge_of[cells]

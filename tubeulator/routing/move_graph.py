"""The moves that a journey may make under an automaton's disruptions, as one graph for work in bulk."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy.sparse import block_array, csr_array
from scipy.sparse.csgraph import dijkstra

from tubeulator.routing.automaton import Automaton
from tubeulator.routing.costs import costs_minutes
from tubeulator.routing.states import NOWHERE

Place = tuple[int, ...]  # stations, at any of which a journey may start or end

CELLS_AT_ONCE = 1_000_000  # edges × destinations
MIN_CHUNK = 16


def each_station(size: int) -> tuple[Place, ...]:
    return tuple((station,) for station in range(size))


def ranges(first: np.ndarray, count: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every member of these ranges, after the number of its range."""
    number = np.repeat(np.arange(len(first)), count)
    return number, np.arange(len(number)) + (first - np.cumsum(count) + count)[number]


class MoveGraph:
    """Node i is the start from place i. Every other node is a state, or a copy of one that a guard has made.

    No edge turns straight back or loops through a shut station, but other loops remain. With each station as a
    place, node i is the automaton's state i. Edges are sorted by source, then next station.
    """

    def __init__(self, automaton: Automaton, places: Sequence[Place] | None = None) -> None:
        self.automaton = automaton
        stations = automaton.topology.size
        self.places = each_station(stations) if places is None else tuple(places)
        self.members = _open_members(automaton, self.places)  # [places, stations]
        guarded = automaton.without_shut_loops()
        self.state = np.concatenate([[place[0] for place in self.places], guarded.state[stations:]])  # [nodes]
        self.station = automaton.station[self.state]
        self.size = len(self.state)

        move, source, target = guarded.moves(np.isfinite(automaton.hop_costs))
        reached = automaton.station[guarded.state[target]]
        firsts = source.searchsorted(stations)
        place, first = self._first_moves(source[:firsts], reached[:firsts])
        edge = np.concatenate([first, np.arange(firsts, len(move))])
        shift = len(self.places) - stations
        source = np.concatenate([place, source[firsts:] + shift])
        order = np.lexsort((move[edge], reached[edge], source))
        self.move = move[edge[order]]  # [edges]: rows of the automaton's move table
        self.source = source[order]
        self.target = target[edge[order]] + shift
        self.first_edge = self.source.searchsorted(np.arange(self.size + 1))
        self.cost = (automaton.hop_costs + automaton.graph.move_table.change_cost)[self.move]
        self.minutes = costs_minutes(self.cost)
        self.endings = self._endings()  # [places, nodes]

    def matrix(self, values: np.ndarray) -> csr_array:
        """[nodes, nodes], with a value for each edge. Edges between the same two nodes add up."""
        return csr_array((values, self.target, self.first_edge), (self.size, self.size))

    def costs_to_go(self, costs: np.ndarray, endings: csr_array) -> Callable[[np.ndarray], np.ndarray]:
        """A function from some rows of `endings` to [rows, nodes]: the least cost to any node that the row marks."""
        # Each row has a node of its own. Its edges weigh 1, as zero would mean "no edge".
        backwards = block_array(
            [[self._cheapest(costs).T, None], [endings, csr_array((endings.shape[0],) * 2)]]
        ).tocsr()
        return lambda rows: dijkstra(backwards, indices=self.size + rows)[:, : self.size] - 1

    def _cheapest(self, costs: np.ndarray) -> csr_array:
        """As `matrix`, for a shortest-path search: of two edges between the same nodes, only the cheaper."""
        order = np.argsort(costs, kind="stable")
        _, first = np.unique((self.source * self.size + self.target)[order], return_index=True)
        kept = order[first]
        return csr_array((costs[kept], (self.source[kept], self.target[kept])), (self.size, self.size))

    def chunks(self, destinations: np.ndarray) -> Iterator[np.ndarray]:
        """Few enough destinations at a time for memory not to grow with their number."""
        width = max(MIN_CHUNK, CELLS_AT_ONCE // max(len(self.move), self.size))
        for start in range(0, len(destinations), width):
            yield destinations[start : start + width]

    def already_there(self, destinations: np.ndarray) -> np.ndarray:
        """[places, destinations]: whether the two share an open station, so that there is nothing to ride."""
        return (self.members @ self.members[destinations].T).toarray()

    def _first_moves(self, start: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each place with each of these hops that leaves it."""
        hops, shape = np.arange(len(start)), (self.automaton.topology.size, len(start))
        leaving, entering = (self.members @ _marks(stations, hops, shape) for stations in (start, end))
        return (leaving > entering).sorted_indices().nonzero()

    def _endings(self) -> csr_array:
        """A journey ends where it enters its destination, and does not go on to another of its stations."""
        nodes = np.flatnonzero(self.automaton.can_alight[self.state] & (self.automaton.previous[self.state] != NOWHERE))
        shape = (self.automaton.topology.size, self.size)
        inside = self.members @ _marks(self.station[nodes], nodes, shape)
        was_inside = self.members @ _marks(self.automaton.previous[self.state[nodes]], nodes, shape)
        return inside > was_inside


def _marks(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> csr_array:
    return csr_array((np.ones(len(rows), dtype=bool), (rows, columns)), shape)


def _open_members(automaton: Automaton, places: Sequence[Place]) -> csr_array:
    place = np.repeat(np.arange(len(places)), [len(stations) for stations in places])
    station = np.array([station for stations in places for station in stations])
    is_open = ~(automaton.conditions.shut | automaton.conditions.avoided)[station]
    return _marks(place[is_open], station[is_open], (len(places), automaton.topology.size))

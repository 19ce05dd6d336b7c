"""The moves that a journey may make under an automaton's disruptions, as one graph for work in bulk."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array

from tubeulator.routing.automaton import Automaton
from tubeulator.routing.costs import costs_minutes
from tubeulator.routing.states import NOWHERE

Place = tuple[int, ...]  # stations, at any of which a journey may start or end

CELLS_AT_ONCE = 1_000_000  # edges × destinations
MIN_CHUNK = 16
MAX_NODES = 60_000  # up to which every shut junction is remembered; each one doubles the nodes
_BARRED = -1


def each_station(size: int) -> tuple[Place, ...]:
    return tuple((station,) for station in range(size))


class MoveGraph:
    """Node i is the start from place i. Every other node is a state, with a memory of the shut junctions passed.

    No edge turns straight back or passes a remembered junction again, but longer loops remain. With each station
    as a place and no junction shut, nodes are the automaton's states. Edges are sorted by source, then next station.
    """

    def __init__(self, automaton: Automaton, places: Sequence[Place] | None = None) -> None:
        self.automaton = automaton
        stations, table = automaton.topology.size, automaton.graph.move_table
        self.places = each_station(stations) if places is None else tuple(places)
        self.members = _open_members(automaton, self.places)  # [places, stations]
        recall = _memory_table(automaton)
        arrivals = np.arange(stations, len(automaton.states))
        self.state = np.concatenate([[place[0] for place in self.places], np.tile(arrivals, len(recall))])  # [nodes]
        self.station = automaton.station[self.state]
        self.size = len(self.state)

        def node(memory: np.ndarray, state: np.ndarray) -> np.ndarray:
            return len(self.places) + memory * len(arrivals) + state - stations

        usable = np.isfinite(automaton.hop_costs) & ~automaton.turns_back[table.edge]
        place, first = self._first_moves(np.flatnonzero(usable & (table.source < stations)))
        later = np.flatnonzero(usable & (table.source >= stations))
        memory = np.repeat(np.arange(len(recall)), len(later))
        later = np.tile(later, len(recall))

        move = np.concatenate([first, later])
        source = np.concatenate([place, node(memory, table.source[later])])
        reached = automaton.station[table.target[move]]
        memory = recall[np.concatenate([np.zeros_like(first), memory]), reached]
        order = np.lexsort((reached, source))
        order = order[memory[order] != _BARRED]
        self.move = move[order]  # [edges]: rows of the automaton's move table
        self.source = source[order]
        self.target = node(memory[order], table.target[self.move])
        self.first_edge = self.source.searchsorted(np.arange(self.size + 1))
        self.cost = (automaton.hop_costs + table.change_cost)[self.move]
        self.minutes = costs_minutes(self.cost)
        self.endings = self._endings()  # [places, nodes]

    def matrix(self, values: np.ndarray) -> csr_array:
        """[nodes, nodes], with a value for each edge. Edges between the same two nodes add up."""
        return csr_array((values, self.target, self.first_edge), (self.size, self.size))

    def cheapest(self, costs: np.ndarray) -> csr_array:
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

    def _first_moves(self, moves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each place with each move that leaves it."""
        table = self.automaton.graph.move_table
        shape = (self.automaton.topology.size, len(table.source))
        leaving = self.members @ _marks(table.source[moves], moves, shape)
        entering = self.members @ _marks(self.automaton.station[table.target[moves]], moves, shape)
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


def _memory_table(automaton: Automaton) -> np.ndarray:
    """[memories, stations]: the memory after reaching a station.

    Where nobody can change, riding through a junction and looping back through it looks like a way to change there.
    A few shut junctions are all remembered. Of more, only the last one passed is.
    """
    topology = automaton.topology
    neighbours = np.bincount(np.unique(np.sort(topology.hop_ends), axis=0).ravel(), minlength=topology.size)
    junctions = np.flatnonzero(automaton.conditions.shut & (neighbours > 2))
    remembers_all = 2 ** len(junctions) * len(automaton.states) <= MAX_NODES
    memory = np.arange(2 ** len(junctions) if remembers_all else len(junctions) + 1)
    table = np.repeat(memory[:, None], topology.size, axis=1)
    for i, junction in enumerate(junctions):
        if remembers_all:
            table[:, junction] = np.where(memory >> i & 1, _BARRED, memory | 1 << i)
        else:
            table[:, junction] = np.where(memory == i + 1, _BARRED, i + 1)
    return table

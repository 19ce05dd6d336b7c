"""A network as a weighted automaton that reads station sequences.

A state is everything that affects the rest of a journey: the last hop, and either what the current
train does next or which line was ridden before a walk. The cheapest reading of a sequence is its price.
"""

from collections import defaultdict
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from tubeulator.network.topology import Topology

# Costs are integers, so that sums are exact and equal times are ordered by changes:
# hundredths of a minute in the high bits, the number of changes in the low ones.
CHANGE_SLOTS = 1024
MINUTE = 100 * CHANGE_SLOTS
NOWHERE = -1
REMEMBERED_STEPS = 20_000

# The states that a station sequence may have led to, each with its cost above the cheapest.
Frontier = tuple[tuple[int, int], ...]


def to_cost(minutes: float) -> int:
    return round(minutes * 100) * CHANGE_SLOTS


def cost_minutes(cost: int) -> float:
    return cost // CHANGE_SLOTS / 100


def cost_changes(cost: int) -> int:
    return cost % CHANGE_SLOTS


def within(cost: Any, minutes: float) -> Any:
    """The highest cost (or array of them) at most `minutes` slower than `cost`, whatever its changes."""
    return np.floor(cost / CHANGE_SLOTS) * CHANGE_SLOTS + minutes * MINUTE + CHANGE_SLOTS - 1


class State(NamedTuple):
    station: int
    previous: int = NOWHERE
    line: int = NOWHERE  # the line being ridden or, on foot, the one last ridden
    on_foot: bool = True
    can_alight: bool = True
    onward: int = NOWHERE  # the state after staying on this train for one more hop
    onward_cost: int = 0


class Move(NamedTuple):
    state: int
    cost: int  # the hop, and any change before it
    hop_cost: int
    starts_leg: bool


class Step(NamedTuple):
    frontier: Frontier
    cost: int  # by how much the cheapest reading has grown
    ways: dict[int, tuple[int, Move]]  # state -> the state before it, and the move between


class Automaton:
    """States 0 to stations - 1 are the starts of journeys."""

    def __init__(self, topology: Topology) -> None:
        self.topology = topology
        self.states = [State(station) for station in range(topology.size)]
        self._numbers = {state: i for i, state in enumerate(self.states)}
        self._departures: list[dict[int, int]] = [{} for _ in range(topology.size)]  # state -> hop cost
        self._add_trains()
        self.moves: list[dict[int, list[Move]]] = []  # state -> next station -> moves
        while len(self.moves) < len(self.states):  # walks add states as they are found
            self.moves.append(self._moves_from(self.states[len(self.moves)]))

        # Frontiers hold relative costs, so the same few recur on every journey.
        self.step = lru_cache(REMEMBERED_STEPS)(self._step)
        hop_lines = [topology.hop_minutes.get((state.previous, state.station), {}) for state in self.states]
        self.line_bits = [sum(1 << line for line in lines) for lines in hop_lines]  # who else runs this hop

        self.station = np.array([state.station for state in self.states])
        self.previous = np.array([state.previous for state in self.states])
        self.can_alight = np.array([state.can_alight for state in self.states])
        edges: dict[tuple[int, int], int] = {}
        for source, by_station in enumerate(self.moves):
            for moves in by_station.values():
                for move in moves:
                    edges[source, move.state] = min(move.cost, edges.get((source, move.state), move.cost))
        self.sources, self.targets = np.array(list(edges), dtype=np.int64).reshape(-1, 2).T
        self.costs = np.array(list(edges.values()), dtype=float)
        self.turns_back = self.station[self.targets] == self.previous[self.sources]

    def _step(self, frontier: Frontier, station: int) -> Step | None:
        """The cheapest way into each state after one more hop. None if the hop is impossible."""
        costs: dict[int, int] = {}
        ways: dict[int, tuple[int, Move]] = {}
        for state, cost in frontier:
            for move in self.moves[state].get(station, ()):
                if move.state not in costs or cost + move.cost < costs[move.state]:
                    costs[move.state], ways[move.state] = cost + move.cost, (state, move)
        if not costs:
            return None
        least = min(costs.values())
        return Step(tuple(sorted((state, cost - least) for state, cost in costs.items())), least, ways)

    def best_ending(self, frontier: Frontier) -> tuple[int, int] | None:
        """The (state, extra cost) in which to leave the network, if any allows it."""
        endings = [entry for entry in frontier if self.states[entry[0]].can_alight]
        return min(endings, key=itemgetter(1), default=None)

    def costs_to_go(self, endings: np.ndarray, usable: np.ndarray | None = None) -> np.ndarray:
        """A lower bound from every state, for each row of `endings` ([goals, states]: the cost of stopping).

        It forbids turning straight back, but not longer loops, so it is not always attained.
        """
        size, goals = len(self.states), len(endings)
        keep = ~self.turns_back if usable is None else ~self.turns_back & usable[self.targets]
        goal, state = np.nonzero(np.isfinite(endings))
        # Reversed edges, and a source per goal. Its edges weigh one extra, as zero would mean "no edge".
        weights = np.concatenate([self.costs[keep], endings[goal, state] + 1])
        rows = np.concatenate([self.targets[keep], size + goal]).astype(np.int32)
        columns = np.concatenate([self.sources[keep], state]).astype(np.int32)
        graph = csr_array((weights, (rows, columns)), shape=(size + goals, size + goals))
        return dijkstra(graph, indices=size + np.arange(goals))[:, :size] - 1

    def endings_at(self, stations: np.ndarray) -> np.ndarray:
        return np.where((self.station == stations[:, None]) & self.can_alight, 0.0, np.inf)

    def _number(self, state: State) -> int:
        if state not in self._numbers:
            self._numbers[state] = len(self.states)
            self.states.append(state)
        return self._numbers[state]

    def _add_trains(self) -> None:
        for run in self.topology.runs:
            # Built from the terminus backwards, so services with the same remainder share states.
            onward, cost = NOWHERE, 0
            for i in range(len(run.stops) - 1, 0, -1):
                state = State(run.stops[i], run.stops[i - 1], run.line, False, run.can_alight[i], onward, cost)
                onward, cost = self._number(state), to_cost(run.minutes[i - 1])
                if run.can_board[i - 1]:
                    departures = self._departures[state.previous]
                    departures[onward] = min(cost, departures.get(onward, cost))

    def _moves_from(self, state: State) -> dict[int, list[Move]]:
        moves = defaultdict(list)
        if state.onward != NOWHERE:
            stay = Move(state.onward, state.onward_cost, state.onward_cost, False)
            moves[self.states[state.onward].station].append(stay)
        if not state.can_alight:
            return dict(moves)
        for target, hop_cost in self._departures[state.station].items():
            train = self.states[target]
            change = 0
            if state.line != NOWHERE:
                minutes = self.topology.change_minutes(state.station, state.line, train.line, state.on_foot)
                if minutes is None or (target == state.onward and hop_cost >= state.onward_cost):
                    continue
                change = to_cost(minutes) + 1
            moves[train.station].append(Move(target, hop_cost + change, hop_cost, True))
        for end in self.topology.neighbours[state.station]:
            if (state.station, end) in self.topology.walks:
                cost = to_cost(self.topology.walks[state.station, end])
                moves[end].append(Move(self._number(State(end, state.station, state.line)), cost, cost, True))
        return dict(moves)

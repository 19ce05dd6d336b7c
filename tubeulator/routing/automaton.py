"""A network as a weighted automaton that reads station sequences.

A state is everything that affects the rest of a journey: the last hop, and either what the current
train does next or which line was ridden before a walk. The cheapest reading of a sequence is its price.
"""

import contextlib
import copy
from collections.abc import Sequence
from functools import cache, lru_cache
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from tubeulator.network.files import load_network
from tubeulator.network.schema import Network
from tubeulator.network.topology import Topology
from tubeulator.routing.conditions import Conditions
from tubeulator.routing.costs import MINUTE
from tubeulator.routing.disruptions import Disruptions
from tubeulator.routing.guards import FEW_GUARDS, GuardedStates, TooManyLoops
from tubeulator.routing.own_cost import Cost
from tubeulator.routing.states import NOWHERE, Move, StateGraph

REMEMBERED_STEPS = 20_000
REMEMBERED_CONDITIONS = 16
WIDER_REACHES = (90, 60, 45, 35, 25)  # minutes
AFFORDABLE_COPIES = 20_000  # of states

# The states that a station sequence may have led to, each with its cost above the cheapest.
Frontier = tuple[tuple[int, int], ...]


class Step(NamedTuple):
    frontier: Frontier
    cost: int  # by how much the cheapest reading has grown
    ways: dict[int, tuple[int, Move]]  # state -> the state before it, and the move between


class Automaton:
    """States 0 to stations - 1 are the starts of journeys. `under` gives the same states at disrupted costs."""

    def __init__(self, topology: Topology, cost: Cost | None = None) -> None:
        """With a `cost`, all that is called minutes is that cost, so the fastest route is the cheapest."""
        self.topology, self.cost = topology, cost
        self.graph = graph = StateGraph(topology, cost)
        self.states, self.moves = graph.states, graph.moves
        self.station, self.previous = graph.station, graph.previous  # [states]
        self.sources, self.targets, self.turns_back = graph.sources, graph.targets, graph.turns_back  # [edges]
        self._usual = self
        self._held = WeakValueDictionary[Disruptions, Automaton]()
        self._disrupted = lru_cache(REMEMBERED_CONDITIONS)(self._disrupt)
        self._set_costs(Conditions(topology))

    def __deepcopy__(self, memo: dict[int, object]) -> "Automaton":
        """It never changes, so copies of a model share it."""
        return self

    def under(self, disruptions: Disruptions) -> "Automaton":
        """This network with these disruptions and no others."""
        if disruptions == self.conditions.disruptions:
            return self
        return self._disrupted(disruptions) if disruptions else self._usual

    def follow(self, stations: Sequence[int], frontier: Frontier = ()) -> Frontier:
        """The frontier at the end of `stations`, from the given one at their start. Empty if they cannot be ridden."""
        frontier = frontier or ((stations[0], 0),)
        for station in stations[1:]:
            if (step := self.step(frontier, station)) is None:
                return ()
            frontier = step.frontier
        return frontier

    def best_ending(self, frontier: Frontier) -> tuple[int, int] | None:
        """The (state, extra cost) in which to leave the network, if any allows it."""
        endings = [entry for entry in frontier if self.can_alight[entry[0]]]
        return min(endings, key=itemgetter(1), default=None)

    def endings_at(self, stations: np.ndarray) -> np.ndarray:
        """[stations, states]: the cost of stopping, which is 0 or infinite."""
        return np.where((self.station == stations[:, None]) & self.can_alight, 0.0, np.inf)

    def costs_to_go(
        self, endings: np.ndarray, usable: np.ndarray | None = None, origin: int | None = None
    ) -> np.ndarray:
        """A lower bound from every state, for each row of `endings` ([goals, states]: the cost of stopping).

        It forbids turning straight back, and looping through a shut station on the way from `origin` or, with none,
        from any station. Other loops remain, so it is not always attained.
        """
        starts = np.arange(self.topology.size) if origin is None else np.array([origin])
        guarded = self._first_guards()
        with contextlib.suppress(TooManyLoops):  # a looser bound is still a bound
            guarded = guarded.tightened(list(endings), starts, usable)
        return np.stack([guarded.costs_to_go(row, usable)[0][: len(self.states)] for row in endings])

    def costs_to(self, destination: int) -> np.ndarray:
        """[states]: `costs_to_go` for a journey that ends on first reaching the destination."""
        endings = self.endings_at(np.array([destination]))
        return np.where(self.station == destination, endings[0], self.costs_to_go(endings)[0])

    def _without_shut_loops(self) -> GuardedStates:
        """The states on which no fastest route between any two stations passes a shut one twice.

        A loop that is not the fastest way would still take a share of passengers, so guards reach as far beyond that
        as can be afforded.
        """
        stations, guarded = np.arange(self.topology.size), self._first_guards()
        with contextlib.suppress(TooManyLoops):
            return guarded.widened(np.inf, AFFORDABLE_COPIES)
        guarded = guarded.tightened(list(self.endings_at(stations)), stations)
        for minutes in WIDER_REACHES:
            with contextlib.suppress(TooManyLoops):
                return guarded.widened(minutes * MINUTE, AFFORDABLE_COPIES)
        return guarded

    def _guard_shut_stations(self) -> GuardedStates:
        shut = np.flatnonzero(self.conditions.shut).tolist()
        reach = dict.fromkeys(shut, np.inf if len(shut) <= FEW_GUARDS else 0)
        return GuardedStates(self.graph, np.where(self.turns_back, np.inf, self.costs), reach)

    def _disrupt(self, disruptions: Disruptions) -> "Automaton":
        """A batch of journeys may hold more than are remembered, and each is then found again while it is held."""
        if (disrupted := self._held.get(disruptions)) is None:
            disrupted = copy.copy(self)
            disrupted._set_costs(Conditions(self.topology, disruptions))
            self._held[disruptions] = disrupted
        return disrupted

    def _set_costs(self, conditions: Conditions) -> None:
        graph, moves = self.graph, self.graph.move_table
        self.conditions = conditions
        shut = conditions.shut[self.station]  # [states]
        self.can_alight = graph.can_alight & ~shut
        self.hop_costs = conditions.hop_costs(moves.line, moves.hop, moves.hop_cost)  # [moves]
        if shut.any():
            self.hop_costs[moves.starts_leg & shut[moves.source] | graph.on_foot[moves.target] & shut[moves.target]] = (
                np.inf
            )
            self._bar_traps()
        self.costs = np.full(len(self.sources), np.inf)  # [edges]
        np.minimum.at(self.costs, moves.edge, self.hop_costs + moves.change_cost)
        # Frontiers hold relative costs, so the same few recur on every journey.
        self.step = lru_cache(REMEMBERED_STEPS)(self._step)
        changed = moves.target[self.hop_costs != self._usual.hop_costs]
        self._dearer_to_reach = set(self.station[changed].tolist())
        self._first_guards = cache(self._guard_shut_stations)
        self.without_shut_loops = cache(self._without_shut_loops)
        self.other_lines = lru_cache(REMEMBERED_STEPS)(self._other_lines)

    def _bar_traps(self) -> None:
        """Nobody rides to where they can neither alight nor ride on."""
        moves = self.graph.move_table
        while True:
            possible, free = np.isfinite(self.hop_costs), self.can_alight.copy()
            free[moves.source[possible]] = True
            if not (trapped := possible & ~free[moves.target]).any():
                return
            self.hop_costs[trapped] = np.inf

    def _step(self, frontier: Frontier, station: int) -> Step | None:
        """The cheapest way into each state after one more hop. None if the hop is impossible."""
        if self is not self._usual and station not in self._dearer_to_reach:
            return self._usual.step(frontier, station)  # which is probably remembered
        costs: dict[int, int] = {}
        ways: dict[int, tuple[int, Move]] = {}
        for state, cost in frontier:
            for move in self.moves(state).get(station, ()):
                hop_cost = self.hop_costs.item(move.number)
                if hop_cost == np.inf:
                    continue
                if hop_cost != move.hop_cost:
                    move = move._replace(cost=move.cost + int(hop_cost) - move.hop_cost, hop_cost=int(hop_cost))
                if move.state not in costs or cost + move.cost < costs[move.state]:
                    costs[move.state], ways[move.state] = cost + move.cost, (state, move)
        if not costs:
            return None
        least = min(costs.values())
        return Step(tuple(sorted((state, cost - least) for state, cost in costs.items())), least, ways)

    def _other_lines(self, state: int) -> int:
        """As bits: the other lines that run the hop into a state, and are no more delayed than its own."""
        arrival, conditions = self.states[state], self.conditions
        if arrival.on_foot or arrival.previous == NOWHERE:
            return 0
        running = conditions.running[:-1, self.topology.hop_index[arrival.previous, arrival.station]]
        lines = np.flatnonzero(running & (conditions.delay[:-1] <= conditions.delay[arrival.line]))
        return sum(1 << line for line in lines.tolist() if line != arrival.line)


def load_automaton(network: str | Path | Network) -> Automaton:
    return Automaton(Topology(network if isinstance(network, Network) else load_network(network)))


@lru_cache(maxsize=4)
def on_new_track(automaton: Automaton) -> np.ndarray:
    """[states]: whether each has just ridden a hop of a proposal's own track."""
    own = automaton.topology.own_track
    return np.array([not s.on_foot and (s.line, (s.previous, s.station)) in own for s in automaton.states])


def parent_automaton(automaton: Automaton) -> Automaton:
    """Of a proposal's."""
    return _shared(automaton.topology.root)


def at_cost(automaton: Automaton, cost: Cost) -> Automaton:
    """The same network and disruptions."""
    return _shared(automaton.topology, cost).under(automaton.conditions.disruptions)


_shared = lru_cache(maxsize=6)(Automaton)

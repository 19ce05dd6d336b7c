"""The automaton's states and moves, built from a network's services. Disruptions change only their costs."""

from collections import defaultdict
from functools import cache, cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from tubeulator.network.topology import Topology, Turn
from tubeulator.routing.costs import CHANGE_SLOTS, to_cost
from tubeulator.routing.own_cost import Cost

NOWHERE = -1


class State(NamedTuple):
    station: int
    previous: int = NOWHERE
    line: int = NOWHERE  # the line being ridden or, on foot, the one last ridden
    on_foot: bool = True
    can_alight: bool = True
    onward: int = NOWHERE  # the state after staying on this train for one more hop
    onward_cost: int = 0
    stand_cost: int = 0  # paid before that hop, by those who stay


class Move(NamedTuple):
    state: int
    cost: int  # the hop, and any change before it
    hop_cost: int
    starts_leg: bool
    number: int = 0  # its row in the MoveTable


class MoveTable(NamedTuple):
    """Every move, as parallel arrays."""

    source: np.ndarray
    target: np.ndarray
    line: np.ndarray
    hop: np.ndarray
    hop_cost: np.ndarray
    change_cost: np.ndarray
    starts_leg: np.ndarray
    edge: np.ndarray  # staying aboard and boarding a faster train may join the same two states


class StateGraph:
    def __init__(self, topology: Topology, cost: Cost | None = None) -> None:
        """A `cost` changes only what each move costs. Lines that it names and the network lacks are passed over."""
        self.topology, self._cost = topology, cost or Cost()
        self.states = [State(station) for station in range(topology.size)]
        self._numbers = {state: i for i, state in enumerate(self.states)}
        self._departures: list[dict[int, int]] = [{} for _ in range(topology.size)]  # state -> hop cost
        self._leaving: list[dict[int, int]] = [{} for _ in range(topology.size)]  # the same, if only for those aboard
        self.trains_per_hour: dict[int, float] = defaultdict(float)  # by state
        self._add_trains()
        self._change_costs: dict[tuple[int, int, int, bool], list[int | None]] = {}
        rows = [self._moves_from(state) for state in self.states]  # walks add states as they are found
        self.moves = cache(self._moves_by_station)

        self.station, self.previous, self.line, on_foot, can_alight, *_ = np.array(self.states).T
        self.on_foot, self.can_alight = on_foot.astype(bool), can_alight.astype(bool)
        source = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
        target, hop_cost, change_cost, starts_leg = (
            np.fromiter(chain.from_iterable(chain.from_iterable(rows)), int).reshape(-1, 4).T.copy()
        )
        line = np.where(self.on_foot, topology.walk_line, self.line)[target]
        hops = topology.hop_ends @ (topology.size, 1)
        hop = hops.searchsorted(self.station[source] * topology.size + self.station[target])
        factor = np.array([self._cost.lines.get(name, 1) for name in topology.line_names])[line]
        hop_cost = np.round(hop_cost / CHANGE_SLOTS * factor) * CHANGE_SLOTS
        edges, edge = np.unique(source * len(self.states) + target, return_inverse=True)
        self.sources, self.targets = np.divmod(edges, len(self.states))  # sorted by source
        self.turns_back = self.station[self.targets] == self.previous[self.sources]
        self.first_edge = self.sources.searchsorted(np.arange(len(self.states) + 1))
        self.move_table = MoveTable(source, target, line, hop, hop_cost, change_cost, starts_leg > 0, edge)

    @cached_property
    def moves_of_edge(self) -> csr_array:
        """[edges, moves]"""
        edge = self.move_table.edge
        return csr_array((np.ones(len(edge), bool), (edge, np.arange(len(edge)))), (len(self.sources), len(edge)))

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
                stand = to_cost(run.stands[i]) if run.stands and onward != NOWHERE else 0
                state = State(run.stops[i], run.stops[i - 1], run.line, False, run.can_alight[i], onward, cost, stand)
                onward, cost = self._number(state), to_cost(run.minutes[i - 1])
                self.trains_per_hour[onward] += run.trains_per_hour[i - 1]
                for table in (self._leaving, self._departures)[: 1 + run.can_board[i - 1]]:
                    table[state.previous][onward] = min(cost, table[state.previous].get(onward, cost))

    def _moves_by_station(self, state: int) -> dict[int, list[Move]]:
        """Next station -> moves. A search reads them a state at a time, and work in bulk never does."""
        table, moves = self.move_table, defaultdict(list)
        for number in range(*table.source.searchsorted([state, state + 1])):
            target, hop_cost = table.target.item(number), int(table.hop_cost.item(number))
            move = Move(
                target, hop_cost + table.change_cost.item(number), hop_cost, table.starts_leg.item(number), number
            )
            moves[self.states[target].station].append(move)
        return dict(moves)

    def _moves_from(self, state: State) -> list[tuple[int, int, int, bool]]:
        """Each one's target, hop cost and change cost, and whether it starts a leg."""
        topology, departures = self.topology, self._departures[state.station]
        moves = [(state.onward, state.stand_cost + state.onward_cost, 0, False)] if state.onward != NOWHERE else []
        for target, hop_cost in self._leaving[state.station].items() if topology.throughs and not state.on_foot else ():
            if (stand := topology.throughs.get(self._turn(state, target))) is not None:
                moves.append((target, to_cost(stand) + hop_cost, 0, False))
        if not state.can_alight:
            return moves
        if state.line == NOWHERE:
            moves += [(target, hop_cost, 0, True) for target, hop_cost in departures.items()]
        else:
            extra = to_cost(self._cost.change) + 1
            moves += [
                (target, hop_cost, change_cost + extra, True)
                for (target, hop_cost), change_cost in zip(departures.items(), self._changes_from(state))
                if change_cost is not None and (target != state.onward or hop_cost < state.onward_cost)
            ]
        # A new station is no short cut on foot between others, since the streets round it are there today.
        walked_in = state.on_foot and state.previous != NOWHERE
        for end in () if walked_in and state.station in topology.new_stations else topology.neighbours[state.station]:
            if (minutes := topology.walks.get((state.station, end))) is not None:
                moves.append((self._number(State(end, state.station, state.line)), to_cost(minutes), 0, True))
        return moves

    def _changes_from(self, state: State) -> list[int | None]:
        """To each of its station's departures. None if it is forbidden."""
        departures = self._departures[state.station]
        if (arrival := state[:4]) not in self._change_costs:  # which the services on one track share
            turns = [self._turn(state, target) for target in departures]
            costs = {turn: self._change_cost(turn, state.on_foot) for turn in set(turns)}
            self._change_costs[arrival] = [costs[turn] for turn in turns]
        if not state.stand_cost:
            return self._change_costs[arrival]
        # Stepping off a standing train does not make one going the same way leave sooner.
        ahead = self.states[state.onward][:3]
        return [
            cost if cost is None or self.states[target][:3] != ahead else max(cost, state.stand_cost)
            for target, cost in zip(departures, self._change_costs[arrival])
        ]

    def _change_cost(self, turn: Turn, after_walk: bool) -> int | None:
        topology = self.topology
        if after_walk:
            minutes = topology.change_minutes(turn.station, turn.from_line, turn.to_line, after_walk)
            return None if minutes is None else to_cost(minutes)
        minutes = topology.turn_minutes(turn)
        return None if minutes is None else to_cost(max(minutes, topology.throughs.get(turn, 0)))

    def _turn(self, state: State, target: int) -> Turn:
        reached = self.states[target]
        return Turn(state.line, state.previous, state.station, reached.station, reached.line)

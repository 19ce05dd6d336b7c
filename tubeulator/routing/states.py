"""The automaton's states and moves, built from a network's services. Disruptions change only their costs."""

from collections import defaultdict
from functools import cached_property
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
        self.moves: list[dict[int, list[Move]]] = []  # state -> next station -> moves
        self._rows: list[tuple[int, ...]] = []
        while len(self.moves) < len(self.states):  # walks add states as they are found
            self.moves.append(self._moves_from(len(self.moves)))

        self.station, self.previous, self.line, on_foot, can_alight, *_ = np.array(self.states).T
        self.on_foot, self.can_alight = on_foot.astype(bool), can_alight.astype(bool)
        source, target, line, hop, hop_cost, change_cost, starts_leg = np.array(self._rows, int).reshape(-1, 7).T.copy()
        edges, edge = np.unique(source * len(self.states) + target, return_inverse=True)
        self.sources, self.targets = np.divmod(edges, len(self.states))  # sorted by source
        self.turns_back = self.station[self.targets] == self.previous[self.sources]
        self.first_edge = self.sources.searchsorted(np.arange(len(self.states) + 1))
        self.move_table = MoveTable(source, target, line, hop, hop_cost * 1.0, change_cost, starts_leg > 0, edge)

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

    def _moves_from(self, source: int) -> dict[int, list[Move]]:
        topology, state, moves = self.topology, self.states[source], defaultdict(list)

        def add(target: int, hop_cost: int, change_cost: int = 0, starts_leg: bool = True) -> None:
            reached = self.states[target]
            line, hop = topology.walk_line if reached.on_foot else reached.line, (state.station, reached.station)
            if (factor := self._cost.lines.get(topology.line_names[line], 1)) != 1:
                hop_cost = round(hop_cost / CHANGE_SLOTS * factor) * CHANGE_SLOTS
            moves[reached.station].append(Move(target, hop_cost + change_cost, hop_cost, starts_leg, len(self._rows)))
            self._rows.append((source, target, line, topology.hop_index[hop], hop_cost, change_cost, starts_leg))

        if state.onward != NOWHERE:
            add(state.onward, state.stand_cost + state.onward_cost, starts_leg=False)
        for target, hop_cost in self._leaving[state.station].items() if topology.throughs and not state.on_foot else ():
            if (stand := topology.throughs.get(self._turn(state, target))) is not None:
                add(target, to_cost(stand) + hop_cost, starts_leg=False)
        if not state.can_alight:
            return dict(moves)
        for target, hop_cost in self._departures[state.station].items():
            if state.line == NOWHERE:
                add(target, hop_cost)
            elif target != state.onward or hop_cost < state.onward_cost:
                change_cost = self._change_cost(state, target)
                if change_cost is not None:
                    add(target, hop_cost, change_cost + to_cost(self._cost.change) + 1)
        # A new station is no short cut on foot between others, since the streets round it are there today.
        walked_in = state.on_foot and state.previous != NOWHERE
        for end in () if walked_in and state.station in topology.new_stations else topology.neighbours[state.station]:
            if (state.station, end) in topology.walks:
                add(self._number(State(end, state.station, state.line)), to_cost(topology.walks[state.station, end]))
        return dict(moves)

    def _change_cost(self, state: State, target: int) -> int | None:
        """None if it is forbidden. Stepping off a standing train does not make one going the same way leave sooner."""
        topology, turn = self.topology, self._turn(state, target)
        if state.on_foot:
            minutes = topology.change_minutes(state.station, state.line, turn.to_line, after_walk=True)
            return None if minutes is None else to_cost(minutes)
        if (minutes := topology.turn_minutes(turn)) is None:
            return None
        same_way = state.onward != NOWHERE and turn == self._turn(state, state.onward)
        return max(to_cost(minutes), to_cost(topology.throughs.get(turn, 0)), state.stand_cost * same_way)

    def _turn(self, state: State, target: int) -> Turn:
        reached = self.states[target]
        return Turn(state.line, state.previous, state.station, reached.station, reached.line)

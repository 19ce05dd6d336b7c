"""The graph on which the navigator's wave spreads. It is built by rule, and nothing in it is learned."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from tubeulator.routing.automaton import Automaton
from tubeulator.routing.costs import MINUTE
from tubeulator.routing.journey import Journey

UNIT = 10  # minutes: the scale of the features and of the read-out
NO_NODE = -1


class Moves(NamedTuple):
    """The moves that can be made under some disruptions, sorted by the node that they lead to."""

    source: np.ndarray  # [moves]
    target: np.ndarray
    features: np.ndarray  # [moves, 2]

    @classmethod
    def of(cls, automaton: Automaton, turning_at: Collection[int] = ()) -> "Moves":
        """No move turns straight back, except at the stations `turning_at`."""
        table = automaton.graph.move_table
        turns_back = automaton.turns_back[table.edge]
        if turning_at:
            turns_back = turns_back & ~np.isin(automaton.station[table.source], list(turning_at))
        by_target = automaton.graph.moves_by_target
        usable = by_target[(np.isfinite(automaton.hop_costs) & ~turns_back)[by_target]]
        features = np.column_stack([automaton.hop_costs[usable], table.change_cost[usable]]) / (MINUTE * UNIT)
        return cls(table.source[usable], table.target[usable], features.astype(np.float32))

    def where(self, is_kept: np.ndarray) -> "Moves":
        return Moves(*(column.compress(is_kept, axis=0) for column in self))


class WaveGraph:
    """A copy of the automaton's states for each stage, and for each set of guarded stations that may lie behind.

    No route may pass a station twice, but a wave cannot know where a passenger has been. So riding through a shut
    station and back, or out to a waypoint and back, would look quick. A guard rules that out for one station.
    """

    def __init__(self, automaton: Automaton, journey: Journey, guards: Sequence[int]) -> None:
        self.automaton, self.guards, self.doubles_back = automaton, tuple(guards), journey.doubles_back
        self.states, self.copies = len(automaton.states), 1 << len(guards)
        self.targets = np.array(journey.targets)
        self.size = len(self.targets) * self.copies * self.states
        self.bits = np.zeros(automaton.topology.size, int)
        self.bits[list(guards)] = 1 << np.arange(len(guards))
        self._barred = np.zeros((len(self.targets), automaton.topology.size), dtype=bool)
        stops = (journey.origin, *journey.targets)
        for stage in range(len(self.targets) if journey.via else 0):  # without waypoints, any origin shares the wave
            self._barred[stage, [stops[stage]] if journey.doubles_back else list(stops)] = True
            self._barred[stage, stops[stage + 1]] = False
        self.moves = self._copied(Moves.of(automaton, journey.via if journey.doubles_back else ()))

    def node(self, stage: int, behind: int, state: int) -> int:
        return (stage * self.copies + behind) * self.states + state

    def node_after(self, stage: np.ndarray | int, behind: np.ndarray, state: np.ndarray) -> np.ndarray:
        """Where moving into `state` leads, or NO_NODE."""
        station = self.automaton.station[state]
        allowed = (behind & self.bits[station] == 0) & ~self._barred[stage, station]
        at_waypoint = (station == self.targets[stage]) & (stage < len(self.targets) - 1)
        behind = np.where(at_waypoint & self.doubles_back, 0, behind | self.bits[station])
        return np.where(allowed, ((stage + at_waypoint) * self.copies + behind) * self.states + state, NO_NODE)

    def ends(self) -> np.ndarray:
        arrived = np.flatnonzero((self.automaton.station == self.targets[-1]) & self.automaton.can_alight)
        return (
            self.node(len(self.targets) - 1, 0, 0) + self.states * np.arange(self.copies)[:, None] + arrived
        ).ravel()

    def first_repeat(self, nodes: Sequence[int]) -> int | None:
        """The first station that a walk along `nodes` has no right to pass again."""
        passed: set[int] = set()
        stage = 0
        for node in nodes:
            if self.doubles_back and node // (self.copies * self.states) > stage:
                stage += 1
                passed.clear()
            if (station := self.automaton.station.item(node % self.states)) in passed:
                return station
            passed.add(station)
        return None

    def _copied(self, moves: Moves) -> Moves:
        if self.size == self.states:
            return moves.where(self.automaton.station[moves.source] != self.targets[0])
        stage, behind, move = np.indices((len(self.targets), self.copies, len(moves.source))).reshape(3, -1)
        source = (stage * self.copies + behind) * self.states + moves.source[move]
        target = self.node_after(stage, behind, moves.target[move])
        kept = np.flatnonzero((target != NO_NODE) & (self.automaton.station[moves.source[move]] != self.targets[stage]))
        kept = kept[np.argsort(target[kept], kind="stable")]
        return Moves(source[kept], target[kept], moves.features[move[kept]])

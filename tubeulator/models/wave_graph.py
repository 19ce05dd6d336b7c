"""The graph on which the navigator's wave spreads. It is built by rule, and nothing in it is learned."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tubeulator.routing.automaton import Automaton
from tubeulator.routing.costs import MINUTE
from tubeulator.routing.guards import NO_NODE, GuardedStates
from tubeulator.routing.journey import Journey

UNIT = 10  # minutes: the scale of the features and of the read-out


class Moves(NamedTuple):
    """The moves that can be made under some disruptions, sorted by the node that they lead to."""

    source: np.ndarray  # [moves]
    target: np.ndarray
    features: np.ndarray  # [moves, 2]

    @classmethod
    def of(cls, automaton: Automaton, guarded: GuardedStates | None = None) -> "Moves":
        move, source, target = (guarded or _guarded(automaton)).moves(np.isfinite(automaton.hop_costs))
        order = np.lexsort((move, target))
        costs = automaton.hop_costs[move[order]], automaton.graph.move_table.change_cost[move[order]]
        return cls(source[order], target[order], (np.column_stack(costs) / (MINUTE * UNIT)).astype(np.float32))

    def where(self, is_kept: np.ndarray) -> "Moves":
        return Moves(*(column.compress(is_kept, axis=0) for column in self))


def _guarded(automaton: Automaton, guards: Sequence[int] = (), turning_at: Sequence[int] = ()) -> GuardedStates:
    """No move turns straight back, except at the stations `turning_at`."""
    turns_back = automaton.turns_back
    if turning_at:
        turns_back = turns_back & ~np.isin(automaton.station[automaton.sources], turning_at)
    return GuardedStates(automaton.graph, np.where(turns_back, np.inf, automaton.costs), dict.fromkeys(guards, np.inf))


class WaveGraph:
    """A copy of the guarded states for each stage.

    No route may pass a station twice, but a wave cannot know where a passenger has been. So riding through a shut
    station and back, or out to a waypoint and back, would look quick. A guard rules that out for one station.
    """

    def __init__(self, automaton: Automaton, journey: Journey, guards: Sequence[int]) -> None:
        self.automaton, self.guards, self.doubles_back = automaton, tuple(guards), journey.doubles_back
        self.guarded = _guarded(automaton, guards, journey.via if journey.doubles_back else ())
        self.station = automaton.station[self.guarded.state]  # [nodes of one stage]
        self.targets = np.array(journey.targets)
        self.size = len(self.targets) * self.guarded.size
        self.bits = np.zeros(automaton.topology.size, int)
        self.bits[list(guards)] = list(self.guarded.bits.values())
        self._barred = np.zeros((len(self.targets), automaton.topology.size), dtype=bool)
        stops = (journey.origin, *journey.targets)
        for stage in range(len(self.targets) if journey.via else 0):  # without waypoints, any origin shares the wave
            self._barred[stage, [stops[stage]] if journey.doubles_back else list(stops)] = True
            self._barred[stage, stops[stage + 1]] = False
        self.moves = self._in_stages(Moves.of(automaton, self.guarded))

    def node(self, stage: int, behind: int = 0, state: int = 0) -> int:
        """NO_NODE if no path gets there with those guarded stations behind it, as only a jump can."""
        node = self.guarded.nodes(np.array([behind]), np.array([state])).item() if behind else state
        return NO_NODE if node == NO_NODE else stage * self.guarded.size + node

    def node_after(self, stage: int, behind: np.ndarray, state: np.ndarray) -> np.ndarray:
        """Where moving into `state` leads, or NO_NODE."""
        own = self.bits[self.automaton.station[state]]
        node = self.guarded.nodes(behind | own, state)
        return np.where((behind & own == 0) & (node != NO_NODE), self._entering(stage, node), NO_NODE)

    def ends(self) -> np.ndarray:
        arrived = (self.station == self.targets[-1]) & self.automaton.can_alight[self.guarded.state]
        return self.node(len(self.targets) - 1) + np.flatnonzero(arrived)

    def first_repeat(self, nodes: Sequence[int]) -> int | None:
        """The first station that a walk along `nodes` has no right to pass again."""
        passed: set[int] = set()
        stage = 0
        for node in nodes:
            if self.doubles_back and node // self.guarded.size > stage:
                stage += 1
                passed.clear()
            if (station := self.station.item(node % self.guarded.size)) in passed:
                return station
            passed.add(station)
        return None

    def _entering(self, stage: np.ndarray | int, node: np.ndarray) -> np.ndarray:
        """A waypoint begins the next stage and, for a journey that doubles back, leaves nothing behind."""
        station = self.station[node]
        at_waypoint = (station == self.targets[stage]) & (stage < len(self.targets) - 1)
        node = np.where(at_waypoint & self.doubles_back, self.guarded.state[node], node)
        return np.where(self._barred[stage, station], NO_NODE, (stage + at_waypoint) * self.guarded.size + node)

    def _in_stages(self, moves: Moves) -> Moves:
        if len(self.targets) == 1:
            return moves.where(self.station[moves.source] != self.targets[0])
        stage, move = np.indices((len(self.targets), len(moves.source))).reshape(2, -1)
        source = stage * self.guarded.size + moves.source[move]
        target = self._entering(stage, moves.target[move])
        kept = np.flatnonzero((target != NO_NODE) & (self.station[moves.source[move]] != self.targets[stage]))
        kept = kept[np.argsort(target[kept], kind="stable")]
        return Moves(source[kept], target[kept], moves.features[move[kept]])


class WaveRecord(NamedTuple):
    """How a wave went, towards one target."""

    reached: np.ndarray  # [stations]: the round in which each first received of it, or -1
    rounds: int  # that brought news

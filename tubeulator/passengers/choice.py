"""Route choice on a network: a recursive logit with some preferences, in bulk and one step at a time."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np

from tubeulator.passengers.logit import Logit
from tubeulator.passengers.perception import Perception
from tubeulator.passengers.preferences import Preferences
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.disruptions import Disruptions
from tubeulator.routing.move_graph import MoveGraph, Place

SHARPENING_STEP = 1.25
REMEMBERED = 8

# The nodes that a station sequence may have led to, each with the log of its weight so far.
Readings = dict[int, float]


class RouteChoice:
    """How passengers with these preferences choose their routes, on the usual day or under any disruptions."""

    def __init__(self, automaton: Automaton, preferences: Preferences | None = None) -> None:
        self.automaton = automaton.under(())
        self.preferences = preferences or Preferences()
        self._by_station = lru_cache(REMEMBERED)(self.logit)

    def logit(self, disruptions: Disruptions = (), places: Sequence[Place] | None = None) -> Logit:
        """Between places or, with none, between stations."""
        automaton = self.automaton.under(disruptions)
        graph = MoveGraph(automaton, places)
        # Only a delay changes the weight of a move that can still be made.
        perception = Perception(automaton) if automaton.conditions.delay.max() > 1 else self._perception
        return Logit(graph, perception.log_weights(self._vector_for(perception))[graph.move])

    def towards(self, destination: int, disruptions: Disruptions = ()) -> "Towards":
        return Towards(self._by_station(disruptions), destination)

    @cached_property
    def sensitivity(self) -> float:
        """The preferences' own, unless that would have people ride in circles. Disruptions add no loops."""
        return float(without_loops(MoveGraph(self.automaton), self._perception, self._vector)[1][0])

    @cached_property
    def _perception(self) -> Perception:
        return Perception(self.automaton)

    @cached_property
    def _vector(self) -> np.ndarray:
        return self._perception.vector(self.preferences)

    def _vector_for(self, perception: Perception) -> np.ndarray:
        vector = self._vector if perception is self._perception else perception.vector(self.preferences)
        return np.append(self.sensitivity, vector[1:])


def without_loops(graph: MoveGraph, perception: Perception, vector: np.ndarray) -> tuple[Logit, np.ndarray]:
    """The logit, and its vector with the sensitivity raised until loops are rare, as where changes cost nothing."""
    vector = vector.copy()
    while not (logit := Logit(graph, perception.log_weights(vector)[graph.move])).loops_are_rare():
        vector[0] *= SHARPENING_STEP
    return logit, vector


class Towards:
    """Choices on the way to one destination, for a search that adds a station at a time.

    A journey from station i starts at node i. `log_weights` is [edges] of `graph`, and `log_to_go` is [nodes].
    """

    def __init__(self, logit: Logit, destination: int) -> None:
        self.graph = logit.graph
        self.destination = destination
        self.log_weights = logit.log_weights
        (solution,) = logit.solutions(np.array([destination]))
        with np.errstate(divide="ignore"):
            self.log_to_go = np.log(solution.to_go[:, 0]) - solution.logit.scale
        self.log_to_go[self.graph.station == destination] = -np.inf
        self.log_to_go[self.graph.endings[[destination]].indices] = 0

    def start(self, origin: int) -> Readings:
        return {origin: 0.0}

    def steps(self, readings: Readings) -> dict[int, Readings]:
        """For each station that can come next, the readings after going there."""
        graph = self.graph
        steps: dict[int, Readings] = {}
        for node, so_far in readings.items():
            edges = slice(graph.first_edge.item(node), graph.first_edge.item(node + 1))
            for target, log_weight in zip(graph.target[edges].tolist(), self.log_weights[edges].tolist()):
                after = steps.setdefault(graph.station.item(target), {})
                total = so_far + log_weight
                after[target] = np.logaddexp(after[target], total) if target in after else total
        return steps

    def score(self, readings: Readings) -> float:
        """The log of the weight of all the routes that go on from here. A softmax of these gives the shares."""
        return float(np.logaddexp.reduce([so_far + self.log_to_go.item(node) for node, so_far in readings.items()]))

    def next_shares(self, prefix: Sequence[int]) -> dict[int, float]:
        """Of the passengers who have come this way, the share that goes on to each station not yet passed."""
        readings = self.start(prefix[0])
        for station in prefix[1:]:
            readings = self.steps(readings).get(station, {})
        return self._shares(self.steps(readings), prefix)

    def route_share(self, stations: Sequence[int]) -> float:
        """The share of a pair's passengers who take exactly these stations."""
        share = float(stations[-1] == self.destination)
        readings = self.start(stations[0])
        for passed, station in enumerate(stations[1:], start=1):
            steps = self.steps(readings)
            share *= self._shares(steps, stations[:passed]).get(station, 0)
            readings = steps.get(station, {})
        return share

    def _shares(self, steps: dict[int, Readings], prefix: Sequence[int]) -> dict[int, float]:
        if self.destination in prefix:
            return {}
        scores = {station: self.score(after) for station, after in steps.items() if station not in prefix}
        total = np.logaddexp.reduce([-np.inf, *scores.values()])
        return {station: float(np.exp(score - total)) for station, score in scores.items() if score > -np.inf}

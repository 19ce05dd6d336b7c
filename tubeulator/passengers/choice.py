"""Route choice on a network: a recursive logit with some preferences."""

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


class RouteChoice:
    """How passengers with these preferences choose their routes, on the usual day or under any disruptions."""

    def __init__(self, automaton: Automaton, preferences: Preferences | None = None) -> None:
        self.automaton = automaton.under(())
        self.preferences = preferences or Preferences()
        self.by_station = lru_cache(REMEMBERED)(self.logit)

    def logit(self, disruptions: Disruptions = (), places: Sequence[Place] | None = None) -> Logit:
        """Between places or, with none, between stations."""
        automaton = self.automaton.under(disruptions)
        graph = MoveGraph(automaton, places)
        # Only a delay changes the weight of a move that can still be made.
        perception = Perception(automaton) if automaton.conditions.delay.max() > 1 else self._perception
        return Logit(graph, perception.log_weights(self._vector_for(perception))[graph.move])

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

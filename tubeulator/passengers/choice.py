"""Route choice on a network: a recursive logit with some preferences."""

from functools import cached_property, lru_cache

import numpy as np

from tubeulator.passengers.logit import Logit
from tubeulator.passengers.perception import UNFITTED, Perception, Preferences
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.disruptions import Disruptions
from tubeulator.routing.move_graph import MoveGraph, Place

SHARPENING_STEP = 1.25
REMEMBERED = 8


class RouteChoice:
    """How passengers with these preferences choose their routes, on the usual day or under any disruptions."""

    def __init__(self, automaton: Automaton, preferences: Preferences = UNFITTED) -> None:
        self.automaton = automaton.under(())
        self.preferences = preferences
        self.perception_under = lru_cache(REMEMBERED)(self._perceive)
        self.weighted = lru_cache(REMEMBERED)(self._weigh)

    def logit(self, disruptions: Disruptions = (), places: tuple[Place, ...] | None = None) -> Logit:
        """Between places or, with none, between stations. Each call makes a new one: see `Logit.factors`."""
        return Logit(*self.weighted(disruptions, places))

    def with_sensitivity(self, sensitivity: float) -> "RouteChoice":
        return RouteChoice(self.automaton, self.preferences.model_copy(update={"sensitivity": sensitivity}))

    @cached_property
    def sensitivity(self) -> float:
        """The preferences' own, unless that would have people ride in circles. Disruptions add no loops."""
        return float(without_loops(MoveGraph(self.automaton), self._perception, self._vector)[1][0])

    @cached_property
    def _perception(self) -> Perception:
        return Perception(self.automaton, self.preferences.uses_frequencies)

    @cached_property
    def _vector(self) -> np.ndarray:
        return self._perception.vector(self.preferences)

    def _perceive(self, disruptions: Disruptions) -> tuple[Perception, np.ndarray]:
        """With the vector of its terms."""
        perception = self._perception.under(self.automaton.under(disruptions))
        usual = perception.keys is self._perception.keys
        return perception, self._vector if usual else perception.vector(self.preferences)

    def _weigh(self, disruptions: Disruptions, places: tuple[Place, ...] | None) -> tuple[MoveGraph, np.ndarray]:
        graph, (perception, vector) = (
            MoveGraph(self.automaton.under(disruptions), places),
            self.perception_under(disruptions),
        )
        return graph, perception.log_weights(np.append(self.sensitivity, vector[1:]))[graph.move]


def without_loops(graph: MoveGraph, perception: Perception, vector: np.ndarray) -> tuple[Logit, np.ndarray]:
    """The logit, and its vector with the sensitivity raised until loops are rare, as where changes cost nothing."""
    vector = vector.copy()
    while not (logit := Logit(graph, perception.log_weights(vector)[graph.move])).loops_are_rare():
        vector[0] *= SHARPENING_STEP
    return logit, vector

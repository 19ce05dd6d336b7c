"""Fitting preferences so that a demand's loads match the counts."""

from collections.abc import Callable

import numpy as np
import scipy  # which loads `optimize` only when it is used, so the app starts sooner

from tubeulator.passengers.choice import without_loops
from tubeulator.passengers.counts import Counts
from tubeulator.passengers.demand import Demand
from tubeulator.passengers.loads import links_of
from tubeulator.passengers.logit import Solution
from tubeulator.passengers.perception import FOUR_NUMBERS, UNFITTED, Perception, Preferences
from tubeulator.routing.automaton import Automaton

FOUR = len(FOUR_NUMBERS)
BOUNDS = [(0.05, 5.0), (0.0, 5.0), (0.0, 20.0), (0.1, 5.0)]  # of the four numbers
FOUR_NUMBER_STEPS = 20
TERM_STEPS = 40
# How large a term of each kind is expected to be. The penalty is on terms in these units.
TERM_SIZES = {"lines": 0.1, "boardings": 1.0, "stations": 1.0, "changes": 1.0, "track": 0.3}
FOUR_NUMBER_SIZES = (0.5, 0.5, 2.0, 0.5)
PENALTY = 1e-4
SMOOTHING = 0.01  # of the mean count: below this an error is squared, so that the loss has no kinks
KEPT_CELLS = 20_000_000  # nodes × destinations, up to which a step's solutions are kept for its gradient


class Fitter:
    """Minimises the absolute error, by L-BFGS. The gradient of a solve is another solve."""

    def __init__(
        self, automaton: Automaton, demand: Demand, counts: Counts, on_step: Callable[[], None] = lambda: None
    ) -> None:
        automaton = automaton.under(())
        self.demand = demand
        self.counts = counts
        self.on_step = on_step
        self.perception = Perception(automaton)
        self.graph = self.perception.graph(automaton, demand.places)
        self._passed_by = counts.passed_by[:, links_of(automaton.topology).of_moves(automaton)[self.graph.move]]
        self._sizes = np.array([*FOUR_NUMBER_SIZES, *(TERM_SIZES[key[0]] for key in self.perception.keys)])

    def four_numbers(self, used: np.ndarray) -> Preferences:
        """Fitted to the counts that `used` [counts] marks."""
        return self._descend(UNFITTED, FOUR, used, FOUR_NUMBER_STEPS)

    def with_terms(self, start: Preferences, used: np.ndarray) -> Preferences:
        return self._descend(start, len(self._sizes), used, TERM_STEPS)

    def loss(self, vector: np.ndarray, used: np.ndarray) -> tuple[float, np.ndarray]:
        """The smoothed error on the used counts with the penalty on the terms, and its gradient."""
        logit, sharpened = without_loops(self.graph, self.perception, vector)
        destinations = self.demand.destinations
        kept = list(logit.solutions(destinations)) if self.graph.size * len(destinations) <= KEPT_CELLS else None
        loads = sum(each.edge_loads(self._journeys(each)) for each in kept or logit.solutions(destinations))
        counted = self.counts.passengers[used]
        misses = (self._passed_by @ loads - self.counts.passengers) * used
        softened = np.hypot(misses, SMOOTHING * counted.mean())
        direction = self._passed_by.T @ (misses / softened) / counted.sum()
        slopes = (
            each.edge_loads_slope(self._journeys(each), direction) for each in kept or logit.solutions(destinations)
        )
        gradient = self.perception.gradient(sharpened, self.graph, sum(slopes, np.zeros(len(direction))))
        gradient[0] *= sharpened[0] / vector[0]

        # It is on a term's effect, or the fit would escape it with small terms and a high sensitivity.
        effects = vector[0] * vector[FOUR:] / self._sizes[FOUR:]
        penalty = PENALTY * effects @ effects
        gradient[0] += 2 * penalty / vector[0]
        gradient[FOUR:] += 2 * PENALTY * effects * vector[0] / self._sizes[FOUR:]
        return softened[used].sum() / counted.sum() + penalty, gradient

    def _journeys(self, solution: Solution) -> np.ndarray:
        return self.demand.journeys[:, solution.destinations]

    def _descend(self, start: Preferences, free: int, used: np.ndarray, steps: int) -> Preferences:
        """Moves the first `free` entries of the vector, each in units of its expected size."""
        vector = self.perception.vector(start)
        sizes = self._sizes[:free]

        def objective(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            vector[:free] = scaled * sizes
            loss, gradient = self.loss(vector, used)
            self.on_step()
            return 100 * loss, 100 * gradient[:free] * sizes  # in per cent, which suits the optimiser's tolerances

        bounds = [(low / size, high / size) for (low, high), size in zip(BOUNDS, sizes)] + [(-9, 9)] * (free - FOUR)
        options = {"maxfun": steps, "maxiter": steps, "ftol": 1e-5}
        vector[:free] = (
            scipy.optimize.minimize(objective, vector[:free] / sizes, jac=True, bounds=bounds, options=options).x
            * sizes
        )
        return self.perception.preferences(without_loops(self.graph, self.perception, vector)[1])

"""Fitting a demand model's terms for the hours, to a table of a few long periods and to loads by the hour.

The table says who travels in which period. The loads say when within it, and how busy their own day is. In turn, the
table is timed by the profile so far, and the terms are fitted to the loads, with a penalty for leaving the table's.
"""

from collections.abc import Mapping

import numpy as np
import scipy  # which loads `optimize` only when it is used, so the app starts sooner
from scipy.sparse import csr_array, vstack

from tubeulator.network.clock import HOURS, Day
from tubeulator.passengers.assignment import ChosenLoads
from tubeulator.passengers.choice import RouteChoice
from tubeulator.passengers.counts import Counts
from tubeulator.passengers.demand import Demand
from tubeulator.passengers.demand_model import DemandModel
from tubeulator.passengers.timing import Profile, Timing
from tubeulator.passengers.trains import Timetable, trains_of
from tubeulator.routing.matrix import minutes_matrix

ROUNDS, STEPS, BALANCINGS = 4, 80, 15
PENALTY = 0.5  # on the square of a term's move, for each journey of its place in that hour
FEW_JOURNEYS, FEW_PASSENGERS = 10, 100  # added, so that the emptiest places and stretches count for little
LEAST_SHARE = 1e-3  # of a pair's journeys, on a stretch
DECIMALS = 2


class HourFitter:
    """`counts` is by hour, and all have the same stretches. `table` has periods, and the model's places."""

    def __init__(self, choice: RouteChoice, table: Demand, counts: Mapping[int, Counts], day: Day) -> None:
        self.table, self.day, self.hours = table, day, list(counts)
        self.automaton, self.minutes = choice.automaton, minutes_matrix(choice.automaton, table.places)
        self.counted = np.array([each.passengers for each in counts.values()])  # [hours, stretches]
        idle = trains_of(table.topology).idle(Timetable(day))
        loads = ChosenLoads(choice.by(Timetable(day)), table, idle)
        solutions = list(loads.logit().solutions(np.arange(len(table.places))))
        order = np.argsort(np.concatenate([each.destinations for each in solutions]))
        rows = []
        for passed in counts[self.hours[0]].passed_by.toarray()[:, loads.link_of_move[solutions[0].graph.move]]:
            shares = np.hstack([each.totals(passed) for each in solutions])[:, order]
            rows.append(csr_array(np.where(shares > LEAST_SHARE, shares, 0).reshape(1, -1)))
        self.shares = vstack(rows, format="csr")  # [stretches, pairs]

    def fitted(self, model: DemandModel, used: np.ndarray | None = None) -> DemandModel:
        """The model of the whole day, with terms for its hours. `used` marks the stretches that count."""
        used = np.ones(self.counted.shape[1], bool) if used is None else used
        day = model.demand(self.automaton).journeys
        profile = Profile(np.zeros(HOURS), *np.ones((2, HOURS, len(day))))
        profile.overall[self.hours] = self.counted[:, used].sum(axis=1)
        for _ in range(ROUNDS):
            timing = Timing(self.table, profile, self.minutes)
            timed = np.array([timing.journeys(hour) for hour in self.hours])
            ends = self._to_loads(day, np.stack([timed.sum(axis=2), timed.sum(axis=1)]), used)
            totals = np.stack([ends[0] * (ends[1] @ day.T), ends[1] * (ends[0] @ day)])
            overall = totals[0].sum(axis=1) / day.sum()
            ends[1] /= (scale := np.exp(np.average(np.log(ends[1]), axis=1, weights=totals[1])))[:, None]
            ends[0] *= (scale / overall)[:, None]
            profile.overall[self.hours], profile.leaving[self.hours], profile.arriving[self.hours] = overall, *ends
        leaving, arriving = np.log(ends).round(DECIMALS).transpose(0, 2, 1).tolist()
        places = [
            place.model_copy(update={"leaving": tuple(out), "arriving": tuple(back)})
            for place, out, back in zip(model.places, leaving, arriving)
        ]
        hours = tuple(zip(self.hours, np.log(overall).round(2 * DECIMALS).tolist()))
        return model.model_copy(update={"places": tuple(places), "hours": hours, "day": self.day})

    def _to_loads(self, day: np.ndarray, totals: np.ndarray, used: np.ndarray) -> np.ndarray:
        """[2, hours, places]: the factors on the `day`, from those that give these totals of leaving and arriving."""
        totals, start = totals + 0.1, np.ones(totals.shape)
        for _ in range(BALANCINGS):
            start[0] = totals[0] / (start[1] @ day.T)
            start[1] = totals[1] / (start[0] @ day)
        units = (totals + FEW_JOURNEYS) ** -0.5
        level_units, weights = totals[0].sum(axis=1) ** -0.5, used / (self.counted + FEW_PASSENGERS)

        def factors(scaled: np.ndarray) -> np.ndarray:
            ends = start * np.exp(scaled[: start.size].reshape(start.shape) * units)
            ends[0] *= np.exp(scaled[start.size :] * level_units)[:, None]  # an hour as a whole moves freely
            return ends

        def objective(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            leaving, arriving = factors(scaled)
            journeys = day[:, :, None] * leaving.T[:, None] * arriving.T  # [origins, destinations, hours]
            misses = (self.shares @ journeys.reshape(day.size, -1)).T - self.counted
            slopes = journeys * (self.shares.T @ (2 * weights * misses).T).reshape(journeys.shape)
            by_end, moves = np.stack([slopes.sum(axis=1).T, slopes.sum(axis=0).T]), scaled[: start.size]
            gradient = np.append((by_end * units).ravel() + 2 * PENALTY * moves, by_end[0].sum(axis=1) * level_units)
            return np.vdot(weights, misses**2) + PENALTY * moves @ moves, gradient

        zeros = np.zeros(start.size + len(self.hours))
        return factors(
            scipy.optimize.minimize(objective, zeros, jac=True, options={"maxfun": STEPS}, method="L-BFGS-B").x
        )

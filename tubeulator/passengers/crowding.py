"""Passengers' response to a change in crowding, solved to a stochastic user equilibrium.

The fit already holds the usual day's crowding, so only the change from it is charged. The equilibrium is the least of
a convex function of the change in each link's standing density (Sheffi and Powell's).
"""

import contextlib
from typing import NamedTuple

import numpy as np
import scipy  # which loads `optimize` only when it is used, so the app starts sooner

from tubeulator.passengers.assignment import KEPT_CELLS, ChosenLoads
from tubeulator.passengers.elasticity import load_slopes
from tubeulator.passengers.logit import one_thread
from tubeulator.passengers.trains import NEW, trains_of

MINDED = 0.42  # more for each minute aboard, for each person standing on a square metre (Yap, Wong and Cats, 2023)
RATED_DENSITY, MOST_DENSITY = 4, 7  # people standing on a square metre: in a train's capacity, and at the very most
LEAST_MINUTES = (0.1, 0.4, 0.7, 1.0)  # that one aboard may feel like. The next serves if people would ride in circles
LOOPS_ALLOWED = 5  # times as many as on the usual day
GAP = 1e-4  # of the load
SETTLED_SHARE, NO_GAP = 0.01, 1e-8  # a small change must also lose all but this share of its first gap
MOST_SOLVES = 1000
NEWTON_GAIN = 0.7  # the share of the gap that one of Newton's steps may leave
ACTIVE_SETS, MOST_NEWTON_LINKS = 10, 1500


class Settled(NamedTuple):
    loads: ChosenLoads
    gap: float
    solves: int


class _Close(Exception):
    """The gap is small enough, or the solves are spent."""


class _Circling(Exception):
    """Minutes feel so short that people would ride round and round."""


def standing_density(per_train: np.ndarray, seats: np.ndarray, standing: np.ndarray) -> np.ndarray:
    """People on a square metre. It is 0 where there is no train, no known capacity or no standing room."""
    on_foot = np.nan_to_num(per_train - seats).clip(min=0)
    return np.divide(RATED_DENSITY * on_foot, standing, out=np.zeros(on_foot.shape), where=standing > 0)


class Crowding:
    """One hour's, on the links that have trains and standing room. Its variable is the change in their density."""

    def __init__(
        self, plain: ChosenLoads, trains: np.ndarray, usual_per_train: np.ndarray, least: float = LEAST_MINUTES[0]
    ) -> None:
        """`trains` is [links], and `usual_per_train` is by the links of the parent."""
        topology, links = plain.topology, plain.links
        own, parents = trains_of(topology), trains_of(topology.root)
        # A proposal that states a capacity which its parent lacked has changed no train.
        sizes = [(parents.seats[own.in_parent], own.seats), (parents.standing[own.in_parent], own.standing)]
        seats, standing = (np.where(np.isnan(before), now, before) for before, now in sizes)
        usual = standing_density(usual_per_train[own.in_parent], seats, standing) * (own.in_parent != NEW)

        self.plain, self.links = plain, np.flatnonzero(trains * own.standing > 0)
        self.room = (trains * own.standing / RATED_DENSITY)[self.links]  # square metres, on all the hour's trains
        self.unchanged = (trains * own.seats)[self.links] + self.room * usual[self.links]  # the load that feels usual
        self.lowest = np.maximum(-usual[self.links], (least - 1) / MINDED)
        lines, hops = links.line[self.links], links.hop[self.links]
        minutes = [topology.hop_minutes[topology.hops[hop]][line] for line, hop in zip(lines.tolist(), hops.tolist())]
        self.price = MINDED * np.array(minutes) * plain.automaton.conditions.delay[lines]

    def respond(self, change: np.ndarray) -> ChosenLoads:
        """The loads, if people expect that change."""
        minutes = np.zeros(self.plain.links.size)
        minutes[self.links] = self.price * change
        loads = self.plain.crowded(minutes) if change.any() else self.plain
        logit = loads.logit()
        if change.min(initial=0) < 0 and not logit.loops_are_rare(LOOPS_ALLOWED):
            raise _Circling
        return loads.solved(solutions=logit.solutions(loads.demand.destinations))

    def change_of(self, passengers: np.ndarray) -> np.ndarray:
        """The change that these loads make, before it is bounded."""
        return (passengers[self.links] - self.unchanged) / self.room

    def gap(self, change: np.ndarray, passengers: np.ndarray) -> float:
        """The passengers by which the crowding that people expect and that which they make differ, over the load."""
        missed = np.abs(np.maximum(self.change_of(passengers), self.lowest) - change) @ self.room
        return float(missed and missed / passengers.sum())

    def settle(self) -> Settled:
        """Newton's steps are quickest, and L-BFGS-B is sure to finish what they leave."""
        logit, destinations = self.plain.logit(), self.plain.demand.destinations
        kept = list(logit.solutions(destinations)) if logit.graph.size * len(destinations) <= KEPT_CELLS else []
        search = _Search(self, self.plain.solved(solutions=kept))
        with contextlib.suppress(_Close):
            search.check()
            crowded = np.flatnonzero((self.change_of(self.plain.passengers) > self.lowest) | (self.lowest < 0))
            if (
                len(self.links) <= MOST_NEWTON_LINKS
                and (slopes := load_slopes(self.plain, kept, self.links[crowded])) is not None
            ):
                search.by_newton(crowded, slopes)
            search.by_descent()
        return Settled(search.loads, search.gap, search.solves)


class _Search:
    """It keeps the best `change` so far, with its `loads` and `gap`.

    In `units`, the function curves at least as much as a unit sphere does, and just as much where nobody responds.
    """

    def __init__(self, crowding: Crowding, plain: ChosenLoads) -> None:
        self.crowding, self.loads, self.solves = crowding, plain, 1
        self.change, self.units = np.zeros(len(crowding.links)), (crowding.price * crowding.room) ** -0.5
        self.gap = crowding.gap(self.change, plain.passengers)
        self.wanted = max(NO_GAP, min(GAP, SETTLED_SHARE * self.gap))

    def check(self) -> None:
        if self.gap <= self.wanted or self.solves >= MOST_SOLVES:
            raise _Close

    def tried(self, change: np.ndarray) -> ChosenLoads:
        if np.array_equal(change, self.change):
            return self.loads
        loads, self.solves = self.crowding.respond(change), self.solves + 1
        if (gap := self.crowding.gap(change, loads.passengers)) < self.gap:
            self.change, self.loads, self.gap = change, loads, gap
        self.check()
        return loads

    def gradient(self, change: np.ndarray, loads: ChosenLoads) -> np.ndarray:
        return (change - self.crowding.change_of(loads.passengers)) / self.units

    def by_newton(self, crowded: np.ndarray, slopes: np.ndarray) -> None:
        """While each step does well. The curvature is brought up to date by the BFGS rule."""
        crowding, curvature = self.crowding, np.eye(len(self.units))
        minutes = (crowding.price * self.units)[crowded]
        curvature[np.ix_(crowded, crowded)] += minutes[:, None] * slopes * minutes
        gap = np.inf
        while self.gap < NEWTON_GAIN * gap:
            change, gap, gradient = self.change, self.gap, self.gradient(self.change, self.loads)
            step = _bounded_step(curvature, gradient, (crowding.lowest - change) / self.units)
            change = np.maximum(change + step * self.units, crowding.lowest)
            bend, expected = self.gradient(change, self.tried(change)) - gradient, curvature @ step
            if bend @ step > 0:
                curvature += np.outer(bend, bend) / (bend @ step) - np.outer(expected, expected) / (expected @ step)

    def by_descent(self) -> None:
        """Scaled so that the optimiser's first step leads to the crowding that there would be if nobody responded."""
        crowding, start = self.crowding, self.change
        towards = np.maximum(crowding.change_of(self.loads.passengers), crowding.lowest) - start
        step, felt = np.linalg.norm(towards / self.units), np.nan_to_num(self.loads.perceived_minutes)

        def objective(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            loads = self.tried(change := start + scaled * step * self.units)
            lost = np.vdot(loads.demand.journeys, np.nan_to_num(loads.perceived_minutes) - felt)
            value = crowding.price @ ((change - start) * (crowding.unchanged + crowding.room * (change + start) / 2))
            return (value - lost) / step**2, self.gradient(change, loads) / step

        bounds = scipy.optimize.Bounds((crowding.lowest - start) / (step * self.units), np.inf)
        options = {"ftol": 0, "gtol": 0, "maxcor": 30}
        scipy.optimize.minimize(objective, 0 * start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)


def _bounded_step(curvature: np.ndarray, gradient: np.ndarray, least: np.ndarray) -> np.ndarray:
    """To the bottom of a quadratic, with no part below its `least`. Which parts are held there soon settles."""
    held, step = -gradient <= least, least
    with one_thread():
        for _ in range(ACTIVE_SETS):
            step, free = least * held, np.flatnonzero(~held)
            step[free] = np.linalg.solve(curvature[np.ix_(free, free)], -(gradient + curvature @ step)[free])
            if np.array_equal(held, held := np.where(held, gradient + curvature @ step > 0, step < least)):
                break
    return np.maximum(step, least)


def equilibrium(plain: ChosenLoads, trains: np.ndarray, usual_per_train: np.ndarray) -> Settled:
    """Of one hour's loads. The arguments are those of `Crowding`."""
    for least in LEAST_MINUTES[:-1]:
        with contextlib.suppress(_Circling):
            return Crowding(plain, trains, usual_per_train, least).settle()
    return Crowding(plain, trains, usual_per_train, LEAST_MINUTES[-1]).settle()

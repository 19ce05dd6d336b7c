"""Loads over some hours. Each hour is sent by itself, and only its tallies by link are kept."""

from collections.abc import Callable, Iterator
from functools import cache, cached_property, lru_cache, partial
from itertools import groupby

import numpy as np

from tubeulator.network.clock import When
from tubeulator.passengers.assignment import ChosenLoads
from tubeulator.passengers.choice import RouteChoice
from tubeulator.passengers.crowding import GAP, equilibrium
from tubeulator.passengers.defaults import timing_of
from tubeulator.passengers.demand import Basis, Demand
from tubeulator.passengers.loads import Loads
from tubeulator.passengers.trains import Timetable, trains_of
from tubeulator.progress import Progress, unreported
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.disruptions import Disruptions, combined

Carrier = RouteChoice | Callable[[Demand, Disruptions], Loads]  # only route choice responds to trains and crowding


class HourlyLoads(Loads):
    """Its `parts` are the hours of `when` or, if it has none, the day as a whole. Tallies are [parts, links].

    With the `usual` loads of the parent, undisrupted, passengers respond to the change in crowding from those.
    A figure for a pair is the mean over its journeys in the hours in which it has a route.
    """

    def __init__(
        self,
        automaton: Automaton,
        carrier: Carrier,
        demand: Demand,
        when: When,
        disruptions: Disruptions = (),
        usual: "HourlyLoads | None" = None,
        progress: Progress = unreported,
    ) -> None:
        self.timing = timing_of(demand, automaton, when.day) if when.hours else None
        super().__init__(automaton.under(disruptions), self.timing.during(when.hours) if self.timing else demand)
        self.when, self.parts = when, range(len(when.hours) or 1)
        self.is_perceived, trains = isinstance(carrier, RouteChoice), trains_of(self.topology)
        self._timetables = [trains.timetable(when.day, hour) for hour in when.hours or [None]]
        self._routes_by = _routes_by(carrier, self.demand, disruptions)
        running = self.automaton.conditions.running[self.links.line, self.links.hop]
        self.trains = trains.by_hour(when.day)[list(when.hours)] * running
        self.by_hour = np.zeros((len(self.parts), self.links.size))
        self.moves = np.zeros(len(self.link_of_move))
        self.gap, self.solves = 0.0, 0
        self._crowding: dict[int, np.ndarray] = {}
        self._journeys = np.zeros((len(self.parts), 3))  # all of them, those with no route, and those unrouted
        self._alone: Loads | None = None
        responds = when.hours and demand.basis != Basis.EVEN
        for part, loads in self._responding(usual) if usual and responds else self._as_usual():
            self.by_hour[part], self.may_fail = loads.passengers, loads.may_fail
            self.moves += loads.moves
            self._journeys[part] = loads.demand.total, loads.cut_off, loads.unrouted
            self._alone = loads if len(self.parts) == 1 else None
            progress(part + 1, len(self.parts))

    @property
    def has_settled(self) -> bool:
        return self.gap <= GAP

    @property
    def per_train(self) -> np.ndarray:
        """NaN where there is no train, and where journeys are only shares."""
        known = (self.trains > 0) & (self.demand.basis != Basis.EVEN)
        return np.divide(self.by_hour, self.trains, out=np.full(self.trains.shape, np.nan), where=known)

    def at(self, part: int) -> Loads:
        return self._alone or self._routes(part).carrying(self._demand(part))

    @property
    def busy_parts(self) -> list[int]:
        """Those with any journeys."""
        return np.flatnonzero(self._journeys[:, 0]).tolist()

    @property
    def cut_off(self) -> float:
        return float(self._journeys[:, 1].sum())

    @property
    def unrouted(self) -> float:
        return float(self._journeys[:, 2].sum())

    @property
    def arrived(self) -> float:
        return float(self._journeys[:, 0].sum()) - self.cut_off - self.unrouted

    @cached_property
    def minutes(self) -> np.ndarray:
        return self._mean(lambda routes: routes.minutes)

    @cached_property
    def perceived_minutes(self) -> np.ndarray:
        return self._mean(lambda routes: routes.perceived_minutes)

    @cached_property
    def arrives(self) -> np.ndarray:
        return self._mean(lambda routes: routes.arrives) > 0

    @cached_property
    def has_route(self) -> np.ndarray:
        return self._mean(lambda routes: routes.has_route) > 0

    def carry(self, journeys: np.ndarray) -> np.ndarray:
        whole = self.demand.journeys
        share = np.divide(journeys, whole, out=np.zeros(whole.shape), where=whole > 0)
        loads = (each.carry(share * each.demand.journeys) for each in map(self.at, self.busy_parts))
        return sum(loads, np.zeros(len(self.moves)))

    def route_totals(self, values: np.ndarray) -> np.ndarray:
        return np.nan_to_num(self._mean(lambda routes: routes.route_totals(values)))

    def _demand(self, part: int) -> Demand:
        return (
            self.timing.during(self.when.hours[part : part + 1]) if self.timing and len(self.parts) > 1 else self.demand
        )

    def _routes(self, part: int) -> Loads:
        """With the journeys of all the hours."""
        routes = self._routes_by(self._timetables[part])
        if part in self._crowding and isinstance(routes, ChosenLoads):
            return routes.crowded(self._crowding[part])
        return routes

    def _as_usual(self) -> Iterator[tuple[int, Loads]]:
        """Hours that have the same timetable have the same routes, which are worked out once."""
        for timetable, parts in groupby(self.parts, self._timetables.__getitem__):
            if busy := [part for part in parts if self._demand(part).total]:
                yield from zip(busy, self._routes_by(timetable).carrying_each(map(self._demand, busy), len(busy)))

    def _responding(self, usual: "HourlyLoads") -> Iterator[tuple[int, Loads]]:
        usual_per_train = usual.per_train
        for part in self.parts:
            if (demand := self._demand(part)).total:
                plain = self._routes_by(self._timetables[part]).carrying(demand)
                assert isinstance(plain, ChosenLoads)
                loads, gap, solves = equilibrium(plain, self.trains[part], usual_per_train[part])
                self.gap, self.solves = max(self.gap, gap), self.solves + solves
                if loads.crowding is not None:
                    self._crowding[part] = loads.crowding
                yield part, loads

    def _mean(self, figure: Callable[[Loads], np.ndarray]) -> np.ndarray:
        mean, figure_of = PairMean(self.demand.journeys.shape), lru_cache(1)(figure)
        for part in self.busy_parts:
            mean.add(figure_of(self._alone or self._routes(part)), self._demand(part).journeys)
        return mean.figures


class PairMean:
    """Of a figure for each pair, over the journeys for which it is a number."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._total, self._journeys = np.zeros(shape), np.zeros(shape)

    def add(self, figures: np.ndarray, journeys: np.ndarray) -> None:
        self._total += np.nan_to_num(figures) * journeys
        self._journeys += ~np.isnan(figures) * journeys

    @property
    def figures(self) -> np.ndarray:
        return np.divide(self._total, self._journeys, out=np.full(self._total.shape, np.nan), where=self._journeys > 0)


def _routes_by(carrier: Carrier, demand: Demand, disruptions: Disruptions) -> Callable[[Timetable], Loads]:
    """Route choice is solved again when it is wanted, but another router's search is too slow for that."""
    trains = trains_of(demand.topology)

    def stopped(timetable: Timetable) -> Disruptions:
        return combined([*disruptions, *trains.idle(timetable)])

    if isinstance(carrier, RouteChoice):
        return lru_cache(1)(lambda timetable: ChosenLoads(carrier.by(timetable), demand, stopped(timetable)))
    searched = cache(partial(carrier, demand))
    return lambda timetable: searched(stopped(timetable))

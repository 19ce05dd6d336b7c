"""Trips grouped by the stops at which they call, with their running times."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tubeulator.errors import FeedError
from tubeulator.network.geometry import distance_metres
from tubeulator.network.gtfs.hourly import Departures
from tubeulator.network.gtfs.options import ALL_DAY, DAY_SECONDS, DAYTIME, Hours
from tubeulator.network.gtfs.report import ImportReport
from tubeulator.network.gtfs.stop_times import calls_by_trip
from tubeulator.network.gtfs.stops import Stops
from tubeulator.network.gtfs.tables import Feed, fault
from tubeulator.network.gtfs.trips import Trips
from tubeulator.text.wording import counted

_LONGEST_TRIP_DAYS = 6  # keeps every hop within the network format's range


class Timed(NamedTuple):
    """One trip, with its first run's times if it is a template in frequencies.txt."""

    start: float  # seconds after midnight at its first call
    end: float  # and at its last
    trip: str
    block: str
    repeats: np.ndarray | tuple[float] = (0,)  # seconds from the first run to each


@dataclass(eq=False)
class Pattern:
    route: str
    stops: list[str]  # without those that the train only passes
    access: list[int]
    runs: int
    departures: np.ndarray  # seconds at each stop, summed over the runs
    stands: np.ndarray | None = None  # likewise
    trips: list[Timed] = field(default_factory=list)

    def times_at(self, position: int, arriving: bool) -> np.ndarray:
        """Of its runs, if each keeps the pattern's mean pace."""
        stand = self.stands[position] if arriving and self.stands is not None else 0
        offset = (self.departures[position] - stand - self.departures[0]) / self.runs
        return np.array([trip.start + repeat for trip in self.trips for repeat in trip.repeats]) + offset


class _FaultyTrip(Exception):
    def __init__(self, calls: np.ndarray, position: int | np.integer, column: str, problem: str) -> None:
        super().__init__(fault("stop_times.txt", calls["row"][position], column, problem))


def read_patterns(
    feed: Feed, trips: Trips, stops: Stops, report: ImportReport, hours: Hours | None = None
) -> tuple[list[Pattern], Departures]:
    """Of the trips that set off within the hours or, if there are none, of the rest. The departures are of them all.

    An empty run, which nobody may board or leave, is a pattern with no stops: it still interrupts its block.
    """
    window = hours or DAYTIME
    inside, outside = _Patterns(trips, stops), _Patterns(trips, stops)
    distances: dict[bytes, np.ndarray] = {}
    departures, faults = Departures(), []
    empty_runs = []
    usable = interpolated = 0
    for calls in calls_by_trip(feed, trips, stops, report):
        try:
            calls = _without_repeated_rows(calls)
            if np.count_nonzero(calls["access"]) < 2:
                if len(calls) > 1 and not calls["access"].any() and not np.isnan(start := calls["departure"][0]):
                    trip = calls["trip"][0]
                    timed = Timed(float(start), float(start), trips.ids[trip], trips.blocks[trip])
                    empty_runs.append(Pattern(trips.routes[trip], [], [], 1, np.zeros(0), trips=[timed]))
                continue
            times = _departures(calls)
        except _FaultyTrip as error:
            faults.append(str(error))
            continue
        if (blank := np.isnan(times)).any():
            if (path := calls["stop"].tobytes()) not in distances:
                distances[path] = _distances_along(calls, stops)
            times[blank] = np.interp(distances[path][blank], distances[path][~blank], times[~blank])
            interpolated += 1
        trip = calls["trip"][0]
        starts = trips.departures.get(trips.ids[trip], calls["departure"][:1])
        calling = calls["access"] > 0
        departures.add(trips.routes[trip], calls["stop"][calling], times[calling], starts)
        if (within := window.include(starts)).any():
            inside.add(calls, times, starts[within])
        else:
            outside.add(calls, times, starts)
        usable += 1

    if faults:
        report.tolerate(len(faults), len(faults) + usable, "trip", faults[0])
    if not usable:
        raise FeedError(f"In stop_times.txt, no trip_id that runs on {trips.day} calls at two stops.")
    if too_short := len(trips.ids) - usable - len(faults):
        report.dropped.append(f"Dropped {counted(too_short, 'trip')} with under two calls in stop_times.txt.")
    if interpolated:
        report.warnings.append(f"Interpolated blank times by distance on {counted(interpolated, 'trip')}.")
    if not inside.count and hours:
        raise FeedError(f"On {trips.day}, no trip sets off from {hours}. Choose other --hours.")
    if inside.count and outside.count:
        report.dropped.append(f"Dropped {counted(outside.count, 'trip')} outside {window}; --hours chooses others.")
    report.hours = window if inside.count else ALL_DAY
    return [*(inside if inside.count else outside).by_calls.values(), *empty_runs], departures


def hours_of_service(patterns: list[Pattern], window: Hours) -> float:
    """How much of the window has trains setting off, counted in whole hours from its start."""
    starts = np.concatenate([pattern.times_at(0, arriving=False) for pattern in patterns])
    return min(len(np.unique((starts - window.start) % DAY_SECONDS // 3600)), window.length / 3600)


class _Patterns:
    def __init__(self, trips: Trips, stops: Stops) -> None:
        self.trips, self.stops, self.count = trips, stops, 0
        self.by_calls: dict[tuple[str, bytes, bytes], Pattern] = {}

    def add(self, calls: np.ndarray, times: np.ndarray, starts: np.ndarray) -> None:
        runs = len(starts)
        trips, trip, calling = self.trips, calls["trip"][0], calls["access"] > 0
        called, access = calls["stop"][calling], calls["access"][calling]
        if (key := (trips.routes[trip], called.tobytes(), access.tobytes())) not in self.by_calls:
            ids, zeros = [self.stops.ids[stop] for stop in called], np.zeros(len(called))
            self.by_calls[key] = Pattern(trips.routes[trip], ids, access.tolist(), 0, zeros, zeros.copy())
        pattern = self.by_calls[key]
        # A stand that is negative, or outlasts the hop before it, is a slip in the arrival time.
        stands = np.nan_to_num(calls["departure"] - calls["arrival"]) % DAY_SECONDS
        stands = np.where(stands <= np.diff(times, prepend=0), stands, 0)
        stands[[0, -1]] = 0
        pattern.runs += runs
        pattern.departures += runs * times[calling]
        pattern.stands += runs * stands[calling]
        start, end = (times[calling][[0, -1]] + starts[0]).tolist()
        repeats = starts - starts[0] if runs > 1 else (0,)
        pattern.trips.append(Timed(start, end, trips.ids[trip], trips.blocks[trip], repeats))
        self.count += 1


def _without_repeated_rows(calls: np.ndarray) -> np.ndarray:
    repeated = calls["sequence"][1:] == calls["sequence"][:-1]
    if not repeated.any():
        return calls
    for position in np.flatnonzero(repeated) + 1:
        pair = calls[position - 1 : position + 1]
        columns = ("stop", "arrival", "departure", "access")
        if not all(np.array_equal(pair[column][0], pair[column][1], equal_nan=True) for column in columns):
            problem = f"{pair['sequence'][0]} is used twice in one trip"
            raise _FaultyTrip(calls, position, "stop_sequence", problem)
    return calls[np.append(True, ~repeated)]


def _departures(calls: np.ndarray) -> np.ndarray:
    """Seconds since the start of the trip, or NaN."""
    times = calls["departure"].astype(np.float64)
    times[-1] = calls["arrival"][-1]  # nobody sits through the layover at a terminus
    for position, column in ((0, "departure_time"), (-1, "arrival_time")):
        if np.isnan(times[position]):
            raise _FaultyTrip(calls, position, column, "the first and last stops of a trip need a time")
    timed = np.flatnonzero(~np.isnan(times))
    steps = np.diff(times[timed])
    if steps.min() < 0:
        steps[steps < -DAY_SECONDS / 2] += DAY_SECONDS  # 00:01 written for 24:01
        if steps.min() < 0:
            position = timed[np.argmax(steps < 0) + 1]
            column = "arrival_time" if position == len(calls) - 1 else "departure_time"
            raise _FaultyTrip(calls, position, column, "the time is earlier than at the stop before")
    times[0], times[timed[1:]] = 0, steps.cumsum()
    if times[-1] > _LONGEST_TRIP_DAYS * DAY_SECONDS:
        raise _FaultyTrip(calls, -1, "arrival_time", f"the trip takes over {_LONGEST_TRIP_DAYS} days")
    return times


def _distances_along(calls: np.ndarray, stops: Stops) -> np.ndarray:
    ids = [stops.ids[stop] for stop in calls["stop"]]
    located = [i for i, stop in enumerate(ids) if stops.is_located(stop)]
    if len(located) < 2:
        return np.arange(len(ids))
    # Interpolation needs rising distances, even between two stops at one spot.
    steps = [max(distance_metres(stops.place(ids[a]), stops.place(ids[b])), 1) for a, b in pairwise(located)]
    hops = np.full(len(ids) - 1, sum(steps) / (located[-1] - located[0]))  # where nothing better is known
    for (a, b), metres in zip(pairwise(located), steps):
        hops[a:b] = metres / (b - a)
    return np.cumsum([0, *hops])

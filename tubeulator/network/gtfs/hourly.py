"""Each line's trains by the hour. They are counted over the whole day, whichever trips gave the minutes."""

import datetime
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from tubeulator.network.clock import HOURS, Day
from tubeulator.network.gtfs.stops import Stops
from tubeulator.network.schema import HourlyTrains, Line, Service, Station
from tubeulator.network.services import hourly_records

_DAYS: dict[int, Day] = {5: "saturday", 6: "sunday"}


class Departures:
    """By route and stops: [stops, hours], the trains that leave each stop in each hour of the clock."""

    def __init__(self) -> None:
        self.counts: dict[tuple[str, tuple[int, ...]], np.ndarray] = {}

    def add(self, route: str, stops: np.ndarray, times: np.ndarray, starts: np.ndarray) -> None:
        """`times` are the seconds from each of the `starts` to each stop."""
        if (key := (route, tuple(stops.tolist()))) not in self.counts:
            self.counts[key] = np.zeros((len(stops), HOURS), np.int32)
        hours = ((starts[:, None] + times) // 3600 % HOURS).astype(int)
        np.add.at(self.counts[key], (np.broadcast_to(np.arange(len(stops)), hours.shape), hours), 1)


def hourly_trains(
    departures: Departures,
    services: Sequence[Service],
    stops: Stops,
    station_of: Mapping[str, Station],
    line_of: Mapping[str, Line],
    day: datetime.date,
) -> tuple[HourlyTrains, ...]:
    """A train's calls at stations that its line does not otherwise serve, as at night, are passed over."""
    served: dict[str, set[str]] = defaultdict(set)
    for service in services:
        served[service.line].update(service.stops)
    # A platform that is used only outside the chosen hours belongs to the station of its fellows.
    by_parent = {stops.lineage(stop)[-1].id: station.id for stop, station in station_of.items()}
    totals: dict[tuple[str, str, str], np.ndarray] = defaultdict(lambda: np.zeros(HOURS))
    any_line: dict[tuple[str, str], np.ndarray] = defaultdict(lambda: np.zeros(HOURS))
    for (route, called), counts in departures.counts.items():
        line = line_of[route].id if route in line_of else ""
        ids = (stops.ids[stop] for stop in called)
        stations = (station_of[s].id if s in station_of else by_parent.get(stops.lineage(s)[-1].id) for s in ids)
        calls = [(station, row) for station, row in zip(stations, counts) if station]
        for (start, row), (end, _) in pairwise(calls):
            any_line[start, end] += row
        for (start, row), (end, _) in pairwise(call for call in calls if call[0] in served[line]):
            totals[line, start, end] += row
    _stand_in(totals, any_line, services)
    return hourly_records(services, _DAYS.get(day.weekday(), "weekday"), totals)


def _stand_in(
    totals: dict[tuple[str, str, str], np.ndarray],
    any_line: Mapping[tuple[str, str], np.ndarray],
    services: Sequence[Service],
) -> None:
    """When only another route runs a hop, as at night, its trains count as those of the hop's busiest line."""
    own = defaultdict(list)
    for key in dict.fromkeys((service.line, *hop) for service in services for hop in pairwise(service.stops)):
        if key in totals:
            own[key[1:]].append(totals[key])
    for hop in own.keys() & any_line.keys():
        max(own[hop], key=np.sum)[:] += any_line[hop] * (sum(own[hop]) == 0)

"""What transfers.txt and pathways.txt say about changing between the network's lines."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

import numpy as np

from tubeulator.errors import FeedError
from tubeulator.network.geometry import estimated_walk_minutes
from tubeulator.network.gtfs.options import DAY_SECONDS
from tubeulator.network.gtfs.pathways import METRES_A_SECOND, pathway_minutes
from tubeulator.network.gtfs.patterns import Pattern
from tubeulator.network.gtfs.report import ImportReport
from tubeulator.network.gtfs.stops import Stops
from tubeulator.network.gtfs.tables import Feed
from tubeulator.network.gtfs.values import codes, whole_numbers
from tubeulator.network.schema import DEFAULT_CHANGE_MINUTES, Line, Station
from tubeulator.text.wording import counted

Pair = tuple[str, str]
Berth = tuple[str, str]  # a stop and a route, where "" means any route
# Minutes or one of the two values below, for each pair of lines. None where the feed says nothing.
Verdicts = dict[Pair, float | None]
TransferRules = dict[tuple[Berth, Berth], float]

FORBIDDEN = math.inf
UNTIMED = -1.0
SHORTEST_CHANGE = 0.5  # minutes: a published 0 s leaves out stepping across
_HELD = -0.5  # a timed transfer with no time: the second train waits for the first
_TIMED, _NOT_POSSIBLE = 1, 3  # transfer types; higher ones are about staying on board


class Directed(NamedTuple):
    """A change within a station, between trains that go particular ways."""

    station: str
    lines: Pair
    directions: Pair  # the station before, and the one after


class Transfers(dict[Pair, Verdicts]):
    """For each ordered pair of stations that the feed mentions, a station with itself included."""

    def __init__(self) -> None:
        self.quicker: dict[Directed, float] = {}  # than the verdict for the two lines, which is their longest


@dataclass(eq=False)
class _Calls:
    """Of one route at one stop."""

    stop: str
    references: list[Berth]  # every way in which a row can refer to them, most specific first
    before: set[str] = field(default_factory=set)  # stations
    after: set[str] = field(default_factory=set)
    arriving: list[tuple[Pattern, int]] = field(default_factory=list)
    leaving: list[tuple[Pattern, int]] = field(default_factory=list)


def read_transfers(
    feed: Feed,
    stops: Stops,
    patterns: Iterable[Pattern],
    station_of: Mapping[str, Station],
    line_of: Mapping[str, Line],
    report: ImportReport,
) -> Transfers:
    patterns = list(patterns)
    station_ids = {member.id: station.id for stop, station in station_of.items() for member in stops.lineage(stop)}
    calls: dict[str, dict[str, list[_Calls]]] = defaultdict(lambda: defaultdict(list))  # by station and line
    for (stop, route), each in sorted(_calls_by_berth(patterns, stops, station_of).items()):
        calls[station_of[stop].id][line_of[route].id].append(each)
    rules, occasional = _read_rules(feed, stops, station_ids, patterns, report)
    on_foot = pathway_minutes(feed, stops, station_of.keys(), report)

    transfers = Transfers()
    mentioned = [*((source[0], target[0]) for source, target in [*rules, *occasional]), *on_foot]
    for start, end in sorted({(station_ids[source], station_ids[target]) for source, target in mentioned}):
        transfers[start, end] = {}
        for (from_line, sources), (to_line, targets) in product(
            sorted(calls[start].items()), sorted(calls[end].items())
        ):
            verdicts = {
                (a, b): _verdict(
                    rules, occasional, on_foot, a, b, _least_walk(stops.metres(a.stop, b.stop), start == end)
                )
                for a, b in product(sources, targets)
            }
            transfers[start, end][from_line, to_line] = longest = _combine(verdicts, start == end)
            for directions, minutes in _by_directions(verdicts).items() if start == end else ():
                if minutes < (DEFAULT_CHANGE_MINUTES if longest in (None, UNTIMED) else longest):  # type: ignore[operator]
                    transfers.quicker[Directed(start, (from_line, to_line), directions)] = minutes
    return transfers


def _calls_by_berth(
    patterns: Sequence[Pattern], stops: Stops, station_of: Mapping[str, Station]
) -> dict[Berth, _Calls]:
    found: dict[Berth, _Calls] = {}
    for pattern in patterns:
        stations = [station_of[stop].id for stop in pattern.stops]
        for i, stop in enumerate(pattern.stops):
            if (stop, pattern.route) not in found:
                references = [(place.id, route) for route in (pattern.route, "") for place in stops.lineage(stop)]
                found[stop, pattern.route] = _Calls(stop, references)
            calls = found[stop, pattern.route]
            if before := next((station for station in reversed(stations[:i]) if station != stations[i]), None):
                calls.before.add(before)
                calls.arriving.append((pattern, i))
            if after := next((station for station in stations[i:] if station != stations[i]), None):
                calls.after.add(after)
                calls.leaving.append((pattern, i))
    return found


def _read_rules(
    feed: Feed, stops: Stops, in_use: Collection[str], patterns: Sequence[Pattern], report: ImportReport
) -> tuple[TransferRules, TransferRules]:
    """The rules for most trains, and apart from them the timed transfers that only a few trains make.

    A timed transfer between two trips stands for their routes. Other rows about trips are too particular.
    """
    route_of = {trip.trip: pattern.route for pattern in patterns for trip in pattern.trips}
    table = feed.table("transfers.txt")
    types = codes(table, "transfer_type", range(6), blank=0)
    by_trip = (table["from_trip_id"] != "") | (table["to_trip_id"] != "")
    held = (types == _TIMED) & table["from_trip_id"].isin(list(route_of)) & table["to_trip_id"].isin(list(route_of))
    general = table.where((~by_trip | held) & (types <= _NOT_POSSIBLE))
    if ignored := int((types <= _NOT_POSSIBLE).sum()) - len(general):
        report.dropped.append(f"Dropped {counted(ignored, 'row')} of transfers.txt about particular trips.")
    for column in ("from_stop_id", "to_stop_id"):
        if strays := general.where(~general[column].isin(stops.ids)):
            problem = strays.first_fault(column, "is not in stops.txt")
            report.dropped.append(f"Dropped {counted(len(strays), 'row')} of transfers.txt. The first: {problem}")
            general = general.where(general[column].isin(stops.ids))

    used = general.where(general["from_stop_id"].isin(list(in_use)) & general["to_stop_id"].isin(list(in_use)))
    seconds = whole_numbers(used, "min_transfer_time", blank=-1)
    if too_long := used.where(seconds > DAY_SECONDS):
        raise FeedError(too_long.first_fault("min_transfer_time", "seconds is more than a day"))
    rules: TransferRules = {}
    for_trips: TransferRules = {}
    feeders = defaultdict(set)
    sources, targets = (
        zip(used[f"{end}_stop_id"], map(route_of.get, used[f"{end}_trip_id"], used[f"{end}_route_id"]))
        for end in ("from", "to")
    )
    kinds = codes(used, "transfer_type", range(6), blank=0)
    keys: list[tuple[Berth, Berth]] = list(zip(sources, targets))  # type: ignore[arg-type]
    for key, kind, time, trip in zip(keys, kinds, seconds.tolist(), used["from_trip_id"]):
        verdict = UNTIMED if time < 0 else round(time / 60, 1)
        verdict = FORBIDDEN if kind == _NOT_POSSIBLE else _HELD if kind == _TIMED and time <= 0 else verdict
        found = for_trips if trip else rules
        found[key] = max(verdict, found.get(key, verdict))
        feeders[key].add(trip)
    arriving = _arriving_runs(patterns, stops) if for_trips else {}
    for key in list(for_trips):
        runs = arriving.get(key[0], {})
        if 2 * sum(runs.get(trip, 0) for trip in feeders[key]) > sum(runs.values()):
            verdict = for_trips.pop(key)
            rules[key] = max(verdict, rules.get(key, verdict))
    return rules, for_trips


def _arriving_runs(patterns: Sequence[Pattern], stops: Stops) -> dict[Berth, dict[str, int]]:
    """The runs of each trip that brings passengers to a berth."""
    arriving: dict[Berth, dict[str, int]] = defaultdict(dict)
    for pattern in patterns:
        runs = {trip.trip: len(trip.repeats) for trip in pattern.trips}
        for place in {place.id for stop in pattern.stops[1:] for place in stops.lineage(stop)}:
            arriving[place, pattern.route] |= runs
    return arriving


def _least_walk(metres: float, within_station: bool) -> float:
    """In minutes. Stations a few steps apart have no gates or streets between them."""
    straight = metres / METRES_A_SECOND / 60
    return round(straight if within_station else min(estimated_walk_minutes(metres), 2 * straight), 1)


def _verdict(
    rules: TransferRules,
    occasional: TransferRules,
    on_foot: Mapping[Pair, float],
    source: _Calls,
    target: _Calls,
    least_walk: float,
) -> float | None:
    """The most specific row decides. If it says nothing of the time, a more general row or a pathway may."""
    found = _applying(rules, source, target)
    pathway = on_foot.get((source.stop, target.stop))
    if all(each == UNTIMED for each in found):
        found = _applying(occasional, source, target) + found
    if found[:1] == [_HELD] and (wait := _real_wait(source, target)) != UNTIMED:
        return max(wait, least_walk if pathway is None else pathway)
    if found[:1] == [FORBIDDEN]:
        return FORBIDDEN
    minutes = next((each for each in found if 0 <= each < FORBIDDEN), pathway)
    return max(minutes, SHORTEST_CHANGE) if minutes is not None else UNTIMED if found else None


def _applying(rules: TransferRules, source: _Calls, target: _Calls) -> list[float]:
    """Most specific first."""
    keys = [key for key in product(source.references, target.references) if key in rules]
    return [rules[key] for key in sorted(keys, key=lambda key: (not key[0][1]) + (not key[1][1]))]


def _real_wait(source: _Calls, target: _Calls) -> float:
    """The median, for the passengers of each train, until the next one leaves."""
    arrivals, departures = (
        np.sort(np.concatenate([[], *(pattern.times_at(i, arriving) for pattern, i in calls)]))
        for calls, arriving in ((source.arriving, True), (target.leaving, False))
    )
    if source is target or not len(departures) or not len(arrivals := arrivals[arrivals <= departures[-1]]):
        return UNTIMED
    waits = departures[departures.searchsorted(arrivals)] - arrivals
    return max(round(float(np.median(waits)) / 60, 1), SHORTEST_CHANGE)


def _combine(verdicts: Mapping[tuple[_Calls, _Calls], float | None], within_station: bool) -> float | None:
    """Over the platforms and directions of two lines: forbidden if all are, or else the longest time.

    Within a station, platforms of which nothing is said take the usual time.
    """
    if all(verdict == FORBIDDEN for verdict in verdicts.values()):
        return FORBIDDEN
    longest = max((each for each in verdicts.values() if each is not None and each < FORBIDDEN), default=None)
    unsaid = (
        each in (None, UNTIMED) and a.stop != b.stop and a.before and b.after for (a, b), each in verdicts.items()
    )
    return (
        UNTIMED
        if within_station and longest is not None and longest < DEFAULT_CHANGE_MINUTES and any(unsaid)
        else longest
    )


def _by_directions(verdicts: Mapping[tuple[_Calls, _Calls], float | None]) -> dict[Pair, float]:
    """The longest time for each way in and way out."""
    longest: dict[Pair, float] = {}
    for (source, target), verdict in verdicts.items():
        minutes = DEFAULT_CHANGE_MINUTES if verdict is None or verdict == UNTIMED else verdict
        for directions in product(source.before, target.after):
            longest[directions] = max(minutes, longest.get(directions, 0))
    return {directions: minutes for directions, minutes in longest.items() if directions[0] != directions[1]}

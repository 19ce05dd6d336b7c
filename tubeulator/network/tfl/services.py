"""The services that really run, and their minutes per hop."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise, takewhile
from typing import Any

import numpy as np

from tubeulator.network.clock import DAYTIME_HOURS, HOURS
from tubeulator.network.geometry import distance_metres
from tubeulator.network.schema import Station
from tubeulator.network.services import longest_patterns, runs_within, trains_per_hour

Pattern = tuple[str, ...]
HopMinutes = dict[tuple[str, str], float]

MIN_DAYTIME_TRAINS = 8
MIN_HOP_MINUTES = 0.5
# The Overground's source has hops of a minute, which no train achieves from departure to departure.
MIN_OVERGROUND_HOP_MINUTES = 2.0
# It leaves out the stand at each station on two lines. Stratford to Richmond sums to 44 minutes, and the Weaver runs
# at 43 km/h where the others make 30 to 34. The Lioness has it: its times match the Bakerloo's, on the same rails.
LINES_WITHOUT_STANDS = ("mildmay", "weaver")
STAND_MINUTES = 0.6  # what makes Stratford to Richmond the hour that it takes
# A handful of peak Elizabeth line trains use Liverpool Street's main-line platforms and skip Whitechapel.
RARE_TERMINI = {"elizabeth": "910GLIVST"}
SUB_SURFACE_LINES = ("circle", "district", "hammersmith-city", "metropolitan")


def listed_patterns(sequence: dict[str, Any]) -> list[Pattern]:
    return [tuple(route["naptanIds"]) for route in sequence["orderedLineRoutes"]]


def timetabled_services(timetables: dict[str, Any], sequence: dict[str, Any]) -> tuple[list[Pattern], HopMinutes]:
    """A line's dependable weekday patterns, and each hop's mean time from departure to departure."""
    daytime: Counter[Pattern] = Counter()
    hop_times = defaultdict(list)
    for stops, times, hour in _trains(timetables):
        # Piccadilly trains call at Turnham Green only outside the daytime.
        daytime[stops] += hour in DAYTIME_HOURS
        for hop, (left, next_left) in zip(pairwise(stops), pairwise(times)):
            hop_times[hop].append(next_left - left)
    minutes = {hop: max(MIN_HOP_MINUTES, round(float(np.mean(times)), 1)) for hop, times in hop_times.items()}

    def trains(stretch: Pattern) -> int:
        return sum(count for pattern, count in daytime.items() if runs_within(stretch, pattern))

    def dependable(pattern: Pattern) -> bool:
        """Trains that differ only in their terminus count together: Amersham's and Chesham's."""
        trunk_trains = max(trains(pattern[1:]), trains(pattern[:-1])) if len(pattern) > 3 else 0
        on_trunk = trunk_trains >= MIN_DAYTIME_TRAINS and 2 * trains(pattern) >= MIN_DAYTIME_TRAINS
        return on_trunk or trains(pattern) >= MIN_DAYTIME_TRAINS

    kept = list(filter(dependable, daytime))
    # A ride that is direct one way is direct the other, if any daytime train makes it: Morden to Edgware.
    kept += [pattern for pattern in daytime if daytime[pattern] and any(runs_within(pattern[::-1], k) for k in kept)]
    # A terminus keeps its best service however thin it is: Kensington (Olympia).
    for listed in listed_patterns(sequence):
        if not any(listed[0] in pattern for pattern in kept):
            kept += [pattern for pattern, _ in daytime.most_common() if pattern[0] == listed[0]][:1]
    kept = longest_patterns(kept)

    # Timetables start at termini, so they miss a shuttle's way back: Woodford to Hainault.
    listed_hops = {hop for listed in listed_patterns(sequence) for hop in pairwise(listed)}
    missing = listed_hops - {hop for pattern in kept for hop in pairwise(pattern)}
    for pattern in list(kept):
        back = pattern[::-1]
        if set(pairwise(back)) <= listed_hops and set(pairwise(back)) & missing:
            kept.append(back)
            missing -= set(pairwise(back))
            for start, end in pairwise(back):
                minutes.setdefault((start, end), minutes[end, start])
    return longest_patterns(kept), minutes


def counted_trains(
    timetables: dict[str, Any], patterns: list[Pattern], station_of: dict[str, str]
) -> list[tuple[float, ...]]:
    """Daytime trains per hour on each hop of a line's patterns, which are by station."""
    listed = Counter(
        tuple(station_of[stop] for stop in stops) for stops, _, hour in _trains(timetables) if hour in DAYTIME_HOURS
    )
    passing: Counter[Pattern] = Counter()
    for stops, trains in listed.items():
        # A timetable from part-way along the line lists the trains that pass there again.
        own = takewhile(lambda ahead: ahead not in listed, (stops[hop:] for hop in range(1, len(stops) - 1)))
        passing.update(dict.fromkeys([stops, *own], trains))
    counts = trains_per_hour(patterns, {ahead: trains / len(DAYTIME_HOURS) for ahead, trains in passing.items()})

    # Trains that set off part-way along are in no timetable, but as many run each way.
    totals: dict[tuple[str, str], float] = defaultdict(float)
    for stops, by_hop in zip(patterns, counts):
        for hop, count in zip(pairwise(stops), by_hop):
            totals[hop] += count
    return [
        tuple(round(count * max(1, totals[b, a] / totals[a, b]), 2) for (a, b), count in zip(pairwise(stops), by_hop))
        for stops, by_hop in zip(patterns, counts)
    ]


def passing_trains(
    timetables: dict[str, Any], station_of: dict[str, str], day: str
) -> dict[tuple[str, str], np.ndarray]:
    """[hours] for each hop, on the day with which a schedule's name begins."""
    passing: dict[tuple[str, str], np.ndarray] = defaultdict(lambda: np.zeros(HOURS))
    for stops, times, _ in _trains(timetables, day):
        for (start, end), time in zip(pairwise(stops), times):
            passing[station_of.get(start, start), station_of.get(end, end)][int(time // 60) % HOURS] += 1
    return dict(passing)


def listed_services(
    sequence: dict[str, Any], published: dict[str, float], stations: dict[str, Station]
) -> tuple[list[Pattern], HopMinutes, list[tuple[str, str]]]:
    """Patterns and times for a line with no timetable, and the hops whose time is an estimate."""
    rare = RARE_TERMINI.get(sequence["lineId"])
    patterns = [pattern for pattern in listed_patterns(sequence) if rare not in pattern]
    hops = sorted({hop for pattern in patterns for hop in pairwise(pattern)})
    minutes = {hop: published[key] for hop in hops if (key := "|".join(sorted(hop))) in published}
    metres = {hop: distance_metres(stations[hop[0]], stations[hop[1]]) for hop in hops}
    estimated = [hop for hop in hops if hop not in minutes]
    if estimated:
        fit = np.polyfit([metres[hop] for hop in minutes], list(minutes.values()), 1)
        minutes |= {hop: round(float(np.polyval(fit, metres[hop])), 1) for hop in estimated}
    if sequence["lineId"] in LINES_WITHOUT_STANDS:
        minutes = {hop: round(running + STAND_MINUTES, 1) for hop, running in minutes.items()}
    if sequence["mode"] == "overground":
        too_fast = [hop for hop in hops if minutes[hop] < MIN_OVERGROUND_HOP_MINUTES]
        minutes |= dict.fromkeys(too_fast, MIN_OVERGROUND_HOP_MINUTES)
        estimated = sorted({*estimated, *too_fast})
    return patterns, minutes, estimated


def pooled_on_shared_track(minutes_of: dict[str, HopMinutes]) -> dict[str, HopMinutes]:
    """One time per hop for the lines that use the same rails: they differ only by the timetable's rounding."""
    times = defaultdict(list)
    for line in SUB_SURFACE_LINES:
        for hop, minutes in minutes_of[line].items():
            times[hop].append(minutes)
    return {line: {hop: round(float(np.mean(times[hop])), 1) for hop in minutes_of[line]} for line in SUB_SURFACE_LINES}


def _trains(timetables: dict[str, Any], day: str = "Monday") -> Iterator[tuple[Pattern, list[float], int]]:
    """Each train's stops, its departure from each in minutes after midnight, and the hour at which it sets off."""
    for response in timetables["timetables"].values():
        if "timetable" not in response:  # TfL asked which direction was meant
            continue
        first_stop = response["timetable"]["departureStopId"]
        for route in response["timetable"]["routes"]:
            calls = {str(p["id"]): _departures(first_stop, p["intervals"]) for p in route["stationIntervals"]}
            for schedule in route["schedules"]:
                if schedule["name"].startswith(day):
                    for journey in schedule["knownJourneys"]:
                        (stops, times), hour = calls[str(journey["intervalId"])], int(journey["hour"])
                        yield stops, [60 * hour + int(journey["minute"]) + time for time in times], hour


def _departures(first_stop: str, intervals: list[dict[str, Any]]) -> tuple[Pattern, list[float]]:
    stops, times = [first_stop], [0.0]
    for interval in intervals:
        if interval["stopId"] == stops[-1]:  # listed twice: arrival, then departure
            times[-1] = interval["timeToArrival"]
        else:
            stops.append(interval["stopId"])
            times.append(interval["timeToArrival"])
    return tuple(stops), times

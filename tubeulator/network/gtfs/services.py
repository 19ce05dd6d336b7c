"""Reducing a day's patterns to a few services for each line."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from tubeulator.network.gtfs.patterns import Pattern
from tubeulator.network.gtfs.report import ImportReport
from tubeulator.network.gtfs.stop_times import ALIGHT, BOARD
from tubeulator.network.schema import Line, Service, Station
from tubeulator.network.services import longest_patterns, trains_per_hour
from tubeulator.text.wording import counted

Calls = tuple[tuple[str, int], ...]  # station and access

UNTIMED_HOP_MINUTES = 0.5  # where a timetable in whole minutes shows no time passing
RARE_RUNS = 4
RARE_SHARE = 0.05


@dataclass(frozen=True)
class Working:
    """A pattern, by station instead of by stop."""

    route: str
    calls: Calls
    runs: int
    seconds: list[float]  # of each hop, from departure to arrival, summed over the runs
    stands: Sequence[float] = ()  # before each hop, likewise
    first_own_hop: int = 0  # before which its runs are also those of another working

    @property
    def hops(self) -> list[tuple[str, str]]:
        return list(pairwise(_stations(self.calls)))


def by_station(pattern: Pattern, station_of: Mapping[str, Station]) -> Working:
    """Two calls in a row at one station, as where a train reverses, become one."""
    calls: list[tuple[str, int]] = []
    arrivals: list[float] = []
    departures: list[float] = []
    stands = [0.0] * len(pattern.stops) if pattern.stands is None else pattern.stands.tolist()
    for stop, access, time, stand in zip(pattern.stops, pattern.access, pattern.departures.tolist(), stands):
        station = station_of[stop].id
        if calls and calls[-1][0] == station:
            calls[-1], departures[-1] = (station, calls[-1][1] | access), time
        else:
            calls.append((station, access))
            arrivals.append(time - stand)
            departures.append(time)
    # Nobody alights at the start or boards at the end. Ignoring those bars lets short workings match.
    calls[0] = (calls[0][0], calls[0][1] | ALIGHT)
    calls[-1] = (calls[-1][0], calls[-1][1] | BOARD)
    running = [arrival - departure for departure, arrival in zip(departures, arrivals[1:])]
    standing = [departure - arrival for arrival, departure in zip(arrivals[1:-1], departures[1:])]
    return Working(pattern.route, tuple(calls), pattern.runs, running, [0, *standing])


def is_rare(runs: int, line_runs: int) -> bool:
    return runs <= min(RARE_RUNS, RARE_SHARE * line_runs)


def build_services(
    workings: Sequence[Working],
    line_of: Mapping[str, Line],
    no_changing: Collection[str],
    hours: float,
    report: ImportReport,
) -> tuple[Service, ...]:
    """`no_changing` holds the stations at which some change of train is forbidden. The runs take `hours`."""
    by_line = defaultdict(list)
    for working in workings:
        by_line[line_of[working.route].id].append(working)
    services: list[Service] = []
    rare = short = 0
    for line, members in sorted(by_line.items()):
        runs: Counter[Calls] = Counter()
        for working in members:
            runs[working.calls] += working.runs
        needed = _without_oddities(runs, no_changing)
        longest = longest_patterns(needed)
        rare += len(runs) - len(needed)
        short += len(needed) - len(longest)
        minutes = {hop: mean or UNTIMED_HOP_MINUTES for hop, mean in _mean_minutes(members, standing=False).items()}
        stands = _mean_minutes(members, standing=True)
        trains = trains_per_hour(list(map(_stations, longest)), _departures(members, hours))
        services += (_service(line, calls, minutes, stands, each) for calls, each in zip(longest, trains))
    if short:
        report.merged.append(f"Merged {counted(short, 'short working')} into longer services.")
    if rare:
        report.dropped.append(f"Dropped {counted(rare, 'rare calling pattern')}, losing no station or connection.")
    return tuple(services)


def _stations(calls: Calls) -> tuple[str, ...]:
    return tuple(station for station, _ in calls)


def _departures(workings: Sequence[Working], hours: float) -> dict[tuple[str, ...], float]:
    runs: Counter[tuple[str, ...]] = Counter()
    for working in workings:
        stops = _stations(working.calls)
        runs.update({stops[hop:]: working.runs for hop in range(working.first_own_hop, len(stops) - 1)})
    return {ahead: count / hours for ahead, count in runs.items()}


def _mean_minutes(workings: Sequence[Working], standing: bool) -> dict[tuple[str, str], float]:
    """On each hop, or standing before it among the trains that do not start there."""
    seconds: dict[tuple[str, str], float] = defaultdict(float)
    runs: Counter[tuple[str, str]] = Counter()
    for working in workings:
        for hop, total in zip(working.hops[1:], working.stands[1:]) if standing else zip(working.hops, working.seconds):
            seconds[hop] += total
            runs[hop] += working.runs
    return {hop: round(seconds[hop] / runs[hop] / 60, 1) for hop in runs}


def _without_oddities(runs: Counter[Calls], no_changing: Collection[str]) -> list[Calls]:
    """A rare pattern goes if the line's commoner ones can take a passenger over each of its hops."""
    total = runs.total()
    kept: list[Calls] = []
    boardings: dict[str, list[tuple[dict[str, int], int]]] = defaultdict(list)

    def can_ride(start: str, end: str) -> bool:
        return any(last_exit.get(end, -1) > position for last_exit, position in boardings[start])

    for calls in sorted(runs, key=lambda calls: (-runs[calls], -len(calls), calls)):
        stations = _stations(calls)
        replaceable = is_rare(runs[calls], total) and not any(station in no_changing for station in stations[1:-1])
        if replaceable and all(can_ride(*hop) for hop in pairwise(stations)):
            continue
        kept.append(calls)
        last_exit = {station: i for i, (station, access) in enumerate(calls) if access & ALIGHT}
        for position, (station, access) in enumerate(calls):
            if access & BOARD:
                boardings[station].append((last_exit, position))
    return kept


def _service(
    line: str,
    calls: Calls,
    minutes: Mapping[tuple[str, str], float],
    stands: Mapping[tuple[str, str], float],
    trains: tuple[float, ...],
) -> Service:
    stops = _stations(calls)
    standing = (0, *(stands.get(hop, 0) for hop in pairwise(stops[1:])), 0)
    return Service(
        line=line,
        stops=stops,
        minutes=tuple(minutes[hop] for hop in pairwise(stops)),
        no_boarding=tuple(i for i, (_, access) in enumerate(calls) if not access & BOARD),
        no_alighting=tuple(i for i, (_, access) in enumerate(calls) if not access & ALIGHT),
        stands=standing if any(standing) else (),
        trains_per_hour=trains,
    )

"""What transfers.txt says about changing between the network's lines."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import product

from tubeulator.errors import FeedError
from tubeulator.network.gtfs.patterns import Pattern
from tubeulator.network.gtfs.report import ImportReport, counted
from tubeulator.network.gtfs.stops import Stops
from tubeulator.network.gtfs.tables import Feed
from tubeulator.network.gtfs.values import DAY_SECONDS, codes, whole_numbers
from tubeulator.network.schema import Line, Station

Pair = tuple[str, str]
Berth = tuple[str, str]  # a stop and a route, where "" means any route
# Minutes or one of the two values below, for each pair of lines. None where the feed says nothing.
Verdicts = dict[Pair, float | None]

FORBIDDEN = math.inf
UNTIMED = -1.0
_NOT_POSSIBLE = 3  # higher types are about staying on board


def read_transfers(
    feed: Feed,
    stops: Stops,
    patterns: Iterable[Pattern],
    station_of: Mapping[str, Station],
    line_of: Mapping[str, Line],
    report: ImportReport,
) -> dict[Pair, Verdicts]:
    """Verdicts for each ordered pair of stations that the file mentions, a station with itself included."""
    routes_at = defaultdict(set)
    for pattern in patterns:
        for stop in pattern.stops:
            routes_at[stop].add(pattern.route)
    station_ids: dict[str, str] = {}
    berths: dict[str, dict[str, list[list[Berth]]]] = defaultdict(lambda: defaultdict(list))
    for stop, routes in routes_at.items():
        lineage = [member.id for member in stops.lineage(stop)]
        station_ids |= dict.fromkeys(lineage, station_of[stop].id)
        for route in routes:
            # Every way in which a row can refer to this route at this stop, most specific first.
            references = [(place, named) for named in (route, "") for place in lineage]
            berths[station_of[stop].id][line_of[route].id].append(references)

    rules = _read_rules(feed, stops, station_ids, report)
    transfers = {}
    for start, end in sorted({(station_ids[source[0]], station_ids[target[0]]) for source, target in rules}):
        transfers[start, end] = {
            (from_line, to_line): _combine([_verdict(rules, *pair) for pair in product(sources, targets)])
            for from_line, sources in sorted(berths[start].items())
            for to_line, targets in sorted(berths[end].items())
        }
    return transfers


def _read_rules(
    feed: Feed, stops: Stops, in_use: Mapping[str, str], report: ImportReport
) -> dict[tuple[Berth, Berth], float]:
    table = feed.table("transfers.txt")
    by_trip = (table["from_trip_id"] != "") | (table["to_trip_id"] != "")
    general = table.where(~by_trip & (codes(table, "transfer_type", range(6), blank=0) <= _NOT_POSSIBLE))
    if ignored := len(table) - len(general):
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
    rules: dict[tuple[Berth, Berth], float] = {}
    sources = zip(used["from_stop_id"], used["from_route_id"])
    targets = zip(used["to_stop_id"], used["to_route_id"])
    types = codes(used, "transfer_type", range(6), blank=0)
    for key, kind, time in zip(zip(sources, targets), types, seconds.tolist()):
        verdict = FORBIDDEN if kind == _NOT_POSSIBLE else UNTIMED if time < 0 else round(time / 60, 1)
        rules[key] = max(verdict, rules.get(key, verdict))
    return rules


def _verdict(
    rules: Mapping[tuple[Berth, Berth], float], sources: Sequence[Berth], targets: Sequence[Berth]
) -> float | None:
    """The most specific row decides. If it has no time, a more general row may supply one."""
    keys = [key for key in product(sources, targets) if key in rules]
    keys.sort(key=lambda key: (not key[0][1]) + (not key[1][1]))
    if not keys:
        return None
    if rules[keys[0]] != UNTIMED:
        return rules[keys[0]]
    return next((rules[key] for key in keys if UNTIMED < rules[key] < FORBIDDEN), UNTIMED)


def _combine(verdicts: Sequence[float | None]) -> float | None:
    """Over the platforms and directions of two lines: forbidden if all are, or else the longest time."""
    if all(verdict == FORBIDDEN for verdict in verdicts):
        return FORBIDDEN
    return max((verdict for verdict in verdicts if verdict is not None and verdict < FORBIDDEN), default=None)

"""The steps of an import, in order."""

import datetime
from collections import defaultdict
from pathlib import Path

from pydantic import ValidationError

from tubeulator.errors import FeedError
from tubeulator.files.storage import first_problem
from tubeulator.network.gtfs.connections import report_connections
from tubeulator.network.gtfs.hourly import hourly_trains
from tubeulator.network.gtfs.interchanges import add_long_interchanges, build_changes, build_walks, nearby_pairs
from tubeulator.network.gtfs.lines import Hops, merge_routes
from tubeulator.network.gtfs.options import DAY_SECONDS, GtfsOptions, Hours, slug
from tubeulator.network.gtfs.patterns import hours_of_service, read_patterns
from tubeulator.network.gtfs.positions import Platforms, guess_positions
from tubeulator.network.gtfs.report import ImportReport, examples
from tubeulator.network.gtfs.routes import read_routes
from tubeulator.network.gtfs.services import build_services, by_station
from tubeulator.network.gtfs.source import open_feed
from tubeulator.network.gtfs.stations import merge_stops, name_stations
from tubeulator.network.gtfs.stops import Stops
from tubeulator.network.gtfs.tables import WEEKDAYS, Feed
from tubeulator.network.gtfs.through_running import find_throughs, throughs_in_use
from tubeulator.network.gtfs.transfers import FORBIDDEN, read_transfers
from tubeulator.network.gtfs.trips import read_trips
from tubeulator.network.schema import Network
from tubeulator.text.wording import counted

_DEFAULT_OPTIONS = GtfsOptions()


def import_gtfs(feed: Path, options: GtfsOptions = _DEFAULT_OPTIONS) -> tuple[Network, ImportReport]:
    """The network of one service day in a zip or a folder. Nothing is written."""
    report = ImportReport()
    path = Path(feed)
    try:
        with open_feed(path) as files:
            name = slug(options.name or path.resolve().stem) or "network"
            network = _build(Feed(files, options.encoding, report), name, options, report)
    except ValidationError as error:
        raise FeedError(f"{path.name} does not give a valid network: {first_problem(error)}.") from error
    except MemoryError as error:
        raise FeedError(f"There is not enough memory for {path.name}. Choose fewer --route-types.") from error
    _summarise(network, report)
    return network, report


def _build(feed: Feed, name: str, options: GtfsOptions, report: ImportReport) -> Network:
    routes, all_routes = read_routes(feed, options.route_types, report)
    stops = Stops(feed)
    trips = read_trips(feed, routes, all_routes, options.day, report, stops)
    report.day = trips.day
    patterns, departures = read_patterns(feed, trips, stops, report, options.hours)
    empty_runs = [trip for pattern in patterns if not pattern.stops for trip in pattern.trips]
    guess_positions(stops, (pattern.stops for pattern in patterns), report)
    operators = [routes[pattern.route].agency for pattern in patterns]
    station_of = merge_stops(stops, (pattern.stops for pattern in patterns), report, operators)

    # A pattern that never leaves its station carries nobody anywhere.
    patterns = [pattern for pattern in patterns if len({station_of[stop].id for stop in pattern.stops}) > 1]
    if not patterns:
        raise FeedError(f"In stop_times.txt, no trip_id that runs on {trips.day} calls at two different stations.")
    station_of = {stop: station_of[stop] for pattern in patterns for stop in pattern.stops}
    workings = {pattern: by_station(pattern, station_of) for pattern in patterns}
    hops: dict[str, Hops] = defaultdict(set)
    for working in workings.values():
        hops[working.route].update(working.hops)
    line_of, plain_line_names = merge_routes(routes, hops, report)

    transfers = read_transfers(feed, stops, patterns, station_of, line_of, report)
    no_changing = {a for (a, b), verdicts in transfers.items() if a == b and FORBIDDEN in verdicts.values()}
    by_id = {station.id: station for station in station_of.values()}
    stations = list(by_id.values())
    platforms = Platforms.in_use(stops, station_of)
    throughs, extensions = find_throughs(feed, workings, by_id, line_of, platforms, empty_runs)
    hours = hours_of_service(patterns, report.hours)
    services = build_services([*workings.values(), *extensions], line_of, no_changing, hours, report)
    parentless = {stop for stop in station_of if not stops.has_station(stop)}
    nearby = nearby_pairs(stations, options.walk_metres, parentless, platforms)
    walks = build_walks(stations, services, nearby, transfers, platforms)
    walks = add_long_interchanges(stations, services, walks, options.walk_metres, transfers, platforms)

    agencies = sorted({routes[route].agency for route in line_of} - {""})
    return Network(
        name=name,
        title=agencies[0] if len(agencies) == 1 else options.name or name,
        credit=f"GTFS timetable data from {examples(agencies, 10) or name}.",
        notes=(f"Times are averages over the timetable of {_spelled(trips.day, report.hours)}.",),
        stations=name_stations(stations, services, plain_line_names, report),
        lines=tuple(sorted(set(line_of.values()), key=lambda line: line.id)),
        services=services,
        changes=build_changes(services, walks, transfers, transfers.quicker),
        walks=walks,
        throughs=throughs_in_use(throughs, services, report),
        hourly_trains=hourly_trains(departures, services, stops, station_of, line_of, trips.day),
    )


def _spelled(day: datetime.date, hours: Hours) -> str:
    return f"{WEEKDAYS[day.weekday()].title()} {day.isoformat()}" + (f", {hours}" if hours.length < DAY_SECONDS else "")


def _summarise(network: Network, report: ImportReport) -> None:
    assert report.day is not None
    estimated = sum(walk.estimated for walk in network.walks)
    report.kept += [
        f"Kept {counted(len(network.stations), 'station')}, {counted(len(network.lines), 'line')} and "
        f"{counted(len(network.services), 'service')} from the timetable of {_spelled(report.day, report.hours)}.",
        f"Kept {counted(len(network.changes), 'change rule')} and "
        f"{counted(len(network.walks) - estimated, 'timed walk')} from the feed, "
        f"and estimated {counted(estimated, 'walk')} from distance, counting each direction.",
    ]
    report_connections(network, report)

"""Puts the parts of a London network together."""

import csv
import json
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from typing import Any

import shapely
from shapely.geometry import shape

from tubeulator.errors import FeedError
from tubeulator.network.schema import Network, Service
from tubeulator.network.services import longest_patterns
from tubeulator.network.tfl.elizabeth import elizabeth_changes
from tubeulator.network.tfl.hourly import with_hours
from tubeulator.network.tfl.interchanges import RAIL_WALKS, TUBE_WALKS, read_interchanges, short_walks
from tubeulator.network.tfl.services import (
    STAND_MINUTES,
    counted_trains,
    listed_services,
    passing_trains,
    pooled_on_shared_track,
    timetabled_services,
)
from tubeulator.network.tfl.stations import RAIL_LINES, TUBE_LINES, read_stations

CREDIT = (
    "Powered by TfL Open Data. Contains OS data © Crown copyright and database rights 2016 "
    "and Geomni UK Map data © and database rights [2019]."
)
RAIL_LIMITS = (
    "This network has the Tube, DLR, Elizabeth line and Overground, and no National Rail or trams.",
    "Overground hops take at least 2 minutes. The Mildmay's and the Weaver's include an estimated stand of "
    f"{STAND_MINUTES * 60:.0f} seconds at each station, which the source leaves out.",
    "Changes to and from the Elizabeth line are estimates: TfL's figures are older than the line.",
)
# A line's first longest service defines its direction 0, which shows in the ids of the leg models' candidates.
FIRST_ORIGINS = {"metropolitan": "940GZZLUAMS"}
UNTIMETABLED_MODES = ("overground", "elizabeth-line")


def import_tfl(folder: Path, all_rail: bool = False) -> Network:
    """The Tube or, with `all_rail`, the Tube, DLR, Elizabeth line and Overground.

    A folder called `numbat` beside it gives the trains by the hour, and their capacities.
    """
    try:
        return _build(folder, all_rail)
    except OSError as error:
        raise FeedError(f"Cannot read {error.filename}: {error.strerror}.") from error
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise FeedError(f"The files in {folder} are not laid out as TfL's are: {error!r}.") from error


def _build(folder: Path, all_rail: bool) -> Network:
    lines = RAIL_LINES if all_rail else TUBE_LINES
    sequences = _read_json(folder / "route_sequences.json")
    stations, station_of = read_stations(sequences, lines)
    by_id = {station.id: station for station in stations}
    by_stop = {stop: by_id[station] for stop, station in station_of.items()}

    patterns_of, minutes_of, notes = {}, {}, list(RAIL_LIMITS if all_rail else ())
    trains_of: dict[tuple[str, tuple[str, ...]], tuple[float, ...]] = {}
    saturdays = {}
    for line in lines:
        sequence, timetables = sequences[line.id], None
        if sequence["mode"] in UNTIMETABLED_MODES:
            published = _read_json(folder / "hop_minutes.json")["lines"][line.id]["hops"]
            patterns, minutes, estimated = listed_services(sequence, published, by_stop)
            notes += [
                f"The {line.name} line's time between {by_stop[a].name} and {by_stop[b].name} is an estimate."
                for a, b in estimated
                if a < b
            ]
        else:
            timetables = _read_json(folder / "timetables" / f"{line.id}.json")
            patterns, minutes = timetabled_services(timetables, sequence)
        patterns_of[line.id] = longest_patterns(tuple(station_of[s] for s in stops) for stops in patterns)
        if timetables:
            counts = counted_trains(timetables, patterns_of[line.id], station_of)
            trains_of |= {(line.id, stops): trains for stops, trains in zip(patterns_of[line.id], counts)}
            saturdays[line.id] = passing_trains(timetables, station_of, "Saturday")
        minutes_of[line.id] = {(station_of[a], station_of[b]): time for (a, b), time in minutes.items()}
    minutes_of |= pooled_on_shared_track(minutes_of)

    services = []
    lines_at: dict[str, set[str]] = defaultdict(set)
    for line in lines:
        first = FIRST_ORIGINS.get(line.id)
        for stops in sorted(patterns_of[line.id], key=lambda stops: stops[0] != first):
            times = tuple(minutes_of[line.id][hop] for hop in pairwise(stops))
            trains = trains_of.get((line.id, stops), ())
            services.append(Service(line=line.id, stops=stops, minutes=times, trains_per_hour=trains))
            for stop in stops:
                lines_at[stop].add(line.id)

    walk_names = [*TUBE_WALKS, *([*RAIL_WALKS, *short_walks(stations, lines_at)] if all_rail else [])]
    with (folder / "interchange_minutes.csv").open(encoding="utf-8-sig", newline="") as file:
        changes, walks = read_interchanges(csv.DictReader(file), stations, lines, lines_at, walk_names)
    if all_rail:
        changes += elizabeth_changes(stations, lines_at)
    network = Network(
        name="london-rail" if all_rail else "london",
        title="London rail, no National Rail" if all_rail else "London Underground",
        credit=CREDIT,
        notes=tuple(notes),
        stations=tuple(stations),
        lines=lines,
        services=tuple(services),
        changes=tuple(changes),
        walks=tuple(walks),
        water=_coarse_outlines(_read_json(folder / "thames.geojson")),
    )
    by_hour = folder.resolve().parent / "numbat"
    return with_hours(network, by_hour, saturdays) if by_hour.is_dir() else network


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise FeedError(f"{path} is not valid JSON: {error}.") from error


def _coarse_outlines(river: dict[str, Any]) -> tuple[tuple[tuple[float, float], ...], ...]:
    """The river as a few outlines good to about 40 m. The source is cut at every bridge and map tile."""
    tiles = [shape(feature["geometry"]).buffer(0.0006) for feature in river["features"]]
    merged = shapely.union_all(tiles).buffer(-0.0005).simplify(0.0004)
    return tuple(
        tuple((round(lon, 4), round(lat, 4)) for lon, lat in part.exterior.coords)
        for part in shapely.get_parts(merged)
        if part.area > 1e-5
    )

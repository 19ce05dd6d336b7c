"""Where stations are: the platforms that walks are measured between, and a guess for those with no position."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise, product

from tubeulator.network.geometry import distance_metres, pairs_within
from tubeulator.network.gtfs.report import ImportReport, examples
from tubeulator.network.gtfs.stops import Stops, matching_name
from tubeulator.network.schema import Station
from tubeulator.text.wording import counted

Point = tuple[float, float]  # latitude and longitude

_SPARE_STEP_DEGREES = 0.01


class Platforms:
    """The points of each station, as copies of it. One whose position is only a guess has none."""

    def __init__(self, points: Mapping[str, Sequence[Station]]) -> None:
        self.points = points

    @classmethod
    def at_centres(cls, stations: Iterable[Station]) -> "Platforms":
        return cls({station.id: [station] for station in stations})

    @classmethod
    def in_use(cls, stops: Stops, station_of: Mapping[str, Station]) -> "Platforms":
        points: dict[str, dict[Point, Station]] = {station.id: {} for station in station_of.values()}
        for stop, station in sorted(station_of.items()):
            if platform := stops.platform(stop):
                points[station.id][platform.lat, platform.lon] = platform.model_copy(update={"id": station.id})
        return cls({station: list(distinct.values()) for station, distinct in points.items()})

    def metres(self, a: str, b: str) -> float:
        """Between the nearest platforms of two stations. Infinite if either has no position."""
        return min((distance_metres(*pair) for pair in product(self.points[a], self.points[b])), default=math.inf)

    def within(self, metres: float) -> dict[tuple[str, str], float]:
        """The distance of each pair of stations that is this close, the lower id first."""
        points = [point for station in sorted(self.points) for point in self.points[station]]
        nearest: dict[tuple[str, str], float] = {}
        for i, j in pairs_within(points, metres) if metres and points else ():
            if (pair := (points[i].id, points[j].id))[0] != pair[1]:
                nearest[pair] = min(distance_metres(points[i], points[j]), nearest.get(pair, math.inf))
        return nearest


def guess_positions(stops: Stops, patterns: Iterable[Sequence[str]], report: ImportReport) -> None:
    """Put each place that has no position on its line, so that it can be drawn."""
    paths = sorted({tuple(pattern) for pattern in patterns}, key=lambda path: (-len(path), path))
    places = {stop: stops.place(stop) for path in paths for stop in path}
    known = {place.id: (place.lat, place.lon) for stop, place in places.items() if stops.is_located(stop)}
    if not (lost := {place.id: place.name for place in places.values() if place.id not in known}):
        return
    names = {place.id: matching_name(place.name) for place in places.values()}
    lines = [list(dict.fromkeys(places[stop].id for stop in path)) for path in paths]
    twins = _twins(lines, names)
    corner = min(known.values(), default=(0.0, 0.0))
    lines = [line for line in lines if not known.keys() >= set(line)]
    while lines:
        for place in sorted(lost.keys() - known.keys()):
            if located := twins[place] & known.keys():
                known[place] = known[min(located)]
        line = max(lines, key=lambda line: sum(place in known for place in line))
        if known.keys().isdisjoint(line):
            known[line[0]] = corner = (corner[0] - _SPARE_STEP_DEGREES, corner[1])
        known |= _along(line, known)
        lines = [line for line in lines if not known.keys() >= set(line)]
    for stop, station in places.items():
        if station.id in lost:
            stops.put(stop, *known[station.id])
    report.warnings.append(
        f"Guessed the position of {counted(len(lost), 'stop')} at 0, 0 from the stops before and after, "
        f"and inferred no walk there: {examples(lost.values())}."
    )


def _twins(lines: Sequence[Sequence[str]], names: Mapping[str, str]) -> dict[str, set[str]]:
    """Places with the same name and a neighbour of the same name, such as a stop for each direction."""
    alike = defaultdict(set)
    for line in lines:
        for a, b in pairwise(line):
            alike[names[a], names[b]].add(a)
            alike[names[b], names[a]].add(b)
    twins: dict[str, set[str]] = defaultdict(set)
    for group in alike.values():
        for place in group:
            twins[place] |= group
    return twins


def _along(line: Sequence[str], known: Mapping[str, Point]) -> dict[str, Point]:
    """Evenly between the known places on either side, or else onward from the nearest two."""
    anchors = [i for i, place in enumerate(line) if place in known]
    guesses = {}
    for i in (i for i, place in enumerate(line) if place not in known):
        before, after = [a for a in anchors if a < i], [a for a in anchors if a > i]
        first, *second = [before[-1], after[0]] if before and after else before[-2:] or after[:2]
        lat, lon = known[line[first]]
        north, east = 0.0, _SPARE_STEP_DEGREES
        if second:
            other_lat, other_lon = known[line[second[0]]]
            north = (other_lat - lat) / (second[0] - first)
            east = _wrapped(other_lon - lon) / (second[0] - first)
        lat = min(max(lat + north * (i - first), -90), 90)
        guesses[line[i]] = round(lat, 6), round(_wrapped(lon + east * (i - first)), 6)
    return guesses


def _wrapped(longitude: float) -> float:
    return (longitude + 180) % 360 - 180

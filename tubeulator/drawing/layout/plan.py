"""A layout: points and polylines for a network. True geography, the magnified centre and the diagram are three."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tubeulator.drawing.layout.curves import curve
from tubeulator.drawing.layout.geography import WORLD, Geography, to_degrees
from tubeulator.drawing.layout.lanes import Course, Lanes, lanes_as_listed
from tubeulator.drawing.layout.railway import railway_of, section_of
from tubeulator.network.topology import Hop, Topology

DIAGRAM, MAGNIFIED, GEOGRAPHY = LAYOUTS = ("diagram", "magnified", "geography")

# In ems, like every length in a layout: multiples of the size of the type in which its names fit.
LINE_WIDTH = 0.54
LANE = 0.62
STOP_RADIUS = 0.46
INTERCHANGE_RADIUS = 0.72
RIVER_WIDTH = 1.5
BEND_RADIUS = 2.2
BEND_RADIUS_AT_STATION = 0.7
LONG_WALK, FEW_WALKS = 7, 40
SHORT_HOP = 5.5  # the lower quartile of a map's hops, where that sets the em


class Stroke(NamedTuple):
    line: int
    points: np.ndarray


class Spot(NamedTuple):
    """A disc of a station's mark. Across several lanes, a mark is a row of them."""

    station: int
    at: complex
    line: int | None  # None at an interchange


class Layout:
    """`points` are the stations and then any bends, east and north in ems. A track is a list of them."""

    def __init__(
        self,
        kind: str,
        topology: Topology,
        points: np.ndarray,
        tracks: dict[Hop, tuple[int, ...]] | None = None,
        *,
        origin: Sequence[float] = (WORLD / 2, WORLD / 2),
        em: float = 2**-9,
    ) -> None:
        """`origin` and `em` put the layout on a web map, in its pixels at zoom 0."""
        self.kind = kind
        self.topology = topology
        self.railway = railway_of(topology)
        self.points = points
        self.places: list[complex] = (points @ (1, 1j)).tolist()
        self.tracks: dict[Hop, tuple[int, ...]] = tracks or {section: section for section in self.railway.sections}
        self.origin = np.array(origin)
        self.em = em
        self.courses: list[Course] = [(line, self._through(stations)) for line, stations in self.railway.courses]
        self.lanes: Lanes = lanes_as_listed(self.courses)
        self.water: list[np.ndarray] = []  # outlines
        self.names: list[Name] | None = None  # where each station's name goes, if that is settled in advance
        self._curves: dict[Hop, list[complex]] = {}

    @cached_property
    def world(self) -> np.ndarray:
        """[stations, 2], in a web map's pixels at zoom 0."""
        return self.to_world(self.points[: self.topology.size])

    def to_world(self, points: np.ndarray) -> np.ndarray:
        return self.origin + points * (self.em, -self.em)

    def to_degrees(self, points: np.ndarray) -> np.ndarray:
        return to_degrees(self.to_world(points))

    def corners(self, stops: Sequence[int], line: int | None = None) -> np.ndarray:
        """The track along some stops, unrounded."""
        return self.points[list(self._through(self.railway.passed(tuple(stops), line)))]

    def section_curve(self, a: int, b: int) -> list[complex]:
        """The middle of the track between neighbours, or the straight line between any other two stations."""
        if (a, b) not in self._curves:
            if section_of(a, b) not in self.tracks:
                return [self.places[a], self.places[b]]
            track = self._through((a, b))
            self._curves[a, b] = curve([self.places[point] for point in track], radii=self._radii(track))
        return self._curves[a, b]

    @cached_property
    def strokes(self) -> list[Stroke]:
        """Each line in its lane, with every turn that its trains make drawn once."""
        strokes = []
        for line, passed, cut_start, cut_end in self._undrawn_stretches():
            places = [self.places[point] for point in passed]
            offsets = [self.offset(line, *segment) for segment in pairwise(passed)]
            # A branch starts part of the way along track that is drawn already, short of where that may curve.
            if cut_start:
                places[0] = 0.5 * places[0] + 0.5 * places[1]
            if cut_end:
                places[-1] = 0.5 * places[-1] + 0.5 * places[-2]
            strokes.append(Stroke(line, as_array(curve(places, offsets, self._radii(passed)))))
        return strokes

    @cached_property
    def spots(self) -> list[Spot]:
        """A station is marked across its widest track, on the lanes of the lines that stop there."""
        segments = defaultdict(list)
        for a, b in self.lanes:
            segments[a].append((a, b))
            segments[b].append((b, a))
        spots = []
        for station, here in enumerate(self.places[: self.topology.size]):
            if not segments[station]:
                spots.append(Spot(station, here, None))
                continue
            widest = max(segments[station], key=lambda segment: len(self.lanes[section_of(*segment)]))
            way = self.places[widest[1]] - here
            left = 1j * way / (abs(way) or 1)
            sharing = self.lanes[section_of(*widest)]
            stopping = [line for line in sharing if line in self.topology.lines_at[station]] or sharing
            offsets = [self.offset(line, *widest) for line in stopping]
            if station in self.railway.interchanges:
                reach = [*offsets, *([0.0] if len(segments[station]) > 2 else [])]
                row = np.linspace(min(reach), max(reach), 1 + round(3 * np.ptp(reach) / LANE))
                spots += [Spot(station, here + left * offset, None) for offset in row.tolist()]
            else:
                spots += [Spot(station, here + left * offset, line) for line, offset in zip(stopping, offsets)]
        return spots

    @cached_property
    def drawn_walks(self) -> list[Hop]:
        """A dense centre has a web of walks that were only estimated from distance. Of those, the long are left out."""
        index = self.topology.index
        known = {section_of(index[w.start], index[w.end]) for w in self.topology.network.walks if not w.estimated}
        walks = self.railway.walks
        long = {(a, b) for a, b in walks if abs(self.places[a] - self.places[b]) > LONG_WALK} - known
        return [walk for walk in walks if walk not in long] if len(long) > FEW_WALKS else walks

    def offset(self, line: int, start: int, end: int) -> float:
        """How far to the left of the middle a line runs, going from one point to the next."""
        lanes = self.lanes[section_of(start, end)]
        return LANE * ((len(lanes) - 1) / 2 - lanes.index(line)) * (1 if start < end else -1)

    def _through(self, stations: Sequence[int]) -> tuple[int, ...]:
        points = list(stations[:1])
        for a, b in pairwise(stations):
            points += self.tracks.get(section_of(a, b), section_of(a, b))[:: 1 if a < b else -1][1:]
        return tuple(points)

    def _radii(self, points: Sequence[int]) -> list[float]:
        at_station = BEND_RADIUS_AT_STATION * (self.kind == DIAGRAM)
        return [at_station if point < self.topology.size else BEND_RADIUS for point in points]

    def _undrawn_stretches(self) -> Iterator[tuple[int, tuple[int, ...], bool, bool]]:
        """A line, some points, and whether the first and the last segment are drawn by another stretch too."""
        turns: set[tuple[int, ...]] = set()
        segments: set[tuple[int, Hop]] = set()
        for line, passed in sorted(self.courses, key=lambda course: (-course[0], -len(course[1]))):
            start = 0
            for end in range(1, len(passed)):
                turn = passed[end - 1 : end + 2]
                is_new = len(turn) == 3 and (line, *turn) not in turns
                turns |= {(line, *turn), (line, *turn[::-1])}
                if is_new:
                    continue
                stretch = passed[start : end + 1]
                drawn = [(line, section_of(*segment)) in segments for segment in pairwise(stretch)]
                if drawn != [True]:
                    yield line, stretch, drawn[0], drawn[-1]
                segments.update((line, section_of(*segment)) for segment in pairwise(stretch))
                start = end


class Name(NamedTuple):
    """A station's name as it is set. From `at`, it runs east (1), west (-1) or both ways, and likewise north."""

    text: str
    at: tuple[float, float]
    side: tuple[int, int]


def as_array(places: Sequence[complex] | np.ndarray) -> np.ndarray:
    return np.array(places, dtype=complex).view(float).reshape(-1, 2)


@lru_cache(maxsize=12)
def geographic_layout(topology: Topology, kind: str) -> Layout:
    geography = Geography(topology)
    place = geography.magnified if kind == MAGNIFIED else np.asarray
    stations = place(geography.stations)
    ends = np.array(list(railway_of(topology).sections))
    hops = np.linalg.norm(stations[ends[:, 0]] - stations[ends[:, 1]], axis=1)
    em = max(float(np.quantile(hops, 0.25)) / SHORT_HOP, 1e-4)
    layout = Layout(kind, topology, stations / em, origin=geography.centre.tolist(), em=em)
    layout.water = [place(outline) / em for outline in geography.water]
    return layout

"""The rows that every map of a network shares. They are built, and written as JSON, once."""

import math
import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely
from cachetools import LRUCache, cached

from tubeulator.drawing.layout.plan import (
    DIAGRAM,
    INTERCHANGE_RADIUS,
    LINE_WIDTH,
    LONG_WALK,
    STOP_RADIUS,
    Layout,
    as_array,
)
from tubeulator.drawing.layout.railway import section_of
from tubeulator.drawing.maps.legend import keys_html
from tubeulator.drawing.maps.rows import Polyline, Row, SharedRows
from tubeulator.drawing.maps.scene import EDGE_IN_UNITS, Key, Layer, Unit
from tubeulator.drawing.palette import WALKING, Screen, blend, rgba, visible
from tubeulator.network.topology import Hop, Topology

Place = list[float]  # longitude and latitude

GREYING = 0.5  # of a line's colour, where the network recedes altogether
INTERCHANGE_EDGE = 0.19  # ems
CORE = 0.36  # of a line's width
ALIKE = 30  # the distance in red, green and blue within which two colours look the same
LONG_WALK_STRENGTH = 0.4  # its share of the ink
SAMPLE_STEP = 1.2  # ems
MOST_CURVES = 4096


class Core(NamedTuple):
    """A stripe down the middle of a line, which tells it from others of its colour."""

    is_ink: bool
    dashed: bool


CORES = {1: Core(False, False), 2: Core(True, False), 3: Core(False, True), 4: Core(True, True)}


class Tracks:
    """A layout's stations, and the middle of its track, in degrees."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.stations = places(layout, layout.points[: layout.topology.size])
        self._sections = {section: self._curve(section) for section in layout.tracks}
        self._passed: dict[tuple[int, int, int | None], list[Hop]] = {}
        self._hops = {hop: self._joined(hop) for hop in layout.topology.hops}

    def section(self, a: int, b: int) -> Polyline:
        """Stations that no track joins get a straight line."""
        if (curve := self._sections.get(section_of(a, b))) is None:
            return Polyline([self.stations[a], self.stations[b]])
        return curve if a < b else Polyline(curve[::-1])

    def along(self, stops: Sequence[int]) -> Polyline:
        hops = [self._hops.get(hop) or self.section(*hop) for hop in pairwise(stops)]
        return Polyline.joining(hops) if hops else Polyline([self.stations[stops[0]]])

    def passed(self, start: int, end: int, line: int | None = None) -> list[Hop]:
        """The sections that a hop runs over."""
        if (sections := self._passed.get((start, end, line))) is None:
            sections = [section_of(*each) for each in pairwise(self.layout.railway.passed((start, end), line))]
            if (start, end) in self._hops:  # jumps are too many to keep
                self._passed[start, end, line] = sections
        return sections

    def samples(self, section: Hop) -> np.ndarray:
        """The layout's points at even steps along a section. The middle one is half way."""
        return _samples(tuple(self.layout.section_curve(*section)))

    def middle(self, section: Hop) -> Place:
        samples = self.samples(section)
        return _polyline(self.layout, (complex(*samples[len(samples) // 2].tolist()),))[0]

    def _curve(self, section: Hop) -> Polyline:
        return _polyline(self.layout, tuple(self.layout.section_curve(*section)))

    def _joined(self, hop: Hop) -> Polyline:
        first, *rest = (self.section(*each) for each in pairwise(self.layout.railway.passed(hop)))
        return Polyline([*first, *(place for each in rest for place in each[1:])])


# These two go by the curve itself, since each edit of a proposal makes a new layout of much the same curves.
@lru_cache(maxsize=MOST_CURVES)
def _samples(curve: tuple[complex, ...]) -> np.ndarray:
    along = np.r_[0, np.abs(np.diff(curve)).cumsum()]
    steps = 2 * min(int(along[-1] / SAMPLE_STEP / 2) + 1, 8)
    return as_array(np.asarray(np.interp(np.linspace(0, along[-1], steps + 1), along, curve)))


@cached(LRUCache(MOST_CURVES), lambda layout, curve: (*layout.origin.tolist(), layout.em, curve), threading.Lock())
def _polyline(layout: Layout, curve: tuple[complex, ...]) -> Polyline:
    return Polyline(places(layout, as_array(curve)))


@lru_cache(maxsize=12)
def tracks_of(layout: Layout) -> Tracks:
    return Tracks(layout)


def places(layout: Layout, points: np.ndarray) -> list[Place]:
    return layout.to_degrees(points).round(6).tolist()


def line_colour(topology: Topology, line: int) -> str:
    lines = topology.network.lines
    return lines[line].colour if line < len(lines) else WALKING


def station_tip(topology: Topology, station: int, note: str = "") -> str:
    note = note or ", ".join(topology.line_names[line] for line in sorted(topology.lines_at[station]))
    return "\n".join(filter(None, [topology.name(station), note]))


@lru_cache(maxsize=24)
def network_layers(layout: Layout, dark: bool, strength: float) -> list[Layer]:
    """Water, walks, lines and stations' marks. Below a `strength` of 1 they fade into the paper."""
    screen = Screen(dark=dark)
    paper, ink = rgba(screen.paper), _ink(screen, strength)
    cores, core = defaultdict(list), _unit(layout, CORE * LINE_WIDTH, CORE * 1.7)
    for (line, _), row in zip(layout.strokes, track_rows(layout, dark, strength)):
        if pattern := line_patterns(layout.topology)[line]:
            cores[pattern].append({"path": row["path"]})
    water = rgba(blend(screen.paper, screen.water, strength**0.5))
    return [
        Layer("areas", "water", SharedRows(row | {"fill": water} for row in water_rows(layout))),
        Layer("paths", "footpaths", _walk_rows(layout, screen, strength), _unit(layout, 0.22, 1), dashed=True),
        Layer("paths", "network", track_rows(layout, dark, strength), _unit(layout, LINE_WIDTH, 1.7)),
        *(
            _paths(f"cores-{pattern}", lines, ink if CORES[pattern].is_ink else paper, core)._replace(
                dashed=CORES[pattern].dashed
            )
            for pattern, lines in sorted(cores.items())
        ),
        *mark_layers(layout, dark, strength),
    ]


@lru_cache(maxsize=24)
def mark_layers(layout: Layout, dark: bool, strength: float) -> list[Layer]:
    """The stops and the interchanges. Each row has its `station`."""
    screen = Screen(dark=dark)
    paper, stops, ends = rgba(screen.paper), SharedRows(), defaultdict(list)
    for spot, at in zip(layout.spots, places(layout, as_array([spot.at for spot in layout.spots]))):
        if spot.line is None:
            ends[spot.station].append(at)
        else:
            edge = _faded(layout.topology, spot.line, dark, strength)
            stops.append({"station": spot.station, "at": at, "radius": 1, "fill": paper, "edge": edge})
    # A path of no length is not drawn, so a round mark is a very short one.
    bars = [{"station": s, "path": [row[0], [round(row[-1][0] + 2e-5, 6), row[-1][1]]]} for s, row in ends.items()]
    return [
        Layer("dots", "stops", stops, _unit(layout, STOP_RADIUS / (1 + EDGE_IN_UNITS / 2), 1.3)),
        _paths("interchange-edges", bars, _ink(screen, strength), _unit(layout, 2 * INTERCHANGE_RADIUS, 4.8)),
        _paths("interchanges", bars, paper, _unit(layout, 2 * (INTERCHANGE_RADIUS - INTERCHANGE_EDGE), 3)),
    ]


def _unit(layout: Layout, ems: float, least: float) -> Unit:
    """A diagram is enlarged as a whole. On a true map, streets should show between the lines."""
    return Unit(ems, least, ems * (200 if layout.kind == DIAGRAM else 8))


def _ink(screen: Screen, strength: float) -> list[int]:
    return rgba(blend(screen.paper, screen.ink, strength**1.4))


def _paths(name: str, lines: list[Row], colour: list[int], size: Unit) -> Layer:
    return Layer("paths", name, SharedRows(line | {"colour": colour, "width": 1} for line in lines), size)


def _walk_rows(layout: Layout, screen: Screen, strength: float) -> SharedRows:
    """Those that the layout stretches are pale."""
    rows = SharedRows()
    for a, b in layout.drawn_walks:
        share = LONG_WALK_STRENGTH if abs(layout.places[a] - layout.places[b]) > LONG_WALK else 1
        ink = rgba(blend(screen.paper, screen.ink, share * strength**1.4))
        rows.append({"path": [tracks_of(layout).stations[end] for end in (a, b)], "colour": ink, "width": 1})
    return rows


def water_rows(layout: Layout) -> SharedRows:
    outlines = (shapely.get_coordinates(shapely.LineString(each).simplify(0.02)) for each in layout.water)
    return SharedRows({"outline": places(layout, outline)} for outline in outlines)


@lru_cache(maxsize=12)
def station_rows(layout: Layout) -> SharedRows:
    return SharedRows(
        {"station": station, "at": at, "radius": 1, "tip": station_tip(layout.topology, station)}
        for station, at in enumerate(tracks_of(layout).stations)
    )


@lru_cache(maxsize=12)
def section_rows(layout: Layout) -> SharedRows:
    return SharedRows(section_row(layout, *section) for section in (*layout.tracks, *layout.railway.walks))


@lru_cache(maxsize=12)
def middle_rows(layout: Layout) -> dict[Hop, Row]:
    return {
        (a, b): {"section": [a, b], "at": tracks_of(layout).middle((a, b)), "radius": 1, "tip": _tip(layout, a, b)}
        for a, b in (*layout.tracks, *layout.railway.walks)
    }


@lru_cache(maxsize=12)
def shared_middle_rows(layout: Layout) -> SharedRows:
    return SharedRows(middle_rows(layout).values())


def section_row(layout: Layout, a: int, b: int) -> Row:
    return {"section": [a, b], "path": tracks_of(layout).section(a, b), "width": 7, "tip": _tip(layout, a, b)}


def line_keys(topology: Topology, screen: Screen, lines: Iterable[int] | None = None) -> list[Key]:
    chosen = range(topology.walk_line) if lines is None else lines

    def key(line: int) -> Key:
        name, colour = topology.line_names[line], visible(line_colour(topology, line), screen.dark)
        if not (core := CORES.get(line_patterns(topology)[line])):
            return Key(name, colour)
        return Key(name, colour, 6, core=screen.ink if core.is_ink else screen.paper, dashed_core=core.dashed)

    return list(map(key, chosen))


def legend_html(topology: Topology, screen: Screen, lines: Iterable[int] | None = None) -> str:
    return keys_html(line_keys(topology, screen, lines))


def _tip(layout: Layout, a: int, b: int) -> str:
    topology = layout.topology
    lines = layout.railway.sections.get(section_of(a, b), [topology.walk_line])
    return f"{topology.name(a)} – {topology.name(b)}\n{', '.join(topology.line_names[line] for line in lines)}"


@lru_cache(maxsize=512)
def _faded(topology: Topology, line: int, dark: bool, strength: float) -> list[int]:
    """Opaque, so that lines do not darken where they cross."""
    greyed = blend(visible(line_colour(topology, line), dark), WALKING, GREYING * (1 - strength))
    return rgba(blend(Screen(dark=dark).paper, greyed, strength))


@lru_cache(maxsize=24)
def track_rows(layout: Layout, dark: bool, opacity: float) -> SharedRows:
    return SharedRows(
        {"path": places(layout, points), "colour": _faded(layout.topology, line, dark, opacity), "width": 1}
        for line, points in layout.strokes
    )


@lru_cache(maxsize=12)
def line_patterns(topology: Topology) -> list[int]:
    """By line: which of `CORES` it has, or 0 if it is the first of its colour."""
    colours = [rgba(line.colour) for line in topology.network.lines]
    earlier = (sum(math.dist(colour, other) < ALIKE for other in colours[:i]) for i, colour in enumerate(colours))
    return [count % (len(CORES) + 1) for count in earlier]

"""A proposal's diagram: its parent's, untouched, with the new stations and track laid among it."""

import cmath
import threading
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise

import numpy as np
import shapely
from cachetools import LRUCache, cached
from scipy.spatial import KDTree

from tubeulator.drawing.layout.lettering import box_of
from tubeulator.drawing.layout.plan import DIAGRAM, Layout, as_array
from tubeulator.drawing.layout.railway import railway_of, section_of
from tubeulator.drawing.layout.shapes import BEND_COSTS
from tubeulator.drawing.layout.typesetting import set_names
from tubeulator.drawing.layout.warping import Warp
from tubeulator.network.topology import Topology
from tubeulator.routing.track import stopping_paths

Path = tuple[complex, ...]

HEADINGS = [cmath.rect(1, eighth * cmath.pi / 4) for eighth in range(8)]
# Lengths are in ems, and costs are on the scale of BEND_COSTS.
STEP = 0.5
STRAY, ROOM, CLEARANCE = 6, 4.5, 1.6  # how far a new station may move, and keep from other stations and from track
THROUGH_STATION, ALONG_TRACK, OVER_NAME, LENGTH = 22, 5, 0.8, 0.35  # for each em
AT_STATION = 0.45  # of a bend's cost: a line that never turned there would weave between its stops
ASIDE = (2.0, 4.0, 7.0)


def with_additions(parent: Layout, topology: Topology) -> Layout:
    plan = _Plan(parent, topology)
    plan.split_sections()
    for _, stations in railway_of(topology).courses:
        # Outwards from what is placed already.
        first = next((i for i, station in enumerate(stations) if station in plan.places), 0)
        for way in (stations[first:], stations[first::-1]):
            plan.lay(way)
    for station in range(topology.size):
        plan.place(station, None)
    return plan.layout()


class _Plan:
    def __init__(self, parent: Layout, topology: Topology) -> None:
        self.parent, self.topology, self.warp = parent, topology, Warp(parent)
        self.sections = railway_of(topology).sections
        self.places = dict(enumerate(parent.places[: topology.old_size]))
        self.paths = {
            section: tuple(parent.places[point] for point in track) for section, track in parent.tracks.items()
        }
        self.lanes = {tuple(parent.places[end] for end in segment): lines for segment, lines in parent.lanes.items()}
        self.laid: list[Path] = []
        self._track, self._headings = _samples(list(self.paths.values()))
        boxes = [np.add(box_of(name.text, name.side), name.at * 2) for name in parent.names or ()]
        self._names = shapely.STRtree([shapely.box(*box.tolist()) for box in boxes])
        self._tracks = KDTree(as_array(self._track), balanced_tree=False)

    def split_sections(self) -> None:
        """A new stop lies on the track that was there."""
        for (a, b), passed in stopping_paths(self.topology).items():
            if (a, b) in self.paths and (a, b) not in self.sections and self.places.keys().isdisjoint(passed[1:-1]):
                whole = self.paths.pop((a, b))
                along = np.r_[0, np.abs(np.diff(whole)).cumsum()]
                cuts = np.linspace(0, along[-1], len(passed))
                ends = [whole[0], *map(complex, np.asarray(np.interp(cuts[1:-1], along, whole))), whole[-1]]
                self.places |= dict(zip(passed, ends))
                for i, (start, end) in enumerate(pairwise(passed)):
                    bends = [bend for bend, at in zip(whole, along) if cuts[i] + 1e-6 < at < cuts[i + 1] - 1e-6]
                    self._keep(start, end, piece := (ends[i], *bends, ends[i + 1]))
                    for segment, first in zip(
                        pairwise(piece), range(along.searchsorted(cuts[i] + 1e-6) - 1, len(whole))
                    ):
                        self.lanes[segment] = self._lanes_of(whole[first], whole[first + 1]) or []
        self._index_stations()

    def lay(self, stations: Sequence[int]) -> None:
        self.place(stations[0], None)
        heading = None
        for start, end, after in zip(stations, stations[1:], [*stations[2:], None]):
            self.place(end, start, heading)
            if section_of(start, end) not in self.paths:
                ways = list(_ways(self.places[start], self.places[end]))
                onward = None if after is None else self._wanted(after, end) - self.places[end]
                turns = [AT_STATION * _bend_cost(onward, way[-1] - way[-2]) for way in ways]
                self.laid.append(best := ways[int((self._costs(ways, heading) + turns).argmin())])
                self._keep(start, end, best)
                track, headings = _samples([best])
                self._track, self._headings = np.r_[self._track, track], np.r_[self._headings, headings]
                self._tracks = KDTree(as_array(self._track), balanced_tree=False)
            path = self.paths[section_of(start, end)][:: 1 if start < end else -1]
            heading = path[-1] - path[-2]

    def place(self, station: int, before: int | None, heading: complex | None = None) -> None:
        """Near where it truly lies, clear of the rest, and if it can be, straight on from the stop before."""
        if station in self.places:
            return
        wanted = self._wanted(station, before)
        spots = [wanted, *(wanted + reach * way for reach in (1.5, 3, 4.5, STRAY) for way in HEADINGS)]
        bends = [BEND_COSTS[1] * (before is not None)] * len(spots)
        for way in HEADINGS if before is not None else ():
            reach = ((wanted - (start := self.places[before or 0])) * way.conjugate()).real
            spots += (ahead := [start + way * max(ROOM, reach + more) for more in (0, -1.5, 1.5, 3)])
            bends += [_bend_cost(heading, way) / 2] * len(ahead)
        points = as_array(spots)
        costs = np.array(bends) + 0.6 * (away := np.abs(np.array(spots) - wanted)) + 3 * (away - STRAY).clip(0)
        costs += 6 * (ROOM - self._stations.query(points)[0]).clip(0) + 12 * (
            CLEARANCE - self._tracks.query(points)[0]
        ).clip(0)
        costs[self._names.query(shapely.points(points), "dwithin", 0.8)[0]] += 3
        self.places[station] = spots[int(costs.argmin())]
        self._index_stations()

    def layout(self) -> Layout:
        points, tracks = [self.places[station] for station in range(self.topology.size)], {}
        for section in self.sections:
            bends = self.paths[section][1:-1]
            tracks[section] = (section[0], *range(len(points), len(points) + len(bends)), section[1])
            points += bends
        layout = Layout(DIAGRAM, self.topology, as_array(points), tracks)
        for (a, b), lines in layout.lanes.items():
            before = [line for line in self._lanes_of(points[a], points[b]) or () if line in lines]
            layout.lanes[a, b] = [*before, *(line for line in lines if line not in before)]
        layout.water = self.parent.water
        new = [*(shapely.LineString(as_array(path)) for path in self.laid)]
        new += shapely.points(as_array(points[self.topology.old_size : self.topology.size])).tolist()
        in_the_way = set(self._names.query(np.array(new, object), "dwithin", 0.5)[1].tolist())
        in_the_way |= {end for _, hop in self.topology.own_track for end in hop}  # whose marks may have grown
        settled = {station: name for station, name in enumerate(self.parent.names or ()) if station not in in_the_way}
        layout.names = set_names(layout, settled)
        return layout

    def _wanted(self, station: int, before: int | None) -> complex:
        """Stops that are truly too close to draw push each other onwards, or the line would double back."""
        if station in self.places or before is None:
            return self.places[station] if station in self.places else self._true(station)
        true, start = self._true(station), self.places[before]
        way = cmath.rect(1, cmath.phase(true - self._true(before)))
        step = (true - start) * way.conjugate()
        return true if step.real > max(ROOM, 2 * abs(step.imag)) else start + max(ROOM, step.real) * way

    def _true(self, station: int) -> complex:
        return self.warp.drawn(self.topology.stations[station].lat, self.topology.stations[station].lon)

    def _all_so_far(self, ways: list[Path], heading: complex | None) -> Hashable:
        new_places = [*self.places.values()][self.topology.old_size :]
        return self.parent, tuple(self.laid), tuple(new_places), ways[0], heading

    @cached(LRUCache(256), _all_so_far, threading.Lock())  # each stop that is added lays the whole line again
    def _costs(self, ways: list[Path], heading: complex | None) -> np.ndarray:
        samples = [_samples([way]) for way in ways]
        owner = np.repeat(np.arange(len(ways)), [len(each[0]) for each in samples])
        points, headings = np.concatenate(samples, axis=1)
        to_station = self._stations.query(as_array(points), distance_upper_bound=CLEARANCE)[0]
        to_track, nearest = self._tracks.query(as_array(points), distance_upper_bound=CLEARANCE)
        from_ends = np.minimum(*(np.abs(points - end) for end in (ways[0][0], ways[0][-1])))
        is_parallel = np.abs((headings * self._headings.take(nearest, mode="clip").conj()).real) > 0.9
        costs = LENGTH + THROUGH_STATION * (CLEARANCE - to_station).clip(0) * (to_station < from_ends - 1e-6)
        costs += ALONG_TRACK * (CLEARANCE - to_track).clip(0) * is_parallel
        costs[self._names.query(shapely.points(as_array(points)))[0]] += OVER_NAME
        legs = [np.diff(way).tolist() for way in ways]
        bends = [
            AT_STATION * _bend_cost(heading, each[0])
            + sum(map(_bend_cost, each, each[1:]))
            + sum(abs(leg) < 1.5 for leg in each)
            for each in legs
        ]
        return STEP * np.bincount(owner, costs) + bends

    def _keep(self, start: int, end: int, path: Path) -> None:
        self.paths[section_of(start, end)] = path if start < end else path[::-1]

    def _lanes_of(self, start: complex, end: complex) -> list[int] | None:
        return self.lanes.get((start, end)) or self.lanes.get((end, start), [])[::-1]

    def _index_stations(self) -> None:
        self._stations = KDTree(as_array(list(self.places.values())))


def _ways(start: complex, end: complex) -> Iterator[Path]:
    """At multiples of 45 degrees: straight, with one bend or two, and bowed out to either side."""
    eighth = int(cmath.phase(end - start) // (cmath.pi / 4))
    near = [HEADINGS[(eighth + turn) % 8] for turn in range(-1, 3)]
    for first, second in ((near[1], near[2]), (near[2], near[1])):
        a, b = _legs(end - start, first, second)
        for share in (1, 0.75, 0.5, 0.25):
            yield _without_stubs(start, start + share * a, start + share * a + b, end)
    for out in (way * reach for way in near for reach in ASIDE):
        for lead, tail in ((out, 0), (0, out)):
            rest = int(cmath.phase(end - start - out) // (cmath.pi / 4))
            for legs in ((a_b := _legs(end - start - out, HEADINGS[rest % 8], HEADINGS[(rest + 1) % 8])), a_b[::-1]):
                yield _without_stubs(start, start + lead, start + lead + legs[0], end - tail, end)


def _legs(whole: complex, first: complex, second: complex) -> tuple[complex, complex]:
    """The steps in two directions that add up to the whole."""
    along = (whole * second.conjugate()).imag / (first * second.conjugate()).imag
    return along * first, whole - along * first


def _without_stubs(*points: complex) -> Path:
    inner = [b for a, b in pairwise(points[:-1]) if abs(b - a) > 1e-6 and abs(b - points[-1]) > 1e-6]
    kept = [points[0], *inner, points[-1]]
    return (kept[0], *(b for a, b, c in zip(kept, kept[1:], kept[2:]) if _bend_cost(b - a, c - b)), kept[-1])


def _bend_cost(before: complex | None, after: complex) -> float:
    return BEND_COSTS[round(abs(cmath.phase(after / before)) / (cmath.pi / 4))] if before else 0.0


def _samples(paths: list[Path]) -> tuple[np.ndarray, np.ndarray]:
    """Points at even steps, and the heading at each."""
    start, end = np.array([segment for path in paths for segment in pairwise(path)]).T
    counts = np.ceil(np.abs(end - start) / STEP).clip(1).astype(int)
    segment = np.repeat(np.arange(len(counts)), counts)
    share = (np.arange(len(segment)) - (counts.cumsum() - counts)[segment] + 0.5) / counts[segment]
    return start[segment] + share * (end - start)[segment], np.exp(1j * np.angle(end - start))[segment]

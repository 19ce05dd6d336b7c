"""Where a network's stations, water and tracks lie on a map: in true geography, or with the centre magnified."""

import math
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely

from tubeulator.network.topology import Hop, Topology

WORLD = 512  # pixels round the Earth at zoom 0
KNEE_SHARE = 1 / 6  # of the median station's distance from the centre: about 1.5 km in London


class Track(NamedTuple):
    line: int
    stations: list[int]
    lane: float  # widths to the right of the middle of the lines that share these hops


class Layout:
    """Magnified, a distance r from the median junction becomes log(1 + r / knee), so its directions are kept."""

    def __init__(self, topology: Topology, magnified: bool) -> None:
        self.topology, self.magnified = topology, magnified
        degrees = np.array([(station.lon, station.lat) for station in topology.stations])
        true = to_world(degrees)
        junctions = [len(neighbours) > 2 for neighbours in topology.neighbours]
        self._centre = np.median(true[junctions] if any(junctions) else true, axis=0)
        self._typical = max(float(np.median(np.linalg.norm(true - self._centre, axis=1))), 1e-9)
        self.world = self._placed(true)  # [stations, 2]: pixels at zoom 0
        self.points: list[list[float]] = (to_degrees(self.world).round(5) if magnified else degrees).tolist()

    @cached_property
    def water(self) -> list[np.ndarray]:
        """Outlines, in pixels at zoom 0. Long edges are cut up, because magnifying bends them."""
        outlines = [shapely.LineString(to_world(np.array(outline))) for outline in self.topology.network.water]
        steps = [max(self._typical / 12, outline.length / 500) for outline in outlines]
        return [self._placed(shapely.get_coordinates(line.segmentize(step))) for line, step in zip(outlines, steps)]

    @cached_property
    def sections(self) -> dict[Hop, list[int]]:
        """Each pair of neighbours, the lower first, with the lines between them. Walking counts as one."""
        lines: dict[Hop, set[int]] = {}
        for hop, by_line in self.topology.hop_minutes.items():
            lines.setdefault((min(hop), max(hop)), set()).update(by_line)
        return {section: sorted(sharing) for section, sharing in lines.items()}

    @cached_property
    def tracks(self) -> list[Track]:
        """Stretches that draw each line once on each of its hops, beside the others that share it."""
        topology, tracks, drawn = self.topology, list[Track](), set()
        walks = [(topology.walk_line, walk) for walk in topology.walks]
        for line, stops in [(run.line, run.stops) for run in topology.runs] + walks:
            for start, end in pairwise(stops):
                if (line, section := (min(start, end), max(start, end))) in drawn:
                    continue
                drawn.add((line, section))
                sharing = self.sections[section]
                lane = (sharing.index(line) - (len(sharing) - 1) / 2) * self._directions[sharing[0]].get(
                    (start, end), 1
                )
                if tracks and (tracks[-1].line, tracks[-1].stations[-1], tracks[-1].lane) == (line, start, lane):
                    tracks[-1].stations.append(end)
                else:
                    tracks.append(Track(line, [start, end], lane))
        return tracks

    @cached_property
    def _directions(self) -> list[dict[Hop, int]]:
        """1 along each line's first direction and -1 against it, so that lanes keep their side from hop to hop."""
        sides: list[dict[Hop, int]] = [{} for _ in self.topology.line_names]
        for run in self.topology.runs:
            for hop in pairwise(run.stops):
                sides[run.line].setdefault(hop, 1 - 2 * run.direction)
                sides[run.line].setdefault(hop[::-1], 2 * run.direction - 1)
        return sides

    def _placed(self, true: np.ndarray) -> np.ndarray:
        if not self.magnified:
            return true
        away = true - self._centre
        distance = np.maximum(np.linalg.norm(away, axis=1, keepdims=True), 1e-12)
        # Scaled so that the median station stays where it is.
        placed = self._typical * np.log1p(distance / (KNEE_SHARE * self._typical)) / math.log1p(1 / KNEE_SHARE)
        return self._centre + away * placed / distance


@lru_cache(maxsize=12)
def layout_of(topology: Topology, magnified: bool) -> Layout:
    return Layout(topology, magnified)


def to_world(degrees: np.ndarray) -> np.ndarray:
    """Web Mercator, from [points, (longitude, latitude)]."""
    latitude = np.radians(degrees[:, 1].clip(-85, 85))
    return WORLD * np.column_stack([(degrees[:, 0] + 180) / 360, (1 - np.arcsinh(np.tan(latitude)) / np.pi) / 2])


def to_degrees(world: np.ndarray) -> np.ndarray:
    x, y = world.T / WORLD
    return np.column_stack([x * 360 - 180, np.degrees(np.arctan(np.sinh(np.pi * (1 - 2 * y))))])

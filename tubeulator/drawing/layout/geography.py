"""Where things truly lie, in Web Mercator, and the same with the centre magnified."""

import math

import numpy as np
import shapely

from tubeulator.network.topology import Topology

WORLD = 512  # pixels round the Earth at zoom 0
KNEE_SHARE = 1 / 6  # of the median station's distance from the centre: about 1.5 km in London


def to_world(degrees: np.ndarray) -> np.ndarray:
    """Pixels at zoom 0, with y downwards, from [points, (longitude, latitude)]."""
    latitude = np.radians(degrees[:, 1].clip(-85, 85))
    return WORLD * np.column_stack([(degrees[:, 0] + 180) / 360, (1 - np.arcsinh(np.tan(latitude)) / np.pi) / 2])


def to_degrees(world: np.ndarray) -> np.ndarray:
    x, y = world.T / WORLD
    return np.column_stack([x * 360 - 180, np.degrees(np.arctan(np.sinh(np.pi * (1 - 2 * y))))])


class Geography:
    """A network's stations and water, in pixels at zoom 0 east and north of its median junction."""

    def __init__(self, topology: Topology) -> None:
        self._meridian = topology.stations[0].lon
        world = self._world([(station.lon, station.lat) for station in topology.stations])
        junctions = [len(neighbours) > 2 for neighbours in topology.neighbours]
        self.centre = np.median(world[junctions] if any(junctions) else world, axis=0)
        self.stations = (world - self.centre) * (1, -1)
        self._typical = max(float(np.median(np.linalg.norm(self.stations, axis=1))), 1e-9)
        outlines = [outline for outline in topology.network.water if len(outline) > 2]
        self.water = [self._cut_up((self._world(outline) - self.centre) * (1, -1)) for outline in outlines]

    def magnified(self, points: np.ndarray) -> np.ndarray:
        """A distance r from the centre becomes log(1 + r / knee), scaled so that the median station stays put."""
        distance = np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-12)
        placed = self._typical * np.log1p(distance / (KNEE_SHARE * self._typical)) / math.log1p(1 / KNEE_SHARE)
        return points * placed / distance

    def _world(self, places: list | tuple) -> np.ndarray:
        """A network that spans the 180th meridian stays in one piece."""
        degrees = np.array(places, dtype=float)
        degrees[:, 0] -= 360 * np.round((degrees[:, 0] - self._meridian) / 360)
        return to_world(degrees)

    def _cut_up(self, outline: np.ndarray) -> np.ndarray:
        """Into short edges, because magnifying bends them."""
        line = shapely.LineString(outline)
        return shapely.get_coordinates(line.segmentize(max(self._typical / 12, line.length / 500)))

"""Distances, and walking times estimated from them."""

import math
from collections.abc import Sequence

import numpy as np
import scipy  # which loads `spatial` only when it is used, so the app starts sooner
import shapely

from tubeulator.network.schema import Network, Station

EARTH_RADIUS_METRES = 6_371_000
SHORT_WALK_METRES = 400
STREET_DETOUR = 1.3  # over the straight line


def offset_metres(a: Station, b: Station) -> tuple[float, float]:
    """How far east and north `b` lies from `a`."""
    degrees_east = (b.lon - a.lon + 180) % 360 - 180
    east = math.radians(degrees_east) * math.cos(math.radians((a.lat + b.lat) / 2))
    return east * EARTH_RADIUS_METRES, math.radians(b.lat - a.lat) * EARTH_RADIUS_METRES


def distance_metres(a: Station, b: Station) -> float:
    return math.hypot(*offset_metres(a, b))


def pairs_within(stations: Sequence[Station], metres: float) -> list[tuple[int, int]]:
    """Sorted index pairs (i < j) of the stations at most `metres` apart."""
    lat = np.radians([station.lat for station in stations])
    lon = np.radians([station.lon for station in stations])
    points = np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
    return sorted(scipy.spatial.KDTree(points * EARTH_RADIUS_METRES).query_pairs(metres))


def estimated_walk_minutes(metres: float) -> float:
    """Streets 30% longer than the straight line at 80 m a minute, plus 2 minutes for gates and stairs."""
    return round(2 * (2 + STREET_DETOUR * metres / 80)) / 2


def crosses_water(network: Network, a: Station, b: Station) -> bool:
    """Whether the straight line between them does."""
    way = shapely.LineString([(a.lon, a.lat), (b.lon, b.lat)])
    return any(way.intersects(shapely.LineString([*outline, outline[0]])) for outline in network.water if outline)

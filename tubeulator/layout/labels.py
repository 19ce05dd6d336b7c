"""At which zoom each station's name appears, so that no name ever covers another or a station.

Type keeps its size on the screen, so zooming out makes it larger on the layout. A label's `scale` is the largest size
of type, in the layout's ems, at which it is shown. A box has a part that is fixed and a part that grows with the type.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tubeulator.layout.lettering import settings_of
from tubeulator.layout.plan import INTERCHANGE_RADIUS, STOP_RADIUS, Layout, Name, as_array
from tubeulator.layout.typesetting import box_of

LARGEST_SCALE = 64.0
PLAIN_STOP_SCALE = 2.0  # further out than this, only interchanges and the ends of lines are named
MARK = 0.2  # a station's radius where it is measured by the type, as on a true map
NUDGE = 0.65
AROUND = np.array([-1, -1, 1, 1])
BREATH = AROUND * (0.12, 0, 0.12, 0)
SIDES = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, -1), (1, -1), (-1, 1))


class Marks(NamedTuple):
    """The boxes of the stations' marks."""

    stations: np.ndarray
    fixed: np.ndarray
    growing: np.ndarray


class Labels(NamedTuple):
    """By station."""

    names: list[Name]
    nudges: np.ndarray  # [stations, 2]: from each name's anchor, in sizes of the type
    fixed: np.ndarray  # [stations, 4]: west, south, east and north
    growing: np.ndarray
    scales: np.ndarray
    marks: Marks


def first_overlap(
    fixed: np.ndarray, growing: np.ndarray, other_fixed: np.ndarray, other_growing: np.ndarray
) -> np.ndarray:
    """The smallest size of type at which two boxes overlap, or infinity. The boxes' other axes broadcast."""
    # Each of the four gaps between their edges closes as gap + size × rate < 0.
    gap, rate = (
        np.concatenate([own[..., :2] - other[..., 2:], other[..., :2] - own[..., 2:]], axis=-1)
        for own, other in ((fixed, other_fixed), (growing, other_growing))
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        closes = -gap / rate
    start = np.where(rate < 0, closes, np.where(gap < 0, 0, np.inf)).max(axis=-1).clip(min=0)
    end = np.where(rate > 0, closes, np.inf).min(axis=-1)
    return np.where(start < end, start, np.inf)


@lru_cache(maxsize=12)
def labels_of(layout: Layout) -> Labels:
    """The busiest stations choose first."""
    count = layout.topology.size
    marks = _marks(layout)
    fixed = np.r_[np.zeros((count, 4)), marks.fixed]
    growing = np.r_[np.zeros((count, 4)), marks.growing]
    scales = np.r_[np.zeros(count), np.full(len(marks.stations), np.inf)]
    owners = np.r_[np.arange(count), marks.stations]
    names, nudges = {}, np.zeros((count, 2))

    ends = {stations[i] for _, stations in layout.railway.courses for i in (0, -1)}
    notable = layout.railway.interchanges | ends
    for station in sorted(range(count), key=lambda s: (s not in notable, -len(layout.topology.lines_at[s]), s)):
        choices = [layout.names[station]] if layout.names else _choices(layout, station, marks)
        nudged = np.array([name.side for name in choices]) * (0 if layout.names else NUDGE)
        own_fixed = np.tile([name.at for name in choices], 2)
        own_growing = np.array([box_of(name) for name in choices]) + np.tile(nudged, 2) + BREATH
        others = np.flatnonzero((scales > 0) & (owners != station))
        distances = np.abs(fixed[others, :2] - layout.points[station]).max(axis=1)
        largest = np.full(len(choices), LARGEST_SCALE if station in notable else PLAIN_STOP_SCALE)
        reach = np.abs(own_growing).max() + np.abs(growing[others]).max(axis=1)
        for nearest_only in (True, False):  # the nearest few set a limit, within which little else can lie
            near = others[distances.argsort()[:12] if nearest_only else distances < 4 + largest.max() * reach]
            overlaps = first_overlap(own_fixed[:, None], own_growing[:, None], fixed[near], growing[near])
            largest = np.minimum(largest, np.where(overlaps < scales[near], overlaps, np.inf).min(1, initial=np.inf))
        best = int(largest.argmax())
        names[station], nudges[station] = choices[best], nudged[best]
        fixed[station], growing[station], scales[station] = own_fixed[best], own_growing[best], largest[best]
    return Labels([names[s] for s in range(count)], nudges, fixed[:count], growing[:count], scales[:count], marks)


def _marks(layout: Layout) -> Marks:
    stations = np.array([spot.station for spot in layout.spots])
    boxes = np.tile(as_array([spot.at for spot in layout.spots]), 2)
    if not layout.names:
        return Marks(stations, boxes, np.tile(MARK * AROUND, (len(boxes), 1)))
    radii = np.array([[INTERCHANGE_RADIUS if spot.line is None else STOP_RADIUS] for spot in layout.spots])
    return Marks(stations, boxes + 0.7 * radii * AROUND, np.zeros_like(boxes))


def _choices(layout: Layout, station: int, marks: Marks) -> list[Name]:
    own = marks.fixed[marks.stations == station, :2]
    (west, south), (east, north) = own.min(axis=0).tolist(), own.max(axis=0).tolist()
    xs, ys = ((west + east) / 2, east, west), ((south + north) / 2, north, south)
    texts = settings_of(layout.topology.name(station))
    return [Name(text, (xs[x], ys[y]), (x, y)) for text in texts for x, y in SIDES]

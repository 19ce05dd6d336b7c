"""What lies on each pixel of a map as it opens, so that thousands of places for names can be priced at once."""

import math
from functools import cached_property, lru_cache

import numpy as np
import shapely

from tubeulator.drawing.layout.boxes import AROUND
from tubeulator.drawing.layout.plan import INTERCHANGE_RADIUS, LINE_WIDTH, STOP_RADIUS, Layout, as_array
from tubeulator.drawing.maps.badges import Obstacles
from tubeulator.drawing.maps.scene import BUTTONS, Frame

MOST_CELLS = 600_000  # a fine cell is a pixel, unless there would be more than these
EDGE = 2  # pixels that are left free inside the frame
LEAST_RADII = (2.4, 1.6)  # of an interchange and of a stop, in pixels
TINY = 2.2  # pixels to an em, below which stations' marks run together
THIN = 2.6  # pixels from its middle: a name may lie over a narrower ribbon, at a price
TRACK_STEP = 0.25  # ems


class Cover:
    """The cells of a frame that some boxes touch."""

    def __init__(self, size: tuple[int, int], boxes: np.ndarray, fine: bool = False) -> None:
        self.cell = (1 if fine else 2) * math.ceil(math.sqrt(math.prod(size) / MOST_CELLS))
        self.limits = np.tile(np.array(size) // self.cell + 1, 2)
        left, top, right, bottom = self._cells(boxes)
        corners = np.zeros(self.limits[:2] + 1, np.int32)
        for x, y, sign in ((left, top, 1), (right, top, -1), (left, bottom, -1), (right, bottom, 1)):
            np.add.at(corners, (x, y), np.int32(sign))
        self.cells = _summed(corners) > 0

    def share(self, boxes: np.ndarray) -> np.ndarray:
        """Of each box, how much is covered."""
        (left, top, right, bottom), sums = self._cells(boxes), self._sums
        covered = sums[right, bottom] - sums[left, bottom] - sums[right, top] + sums[left, top]
        return covered / np.maximum((right - left) * (bottom - top), 1)

    def at(self, points: np.ndarray) -> np.ndarray:
        x, y = ((points[..., axis] / self.cell).astype(np.int32).clip(0, self.limits[axis]) for axis in (0, 1))
        return self.cells[x, y]

    @cached_property
    def _sums(self) -> np.ndarray:
        return _summed(np.pad(self.cells, ((1, 0), (1, 0))))

    def _cells(self, boxes: np.ndarray) -> list[np.ndarray]:
        """Left, top, right and bottom."""
        sides = zip(boxes.T / self.cell, (0, 0, 0.999, 0.999), self.limits.tolist())
        return [(side + outwards).astype(np.int32).clip(0, limit) for side, outwards, limit in sides]


class Ground:
    """`reach` is by station, `dots` are stations' own discs, and `badges` are boxes."""

    def __init__(self, frame: Frame, reach: np.ndarray, dots: np.ndarray, drawn: Obstacles, badges: np.ndarray) -> None:
        layout = self.layout = frame.layout
        self.is_tiny = frame.em < TINY and not frame.is_whole
        self.type_size = frame.type_size
        self.size = np.array(frame.size)
        spots = frame.of_points(as_array([spot.at for spot in layout.spots]))
        owners = np.array([spot.station for spot in layout.spots])
        is_stop = np.array([spot.line is not None for spot in layout.spots])
        radii = np.maximum(np.array([INTERCHANGE_RADIUS, STOP_RADIUS]) * frame.em, LEAST_RADII)[is_stop.astype(int)]

        low, high = np.full((len(reach), 2), np.inf), np.full((len(reach), 2), -np.inf)
        np.minimum.at(low, owners, spots)
        np.maximum.at(high, owners, spots)
        self.middles, self.halves = (low + high) / 2, (high - low) / 2
        self.radii = reach - self.halves.min(axis=1)
        np.maximum.at(self.radii, owners, radii)
        is_near = ((spots > -100) & (spots < self.size + 100)).all(axis=1)
        self.spots, self.owners = spots[is_near], owners[is_near]

        marks = np.r_[_squares(spots, 0.6 * radii), _squares(self.middles[dots > 0], 0.6 * dots[dots > 0])]
        track, is_wide = frame.of_points(_track_points(layout)), drawn.radii > THIN
        ribbons = _squares((points := frame.of_points(drawn.points))[is_wide], 0.7 * drawn.radii[is_wide])
        self.marks = Cover(frame.size, marks, fine=True)
        self.ribbons, self.badges = Cover(frame.size, ribbons), Cover(frame.size, badges)
        self.routes = Cover(frame.size, _squares(points, 0.7 * drawn.radii))
        self.interchanges = Cover(frame.size, _squares(spots[~is_stop], radii[~is_stop] + 1))
        self.track = Cover(frame.size, np.tile(track, 2) + AROUND * max(LINE_WIDTH * frame.em / 2 - 0.5, 0.1))

    def is_free(self, boxes: np.ndarray) -> np.ndarray:
        """Whether each is inside the frame, and off every badge."""
        is_inside = (boxes[:, :2] >= EDGE).all(axis=1) & (boxes[:, 2:] <= self.size - EDGE).all(axis=1)
        is_inside &= (boxes[:, 2:] <= self.size - BUTTONS).any(axis=1)
        return is_inside & (self.badges.share(boxes) == 0)


def _squares(points: np.ndarray, radii: np.ndarray) -> np.ndarray:
    return np.tile(points, 2) + AROUND * radii[:, None]


def _summed(cells: np.ndarray) -> np.ndarray:
    return cells.cumsum(axis=1, dtype=np.int32).cumsum(axis=0, dtype=np.int32)


@lru_cache(maxsize=12)
def _track_points(layout: Layout) -> np.ndarray:
    lines = shapely.MultiLineString([stroke.points for stroke in layout.strokes])
    return shapely.get_coordinates(lines.segmentize(max(TRACK_STEP, lines.length / 30_000)))

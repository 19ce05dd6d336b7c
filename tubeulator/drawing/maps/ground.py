"""What lies on each pixel of a map as it opens, so that thousands of places for names can be priced at once.

Boxes are [4, count] here: left, top, right and bottom. Whole rows are several times as quick to work on as columns.
"""

import math
import threading
from collections.abc import Hashable
from functools import lru_cache

import numpy as np
import shapely
from cachetools import LRUCache, cached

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
TRACK, ROUTE, RIBBON, BADGE, MARK, INTERCHANGE, BY_AN_INTERCHANGE = (np.uint8(1 << bit) for bit in range(7))
# For each value of a cell: whether it has each of the first four, as four counts in one number.
_COUNTED = (np.arange(128)[:, None] >> np.arange(4) & 1).astype(np.uint16).view(np.uint64)[:, 0]


class Grid:
    """A frame's cells, each with a bit for everything that touches it. The first row and column stay empty."""

    def __init__(self, size: tuple[int, int], fine: bool = False) -> None:
        self.cell = (1 if fine else 2) * math.ceil(math.sqrt(math.prod(size) / MOST_CELLS))
        self.limits = np.tile(np.array(size, np.float32) // self.cell + 1, 2)[:, None]
        self.cells = np.zeros(self.limits[:2, 0].astype(int) + 2, np.uint8)

    def add_squares(self, bit: np.uint8, points: np.ndarray, radii: np.ndarray | float) -> None:
        left, top, right, bottom = edges = self._edges(np.r_[points.T - radii, points.T + radii])
        left, top, right, bottom = edges[:, (left < right) & (top < bottom)]
        steps = np.arange(1, np.maximum(right - left, bottom - top).max(initial=0) + 1)[:, None]
        x, y = np.minimum(left + steps, right), np.minimum(top + steps, bottom)
        self.cells.reshape(-1)[x[:, None] * self.cells.shape[1] + y] |= bit

    def add_boxes(self, bit: np.uint8, boxes: np.ndarray) -> None:
        for left, top, right, bottom in (self._edges(boxes).T + 1).tolist():
            self.cells[left:right, top:bottom] |= bit

    def at(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        x, y = ((each / self.cell).clip(0, most).astype(np.int32) for each, most in zip((x, y), self.limits[:2, 0]))
        return self.cells.take((x + 1) * self.cells.shape[1] + y + 1)

    def within(self, sums: np.ndarray, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each box: its total, from a summed-area table of the cells, and how many cells it has."""
        left, top, right, bottom = self._edges(boxes)
        west, east = left * sums.shape[1], right * sums.shape[1]
        total = sums.take(east + bottom) - sums.take(west + bottom) - sums.take(east + top) + sums.take(west + top)
        return total, np.maximum((right - left) * (bottom - top), 1)

    def _edges(self, boxes: np.ndarray) -> np.ndarray:
        scaled = boxes.astype(np.float32) / self.cell
        scaled[2:] += 0.999
        return np.minimum(np.maximum(scaled, 0, out=scaled), self.limits, out=scaled).astype(np.int32)


class Ground:
    """`reach` is by station, `dots` are stations' own discs, and `badges` are boxes."""

    def __init__(self, frame: Frame, reach: np.ndarray, dots: np.ndarray, drawn: Obstacles, badges: np.ndarray) -> None:
        layout = self.layout = frame.layout
        self.is_tiny = frame.em < TINY and not frame.is_whole
        self.type_size = frame.type_size
        self.size = np.array(frame.size)
        points, owners, is_stop, middles, halves = _marks(layout)
        spots, self.middles, self.halves = frame.of_points(points), frame.of_points(middles), halves * frame.em
        radii = np.maximum(np.array([INTERCHANGE_RADIUS, STOP_RADIUS]) * frame.em, LEAST_RADII)[is_stop.astype(int)]
        self.radii = reach - self.halves.min(axis=1)
        np.maximum.at(self.radii, owners, radii)
        is_near = ((spots > -100) & (spots < self.size + 100)).all(axis=1)
        self.spots, self.owners = spots[is_near], owners[is_near]

        self._fine, self._mark_sums, network = _network_cells(frame, spots, radii, self.middles, dots)
        (grid := Grid(frame.size)).cells |= network
        self.grid = grid
        points, is_wide = frame.of_points(drawn.points), drawn.radii > THIN
        grid.add_squares(ROUTE, points[~is_wide], 0.7 * drawn.radii[~is_wide])
        grid.add_squares(ROUTE | RIBBON, points[is_wide], 0.7 * drawn.radii[is_wide])
        grid.add_boxes(BADGE, badges.T)
        # A total may overflow, but the difference that gives one box's does not.
        self._sums = _summed(_COUNTED.take(grid.cells))

    def shares(self, boxes: np.ndarray) -> np.ndarray:
        """[4, count]: how much of each box lies on track, on a route, on a ribbon and on a badge."""
        total, cells = self.grid.within(self._sums, boxes)
        return total.view(np.uint16).reshape(-1, 4).T.astype(np.float32, order="C") / cells.astype(np.float32)

    def hides_a_mark(self, boxes: np.ndarray, margin: float = 0) -> np.ndarray:
        return self._fine.within(self._mark_sums, boxes + np.float32(margin * AROUND[:, None]))[0] > 0

    def holds(self, boxes: np.ndarray) -> np.ndarray:
        """Whether each is inside the frame, and off its buttons."""
        (left, top, right, bottom), (width, height) = boxes, self.size.tolist()
        is_inside = (left >= EDGE) & (top >= EDGE) & (right <= width - EDGE) & (bottom <= height - EDGE)
        return is_inside & ((right <= width - BUTTONS[0]) | (bottom <= height - BUTTONS[1]))


def _same_view(frame: Frame, *arrays: np.ndarray) -> Hashable:
    return frame.layout, frame.size, *(each.tobytes() for each in arrays)


@cached(LRUCache(4), _same_view, threading.Lock())  # two maps side by side have the same
def _network_cells(
    frame: Frame, spots: np.ndarray, radii: np.ndarray, middles: np.ndarray, dots: np.ndarray
) -> tuple[Grid, np.ndarray, np.ndarray]:
    """The stations' marks on a fine grid, with their summed-area table; and the whole network's coarse cells."""
    fine, coarse, (_, _, is_stop, _, _) = Grid(frame.size, fine=True), Grid(frame.size), _marks(frame.layout)
    for grid in (fine, coarse):
        grid.add_squares(MARK, spots, 0.6 * radii)
        grid.add_squares(MARK, middles[dots > 0], 0.6 * dots[dots > 0])
    coarse.add_squares(TRACK, frame.of_points(_track_points(frame.layout)), max(LINE_WIDTH * frame.em / 2 - 0.5, 0.1))
    coarse.add_squares(INTERCHANGE, spots[~is_stop], radii[~is_stop] + 1)
    coarse.add_squares(BY_AN_INTERCHANGE, spots[~is_stop], radii[~is_stop] + 3)
    return fine, _summed((fine.cells > 0).astype(np.uint16)), coarse.cells


def _summed(counts: np.ndarray) -> np.ndarray:
    return counts.cumsum(axis=1, out=counts).cumsum(axis=0, out=counts)


@lru_cache(maxsize=12)
def _marks(layout: Layout) -> tuple[np.ndarray, ...]:
    """Each spot's point, its station, and whether it is a plain stop. Then each station's middle, and half its span."""
    points, owners = as_array([spot.at for spot in layout.spots]), np.array([spot.station for spot in layout.spots])
    low, high = np.full((layout.topology.size, 2), np.inf), np.full((layout.topology.size, 2), -np.inf)
    np.minimum.at(low, owners, points)
    np.maximum.at(high, owners, points)
    return (
        points,
        owners,
        np.array([spot.line is not None for spot in layout.spots]),
        (low + high) / 2,
        (high - low) / 2,
    )


@lru_cache(maxsize=12)
def _track_points(layout: Layout) -> np.ndarray:
    lines = shapely.MultiLineString([stroke.points for stroke in layout.strokes])
    return np.asfortranarray(shapely.get_coordinates(lines.segmentize(max(TRACK_STEP, lines.length / 30_000))))

"""Boxes round words and marks. Type keeps its size on the screen, so zooming out makes it larger on the layout.

A box is west, south, east and north. It has a part that is fixed, and a part that grows with the size of the type.
"""

from typing import Any, NamedTuple

import numpy as np

AROUND = np.array([-1, -1, 1, 1])
CLEARLY = 1.06  # times as far
HALVINGS = 8


class Boxes(NamedTuple):
    fixed: np.ndarray  # [..., 4]
    growing: np.ndarray

    def take(self, index: Any) -> "Boxes":
        return Boxes(self.fixed[index], self.growing[index])

    def at(self, size: float) -> np.ndarray:
        return self.fixed + size * self.growing

    def up_to(self, size: float | np.ndarray) -> np.ndarray:
        """All that each covers, in type of any smaller size."""
        return self.fixed + size * AROUND * np.maximum(AROUND * self.growing, 0)


def first_overlap(boxes: Boxes, others: Boxes) -> np.ndarray:
    """The smallest size of type at which two boxes overlap, or infinity. The boxes' other axes broadcast."""
    # Each of the four gaps between their edges closes as gap + size × rate < 0.
    gap, rate = (
        np.concatenate([own[..., :2] - other[..., 2:], other[..., :2] - own[..., 2:]], axis=-1)
        for own, other in zip(boxes, others)
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        closes = -gap / rate
    start = np.where(rate < 0, closes, np.where(gap < 0, 0, np.inf)).max(axis=-1).clip(min=0)
    end = np.where(rate > 0, closes, np.inf).min(axis=-1)
    return np.where(start < end, start, np.inf)


def meetings(boxes: Boxes, others: Boxes, largest: float | np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pairs that overlap in type smaller than `largest`, and the size at which each first does.

    `largest` is one size, or one for each of `boxes`. Pairs come in the order of `boxes`.
    """
    limits = np.broadcast_to(largest, len(boxes.fixed))
    own, other = _where(overlapping(boxes.up_to(limits[:, None]), others.up_to(limits.max(initial=0))))
    sizes = first_overlap(boxes.take(own), others.take(other))
    met = sizes < limits[own]
    return own[met], other[met], sizes[met]


def overlapping(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """[boxes, others]."""
    west, south, east, north = boxes.T.astype(np.float32, order="C")[:, :, None]
    other = others.T.astype(np.float32, order="C")
    return (west < other[2]) & (east > other[0]) & (south < other[3]) & (north > other[1])


def off_marks(boxes: Boxes, owners: np.ndarray, marks: "Marks", largest: np.ndarray) -> np.ndarray:
    """`largest`, lowered for each box to where it first covers another station's mark."""
    own, mark, sizes = meetings(boxes, marks.boxes, largest)
    foreign = marks.stations[mark] != owners[own]
    lowered = largest.copy()
    np.minimum.at(lowered, own[foreign], sizes[foreign])
    return lowered


def giving_way(largest: np.ndarray, boxes: Boxes, first: list[int]) -> list[float]:
    """`largest`, lowered so that no box is shown over one that is earlier in `first`. The rest come after those."""
    sizes = largest.tolist()
    turns = {box: turn for turn, box in enumerate(first)}
    for turn, other, size in zip(*(each.tolist() for each in meetings(boxes.take(first), boxes, largest[first]))):
        if size < sizes[first[turn]] and turns.get(other, len(first)) > turn:
            sizes[other] = min(sizes[other], size)
    return sizes


class Marks(NamedTuple):
    """The stations' marks. One that spans several lanes has several boxes."""

    stations: np.ndarray
    boxes: Boxes
    points: np.ndarray  # their middles


def is_nearest_its_own(boxes: np.ndarray, owners: np.ndarray, points: np.ndarray, stations: np.ndarray) -> np.ndarray:
    """[boxes]: whether each lies clearly nearer to one of its own station's `points` than to any other station's."""
    sides, places = boxes.T.astype(np.float32, order="C"), points.T.astype(np.float32, order="C")

    def squared_distances(box: np.ndarray, point: np.ndarray) -> np.ndarray:
        near, at = sides.take(box, axis=1), places.take(point, axis=1)
        across, down = np.maximum(np.maximum(near[:2] - at, at - near[2:]), 0)
        return across**2 + down**2

    own = np.full(len(boxes), np.inf, np.float32)
    box, point = _where(owners.astype(np.int32)[:, None] == stations.astype(np.int32))
    np.minimum.at(own, box, squared_distances(box, point) * CLEARLY**2)
    box, point = _where(overlapping(boxes + (np.sqrt(own) + 1e-3)[:, None] * AROUND, np.tile(points, 2)))
    verdicts = np.isfinite(own)
    verdicts[box[(stations[point] != owners[box]) & (squared_distances(box, point) <= own[box])]] = False
    return verdicts


def _where(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `np.nonzero`, which is many times slower in two dimensions."""
    return np.divmod(np.flatnonzero(table), max(table.shape[1], 1))


def while_nearest_its_own(boxes: Boxes, owners: np.ndarray, marks: Marks, largest: np.ndarray) -> np.ndarray:
    """`largest`, lowered for each box to where another station would come as near to it as its own."""
    low, high = np.zeros(len(owners)), largest.copy()
    sizes, unsettled = largest, np.arange(len(owners))
    for _ in range(HALVINGS):  # boxes only grow, so there is one such size
        extents = boxes.fixed[unsettled] + sizes[:, None] * boxes.growing[unsettled]
        fits = is_nearest_its_own(extents, owners[unsettled], marks.points, marks.stations)
        low[unsettled[fits]], high[unsettled[~fits]] = sizes[fits], sizes[~fits]
        unsettled = np.flatnonzero(low < 0.95 * high)
        sizes = np.sqrt(np.maximum(low, high / 16) * high)[unsettled]
    return low

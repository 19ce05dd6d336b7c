"""Boxes round words and marks. Type keeps its size on the screen, so zooming out makes it larger on the layout.

A box is west, south, east and north. It has a part that is fixed, and a part that grows with the size of the type.
"""

from typing import Any, NamedTuple

import numpy as np

AROUND = np.array([-1, -1, 1, 1])
CLEARLY = 1.06  # times as far
BOXES_AT_ONCE = 500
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
    own, other = np.nonzero(overlapping(boxes.up_to(limits[:, None]), others.up_to(limits.max(initial=0))))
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
    verdicts = [np.zeros(0, bool)]
    for start in range(0, len(boxes), BOXES_AT_ONCE):
        west, south, east, north = boxes[start : start + BOXES_AT_ONCE].T.astype(np.float32)[:, :, None]
        x, y = points.T.astype(np.float32)
        squares = (np.clip(x, west, east) - x) ** 2 + (np.clip(y, south, north) - y) ** 2
        is_own = stations == owners[start : start + BOXES_AT_ONCE, None]
        own, other = (squares.min(axis=1, where=which, initial=np.inf) for which in (is_own, ~is_own))
        verdicts.append(own * CLEARLY**2 < other)
    return np.concatenate(verdicts)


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

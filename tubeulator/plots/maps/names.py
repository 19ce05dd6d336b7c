"""The stations' names on one map. They give way to its badges and routes, and come with the zoom.

A box has a part that is fixed on the layout, and a part that grows with the type: see `layout/labels.py`.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from tubeulator.layout.labels import AROUND, BREATH, NUDGE, SIDES, first_overlap, labels_of
from tubeulator.layout.lettering import text_size
from tubeulator.layout.plan import Layout
from tubeulator.plots.maps.backdrop import places
from tubeulator.plots.maps.badges import Obstacles, Placed
from tubeulator.plots.maps.deck_json import Row
from tubeulator.plots.maps.scene import NAME_SIZE, Frame

MARK_RADIUS = 2.5  # pixels: a name already stands clear of this much
MARK_GAP = 0.4  # ems from a diagram's mark to a name that has changed sides
FURTHEST_OUT = 1.5  # times the size of the type on the map as it opens. Beyond that, no names are shown
CLOSEST_IN = 0.2  # a size of type at which every name is shown, whatever is drawn under it
CHOOSERS = 90  # names that may change sides on one map


class Boxes(NamedTuple):
    fixed: np.ndarray  # [..., 4]
    growing: np.ndarray

    def take(self, index: Any) -> "Boxes":
        return Boxes(self.fixed[index], self.growing[index])

    def at(self, size: float) -> np.ndarray:
        return self.fixed + size * self.growing

    def up_to(self, size: float) -> np.ndarray:
        """All that each covers, in type of any smaller size."""
        return self.fixed + size * np.c_[self.growing[:, :2].clip(max=0), self.growing[:, 2:].clip(min=0)]


class _Choices(NamedTuple):
    """[stations, places]: each name's usual place, and then the sides of its station."""

    boxes: Boxes
    sides: np.ndarray
    rows: list[list[Row]]


def name_rows(frame: Frame, badges: list[Placed], obstacles: Obstacles, reach: Mapping[int, float]) -> list[Row]:
    """A name moves out by the `reach` of what is drawn on its station, and then comes before those that stay put."""
    labels, choices = labels_of(frame.layout), _choices(frame.layout)
    size = NAME_SIZE / frame.em
    furthest = FURTHEST_OUT * max(size, 2)
    replaced = [each.badge.station for each in badges if each.badge.station is not None]
    interchanges = frame.layout.railway.interchanges
    moved = [station for station, pixels in reach.items() if pixels > MARK_RADIUS and station not in replaced]
    moved.sort(key=lambda station: (station not in interchanges, -reach[station], station))
    blocks = _blocks(badges, obstacles)

    nudges = choices.sides[moved] * np.reshape([reach[station] - MARK_RADIUS for station in moved], (-1, 1, 1))
    offered = Boxes(choices.boxes.fixed[moved], choices.boxes.growing[moved] + np.tile(nudges, 2) / NAME_SIZE)
    chosen = _choose(frame.layout, moved, offered, blocks, size)
    boxes = Boxes(labels.fixed.copy(), labels.growing.copy())
    boxes.fixed[moved], boxes.growing[moved] = offered.take((range(len(moved)), chosen))
    rows = [own[0] for own in choices.rows]
    for station, place, (east, north) in zip(moved, chosen, nudges[range(len(moved)), chosen].tolist()):
        row = choices.rows[station][place]
        rows[station] = row | {"offset": [round(row["offset"][0] + east, 1), round(row["offset"][1] - north, 1)]}

    scales = np.minimum(labels.scales, furthest)
    scales[moved] = furthest
    scales[replaced] = 0
    name, _, sizes = _meetings(boxes, blocks, furthest)
    np.minimum.at(scales, name, np.maximum(sizes, CLOSEST_IN))
    turn, mark, sizes = _meetings(boxes.take(moved), Boxes(*labels.marks[1:]), furthest)
    name = np.array(moved, dtype=int)[turn]
    foreign = labels.marks.stations[mark] != name
    np.minimum.at(scales, name[foreign], sizes[foreign])
    shown = _without_overlaps(scales.tolist(), boxes, moved, furthest)
    return [row | {"least": round(NAME_SIZE / scale + 0.005, 2)} for row, scale in zip(rows, shown) if scale > 0]


def _blocks(badges: list[Placed], obstacles: Obstacles) -> Boxes:
    anchors = np.r_[obstacles.points, np.reshape([each.badge.point for each in badges], (-1, 2))]
    middles = np.reshape([each.offset * (1, -1) for each in badges], (-1, 2))
    halves = np.reshape([each.half for each in badges], (-1, 2))
    pixels = np.r_[0.55 * obstacles.radii[:, None] * AROUND, np.c_[middles - halves, middles + halves]]
    return Boxes(np.tile(anchors, 2), pixels / NAME_SIZE)


def _choose(layout: Layout, moved: list[int], offered: Boxes, blocks: Boxes, size: float) -> list[int]:
    """In turn, each takes the first place that is free on the map as it opens, best where it hides no other name."""
    if not moved:
        return []
    labels = labels_of(layout)
    boxes = offered.take(slice(CHOOSERS)).at(size)
    count, each, _ = boxes.shape
    flat = boxes.reshape(-1, 4)
    region = np.r_[flat[:, :2].min(axis=0), flat[:, 2:].max(axis=0)][None]

    def hits(others: np.ndarray) -> np.ndarray:
        return _overlapping(flat, others[_overlapping(region, others)[0]]).any(axis=1).reshape(count, each)

    staying = labels.scales >= size
    staying[moved] = False
    costs = 0.01 * np.arange(each) + hits(Boxes(labels.fixed, labels.growing).at(size)[staying])
    costs += 4 * hits(np.r_[blocks.at(size), Boxes(*labels.marks[1:]).at(size)])
    clashes = _overlapping(flat, flat).reshape(count, each, count, each)
    chosen = [0] * len(moved)
    for turn in range(count):
        best = int(costs[turn].argmin())
        if costs[turn, best] < 4:
            chosen[turn] = best
            costs += 4 * clashes[turn, best]
    return chosen


def _without_overlaps(scales: list[float], boxes: Boxes, moved: list[int], furthest: float) -> list[float]:
    """Names that stay put never overlap each other, so only those that moved need be looked at."""
    turns = {station: turn for turn, station in enumerate(moved)}
    for turn, other, size in zip(*(each.tolist() for each in _meetings(boxes.take(moved), boxes, furthest))):
        if size < scales[moved[turn]] and turns.get(other, len(moved)) > turn:
            scales[other] = min(scales[other], size)
    return scales


def _meetings(boxes: Boxes, others: Boxes, furthest: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pairs that overlap in type no larger than `furthest`, and the size at which each first does."""
    own, other = np.nonzero(_overlapping(boxes.up_to(furthest), others.up_to(furthest)))
    sizes = first_overlap(*boxes.take(own), *others.take(other))
    met = sizes < furthest
    return own[met], other[met], sizes[met]


def _overlapping(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    west, south, east, north = boxes.T.astype(np.float32, order="C")[:, :, None]
    other = others.T.astype(np.float32, order="C")
    return (west < other[2]) & (east > other[0]) & (south < other[3]) & (north > other[1])


@lru_cache(maxsize=12)
def _choices(layout: Layout) -> _Choices:
    labels = labels_of(layout)
    count = len(labels.names)
    low, high = np.full((count, 2), np.inf), np.full((count, 2), -np.inf)
    np.minimum.at(low, labels.marks.stations, labels.marks.fixed[:, :2])
    np.maximum.at(high, labels.marks.stations, labels.marks.fixed[:, 2:])
    around = np.array(SIDES)
    outwards = around / np.linalg.norm(around, axis=1, keepdims=True)
    gap, nudge = (MARK_GAP, 0.1) if layout.names else (0, NUDGE)
    beside = (low + high)[:, None] / 2 + around * (high - low)[:, None] / 2 + outwards * gap

    def with_usual(usual: object, others: np.ndarray) -> np.ndarray:
        return np.concatenate([np.array(usual)[:, None], np.broadcast_to(others, beside.shape)], axis=1)

    anchors = with_usual([name.at for name in labels.names], beside)
    sides = with_usual([name.side for name in labels.names], around)
    nudges = with_usual(labels.nudges, outwards * nudge)
    sizes = np.array([text_size(name.text) for name in labels.names])[:, None]
    growing = np.concatenate([sizes * (sides - 1) / 2, sizes * (sides + 1) / 2], axis=2) + np.tile(nudges, 2) + BREATH
    degrees = np.reshape(places(layout, anchors.reshape(-1, 2)), anchors.shape)
    offsets = (nudges * (NAME_SIZE, -NAME_SIZE)).round(1)
    rows = [
        [{"at": at, "text": name.text, "side": side, "offset": offset} for at, side, offset in zip(*own)]
        for name, *own in zip(labels.names, degrees.tolist(), sides.tolist(), offsets.tolist())
    ]
    return _Choices(Boxes(np.tile(anchors, 2), growing), sides, rows)

"""The stations' names on one map. They give way to its badges and routes, and come with the zoom."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tubeulator.drawing.layout.boxes import (
    AROUND,
    Boxes,
    giving_way,
    is_nearest_its_own,
    meetings,
    off_marks,
    overlapping,
    while_nearest_its_own,
)
from tubeulator.drawing.layout.labels import BREATH, NUDGE, SIDES, labels_of
from tubeulator.drawing.layout.lettering import text_size
from tubeulator.drawing.layout.plan import Layout
from tubeulator.drawing.maps.backdrop import places
from tubeulator.drawing.maps.badges import Obstacles, Placed
from tubeulator.drawing.maps.rows import Row
from tubeulator.drawing.maps.scene import NAME_SIZE, Frame

MARK_RADIUS = 2.5  # pixels: a name already stands clear of this much
MARK_GAP = 0.4  # ems from a diagram's mark to a name that has changed sides
FURTHEST_OUT = 1.5  # times the size of the type on the map as it opens. Beyond that, no names are shown
CLOSEST_IN = 0.2  # a size of type at which every name is shown, whatever is drawn under it
ONCE_ZOOMED = 0.8  # times the size of the type on the map as it opens
CHOOSERS = 40  # names that may change sides on one map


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
    moved.sort(key=lambda station: (-round(reach[station] / 4), station not in interchanges, station))
    blocks = _blocks(badges, obstacles)

    nudges = choices.sides[moved] * np.reshape([reach[station] - MARK_RADIUS for station in moved], (-1, 1, 1))
    offered = Boxes(choices.boxes.fixed[moved], choices.boxes.growing[moved] + np.tile(nudges, 2) / NAME_SIZE)
    chosen = _choose(frame.layout, moved, offered, blocks, size)
    boxes = Boxes(labels.boxes.fixed.copy(), labels.boxes.growing.copy())
    boxes.fixed[moved], boxes.growing[moved] = offered.take((range(len(moved)), chosen))
    rows = [own[0] for own in choices.rows]
    for station, place, (east, north) in zip(moved, chosen, nudges[range(len(moved)), chosen].tolist()):
        row = choices.rows[station][place]
        rows[station] = row | {"offset": [round(row["offset"][0] + east, 1), round(row["offset"][1] - north, 1)]}

    scales = np.minimum(labels.scales, furthest)
    scales[moved] = furthest
    scales[replaced] = 0
    if frame.is_whole:  # nothing else runs off its sides, so a name that would waits for the zoom
        west, east = (frame.of_points(corner)[:, 0] for corner in np.split(boxes.at(size), 2, axis=1))
        np.minimum(scales, ONCE_ZOOMED * size, out=scales, where=(west < 0) | (east > frame.size[0]))
    name, _, sizes = meetings(boxes, blocks, scales)
    np.minimum.at(scales, name, np.maximum(sizes, CLOSEST_IN))
    for limit in (off_marks, while_nearest_its_own):
        scales[moved] = limit(boxes.take(moved), np.array(moved, dtype=int), labels.marks, scales[moved])
    shown = giving_way(scales, boxes, moved)  # names that stay put never overlap each other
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
        return overlapping(flat, others[overlapping(region, others)[0]]).any(axis=1).reshape(count, each)

    staying = labels.scales >= size
    staying[moved] = False
    costs = 0.01 * np.arange(each) + hits(labels.boxes.at(size)[staying])
    costs += 4 * hits(np.r_[blocks.at(size), labels.marks.boxes.at(size)])
    near = overlapping(region + 3 * size * AROUND, np.tile(labels.marks.points, 2))[0]
    owners = np.repeat(moved[:count], each)
    costs += 4 * ~is_nearest_its_own(flat, owners, labels.marks.points[near], labels.marks.stations[near]).reshape(
        count, each
    )
    clashes = overlapping(flat, flat).reshape(count, each, count, each)
    chosen = [0] * len(moved)
    for turn in range(count):
        best = int(costs[turn].argmin())
        if costs[turn, best] < 4:
            chosen[turn] = best
            costs += 4 * clashes[turn, best]
    return chosen


@lru_cache(maxsize=12)
def _choices(layout: Layout) -> _Choices:
    labels = labels_of(layout)
    count = len(labels.names)
    low, high = np.full((count, 2), np.inf), np.full((count, 2), -np.inf)
    np.minimum.at(low, labels.marks.stations, labels.marks.boxes.fixed[:, :2])
    np.maximum.at(high, labels.marks.stations, labels.marks.boxes.fixed[:, 2:])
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

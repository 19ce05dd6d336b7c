"""At which zoom each station's name appears, so that none covers another, or lies nearer another station.

A name's `scale` is the largest size of type, in the layout's ems, at which it is shown.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tubeulator.drawing.layout.boxes import (
    AROUND,
    Boxes,
    Marks,
    first_overlap,
    giving_way,
    is_nearest_its_own,
    off_marks,
    while_nearest_its_own,
)
from tubeulator.drawing.layout.lettering import box_of, map_names, settings_of
from tubeulator.drawing.layout.plan import INTERCHANGE_RADIUS, STOP_RADIUS, Layout, Name, as_array
from tubeulator.drawing.layout.typesetting import set_names

LARGEST_SCALE = 16.0
PLAIN_STOP_SCALE = 2.0  # further out than this, only interchanges and the ends of lines are named
MARK = 0.2  # a station's radius where it is measured by the type, as on a true map
NUDGE = 0.65  # and how far its name stands from it there
NEAREST = 24  # names and marks that are looked at in choosing a side
BREATH = AROUND * (0.12, 0, 0.12, 0)
SIDES = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, -1), (1, -1), (-1, 1))


class Labels(NamedTuple):
    """By station."""

    names: list[Name]
    nudges: np.ndarray  # [stations, 2]: from each name's anchor, in sizes of the type
    boxes: Boxes
    scales: np.ndarray
    marks: Marks


@lru_cache(maxsize=12)
def labels_of(layout: Layout) -> Labels:
    """The busiest stations come first."""
    stations = np.arange(layout.topology.size)
    marks = _marks(layout)
    notable = layout.railway.interchanges | layout.railway.termini
    order = sorted(stations.tolist(), key=lambda s: (s not in notable, -len(layout.topology.lines_at[s]), s))
    names = _as_set(layout, layout.names, marks) if layout.names else _sides_with_most_room(layout, order, marks)
    nudges = np.array([name.side for name in names]) * (0 if layout.names else NUDGE)
    boxes = _boxes(names, nudges)
    largest = np.where(np.isin(stations, list(notable)), LARGEST_SCALE, PLAIN_STOP_SCALE)
    clear = while_nearest_its_own(boxes, stations, marks, off_marks(boxes, stations, marks, largest))
    scales = giving_way(clear, boxes, order)
    return Labels(names, nudges, boxes, np.array(scales), marks)


def _as_set(layout: Layout, names: list[Name], marks: Marks) -> list[Name]:
    """A diagram's own, unless it was saved with names that stray or that end in a needless "Station"."""
    anchors, stations = np.tile([name.at for name in names], 2), np.arange(layout.topology.size)
    strays = not is_nearest_its_own(anchors, stations, marks.points, marks.stations).all()
    longer = any(name.text.split() != short.split() for name, short in zip(names, map_names(layout.topology)))
    return set_names(layout) if strays or longer else names


def _boxes(names: list[Name], nudges: np.ndarray) -> Boxes:
    growing = np.array([box_of(name.text, name.side) for name in names]) + np.tile(nudges, 2) + BREATH
    return Boxes(np.tile([name.at for name in names], 2), growing)


def _marks(layout: Layout) -> Marks:
    stations = np.array([spot.station for spot in layout.spots])
    places = np.tile(as_array([spot.at for spot in layout.spots]), 2)
    if not layout.names:
        return Marks(stations, Boxes(places, np.tile(MARK * AROUND, (len(places), 1))), places[:, :2])
    radii = np.array([[INTERCHANGE_RADIUS if spot.line is None else STOP_RADIUS] for spot in layout.spots])
    return Marks(stations, Boxes(places + 0.7 * radii * AROUND, np.zeros_like(places)), places[:, :2])


def _sides_with_most_room(layout: Layout, order: list[int], marks: Marks) -> list[Name]:
    """For a layout whose names are not set in advance: each in turn, among the marks and the names before it."""
    count = len(order)
    taken = Boxes(*(np.r_[np.full((count, 4), np.inf), part] for part in marks.boxes))
    owners = np.r_[np.arange(count), marks.stations]
    names = {}
    for station in order:
        own = marks.boxes.fixed[marks.stations == station, :2]
        (west, south), (east, north) = own.min(axis=0).tolist(), own.max(axis=0).tolist()
        xs, ys = ((west + east) / 2, east, west), ((south + north) / 2, north, south)
        texts = settings_of(map_names(layout.topology)[station])
        choices = [Name(text, (xs[x], ys[y]), (x, y)) for text in texts for x, y in SIDES]
        boxes = _boxes(choices, np.array([name.side for name in choices]) * NUDGE)
        distances = np.where(owners == station, np.inf, np.abs(taken.fixed[:, :2] - own[0]).max(axis=1))
        near = distances.argsort()[:NEAREST]
        others = taken.take(near[np.isfinite(distances[near])])
        best = int(first_overlap(boxes.take(np.s_[:, None]), others).min(axis=1, initial=LARGEST_SCALE).argmax())
        names[station] = choices[best]
        taken.fixed[station], taken.growing[station] = boxes.take(best)
    return [names[station] for station in range(count)]

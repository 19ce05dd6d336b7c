"""What a map holds, as plain values. pydeck, SVG and the player each draw the same layers.

Places are (longitude, latitude), colours are [red, green, blue, alpha], and sizes are in pixels unless a layer has a
`Unit`. By the layer's kind, a row has:

    areas   outline, fill
    paths   path, colour, width, and an `offset` to the right in multiples of the width
    dots    at, radius, fill, edge
    badges  at, text, ink, back, and an `offset` in pixels
    names   at, text, side, an `offset` in pixels, and the `least` pixels to an em at which it is shown
"""

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np

from tubeulator.drawing.layout.geography import to_world
from tubeulator.drawing.layout.plan import DIAGRAM, Layout
from tubeulator.drawing.maps.rows import Row

MARGIN = 46  # pixels round the framed stations
NAME_ROOM = 66  # and beside a whole network, whose outermost stations are named
MAX_ZOOM = 13.5
MAX_DIAGRAM_EM = 14  # pixels
NAME_SIZE = 11
PRINT_MARGIN = 96  # room for a name beside the outermost station
PRINT_SIZES = ((640, 360), (4400, 4400))  # the least and the most
EDGE = 1.6  # of a dot, in pixels
EDGE_IN_UNITS = 0.45
DASHES = (2.2, 1.8)  # in halves of the width
CLEAR = [0, 0, 0, 1]  # unseen, but not so transparent that it cannot be picked


class Unit(NamedTuple):
    """A size on the layout, kept within limits in pixels."""

    ems: float
    least: float
    most: float
    zooms: bool = True  # otherwise it keeps the size that it has when the map opens, and rows may differ in size

    def pixels(self, em: float) -> float:
        return min(max(self.ems * em, self.least), self.most)


class Layer(NamedTuple):
    kind: Literal["areas", "paths", "dots", "badges", "names"]
    name: str
    rows: list[Row]
    unit: Unit | None = None
    pickable: bool = False
    unseen: bool = False  # it is there only for the pointer, and lights up under it
    lanes: bool = False
    dashed: bool = False
    size: int = 0  # of type
    padding: tuple[int, int] = (0, 0)
    ink: list[int] | None = None  # of names


class Key(NamedTuple):
    """An entry of a legend: a stroke `width` pixels wide, or a disc of that diameter."""

    words: str
    colour: str
    width: float = 4.5
    edge: str | None = None
    shape: Literal["stroke", "dashes", "disc"] = "stroke"
    unit: Unit | None = None  # of the width, if that is not in pixels
    is_scale: bool = False  # it shows what a width stands for


class Frame:
    """The part of a layout that fills so many pixels."""

    def __init__(self, layout: Layout, framed: Iterable[int], size: tuple[int, int], margin: int = MARGIN) -> None:
        self.layout = layout
        self.size = size
        inside = layout.world[list(framed)]
        low, high = inside.min(axis=0), inside.max(axis=0)
        self.is_whole, beside = len(inside) == layout.topology.size, margin
        if self.is_whole:  # on a phone, the network matters more than its outermost names
            beside = max(margin, NAME_ROOM) if size[0] > 10 * NAME_ROOM else min(margin, size[0] // 20)
        room = np.array(size) - 2 * np.array([beside, margin])
        closest = math.log2(MAX_DIAGRAM_EM / layout.em) if layout.kind == DIAGRAM else MAX_ZOOM
        self.zoom = min(closest, float(np.log2((room / np.maximum(high - low, 1e-9)).min())))
        self.centre = (low + high) / 2
        self.em = layout.em * 2**self.zoom  # in pixels

    @classmethod
    def for_print(cls, layout: Layout, framed: Iterable[int]) -> "Frame":
        """As large as it must be for the names to fit."""
        stations = list(framed)
        span = np.ptp(layout.points[stations], axis=0) * NAME_SIZE
        span *= min(1, (PRINT_SIZES[1][0] - 2 * PRINT_MARGIN) / max(span.max(), 1))
        width, height = np.ceil(span + 2 * PRINT_MARGIN).clip(*PRINT_SIZES).astype(int).tolist()
        return cls(layout, stations, (width, height), PRINT_MARGIN)

    def of_points(self, points: np.ndarray) -> np.ndarray:
        """Pixels, from the layout's own points."""
        return self._of_world(self.layout.to_world(points))

    def of_places(self, places: list) -> np.ndarray:
        """Pixels, from longitudes and latitudes."""
        return self._of_world(to_world(np.array(places, dtype=float)))

    def _of_world(self, world: np.ndarray) -> np.ndarray:
        return (world - self.centre) * 2**self.zoom + np.array(self.size) / 2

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
from tubeulator.drawing.layout.labels import labels_of
from tubeulator.drawing.layout.plan import DIAGRAM, Layout
from tubeulator.drawing.maps.rows import Row

MARGIN = 46  # pixels round the framed stations
NARROW = 660
SMALLEST_PRINT = 0.7  # the type's size, in the diagram's ems
OUTERMOST = 0.12  # the share of a map's width, at each side, whose names may run off it
MAX_ZOOM = 13.5
MAX_DIAGRAM_EM = 14  # pixels
NAME_SIZE = 11
PRINT_MARGIN = 60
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
    core: str | None = None  # the colour of a stripe down its middle
    dashed_core: bool = False


class Frame:
    """The part of a layout that fills so many pixels."""

    def __init__(
        self,
        layout: Layout,
        framed: Iterable[int],
        size: tuple[int, int],
        margin: int = MARGIN,
        for_print: bool = False,
    ) -> None:
        self.layout = layout
        self.size = size
        inside = layout.world[framed := list(framed)]
        low, high = inside.min(axis=0), inside.max(axis=0)
        self.is_whole = len(inside) == layout.topology.size
        beside = np.array([margin, margin])  # to the west and the east
        if self.is_whole and size[0] < NARROW:  # on a phone, the network matters more than its outermost names
            beside = np.minimum(beside, size[0] // 20)
        elif self.is_whole or for_print:
            beside = np.maximum(beside, _name_room(layout, framed))
        room = np.array(size) - (beside.sum(), 2 * margin)
        closest = math.log2(MAX_DIAGRAM_EM / layout.em) if layout.kind == DIAGRAM else MAX_ZOOM
        self.zoom = min(closest, float(np.log2((room / np.maximum(high - low, 1e-9)).min())))
        self.centre = (low + high) / 2 + np.array([beside[1] - beside[0], 0]) / 2 / 2**self.zoom
        self.em = layout.em * 2**self.zoom  # in pixels

    @classmethod
    def for_print(cls, layout: Layout, framed: Iterable[int], enlarged: float = 1) -> "Frame":
        """As large as it must be for the names to fit."""
        stations = list(framed)
        # Where a name would otherwise lie nearer another station, the map is enlarged a little.
        tightest = np.clip(labels_of(layout).scales[stations].min(), SMALLEST_PRINT, 1) if layout.kind == DIAGRAM else 1
        span = np.ptp(layout.points[stations], axis=0) * (enlarged * NAME_SIZE / tightest + 0.01)
        margins = np.array([np.maximum(_name_room(layout, stations), PRINT_MARGIN).sum(), 2 * PRINT_MARGIN])
        span *= min(1, ((PRINT_SIZES[1] - margins) / np.maximum(span, 1)).min())
        width, height = np.ceil(span + margins).clip(*PRINT_SIZES).astype(int).tolist()
        return cls(layout, stations, (width, height), PRINT_MARGIN, for_print=True)

    def of_points(self, points: np.ndarray) -> np.ndarray:
        """Pixels, from the layout's own points."""
        return self._of_world(self.layout.to_world(points))

    def of_places(self, places: list) -> np.ndarray:
        """Pixels, from longitudes and latitudes."""
        return self._of_world(to_world(np.array(places, dtype=float)))

    def _of_world(self, world: np.ndarray) -> np.ndarray:
        return (world - self.centre) * 2**self.zoom + np.array(self.size) / 2


def _name_room(layout: Layout, stations: list[int]) -> np.ndarray:
    """Pixels to the west and the east of some stations, for the names of the outermost."""
    boxes, x = labels_of(layout).boxes.take(stations), layout.points[stations, 0]
    edge = OUTERMOST * np.ptp(x)
    west, east = -boxes.growing[x <= x.min() + edge, 0].min(), boxes.growing[x >= x.max() - edge, 2].max()
    return np.minimum(np.array([west, east]) * NAME_SIZE + 24, 220).astype(int)

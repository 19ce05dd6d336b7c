"""A map as the player takes it: the same layers as any other, in ems east and south of the frame's middle."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tubeulator.drawing.layout.geography import to_world
from tubeulator.drawing.layout.plan import DIAGRAM, Layout
from tubeulator.drawing.maps import ribbon
from tubeulator.drawing.maps.beams import draw_network
from tubeulator.drawing.maps.canvas import Canvas
from tubeulator.drawing.maps.routes import add_marks
from tubeulator.drawing.maps.rows import Row
from tubeulator.drawing.maps.scene import MAX_DIAGRAM_EM, MAX_ZOOM, Frame, Layer
from tubeulator.drawing.palette import ALERT, Screen
from tubeulator.drawing.viewer import STYLE
from tubeulator.routing.journey import Journey

SMALLEST_SIZE = (340, 300)  # a search's labels are placed for it, since they come apart on any larger map
MARGINS = (40, 40)
_PLACES = ("at", "path", "outline", "leader", "tether")
_FOR_THE_POINTER = ("tip", "section")


def stage(canvas: Canvas, below: int, frame: Frame, margins: tuple[int, int]) -> dict[str, Any]:
    """What moves is drawn between the layers `under`, which are the first so many, and those `over`."""
    layout, screen = canvas.layout, canvas.screen

    def placed(places: list) -> list:
        world = to_world(np.reshape(places, (-1, 2)))
        return ((world - canvas.frame.centre) / layout.em).round(2).reshape(np.shape(places)).tolist()

    def plain(row: Row) -> Row:
        kept = (key for key in row if key not in _FOR_THE_POINTER)
        return {key: placed(row[key]) if key in _PLACES else row[key] for key in kept}

    def packed(layers: list[Layer]) -> list[Row]:
        return [layer._asdict() | {"rows": list(map(plain, layer.rows))} for layer in layers if not layer.unseen]

    layers = canvas.scene(frame)
    return {
        "size": np.ptp(layout.points[canvas.framed], axis=0).round(2).tolist(),
        "margins": margins,
        "closest": MAX_DIAGRAM_EM if layout.kind == DIAGRAM else layout.em * 2**MAX_ZOOM,
        "under": packed(layers[:below]),
        "over": packed(layers[below:]),
        "points": placed(canvas.tracks.stations),
        "curves": {f"{a},{b}": placed(canvas.tracks.section(a, b)) for a, b in layout.tracks},
        "names": [station.name for station in canvas.topology.stations],
        "colours": {"ink": screen.ink, "paper": screen.paper, "alert": ALERT},
        "style": STYLE,
    }


def search_scene(
    layout: Layout, screen: Screen, journey: Journey, framed: set[int], routes: Iterable[Sequence[int]] = ()
) -> dict[str, Any]:
    """Names keep off the `routes`."""
    topology = layout.topology
    canvas = Canvas(topology, screen, SMALLEST_SIZE, framed, layout=layout)
    draw_network(canvas, journey.disruptions)
    below = len(canvas.layers)
    for stations in routes:
        canvas.keep_clear(stations, 1.1, ribbon.FULL)
        canvas.name_first(stations)
    add_marks(canvas, journey, None)
    passed = ((hop, layout.railway.passed(hop)) for hop in topology.hops)
    return stage(canvas, below, Frame(layout, framed, SMALLEST_SIZE), MARGINS) | {
        "passed": {f"{a},{b}": stations for (a, b), stations in passed if len(stations) > 2},
        "neighbours": topology.neighbours,
        "origin": journey.origin,
        "targets": journey.targets,
        "ribbon": {"full": ribbon.FULL, "thinnest": ribbon.THINNEST, "outline": ribbon.OUTLINE, "faint": ribbon.FAINT},
    }

"""The app's own map viewer: its scripts, and a scene as they take it."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from tubeulator.drawing.layout.lettering import FONT, LINE_HEIGHT
from tubeulator.drawing.maps.canvas import Canvas
from tubeulator.drawing.maps.rows import SharedRows, rows_json, script_json
from tubeulator.drawing.maps.scene import DASHES, EDGE, EDGE_IN_UNITS, Layer

STYLE = {"font": FONT, "lineHeight": LINE_HEIGHT, "dashes": DASHES, "edges": (EDGE, EDGE_IN_UNITS)}


@cache
def source(*names: str) -> str:
    return "\n".join((Path(__file__).parent / name).read_text("utf-8") for name in names)


def scene_parts(canvas: Canvas, **more: Any) -> tuple[bytes, bytes]:
    """As JSON: the rows that this network's maps share, by their digests; and the rest, with `more`."""
    layers, frame, screen = canvas.scene(), canvas.frame, canvas.screen
    framing = {
        "centre": frame.centre.tolist(),
        "zoom": frame.zoom,
        "em": frame.em,
        **dict(zip(("width", "height"), frame.size)),
    }
    head = script_json({"frame": framing, "style": STYLE, "ink": screen.ink, "paper": screen.paper} | more)
    return _shared_json(layers).encode(), f'{head[:-1]},"layers":[{",".join(map(_layer_json, layers))}]}}'.encode()


def _shared_json(layers: Sequence[Layer]) -> str:
    shared = (layer.rows for layer in layers if isinstance(layer.rows, SharedRows))
    return "{" + ",".join(f'"{rows.digest}":{rows.text}' for rows in shared) + "}"


def _layer_json(layer: Layer) -> str:
    rows = layer.rows
    content = f'"shared":"{rows.digest}"' if isinstance(rows, SharedRows) else f'"rows":{rows_json(rows)}'
    rest = {name: value for name, value in layer._asdict().items() if value and name != "rows"}
    return f"{script_json(rest)[:-1]},{content}}}"

"""A scene as an SVG figure: a title, the map, a legend and the data's credit. Every word in it is text."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tubeulator.drawing.layout.curves import curve
from tubeulator.drawing.layout.lettering import BOLD, LINE_HEIGHT, text_width
from tubeulator.drawing.layout.plan import as_array
from tubeulator.drawing.maps.backdrop import line_keys
from tubeulator.drawing.maps.rows import Row
from tubeulator.drawing.maps.scene import DASHES, EDGE, EDGE_IN_UNITS, Frame, Key, Layer, is_shown
from tubeulator.drawing.palette import WALKING, Screen
from tubeulator.drawing.sheet import BASELINE, Panel, sheet_svg, svg_paint, svg_points, svg_text


class Figure(NamedTuple):
    layers: list[Layer]
    frame: Frame
    screen: Screen
    keys: list[Key]
    title: str = ""
    subtitle: str = ""
    notes: Sequence[str] = ()  # the footnote


def figure_svg(*figures: Figure, inline: bool = False) -> str:
    """Side by side. `inline` is for a page, which needs no namespace and may be narrower than the figure."""
    first = figures[0]
    name = first.title or first.frame.layout.topology.network.title
    return sheet_svg(map(_panel, figures), first.screen, name, inline)


def _panel(figure: Figure) -> Panel:
    frame = figure.frame
    drawing = "\n".join(_layer(layer, frame) for layer in figure.layers if not layer.unseen)
    keys, credit = [*figure.keys, *_network_keys(frame, figure.screen)], frame.layout.topology.network.credit
    return Panel(drawing, frame.size, figure.title, figure.subtitle, keys, figure.notes, credit)


def _layer(layer: Layer, frame: Frame) -> str:
    unit = layer.unit.pixels(frame.em) if layer.unit else 1
    match layer.kind:
        case "areas":
            style, shapes = "", [_area(row, frame) for row in layer.rows]
        case "paths":
            ends = "butt" if layer.lanes or layer.dashed else "round"
            style = f'fill="none" stroke-linejoin="round" stroke-linecap="{ends}"'
            shapes = [_path(row, layer, frame, unit) for row in layer.rows]
        case "dots":
            style = f'stroke-width="{EDGE_IN_UNITS * unit if layer.unit else EDGE:.2f}"'
            shapes = [_dot(row, x, y, unit) for row, x, y in _in_frame(layer.rows, frame)]
        case "badges":
            style = f'font-size="{layer.size}" font-weight="bold" text-anchor="middle"'
            shapes = [_badge(row, x, y, layer, frame) for row, x, y in _in_frame(layer.rows, frame)]
        case "names":
            style = f'font-size="{layer.size}" {svg_paint("fill", layer.ink or [0, 0, 0, 255])}'
            shown = [row for row in layer.rows if is_shown(row, frame)]
            shapes = [_name(row, x, y, layer, frame) for row, x, y in _in_frame(shown, frame)]
    return f'<g class="{layer.name}" {style}>{"".join(shapes)}</g>'


def _in_frame(rows: list[Row], frame: Frame) -> Iterator[tuple[Row, float, float]]:
    for row, (x, y) in zip(rows, frame.of_places([row["at"] for row in rows]).tolist() if rows else ()):
        if 0 <= x <= frame.size[0] and 0 <= y <= frame.size[1]:
            yield row, x, y


def _area(row: Row, frame: Frame) -> str:
    return f'<polygon points="{svg_points(frame.of_places(row["outline"]))}" {svg_paint("fill", row["fill"])}/>'


def _path(row: Row, layer: Layer, frame: Frame, unit: float) -> str:
    pixels, width = frame.of_places(row["path"]), row["width"] * unit
    if len(pixels) < 2 or (pixels.max(axis=0) < -width).any() or (pixels.min(axis=0) - width > frame.size).any():
        return ""
    if layer.lanes:  # y runs downwards here, so the curve's left is the reader's right
        pixels = as_array(curve((pixels @ (1, 1j)).tolist(), [row["offset"] * width] * (len(pixels) - 1)))
    dashes = f' stroke-dasharray="{DASHES[0] * width / 2:.1f} {DASHES[1] * width / 2:.1f}"' if layer.dashed else ""
    stroke = f'{svg_paint("stroke", row["colour"])} stroke-width="{width:.2f}"'
    return f'<polyline points="{svg_points(pixels.tolist())}" {stroke}{dashes}/>'


def _dot(row: Row, x: float, y: float, unit: float) -> str:
    paints = f"{svg_paint('fill', row['fill'])} {svg_paint('stroke', row['edge'])}"
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{row["radius"] * unit:.2f}" {paints}/>'


def _badge(row: Row, x: float, y: float, layer: Layer, frame: Frame) -> str:
    x, y = x + row["offset"][0], y + row["offset"][1]
    width = text_width(row["text"]) * layer.size * BOLD + 2 * layer.padding[0]
    height = layer.size + 2 * layer.padding[1]
    ink = svg_paint("fill", row["ink"])
    return (
        f"{_leader(row, (x - width / 2, y - height / 2, x + width / 2, y + height / 2), layer, frame)}"
        f'<rect x="{x - width / 2:.1f}" y="{y - height / 2:.1f}" width="{width:.1f}" height="{height}" '
        f'rx="{4 if layer.padding[1] else 8}" {svg_paint("fill", row["back"])}/>'
        f'<text x="{x:.1f}" y="{y + BASELINE * layer.size:.1f}" {ink}>{svg_text(row["text"])}</text>'
    )


def _name(row: Row, x: float, y: float, layer: Layer, frame: Frame) -> str:
    """One that the map's edge would cut is left out."""
    (east, north), lines, size = row["side"], row["text"].split("\n"), layer.size
    x, y = x + row["offset"][0], y + row["offset"][1]
    width, pitch = text_width(row["text"]) * size, LINE_HEIGHT * size
    left, top = x + width * (east - 1) / 2, y - pitch * len(lines) * (north + 1) / 2
    if not (0 <= left <= frame.size[0] - width and 0 <= top <= frame.size[1] - pitch * len(lines)):
        return ""
    first = top + pitch / 2 + BASELINE * size
    later = "".join(f' <tspan x="{x:.1f}" dy="{pitch:.1f}">{svg_text(line)}</tspan>' for line in lines[1:])
    anchor = ("middle", "start", "end")[east]
    height, ink = pitch * len(lines), f" {svg_paint('fill', row['ink'])}" if "ink" in row else ""
    parts = [_leader(row, (left, top, left + width, top + height), layer, frame)]
    if row.get("backed") and layer.back:
        box = f'x="{left:.1f}" y="{top:.1f}" width="{width:.1f}" height="{height:.1f}"'
        parts.append(f'<rect {box} rx="3" {svg_paint("fill", layer.back)}/>')
    words = f'<text x="{x:.1f}" y="{first:.1f}" text-anchor="{anchor}"{ink}>{svg_text(lines[0])}{later}</text>'
    return "".join([*parts, words])


def _leader(row: Row, box: tuple[float, ...], layer: Layer, frame: Frame) -> str:
    """To a name's anchor, or to the nearest part of a badge."""
    if "leader" not in row or not layer.ink:
        return ""
    start, anchor = frame.of_places([row["leader"], row["at"]])
    end, (width, gap) = anchor.clip(box[:2], box[2:]), layer.leader
    if "station" in row:
        start += (end - start) * gap / max(float(np.linalg.norm(end - start)), gap)
    stroke = svg_paint("stroke", row.get("ink", layer.ink) if layer.kind == "names" else layer.ink)
    return f'<polyline points="{svg_points([start, end])}" {stroke} stroke-width="{width}"/>'


def _network_keys(frame: Frame, screen: Screen) -> list[Key]:
    """For what is in view."""
    layout, seen = frame.layout, frame.in_view()
    lines = {line for section, sharing in layout.railway.sections.items() if seen & set(section) for line in sharing}
    keys = line_keys(layout.topology, screen, sorted(lines))
    if seen & layout.railway.interchanges:
        keys.append(Key("Interchange", screen.paper, 11, screen.ink, "disc"))
    if any(seen & set(walk) for walk in layout.railway.walks):
        keys.append(Key("Walk", WALKING, 2.2, shape="dashes"))
    return keys

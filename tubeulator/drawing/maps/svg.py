"""A scene as an SVG figure: a title, the map, a legend and the data's credit. Every word in it is text."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tubeulator.drawing.layout.curves import curve
from tubeulator.drawing.layout.lettering import BOLD, FONT, LINE_HEIGHT, text_width
from tubeulator.drawing.layout.plan import as_array
from tubeulator.drawing.maps.backdrop import line_keys
from tubeulator.drawing.maps.legend import swatch_svg
from tubeulator.drawing.maps.rows import Row
from tubeulator.drawing.maps.scene import DASHES, EDGE, EDGE_IN_UNITS, Frame, Key, Layer
from tubeulator.drawing.palette import WALKING, Screen, blend
from tubeulator.text.markup import html_text

INSET = 16
BASELINE = 0.34  # below the middle of a line of type, in ems
SWATCH = 22
_NOT_XML = re.compile("[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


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
    panels, width, height = [], 0, 0
    for figure in figures:
        panel, own_height = _panel(figure)
        panels.append(f'<g transform="translate({width})">\n{panel}\n</g>')
        width += figure.frame.size[0] + INSET
        height = max(height, own_height)
    width -= INSET
    first = figures[0]
    setting = 'style="max-width:100%;height:auto"' if inline else 'xmlns="http://www.w3.org/2000/svg"'
    return "\n".join(
        [
            f'<svg {setting} width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="{FONT}">',
            f"<title>{_text(first.title or first.frame.layout.topology.network.title)}</title>",
            f'<rect width="{width}" height="{height}" fill="{first.screen.paper}"/>',
            *panels,
            "</svg>\n",
        ]
    )


def _panel(figure: Figure) -> tuple[str, int]:
    """And its height."""
    frame, screen = figure.frame, figure.screen
    network = frame.layout.topology.network
    width, height = frame.size
    zoom = max(1, width / 1500)  # of the words round a large map, which is seen from further off
    inner = width / zoom - 2 * INSET
    quiet = blend(screen.paper, screen.ink, 0.72)

    title, y = _paragraph(figure.title, INSET - 4, inner, 17, f'font-weight="bold" fill="{screen.ink}"')
    subtitle, y = _paragraph(figure.subtitle, y, inner, 12, f'fill="{quiet}"')
    top = round((y + 8) * zoom) if figure.title or figure.subtitle else 0
    keys = [key._replace(width=key.width / zoom) if key.is_scale else key for key in figure.keys]  # true to the map
    legend, y = _legend([*keys, *_network_keys(frame, screen)], inner, screen.ink)
    notes, y = _paragraph(" ".join(figure.notes), y + 4, inner, 9.5, f'fill="{quiet}"')
    credit, y = _paragraph(f"{network.credit} Drawn by Tubeulator.", y, inner, 9.5, f'fill="{quiet}"')
    layers = "\n".join(_layer(layer, frame) for layer in figure.layers if not layer.unseen)
    parts = [
        f'<g class="heading" transform="scale({zoom:.3f})">{title}{subtitle}</g>',
        f'<svg y="{top}" width="{width}" height="{height}" overflow="hidden">\n{layers}\n</svg>',
        f'<g class="key" transform="translate(0 {top + height}) scale({zoom:.3f})">{legend}{notes}{credit}</g>',
    ]
    return "\n".join(parts), top + height + round((y + INSET) * zoom)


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
            shapes = [_badge(row, x, y, layer) for row, x, y in _in_frame(layer.rows, frame)]
        case "names":
            style = f'font-size="{layer.size}" {_paint("fill", layer.ink or [0, 0, 0, 255])}'
            shown = [row for row in layer.rows if row["least"] <= frame.em + 0.02]
            shapes = [_name(row, x, y, layer.size, frame) for row, x, y in _in_frame(shown, frame)]
    return f'<g class="{layer.name}" {style}>{"".join(shapes)}</g>'


def _in_frame(rows: list[Row], frame: Frame) -> Iterator[tuple[Row, float, float]]:
    for row, (x, y) in zip(rows, frame.of_places([row["at"] for row in rows]).tolist() if rows else ()):
        if 0 <= x <= frame.size[0] and 0 <= y <= frame.size[1]:
            yield row, x, y


def _area(row: Row, frame: Frame) -> str:
    return f'<polygon points="{_points(frame.of_places(row["outline"]))}" {_paint("fill", row["fill"])}/>'


def _path(row: Row, layer: Layer, frame: Frame, unit: float) -> str:
    pixels, width = frame.of_places(row["path"]), row["width"] * unit
    if len(pixels) < 2 or (pixels.max(axis=0) < -width).any() or (pixels.min(axis=0) - width > frame.size).any():
        return ""
    if layer.lanes:  # y runs downwards here, so the curve's left is the reader's right
        pixels = as_array(curve((pixels @ (1, 1j)).tolist(), [row["offset"] * width] * (len(pixels) - 1)))
    dashes = f' stroke-dasharray="{DASHES[0] * width / 2:.1f} {DASHES[1] * width / 2:.1f}"' if layer.dashed else ""
    return (
        f'<polyline points="{_points(pixels)}" {_paint("stroke", row["colour"])} stroke-width="{width:.2f}"{dashes}/>'
    )


def _dot(row: Row, x: float, y: float, unit: float) -> str:
    paints = f"{_paint('fill', row['fill'])} {_paint('stroke', row['edge'])}"
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{row["radius"] * unit:.2f}" {paints}/>'


def _badge(row: Row, x: float, y: float, layer: Layer) -> str:
    x, y = x + row["offset"][0], y + row["offset"][1]
    width = text_width(row["text"]) * layer.size * BOLD + 2 * layer.padding[0]
    height = layer.size + 2 * layer.padding[1]
    ink = _paint("fill", row["ink"])
    return (
        f'<rect x="{x - width / 2:.1f}" y="{y - height / 2:.1f}" width="{width:.1f}" height="{height}" '
        f'rx="{4 if layer.padding[1] else 8}" {_paint("fill", row["back"])}/>'
        f'<text x="{x:.1f}" y="{y + BASELINE * layer.size:.1f}" {ink}>{_text(row["text"])}</text>'
    )


def _name(row: Row, x: float, y: float, size: int, frame: Frame) -> str:
    """One that the map's edge would cut is left out."""
    (east, north), lines = row["side"], row["text"].split("\n")
    x, y = x + row["offset"][0], y + row["offset"][1]
    width, pitch = text_width(row["text"]) * size, LINE_HEIGHT * size
    left, top = x + width * (east - 1) / 2, y - pitch * len(lines) * (north + 1) / 2
    if not (0 <= left <= frame.size[0] - width and 0 <= top <= frame.size[1] - pitch * len(lines)):
        return ""
    first = top + pitch / 2 + BASELINE * size
    later = "".join(f' <tspan x="{x:.1f}" dy="{pitch:.1f}">{_text(line)}</tspan>' for line in lines[1:])
    anchor = ("middle", "start", "end")[east]
    return f'<text x="{x:.1f}" y="{first:.1f}" text-anchor="{anchor}">{_text(lines[0])}{later}</text>'


def _network_keys(frame: Frame, screen: Screen) -> list[Key]:
    """For what is in view."""
    layout = frame.layout
    pixels = frame.of_points(layout.points[: layout.topology.size])
    seen = set(np.flatnonzero(((pixels >= 0) & (pixels <= frame.size)).all(axis=1)).tolist())
    lines = {line for section, sharing in layout.railway.sections.items() if seen & set(section) for line in sharing}
    keys = line_keys(layout.topology, screen, sorted(lines))
    if seen & layout.railway.interchanges:
        keys.append(Key("Interchange", screen.paper, 11, screen.ink, "disc"))
    if any(seen & set(walk) for walk in layout.railway.walks):
        keys.append(Key("Walk", WALKING, 2.2, shape="dashes"))
    return keys


def _legend(keys: list[Key], width: float, ink: str) -> tuple[str, float]:
    """And where it ends."""
    pitch = max([17, *(round(key.width) + 4 for key in keys)])
    parts, x, y = [], 0.0, 8 + pitch / 2
    for key in dict.fromkeys(keys):
        length = SWATCH + 5 + 11 * text_width(key.words)
        if x and x + length > width:
            x, y = 0, y + pitch
        words = f'<text x="{INSET + x + SWATCH + 5:.1f}" y="{y + BASELINE * 11:.1f}">{_text(key.words)}</text>'
        parts.append(swatch_svg(key, INSET + x, y, SWATCH) + words)
        x += length + 14
    return f'<g font-size="11" fill="{ink}">{"".join(parts)}</g>', y + pitch / 2


def _paragraph(words: str, top: float, width: float, size: float, style: str) -> tuple[str, float]:
    """And where it ends."""
    mean = BOLD * size * max(text_width(words) / max(len(words), 1), 0.4)
    lines = textwrap.wrap(words, max(8, int(width / mean)))
    texts = (
        f'<text x="{INSET}" y="{top + size * (1 + 1.3 * i):.1f}" font-size="{size}" {style}>{_text(line)}</text>'
        for i, line in enumerate(lines)
    )
    return "".join(texts), top + 1.3 * size * len(lines)


def _points(pixels: np.ndarray) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in pixels.tolist())


def _paint(part: str, colour: list[int]) -> str:
    opacity = f' {part}-opacity="{colour[3] / 255:.2f}"' if colour[3:] not in ([], [255]) else ""
    return f'{part}="#{bytes(colour[:3]).hex()}"{opacity}'


def _text(words: str) -> str:
    return html_text(_NOT_XML.sub("\ufffd", words))

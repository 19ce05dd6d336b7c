"""The page of a saved figure, as SVG: a heading, the drawing, a legend and a footnote. Every word on it is text."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tubeulator.drawing.layout.lettering import BOLD, FONT, text_width, wrapped
from tubeulator.drawing.maps.legend import swatch_svg
from tubeulator.drawing.maps.scene import Key
from tubeulator.drawing.palette import Screen, blend
from tubeulator.errors import ConfigError
from tubeulator.text.markup import html_text

INSET = 16
BASELINE = 0.34  # below the middle of a line of type, in ems
SWATCH = 22
LONGEST_TITLE = 500
_NOT_XML = re.compile("[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


class Panel(NamedTuple):
    drawing: str  # SVG elements
    size: tuple[int, int]
    title: str = ""
    subtitle: str = ""
    keys: Sequence[Key] = ()
    notes: Sequence[str] = ()
    credit: str = ""


def chosen_title(title: str | None, usual: str) -> str:
    if title is not None and not (isinstance(title, str) and len(title) <= LONGEST_TITLE):
        raise ConfigError(f"`title` must be text of at most {LONGEST_TITLE} characters, not {title!r:.60}.")
    return usual if title is None else title


def sheet_svg(panels: Iterable[Panel], screen: Screen, name: str, inline: bool = False) -> str:
    """Side by side. `inline` is for a page, which needs no namespace and may be narrower than the figure."""
    parts, width, height = [], 0, 0
    for panel in panels:
        part, own_height = _panel(panel, screen)
        parts.append(f'<g transform="translate({width})">\n{part}\n</g>')
        width += panel.size[0] + INSET
        height = max(height, own_height)
    width -= INSET
    setting = 'style="max-width:100%;height:auto"' if inline else 'xmlns="http://www.w3.org/2000/svg"'
    return "\n".join(
        [
            f'<svg {setting} width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="{FONT}">',
            f"<title>{svg_text(name)}</title>",
            f'<rect width="{width}" height="{height}" fill="{screen.paper}"/>',
            *parts,
            "</svg>\n",
        ]
    )


def svg_points(pixels: Iterable[Sequence[float]]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in pixels)


def svg_paint(part: str, colour: list[int]) -> str:
    opacity = f' {part}-opacity="{colour[3] / 255:.2f}"' if colour[3:] not in ([], [255]) else ""
    return f'{part}="#{bytes(colour[:3]).hex()}"{opacity}'


def svg_text(words: str) -> str:
    return html_text(_NOT_XML.sub("\ufffd", words))


def _panel(panel: Panel, screen: Screen) -> tuple[str, int]:
    """And its height."""
    width, height = panel.size
    zoom = max(1, width / 1500)  # of the words round a large map, which is seen from further off
    inner = width / zoom - 2 * INSET
    quiet = f'fill="{blend(screen.paper, screen.ink, 0.72)}"'

    title, y = _paragraph(panel.title, INSET - 4, inner / BOLD, 17, f'font-weight="bold" fill="{screen.ink}"')
    subtitle, y = _paragraph(panel.subtitle, y, inner, 12, quiet)
    top = round((y + 8) * zoom) if panel.title or panel.subtitle else 0
    keys = [key._replace(width=key.width / zoom) if key.is_scale else key for key in panel.keys]  # true to the map
    legend, y = _legend(keys, inner, screen.ink)
    notes = [note for note in panel.notes if note not in panel.credit]
    footnote, y = _paragraph(" ".join([*notes, panel.credit, "Drawn by Tubeulator."]), y + 4, inner, 9.5, quiet)
    parts = [
        f'<g class="heading" transform="scale({zoom:.3f})">{title}{subtitle}</g>',
        f'<svg y="{top}" width="{width}" height="{height}" overflow="hidden">\n{panel.drawing}\n</svg>',
        f'<g class="key" transform="translate(0 {top + height}) scale({zoom:.3f})">{legend}{footnote}</g>',
    ]
    return "\n".join(parts), top + height + round((y + INSET) * zoom)


def _legend(keys: list[Key], width: float, ink: str) -> tuple[str, float]:
    """And where it ends."""
    pitch = max([17, *(round(key.width) + 4 for key in keys)])
    parts, x, y = [], 0.0, 8 + pitch / 2
    for key in dict.fromkeys(keys):
        length = SWATCH + 5 + 11 * text_width(key.words)
        if x and x + length > width:
            x, y = 0, y + pitch
        words = f'<text x="{INSET + x + SWATCH + 5:.1f}" y="{y + BASELINE * 11:.1f}">{svg_text(key.words)}</text>'
        parts.append(swatch_svg(key, INSET + x, y, SWATCH) + words)
        x += length + 14
    return f'<g font-size="11" fill="{ink}">{"".join(parts)}</g>', y + pitch / 2 if keys else 0


def _paragraph(words: str, top: float, width: float, size: float, style: str) -> tuple[str, float]:
    """And where it ends."""
    lines = wrapped(words, width / size)
    texts = (
        f'<text x="{INSET}" y="{top + size * (1 + 1.3 * i):.1f}" font-size="{size}" {style}>{svg_text(line)}</text>'
        for i, line in enumerate(lines)
    )
    return "".join(texts), top + 1.3 * size * len(lines)

"""A map's legend, for a page and for SVG."""

from collections.abc import Iterable, Sequence

from tubeulator.drawing.maps.scene import Key
from tubeulator.text.markup import html_text


def keys_html(keys: Iterable[Key]) -> str:
    """For the app, whose style sheet lays it out."""
    items = "".join(f'<span><i style="{_style(key)}"></i>{html_text(key.words)}</span>' for key in keys)
    return f'<div class="legend">{items}</div>'


def swatch_svg(key: Key, x: float, y: float, length: float) -> str:
    """From `x`, centred on `y`."""
    edge = f' stroke="{key.edge}" stroke-width="1.2"' if key.edge else ""
    if key.shape == "disc":
        return f'<circle cx="{x + length / 2:.1f}" cy="{y}" r="{key.width / 2}" fill="{key.colour}"{edge}/>'
    pieces: Sequence[tuple[float, float]] = (
        [(0, 0.25), (0.38, 0.25), (0.75, 0.25)] if key.shape == "dashes" else [(0, 1)]
    )
    core = key.core and Key("", key.core, key.width / 3, shape="dashes" if key.dashed_core else "stroke")
    return "".join(
        f'<rect x="{x + start * length:.1f}" y="{y - key.width / 2:.1f}" width="{share * length:.1f}" '
        f'height="{key.width:.1f}" fill="{key.colour}"{edge}/>'
        for start, share in pieces
    ) + (swatch_svg(core, x, y, length) if core else "")


def _style(key: Key) -> str:
    dashes = f"repeating-linear-gradient(90deg,{key.colour} 0 4px,transparent 0 6px)"
    style = f"height:{key.width:.1f}px;background:{dashes if key.shape == 'dashes' else key.colour}"
    if key.core:
        stripe = (
            f"repeating-linear-gradient(90deg,{key.core} 0 3px,{key.colour if key.dashed_core else key.core} 0 5px)"
        )
        style += f";background:{stripe} center/100% 2px no-repeat {key.colour}"
    style += f";width:{key.width}px;border-radius:50%" if key.shape == "disc" else ""
    return style + (f";box-shadow:0 0 0 1px {key.edge}" if key.edge else "")

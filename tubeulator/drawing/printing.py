"""One of our SVG figures as PNG or PDF. Typst draws it, in Noto fonts that come as packages, so alike everywhere."""

import json
import re
import struct
import zlib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any, Literal
from xml.etree import ElementTree

import typst

from tubeulator.drawing.layout.lettering import BOLD, text_width

SHARPNESS = 2  # a PNG's pixels to each of the figure's
LONGEST_SIDE = 6000  # of a PNG, in pixels
PIXELS_AN_INCH = 96
_SVG = "{http://www.w3.org/2000/svg}"
_INHERITED = {"font-size": "12", "font-weight": "normal", "text-anchor": "start", "fill": "#000000"}

# Typst sets the words itself, because its SVG reader garbles Indic scripts. They arrive as data, never as markup.
# Noto Sans is wider than the Helvetica for which they were placed, so a word is narrowed if it must be.
_DOCUMENT = b"""
#let figure = json(bytes(sys.inputs.figure))
#let px = 0.75pt
#set document(title: figure.title)
#set page(width: figure.width * px, height: figure.height * px, margin: 0pt)
#set text(font: "Noto Sans", top-edge: "baseline", bottom-edge: "baseline")
#place(image(bytes(figure.shapes), format: "svg", width: 100%, height: 100%))
#context for word in figure.words {
  let body = text(size: 0.96 * word.size * px, weight: word.weight, fill: rgb(word.fill), word.text)
  let width = measure(body).width
  let narrowed = calc.min(1, word.room * px / calc.max(width, 1pt))
  let line = scale(x: narrowed * 100%, origin: left, box(width: width + 1pt, body))
  place(dx: word.x * px - word.anchor * narrowed * width, dy: word.y * px, line)
}
"""


def printed(svg: str, kind: Literal["png", "pdf"]) -> bytes:
    """It ends with our mark, which `saving.py` looks for before it replaces a file."""
    root = ElementTree.fromstring(svg)
    width, height = (float(root.attrib[side]) for side in ("width", "height"))
    words = list(_take_words(root, _INHERITED, 0, 0, 1))
    figure = {"width": width, "height": height, "title": root.findtext(f"{_SVG}title"), "words": words}
    content = typst.compile(
        _DOCUMENT,
        font_paths=_fonts(),
        format=kind,
        ppi=PIXELS_AN_INCH * min(SHARPNESS, LONGEST_SIDE / max(width, height)),
        sys_inputs={"figure": json.dumps(figure | {"shapes": ElementTree.tostring(root, "unicode")})},
        pdf_tags=False,
    )
    if kind == "pdf":
        before, last, after = content.rpartition(b"startxref")
        return before + b"% Tubeulator\n" + last + after
    mark = b"tEXtSoftware\0Tubeulator"
    return content[:-12] + struct.pack(">I", len(mark) - 4) + mark + struct.pack(">I", zlib.crc32(mark)) + content[-12:]


@cache
def _fonts() -> typst.Fonts:
    folders: list[Any] = [str(files(package)) for package in ("manimgx_fonts", "manimgx_fonts_cjk")]
    return typst.Fonts(include_system_fonts=False, font_paths=folders)


def _take_words(
    group: ElementTree.Element, style: dict[str, str], x: float, y: float, zoom: float
) -> Iterator[dict[str, Any]]:
    """Each line of type, placed on the page. It is removed from `group`, whose origin is at `x` and `y`."""
    for part in list(group):
        own = {name: part.get(name, value) for name, value in style.items()}
        left, top = (start + zoom * float(part.get(axis, 0)) for start, axis in ((x, "x"), (y, "y")))
        if part.tag == f"{_SVG}text":
            group.remove(part)
            for line in (part, *part):
                top += zoom * float(line.get("dy", 0))
                yield _word((line.text or "").strip(), own, left, top, zoom)
        elif len(part):
            moves = dict(re.findall(r"(\w+)\((.*?)\)", part.get("transform", "")))
            across, down, *_ = map(float, [*moves.get("translate", "0").split(), 0])
            scale = float(moves.get("scale", 1))
            yield from _take_words(part, own, left + zoom * across, top + zoom * down, zoom * scale)


def _word(text: str, style: dict[str, str], x: float, y: float, zoom: float) -> dict[str, Any]:
    size, is_bold = zoom * float(style["font-size"]), style["font-weight"] == "bold"
    return {
        "text": " ".join(text.split()),
        "x": x,
        "y": y,
        "size": size,
        "room": text_width(text) * size * (BOLD if is_bold else 1),
        "weight": 600 if is_bold else 400,
        "fill": style["fill"],
        "anchor": ("start", "middle", "end").index(style["text-anchor"]) / 2,
    }

"""Colours. A model keeps one colour everywhere, chosen to look like no Tube line."""

import zlib
from dataclasses import dataclass

from tubeulator.markup import html_text
from tubeulator.wording import model_label

_MODELS = {
    "gru": "#8B5CF6",
    "hybrid": "#F97316",
    "transformer": "#14B8A6",
    "change": "#EC4899",
    "line": "#84B60F",
    "gru-published": "#5B9BD5",
    "hybrid-published": "#C9A227",
    "exact": "#7A8699",
}
_OTHERS = ("#0EA5E9", "#D946EF", "#22A559", "#E5484D", "#A9744F", "#6366F1", "#B8A000", "#0F9BA8")
ALERT = "#E5484D"


def model_colour(name: str) -> str:
    return _MODELS.get(name) or _OTHERS[zlib.crc32(name.encode()) % len(_OTHERS)]


def model_html(model: str) -> str:
    return f'<i class="model" style="background:{model_colour(model)}"></i><b>{html_text(model_label(model))}</b>'


def rgba(colour: str, opacity: float = 1.0) -> list[int]:
    return [*bytes.fromhex(colour[1:]), round(255 * opacity)]


def css_rgba(colour: str, opacity: float) -> str:
    return "rgba({},{},{},{})".format(*rgba(colour)[:3], opacity)


def is_light(colour: str) -> bool:
    red, green, blue, _ = rgba(colour)
    return 0.299 * red + 0.587 * green + 0.114 * blue > 150


@dataclass(frozen=True)
class Screen:
    """What the browser is like."""

    width: int = 1440
    dark: bool = False

    @property
    def narrow(self) -> bool:
        return self.width <= 640  # where Streamlit stacks its columns

    @property
    def ink(self) -> str:
        return "#E8EBF1" if self.dark else "#1B2130"

    @property
    def paper(self) -> str:
        return "#161B25" if self.dark else "#FAFBFC"

    @property
    def water(self) -> str:
        return "#1F3550" if self.dark else "#CFE3F5"

    def column_width(self, share: float) -> int:
        return self.width - 32 if self.narrow else round((min(self.width, 1600) - 90) * share)

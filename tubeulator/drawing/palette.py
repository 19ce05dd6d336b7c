"""Colours. A model keeps one colour, chosen to look like no Tube line, unless it would clash on a chart."""

import math
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from tubeulator.models.labels import Variant, model_label, style_of
from tubeulator.text.markup import html_text
from tubeulator.text.wording import split_snapshot

_OTHERS = ("#BE185D", "#D946EF", "#22A559", "#E5484D", "#A9744F", "#6366F1", "#B8A000", "#0F9BA8")
_ALIKE = 75  # the distance in RGB within which two thin lines are hard to tell apart
ALERT = "#E5484D"
CAUTION = "#F5A800"
WALKING = "#8A93A3"
FASTEST = "#22C55E"
GAIN = "#E8590C"
LOSS = "#8B3DDB"  # far from the river's blue


def model_colour(name: str) -> str:
    return model_colours([name])[name]


def model_colours(names: Iterable[str]) -> dict[str, str]:
    """For models that share a chart. One that would look like another takes the colour least like the rest."""
    models = {name: split_snapshot(name.model if isinstance(name, Variant) else name)[0] for name in names}
    own = {model: style_of(model).colour for model in models.values()}
    taken: dict[str, str] = {}

    def room(colour: str) -> float:
        return min((math.dist(rgba(colour), rgba(other)) for other in taken.values()), default=math.inf)

    for model in sorted(own, key=lambda model: not own[model]):
        usual = own[model] or _OTHERS[zlib.crc32(model.encode()) % len(_OTHERS)]
        taken[model] = usual if room(usual) > (0 if own[model] else _ALIKE) else max(_OTHERS, key=room)
    return {name: _shade(name, taken[model]) for name, model in models.items()}


def _shade(name: str, colour: str) -> str:
    """A snapshot is a paler form of its model, and palest when untrained."""
    if isinstance(name, Variant):
        return blend(_shade(name.model, colour), "#334155", 0.55 * name.darker)
    routes = split_snapshot(name)[1]
    return colour if routes is None else blend(colour, "#A9B0BC", max(0.2, 0.85 - math.log10(1 + routes / 500) / 4.5))


@lru_cache(maxsize=4096)
def blend(colour: str, other: str, share: float) -> str:
    return "#" + bytes(round(a + (b - a) * share) for a, b in zip(rgba(colour)[:3], rgba(other))).hex().upper()


@lru_cache(maxsize=1024)
def visible(colour: str, dark: bool) -> str:
    """A line's colour, moved only as far as it must be to show against the map."""
    brightness = _brightness(colour)
    if dark:
        return blend(colour, "#FFFFFF", (105 - brightness) / (255 - brightness)) if brightness < 105 else colour
    return blend(colour, "#000000", 1 - 199 / brightness) if brightness > 199 else colour


def model_html(model: str, colour: str = "") -> str:
    colour = colour or model_colour(model)
    return f'<i class="model" style="background:{colour}"></i><b>{html_text(model_label(model))}</b>'


def rgba(colour: str, opacity: float = 1.0) -> list[int]:
    return [*bytes.fromhex(colour[1:]), round(255 * opacity)]


def css_rgba(colour: str, opacity: float) -> str:
    return "rgba({},{},{},{})".format(*rgba(colour)[:3], opacity)


def is_light(colour: str) -> bool:
    return _brightness(colour) > 150


def _brightness(colour: str) -> float:
    red, green, blue, _ = rgba(colour)
    return 0.299 * red + 0.587 * green + 0.114 * blue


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

    @property
    def added(self) -> str:
        """A faint gain, for the journeys of new stations."""
        return "#84502A" if self.dark else "#F9C28A"

    def column_width(self, share: float) -> int:
        return self.width - 32 if self.narrow else round((min(self.width, 1600) - 90) * share)

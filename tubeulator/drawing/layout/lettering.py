"""How much room a name takes. Lengths are in ems: multiples of the size of the type."""

import re
import textwrap
import unicodedata
from functools import lru_cache

from tubeulator.network.topology import Topology

FONT = "Helvetica, Arial, sans-serif"
LINE_HEIGHT = 1.1
BOLD = 1.08  # times as wide

# Helvetica's advances, which Arial shares, rounded up.
_ADVANCES = {
    character: width
    for characters, width in {
        "ijl'|’": 0.23,
        " ft.,:;/!I[]": 0.28,
        "r()-·": 0.34,
        "cksvxyzJ": 0.5,
        "abdeghnopquL0123456789?–#": 0.56,
        "FTZ+×": 0.62,
        "ABEKPSVXY&": 0.67,
        "wCDHNRU": 0.73,
        "GOQ": 0.78,
        "mM": 0.84,
        "%": 0.89,
    }.items()
    for character in characters
}
_UNKNOWN_ADVANCE = 1.02


@lru_cache(maxsize=8192)
def text_width(text: str) -> float:
    """Of the longest line. Accents take no room."""
    lines = unicodedata.normalize("NFD", text).split("\n")
    return max(
        sum(_ADVANCES.get(each, _UNKNOWN_ADVANCE) for each in line if not unicodedata.combining(each)) for line in lines
    )


@lru_cache(maxsize=8192)
def text_size(text: str) -> tuple[float, float]:
    return text_width(text), LINE_HEIGHT * (text.count("\n") + 1)


def box_of(text: str, side: tuple[int, int]) -> tuple[float, float, float, float]:
    """West, south, east and north of its anchor, from which it runs east (1), west (-1) or both, and likewise north."""
    width, height = text_size(text)
    east, north = side
    return width * (east - 1) / 2, height * (north - 1) / 2, width * (east + 1) / 2, height * (north + 1) / 2


def wrapped(text: str, width: float) -> list[str]:
    """Broken at spaces into lines of at most this width. A word that is wider by itself is broken anywhere."""
    lines: list[str] = []
    for word in text.split():
        if lines and text_width(joined := f"{lines[-1]} {word}") <= width:
            lines[-1] = joined
        else:
            lines += textwrap.wrap(
                word, max(1, int(len(word) * (width / max(text_width(word), width)))), break_on_hyphens=False
            )
    return lines


@lru_cache(maxsize=8192)
def settings_of(name: str) -> tuple[str, ...]:
    """A name on one line and, if that is much narrower, on two."""
    words = name.split()
    whole = " ".join(words)
    splits = [f"{' '.join(words[:i])}\n{' '.join(words[i:])}" for i in range(1, len(words))]
    narrowest = min(splits, key=lambda text: text_width(text) - 2 * ("\n(" in text), default=whole)
    return (whole, narrowest) if text_width(narrowest) < 0.8 * text_width(whole) else (whole,)


@lru_cache(maxsize=12)
def map_names(topology: Topology) -> list[str]:
    """Without "Station", where most names end so, and without the list of lettered lines that tells two apart."""
    letters = "|".join(re.escape(name) for name in topology.line_names if len(name) <= 2) or "(?!)"
    names = [re.sub(rf" \((?:{letters})(?:, (?:{letters}))*\)$", "", station.name) for station in topology.stations]
    shorter = list(map(without_station, names))
    return shorter if 2 * sum(map(str.__ne__, names, shorter)) > len(names) else names


def without_station(name: str) -> str:
    return re.sub(
        r"(?<!^Union)(?<!^Central)(?<!^Penn)\s+((metro|subway|rail|tube)\s+)?(station|stn\.?)$", "", name, flags=re.I
    )

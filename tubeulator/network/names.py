"""Finding a station or a line from what a person typed."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from rapidfuzz import fuzz, process

from tubeulator.errors import JourneyError, StationError
from tubeulator.network.schema import Line, Station

MAX_SUGGESTIONS = 8
_STATION_SUFFIX = re.compile(r"(\s+((underground|tube|dlr|rail)\s+)?station){1,2}\W*$")
_LINE_WORD = re.compile(r"^\s*(the\s+|line\s+)+|\s+line\W*$", re.IGNORECASE)
_QUALIFIER = re.compile(r"\s*\([^()]*\)\s*$")


def name_key(name: str) -> str:
    """A name without case, accents, punctuation, spaces or a trailing "station"."""
    text = unicodedata.normalize("NFKD", name).casefold().replace("&", "and")
    return "".join(filter(str.isalnum, _STATION_SUFFIX.sub("", text.strip())))


def _words(name: str) -> set[str]:
    return set(filter(None, map(name_key, re.split(r"[\s/(),–-]+", _STATION_SUFFIX.sub("", name.casefold())))))


class StationFinder:
    def __init__(self, stations: Sequence[Station]) -> None:
        self._names = [station.name for station in stations]
        self._keys = [name_key(name) for name in self._names]
        self._exact = {name: i for i, name in enumerate(self._names)}
        self._exact |= {station.id: i for i, station in enumerate(stations)}
        # In order of precedence: "Paddington" is itself, although "Paddington (H&C)" shortens to it.
        self._tiers: list[dict[str, set[int]]] = [defaultdict(set) for _ in range(3)]
        for i, station in enumerate(stations):
            self._tiers[0][self._keys[i]].add(i)
            for alias in (station.id, *station.aliases):
                self._tiers[1][name_key(alias)].add(i)
            self._tiers[2][name_key(_QUALIFIER.sub("", station.name))].add(i)

    def find(self, text: str) -> int:
        """The station's index. Anything short of one clear match raises, with suggestions."""
        if not isinstance(text, str):
            raise StationError(f"A station is given by its name or id, not by {text!r}.")
        if text in self._exact:
            return self._exact[text]
        key = name_key(text)
        if not key:
            raise StationError(f"{text!r} is not a station name.")
        matches = next((tier[key] for tier in self._tiers if key in tier), set())
        matches = matches or self._with_words(text)
        if len(matches) == 1:
            return min(matches)
        if matches:
            names = sorted(self._names[i] for i in matches)[: 3 * MAX_SUGGESTIONS]
            raise StationError(f"{text!r} could mean several stations: {'; '.join(names)}.", names)
        names = self._suggest(key)
        hint = f" Did you mean: {'; '.join(names)}?" if names else ""
        raise StationError(f"There is no station called {text[:80]!r}.{hint}", names)

    def is_partial(self, text: str) -> bool:
        """Whether `find` would go by some of a name's words only, so that the user should see which it took."""
        return text not in self._exact and not any(name_key(text) in tier for tier in self._tiers)

    def _with_words(self, text: str) -> set[int]:
        typed = _words(text)
        return {i for i, name in enumerate(self._names) if typed and typed <= _words(name)}

    def _suggest(self, key: str) -> list[str]:
        containing = [i for i, known in enumerate(self._keys) if key in known]
        containing.sort(key=lambda i: (not self._keys[i].startswith(key), self._keys[i]))
        similar = [i for _, _, i in process.extract(key, self._keys, scorer=fuzz.ratio, limit=3, score_cutoff=55)]
        return [self._names[i] for i in (containing or similar)[:MAX_SUGGESTIONS]]


class LineFinder:
    """As for stations, and the word "line" does not matter either."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self._names = [line.name for line in lines]
        self._exact = {line.id: i for i, line in enumerate(lines)} | {name: i for i, name in enumerate(self._names)}
        self._keys = [_line_key(name) for name in self._names]
        self._tiers = [
            [{key} for key in self._keys],
            [{_line_key(line.id)} for line in lines],
            [set(map(_line_key, line.aliases)) for line in lines],
        ]

    def find(self, text: str) -> int:
        if not isinstance(text, str):
            raise JourneyError(f"A line is given by its name or id, not by {text!r}.")
        if text in self._exact:
            return self._exact[text]
        key = _line_key(text)
        for keys in self._tiers:
            if key and len(matches := [i for i, known in enumerate(keys) if key in known]) == 1:
                return matches[0]
        similar = process.extract(key, self._keys, scorer=fuzz.WRatio, limit=3, score_cutoff=70)
        if similar:
            hint = f"Did you mean: {'; '.join(self._names[i] for _, _, i in similar)}?"
        else:
            hint = f"The lines are: {'; '.join(self._names[:20])}{' and more' * (len(self._names) > 20)}."
        raise JourneyError(f"There is no line called {text[:80]!r}. {hint}")


def _line_key(name: str) -> str:
    return name_key(_LINE_WORD.sub("", name))

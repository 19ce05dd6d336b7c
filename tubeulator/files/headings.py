"""What the headings of a user's table say that its columns hold."""

import re
from collections.abc import Collection, Mapping, Sequence

Columns = Mapping[str, Sequence[str]]  # each with its other names

IDS = {"id", "ids", "code", "nlc", "naptan"}
FILLERS = {"station", "stations", "stop", "stn", "stops", "place", "complex", "name", "of", "number", "no", *IDS}
# A heading is the amount's if it has one of these words, and none that makes it a label or a rate.
_AMOUNTS = (
    {"journeys", "passengers", "trips", "riders", "ridership", "pax", "people", "persons", "travellers", "customers"}
    | {"count", "counts", "demand", "flow", "flows", "load", "volume", "weight", "share", "users", "taps"},
    {"total", "sum", "amount", "quantity", "value", "number", "frequency", "freq", "n"},
)
_NOT_AMOUNTS = {*IDS, "minutes", "time", "km", "distance", "fare", "factor", "rank", "percent", "stop", "stops"}
_SCALES = {"thousands": (1e3, {"thousand", "000", "000s", "1000s"}), "millions": (1e6, {"million"})}
_LONGEST = 200  # characters


def words_of(heading: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).casefold())


def column_named(heading: str, columns: Columns) -> str | None:
    """Whatever its case and punctuation, and words such as "station" or "id"."""
    words = words_of(heading)
    key = " ".join([word for word in words if word not in FILLERS] or words)
    return next((name for name, others in columns.items() if key == name or key in others), None)


def hints_at(heading: str, columns: Columns) -> str | None:
    """The one column that any of its words names."""
    names = {column_named(word, columns) for word in words_of(heading[:_LONGEST])} - {None}
    return names.pop() if len(names) == 1 else None


def amount_headings(headings: Mapping[int, str], name: str) -> list[int]:
    """The columns whose headings say best that they hold the amount."""
    free = {i: set(words_of(heading)) for i, heading in headings.items()}
    free = {i: words for i, words in free.items() if words and words.isdisjoint(_NOT_AMOUNTS)}
    tiers = (
        [i for i, words in free.items() if words - FILLERS == {name}],
        [i for i, words in free.items() if len(words - FILLERS) == 1 and words & _AMOUNTS[0]],
        [i for i, words in free.items() if words & _AMOUNTS[0]],
        [i for i, words in free.items() if words <= _AMOUNTS[1]],
    )
    return next(filter(None, tiers), [])


def scale_of(heading: str) -> tuple[str, float]:
    """In words and as a factor, for a heading such as “Journeys (000s)”. “Per 1,000 people” is a rate, and no scale."""
    words = set(words_of(re.sub(r"(?i)\bper\W+\S+", "", heading)))
    scales = ((f"{name} of ", scale) for name, (scale, marks) in _SCALES.items() if words & {name, *marks})
    return next(scales, ("", 1))


def header_score(headings: list[str], needed: Columns) -> int:
    names = {column_named(heading, needed) for heading in headings if len(heading) < _LONGEST}
    amounts = any(_AMOUNTS[0].intersection(words_of(heading[:_LONGEST])) for heading in headings)
    return len(needed) + amounts + (len(headings) > 1 and all(headings[:2])) if names >= needed.keys() else 0


def distinct(headings: list[str], first: Collection[int]) -> list[str]:
    """A blank or repeated heading gets a name that no other column has. The columns `first` keep theirs."""
    taken = set(headings)
    names: dict[str, None] = {}
    for number, heading in enumerate(headings, 1):
        name = heading
        is_taken = heading in names or any(headings[i - 1] == heading for i in first)
        if number not in first and (not heading or is_taken):
            name = f"{heading} (column {number})" if heading else f"column {number}"
            while name in taken:
                name += " (unnamed)"
            taken.add(name)
        names[name] = None
    return list(names)

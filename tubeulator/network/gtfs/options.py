"""What the user can choose about an import."""

import datetime
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from tubeulator.errors import FeedError
from tubeulator.files.encodings import require_known
from tubeulator.network.clock import span_of

DEFAULT_WALK_METRES = 350.0
MAX_WALK_METRES = 2000.0
DAY_SECONDS = 24 * 3600

# Each word covers the basic route type and its extended ones.
MODES = {
    "tram": frozenset({0, *range(900, 1000)}),
    "metro": frozenset({1, *range(400, 700)}),
    "rail": frozenset({2, *range(100, 200), *range(300, 400)}),
    "monorail": frozenset({12, 405}),
    "bus": frozenset({3, *range(700, 800)}),
    "coach": frozenset(range(200, 300)),
    "trolleybus": frozenset({11, *range(800, 900)}),
    "ferry": frozenset({4, *range(1000, 1100), *range(1200, 1300)}),
    "cable": frozenset({5, 6, *range(1300, 1400)}),
    "funicular": frozenset({7, *range(1400, 1500)}),
}
URBAN_RAIL = MODES["tram"] | MODES["metro"] | MODES["rail"] | MODES["monorail"]
_WORDS = MODES | {"subway": MODES["metro"], "urban-rail": URBAN_RAIL, "all": frozenset(range(10_000))}


class Hours(NamedTuple):
    """Part of the day, which may cross midnight."""

    start: int  # seconds after midnight
    length: int

    def include(self, seconds: Any) -> Any:
        """For a time, or an array of them."""
        return (seconds - self.start) % DAY_SECONDS < self.length

    def __str__(self) -> str:
        times = (self.start, (self.start + self.length) % DAY_SECONDS)
        return " to ".join(f"{time // 3600:02}:{time // 60 % 60:02}" for time in times)


DAYTIME, ALL_DAY = Hours(7 * 3600, 14 * 3600), Hours(0, DAY_SECONDS)


@dataclass(frozen=True)
class GtfsOptions:
    route_types: frozenset[int] | None = None  # None: urban rail
    day: datetime.date | None = None  # None: an ordinary weekday inside the feed's range
    walk_metres: float = DEFAULT_WALK_METRES
    name: str | None = None  # None: from the feed's file name
    encoding: str | None = None  # of the files that are not Unicode
    hours: Hours | None = None  # in which trips set off. None: the daytime, or all day if it has no trip

    @classmethod
    def as_typed(
        cls,
        route_types: str | None = None,
        day: str | None = None,
        walk_metres: float | str | None = None,
        name: str | None = None,
        encoding: str | None = None,
        hours: str | None = None,
    ) -> "GtfsOptions":
        return cls(
            None if route_types is None else parse_route_types(route_types),
            None if day is None else parse_day(day),
            DEFAULT_WALK_METRES if walk_metres is None else float(walk_metres),
            name,
            encoding,
            None if hours is None else parse_hours(hours),
        )

    def __post_init__(self) -> None:
        if self.route_types is not None and not self.route_types:
            raise FeedError("--route-types needs at least one route type.")
        if not isinstance(self.day, datetime.date | None):
            raise FeedError(f"--day must be a date, not {self.day!r}.")
        if not isinstance(self.hours, Hours | None):
            raise FeedError(f"--hours must be what `parse_hours` returns, not {self.hours!r}.")
        if not isinstance(self.walk_metres, int | float) or not 0 <= self.walk_metres <= MAX_WALK_METRES:
            raise FeedError(f"--walk-metres must be from 0 to {MAX_WALK_METRES:.0f}, not {self.walk_metres!r}.")
        if self.name is not None and not slug(self.name):
            raise FeedError(f"--name needs at least one letter or digit, not {self.name!r}.")
        require_known(self.encoding, FeedError)


def parse_route_types(text: str) -> frozenset[int]:
    """Numbers, ranges and words, such as "0,1,400-499" or "tram, bus"."""
    types: set[int] = set()
    for part in re.findall(r"[^,;\s]+", re.sub(r"\s*-\s*", "-", text.lower())) or [""]:
        span = re.fullmatch(r"([0-9]{1,4})(?:-([0-9]{1,4}))?", part)
        found = range(int(span[1]), int(span[2] or span[1]) + 1) if span else _WORDS.get(part)
        if not found:
            raise FeedError(
                f"{part!r} is not a route type. Give --route-types numbers (3), ranges (400-499) "
                f"or words ({', '.join(_WORDS)}), with commas between them."
            )
        types.update(found)
    return frozenset(types)


def describe_route_types(types: Iterable[int]) -> str:
    modes = {
        number: next((word for word, members in MODES.items() if number in members), "other")
        for number in sorted(types)
    }
    return ", ".join(f"{number} ({mode})" for number, mode in modes.items())


def to_date(text: str) -> datetime.date:
    """Only year-first dates are read: 05/03/2024 is a different day in different countries."""
    match = re.fullmatch(r"(\d{4})(\d\d)(\d\d)(?:\.0)?", text) or re.fullmatch(
        r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[ T]00:00:00)?", text
    )
    if not match:
        raise ValueError(text)
    return datetime.date(int(match[1]), int(match[2]), int(match[3]))


def parse_day(text: str) -> datetime.date:
    try:
        return to_date(text.strip())
    except ValueError as error:
        raise FeedError(f"{text!r} is not a day. Write --day as 2024-03-05 or 20240305.") from error


def parse_hours(text: str) -> Hours:
    if not (span := span_of(text)):
        raise FeedError(f"{text!r} is not a span of hours. Write --hours as 07:00-21:00, 23-5 or all.")
    return Hours(60 * span[0], 60 * span[1])


def slug(text: str) -> str:
    return "-".join(re.findall(r"\w+", text.lower()))

"""What a network is made of. These records are also the file format (docs/networks.md)."""

import hashlib
import json
from collections import Counter
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

MAX_STATIONS = 5000
DEFAULT_CHANGE_MINUTES = 4.0
WALK = "Walk"

Text = Annotated[str, Field(min_length=1)]
Minutes = Annotated[float, Field(ge=0.01, le=10_000)]
Latitude = Annotated[float, Field(ge=-90, le=90)]
Longitude = Annotated[float, Field(ge=-180, le=180)]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Station(Record):
    id: Text
    name: Text
    lat: Latitude
    lon: Longitude
    aliases: tuple[Text, ...] = ()  # other ids and names that mean this station


class Line(Record):
    id: Text
    name: Text
    colour: Annotated[str, Field(pattern=r"^#[0-9A-Fa-f]{6}$")]
    axis: Literal["north-south", "east-west"] | None = None  # how its platforms are signed


class Service(Record):
    """One calling pattern in one direction: a passenger rides any part of it without changing."""

    line: Text
    stops: Annotated[tuple[Text, ...], Field(min_length=2)]
    minutes: tuple[Minutes, ...]  # one per hop
    no_boarding: tuple[int, ...] = ()  # positions in `stops`
    no_alighting: tuple[int, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.minutes) != len(self.stops) - 1:
            raise ValueError(f"{len(self.stops)} stops need {len(self.stops) - 1} hop times")
        if any(a == b for a, b in zip(self.stops, self.stops[1:])):
            raise ValueError("the same stop is listed twice in a row")
        if any(not 0 <= position < len(self.stops) for position in self.no_boarding + self.no_alighting):
            raise ValueError("a boarding rule points outside the list of stops")
        return self


class Change(Record):
    """The time to board `to_line` at `station` after riding `from_line`. A missing line means any."""

    station: Text
    from_line: Text | None = None
    to_line: Text | None = None
    minutes: Annotated[float, Field(ge=0, le=10_000)] | None  # None forbids the change
    after_walk: bool = False  # applies to passengers who walked here, on top of the walk


class Walk(Record):
    """A walk in one direction."""

    start: Text
    end: Text
    minutes: Minutes
    estimated: bool = False


class Network(Record):
    name: Text
    title: Text
    credit: str = ""
    notes: tuple[str, ...] = ()
    stations: Annotated[tuple[Station, ...], Field(min_length=2, max_length=MAX_STATIONS)]
    lines: Annotated[tuple[Line, ...], Field(min_length=1)]
    services: Annotated[tuple[Service, ...], Field(min_length=1)]
    changes: tuple[Change, ...] = ()
    walks: tuple[Walk, ...] = ()
    water: tuple[tuple[tuple[Longitude, Latitude], ...], ...] = ()  # outlines, for the map only

    @model_validator(mode="after")
    def _check(self) -> Self:
        _require_unique("station id", [station.id for station in self.stations])
        _require_unique("station name", [station.name for station in self.stations])
        _require_unique("line id", [line.id for line in self.lines])
        _require_unique("line name", [WALK, *(line.name for line in self.lines)])
        _require_unique("walk", [f"{walk.start} to {walk.end}" for walk in self.walks])
        if any(walk.start == walk.end for walk in self.walks):
            raise ValueError("a walk starts and ends at the same station")
        stations = {stop for service in self.services for stop in service.stops}
        stations |= {change.station for change in self.changes}
        stations |= {end for walk in self.walks for end in (walk.start, walk.end)}
        if unknown := stations - {station.id for station in self.stations}:
            raise ValueError(f"station {min(unknown)!r} is used but not listed")
        lines = {service.line for service in self.services}
        lines |= {line for change in self.changes for line in (change.from_line, change.to_line) if line}
        if unknown := lines - {line.id for line in self.lines}:
            raise ValueError(f"line {min(unknown)!r} is used but not listed")
        return self

    def fingerprint(self) -> str:
        """Identifies what a model learns from. Names, colours and the river may change freely.

        Checkpoints store it, so the fields are spelled out: a new field must not alter old values.
        """
        content = [
            [(s.id, s.lat, s.lon) for s in self.stations],
            [line.id for line in self.lines],
            [(s.line, s.stops, s.minutes, s.no_boarding, s.no_alighting) for s in self.services],
            [(c.station, c.from_line, c.to_line, c.minutes, c.after_walk) for c in self.changes],
            [(w.start, w.end, w.minutes) for w in self.walks],
        ]
        return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]


def _require_unique(what: str, values: list[str]) -> None:
    for value, count in Counter(values).items():
        if count > 1:
            raise ValueError(f"the {what} {value!r} is used more than once")

"""What a network is made of. These records are also the file format (docs/networks.md)."""

import hashlib
import json
from collections import Counter
from itertools import pairwise
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, FailFast, Field, model_validator

from tubeulator.network.clock import HOURS, Day

MAX_STATIONS = 5000
DEFAULT_CHANGE_MINUTES = 4.0
USUAL_TRAINS = 20  # an hour, for a line that has no count
WALK = "Walk"

Item = TypeVar("Item")
Many = Annotated[tuple[Item, ...], FailFast()]  # or a file of a million faults would have every one described
Text = Annotated[str, Field(min_length=1)]
Minutes = Annotated[float, Field(ge=0.01, le=10_000)]
Wait = Annotated[float, Field(ge=0, le=10_000)]
Trains = Annotated[float, Field(ge=0.01, le=10_000)]
People = Annotated[int, Field(ge=0, le=100_000)]
Colour = Annotated[str, Field(pattern=r"^#[0-9A-Fa-f]{6}$")]
Latitude = Annotated[float, Field(ge=-90, le=90)]
Longitude = Annotated[float, Field(ge=-180, le=180)]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Station(Record):
    id: Text
    name: Text
    lat: Latitude
    lon: Longitude
    aliases: Many[Text] = ()  # other ids and names that mean this station


class Line(Record):
    id: Text
    name: Text
    colour: Colour
    axis: Literal["north-south", "east-west"] | None = None  # how its platforms are signed
    aliases: Many[Text] = ()  # other ids and names that mean this line
    seats: People | None = None  # on one train
    standing: People | None = None  # at 4 people a square metre

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.seats is None) != (self.standing is None) or self.seats == self.standing == 0:
            raise ValueError("a train's capacity needs both its seats and its standing room, and room for somebody")
        return self


class Service(Record):
    """One calling pattern in one direction: a passenger rides any part of it without changing."""

    line: Text
    stops: Annotated[Many[Text], Field(min_length=2)]
    minutes: Many[Minutes]  # one per hop
    no_boarding: Many[int] = ()  # positions in `stops`
    no_alighting: Many[int] = ()
    stands: Many[Wait] = ()  # at each stop, for those who stay aboard. Without it, `minutes` includes them
    trains_per_hour: Many[Trains] = ()  # one per hop, with its share of the short workings. Without it, not known

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.minutes) != len(self.stops) - 1:
            raise ValueError(f"{len(self.stops)} stops need {len(self.stops) - 1} hop times")
        if self.stands and len(self.stands) != len(self.stops):
            raise ValueError(f"{len(self.stops)} stops need {len(self.stops)} standing times, or none")
        if self.trains_per_hour and len(self.trains_per_hour) != len(self.minutes):
            raise ValueError(f"{len(self.stops)} stops need {len(self.minutes)} figures for trains per hour, or none")
        if any(a == b for a, b in zip(self.stops, self.stops[1:])):
            raise ValueError("the same stop is listed twice in a row")
        if any(not 0 <= position < len(self.stops) for position in self.no_boarding + self.no_alighting):
            raise ValueError("a boarding rule points outside the list of stops")
        return self


class HourlyTrains(Record):
    """A line's trains in each hour of the clock, from 00:00, on every hop along these stops, one way."""

    line: Text
    day: Day = "weekday"
    stops: Annotated[Many[Text], Field(min_length=2)]
    trains: Annotated[Many[Annotated[float, Field(ge=0, le=10_000)]], Field(min_length=HOURS, max_length=HOURS)]


class Change(Record):
    """The time to board `to_line` at `station` after riding `from_line`. A missing line means any."""

    station: Text
    from_line: Text | None = None
    to_line: Text | None = None
    minutes: Wait | None  # None forbids the change
    after_walk: bool = False  # applies to passengers who walked here, on top of the walk
    directions: tuple[Text, Text] | None = None  # only for those who come from one station and go on to the other
    estimated: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.directions and (not self.from_line or not self.to_line or self.after_walk):
            raise ValueError("a change with directions needs both lines, and no walk")
        return self


class Through(Record):
    """A train that runs on: into the middle one of `stops` as `from_line`, and out of it as `to_line`."""

    stops: tuple[Text, Text, Text]
    from_line: Text
    to_line: Text
    minutes: Wait = 0  # standing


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
    notes: Many[str] = ()
    stations: Annotated[Many[Station], Field(min_length=2, max_length=MAX_STATIONS)]
    lines: Annotated[Many[Line], Field(min_length=1)]
    services: Annotated[Many[Service], Field(min_length=1)]
    changes: Many[Change] = ()
    walks: Many[Walk] = ()
    throughs: Many[Through] = ()
    hourly_trains: Many[HourlyTrains] = ()  # without them, the same trains run all day
    water: Many[Many[tuple[Longitude, Latitude]]] = ()  # outlines, for the map only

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
        stations |= {end for change in self.changes for end in change.directions or ()}
        stations |= {stop for through in self.throughs for stop in through.stops}
        stations |= {stop for each in self.hourly_trains for stop in each.stops}
        if unknown := stations - {station.id for station in self.stations}:
            raise ValueError(f"station {min(unknown)!r} is used but not listed")
        lines = {service.line for service in self.services} | {each.line for each in self.hourly_trains}
        lines |= {line for change in self.changes for line in (change.from_line, change.to_line) if line}
        lines |= {line for through in self.throughs for line in (through.from_line, through.to_line)}
        if unknown := lines - {line.id for line in self.lines}:
            raise ValueError(f"line {min(unknown)!r} is used but not listed")
        timed = (f"{each.line}, {a} to {b}, {each.day}" for each in self.hourly_trains for a, b in pairwise(each.stops))
        _require_unique("hop of hourly trains", list(timed))
        return self

    def fingerprint(self) -> str:
        """Identifies what a decoder learns from. Names, colours, the river, trains and capacities may change freely.

        Checkpoints store it, so the fields are spelled out: a new field must not alter old values.
        """
        content: list[Any] = [
            [(s.id, s.lat, s.lon) for s in self.stations],
            [line.id for line in self.lines],
            [(s.line, s.stops, s.minutes, s.no_boarding, s.no_alighting) for s in self.services],
            [(c.station, c.from_line, c.to_line, c.minutes, c.after_walk) for c in self.changes],
            [(w.start, w.end, w.minutes) for w in self.walks],
        ]
        additions: list[Any] = [[s.stands for s in self.services], [c.directions for c in self.changes]]
        additions.append([(t.stops, t.from_line, t.to_line, t.minutes) for t in self.throughs])
        return hashlib.sha256(json.dumps(content + additions * self._has_additions).encode()).hexdigest()[:16]

    @property
    def format_version(self) -> int:
        """The oldest that can hold this network."""
        if self.hourly_trains or any(line.seats is not None for line in self.lines):
            return 5
        if self.counts_trains:
            return 4
        if any(line.aliases for line in self.lines) or any(change.estimated for change in self.changes):
            return 3
        return 2 if self._has_additions else 1

    @property
    def counts_trains(self) -> bool:
        return any(service.trains_per_hour for service in self.services)

    @property
    def _has_additions(self) -> bool:
        """Whether it uses what version 2 added."""
        return bool(self.throughs or any(s.stands for s in self.services) or any(c.directions for c in self.changes))


def _require_unique(what: str, values: list[str]) -> None:
    for value, count in Counter(values).items():
        if count > 1:
            raise ValueError(f"the {what} {value!r} is used more than once")

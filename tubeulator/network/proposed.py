"""A network with a parent, and the edits that make it. The edits are also a proposal's file (docs/proposals.md)."""

import hashlib
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Discriminator, Field, Tag, ValidationError

from tubeulator.errors import NetworkError
from tubeulator.network.schema import USUAL_TRAINS, Colour, Latitude, Longitude, Many, Minutes, Network, People, Record
from tubeulator.text.validation import first_fault, place_words

MOST_EDITS, MOST_STOPS, MOST_NEW_STATIONS, MOST_NEW_LINES = 200, 60, 60, 10

LineHop = tuple[str, str, str]  # the ids of a line, and of a hop's ends
Name = Annotated[str, Field(min_length=1, max_length=200)]
Stops = Annotated[Many[Name], Field(max_length=MOST_STOPS)]
Trains = Annotated[float, Field(ge=0.1, le=120)]  # an hour, each way
Speed = Annotated[float, Field(ge=5, le=400)]  # km/h, between stops
HopMinutes = Annotated[
    Annotated[tuple[Minutes, ...], Tag("each")] | Annotated[Minutes, Tag("all")],
    Discriminator(lambda given: "each" if isinstance(given, Iterable) and not isinstance(given, str) else "all"),
]


class NewStation(Record):
    kind: Literal["station"] = "station"
    name: Name
    lat: Latitude
    lon: Longitude
    journeys: Annotated[float, Field(ge=0, le=10_000_000)] = 0  # that start there in a day


class NewLine(Record):
    kind: Literal["line"] = "line"
    name: Name
    stops: Stops
    trains_per_hour: Trains = 24
    minutes: HopMinutes | None = None
    colour: Colour | None = None
    speed: Speed | None = None


class Extension(Record):
    kind: Literal["extend"] = "extend"
    line: Name
    stops: Stops
    minutes: HopMinutes | None = None
    trains_per_hour: Trains | None = None
    after: Name | None = None  # a station on the side from which its trains come


class NewStop(Record):
    kind: Literal["stop"] = "stop"
    line: Name
    station: Name
    between: tuple[Name, Name]


class Frequency(Record):
    kind: Literal["frequency"] = "frequency"
    line: Name
    factor: Annotated[float, Field(ge=0.1, le=10)]


class Capacity(Record):
    kind: Literal["capacity"] = "capacity"
    line: Name
    seats: People
    standing: People


Edit = Annotated[NewStation | NewLine | Extension | NewStop | Frequency | Capacity, Field(discriminator="kind")]
Edits = Annotated[Many[Edit], Field(max_length=MOST_EDITS)]


class Work(NamedTuple):
    """What an edit did to one of a line's hops, both ways. All are ids."""

    line: str
    start: str
    end: str
    stop: str | None = None  # added on the way. With none, the hop is new track

    def both_ways(self) -> Iterator[tuple[LineHop, list[LineHop]]]:
        """The hop, and those that trains then make over it."""
        stops = [self.start, *filter(None, [self.stop]), self.end]
        for way in (stops, stops[::-1]):
            yield (self.line, way[0], way[-1]), [(self.line, *hop) for hop in pairwise(way)]


class Got(NamedTuple):
    """An extension's trains an hour, on the way out."""

    trains: float
    diverted: float  # from the track beyond the junction
    shuttles: float  # which run on the new track alone, since the line has too few to give


class Extended(NamedTuple):
    """What an extension got. Apart from its first hop, its line and stations are by name."""

    first_hop: LineHop
    line: str
    junction: str
    end: str
    before: str | None  # the stop from which its trains come
    got: Got
    is_assumed: bool  # the line's trains were never counted

    def words(self) -> str:
        trains, diverted, shuttles = (f"{float(f'{count:.3g}'):g}" if count >= 0.005 else "" for count in self.got)
        words = f"The {self.line} gets {trains} train{'s' * (trains != '1')} an hour each way from {self.junction} to "
        words += f"{self.end}, coming from {self.before}." if self.before else f"{self.end}."
        if diverted:
            words += f" The old track beyond {self.junction} has {diverted} fewer."
        if shuttles:
            words += f" The line has too few trains to divert, so {shuttles} of them are shuttles on the new track."
        return (
            words + f" Its trains were never counted, and are assumed to be {USUAL_TRAINS} an hour." * self.is_assumed
        )


class Proposed(Network):
    """The parent's stations and lines come first, in its order, so their numbers mean the same in both."""

    parent: Network = Field(exclude=True, repr=False)
    source: str = Field(default="", exclude=True)  # the parent's name, or its file
    edits: Edits = ()
    works: Many[Work] = ()  # in order
    extensions: Many[Extended] = ()
    is_retimed: bool = False  # it was made on an earlier release of its parent

    @staticmethod
    def fields_of(parent: Network, title: str, source: str) -> dict:
        """Before any edit."""
        own: dict[str, object] = {"name": f"{parent.name}+", "title": title, "parent": parent, "source": source}
        own["hourly_trains"] = ()  # its trains follow the day of the parent's
        return {name: getattr(parent, name) for name in Network.model_fields} | own

    @property
    def journeys(self) -> list[float]:
        """For each new station."""
        return [edit.journeys for edit in self.edits if isinstance(edit, NewStation)]

    @property
    def edit_notes(self) -> list[str]:
        """What the edits got, where they do not say it themselves."""
        retimed = f"This proposal was made on an earlier timetable of {self.parent.title}, and now runs on today's."
        return [retimed] * self.is_retimed + [each.words() for each in self.extensions]

    @property
    def own_track(self) -> set[LineHop]:
        """Each hop on new track."""
        own: set[LineHop] = set()
        for work in self.works:
            for hop, parts in work.both_ways():
                if hop in own or work.stop is None:
                    own = own - {hop} | {*parts}
        return own

    @property
    def split_from(self) -> dict[LineHop, LineHop]:
        """For each part of a hop that added stops have split, the whole."""
        wholes: dict[LineHop, LineHop] = {}
        for hop, parts in (way for work in self.works if work.stop for way in work.both_ways()):
            wholes |= dict.fromkeys(parts, wholes.pop(hop, hop))
        return wholes

    def fingerprint(self) -> str:
        """Never its parent's, even if only a frequency differs."""
        return hashlib.sha256((super().fingerprint() + self.parent.fingerprint()).encode()).hexdigest()[:16]

    def __repr__(self) -> str:
        return f"<Proposal {self.title!r}, on {self.parent.title}: {len(self.edits)} edits>"

    __str__ = __repr__


_WORDS = {
    "factor": "the factor on a line's trains",
    "seats": "a train's seats",
    "standing": "a train's standing room",
    "between": "the two stops on either side",
    "after": "the side from which trains come",
} | {name: f"a {name}" for name in ("name", "title", "colour", "line", "station", "speed", "latitude", "longitude")}


def checked(kind: Any, /, **fields: Any) -> Any:
    try:
        return kind(**fields)
    except ValidationError as error:
        place, fault = first_fault(error)
        field = place_words(place[:1])
        raise NetworkError(f"A proposal cannot have that for {_WORDS.get(field, field)}: {fault}.") from error

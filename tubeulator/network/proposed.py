"""A network with a parent, and the edits that make it. The edits are also a proposal's file (docs/build.md)."""

import hashlib
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError

from tubeulator.errors import NetworkError
from tubeulator.files.storage import first_problem
from tubeulator.network.schema import Colour, Latitude, Longitude, Many, Minutes, Network, Record

MOST_EDITS, MOST_STOPS, MOST_NEW_STATIONS, MOST_NEW_LINES = 200, 60, 60, 10

Name = Annotated[str, Field(min_length=1, max_length=200)]
Stops = Annotated[Many[Name], Field(max_length=MOST_STOPS)]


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
    trains_per_hour: Annotated[float, Field(ge=0.1, le=120)] = 24
    minutes: tuple[Minutes, ...] | Minutes | None = None
    colour: Colour | None = None


class Extension(Record):
    kind: Literal["extend"] = "extend"
    line: Name
    stops: Stops
    minutes: tuple[Minutes, ...] | Minutes | None = None


class NewStop(Record):
    kind: Literal["stop"] = "stop"
    line: Name
    station: Name
    between: tuple[Name, Name]


class Frequency(Record):
    kind: Literal["frequency"] = "frequency"
    line: Name
    factor: Annotated[float, Field(ge=0.1, le=10)]


Edit = Annotated[NewStation | NewLine | Extension | NewStop | Frequency, Field(discriminator="kind")]
Edits = Annotated[Many[Edit], Field(max_length=MOST_EDITS)]


class Proposed(Network):
    """The parent's stations and lines come first, in its order, so their numbers mean the same in both."""

    parent: Network = Field(exclude=True, repr=False)
    source: str = Field(default="", exclude=True)  # the parent's name, or its file
    edits: Edits = ()
    own_track: Many[tuple[str, str, str]] = ()  # a line, and the ends of a hop that it makes on new track
    added_stops: Many[tuple[str, str, str]] = ()  # each between the two ends of the hop that it splits

    @staticmethod
    def fields_of(parent: Network, title: str, source: str) -> dict:
        """Before any edit."""
        own = {"name": f"{parent.name}+", "title": title, "parent": parent, "source": source}
        return {name: getattr(parent, name) for name in Network.model_fields} | own

    @property
    def journeys(self) -> list[float]:
        """For each new station."""
        return [edit.journeys for edit in self.edits if isinstance(edit, NewStation)]

    def fingerprint(self) -> str:
        """Never its parent's, even if only a frequency differs."""
        return hashlib.sha256((super().fingerprint() + self.parent.fingerprint()).encode()).hexdigest()[:16]

    def __repr__(self) -> str:
        return f"<Proposal {self.title!r}, on {self.parent.title}: {len(self.edits)} edits>"

    __str__ = __repr__


def checked(kind: Any, /, **fields: Any) -> Any:
    try:
        return kind(**fields)
    except ValidationError as error:
        raise NetworkError(f"A proposal cannot have that. {first_problem(error)}.") from error

"""What passengers mind, apart from the timetable's minutes. These records are also a fit's file format."""

from typing import Annotated

from pydantic import Field

from tubeulator.network.schema import Many, Record, Text

Term = Annotated[float, Field(ge=-1000, le=1000)]
Factor = Annotated[float, Field(ge=0, le=1000)]


class Preferences(Record):
    """Four numbers, and terms in perceived minutes. A term for an id that a network lacks is not used there.

    The defaults are the four numbers of a network that has no fit, and describe a file of version 1.
    """

    sensitivity: Annotated[float, Field(ge=0.001, le=1000)] = 0.95  # a route's weight is exp(−this × perceived minutes)
    change_factor: Factor = 1.4  # on the timetable's minutes for a change
    change_minutes: Factor = 2.0  # more, for each change
    walk_factor: Factor = 0.8
    uses_frequencies: bool = False  # the network's trains per hour
    lines: Many[tuple[Text, Term]] = ()  # for each minute aboard
    boardings: Many[tuple[Text, Term]] = ()  # for getting on a line
    stations: Many[tuple[Text, Term]] = ()  # for changing there
    changes: Many[tuple[Text, Text, Text, Term]] = ()  # station, from line, to line
    track: Many[tuple[Text, Text, Term]] = ()  # for going between two stations, either way

    @property
    def size(self) -> int:
        """How many numbers it holds."""
        return sum(len(value) if isinstance(value, tuple) else isinstance(value, float) for _, value in self)


UNFITTED = Preferences(uses_frequencies=True)

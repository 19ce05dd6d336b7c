"""`Proposal`: the calls by which a user changes a network."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from tubeulator.errors import NetworkError
from tubeulator.files.storage import check_output, write_atomically
from tubeulator.network.building import edited
from tubeulator.network.files import (
    LONDON,
    SCHEMES,
    load_network,
    network_path,
    proposal_text,
    scheme_path,
    user_networks,
)
from tubeulator.network.proposed import Capacity, Extension, Frequency, NewLine, NewStation, NewStop, Proposed, checked
from tubeulator.network.schema import Network

Minutes = Sequence[float] | float | None


class Proposal(Proposed):
    """A network with new stations, lines or stops. Any call that takes a network takes a proposal, or its file.

        Proposal("london", "Eastwards").line("Orbital", ["Brixton", "Canada Water", "Stratford"]).save("east.json")

    Each call returns a new proposal. Stations and lines are named as anywhere else.
    """

    def __init__(self, parent: str | os.PathLike[str] | Network = "london", title: str | None = None) -> None:
        """With another proposal or its file as the `parent`, it goes on from that."""
        if not isinstance(parent, str | os.PathLike | Network):
            raise NetworkError(
                "A proposal's parent, or base network, is a network's name, such as \"london\", or its file, not "
                f"{parent!r}."
            )
        if title is not None and not (isinstance(title, str) and 0 < len(title.strip()) <= 200):
            raise NetworkError(f"A title is up to 200 characters of text, not {title!r}.")
        network, source = (
            (parent, "") if isinstance(parent, Network) else (load_network(path := os.fspath(parent)), path)
        )
        if isinstance(network, Proposed):
            super().__init__(**dict(network.model_copy(update={"title": title or network.title})))
            return
        if source and source not in LONDON and (file := network_path(source)) != user_networks().get(source):
            source = str(file.resolve())
        super().__init__(**self.fields_of(network, title or f"A proposal for {network.title}", source))

    @classmethod
    def named(cls, name: str) -> Self:
        """One of the real schemes for London, by its `name`, such as "crossrail-2". Its positions are approximate."""
        if name not in SCHEMES:
            raise NetworkError(f"There is no scheme called {name!r}. Choose one of {', '.join(SCHEMES)}.")
        return cls(scheme_path(name))

    def station(self, name: str, lat: float, lon: float, journeys: float | None = None) -> Self:
        """Add a station, which no line serves yet. People may walk between it and any station within 400 m.

        Args:
            name: A name that is not already in use.
            lat: Its latitude.
            lon: Its longitude.
            journeys: How many journeys start there in a day. The same number end there, and their destinations follow
                those of nearby stations.
        """
        return self._with(NewStation, name=name, lat=lat, lon=lon, journeys=journeys or 0)

    def line(
        self,
        name: str,
        stops: Sequence[str],
        trains_per_hour: float = 24,
        minutes: Minutes = None,
        colour: str | None = None,
        speed: float | None = None,
    ) -> Self:
        """Add a line that runs in both directions, on track of its own.

        Args:
            name: A name that is not already in use.
            stops: Its stations, in order. If the last is the first, it is a ring, and trains run on round it.
            trains_per_hour: The frequency in each direction.
            minutes: The minutes for each hop, or one figure for all. By default they are estimated from the distance,
                at the base network's pace.
            colour: The line's colour, as "#RRGGBB".
            speed: The speed between stops in km/h, in place of the base network's. Each stop still adds as much time as
                one on the base network.
        """
        running = {"trains_per_hour": trains_per_hour, "minutes": minutes, "speed": speed}
        return self._with(NewLine, name=name, stops=stops, colour=colour, **running)

    def extend(
        self,
        line: str,
        stops: Sequence[str],
        minutes: Minutes = None,
        trains_per_hour: float | None = None,
        after: str | None = None,
    ) -> Self:
        """Extend a line from one of its stations, in both directions. `edit_notes` says how many trains that gets.

        Args:
            line: The line to extend.
            stops: The stations in order, beginning with one that the line already serves.
            minutes: As for `line`.
            trains_per_hour: The frequency in each direction. By default, the trains that end at that station run on,
                topped up to half of all that arrive there.
            after: A station on the side from which the trains come. The default is the busiest side that leads on
                towards the extension.
        """
        return self._with(
            Extension, line=line, stops=stops, minutes=minutes, trains_per_hour=trains_per_hour, after=after
        )

    def stop(self, line: str, station: str, between: Sequence[str]) -> Self:
        """Make a `line` call at a `station`, `between` two consecutive stops. Through journeys take a little longer."""
        return self._with(NewStop, line=line, station=station, between=between)

    def frequency(self, line: str, factor: float) -> Self:
        """Multiply a `line`'s trains per hour by a `factor` from 0.1 to 10, in every hour.

        Only the `passengers` model takes account of frequency.
        """
        return self._with(Frequency, line=line, factor=factor)

    def capacity(self, line: str, seats: int, standing: int) -> Self:
        """Set how many people one train of a line holds, so that flows with `hours` can say how full it is.

        Args:
            line: A new line, or one of the base network's.
            seats: The number of seats on one train.
            standing: How many people can stand, at 4 people a square metre.
        """
        return self._with(Capacity, line=line, seats=seats, standing=standing)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write its edits to `path`, as JSON that a person can edit.

        It overwrites a file only if that is a proposal.
        """
        check_output(file := Path(path).expanduser(), b'"tubeulator-proposal"', "a proposal")
        write_atomically(file, proposal_text(self, file.resolve().parent).encode())

    def _with(self, kind: Any, **fields: Any) -> Self:
        return edited(self, checked(kind, **fields))

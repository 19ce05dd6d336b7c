"""A proposal while it is being drawn, and as the text of a link. Its lines may still be too short to build."""

import base64
import contextlib
import zlib
from dataclasses import dataclass, replace
from itertools import count, pairwise
from typing import Any

from tubeulator.errors import NetworkError, TubeulatorError
from tubeulator.network.building import default_colour, edited
from tubeulator.network.files import LARGEST_EDITS, PROPOSAL_VERSION, ProposalFile
from tubeulator.network.proposed import (
    Capacity,
    Edit,
    Extension,
    Frequency,
    NewLine,
    NewStation,
    NewStop,
    Proposed,
    checked,
)
from tubeulator.network.schema import Network

Drawn = NewLine | Extension
UNTITLED = "Your proposal"


@dataclass(frozen=True)
class Draft:
    """Its edits name stations and lines in full. Each change returns a new draft."""

    title: str = UNTITLED
    edits: tuple[Edit, ...] = ()
    parent_fingerprint: str | None = None

    @classmethod
    def of(cls, proposal: ProposalFile) -> "Draft":
        return cls(proposal.title, proposal.edits, proposal.parent_fingerprint)

    @classmethod
    def from_link(cls, text: str) -> "Draft":
        version, _, packed = text.partition(".")
        if version.isdecimal() and version not in map(str, range(1, PROPOSAL_VERSION + 1)):
            raise NetworkError(f"It has format version {version[:9]}, and this release reads up to {PROPOSAL_VERSION}.")
        try:
            content = zlib.decompressobj().decompress(base64.urlsafe_b64decode(packed + "=="), LARGEST_EDITS)
            return cls.of(ProposalFile.model_validate_json(content))
        except (ValueError, zlib.error) as error:
            raise NetworkError("It is damaged, or was cut short.") from error

    def link(self) -> str:
        content = self._file(self.edits).model_dump_json(exclude_none=True).encode()
        return f"{PROPOSAL_VERSION}.{base64.urlsafe_b64encode(zlib.compress(content, 9)).decode().rstrip('=')}"

    def on(self, parent: Network, source: str = "") -> Proposed | None:
        """None if nothing is built yet."""
        built = tuple(filter(_is_built, self.edits))
        return self._file(built).on(parent, source, numbered=False) if built else None

    @property
    def drawn(self) -> list[Drawn]:
        """The lines and extensions."""
        return [edit for edit in self.edits if isinstance(edit, Drawn)]

    @property
    def stations(self) -> list[NewStation]:
        return [edit for edit in self.edits if isinstance(edit, NewStation)]

    def calls(self, line: Drawn) -> tuple[str, ...]:
        """Its stops in order, with those that were added between them later."""
        return self._spliced(line)[0]

    def adding(self, edit: Edit) -> "Draft":
        """Stations go before the rest, so that any line may use them."""
        place = len(self.stations) if isinstance(edit, NewStation) else len(self.edits)
        others = sorted(self.edits, key=lambda each: not isinstance(each, NewStation))
        return replace(self, edits=(*others[:place], edit, *others[place:]))

    def with_line(self) -> "Draft":
        names = [edit.name for edit in self.edits if isinstance(edit, NewLine)]
        return self.adding(NewLine(name=free_name("New line", names), stops=(), colour=default_colour(len(names))))

    def with_capacity(self, line: str, seats: int | None, standing: int | None) -> "Draft":
        """In place of any that the line was given before. Without both figures, it has its own again, if any."""
        kept = replace(self, edits=tuple(e for e in self.edits if not (isinstance(e, Capacity) and e.line == line)))
        if seats is None or standing is None:
            return kept
        return kept.adding(checked(Capacity, line=line, seats=seats, standing=standing))

    def changing(self, old: Edit, **fields: Any) -> "Draft":
        """Whatever names a station or a line follows its new name. A new station that nothing uses any more goes."""
        new = checked(type(old), **dict(old) | fields)
        edits = [new if edit is old else edit for edit in self.edits]
        if isinstance(old, NewStation | NewLine) and "name" in fields:
            edits = [_renamed(edit, isinstance(old, NewLine), old.name, fields["name"]) for edit in edits]
        return self._tidied(edits)

    def without(self, old: Edit) -> "Draft":
        """The last that is equal to it."""
        places = [place for place, edit in enumerate(self.edits) if edit == old]
        return self._tidied([edit for place, edit in enumerate(self.edits) if place not in places[-1:]])

    def without_stop(self, line: Drawn, position: int) -> "Draft":
        """`position` is among its `calls`. Stops that were added later become its own, so they outlast a neighbour."""
        calls, added = self._spliced(line)
        stops = calls[:position] + calls[position + 1 :]
        stops = stops[:-1] if 1 < len(stops) < 4 and stops[0] == stops[-1] else stops  # too few for a ring
        side = {"after": None} if isinstance(line, Extension) and position == 0 else {}
        new = checked(type(line), **dict(line) | {"stops": stops, "minutes": None} | side)
        return self._tidied([new if edit is line else edit for edit in self.edits if edit not in added])

    def without_orphans(self, before: "Draft", parent: Network) -> tuple["Draft", list[Edit]]:
        """Less the edits that rested on something that `before` had and this lacks; and those edits."""
        gone_lines, gone_stations = (_made(before, kind) - _made(self, kind) for kind in (NewLine, NewStation))
        network, kept, lost = Proposed(**Proposed.fields_of(parent, self.title, "")), [], []
        for edit in self.edits:
            # An extension can do without the side that was chosen for it.
            for form in (edit, edit.model_copy(update={"after": None})) if isinstance(edit, Extension) else (edit,):
                # By name first, since a name that has gone would be taken for a like one.
                if getattr(form, "line", None) not in gone_lines and gone_stations.isdisjoint(_beside(form)):
                    with contextlib.suppress(TubeulatorError):
                        network = edited(network, form) if _is_built(form) else network
                        kept.append(form)
                        break
            else:
                lost.append(edit)
        draft, more = self._tidied(kept).without_orphans(self, parent) if lost else (self._tidied(kept), [])
        return draft, lost + more

    def names_only_what_is_in(self, network: Network) -> bool:
        """To the letter: on another network, a name that is merely alike is another place."""
        stations = {station.name for station in network.stations} | _made(self, NewStation)
        lines = {line.name for line in network.lines} | _made(self, NewLine)
        named = _used(self.edits).union(*map(_beside, self.edits))
        return named <= stations and {edit.line for edit in self.edits if hasattr(edit, "line")} <= lines

    def _spliced(self, line: Drawn) -> tuple[tuple[str, ...], list[NewStop]]:
        name, stops, added = line.name if isinstance(line, NewLine) else line.line, list(line.stops), []
        for edit in (edit for edit in self.edits if isinstance(edit, NewStop) and edit.line == name):
            if {*edit.between} in (hops := [{*hop} for hop in pairwise(stops)]):
                stops.insert(hops.index({*edit.between}) + 1, edit.station)
                added.append(edit)
        return tuple(stops), added

    def _tidied(self, edits: list[Edit]) -> "Draft":
        dropped = _used(self.edits) - _used(edits)
        return replace(self, edits=tuple(e for e in edits if not (isinstance(e, NewStation) and e.name in dropped)))

    def _file(self, edits: tuple[Edit, ...]) -> ProposalFile:
        return checked(
            ProposalFile, title=self.title, parent="-", parent_fingerprint=self.parent_fingerprint, edits=edits
        )


def free_name(stem: str, taken: list[str]) -> str:
    return next(name for number in count(1) if (name := stem if number == 1 else f"{stem} {number}") not in taken)


def edit_words(edit: Edit) -> str:
    match edit:
        case Extension():
            return f"{edit.line}, extended" + (f" from {edit.stops[0]}" if edit.stops else "")
        case NewStop():
            return f"{edit.line} stops at {edit.station}"
        case Frequency():
            return f"{edit.line}: {edit.factor:g} times the trains"
        case Capacity():
            return f"{edit.line}: {edit.seats:,} seats and {edit.standing:,} standing"
    return edit.name


def _is_built(edit: Edit) -> bool:
    return not isinstance(edit, Drawn) or len(edit.stops) > 1


def _made(draft: Draft, kind: type[NewLine | NewStation]) -> set[str]:
    return {edit.name for edit in draft.edits if isinstance(edit, kind) and _is_built(edit)}


def _beside(edit: Edit) -> tuple[str, ...]:
    """The stations that it names only to say where on its line it is."""
    if isinstance(edit, NewStop):
        return edit.between
    return (edit.after,) if isinstance(edit, Extension) and edit.after else ()


def _used(edits: list[Edit] | tuple[Edit, ...]) -> set[str]:
    on_lines = {stop for edit in edits if isinstance(edit, Drawn) for stop in edit.stops}
    return on_lines | {edit.station for edit in edits if isinstance(edit, NewStop)}


def _renamed(edit: Edit, is_line: bool, old: str, new: str) -> Edit:
    def follow(value: Any) -> Any:
        return tuple(map(follow, value)) if isinstance(value, tuple) else new if value == old else value

    keys = ("line",) if is_line else ("stops", "station", "between", "after")
    return edit.model_copy(update={key: follow(value) for key, value in edit if key in keys})

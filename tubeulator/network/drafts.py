"""A proposal while it is being drawn, and as the text of a link. Its lines may still be too short to build."""

import base64
import zlib
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

from tubeulator.errors import NetworkError
from tubeulator.network.building import default_colour
from tubeulator.network.files import LARGEST_EDITS, PROPOSAL_VERSION, ProposalFile
from tubeulator.network.proposed import Edit, Extension, NewLine, NewStation, NewStop, Proposed, checked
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
        if version.isdecimal() and version != str(PROPOSAL_VERSION):
            raise NetworkError(f"It has format version {version[:9]}, and this release reads {PROPOSAL_VERSION}.")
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
        built = tuple(edit for edit in self.edits if not isinstance(edit, Drawn) or len(edit.stops) > 1)
        return self._file(built).on(parent, source, numbered=False) if built else None

    @property
    def drawn(self) -> list[Drawn]:
        """The lines and extensions."""
        return [edit for edit in self.edits if isinstance(edit, Drawn)]

    @property
    def stations(self) -> list[NewStation]:
        return [edit for edit in self.edits if isinstance(edit, NewStation)]

    def adding(self, edit: Edit) -> "Draft":
        """Stations go before the rest, so that any line may use them."""
        place = len(self.stations) if isinstance(edit, NewStation) else len(self.edits)
        others = sorted(self.edits, key=lambda each: not isinstance(each, NewStation))
        return replace(self, edits=(*others[:place], edit, *others[place:]))

    def with_line(self) -> "Draft":
        names = [edit.name for edit in self.edits if isinstance(edit, NewLine)]
        return self.adding(NewLine(name=free_name("New line", names), stops=(), colour=default_colour(len(names))))

    def changing(self, old: Edit, **fields: Any) -> "Draft":
        """Whatever names a station or a line follows its new name. A new station that nothing uses any more goes."""
        new = checked(type(old), **dict(old) | fields)
        edits = [new if edit is old else edit for edit in self.edits]
        if isinstance(old, NewStation | NewLine) and "name" in fields:
            edits = [_renamed(edit, isinstance(old, NewLine), old.name, fields["name"]) for edit in edits]
        return self._tidied(edits)

    def without(self, old: Edit) -> "Draft":
        return self._tidied([edit for edit in self.edits if edit is not old])

    def _tidied(self, edits: list[Edit]) -> "Draft":
        dropped = _used(self.edits) - _used(edits)
        return replace(self, edits=tuple(e for e in edits if not (isinstance(e, NewStation) and e.name in dropped)))

    def _file(self, edits: tuple[Edit, ...]) -> ProposalFile:
        return checked(
            ProposalFile, title=self.title, parent="-", parent_fingerprint=self.parent_fingerprint, edits=edits
        )


def free_name(stem: str, taken: list[str]) -> str:
    return next(name for number in count(1) if (name := stem if number == 1 else f"{stem} {number}") not in taken)


def _used(edits: list[Edit] | tuple[Edit, ...]) -> set[str]:
    on_lines = {stop for edit in edits if isinstance(edit, Drawn) for stop in edit.stops}
    return on_lines | {edit.station for edit in edits if isinstance(edit, NewStop)}


def _renamed(edit: Edit, is_line: bool, old: str, new: str) -> Edit:
    def follow(value: Any) -> Any:
        return tuple(map(follow, value)) if isinstance(value, tuple) else new if value == old else value

    keys = ("line",) if is_line else ("stops", "station", "between")
    return edit.model_copy(update={key: follow(value) for key, value in edit if key in keys})

"""A map's rows as JSON, written quickly, and with users' names as text wherever it is shown."""

import hashlib
import re
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

from pydantic_core import to_json

Row = dict[str, Any]

_INSTRUCTION = re.compile(r'"(?=@@)(?<!\\")')  # deck.gl evaluates a string that starts so. A word joiner stops it


class Polyline(list[list[float]]):
    """Never changed once made, so written as JSON once."""

    @cached_property
    def text(self) -> str:
        return to_json(self).decode()

    @cached_property
    def _onward(self) -> tuple[list[list[float]], str]:
        """All but the first place, and their text."""
        return self[1:], self.text[self.text.index("]") + 1 : -1]

    @classmethod
    def joining(cls, pieces: Sequence["Polyline"]) -> "Polyline":
        """Each starts where the one before it ends."""
        places, texts = zip(*[piece._onward for piece in pieces])
        whole = cls(chain(pieces[0][:1], *places))
        whole.text = f"{pieces[0].text[:-1]}{''.join(texts[1:])}]"
        return whole


class SharedRows(list[Row]):
    """Never changed once made, so written as JSON once."""

    @cached_property
    def text(self) -> str:
        return rows_json(self)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()[:16]


def script_json(value: Any, fallback: Callable[[Any], Any] | None = None) -> str:
    """JSON with no `<`, so that nothing in it can end a script element or open a comment there."""
    # pydantic writes numbers several times as fast as the standard library.
    return to_json(value, fallback=fallback).decode().replace("<", "\\u003c")


def rows_json(rows: Any) -> str:
    written = isinstance(rows, list) and all(
        isinstance(row, dict) and isinstance(row.get("path"), Polyline) for row in rows
    )
    text = _INSTRUCTION.sub(r'"\\u2060', script_json([row | {"path": 0} for row in rows] if written else rows))
    if not written:
        return text
    first, *rest = text.split('"path":0')  # inside a string, its quotes would be escaped
    return first + "".join(f'"path":{row["path"].text}{after}' for row, after in zip(rows, rest))

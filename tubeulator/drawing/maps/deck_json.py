"""A pydeck Deck that is quick to write as JSON, and in which users' names stay text wherever it is shown."""

import re
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import chain
from typing import Any

import pydeck
from pydantic_core import to_json
from pydeck.bindings.json_tools import IGNORE_KEYS, camel_and_lower, default_serialize
from pydeck.io.html import deck_to_html

Row = dict[str, Any]

_INSTRUCTION = re.compile(r'"(?=@@)(?<!\\")')  # deck.gl evaluates a string that starts so. A word joiner stops it
_camel_case = cache(camel_and_lower)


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
        return _rows_json(self)

    def plus(self, rows: list[Row]) -> "SharedRows":
        """Only the further rows are written afresh."""
        joined = SharedRows([*self, *rows])
        joined.text = f"[{','.join(filter(None, [self.text[1:-1], _rows_json(rows)[1:-1]]))}]"
        return joined


class MapDeck(pydeck.Deck):
    def to_json(self) -> str:
        """pydeck indents its JSON, which is ten times slower to write, and would write shared rows afresh."""

        def joined(part: Any, key: str, text: str) -> str:
            rest = {name: value for name, value in _properties(part).items() if name != key}
            return f'{{"{key}":{text},{script_json(rest)[1:]}'

        layers = (
            joined(layer, "data", layer.data.text if isinstance(layer.data, SharedRows) else _rows_json(layer.data))
            for layer in self.layers
        )
        return joined(self, "layers", f"[{','.join(layers)}]")

    def to_html(
        self,
        filename: Any = None,
        open_browser: bool = False,
        notebook_display: bool | None = None,
        iframe_width: str | int = "100%",
        iframe_height: int = 500,
        as_string: bool = False,
        offline: bool = False,
        **more: Any,
    ) -> Any:
        """As pydeck's own, which writes its JSON into a script with nothing escaped."""
        return deck_to_html(
            self.to_json(),
            mapbox_key=self.mapbox_key,
            google_maps_key=self.google_maps_key,
            filename=filename,
            open_browser=open_browser,
            notebook_display=notebook_display,
            iframe_width=iframe_width,
            iframe_height=iframe_height,
            tooltip=self._tooltip,
            custom_libraries=pydeck.settings.custom_libraries,
            configuration=pydeck.settings.configuration,
            as_string=as_string,
            offline=offline,
            **more,
        )


def _properties(part: Any) -> Row:
    """As `default_serialize` gives them, less a layer's data. It would work out every name afresh."""
    if not isinstance(part, pydeck.Layer):
        return default_serialize(part)
    kept = ((name, value) for name, value in vars(part).items() if name != "_data" and name not in IGNORE_KEYS)
    return {_camel_case(name): value for name, value in kept if value is not None}


def script_json(value: Any) -> str:
    """JSON with no `<`, so that nothing in it can end a script element or open a comment there."""
    # pydantic writes numbers several times as fast as the standard library.
    return to_json(value, fallback=default_serialize).decode().replace("<", "\\u003c")


def _rows_json(rows: Any) -> str:
    written = isinstance(rows, list) and all(
        isinstance(row, dict) and isinstance(row.get("path"), Polyline) for row in rows
    )
    text = _INSTRUCTION.sub(r'"\\u2060', script_json([row | {"path": 0} for row in rows] if written else rows))
    if not written:
        return text
    first, *rest = text.split('"path":0')  # inside a string, its quotes would be escaped
    return first + "".join(f'"path":{row["path"].text}{after}' for row, after in zip(rows, rest))

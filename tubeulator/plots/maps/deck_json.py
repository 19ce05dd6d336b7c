"""A pydeck Deck that is quick to write as JSON, and in which users' names stay text wherever it is shown."""

import json
import re
from functools import cached_property
from typing import Any

import pydeck
from pydeck.bindings.json_tools import default_serialize
from pydeck.io.html import deck_to_html

Row = dict[str, Any]

_INSTRUCTION = re.compile(r'"(?=@@)(?<!\\")')  # deck.gl evaluates a string that starts so. A word joiner stops it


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
            rest = {name: value for name, value in default_serialize(part).items() if name != key}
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


def script_json(value: Any) -> str:
    """JSON with no `<`, so that nothing in it can end a script element or open a comment there."""
    return json.dumps(value, default=default_serialize, separators=(",", ":")).replace("<", "\\u003c")


def _rows_json(rows: Any) -> str:
    return _INSTRUCTION.sub(r'"\\u2060', script_json(rows))

"""A scene as a pydeck map."""

import copy
import json
import math
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

import pydeck
from pydeck.bindings.json_tools import IGNORE_KEYS, camel_and_lower, default_serialize
from pydeck.io.html import deck_to_html

from tubeulator.drawing.layout.geography import WORLD, to_degrees
from tubeulator.drawing.layout.lettering import FONT, LINE_HEIGHT
from tubeulator.drawing.maps.rows import Row, SharedRows, rows_json, script_json
from tubeulator.drawing.maps.scene import DASHES, EDGE, EDGE_IN_UNITS, Frame, Layer, Unit
from tubeulator.drawing.palette import Screen, rgba

EQUATOR = 40_030_000  # metres, as deck.gl has it
CUTOFF = 64  # pixels: more than twice as far as any name reaches above or below its anchor


def scene_deck(layers: list[Layer], frame: Frame, screen: Screen) -> pydeck.Deck:
    longitude, latitude = to_degrees(frame.centre[None])[0].tolist()
    deck = copy.copy(_empty_deck(screen.ink, screen.paper))
    deck.layers = [_deck_layer(layer, frame, screen, latitude) for layer in _as_deck_has_them(layers, frame)]
    deck.initial_view_state = pydeck.ViewState(longitude=longitude, latitude=latitude, zoom=frame.zoom)
    return deck


def _as_deck_has_them(layers: list[Layer], frame: Frame) -> Iterator[Layer]:
    """deck.gl cannot hide a name on zooming in, so a pinned one stays. Leaders are paths, true as the map opens."""
    for layer in layers:
        if layer.kind == "names":
            first = {row["station"]: {"ink": layer.ink} | row for row in reversed(layer.rows)}
            layer = layer._replace(rows=[*first.values()])
        width, _ = layer.leader
        leaders = [
            {"path": [row["leader"], frame.moved(row["at"], row["offset"])], "colour": layer.ink, "width": width}
            for row in (layer.rows if layer.kind in ("names", "badges") else ())
            if "leader" in row
        ]
        yield from [Layer("paths", f"{layer.name}-leaders", leaders), layer] if leaders else [layer]


@cache
def _empty_deck(ink: str, paper: str) -> "MapDeck":
    """To be copied: making one searches the disk for Jupyter's widgets, five times over."""
    style = {"backgroundColor": ink, "color": paper, "fontSize": "13px", "borderRadius": "6px"}
    tooltip = {"text": "{tip}", "style": style}  # "text", not "html": names are the user's
    return MapDeck([], tooltip=tooltip, map_provider=None)


def _deck_layer(layer: Layer, frame: Frame, screen: Screen, latitude: float) -> pydeck.Layer:
    match layer.kind:
        case "areas":
            kind, style = "PolygonLayer", {"get_polygon": "outline", "get_fill_color": "fill", "stroked": False}
        case "paths":
            kind, style = "PathLayer", _path_style(layer, frame)
        case "dots":
            kind, style = "ScatterplotLayer", _dot_style(layer, frame)
        case "badges":
            kind, style = "TextLayer", _text_style(layer) | _badge_style(layer)
        case "names":
            kind, style = "TextLayer", _text_style(layer) | _name_style(layer, frame, latitude)
    if layer.unseen:  # but not so transparent that it cannot be picked
        style["get_color" if layer.kind == "paths" else "get_fill_color"] = rgba(screen.paper, 1 / 255)
    if layer.pickable and (layer.unseen or layer.lanes):
        style |= {"auto_highlight": True, "highlight_color": rgba(screen.ink, 0.35 if layer.unseen else 1)}
    made = copy.copy(_empty_layer(kind, json.dumps(style | {"id": layer.name, "pickable": layer.pickable})))
    made.data = layer.rows
    return made


@lru_cache(maxsize=256)
def _empty_layer(kind: str, style: str) -> pydeck.Layer:
    """To be copied, because pydeck is slow to read a style."""
    return pydeck.Layer(kind, [], **json.loads(style))


def _sizing(name: str, unit: Unit | None, frame: Frame, share: float = 1) -> Row:
    if unit is None or not unit.zooms:
        return {f"{name}_units": "'pixels'", f"{name}_scale": unit.pixels(frame.em) * share if unit else 1}
    return {
        f"{name}_units": "'common'",
        f"{name}_scale": share * unit.ems * frame.layout.em,
        f"{name}_min_pixels": share * unit.least,
        f"{name}_max_pixels": share * unit.most,
    }


def _path_style(layer: Layer, frame: Frame) -> Row:
    style = _sizing("width", layer.unit, frame) | {
        "get_path": "path",
        "get_color": "colour",
        "get_width": "width",
        "joint_rounded": not layer.lanes,
        "cap_rounded": not (layer.lanes or layer.dashed),
        "miter_limit": 2,
    }
    if layer.lanes or layer.dashed:
        style["extensions"] = [{"@@type": "PathStyleExtension", "offset": layer.lanes, "dash": layer.dashed}]
    if layer.lanes:
        style["get_offset"] = "offset"
    if layer.dashed:
        style["get_dash_array"] = DASHES
    return style


def _dot_style(layer: Layer, frame: Frame) -> Row:
    style = _sizing("radius", layer.unit, frame) | {"get_position": "at", "get_radius": "radius"}
    if layer.unseen:
        return style
    style |= _sizing("line_width", layer.unit, frame, EDGE_IN_UNITS)
    edge = 1 if layer.unit else EDGE
    return style | {"get_fill_color": "fill", "get_line_color": "edge", "get_line_width": edge, "stroked": True}


def _text_style(layer: Layer) -> Row:
    return {
        "get_position": "at",
        "get_text": "text",
        "get_size": layer.size,
        "get_pixel_offset": "offset",
        "character_set": "'auto'",
        "font_family": f"'{FONT}'",
        "font_settings": {"fontSize": 2 * layer.size},
    }


def _badge_style(layer: Layer) -> Row:
    return {
        "get_color": "ink",
        "font_weight": 600,
        "background": True,
        "get_background_color": "back",
        "background_padding": layer.padding,
        "background_border_radius": 4 if layer.padding[1] else 8,
    }


def _name_style(layer: Layer, frame: Frame, latitude: float) -> Row:
    """deck.gl hides a text whose box, in metres, is under the cutoff on the screen. So names come with the zoom."""
    metres = CUTOFF * frame.layout.em * EQUATOR * math.cos(math.radians(latitude)) / WORLD
    return {
        "get_color": "ink",
        "line_height": LINE_HEIGHT,
        "get_text_anchor": "side[0] > 0 ? 'start' : side[0] < 0 ? 'end' : 'middle'",
        "get_alignment_baseline": "side[1] > 0 ? 'bottom' : side[1] < 0 ? 'top' : 'center'",
        "get_content_box": f"[0, -{metres / 2:.1f} / least, -1, {metres:.1f} / least]",
        "content_cutoff_pixels": (0, CUTOFF),
    }


_camel_case = cache(camel_and_lower)


class MapDeck(pydeck.Deck):
    def to_json(self) -> str:
        """pydeck indents its JSON, which is ten times slower to write, and would write shared rows afresh."""

        def joined(part: Any, key: str, text: str) -> str:
            rest = {name: value for name, value in _properties(part).items() if name != key}
            return f'{{"{key}":{text},{script_json(rest, default_serialize)[1:]}'

        layers = (
            joined(layer, "data", layer.data.text if isinstance(layer.data, SharedRows) else rows_json(layer.data))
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

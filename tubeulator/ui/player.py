"""Playing both searches back. The server sends their traces once, and the browser draws every frame."""

import hashlib
import json
from pathlib import Path
from typing import Any

import streamlit as st

from tubeulator.plots.maps.layout import layout_of
from tubeulator.plots.palette import model_colour
from tubeulator.plots.scene import scene
from tubeulator.routing.journey import Journey
from tubeulator.ui import url
from tubeulator.ui.beam_panel import Side
from tubeulator.ui.page import Page

_FILES = Path(__file__).parent / "playback"


def play_button(playing: bool) -> None:
    label, icon = ("Close the player", "close") if playing else ("Play the search", "play_arrow")
    kind: Any = "secondary" if playing else "primary"
    st.button(
        label, key="play", type=kind, icon=f":material/{icon}:", on_click=url.write, args=({"play": not playing},)
    )


def player(page: Page, journey: Journey, sides: dict[str, Side], framed: set[int]) -> None:
    layout = layout_of(page.topology, not (page.geography or page.tiles))
    searches = [_search(sides[key]) if key in sides else None for key in url.SIDES]
    # The browser keeps its place through a rerun, unless the searches have changed.
    identity = hashlib.sha256(json.dumps([journey.origin, searches]).encode()).hexdigest()
    data = {"scene": scene(layout, page.screen, journey, framed), "searches": searches, "identity": identity}
    script = "\n".join((_FILES / f"{name}.js").read_text("utf-8") for name in ("search", "map", "lists", "player"))
    component = st.components.v2.component("player", js=script, css=(_FILES / "player.css").read_text("utf-8"))
    component(key="player", data=data)


def _search(side: Side) -> dict[str, Any]:
    frames = side.seen.frames if side.seen else []
    return {"colour": model_colour(side.model), "frames": frames, "route": side.outcomes[0].stations}

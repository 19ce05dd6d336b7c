"""Playing both searches back. The server sends their traces once, and the browser draws every frame."""

import streamlit as st

from tubeulator.drawing.player import player_data, script, style
from tubeulator.routing.journey import Journey
from tubeulator.ui import url
from tubeulator.ui.beam_panel import Side
from tubeulator.ui.page import Page


def play_button(playing: bool) -> None:
    label, icon = ("Close the player", "close") if playing else ("Play the search", "play_arrow")
    # Of one type either way, since a change of type makes a new button, which would lose the focus.
    st.button(
        label, key="play", type="primary", icon=f":material/{icon}:", on_click=url.write, args=({"play": not playing},)
    )


def player(page: Page, journey: Journey, sides: dict[str, Side], framed: set[int]) -> None:
    shown = [sides[key].shown if key in sides else None for key in url.SIDES]
    data = player_data(page.layout, page.screen, journey, framed, [each and each.search for each in shown])
    component = st.components.v2.component("player", js=f"{script()}\nexport default mountPlayer;", css=style())
    component(key="player", data=data)

"""Playing both searches back. The server sends their traces once, and the browser draws every frame."""

from tubeulator.drawing.player import SEARCH, player_data
from tubeulator.routing.journey import Journey
from tubeulator.ui import url
from tubeulator.ui.beam_panel import Side
from tubeulator.ui.page import Page
from tubeulator.ui.widgets import component


def player(page: Page, journey: Journey, sides: dict[str, Side], framed: set[int]) -> None:
    shown = [sides[key].shown if key in sides else None for key in url.SIDES]
    data = player_data(page.layout, page.screen, journey, framed, [each and each.search for each in shown])
    component("player", f"{SEARCH.script()}\nexport default mountPlayer;", SEARCH.style())(key="player", data=data)

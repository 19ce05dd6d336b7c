"""A day's flows, played and charted in the browser. The server sends every hour once."""

import streamlit as st

from tubeulator.drawing.maps.crowds import links_over
from tubeulator.drawing.maps.scene import Key
from tubeulator.drawing.player import DAY
from tubeulator.drawing.player.day import day_figures, day_show
from tubeulator.library.flow_files import FlowView, flows_player
from tubeulator.library.flows import Flows
from tubeulator.network.topology import Hop
from tubeulator.ui.export_menu import day_menu
from tubeulator.ui.page import Page
from tubeulator.ui.widgets import component


def day_player(page: Page, flows: Flows, hour: int | None) -> list[Key]:
    """Returns its legend."""
    data, keys = day_show(page.layout, page.screen, flows.tables, hour)
    component("day", f"{DAY.script()}\nexport default mountPlayer;", DAY.style())(key="day-player", data=data)
    view = FlowView(layout=page.layout.kind, dark=page.screen.dark)
    with st.container(key="save-day"):
        day_menu(flows.title(), lambda title: flows_player(flows, view, title), lambda: flows.csv("hourly"))
    return keys


def stretch_charts(page: Page, flows: Flows, stretch: Hop, hour: int) -> None:
    """Of each line that runs there. `flows` are of the whole day."""
    assert flows.tables.fullness
    if links := links_over(page.layout, flows.tables.fullness, stretch):
        st.subheader("Its day", anchor=False)
        data = day_figures(page.screen, flows.tables, links) | {"hour": hour}
        component("day_charts", f"{DAY.script()}\nexport default mountCharts;", DAY.style())(data=data)

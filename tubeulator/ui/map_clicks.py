"""Maps that can be clicked, and what a click on a station or a section offers."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from tubeulator.plots.maps.canvas import Canvas
from tubeulator.routing.disruptions import (
    Disruptions,
    Kind,
    avoidance,
    closure,
    delay,
    disruption_words,
    shutting,
    suspension,
)
from tubeulator.routing.journey import MAX_WAYPOINTS
from tubeulator.text.markup import markdown_text
from tubeulator.ui import url
from tubeulator.ui.disruption_controls import SECTION_DASH, USUAL_DELAY, adding, removing
from tubeulator.ui.journey_controls import Request
from tubeulator.ui.page import Page

Actions = dict[str, dict[str, Any]]  # a button's label, and its changes to the URL


def clickable_map(canvas: Canvas, key: str, on_route: Callable[[int], None] = lambda rank: None) -> None:
    """A click on a station or a section is left for `take_click`."""
    clicks = st.session_state.get(f"clicks-{key}", 0)

    def clicked() -> None:
        st.session_state[f"clicks-{key}"] = clicks + 1
        for rows in st.session_state[key]["selection"]["objects"].values():
            if rows and "rank" in rows[0]:
                on_route(rows[0]["rank"])
            elif rows:
                st.session_state["clicked"] = {
                    kind: rows[0][kind] for kind in ("station", "section") if kind in rows[0]
                }

    # A selection would dim the map, and block a second click on the same thing. The browser drops it when its
    # layer goes, so the layers are renamed after each click. A new key would do that too, but lose the zoom.
    deck = canvas.deck()
    for layer in deck.layers:
        layer.id += f"~{clicks}" * bool(clicks and layer.pickable)
    st.pydeck_chart(deck, height=canvas.size[1], key=key, on_select=clicked)


def take_click() -> dict[str, Any]:
    return st.session_state.pop("clicked", {})


def offer_click(page: Page, request: Request, click: dict[str, Any]) -> None:
    if "station" in click:
        _offer(page.topology.name(click["station"]), [_station_actions(page, request, click["station"])])
    elif "section" in click:
        title = SECTION_DASH.join(map(page.topology.name, click["section"]))
        _offer(title, _section_actions(page, request.disruptions, *click["section"]))


def _station_actions(page: Page, request: Request, station: int) -> Actions:
    name, disruptions = page.topology.name(station), request.disruptions
    here = [each for each in disruptions if each.kind in (Kind.AVOID, Kind.SHUT) and each.stations == (station,)]
    elsewhere, via = tuple(each for each in disruptions if each not in here), [v for v in request.via if v != name]
    free = removing(page, disruptions, *here) | {"via": via}
    actions = {"Start here": free | {"from": name}, "End here": free | {"to": name}}
    if here or name in request.via:
        actions["Treat it as usual"] = free
    elif name not in (request.origin, request.destination):
        if len(via) < MAX_WAYPOINTS:
            actions["Go via"] = free | {"via": [*via, name]}
        actions["Shut"] = free | adding(page, elsewhere, shutting(station))
        actions["Avoid"] = free | adding(page, elsewhere, avoidance(station))
    return actions


def _section_actions(page: Page, disruptions: Disruptions, a: int, b: int) -> list[Actions]:
    """A row for the section, then one for each line on it."""
    topology = page.topology
    lines = sorted({line for hop in ((a, b), (b, a)) for line in topology.hop_minutes.get(hop, ())})
    active = [
        d
        for d in disruptions
        if not d.hops.isdisjoint([(a, b), (b, a)]) or (d.kind == Kind.DELAYED and d.line in lines)
    ]
    rows = [{f"Undo: {disruption_words(topology, each)}": removing(page, disruptions, each) for each in active}]
    if any(each.kind == Kind.CLOSED for each in active):
        return rows
    rows.append({"Close this section": adding(page, disruptions, closure(topology, a, b))})
    for line in (line for line in lines if line != topology.walk_line):
        name = topology.line_names[line]
        offered = {
            f"Suspend {name} here": suspension(topology, line, a, b),
            f"Suspend all of {name}": suspension(topology, line),
            f"Delay {name}": delay(line, USUAL_DELAY),
        }
        rows.append({label: adding(page, disruptions, new) for label, new in offered.items() if new not in disruptions})
    return rows


def _offer(title: str, rows: list[Actions]) -> None:
    @st.dialog(markdown_text(title), width="small" if len(rows) == 1 else "medium")
    def offer() -> None:
        for actions in filter(None, rows):
            with st.container(horizontal=True, gap="xsmall"):
                for label, changes in actions.items():
                    if st.button(markdown_text(label)):
                        url.write(changes, url.SELECTION)
                        st.rerun()

    offer()

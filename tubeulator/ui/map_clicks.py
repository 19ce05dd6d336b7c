"""Maps that can be clicked, and what a click on a station or a section offers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from tubeulator.drawing.maps.canvas import Canvas
from tubeulator.routing.disruptions import (
    Disruption,
    Disruptions,
    Kind,
    avoidance,
    closure,
    delay,
    disruption_words,
    shutting,
    stoppage,
    suspension,
)
from tubeulator.routing.journey import MAX_WAYPOINTS
from tubeulator.text.markup import markdown_text
from tubeulator.ui import url
from tubeulator.ui.disruption_controls import SECTION_DASH, USUAL_DELAY, adding, removing
from tubeulator.ui.journey_controls import Request
from tubeulator.ui.maps import Click, show_map
from tubeulator.ui.page import Page
from tubeulator.ui.widgets import inline_label

Actions = dict[str, dict[str, Any]]  # a button's label, and its changes to the URL


def clickable_map(
    canvas: Canvas,
    key: str,
    on_route: Callable[[int], None] = lambda rank: None,
    *,
    title: str = "",
    subtitle: str = "",
    side: str = "",
) -> None:
    """A click on a station or a section is left for `take_click`.

    With a `title`, a menu saves the map. With a `side`, a section offers that side's routes over it.
    """

    def clicked(click: Click) -> None:
        if "rank" in click:
            on_route(click["rank"])
        else:
            st.session_state["clicked"] = click | {"side": side}

    show_map(canvas, key, clicked, title=title, subtitle=subtitle)


def selecting(side: str, rank: int) -> dict[str, Any]:
    """The changes to the URL that pick out a row of a side's beam."""
    return {f"{side}_route": rank, "side": side if side != "left" else None}


def take_click() -> dict[str, Any]:
    return st.session_state.pop("clicked", {})


def offer_click(page: Page, request: Request, click: dict[str, Any]) -> None:
    if "station" in click:
        offer(page.topology.name(click["station"]), [_station_actions(page, request, click["station"])])
    elif "section" in click:
        title = SECTION_DASH.join(map(page.topology.name, click["section"]))
        routes = {f"#{rank}": selecting(click["side"], rank) for rank in click.get("ranks", ())}
        offer(title, section_actions(page, request.disruptions, *click["section"]), partial(_offer_routes, routes))


def _station_actions(page: Page, request: Request, station: int) -> Actions:
    name = page.topology.name(station)
    here = _at_station(request.disruptions, station)
    via = [each for each in request.via if each != name]
    free = removing(page, request.disruptions, *here) | {"via": via}
    actions = {"Start here": free | {"from": name}, "End here": free | {"to": name}}
    if here or name in request.via:
        actions["Treat it as usual"] = free
    elif name not in (request.origin, request.destination):
        if len(via) < MAX_WAYPOINTS:
            actions["Go via"] = free | {"via": [*via, name]}
        actions |= station_disruptions(page, request.disruptions, station)
    return actions


def station_disruptions(page: Page, disruptions: Disruptions, station: int) -> Actions:
    if here := _at_station(disruptions, station):
        return {"Treat it as usual": removing(page, disruptions, *here)}
    return {
        "Shut": adding(page, disruptions, shutting(station)),
        "Avoid": adding(page, disruptions, avoidance(station)),
    }


def _at_station(disruptions: Disruptions, station: int) -> list[Disruption]:
    return [each for each in disruptions if each.kind in (Kind.AVOID, Kind.SHUT) and each.stations == (station,)]


def section_actions(page: Page, disruptions: Disruptions, a: int, b: int) -> list[Actions]:
    """A row for the section, then one for each line that may still run on it."""
    topology = page.topology
    links = [(line, hop) for hop in ((a, b), (b, a)) for line in topology.hop_minutes.get(hop, ())]
    active = [
        d for d in disruptions if any(d.stops(*link) or (d.kind, d.line) == (Kind.DELAYED, link[0]) for link in links)
    ]
    rows = [{f"Undo: {disruption_words(topology, each)}": removing(page, disruptions, each) for each in active}]
    running = [link for link in links if not any(d.kind == Kind.CLOSED and d.stops(*link) for d in active)]
    if not running:
        return rows
    # Where old track also joins the two, a closure means that, and each new line has its own.
    own = {new for link in running if (new := stoppage(topology, *link)).kind != Kind.CLOSED}
    closures = {f"Close {topology.line_names[each.line]}'s track here": each for each in sorted(own)}
    closures["Close the old track between them" if own else "Close this section"] = closure(topology, a, b)
    rows.append({label: adding(page, disruptions, new) for label, new in closures.items() if new not in disruptions})
    for line in sorted({line for line, _ in running} - {topology.walk_line}):
        name = topology.line_names[line]
        offered = {
            f"Suspend {name} here": suspension(topology, line, a, b),
            f"Suspend all of {name}": suspension(topology, line),
            f"Delay {name}": delay(line, USUAL_DELAY),
        }
        rows.append(
            {label: adding(page, disruptions, new) for label, new in offered.items() if new not in {*disruptions, *own}}
        )
    return rows


def offer(title: str, rows: list[Actions], more: Callable[[], None] = lambda: None) -> None:
    """A dialog with these rows of buttons. `more` draws what goes under them."""

    @st.dialog(markdown_text(title), width="small" if len(rows) == 1 else "medium")
    def dialog() -> None:
        for actions in filter(None, rows):
            with st.container(horizontal=True, gap="xsmall"):
                for label, changes in actions.items():
                    if st.button(markdown_text(label)):
                        url.write(changes, url.SELECTION)
                        st.rerun()
        more()

    dialog()


def _offer_routes(routes: Actions) -> None:
    if not routes:
        return
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        inline_label("Select a route that passes here:")
        for label, changes in routes.items():
            if st.button(markdown_text(label)):
                url.write(changes)
                st.rerun()

"""One side of the explorer: a model's map, its selected route and its ranked hypotheses."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import streamlit as st

from tubeulator.analysis import beams
from tubeulator.markup import TICKS, html_text, markdown_text
from tubeulator.plots.maps import routes as route_maps
from tubeulator.plots.maps.canvas import Canvas
from tubeulator.plots.palette import model_colour
from tubeulator.route import Route
from tubeulator.route_words import legs_html, route_summary
from tubeulator.router import MAX_BEAM, Beam, Router
from tubeulator.routing.journey import MAX_WAYPOINTS, Journey
from tubeulator.ui import url
from tubeulator.ui.journey_controls import Request
from tubeulator.ui.page import PAGES, Page, csv_button, download
from tubeulator.wording import model_label, percent

MAP_HEIGHT = 380
ORDERS = ("probability", "minutes")
DEFAULT_LANES = 5


@dataclass(frozen=True)
class Display:
    order: str
    fastest: bool
    tiles: bool
    lanes: int


@dataclass(frozen=True)
class Side:
    key: str  # "left" or "right"
    model: str
    router: Router
    beam: Beam
    selected: int

    @property
    def route(self) -> Route:
        return self.beam.routes[self.selected]


def read_display() -> Display:
    lanes = url.number("lanes", int, 1, MAX_BEAM, DEFAULT_LANES)
    return Display(url.choice("order", ORDERS, ORDERS[0]), url.flag("exact"), url.flag("tiles"), lanes)


def display_controls(display: Display) -> None:
    st.toggle("Exact fastest", help="A green band under the routes.", **url.bound("exact", display.fastest))
    with st.popover("Display", icon=":material/tune:"):
        st.radio("Order the beams by", ORDERS, horizontal=True, **url.bound("order", display.order))
        st.number_input(
            "Routes drawn side by side",
            1,
            MAX_BEAM,
            help="The rest are hairlines.",
            **url.bound("lanes", display.lanes),
        )
        st.toggle("Street tiles, fetched from Carto", **url.bound("tiles", display.tiles))


def selected_index(side: str, routes: list[Route], order: str = ORDERS[0]) -> int:
    first = min(range(len(routes)), key=lambda i: routes[i].minutes) if order == "minutes" else 0
    return url.number(f"{side}_route", int, 1, len(routes), first + 1) - 1


def show_map(
    page: Page,
    journey: Journey,
    display: Display,
    framed: set[int],
    fastest: Route | None,
    side: Side | None,
    key: str,
    share: float = 0.5,
) -> None:
    canvas = Canvas(page.topology, page.screen, (page.screen.column_width(share), MAP_HEIGHT), framed, display.tiles)
    canvas.add_network()
    if fastest and display.fastest:
        route_maps.add_fastest(canvas, fastest)
    if side:
        route_maps.add_beam(canvas, side.beam.routes, side.selected, model_colour(side.model), display.lanes)
        route_maps.add_route(canvas, side.route, route_maps.route_tip(side.route, side.selected + 1))
    canvas.add_stations()
    route_maps.add_marks(canvas, journey, side.route if side else None)
    # A click changes the key: that is the only way to clear a selection, which would dim the whole map.
    widget = f"map-{key}-{st.session_state.get(f'clicks-{key}', 0)}"
    st.pydeck_chart(canvas.deck(), height=MAP_HEIGHT, key=widget, on_select=lambda: _clicked(key, widget))


def show_hypotheses(side: Side, references: list[Route], other: list[Route], display: Display) -> None:
    routes = side.beam.routes
    st.html(f"<b>{html_text(route_summary(side.route, side.selected + 1))}</b>{legs_html(side.route)}")
    table = beams.beam_table(routes, references, other)
    if display.order == "minutes":
        table = table.sort_values("minutes", kind="stable")
    ranks = table["rank"].tolist()
    widget = f"beam-{side.key}-{side.selected}-{hash((side.model, display.order, *(r.itinerary for r in routes)))}"

    def select() -> None:
        for row in st.session_state[widget]["selection"]["rows"]:
            url.write({f"{side.key}_route": ranks[row]})

    number = st.column_config.NumberColumn
    shown = table.drop(columns="stations").assign(reference=table["reference"].map(TICKS))
    st.dataframe(
        shown.style.format({"probability": percent}, na_rep="–"),
        height=min(len(routes), 8) * 30 + 37,
        row_height=30,
        hide_index=True,
        placeholder="–",
        key=widget,
        on_select=select,
        selection_mode="single-row-required",
        selection_default={"selection": {"rows": [ranks.index(side.selected + 1)]}},
        column_config={
            "rank": number("#", width=32),
            "probability": number("Prob.", width=64, help="The product of the model's choices along the route"),
            "minutes": number("Min", width=46, format="%.1f"),
            "minutes_lost": number("Lost", width=50, format="%+.1f", help="Minutes lost against the fastest route"),
            "changes": number("Changes", width=66),
            "reference": st.column_config.TextColumn(
                "Ref.", width=42, alignment="center", help="One of the exact router's three best"
            ),
            "rank_in_other_beam": number("Other #", width=60, help="Its rank in the other model's beam"),
            "lines": st.column_config.TextColumn("Lines"),
        },
    )
    show_notes(side.router, side.beam)
    with st.container(horizontal=True, vertical_alignment="center"):
        csv_button(table, f"beam-{side.key}")
        for label, build in (("JSON", beams.beam_json), ("GeoJSON", beams.beam_geojson)):
            download(label, partial(build, routes), f"beam-{side.key}.{label.lower()}")
        if side.route.decoding:
            link = url.shared_parameters() | {"side": [side.key], f"{side.key}_route": [str(side.selected + 1)]}
            st.page_link(
                PAGES["Step by step"],
                label="Step through this route",
                icon=":material/arrow_forward:",
                query_params=link,
            )


def show_notes(router: Router, beam: Beam) -> None:
    if router.manifest and router.manifest.config.decoder == "line":
        st.caption(
            "This model chooses only lines and directions. Each route is drawn as the fastest journey that uses those "
            "lines in that order."
        )
    if beam.retried:
        st.caption("The first search lost every hypothesis to dead ends, so this one ran with dead ends masked.")


def show_no_route(model: str) -> None:
    st.warning(markdown_text(f"{model_label(model)} found no route, although there is one. Try a wider beam."))


def offer_clicked_station(page: Page, request: Request) -> None:
    if (station := st.session_state.pop("clicked", None)) is None:
        return
    name = page.topology.name(station)
    via, avoid = ([other for other in names if other != name] for names in (request.via, request.avoid))
    free: dict[str, Any] = {"via": via, "avoid": avoid}
    actions = {"Start here": free | {"from": name}, "End here": free | {"to": name}}
    if name in request.via + request.avoid:
        actions["Treat it as usual"] = free
    elif name not in (request.origin, request.destination):
        if len(via) < MAX_WAYPOINTS:
            actions["Go via"] = free | {"via": [*via, name]}
        actions["Avoid"] = free | {"avoid": [*avoid, name]}

    @st.dialog(markdown_text(name))
    def offer() -> None:
        with st.container(horizontal=True, gap="xsmall"):
            for label, changes in actions.items():
                if st.button(label):
                    url.write(changes, url.SELECTION)
                    st.rerun()

    offer()


def _clicked(side: str, widget: str) -> None:
    st.session_state[f"clicks-{side}"] = st.session_state.get(f"clicks-{side}", 0) + 1
    for rows in st.session_state[widget]["selection"]["objects"].values():
        if "station" in rows[0]:
            st.session_state["clicked"] = rows[0]["station"]
        elif "rank" in rows[0]:
            url.write({f"{side}_route": rows[0]["rank"]})

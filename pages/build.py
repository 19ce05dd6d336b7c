"""Build: draw a line, see who gains, and teach it to a model."""

import contextlib

import numpy as np
import streamlit as st
from streamlit.errors import StreamlitAPIException

from tubeulator.drawing.maps.flows import add_new_track, draw_savings
from tubeulator.drawing.maps.scene import Key
from tubeulator.drawing.palette import rgba
from tubeulator.library.flow_files import HOURLY
from tubeulator.library.flows import Flows
from tubeulator.models.config import PASSENGERS
from tubeulator.network.clock import WHOLE_WEEKDAY
from tubeulator.network.proposed import NewLine
from tubeulator.passengers.words import minutes_words, three_figures
from tubeulator.text.markup import html_text, markdown_text
from tubeulator.ui import flow_cache, flow_panels, map_clicks, url
from tubeulator.ui.build_controls import capacity_fields, drawing_controls, scheme_row
from tubeulator.ui.demand_upload import demand_in_force
from tubeulator.ui.editing import FRAMED, Editor
from tubeulator.ui.flow_hours import MORNING_PEAK
from tubeulator.ui.map_key import map_key
from tubeulator.ui.maps import show_map
from tubeulator.ui.menu import PAGES
from tubeulator.ui.page import Page, explained, open_page
from tubeulator.ui.teaching import teaching_panel
from tubeulator.ui.widgets import Column, choice_table

INTRODUCTION = (
    "Click stations in order to draw a line, or click empty ground to add a station. Click the first stop again to "
    "close a ring. The page's link stores your proposal, and every other page uses it."
)
VIEWS = {"relief": "Lines relieved", "saved": "Who gains", "peak": "Morning peak", "models": "Models"}
HEIGHT = 520
CENTRAL_STATIONS, ON_A_PHONE = 70, 24  # few enough for a finger to tell apart
ROWS = 8


def framed(page: Page) -> list[int]:
    """The proposal as it was opened, or else the centre. It then holds still while the user draws."""
    topology = page.topology
    framed_for, stations = st.session_state.get(FRAMED, (None, []))
    if framed_for != (view := (page.network, page.screen.narrow)):
        points = page.layout.points[: topology.old_size]
        centre = np.median(
            points[sorted(s for s in page.layout.railway.interchanges if s < len(points)) or ...], axis=0
        )
        own = sorted({*(end for _, hop in topology.own_track for end in hop), *range(topology.old_size, topology.size)})
        if own and page.screen.narrow:  # there is no room for a distant centre as well
            centre = page.layout.points[own].mean(axis=0)
        near = np.linalg.norm((points - centre) * (0.7, 1), axis=1).argsort().tolist()
        count = 12 if own else ON_A_PHONE if page.screen.narrow else CENTRAL_STATIONS
        st.session_state[FRAMED] = view, (stations := [*own, *near[:count]])
    return [station for station in stations if station < topology.size]


def draw_map(editor: Editor, flows: Flows | None, view: str, summary: str) -> list[Key]:
    """Returns its legend."""
    page = editor.page
    canvas = page.canvas(framed(page), 0.66, HEIGHT)
    stops = list(map(page.city.exact.find, editor.stops))
    if stops:
        canvas.label(stops[-1], colour=page.screen.ink)
    if flows and view in ("relief", "peak"):
        flows.draw(canvas, change=view == "relief")
    elif flows and view == "saved":
        draw_savings(canvas, flows.comparison)
        canvas.notes += flows.notes()
    else:
        canvas.add_network(opacity=1)
        canvas.add_stations()
        add_new_track(canvas)
    ink, paper = rgba(page.screen.ink), rgba(page.screen.paper)
    canvas.add_dots("last-stop", [canvas.dot(stop, 6, ink, paper, "The last stop so far") for stop in stops[-1:]])
    show_map(
        canvas,
        "build",
        editor.click,
        title=editor.draft.title,
        subtitle=summary if flows else "",
        drawn_stops=stops,
    )
    return canvas.legend()


def gains_table(page: Page, flows: Flows) -> None:
    st.subheader("Journeys that gain most", anchor=False)
    pairs = flows.tables.gaining_pairs(ROWS)
    if pairs.empty:
        st.caption("No journey between today's stations gains as much as half a generalised minute.")
        return
    journeys = pairs["journeys"] * 100 if flows.are_shares else pairs["journeys"].map(three_figures)
    rows = pairs.assign(
        name=pairs["from_name"] + " to " + pairs["to_name"], journeys=journeys, saved=-pairs["extra_minutes"]
    )
    columns = [
        Column("name", "Journey"),
        Column("journeys", "Share", 3, suffix="%") if flows.are_shares else Column("journeys", "A day", 0),
        Column("saved", "Gen. min saved", 1, f"The saving for each journey. {minutes_words(flows.is_perceived)}"),
    ]
    if (row := choice_table("gains", "Journeys that gain most", rows.to_dict("records"), columns)) is not None:
        flow_panels.open_pair(page, PASSENGERS, flows.loads, *pairs[["from", "to"]].iloc[row])


def peak_panel(editor: Editor, flows: Flows) -> None:
    """Where no train's fullness is known, relief is told in passengers."""
    if isinstance(line := editor.current, NewLine) and len(line.stops) > 1:
        capacity_fields(editor, line.name, "line")
    is_rated = flows.hops["usual_fullness"].notna().any()
    flow_panels.leading_table(flows, HOURLY if is_rated else "hops", relieved=True)
    with contextlib.suppress(StreamlitAPIException):  # a page that is run as the main script has no siblings
        link = url.shared_parameters() | {"play": ["1"], "hour": [], "day": []}
        st.page_link(PAGES["Passengers"], label="Play its day", icon=":material/play_arrow:", query_params=link)


with open_page("Build", INTRODUCTION) as page:
    editor = Editor(page)
    scheme_row(editor)
    view, flows = url.choice("show", [*VIEWS, "change", "load"], "relief"), None
    view = view if view in VIEWS else "relief"
    headline = st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="headline")
    models = st.container(key="model-notices")
    map_column, controls = st.columns([2, 1], gap="medium")
    with controls:
        drawing_controls(editor)
        # Above the map, the notices would move it between two clicks.
        with st.container(key="progress-notices"), explained(), page.laying_out():
            if page.topology.parent:
                when = MORNING_PEAK if view == "peak" else WHOLE_WEEKDAY
                flows = flow_cache.flows(page.router(PASSENGERS), demand_in_force(page), (), when=when)
    words = flows.summary() if flows else "Choose two stops to see who gains."
    verdict = f'<p class="verdict building{" hourly" if view == "peak" else ""}" role="status">{html_text(words)}</p>'
    with headline:
        if not page.screen.narrow:
            st.html(verdict)
        st.segmented_control(
            "Show",
            list(VIEWS),
            format_func=VIEWS.__getitem__,
            required=True,
            disabled=not flows,
            label_visibility="collapsed",
            **url.bound("show", view),
        )
    with map_column:
        legend = draw_map(editor, flows, view, words)
        if page.screen.narrow:  # above the map, it would move it between two taps
            st.html(verdict)
    with controls if page.screen.narrow else map_column:  # on a phone, the controls come first
        map_key(page, legend)
        st.caption(markdown_text(" ".join(flows.notes() if flows else ())))
    if flows:
        with controls:
            if view == "peak":
                peak_panel(editor, flows)
            else:
                gains_table(page, flows)
                flow_panels.leading_table(flows, "lines", relieved=True)
            map_clicks.take_click()  # these rows open nothing
        if view == "models":
            with models:
                teaching_panel(page)

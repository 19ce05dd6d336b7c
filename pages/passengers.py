"""Passengers: a whole demand on the network, and what disruptions cost it."""

import streamlit as st

from tubeulator.drawing.charts.accuracy import error_chart
from tubeulator.drawing.maps.scene import Key
from tubeulator.library.flows import Flows
from tubeulator.library.router import Router
from tubeulator.models.checkpoints.catalogue import EXACT
from tubeulator.models.config import PASSENGERS
from tubeulator.network.clock import When
from tubeulator.network.topology import Hop
from tubeulator.passengers.demand import Demand
from tubeulator.passengers.london_results import london_results
from tubeulator.passengers.words import LIMITS, LONDON_LIMITS, findings
from tubeulator.search.words import blindness_words
from tubeulator.text.markup import html_text, markdown_text
from tubeulator.ui import flow_cache, flow_panels, hosting, map_clicks, url
from tubeulator.ui.baseline import baseline_buttons, read_baseline
from tubeulator.ui.demand_upload import demand_notices, demand_panel
from tubeulator.ui.disruption_controls import disruption_chips, disruption_panel, suggest_suspending
from tubeulator.ui.flow_hours import MORNING_PEAK, day_buttons, every_hour, hour_slider, read_when
from tubeulator.ui.flow_player import day_player, stretch_charts
from tubeulator.ui.journey_controls import read_request
from tubeulator.ui.map_key import map_key
from tubeulator.ui.model_lists import model_list
from tubeulator.ui.page import Page, explained, open_page
from tubeulator.ui.widgets import chart, csv_button, inline_label, play_button

INTRODUCTION = (
    "The map shows every journey at once, with each line as wide as its load. Choose an hour to see how full the "
    "trains are. Click a section of track to see who uses it or to disrupt it, or click a station to shut it."
)
VIEWS = {"change": "Change", "load": "Load"}
HOUR_VIEWS = {"load": "Crowding", "change": "Change"}
HEIGHT = 560


def suggest_disruption(page: Page, flows: Flows) -> None:
    """The line with the busiest stretch."""
    lines = [page.topology.line_names.index(name) for name in flows.stretches()["line"]]
    for line in [line for line in lines if line != page.topology.walk_line][:1]:
        suggest_suspending(page, line)


def time_controls(page: Page, when: When, playing: bool) -> None:
    """The player has a slider of its own."""
    day_buttons(when)
    play_button("Play the day", playing)
    if not playing:
        hour_slider(page.topology, when)


def headline(page: Page, flows: Flows, playing: bool) -> str:
    """Returns the view."""
    views = HOUR_VIEWS if flows.when.hours else VIEWS
    view = url.choice("show", list(views), next(iter(views)))
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="headline"):
        st.html(f'<p class="verdict{" hourly" if flows.when.hours else ""}">{html_text(flows.summary())}</p>')
        if flows.has_baseline and not playing:
            st.segmented_control(
                "Show",
                list(views),
                format_func=views.__getitem__,
                required=True,
                label_visibility="collapsed",
                **url.bound("show", view),
            )
        elif flows.disruptions and not flows.has_baseline:
            st.caption("This is the baseline. Add a disruption to compare with it.", width="content")
        elif not flows.has_baseline:
            suggest_disruption(page, flows)
    return view


def draw_map(page: Page, flows: Flows, view: str) -> list[Key]:
    """Returns its legend."""
    canvas = page.canvas(range(page.topology.size), 0.65, HEIGHT)
    flows.draw(canvas, change=view == "change")
    map_clicks.clickable_map(canvas, "loads", title=flows.title(), subtitle=flows.summary())
    return canvas.legend()


def show_flows(page: Page, model: str, demand: Demand, flows: Flows, when: When, playing: bool) -> None:
    view = headline(page, flows, playing)
    if playing:
        figure = st.container()
        table, closures = st.columns(2, gap="medium")
    else:
        figure, table = st.columns([13, 7], gap="medium")
        closures = table
    with figure:
        keys = day_player(page, flows, next(iter(when.hours), None)) if playing else draw_map(page, flows, view)
        map_key(page, keys)
        st.caption(markdown_text(" ".join(flows.notes())))
        if flows.disruptions and (manifest := flows.model.manifest) and not manifest.config.sees_disruptions:
            st.caption(blindness_words(manifest.config.abilities.names_stations))
    with table:
        flow_panels.table_panel(flows)
    with closures:
        flow_panels.closure_list(page, page.router(EXACT if model == EXACT else PASSENGERS), demand, flows)


def what_people_mind(page: Page, people: Router) -> None:
    assert people.fit is not None
    st.header("How passengers choose routes", anchor=False)
    st.markdown("\n".join(f"- {markdown_text(sentence)}" for sentence in findings(people.fit, page.topology)))
    limits = [LIMITS, *([LONDON_LIMITS] if people.fit.credit else [])]
    remedy = (
        ["To fit it to your own counts, run: tubeulator fit-passengers"]
        if people.fit.errors is None and not hosting.read_only()
        else []
    )
    st.caption(markdown_text(" ".join([f"{people.fit.label}.", *limits, *remedy])))


def errors_against_counts(page: Page) -> None:
    results = london_results(page.topology)
    fit = page.router(PASSENGERS).fit
    if not (results and fit and fit.errors and fit.errors.with_terms_left_out):
        return
    st.header("Against TfL's counts", anchor=False)
    chart(
        error_chart(results.errors, {PASSENGERS: fit.errors.with_terms_left_out}),
        "errors",
        "Error against TfL's counts",
    )
    st.caption(
        "Each model carries the journeys of 2014. Its error is the sum of |load − count| over the sum of counts, on "
        f"the {fit.errors.stretches} one-way sections that another route could avoid. The passengers model was fitted "
        "to these counts, so its fair test is the hatched bar, which is cross-validated. The models that learned from "
        f"its routes also saw the counts indirectly. {results.credit}."
    )
    csv_button([{"model": model, "error": error} for model, error in results.errors.items()], "errors")


with open_page("Passengers", INTRODUCTION) as page:
    with st.container(key="link-notices"):
        request, baseline = read_request(page), read_baseline(page)
        model = url.choice("model", [*page.usable, EXACT], PASSENGERS)
        when, playing = read_when(), url.flag("play")
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="flow-controls"):
        inline_label("Routes by")
        model_list(
            "Model",
            [EXACT, *page.usable],
            page.model_words,
            label_visibility="collapsed",
            width=300,
            **url.bound("model", model, among=[EXACT, *page.usable]),
        )
        disruption_panel(page, request.disruptions)
        demand = demand_panel(page)
        baseline_buttons(page, request.disruptions, baseline)
        time_controls(page, when, playing)
    disruption_chips(page, request.disruptions)
    with st.container(key="demand-notices"):
        demand_notices(page, demand)

    def flows_for(when: When) -> Flows:
        return flow_cache.flows(page.router(model), demand, request.disruptions, baseline, when)

    def chart_day(stretch: Hop) -> None:
        if when.hours or playing:
            day = flows_for(every_hour(page.topology, when.day))
            stretch_charts(page, day, stretch, *(when.hours or MORNING_PEAK.hours))

    with explained():
        with st.container(key="progress-notices"):
            flows = flows_for(every_hour(page.topology, when.day) if playing else when)
        show_flows(page, model, demand, flows, when, playing)
        flow_panels.offer_click(page, flows, model, chart_day)
    chosen = page.router(model)
    found, measured = st.columns(2, gap="medium")
    with found:
        what_people_mind(page, chosen if chosen.fit else page.router(PASSENGERS))
    with measured:
        errors_against_counts(page)

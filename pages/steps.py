"""Step by step: why a model chose a route."""

from bisect import bisect_left

import streamlit as st

from tubeulator.analysis.steps import Reading
from tubeulator.errors import JourneyError
from tubeulator.markup import html_text
from tubeulator.plots.charts.steps import route_strip
from tubeulator.route import Route
from tubeulator.route_words import lines_ridden, route_summary
from tubeulator.router import MAX_TEMPERATURE, MIN_TEMPERATURE
from tubeulator.routing.journey import Journey
from tubeulator.store.catalogue import EXACT
from tubeulator.ui import beam_panel, cache, step_panels, url
from tubeulator.ui.journey_controls import journey_controls, possible_journey
from tubeulator.ui.page import Page, chart, explained, open_page
from tubeulator.wording import model_label

INTRODUCTION = (
    "A model builds a route one choice at a time, and a mask removes the moves that are impossible. Follow one route "
    "here, and see what both models make of each step. The bars mark the real forks."
)
VIEWS = {
    "Options": step_panels.options,
    "Beam tree": step_panels.tree,
    "Attention": step_panels.attention,
    "What if": step_panels.what_if,
}


def follow(page: Page, model: str, journey: Journey, route: Route, temperature: float) -> Reading:
    """The other model's search, forced along the same stations."""
    router = page.router(model)
    routes = cache.search(router, journey, None, temperature, route.itinerary.stations, inspect=True).routes
    if not routes or routes[0].decoding is None or routes[0].itinerary != route.itinerary:
        raise JourneyError(f"{model_label(model)} has no steps along this route, so only one model is shown.")
    return Reading.of(model, routes[0])


def step_controls(readings: list[Reading]) -> int:
    own, last = readings[0], len(readings[0].choices)
    forks = sorted({min(last, bisect_left(own.starts, fork) + 1) for reading in readings for fork in reading.forks()})
    hardest = min(range(last), key=lambda i: own.choices[i].probability)
    step = url.number("step", int, 1, last, hardest + 1)
    next_fork = next((fork for fork in forks if fork > step), None)
    moves = [
        ("Previous", "chevron_left", step - 1),
        ("Next", "chevron_right", step + 1),
        ("Next fork", "fork_right", next_fork or 0),
    ]
    with st.container(horizontal=True, vertical_alignment="center"):
        for label, icon, to in moves:
            st.button(
                label,
                icon=f":material/{icon}:",
                disabled=not 1 <= to <= last,
                on_click=url.write,
                args=({"step": to}, ["force"]),
            )
        if last > 1:
            st.slider("Step", 1, last, label_visibility="collapsed", **url.bound("step", step, ["force"]))
    return step - 1


def inspect(page: Page, journey: Journey, width: int | None) -> None:
    side = url.choice("side", ("left", "right"), "left")
    temperature = url.number("temperature", float, MIN_TEMPERATURE, MAX_TEMPERATURE, 1.0)
    pickers = st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall")
    with pickers:
        model = page.model_picker(side, "Follow the beam of", exact=False)
        route_slot = st.empty()
        other = page.model_picker("right" if side == "left" else "left", "Beside", exact=False)
        st.number_input(
            "Temperature",
            MIN_TEMPERATURE,
            MAX_TEMPERATURE,
            step=0.25,
            width=140,
            help="Logits are divided by it. Above 1 flattens every choice; below 1 sharpens it.",
            **url.bound("temperature", temperature, url.SELECTION),
        )
    router = page.router(model)
    if router.policy is None:
        raise JourneyError("The exact router takes no steps. Choose a trained model.")
    beam = cache.search(router, journey, width, temperature, inspect=True)
    if not beam.routes:
        return beam_panel.show_no_route(model)
    selected = beam_panel.selected_index(side, beam.routes)
    labels = {
        rank: f"{route_summary(route, rank)} · {lines_ridden(route)}" for rank, route in enumerate(beam.routes, 1)
    }
    width_kept = 480 if page.screen.width > 1100 else page.screen.column_width(0.4)
    route_slot.selectbox(
        "Route",
        list(labels),
        format_func=labels.__getitem__,
        width=width_kept,
        **url.bound(f"{side}_route", selected + 1, ["step", "force"]),
    )

    readings = [Reading.of(model, beam.routes[selected])]
    with st.container(key="reading-notices"), explained():
        beam_panel.show_notes(router, beam)
        if other not in (model, EXACT):
            readings.append(follow(page, other, journey, beam.routes[selected], temperature))
    strip = st.container()
    step = step_controls(readings)
    view = step_panels.Inspection(page, journey, width, temperature, url.flag("tiles"), beam, selected, readings, step)
    with strip:
        chart(route_strip(readings, view.position, page.screen.narrow), "strip")
    own, choice = readings[0], readings[0].choices[step]
    here = page.topology.name(view.stations[view.position])
    shown = url.choice("view", list(VIEWS), "Options")
    with st.container(horizontal=True, vertical_alignment="center"):
        chosen = own.token_words(choice.at, choice.chosen)
        words = f"Step {step + 1} of {len(own.choices)}: at {here}, this route chooses {chosen}."
        st.html(f'<p class="verdict">{html_text(words)}</p>')
        st.segmented_control(
            "View", list(VIEWS), required=True, label_visibility="collapsed", **url.bound("view", shown)
        )
    VIEWS[shown](view)


with open_page("Step by step", INTRODUCTION) as page:
    page.require_models(page.finished)
    request = journey_controls(page)
    if journey := possible_journey(page, request):
        inspect(page, journey, request.beam)

"""The explorer: two models' beams for one journey, side by side."""

import streamlit as st

from tubeulator.analysis.beams import agreement
from tubeulator.markup import html_text
from tubeulator.plots.maps.routes import framed_stations
from tubeulator.plots.palette import model_colour
from tubeulator.routing.journey import Journey
from tubeulator.ui import beam_panel, cache
from tubeulator.ui.beam_panel import Display, Side
from tubeulator.ui.journey_controls import Request, journey_controls, possible_journey
from tubeulator.ui.page import Page, explained, open_page
from tubeulator.wording import model_label

INTRODUCTION = (
    "Two neural networks each propose a *beam* of likely routes. The selected route is in line colours; the others "
    "run beside it, wider when more probable. Click a row or a route to select it, or a station to reroute."
)


def compare(page: Page, request: Request, journey: Journey, display: Display) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        sentence = st.empty()
        beam_panel.display_controls(display)
    columns = dict(zip(("left", "right"), st.columns(2, gap="medium")))
    models, sides = {}, {}
    for key, column in columns.items():  # drawn before any model loads, so the page paints at once
        with column, st.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False):
            colour = model_colour(page.model_on(key))
            st.html(f'<i class="model" style="background:{colour}"></i>', width="content")
            models[key] = page.model_picker(key, f"{key.title()} model", hide_label=True)
    for key, column in columns.items():
        with column, st.container(key=f"{key}-notices"), explained():
            router = page.router(models[key])
            beam = cache.search(router, journey, request.beam)
            if beam.routes:
                sides[key] = Side(
                    key, models[key], router, beam, beam_panel.selected_index(key, beam.routes, display.order)
                )
            else:
                beam_panel.show_no_route(models[key])

    words = f"{request.origin} to {request.destination}"
    if len(sides) == 2:
        names = model_label(models["left"]), model_label(models["right"])
        words = agreement(names, sides["left"].beam.routes[0], sides["right"].beam.routes[0])
    sentence.html(f'<p class="verdict">{html_text(words)}</p>')

    references = cache.search(page.city.exact, journey, None).routes
    shown = [side.route for side in sides.values()] + references[:1]
    framed = framed_stations(journey, [side.beam.routes for side in sides.values()], shown)
    for key, side in sides.items():
        other = [route for rival in sides.values() if rival is not side for route in rival.beam.routes]
        with columns[key]:
            beam_panel.show_map(page, journey, display, framed, references[0], side, key)
            beam_panel.show_hypotheses(side, references, other, display)


with open_page("Explore", INTRODUCTION) as page:
    request = journey_controls(page)
    with st.container(key="journey-notices"):
        display = beam_panel.read_display()
        journey = possible_journey(page, request)
    if journey:
        compare(page, request, journey, display)
    else:
        drawn = page.city.exact.unchecked_journey(
            request.origin, request.destination, request.via, request.avoid, request.closed
        )
        beam_panel.show_map(page, drawn, display, set(range(page.topology.size)), None, None, "alone", share=1)
    beam_panel.offer_clicked_station(page, request)

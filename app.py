"""The explorer: two models' beams for one journey, side by side."""

import streamlit as st

import tubeulator.ui  # noqa: F401  (first, so that the slow imports below are quicker)
from tubeulator.drawing.maps.beams import likely_stations
from tubeulator.drawing.maps.scene import Key
from tubeulator.models.checkpoints.catalogue import EXACT
from tubeulator.routing.journey import Journey
from tubeulator.search.outcomes import difference_words, headline, parting
from tubeulator.text.markup import html_text, markdown_text
from tubeulator.ui import beam_panel, cache, url
from tubeulator.ui.beam_panel import Display
from tubeulator.ui.disruption_controls import disruption_chips
from tubeulator.ui.examples import beam_bars, example_row
from tubeulator.ui.journey_controls import Request, journey_controls, possible_journey, requested_journey
from tubeulator.ui.map_key import map_key
from tubeulator.ui.page import Page, explained, open_page
from tubeulator.ui.player import player
from tubeulator.ui.setups import read_setups, side_names
from tubeulator.ui.sides import rounds_control, side_controls
from tubeulator.ui.widgets import play_button

INTRODUCTION = (
    "Two neural networks each propose a *beam*: a ranked list of likely routes. Click a row or a route to select it. "
    "Click a station or a section of track to disrupt it."
)
SMALL_NETWORK = 30  # stations, up to which a map shows them all


def compare(page: Page, request: Request, journey: Journey, display: Display) -> None:
    with st.container(key="setup-notices"):
        setups, playing = read_setups(page, request.beam), url.flag("play")
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="headline"):
        sentence, training = st.empty(), st.empty()
        play_button("Play the search", playing)
        beam_panel.display_controls(page, display)
    hour_notices = st.container(key="hour-notices")
    columns = dict(zip(url.SIDES, st.columns(2, gap="medium")))
    sides, st.session_state["followed"] = {}, None
    controls = {
        key: column.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=page.screen.narrow)
        for key, column in columns.items()
    }
    for key, row in controls.items():  # drawn before any model loads, so the page paints at once
        with row:
            side_controls(page, setups[key], journey)
    references = cache.routes(page.city.exact, journey)
    framed = likely_stations(journey, []) | {*references[0].itinerary.stations}
    if page.topology.size <= SMALL_NETWORK:
        framed = set(range(page.topology.size))
    waiting = {key: column.empty() for key, column in columns.items()}
    if cache.is_cold() and any(setup.config for setup in setups.values()) and not playing:
        for key, place in waiting.items():
            with place.container():
                beam_panel.waiting_map(page, journey, framed, key)
    for key, column in columns.items():
        with column, st.container(key=f"{key}-notices"), explained():
            if side := beam_panel.search_side(page, setups[key], journey, display.order):
                sides[key] = side
            with controls[key]:
                rounds_control(page, setups[key], journey)

    names = {
        key: name + (", on a retry," if sides[key].beam.retried else "")
        for key, name in side_names(setups).items()
        if key in sides
    }
    words, parts_at = f"{request.origin} to {request.destination}", None
    if len(sides) == 2:
        left, right, both_names = sides["left"].outcomes, sides["right"].outcomes, (names["left"], names["right"])
        has_cost = bool(sides["left"].router.cost), bool(sides["right"].router.cost)
        words = headline(both_names, left[0], right[0], references[0].minutes, has_cost)
        words += beam_panel.cost_comparison(list(sides.values()), journey)
        found, agree = parting(left, right), left[0].stations == right[0].stations
        if found and agree:
            words += f" {difference_words(both_names, left[0], found, page.topology)}"
        if found and (found.is_noticeable or not agree):
            parts_at = found.way[-1]
    sentence.html(f'<p class="verdict">{html_text(words)}</p>')

    with training:
        beam_panel.say_if_trained_on(list(sides.values()), journey)

    if all(setup.search.rounds is None for setup in setups.values()):  # a map holds still while the wave spreads
        framed |= likely_stations(journey, [side.outcomes for side in sides.values()])
    with hour_notices, explained():
        display = beam_panel.with_crowds(page, display, journey)
        if display.crowds:
            st.caption(markdown_text(display.crowds.words()))
    keys: list[Key] = []
    if playing:
        player(page, journey, sides, framed)
    else:
        framed = framed.union(
            *(s.outcomes[s.selected].stations for s in sides.values() if setups[s.key].search.rounds is None)
        )
        for key, side in sides.items():
            with columns[key]:
                legend = beam_panel.beam_map(page, journey, display, framed, references[0], side, key, parting=parts_at)
            waiting.pop(key).empty()
            keys = keys if keys and side.model == EXACT else legend  # one scale serves both, in a model's words
    for place in waiting.values():
        place.empty()
    map_key(
        page,
        [
            key._replace(colour=page.screen.paper, edge=page.screen.ink) if key.edge else key
            for key in keys
            if key.is_scale
        ],
    )
    # On a phone the columns are stacked, so each table stays in its map's.
    stacked = page.screen.narrow and not playing
    both = [side.shown for side in sides.values() if side.shown]
    for key, column in zip(url.SIDES, columns.values() if stacked else st.columns(2, gap="medium")):
        if side := sides.get(key):
            other = [outcome for rival in sides.values() if rival is not side for outcome in rival.outcomes]
            with column:
                with st.container(key=f"{key}-search-notices"):
                    beam_panel.offer_retry(side)
                    beam_panel.show_notes(side.router, side.beam, bool(journey.disruptions))
                    beam_panel.show_what_diversity_bought(page, setups[key], journey, side)
                beam_panel.show_hypotheses(side, references, other, display, page, both)


with open_page("Explore", INTRODUCTION) as page:
    request = journey_controls(page, chips=False)
    example = example_row(page)  # above the chips, so that choosing an example does not move the row
    chips = disruption_chips(page, request.disruptions, request.via, example.sentence if example else "")
    with st.container(key="journey-notices"):
        display = beam_panel.read_display()
        journey = possible_journey(page, request)
    if journey and example and example.beside:
        with chips:
            beam_bars(page, example.beside, journey)
    if journey:
        compare(page, request, journey, display)
    else:
        everything = set(range(page.topology.size))
        beam_panel.beam_map(page, requested_journey(page, request), display, everything, None, None, "alone", share=1)
        map_key(page)
    beam_panel.offer_clicked_station(page, request)

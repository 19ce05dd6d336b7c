"""The widgets that choose a journey, and the journey that the URL describes."""

import random
from dataclasses import dataclass

import streamlit as st

from tubeulator.errors import JourneyError, TubeulatorError
from tubeulator.routing.disruptions import Disruptions, Kind
from tubeulator.routing.exact import settle_doubling_back
from tubeulator.routing.journey import MAX_WAYPOINTS, Journey
from tubeulator.search.options import MAX_BEAM
from tubeulator.text.markup import markdown_text
from tubeulator.ui import cache, links, url
from tubeulator.ui.disruption_controls import disruption_chips, disruption_panel, station_names
from tubeulator.ui.page import Page


@dataclass(frozen=True)
class Request:
    """Stations by name, as the URL has them."""

    origin: str
    destination: str
    via: list[str]
    avoid: list[str]
    closed: list[tuple[str, str]]
    beam: int | None  # None: each model's own default
    disruptions: Disruptions = ()  # of every kind


def journey_controls(page: Page, chips: bool = True) -> Request:
    with st.container(key="link-notices"):
        request = read_request(page)
    names = station_names(page.topology)
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="journey"):
        inline_label("From")
        st.selectbox("From", names, label_visibility="collapsed", **url.bound("from", request.origin, url.SELECTION))
        inline_label("to")
        st.selectbox("To", names, label_visibility="collapsed", **url.bound("to", request.destination, url.SELECTION))
        swapped = {"from": request.destination, "to": request.origin, "via": request.via[::-1]}
        st.button("Swap", icon=":material/swap_horiz:", on_click=url.write, args=(swapped, url.SELECTION))
        st.button("Random", icon=":material/shuffle:", on_click=_random_journey, args=(page,))
        disruption_panel(page, request.disruptions, request.via)
    if chips:
        disruption_chips(page, request.disruptions, request.via)
    return request


def inline_label(text: str) -> None:
    """Beside a widget, not above it: every line saved brings the maps up the screen."""
    st.html(f'<span class="inline-label">{text}</span>', width="content")


def read_request(page: Page) -> Request:
    topology, reader = page.topology, page.city.exact.reader

    def stations(key: str) -> list[str]:
        found = []
        for text in st.query_params.get_all(key):
            try:
                found.append(topology.name(reader.station(text)))
            except TubeulatorError as error:
                url.reject(key, str(error))
        return list(dict.fromkeys(found))

    via = stations("via")
    if len(via) > MAX_WAYPOINTS:
        url.reject("via", f"A journey can have at most {MAX_WAYPOINTS} waypoints.")
        via = []
    disruptions = links.read_disruptions(reader, url.parameters(*url.DISRUPTIONS), url.reject)
    named = [(each.kind, *map(topology.name, each.stations)) for each in disruptions]
    origin, destination = map(topology.name, page.city.opening)
    return Request(
        origin=[origin, *stations("from")][-1],
        destination=[destination, *stations("to")][-1],
        via=via,
        avoid=[each[1] for each in named if each[0] == Kind.AVOID],
        closed=[(each[1], each[2]) for each in named if each[0] == Kind.CLOSED],
        beam=url.number("beam", int, 1, MAX_BEAM, 0) or None,
        disruptions=disruptions,
    )


def requested_journey(page: Page, request: Request) -> Journey:
    """Whether or not it makes sense."""
    exact = page.city.exact
    asked = exact.unchecked_journey(request.origin, request.destination, request.via, request.avoid, request.closed)
    return Journey(asked.origin, asked.destination, asked.via, disruptions=request.disruptions or asked.disruptions)


def possible_journey(page: Page, request: Request) -> Journey | None:
    """The journey, or None after saying why there is none."""
    try:
        journey = requested_journey(page, request)
        journey.check(page.topology)
        journey = settle_doubling_back(page.city.exact.automaton, journey)
    except JourneyError as error:
        st.info(markdown_text(str(error)), icon=":material/info:")
        return None
    if not cache.search(page.city.exact, journey, None).routes:
        limited = journey.via or journey.disruptions
        cause = "Remove a disruption or a waypoint." if limited else "No trains or walks join them."
        ends = f"{request.origin} to {request.destination}"
        st.warning(
            markdown_text(f"This journey is cut off: there is no route from {ends}. {cause}"), icon=":material/block:"
        )
        return None
    return journey


def _random_journey(page: Page) -> None:
    piece = sorted(page.topology.pieces()[0])
    origin, destination = map(page.topology.name, random.sample(piece, 2))
    url.write({"from": origin, "to": destination}, (*url.SELECTION, "via"))

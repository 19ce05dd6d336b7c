"""The widgets that choose a journey, and the journey that the URL describes."""

import random
from dataclasses import dataclass

import streamlit as st

from tubeulator.errors import JourneyError, TubeulatorError
from tubeulator.markup import markdown_text
from tubeulator.router import DEFAULT_BEAM, MAX_BEAM
from tubeulator.routing.exact import reference_routes
from tubeulator.routing.journey import MAX_WAYPOINTS, Journey
from tubeulator.routing.sections import closed_hops
from tubeulator.ui import url
from tubeulator.ui.page import Page

SECTION_DASH = " – "


@dataclass(frozen=True)
class Request:
    """Stations by name, as the URL has them."""

    origin: str
    destination: str
    via: list[str]
    avoid: list[str]
    closed: list[tuple[str, str]]
    beam: int | None  # None: each model's own default


def journey_controls(page: Page) -> Request:
    with st.container(key="link-notices"):
        request = read_request(page)
    names = sorted((station.name for station in page.topology.stations), key=str.casefold)
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall", key="journey"):
        st.selectbox("From", names, **url.bound("from", request.origin, url.SELECTION))
        swapped = {"from": request.destination, "to": request.origin, "via": request.via[::-1]}
        st.button("Swap", icon=":material/swap_horiz:", on_click=url.write, args=(swapped, url.SELECTION))
        st.selectbox("To", names, **url.bound("to", request.destination, url.SELECTION))
        st.button("Random", icon=":material/shuffle:", on_click=_random_journey, args=(page,))
        st.number_input(
            "Beam width",
            1,
            MAX_BEAM,
            width=140,
            help="How many hypotheses the search keeps. Until you change it, the leg models keep 5.",
            **url.bound("beam", request.beam or DEFAULT_BEAM, url.SELECTION),
        )
        active = len(request.via) + len(request.avoid) + len(request.closed)
        with st.popover(
            f"Closures and waypoints{f' ({active})' * bool(active)}", icon=":material/block:", key="limits"
        ):
            _limit_controls(page, request, names)
    return request


def read_request(page: Page) -> Request:
    topology = page.topology

    def stations(key: str) -> list[str | None]:
        found: list[str | None] = []
        for text in st.query_params.get_all(key):
            try:
                found.append(topology.name(page.city.exact.find(text)))
            except TubeulatorError as error:
                url.reject(key, str(error))
                found.append(None)
        return found

    def distinct(key: str) -> list[str]:
        return [name for name in dict.fromkeys(stations(key)) if name]

    ends, closed = stations("close"), []
    if len(ends) % 2:
        url.reject("close", "A closed section needs two stations.")
    for a, b in zip(ends[::2], ends[1::2]):
        try:
            if a and b and closed_hops(topology, page.city.exact.find(a), page.city.exact.find(b)):
                closed.append((min(a, b), max(a, b)))
        except JourneyError as error:
            url.reject("close", str(error))
    via = distinct("via")
    if len(via) > MAX_WAYPOINTS:
        url.reject("via", f"A journey can have at most {MAX_WAYPOINTS} waypoints.")
        via = []
    origin, destination = map(topology.name, page.city.opening)
    return Request(
        origin=[origin, *distinct("from")][-1],
        destination=[destination, *distinct("to")][-1],
        via=via,
        avoid=distinct("avoid"),
        closed=list(dict.fromkeys(closed)),
        beam=url.number("beam", int, 1, MAX_BEAM, 0) or None,
    )


def possible_journey(page: Page, request: Request) -> Journey | None:
    """The journey, or None after saying why there is none."""
    try:
        journey = page.city.exact.journey(
            request.origin, request.destination, request.via, request.avoid, request.closed
        )
    except JourneyError as error:
        st.info(markdown_text(str(error)), icon=":material/info:")
        return None
    if not reference_routes(page.city.exact.automaton, journey):
        limited = request.via or request.avoid or request.closed
        cause = "Remove a closure, an avoided station or a waypoint." if limited else "No trains or walks join them."
        ends = f"{request.origin} to {request.destination}"
        st.warning(
            markdown_text(f"This journey is cut off: there is no route from {ends}. {cause}"), icon=":material/block:"
        )
        return None
    return journey


def _limit_controls(page: Page, request: Request, names: list[str]) -> None:
    st.multiselect(
        "Go via, in order", names, max_selections=MAX_WAYPOINTS, **url.bound("via", request.via, url.SELECTION)
    )
    st.multiselect("Avoid", names, **url.bound("avoid", request.avoid, url.SELECTION))
    neighbours = {tuple(sorted(map(page.topology.name, hop))) for hop in page.topology.hops}
    sections = {SECTION_DASH.join(ends): ends for ends in sorted(neighbours | set(request.closed))}
    st.session_state["close"] = [SECTION_DASH.join(ends) for ends in request.closed]

    def close() -> None:
        url.write({"close": [end for label in st.session_state["close"] for end in sections[label]]}, url.SELECTION)

    st.multiselect("Close sections, both ways", list(sections), key="close", on_change=close)
    st.caption("No model saw a closure in training. The mask stops it at one, and it has to find its own way round.")


def _random_journey(page: Page) -> None:
    piece = sorted(page.topology.pieces()[0])
    origin, destination = map(page.topology.name, random.sample(piece, 2))
    url.write({"from": origin, "to": destination}, (*url.SELECTION, "via"))

"""Journeys worth a first look, and their row of buttons. `tests/test_examples.py` checks each sentence."""

from typing import NamedTuple

import streamlit as st

from tubeulator.drawing.palette import model_colour
from tubeulator.models.labels import model_label
from tubeulator.network.drafts import Draft
from tubeulator.network.schemes import scheme
from tubeulator.routing.journey import Journey
from tubeulator.ui import cache, history, hosting, url
from tubeulator.ui.page import Page
from tubeulator.ui.widgets import inline_label

NETWORK = "london"


class Example(NamedTuple):
    parameters: dict[str, list[str]]  # of a link to Explore
    sentence: str
    beside: tuple[str, ...] = ()  # models whose beams are drawn as bars, since there are only two maps

    def is_shown_by(self, parameters: dict[str, list[str]]) -> bool:
        """Sliding the rounds is part of following an example, so any number of them will do."""
        slid = {key: parameters[key] for key in self.parameters if key.endswith("_rounds") and key in parameters}
        return self.parameters | slid == parameters


def _example(origin: str, destination: str, sentence: str, **more: str | list[str]) -> Example:
    parameters = {"from": origin, "to": destination, **more}
    return Example({key: [value] if isinstance(value, str) else value for key, value in parameters.items()}, sentence)


EXAMPLES = {
    "A closure": _example(
        "South Kensington",
        "Ealing Broadway",
        "The line is closed ahead. The GRU presses on to Hammersmith. The hybrid turns north, and saves ten minutes.",
        close=["Acton Town", "Hammersmith (District & Piccadilly)"],
    ),
    "Fastest is not favourite": _example(
        "Brixton",
        "Liverpool Street",
        "Taught by the exact router, the hybrid changes twice. Taught by passengers, it takes longer and changes once.",
        left="hybrid",
        right="hybrid-passengers",
    ),
    "An unseen delay": _example(
        "Finsbury Park",
        "Green Park",
        "Seeing only the mask, the hybrid stays on the Victoria. With the delay as an input, it takes the Piccadilly.",
        delay=["Victoria", "3"],
        left="hybrid",
        left_told="0",
    ),
    "Beam or greedy": _example(
        "Moorgate",
        "Leicester Square",
        "Keeping one route at a time, the GRU sets off the wrong way. Keeping five, it finds the fastest. Press Play.",
        right="gru",
        left_beam="1",
        right_beam="5",
    ),
    "No mask": _example(
        "Wimbledon",
        "Camden Town",
        "Both may name any station. The GRU that was trained with a mask jumps. The other had to learn the tracks.",
        left_mask="0",
        right="gru-unmasked",
    ),
    "Half-trained": _example(
        "Stanmore",
        "Morden",
        "After 3,840 routes, the hybrid wanders off by way of Ealing. Fully trained, it takes the fastest route.",
        left="hybrid@3840",
    ),
    "Without attention": _example(
        "Canary Wharf",
        "Upminster",
        "With its attention switched off, the same hybrid sets off west and goes round by Baker Street.",
        beam="1",
        left="hybrid",
        left_without="attention",
    ),
    "Thinking longer": _example(
        "Hammersmith (H&C)",
        "Stratford",
        "The navigator never trained on London. Slide Rounds up: its messages spread, and it finds the fastest route.",
        left="navigator",
        left_rounds="6",
        right="exact",
    ),
    "Collapse": _example(
        "Barons Court",
        "Borough",
        "Both learned by reward. With entropy, the beam keeps three good routes. With none, it bets on a slower one.",
        left="gru-reward",
        right="gru-reinforce",
    ),
    "Three beams": _example(
        "Notting Hill Gate",
        "London Bridge",
        "None of the posts' three decoders collapses.",
        left="transformer-published",
        right="gru-published",
    )._replace(beside=("transformer-published", "gru-published", "hybrid-published")),
    "A new line": _example(
        "Balham",
        "Angel",
        "Crossrail 2 is built, but the hybrid learned the old map. The navigator uses it. Fine-tune on Build.",
        proposal=Draft.of(scheme("crossrail-2")).link(),
        left="hybrid",
        right="navigator",
    ),
}


_KEPT = ("tiles", "layout", "lanes", "play")  # how to draw, not what


def example_row(page: Page) -> Example | None:
    """The example that the link describes, if any."""
    if page.network != NETWORK or hosting.embedded():
        return None
    described = url.parameters(*(key for key in url.SHARED if key not in (*_KEPT, "network", "order", "exact")))
    current = next((title for title, example in EXAMPLES.items() if example.is_shown_by(described)), None)

    def open_example() -> None:
        example = EXAMPLES.get(st.session_state["example"])
        cleared = [key for key in st.query_params if key not in _KEPT or key == "play"]  # its sentence is of the maps
        link = example.parameters if example else {}
        if page.draft and not current:
            history.write(link, tuple(cleared), "The example has replaced your proposal.")
        else:
            url.write(link, cleared)

    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        inline_label("Try")
        st.session_state["example"] = current
        st.pills(
            "Examples", list(EXAMPLES), key="example", on_change=open_example, label_visibility="collapsed", wrap=True
        )
    return EXAMPLES[current] if current else None


def beam_bars(page: Page, models: tuple[str, ...], journey: Journey) -> None:
    """Each model's beam as a bar, with a piece for each route."""
    bars = []
    for model in models:
        router = page.router(model)
        shares = [share for route in cache.routes(router, journey) if (share := route.probability or 0) > 0.02]
        words = [f"{share:.0%}" if share > 0.22 else "&nbsp;" for share in shares]
        pieces = "".join(f'<i style="width:{share:.2%}">{text}</i>' for share, text in zip(shares, words))
        name = model_label(router.manifest.config.decoder if router.manifest else model)
        bars.append(
            f'<div title="A piece for each route">{name}<p style="--colour:{model_colour(model)}">{pieces}</p></div>'
        )
    st.html(f'<div class="beam-bars">{"".join(bars)}</div>')

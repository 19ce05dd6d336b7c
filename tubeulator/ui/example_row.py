"""The row of one-click examples."""

import streamlit as st

from tubeulator.analysis.examples import EXAMPLES, NETWORK
from tubeulator.ui import hosting, url
from tubeulator.ui.journey_controls import inline_label
from tubeulator.ui.page import Page

_KEPT = ("tiles", "geo", "layout", "lanes", "play")  # how to draw, not what


def example_row(page: Page) -> str:
    """The sentence of the example that the link describes, if any."""
    if page.network != NETWORK or hosting.embedded():
        return ""
    described = url.parameters(*(key for key in url.SHARED if key not in (*_KEPT, "network", "order", "exact")))
    current = next((title for title, example in EXAMPLES.items() if example.is_shown_by(described)), None)

    def open_example() -> None:
        example = EXAMPLES.get(st.session_state["example"])
        cleared = [key for key in st.query_params if key not in _KEPT or key == "play"]  # its sentence is of the maps
        url.write(example.parameters if example else {}, cleared)

    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        inline_label("Try")
        st.session_state["example"] = current
        st.pills(
            "Examples", list(EXAMPLES), key="example", on_change=open_example, label_visibility="collapsed", wrap=True
        )
    return EXAMPLES[current].sentence if current else ""

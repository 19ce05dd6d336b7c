"""What goes under a page's maps: the legend, the choice of layout, and any reason why it is not the one chosen."""

from collections.abc import Iterable

import streamlit as st

from tubeulator.drawing.layout.plan import DIAGRAM, GEOGRAPHY, MAGNIFIED
from tubeulator.drawing.maps.backdrop import line_keys
from tubeulator.drawing.maps.legend import keys_html
from tubeulator.drawing.maps.scene import Key
from tubeulator.text.markup import markdown_text
from tubeulator.ui import url
from tubeulator.ui.page import Page

LAYOUT_LABELS = {DIAGRAM: "Diagram", MAGNIFIED: "Magnified centre", GEOGRAPHY: "True geography"}
POLL_SECONDS = 2


def map_key(page: Page, keys: Iterable[Key] = ()) -> None:
    """`keys` go before the lines, and are as `Canvas.legend` gives them."""

    def choose() -> None:
        chosen = st.session_state["layout"]
        url.write({"layout": None if chosen == DIAGRAM else chosen}, [*(["tiles"] if chosen != GEOGRAPHY else [])])

    with st.container(horizontal=True, vertical_alignment="center", key="map-key"):
        st.html(keys_html([*keys, *line_keys(page.topology, page.screen)]))
        st.segmented_control(
            "Layout",
            list(LAYOUT_LABELS),
            format_func=LAYOUT_LABELS.__getitem__,
            required=True,
            label_visibility="collapsed",
            **url.bound("layout", page.layout_kind, on_change=choose),
        )
    if page.shown_layout.notice:
        st.caption(markdown_text(page.shown_layout.notice))
    if page.shown_layout.drawing:
        _await_diagram(page)


@st.fragment(run_every=POLL_SECONDS)
def _await_diagram(page: Page) -> None:
    if not page.layout_now().drawing:
        st.rerun()

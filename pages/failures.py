"""Failures: where the models go wrong."""

import streamlit as st

from tubeulator.analysis import failures
from tubeulator.errors import CheckpointError
from tubeulator.markup import html_text
from tubeulator.plots.maps.canvas import Canvas
from tubeulator.plots.maps.steps import add_bubbles
from tubeulator.plots.palette import model_colour
from tubeulator.store.catalogue import EXACT
from tubeulator.ui import cache, url
from tubeulator.ui.page import PAGES, csv_button, explained, open_page
from tubeulator.wording import counted, model_label

INTRODUCTION = (
    "The test journeys that a model gets wrong, worst first. A route's first wrong turn is the last station that it "
    "shares with any of the exact router's three best. Choose a row to open that journey in the explorer."
)
HEIGHT = 560

with open_page("Failures", INTRODUCTION) as page:
    page.require_models(page.finished)
    kind = url.choice("kind", list(failures.KINDS), "greedy")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        model, other = (
            page.model_picker("left", "Model", exact=False),
            page.model_picker("right", "Beside", exact=False),
        )
        st.segmented_control(
            "Show",
            list(failures.KINDS),
            format_func=failures.KINDS.__getitem__,
            required=True,
            wrap=True,
            **url.bound("kind", kind),
        )

    pairs = {}
    for name in dict.fromkeys([model, other]):
        with explained(page.models.get(name) or name, page.topology):
            if name in page.finished:
                pairs[name] = cache.test_pairs(page.models[name])
            elif name != EXACT or name == model or kind == "disagree":
                raise CheckpointError(f"There are no test results for {name!r}.")
    if model not in pairs or (kind == "disagree" and other not in pairs):
        st.stop()

    table = failures.failure_table(page.topology, pairs[model], pairs.get(other, pairs[model][:0]), kind)
    subject = (
        f"{model_label(model)} and {model_label(other)} put different routes first"
        if kind == "disagree"
        else f"{model_label(model)}, {failures.KINDS[kind].lower()}"
    )
    words = f"{subject}: {len(table):,} of {counted(len(pairs[model]), 'test journey')}."
    st.html(f'<p class="verdict">{html_text(words)}</p>')
    map_column, table_column = st.columns([2, 3], gap="medium")
    with map_column:
        turns = failures.wrong_turns(page.topology, table)
        framed = failures.worst_stations(turns) or range(page.topology.size)
        canvas = Canvas(page.topology, page.screen, (page.screen.column_width(0.4), HEIGHT), framed, url.flag("tiles"))
        canvas.add_network()
        canvas.add_stations()
        add_bubbles(canvas, turns, 6, model_colour(model), [f"{count:.0f}" for count in turns])
        st.pydeck_chart(canvas.deck(), height=HEIGHT, key="wrong-turns")
        st.caption("How many of these journeys take their first wrong turn at each station.")
    with table_column:
        number = st.column_config.NumberColumn
        picked = st.dataframe(
            table,
            height=HEIGHT,
            hide_index=True,
            placeholder="–",
            on_select="rerun",
            selection_mode=["single-row", "single-cell"],
            column_config={
                "from": "From",
                "to": "To",
                "stations": number("Stations", width=66),
                "fastest_minutes": number("Fastest", format="%.1f", width=62, help="Minutes"),
                "minutes_lost": number("Lost", format="%+.1f", width=56, help="Minutes lost"),
                "other_model_lost": number("Other lost", format="%+.1f", width=78, help="By the model beside it"),
                "first_wrong_turn": "First wrong turn",
            },
        )["selection"]
        st.caption("A dash under *Lost* is the worst case: the search ran into a dead end and never arrived.")
        csv_button(table, "failures")
    for row in [*picked["rows"], *(cell[0] for cell in picked["cells"])]:
        kept = {
            key: value for key, value in url.shared_parameters().items() if key in ("network", "left", "right", "tiles")
        }
        journey = {"from": [table["from"][row]], "to": [table["to"][row]], "exact": ["1"]}
        # A greedy miss shows only at width 1.
        st.switch_page(PAGES["Explore"], query_params=kept | journey | ({"beam": ["1"]} if kind == "greedy" else {}))

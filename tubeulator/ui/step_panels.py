"""The step inspector's four views."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import streamlit as st

from tubeulator.drawing.charts import steps as step_charts
from tubeulator.drawing.export import Shown
from tubeulator.drawing.maps import routes as route_maps
from tubeulator.drawing.maps import steps as step_maps
from tubeulator.drawing.maps.beams import draw_network
from tubeulator.drawing.maps.canvas import Canvas
from tubeulator.drawing.palette import model_colour, model_html
from tubeulator.library.explanation import Explanation
from tubeulator.models.labels import model_label
from tubeulator.routing.disruptions import disruption_words
from tubeulator.routing.journey import Journey
from tubeulator.search.fates import MEANINGS
from tubeulator.search.report import TREE_PRUNED
from tubeulator.search.route import Beam
from tubeulator.search.steps import Reading, head_probabilities, option_rows, ways_on
from tubeulator.search.words import legs_html, route_summary
from tubeulator.text.markup import TICKS, html_text, markdown_text
from tubeulator.text.wording import percent
from tubeulator.ui import url
from tubeulator.ui.beam_panel import DEFAULT_LANES, show_notes
from tubeulator.ui.export_menu import tree_menu
from tubeulator.ui.map_key import map_key
from tubeulator.ui.maps import show_map
from tubeulator.ui.page import Page
from tubeulator.ui.setups import Setup
from tubeulator.ui.widgets import Column, chart, csv_button, inline_label, plain_table

MAP_HEIGHT = 350
MASKED = "The mask removes impossible moves, and the chances of the options that are left sum to 100%."
UNMASKED = "With the adjacency mask off, any station not yet visited is an option. The most probable are shown."
FULL_ATTENTION = 0.08  # the share that earns the largest circle
OPTION_COLUMNS = [
    Column("option", "Option"),
    Column("taken", "Taken", right=True),
    Column("chance", "Chance", right=True, sorts_by="probability"),
    Column("logit", "Raw logit", 2),
    Column("extra_minutes", "Extra min", 1, signed=True),
    Column("masked", "Masked because", beneath="option"),
]


@dataclass(frozen=True)
class Inspection:
    page: Page
    journey: Journey
    width: int | None
    temperature: float
    beam: Beam
    selected: int
    readings: list[Reading]  # the route's own model first
    step: int  # of the first reading
    seen: Explanation | None = None  # the first reading's search
    setups: tuple[Setup, ...] = ()  # one for each reading

    @property
    def stations(self) -> tuple[int, ...]:
        return self.readings[0].stations

    @property
    def position(self) -> int:
        return self.readings[0].starts[self.step]

    def step_of(self, reading: Reading) -> int:
        return self.step if reading is self.readings[0] else reading.step_at(self.position)

    def canvas(self, framed: Iterable[int], share: float = 0.5, height: int = MAP_HEIGHT) -> Canvas:
        canvas = self.page.canvas(framed, share, height)
        draw_network(canvas, self.journey.disruptions)
        canvas.add_stations()
        return canvas


def options(view: Inspection) -> None:
    tables = {r.model: option_rows(r, view.step_of(r), view.journey) for r in view.readings}
    map_column, bars = st.columns(2, gap="medium")
    with map_column:
        here = view.stations[view.position]
        likely = [row["path"] for table in tables.values() for row in table[: step_maps.LABELLED_OPTIONS]]
        canvas = view.canvas({here, *view.page.topology.neighbours[here], *(s for path in likely for s in path)})
        step_maps.add_progress(canvas, view.stations, view.position)
        step_maps.add_options(canvas, tables)
        route_maps.add_marks(canvas, view.journey, None)
        step_maps.add_here(canvas, here)
        show_map(canvas, "options-map", title=f"The options at {view.page.topology.name(here)}")
    with bars:
        if by_station := {r.model: tables[r.model] for r in view.readings if r.by_station}:
            chart(step_charts.option_bars(by_station), "option-bars", f"The options at {view.page.topology.name(here)}")
        for reading in view.readings:
            if not reading.by_station:
                heads = head_probabilities(reading, view.step_of(reading))
                chart(
                    step_charts.head_bars(reading.model, heads),
                    f"heads-{reading.model}",
                    f"{model_label(reading.model)}: its heads",
                )
        st.caption(MASKED if view.readings[0].rules.masked else UNMASKED)
    map_key(view.page)
    for reading, column in zip(view.readings, st.columns(2, gap="medium")):
        with column:
            _option_details(reading, view.step_of(reading), tables[reading.model])
    st.caption(
        "*Extra min* is how many minutes slower an option is than the best one, if the rest of the journey is as fast "
        "as it can be. At a dead end, the route could continue only by going back. Of the stations that are not "
        "adjacent, the two with the highest raw logits are listed. Masked logits are never trained, and neither are "
        "those at a step with only one way on, so they can be anything."
    )


def tree(view: Inspection) -> None:
    assert view.seen is not None
    seen, rank, step, screen = view.seen, view.selected + 1, view.step + 1, view.page.screen
    figure = st.container()
    fates = " ".join(f"*{fate.capitalize()}*: it {MEANINGS[fate]}." for fate in seen.fates["fate"].unique())
    st.caption(
        "The top row is the route that you are following, and the tree is drawn as far as this step. Each other row "
        "branches from an earlier one, at the option written on it. A red triangle marks where other hypotheses "
        f"branched off and were pruned. {fates}"
    )
    losers = url.number("losers", int, 0, 100, 6)
    with st.container(horizontal=True, vertical_alignment="center"):
        inline_label("Pruned shown")
        st.number_input("Pruned shown", 0, 100, width=140, label_visibility="collapsed", **url.bound("losers", losers))
        tree_menu(Shown(seen, rank), screen.dark, losers, step, partial(seen.hypotheses, TREE_PRUNED))
    with figure:
        chart(seen.tree(rank, losers=losers, step=step, width=screen.column_width(1)), "tree", "The beam tree")


def attention(view: Inspection) -> None:
    choices = {r.model: c for r in view.readings if (c := r.choices[view.step_of(r)]).attention is not None}
    if not choices:
        st.info("Neither model attends to the stations. Choose the hybrid or the Transformer.")
        return
    for (model, choice), column in zip(choices.items(), st.columns(len(choices), gap="medium")):
        assert choice.attention is not None
        with column:
            key, share = "head" if model == next(iter(choices)) else "other_head", 1 / len(choices)
            heads = ["Mean", *map(str, range(1, len(choice.attention) + 1))]
            head = url.choice(key, heads, heads[0])
            rows = slice(None) if head == heads[0] else [int(head) - 1]
            told = choice.disruption_attention
            beside = told is not None and len(choices) == 1
            stations, disruptions = st.columns(2, gap="medium") if beside else (st.container(), st.container())
            with stations:
                shares = choice.attention[rows].astype(float).mean(axis=0)
                _attention_map(view, model, shares, share / (1 + beside), key)
                with st.container(horizontal=True, vertical_alignment="center"):
                    st.html(f"{model_html(model)} · attention head", width="content")
                    label = markdown_text(f"{model_label(model)}: attention head")
                    st.segmented_control(
                        label, heads, required=True, label_visibility="collapsed", **url.bound(key, head)
                    )
                if shares.max() < 2 / len(shares):
                    st.caption("Attention is almost even here: the model is reading no station in particular.")
            if told is not None:
                with disruptions:
                    _disruption_attention(view, model, told[rows].astype(float).mean(axis=0))
    map_key(view.page)
    st.caption(
        "A circle's area is the share of attention that its station gets at this step, in the last attention layer. "
        "Attention shows what was read, which is not always why a choice was made."
    )


def what_if(view: Inspection) -> None:
    topology, journey, prefix = view.page.topology, view.journey, view.stations[: view.position + 1]
    taken = view.stations[view.position + 1 : view.position + 2]
    others = {topology.name(s): s for s in ways_on(view.page.city.exact.automaton, journey, prefix) if s not in taken}
    if jumps := [hop for hop in pairwise(prefix) if hop not in topology.hop_index]:
        start, end = map(topology.name, jumps[0])
        st.info(
            markdown_text(
                f"This hypothesis jumped from {start} to {end}, so it cannot be continued by train. Go back a step."
            )
        )
        return
    if not others or not taken:
        st.info("There is no other way on from here. Try the next fork.")
        return
    forced = url.choice("force", list(others), next(iter(others)))
    with st.container(horizontal=True, vertical_alignment="center"):
        label = f"From {topology.name(prefix[-1])}, instead of {topology.name(taken[0])}, force"
        inline_label(label)
        st.selectbox("Force", list(others), width=320, label_visibility="collapsed", **url.bound("force", forced))
    prefix += (others[forced],)
    setups = {reading.model: setup for reading, setup in zip(view.readings, view.setups)}
    beams = {model: setup.explain(view.page, journey, prefix=prefix).beam for model, setup in setups.items()}
    firsts = [route for beam in beams.values() for route in beam.routes[:1]]
    framed = {*view.stations, *route_maps.framed_stations(journey, [], firsts)}
    before = view.seen.outcomes[view.selected].route if view.seen else None
    for (model, beam), column in zip(beams.items(), st.columns(2, gap="medium")):
        with column:
            if not beam.routes:
                st.warning(markdown_text(f"{model_label(model)} finds no way on from {forced} without going back."))
                continue
            route, canvas = beam.routes[0], view.canvas(framed)
            route_maps.add_beam(canvas, beam.routes, 0, model_colour(model), DEFAULT_LANES - 2)
            canvas.add_paths("before", [canvas.path(view.stations, [138, 147, 163], 3, "Before")], dashed=True)
            route_maps.add_route(canvas, route, route_maps.route_tip(route, 1))
            canvas.label(prefix[-1], f"forced: {forced}", model_colour(model))
            route_maps.add_marks(canvas, journey, route)
            show_map(canvas, f"what-if-{model}", title=f"{model_label(model)}, forced to {forced}")
            change = f" · {_difference_words(route.minutes - before.minutes)} the dashed route" if before else ""
            _heading(model, route_summary(route, 1) + change)
            st.html(legs_html(route))
            show_notes(setups[model].router(view.page), beam)
    if firsts:
        map_key(view.page)


def _difference_words(minutes: float) -> str:
    if round(minutes, 1) == 0:
        return "as quick as"
    return f"{abs(minutes):.1f} min {'slower' if minutes > 0 else 'quicker'} than"


def _attention_map(view: Inspection, model: str, shares: np.ndarray, width_share: float, key: str) -> None:
    canvas = view.canvas({*view.stations, *np.argsort(-shares)[:12].tolist()}, width_share)
    step_maps.add_progress(canvas, view.stations, view.position)
    canvas.label(view.journey.destination, colour=view.page.screen.ink)
    step_maps.add_bubbles(canvas, shares, FULL_ATTENTION, model_colour(model), list(map(percent, shares)))
    route_maps.add_marks(canvas, view.journey, None)
    step_maps.add_here(canvas, view.stations[view.position])
    here = view.page.topology.name(view.stations[view.position])
    show_map(canvas, f"attention-{key}", title=f"{model_label(model)}: attention at {here}")


def _disruption_attention(view: Inspection, model: str, shares: np.ndarray) -> None:
    words = [disruption_words(view.page.topology, each) for each in view.journey.disruptions]
    _heading(model, "attention to each disruption, at this step")
    named = dict(zip([*words, "None of them"], [*shares.tolist(), max(0, 1 - shares.sum())]))
    chart(step_charts.share_bars(model, named), f"disruption-attention-{model}", "Attention to the disruptions")


def _heading(model: str, text: str) -> None:
    st.html(f"{model_html(model)} · {html_text(text)}")


def _extra(option: dict[str, Any]) -> float | str:
    """Its minutes, or why an option that the mask allows has none."""
    is_stuck = option["path"] and not option["masked"] and np.isnan(option["extra_minutes"])
    return "Dead end" if is_stuck else option["extra_minutes"]


def _option_details(reading: Reading, step: int, options: list[dict[str, Any]]) -> None:
    choice, start = reading.choices[step], reading.rules.topology.name(reading.stations[reading.starts[step]])
    where = f"at {start}" if reading.names_stations else f"line {step + 1} of the route"
    running = percent(choice.running_probability)
    _heading(reading.model, f"{where} · entropy {choice.entropy_bits:.2f} bits · chance of the route so far {running}")
    rows = [{key: value for key, value in row.items() if key not in ("id", "path")} for row in options]
    shown = [
        row | {"taken": TICKS[row["taken"]], "chance": percent(row["probability"]), "extra_minutes": _extra(row)}
        for row in options
    ]
    plain_table(f"option-table-{reading.model}", f"{model_label(reading.model)}: its options", shown, OPTION_COLUMNS)
    csv_button(rows, f"options-{reading.model}")

"""A run as it learns: its curve, and its beam on one journey at each point of that."""

import math
from typing import Any

import pandas as pd
import streamlit as st

from tubeulator.drawing.charts.learning import learning_chart
from tubeulator.drawing.maps.beams import draw_beam, likely_stations
from tubeulator.drawing.palette import model_colour
from tubeulator.models.checkpoints.lessons import lesson_words
from tubeulator.models.checkpoints.manifest import MANIFEST, Manifest, read_manifest
from tubeulator.routing.journey import Journey
from tubeulator.routing.pricing import price
from tubeulator.search.outcomes import Outcome, beam_rows
from tubeulator.search.route import Route
from tubeulator.text.markup import html_text, markdown_text
from tubeulator.text.wording import counted, percent
from tubeulator.training.evaluation.tables import points_of
from tubeulator.ui import cache, url
from tubeulator.ui.costs import COST_COLUMN, costs_of
from tubeulator.ui.maps import show_map
from tubeulator.ui.page import Page
from tubeulator.ui.training_runs import Run
from tubeulator.ui.widgets import Column, chart, plain_table

Point = dict[str, Any]
SECONDS_BETWEEN_LOOKS = 2
MAP_HEIGHT = 400


def show_learning(run: Run, with_beam: bool = True) -> None:
    is_live = run.is_running
    st.fragment(_learning, run_every=SECONDS_BETWEEN_LOOKS if is_live else None)(run, with_beam, is_live)


def _learning(run: Run, with_beam: bool, is_live: bool) -> None:
    if not (run.folder / MANIFEST).exists():
        return
    manifest, recorded = read_manifest(run.folder), {point["routes"]: point for point in run.job.points}
    saved = {routes: point.model_dump() | {"routes": routes} for routes, point in points_of(manifest).items()}
    if not (points := [point for _, point in sorted((saved | recorded).items())]):
        return
    figures, colour = pd.json_normalize(points, sep="/"), model_colour(run.name)
    if not (with_beam and run.watched and recorded):
        chart(learning_chart(figures, manifest, colour), "learning", f"How {run.name} learned")
        return
    routes = max(recorded) if is_live else _linked_point(list(recorded))
    curve, beam = st.columns(2, gap="medium")
    with curve:
        chart(learning_chart(figures, manifest, colour, routes), "learning", f"How {run.name} learned")
        if not is_live and len(recorded) > 1:
            label = "Its beam after this many routes"
            st.select_slider(label, list(recorded), format_func="{:,}".format, **url.bound("seen", routes))
        table = st.container()
    with beam:
        _show_beam(run, manifest, recorded[routes], table)


def _linked_point(recorded: list[int]) -> int:
    asked = url.number("seen", int, 0, recorded[-1], recorded[-1])
    return min(recorded, key=lambda routes: abs(routes - asked))


def _show_beam(run: Run, manifest: Manifest, point: Point, table: Any) -> None:
    page, journey = run.page, Journey(run.watched[0], run.watched[1])
    routes, references = _routes(page, point), cache.routes(page.city.exact, journey)
    outcomes = list(map(Outcome.of, routes))
    costs = costs_of(page.city.exact, manifest.config.cost, journey, outcomes)
    ends = " to ".join(map(page.topology.name, run.watched))
    title = f"{ends}, after {counted(point['routes'], 'route')}" if point["routes"] else f"{ends}, before training"
    words = "It finds no route yet."
    if routes:
        words = f"It gives {percent(routes[0].probability or 0)} to a route of {routes[0].minutes:.1f} minutes. "
        words += f"It costs {costs[0]:.1f}." if costs else f"The fastest takes {references[0].minutes:.1f}."
    st.html(f"<p><b>{html_text(title)}.</b> {html_text(words)}</p>")

    framed = likely_stations(journey, [outcomes]).union(*(route.itinerary.stations for route in references))
    canvas = page.canvas(framed, 0.48, MAP_HEIGHT)
    draw_beam(canvas, journey, outcomes, 0, model_colour(run.name), len(outcomes))
    show_map(canvas, "watched", title=title, subtitle=run.name)

    rows = [
        row | {"chance": percent(row["probability"]), "cost": costs[i] if costs else None}
        for i, row in enumerate(beam_rows(routes, references, ()))
    ]
    columns = [
        Column("rank", "#", 0),
        Column("chance", "Chance", right=True, sorts_by="probability"),
        Column("minutes", "Minutes", 1),
        *([COST_COLUMN] if costs else []),
        Column("lines", "Lines"),
    ]
    with st.container() if page.screen.narrow else table:  # on a phone, the map comes first
        plain_table("watched-beam", f"Its routes from {ends}", rows, columns)
        if run.is_ready and (lesson := lesson_words(manifest)):
            st.caption(markdown_text(lesson))


def _routes(page: Page, point: Point) -> list[Route]:
    automaton, index = page.city.exact.automaton, page.topology.index
    priced = ((price(automaton, tuple(map(index.__getitem__, each["stations"]))), each) for each in point["beam"])
    return [Route(page.topology, way, score=math.log(max(each["probability"], 1e-300))) for way, each in priced if way]

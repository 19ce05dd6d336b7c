"""One run's progress, on axes that hold still while it grows."""

import pandas as pd
import plotly.graph_objects as go

from tubeulator.drawing.charts.figures import GREY, figure
from tubeulator.models.checkpoints.manifest import Manifest
from tubeulator.training.evaluation.metrics import PROPOSAL_GROUPS

ENOUGH_PAIRS = 50  # for a share of them to be worth drawing
_GROUP_COLOURS = ("#E0452F", GREY, "#1D5FD1")


def learning_chart(figures: pd.DataFrame, manifest: Manifest, colour: str, marked: int | None = None) -> go.Figure:
    """`figures` has a row for each point, as `on_point` is given them. A line is drawn at the `marked` one."""
    end, lines = manifest.config.epochs * (manifest.epoch_routes or 0), _lines(figures, manifest, colour)
    x = {"title": "Further routes seen" if manifest.init else "Routes seen", "range": [-0.02 * end, 1.02 * end]}
    title = "Within a minute" if lines[0][0].startswith("proposal/") else "On validation journeys"
    chart = figure(
        230 if marked is None else 290,
        x=x,
        y={"tickformat": ".0%", "range": [0, 1.04], "title": title},
        showlegend=True,
    )
    for column, name, shade in lines:
        line = {"color": shade, "dash": "dot" if column == "first_probability" else "solid"}
        known = figures.dropna(subset=column)
        chart.add_scatter(x=known["routes"], y=known[column], name=name, mode="lines+markers", line=line)
    if marked is not None:
        chart.add_vline(marked, line={"color": GREY, "width": 1})
    return chart


def _lines(figures: pd.DataFrame, manifest: Manifest, colour: str) -> list[tuple[str, str, str]]:
    """Each one's column, name and colour: its accuracy by what it is meant to learn, and under a reward its spread."""
    config, known = manifest.config, set(figures.dropna(axis="columns", how="all"))
    groups = [(f"proposal/{key}", name, shade) for (key, name), shade in zip(PROPOSAL_GROUPS.items(), _GROUP_COLOURS)]
    if "cost_within_1min" in known:
        lines = [("cost_within_1min", "Within a minute of the cheapest", colour)]
    elif any(column in known for column, *_ in groups):
        lines = [group for group in groups if group[0] in known]
    elif config.validation_beam_pairs >= ENOUGH_PAIRS:
        lines = [("top1_within_1min", "Within a minute of the fastest", colour)]
    else:
        lines = [("greedy", "Greedy route is one of the best three", colour)]
    if config.objective == "reward" and "first_probability" in known:
        lines.append(("first_probability", "First route's probability", colour))
    return lines

"""Training curves."""

from typing import NamedTuple

import pandas as pd
import plotly.graph_objects as go

from tubeulator.plots.charts.figures import figure, legend_name
from tubeulator.plots.palette import model_colour
from tubeulator.store.manifest import Manifest

X_AXES = {"epoch": "Epoch", "minutes": "Minutes of training"}


class Curve(NamedTuple):
    title: str
    note: str
    columns: dict[str, str]  # history column -> its name; a second one is dotted
    tick_format: str = ".1%"


CURVES = (
    Curve(
        "Loss",
        "Nats a step, teacher-forced. Solid: validation. Dotted: training. Recipes aim at different targets, so their "
        "floors differ.",
        {"validation_loss": "validation", "train_loss": "training"},
        ".3f",
    ),
    Curve("Greedy accuracy", "Free-running, width 1: the route is a reference route.", {"greedy": "greedy"}),
    Curve(
        "Beam accuracy",
        "Free-running, on a smaller sample. Solid: anywhere in the beam. Dotted: first in it.",
        {"any_in_beam": "anywhere", "top1": "first"},
    ),
    Curve("Beam gap", "What the beam finds and greedy misses, on the same pairs.", {"beam_gap": "gap"}),
    Curve(
        "Per-token accuracy",
        "Teacher-forced: the favourite token continues a reference route.",
        {"token_accuracy": "accuracy"},
        ".2%",
    ),
    Curve("Learning rate", "The mean over each epoch.", {"learning_rate": "rate"}, ".2~g"),
)


def curve_chart(curve: Curve, history: pd.DataFrame, manifests: dict[str, Manifest], x: str) -> go.Figure:
    chart = figure(250, x={"title": X_AXES[x]}, y={"tickformat": curve.tick_format}, showlegend=False)
    for model, manifest in manifests.items():
        rows, colour = history[history["model"] == model].set_index("epoch", drop=False), model_colour(model)
        if rows.empty:
            continue
        for i, (column, name) in enumerate(curve.columns.items()):
            chart.add_scatter(
                x=rows[x].tolist(),
                y=rows[column].tolist(),
                mode="lines" if i else "lines+markers",
                marker_size=4,
                name=legend_name(model),
                line={"color": colour, "dash": "dot" if i else "solid", "width": 2},
                hovertemplate=f"{name} %{{y:{curve.tick_format}}}",
            )
        marks = {"best validation loss": int(rows["validation_loss"].idxmin()), "saved": manifest.saved_epoch}
        chart.add_scatter(
            x=[rows[x][epoch] for epoch in marks.values()],
            y=[rows[next(iter(curve.columns))][epoch] for epoch in marks.values()],
            mode="markers",
            marker={"symbol": ["circle-open", "star"], "size": [17, 12], "color": colour, "line": {"width": [2, 0]}},
            hovertext=[f"{mark}: epoch {epoch}" for mark, epoch in marks.items()],
            hoverinfo="text",
        )
    return chart

"""Training curves."""

from typing import Any, NamedTuple

import pandas as pd
import plotly.graph_objects as go

from tubeulator.drawing.charts.figures import GREY, figure, legend_name, share_axis, unchecked_figure
from tubeulator.drawing.palette import model_colour
from tubeulator.models.checkpoints.manifest import Manifest
from tubeulator.training.evaluation.metrics import PROPOSAL_GROUPS

X_AXES = {"routes": "Routes seen", "epoch": "Epoch", "minutes": "Minutes of training"}
UNTRAINED_GAP = 3  # zero has no place on a logarithmic axis, so it is drawn this many times below the first point


class Curve(NamedTuple):
    title: str
    note: str
    columns: dict[str, str]  # history column -> its name; a second one is dotted
    tick_format: str = ".1%"
    is_accuracy: bool = False


CURVES = (
    Curve(
        "Log-likelihood",
        "Nats a journey, on held-out pairs of the routes that it learns from. Higher is better.",
        {"log_likelihood": "log-likelihood"},
        ".3~f",
    ),
    Curve(
        "First route is the commonest",
        "The share of those journeys whose pair's commonest route is the model's first.",
        {"first_is_commonest": "commonest"},
        ".0%",
        True,
    ),
    Curve(
        "Greedy accuracy",
        "Width 1: the route is one of the exact router's three best.",
        {"greedy": "greedy"},
        ".0%",
        True,
    ),
    Curve(
        "Under disruption",
        "Width 1, over all five disruption tests: the route is within a minute of the fastest.",
        {"disrupted": "within a minute"},
        ".0%",
        True,
    ),
    Curve(
        "Beam accuracy",
        "On a smaller sample. Solid: anywhere in the beam. Dotted: first in it.",
        {"any_in_beam": "anywhere", "top1": "first"},
        ".0%",
        True,
    ),
    Curve(
        "Loss",
        "Nats a step, teacher-forced. Solid: validation. Dotted: training. Recipes aim at different targets, so their "
        "floors differ.",
        {"validation_loss": "validation", "train_loss": "training"},
        ".3~f",
    ),
    Curve("Beam gap", "What the beam finds and greedy misses, on the same pairs.", {"beam_gap": "gap"}),
    Curve(
        "Per-token accuracy",
        "Teacher-forced: the favourite token continues one of its teacher's routes.",
        {"token_accuracy": "accuracy"},
        ".1%",
        True,
    ),
    Curve("Learning rate", "At the end of an epoch, its mean.", {"learning_rate": "rate"}, ".2~g"),
)


def curve_chart(curve: Curve, history: pd.DataFrame, manifests: dict[str, Manifest], x: str) -> go.Figure:
    """A snapshot's diamond carries its name, as `customdata`."""
    axis: dict[str, Any] = {"title": X_AXES[x]}
    main = next(iter(curve.columns))
    if x == "routes":
        zero = history.loc[history["routes"] > 0, "routes"].min() / UNTRAINED_GAP
        history, axis = (
            history.assign(place=history["routes"].clip(lower=zero)),
            axis | _log_axis(history["routes"], zero),
        )
    else:
        history = history.assign(place=history[x])
    lowest = history[list(curve.columns)].astype(float).min(axis=None)
    y = share_axis(lowest, curve.tick_format) if curve.is_accuracy else {"tickformat": curve.tick_format}
    chart, traces = figure(250, x=axis, y=y, showlegend=False, clickmode="event+select"), []
    hover_format = ".2%" if curve.is_accuracy else curve.tick_format
    for model, manifest in manifests.items():
        rows, colour = history[(history["model"] == model) & history[main].notna()], model_colour(model)
        if rows.empty:
            continue
        shared = {"type": "scatter", "name": legend_name(model), "cliponaxis": False}
        for i, (column, name) in enumerate(curve.columns.items()):
            line = {"color": colour, "dash": "dot" if i else "solid", "width": 2}
            traces.append(shared | _points(rows, column) | {"mode": "lines", "line": line, "hoverinfo": "skip"})
            plain = rows[~rows["snapshot"]]  # a point under a diamond would take its clicks
            seen = [f"after {routes:,} routes" for routes in plain["routes"]]
            hover = {"text": seen, "hovertemplate": f"{name} %{{y:{hover_format}}} %{{text}}"}
            dots = {"mode": "markers", "marker": {"size": 1 if i else 3, "color": colour}}
            traces.append(shared | _points(plain, column) | hover | dots)
        kept = rows[rows["snapshot"]]
        names = [f"{model}@{routes}" for routes in kept["routes"]]
        diamonds = {"symbol": "diamond", "size": 11, "color": colour, "line": {"color": "white", "width": 1}}
        hover = {
            "hovertext": [
                f"{legend_name(name)}: {y:{hover_format.replace('~', '')}}. Click to see its beam"
                for name, y in zip(names, kept[main])
            ],
            "hoverinfo": "text",
        }
        traces.append(
            shared | _points(kept, main) | hover | {"mode": "markers", "marker": diamonds, "customdata": names}
        )
        if manifest.history:
            best = min(manifest.history, key=lambda epoch: epoch.validation_loss).epoch
            for mark, epoch, symbol in (
                ("best validation loss", best, "circle-open"),
                ("saved", manifest.saved_epoch, "star"),
            ):
                style = {"mode": "markers", "marker": {"symbol": symbol, "size": 13, "color": colour}}
                hover = {"hovertext": f"{mark}: epoch {epoch}", "hoverinfo": "text"}
                traces.append(shared | _points(rows[rows["epoch"] == epoch], main) | style | hover)
    return unchecked_figure(traces, chart.layout.to_plotly_json())


def _points(rows: pd.DataFrame, column: str) -> dict[str, Any]:
    return {"x": rows["place"].tolist(), "y": rows[column].astype(float).tolist()}


def _log_axis(routes: pd.Series, zero: float) -> dict[str, Any]:
    decades = [10**power for power in range(10) if 2 * zero <= 10**power <= routes.max()]
    if len(decades) < 2:
        return {"type": "log"}
    names = [f"{n // 10**6}M" if n >= 10**6 else f"{n // 1000}k" if n >= 1000 else str(n) for n in decades]
    untrained = int(routes.min() == 0)
    return {
        "type": "log",
        "tickvals": ([zero] if untrained else []) + decades,
        "ticktext": (["0"] if untrained else []) + names,
    }


def teaching_chart(manifest: Manifest) -> go.Figure:
    """A run's accuracy on a proposal, for each group that has any pairs."""
    length = manifest.epoch_routes or 0
    points = {point.routes: point for point in manifest.curve} | {
        each.epoch * length: each for each in manifest.history
    }
    scores = pd.DataFrame({routes: point.proposal for routes, point in sorted(points.items()) if point.proposal}).T
    end = manifest.config.epochs * length
    routes = {"title": "Further routes seen", "range": [-0.02 * end, 1.02 * end]}
    chart = figure(
        210, x=routes, y={"tickformat": ".0%", "range": [0, 1.04], "title": "Within a minute"}, showlegend=True
    )
    for (group, words), colour in zip(PROPOSAL_GROUPS.items(), ("#E0452F", GREY, "#1D5FD1")):
        if group in scores and scores[group].notna().any():
            chart.add_scatter(x=scores.index, y=scores[group], name=words, mode="lines+markers", line={"color": colour})
    return chart

"""Training curves."""

from typing import Any, NamedTuple

import pandas as pd
import plotly.graph_objects as go

from tubeulator.drawing.charts.figures import figure, legend_name, share_axis, unchecked_figure
from tubeulator.drawing.palette import model_colours
from tubeulator.models.checkpoints.manifest import Manifest
from tubeulator.training.evaluation.tables import best_loss_epoch

X_AXES = {"routes": "Routes seen", "epoch": "Epoch", "minutes": "Minutes of training"}
UNTRAINED_GAP = 3  # zero has no place on a logarithmic axis, so it is drawn this many times below the first point


class Curve(NamedTuple):
    title: str
    note: str
    columns: dict[str, str]  # history column -> its name; a second one is dotted
    tick_format: str = ".1%"
    is_accuracy: bool = False


# Shown, and first, only when some run has learned from a reward.
REWARD_CURVES = (
    Curve(
        "Within a minute of the cheapest",
        "The first route of its beam, judged by the cost that each model was trained on.",
        {"cost_within_1min": "within a minute"},
        ".0%",
        True,
    ),
    Curve("Cost", "The mean cost of the first route, in minutes, by each model's own cost.", {"cost": "cost"}, ".1f"),
    Curve(
        "Within a minute of the fastest",
        "The first route of its beam.",
        {"top1_within_1min": "within a minute"},
        ".0%",
        True,
    ),
    Curve(
        "First route's probability",
        "The mean probability of the first route. Near 100%, the beam has collapsed: the model considers no other "
        "route.",
        {"first_probability": "probability"},
        ".0%",
        True,
    ),
    Curve(
        "Regret",
        "How many minutes worse its sampled routes are than the best sample for the same journey, counting the "
        "entropy bonus. It is also low when all the samples make the same mistake.",
        {"regret": "regret"},
        ".2~f",
    ),
)
CURVES = (
    Curve(
        "Log-likelihood",
        "In nats per journey, on the held-out pairs of its file of routes. Higher is better.",
        {"log_likelihood": "log-likelihood"},
        ".3~f",
    ),
    Curve(
        "First route is the commonest",
        "The share of held-out journeys for which the model's first route is the one that most people take.",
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
        "Measured on a smaller sample. Solid: a right route is anywhere in the beam. Dotted: it is first.",
        {"any_in_beam": "anywhere", "top1": "first"},
        ".0%",
        True,
    ),
    Curve(
        "Loss",
        "In nats per step, teacher-forced. Solid: validation. Dotted: training. Recipes have different targets, so "
        "their lowest possible losses differ. Reinforcement learning has no training loss in nats.",
        {"validation_loss": "validation", "train_loss": "training"},
        ".3~f",
    ),
    Curve(
        "Beam gap", "The share of journeys that the beam gets right and greedy decoding misses.", {"beam_gap": "gap"}
    ),
    Curve(
        "Per-token accuracy",
        "Teacher-forced: the most probable token continues one of its teacher's routes.",
        {"token_accuracy": "accuracy"},
        ".1%",
        True,
    ),
    Curve(
        "Learning rate", "A point at the end of an epoch shows that epoch's mean.", {"learning_rate": "rate"}, ".2~g"
    ),
)


def curves_for(history: pd.DataFrame, manifests: dict[str, Manifest]) -> list[Curve]:
    by_reward = any(manifest.config.objective == "reward" for manifest in manifests.values())
    curves = (*REWARD_CURVES, *CURVES) if by_reward else CURVES
    return [curve for curve in curves if history[next(iter(curve.columns))].notna().any()]


def curve_chart(curve: Curve, history: pd.DataFrame, manifests: dict[str, Manifest], x: str) -> go.Figure:
    """A snapshot's diamond carries its name, as `customdata`."""
    axis: dict[str, Any] = {"title": X_AXES[x]}
    main = next(iter(curve.columns))
    if x == "routes":
        zero = min(filter(None, history["routes"]), default=UNTRAINED_GAP) / UNTRAINED_GAP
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
    colours = model_colours(manifests)
    for model, manifest in manifests.items():
        rows, colour = history[(history["model"] == model) & history[main].notna()], colours[model]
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
        marks = (
            ("best validation loss", best_loss_epoch(manifest), "circle-open"),
            ("saved", manifest.saved_epoch, "star"),
        )
        for mark, epoch, symbol in marks:
            if epoch:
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

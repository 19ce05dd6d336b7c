"""Charts of one experiment's arms."""

import pandas as pd
import plotly.graph_objects as go

from tubeulator.drawing.charts.accuracy import METRIC_NAMES, interval_bars
from tubeulator.drawing.charts.figures import GREY, figure, share_axis
from tubeulator.drawing.palette import css_rgba
from tubeulator.text.markup import html_text
from tubeulator.text.wording import heading
from tubeulator.training.evaluation.metrics import wilson_interval
from tubeulator.training.experiments.results import EXPLODED_LOSS, ExperimentResult

# Arms differ by colour and by shape, so that neither has to be told apart alone. Okabe and Ito's palette.
ARM_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#7A8699")
SYMBOLS = (
    "circle",
    "square",
    "diamond",
    "triangle-up",
    "x",
    "star",
    "circle-open",
    "square-open",
    "diamond-open",
    "triangle-up-open",
    "cross",
    "star-open",
)
DASHES = ("solid", "dash", "dot", "dashdot")


def metrics_chart(table: pd.DataFrame, metrics: list[str], colour: str, seeds: pd.DataFrame | None = None) -> go.Figure:
    """`seeds`, from `seeds_table`, are drawn as ticks."""
    lowest = wilson_interval(table[metrics].min(axis=None), table["pairs"].min())[0]
    if seeds is not None:
        lowest = min(lowest, seeds[metrics].min(axis=None))
    chart = _by_arm(table, share_axis(lowest) | {"showgrid": True, "gridcolor": css_rgba(GREY, 0.18)})
    for i, metric in enumerate(metrics):
        intervals = pd.DataFrame(map(wilson_interval, table[metric], table["pairs"]), index=table.index)
        heights = {
            arm: row + (i - (len(metrics) - 1) / 2) * min(0.22, 0.7 / len(metrics))
            for row, arm in enumerate(table["arm"])
        }
        if seeds is not None:
            chart.add_scatter(
                x=seeds[metric].tolist(),
                y=seeds["arm"].map(heights).tolist(),
                mode="markers",
                cliponaxis=False,
                name="Each seed",
                showlegend=i == 0,
                marker={"color": GREY, "size": 12, "symbol": "line-ns-open"},
                hovertemplate="%{x:.1%}",
            )
        chart.add_scatter(
            x=table[metric].tolist(),
            y=list(heights.values()),
            mode="markers",
            cliponaxis=False,
            name=METRIC_NAMES.get(metric) or heading(metric.rpartition(":")[2]),
            marker={
                "color": colour,
                "size": 9,
                "symbol": ("circle", "square-open", "diamond", "triangle-up-open", "x", "star")[i],
            },
            error_x=interval_bars(table[metric], intervals[0], intervals[1], colour),
            hovertemplate="%{x:.1%}",
        )
    return chart


def entropy_chart(table: pd.DataFrame, colour: str, column: str = "fork_entropy_bits") -> go.Figure:
    return _bars(table, column, {"title": "Bits"}, colour)


def first_route_chart(table: pd.DataFrame, colour: str) -> go.Figure:
    return _bars(table, "first_probability", {"title": "Probability", "range": [0, 1]}, colour)


def _bars(table: pd.DataFrame, column: str, axis: dict[str, object], colour: str) -> go.Figure:
    chart = _by_arm(table, axis)
    chart.add_bar(
        x=table[column].tolist(),
        y=list(range(len(table))),
        orientation="h",
        marker_color=colour,
        width=0.55,
        texttemplate="%{x:.2f}",
        textposition="outside",
        cliponaxis=False,
        hoverinfo="skip",
    )
    return chart


def width_chart(result: ExperimentResult, colour: str) -> go.Figure:
    widths = sorted({width for arm in result.arms for width in arm.by_width})
    chart = figure(
        150 + 42 * max(4, len(result.arms)),
        x={"type": "log", "tickvals": widths, "title": "Beam width"},
        y=share_axis(min((share for arm in result.arms for share in arm.by_width.values()), default=0)),
    )
    for i, arm in enumerate(result.arms):
        chart.add_scatter(
            x=list(arm.by_width),
            y=list(arm.by_width.values()),
            name=html_text(arm.label),
            mode="lines+markers",
            cliponaxis=False,
            line={"color": _arm_colour(i, len(result.arms), colour), "dash": DASHES[i % len(DASHES)], "width": 2},
            marker={"symbol": SYMBOLS[i % len(SYMBOLS)], "size": 8},
            hovertemplate="%{y:.1%}",
        )
    return chart


def loss_chart(table: pd.DataFrame, colour: str) -> go.Figure:
    """Each arm's last training loss, against the level that counts as exploded."""
    chart = _bars(table, "train_loss", {"title": "Nats a step", "type": "log", "dtick": 1}, colour)
    chart.update_traces(texttemplate="%{x:,.3~r}")
    chart.add_vline(EXPLODED_LOSS, line={"color": GREY, "dash": "dot"})
    return chart


def length_chart(table: pd.DataFrame) -> go.Figure:
    """From `losses_by_length`."""
    x = {"type": "category", "title": "Stations on the fastest route"}
    chart = figure(380, x=x, y={"tickformat": "+.0%", "title": "Change in greedy accuracy"})
    for i, (arm, rows) in enumerate(table.groupby("arm", sort=False)):
        colour = ARM_COLOURS[i % len(ARM_COLOURS)]
        chart.add_scatter(
            x=rows["bucket"].tolist(),
            y=rows["difference"].tolist(),
            name=html_text(str(arm)),
            mode="lines+markers",
            line={"color": colour, "dash": DASHES[i % len(DASHES)], "width": 2},
            marker={"symbol": SYMBOLS[i % len(SYMBOLS)], "size": 8},
            error_y=interval_bars(rows["difference"], rows["low"], rows["high"], colour),
            hovertemplate="%{y:+.1%}",
        )
    return chart


def _arm_colour(number: int, arms: int, alone: str) -> str:
    return ARM_COLOURS[number % len(ARM_COLOURS)] if arms > 1 else alone


def _by_arm(table: pd.DataFrame, x: dict[str, object]) -> go.Figure:
    ticks = {"tickvals": list(range(len(table))), "ticktext": [html_text(label) for label in table["arm"]]}
    return figure(150 + 42 * max(4, len(table)), x=x, y={**ticks, "range": [len(table) - 0.5, -0.5], "showgrid": False})

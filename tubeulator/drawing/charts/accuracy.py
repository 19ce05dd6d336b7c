"""Charts of accuracy, with intervals, and of error against counts."""

from collections.abc import Mapping

import pandas as pd
import plotly.graph_objects as go

from tubeulator.drawing.charts.figures import GREY, figure, frame, legend_name, share_axis, unchecked_figure
from tubeulator.drawing.palette import css_rgba, model_colour, model_colours
from tubeulator.text.wording import heading
from tubeulator.training.evaluation.metrics import TEST_NAMES

METRIC_NAMES = {
    "greedy": "Greedy",
    "top1": "First in beam",
    "any_in_beam": "Anywhere in beam",
    "top1_within_1min": "First within a minute",
}
GROUPS = {
    "bucket": "Stations on the fastest route",
    "length": "Stations on the fastest route",
    "changes": "Changes on the fastest route",
}
LEGEND_ROW = 29  # pixels


def accuracy_chart(
    table: pd.DataFrame, metric: str, group: str, compounding: bool = False, narrow: bool = False
) -> go.Figure:
    """Points with 95% intervals. The axis starts where the data do, so these are not bars."""
    models = table["model"].unique()
    counts = table.groupby(group, sort=False)["pairs"].max()
    banded = group == "length"
    places = {key: key if banded else i for i, key in enumerate(counts.index)}
    ticks = (
        {}
        if banded
        else {"tickvals": list(places.values()), "ticktext": [f"{k}<br>n={n:,}" for k, n in counts.items()]}
    )
    floor = table["low"].min()
    chart = figure(
        340 + (LEGEND_ROW * (len(models) - 1) if narrow else 0),  # there the legend takes a row for each
        x={"title": GROUPS[group], **ticks},
        y=share_axis(floor, ".1%") | {"title": heading(metric)},
        showlegend=True,
    )
    for i, (model, colour) in enumerate(model_colours(models).items()):
        rows = table[table["model"] == model]
        dodge = 0 if banded else (i - (len(models) - 1) / 2) * min(0.12, 0.6 / len(models))
        x = [places[key] + dodge for key in rows[group]]
        shared = {"legendgroup": model, "showlegend": False, "hoverinfo": "skip", "mode": "lines"}
        if banded:
            edge = [*rows["high"], *rows["low"][::-1]]
            chart.add_scatter(
                x=x + x[::-1], y=edge, fill="toself", fillcolor=css_rgba(colour, 0.1), line_width=0, **shared
            )
        if compounding:
            chart.add_scatter(
                x=x, y=rows["p^T"].tolist(), line={"color": colour, "dash": "dash", "width": 1.5}, **shared
            )
        chart.add_scatter(
            x=x,
            y=rows[metric].tolist(),
            mode="lines+markers" if banded else "markers",
            cliponaxis=False,
            marker={"color": colour, "size": 5 if banded else 9},
            line={"color": colour, "width": 1.5},
            error_y=None if banded else interval_bars(rows[metric], rows["low"], rows["high"], colour),
            name=legend_name(model),
            legendgroup=model,
            hovertext=[
                f"{r.get('stations', r[group])}: {r[metric]:.2%} ({r['low']:.1%} to {r['high']:.1%}), "
                f"{r['pairs']:,} journeys"
                for r in rows.to_dict("records")
            ],
            hoverinfo="text+name",
        )
    return chart


def interval_bars(shares: pd.Series, low: pd.Series, high: pd.Series, colour: str) -> dict[str, object]:
    return {
        "array": (high - shares).tolist(),
        "arrayminus": (shares - low).tolist(),
        "color": colour,
        "thickness": 1.3,
        "width": 3,
    }


def stress_chart(table: pd.DataFrame, metric: str) -> go.Figure:
    """The disruption tests side by side, from `stress_table`."""
    chart, colours = figure(340, y=share_axis(), showlegend=True), model_colours(table["model"].unique())
    for model, rows in table.groupby("model", sort=False):
        chart.add_bar(
            x=[TEST_NAMES[test] for test in rows["test"]],
            y=rows[metric].tolist(),
            name=legend_name(str(model)),
            marker_color=colours[str(model)],
            error_y=interval_bars(rows[metric], rows["low"], rows["high"], GREY),
            texttemplate="%{y:.1%}",
            insidetextanchor="middle",
            insidetextfont_color="white",
            hovertext=[
                f"{r[metric]:.1%} ({r['low']:.1%} to {r['high']:.1%}), {r['pairs']:,} journeys"
                for r in rows.to_dict("records")
            ],
            hoverinfo="text+name",
        )
    return chart


def width_chart(table: pd.DataFrame, model: str) -> go.Figure:
    """From `width_table`. The band between the two lines is what the timetable adds."""
    widths, colour = table["width"].tolist(), model_colour(model)
    chart = figure(
        320,
        x={"type": "log", "tickvals": widths, "title": "Beam width"},
        y=share_axis(table["by_probability"].min(), ".1~%") | {"title": "First within a minute"},
        showlegend=True,
        legend_traceorder="reversed",
    )
    is_curve = len(widths) > 2  # a straight line between two widths would misstate those between
    shaded = {"fill": "tonexty", "fillcolor": css_rgba(GREY, 0.18)} if is_curve else {}
    for column, name, symbol, style in (
        ("by_probability", "The model's own order", "circle", {"line": {"color": colour}}),
        (
            "by_minutes",
            "Fastest first, by the timetable",
            "diamond",
            shaded | {"line": {"color": GREY, "dash": "dash"}},
        ),
    ):
        marks = {"mode": "lines+markers" if is_curve else "markers", "marker": {"symbol": symbol, "size": 9}}
        hover = "Width %{x}: %{y:.1%}<extra></extra>"
        chart.add_scatter(
            x=widths, y=table[column].tolist(), name=name, hovertemplate=hover, cliponaxis=False, **marks, **style
        )
    return chart


ROW_HEIGHT = 26


def error_chart(errors: Mapping[str, float], left_out: Mapping[str, float]) -> go.Figure:
    """`errors` is by model. A model in `left_out` has a second, hatched bar, for counts that its fit had not seen."""
    bars = [(error, model, "") for model, error in errors.items()]
    bars += [(error, model, ", on held-out corridors") for model, error in left_out.items()]
    values, models, notes = zip(*sorted(bars))
    colours = model_colours([*errors, *left_out])
    trace = {
        "type": "bar",
        "orientation": "h",
        "x": values,
        "y": [legend_name(model) + note for model, note in zip(models, notes)],
        "marker": {"color": [colours[m] for m in models], "pattern": {"shape": [("/" if n else "") for n in notes]}},
        "texttemplate": "%{x:.1%}",
        "textposition": "outside",
        "cliponaxis": False,
        "hoverinfo": "skip",
    }
    x = {"tickformat": ".0%", "range": [0, 1.18 * values[-1]], "fixedrange": True}
    y = {"autorange": "reversed", "showgrid": False, "fixedrange": True}
    return unchecked_figure([trace], frame(ROW_HEIGHT * len(bars) + 60, x, y, margin={"l": 4, "r": 4, "t": 4, "b": 4}))

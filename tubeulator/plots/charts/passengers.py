"""How far each model's loads are from the counts."""

from collections.abc import Mapping

import plotly.graph_objects as go

from tubeulator.plots.charts.figures import frame, legend_name, unchecked_figure
from tubeulator.plots.palette import model_colour

ROW_HEIGHT = 26


def error_chart(errors: Mapping[str, float], left_out: Mapping[str, float]) -> go.Figure:
    """`errors` is by model. A model in `left_out` has a second, hatched bar, for counts that its fit had not seen."""
    bars = [(error, model, "") for model, error in errors.items()]
    bars += [(error, model, ", on sections left out") for model, error in left_out.items()]
    values, models, notes = zip(*sorted(bars))
    trace = {
        "type": "bar",
        "orientation": "h",
        "x": values,
        "y": [legend_name(model) + note for model, note in zip(models, notes)],
        "marker": {"color": list(map(model_colour, models)), "pattern": {"shape": ["/" * bool(n) for n in notes]}},
        "texttemplate": "%{x:.1%}",
        "textposition": "outside",
        "cliponaxis": False,
        "hoverinfo": "skip",
    }
    x = {"tickformat": ".0%", "range": [0, 1.18 * values[-1]], "fixedrange": True}
    y = {"autorange": "reversed", "showgrid": False, "fixedrange": True}
    return unchecked_figure([trace], frame(ROW_HEIGHT * len(bars) + 60, x, y, margin={"l": 4, "r": 4, "t": 4, "b": 4}))

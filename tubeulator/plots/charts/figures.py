"""The look that every chart shares."""

from typing import Any

import plotly.graph_objects as go

from tubeulator.markup import html_text
from tubeulator.wording import model_label

GREY = "#8A93A3"


def figure(
    height: int = 300, x: dict[str, Any] | None = None, y: dict[str, Any] | None = None, **layout: Any
) -> go.Figure:
    legend = {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "title": None}
    return go.Figure(
        layout={
            "template": "none",  # Streamlit themes it; plotly's default template is slow to copy
            "height": height,
            "margin": {"l": 4, "r": 12, "t": 28, "b": 4},
            "legend": legend,
            "xaxis": {"automargin": True, "zeroline": False, "showgrid": False} | (x or {}),
            "yaxis": {"automargin": True, "zeroline": False, "gridcolor": "rgba(136,136,136,0.18)"} | (y or {}),
        }
        | layout
    )


def legend_name(model: str) -> str:
    return html_text(model_label(model))

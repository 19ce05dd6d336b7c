"""The look that every chart shares."""

from typing import Any

import plotly.graph_objects as go

from tubeulator.models.labels import model_label
from tubeulator.text.markup import html_text

GREY = "#8A93A3"
SAVED_BAND = 60  # pixels, as in the app's style sheet


def figure(
    height: int = 300, x: dict[str, Any] | None = None, y: dict[str, Any] | None = None, **layout: Any
) -> go.Figure:
    return go.Figure(layout=frame(height, x, y, **layout) | {"template": "none"})  # Streamlit themes it


def frame(height: int, x: dict[str, Any] | None, y: dict[str, Any] | None, **layout: Any) -> dict[str, Any]:
    return {
        "template": {},  # plotly's default one is slow to copy
        "height": height,
        "margin": {"l": 4, "r": 12, "t": 28, "b": 4},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "xaxis": {"automargin": True, "zeroline": False, "showgrid": False} | (x or {}),
        "yaxis": {"automargin": True, "zeroline": False, "gridcolor": "rgba(136,136,136,0.18)"} | (y or {}),
    } | layout


def unchecked_figure(traces: list[dict[str, Any]], layout: dict[str, Any]) -> go.Figure:
    """For charts drawn at every step, where plotly's checks took most of the time. Its shorthands do not work."""
    return go.Figure({"data": traces, "layout": layout}, _validate=False)


def share_axis(lowest: float = 0.0, tick_format: str = ".0%") -> dict[str, Any]:
    """An axis that ends at 100% exactly. Its traces need `cliponaxis=False`, to show a marker that lies there."""
    return {"tickformat": tick_format, "range": [max(0, lowest - 0.08 * max(1 - lowest, 0.004)), 1]}


def legend_name(model: str) -> str:
    return html_text(model_label(model))


def for_saving(chart: go.Figure, title: str) -> go.Figure:
    """With a band on top for its title and, if it shows none, its legend. A page has its own, and crops the band."""
    whole = chart.to_dict()
    layout, height = whole["layout"], whole["layout"]["height"] + SAVED_BAND
    margin = layout["margin"] | {"t": layout["margin"]["t"] + SAVED_BAND}
    words = {
        "text": html_text(title),
        "x": 0,
        "xanchor": "left",
        "y": 1 - 6 / height,
        "yanchor": "top",
        "font": {"size": 14},
    }
    layout |= {"height": height, "margin": margin, "title": words}
    if layout.get("showlegend", sum(trace.get("showlegend", True) for trace in whole["data"]) > 1):
        # From the band's edge downwards, or a second row would be cropped with the band.
        layout["legend"] |= {"y": 1 - SAVED_BAND / height, "yref": "container", "yanchor": "top"}
        margin["t"] = SAVED_BAND if margin["t"] < SAVED_BAND + 30 else margin["t"]
    else:
        named = set()  # The style sheet hides `legend2`, or its second row would show below the band.
        for trace in whole["data"]:
            trace["showlegend"] = bool(trace.get("name")) and trace["name"] not in named
            trace["legend"] = "legend2"
            named.add(trace.get("name"))
        place = {"orientation": "h", "x": 0, "y": 1 - 26 / height, "yref": "container", "yanchor": "top"}
        layout |= {"showlegend": True, "legend2": place | {"font": {"size": 10}}}
    if (axis := layout["yaxis"]).get("visible", True) and "title" not in axis and "tickformat" in axis:
        axis["title"] = {"text": html_text(title), "font": {"size": 11}}
    return unchecked_figure(whole["data"], layout)

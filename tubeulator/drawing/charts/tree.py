"""The beam's tree as a plotly chart."""

from typing import Any

import plotly.graph_objects as go

from tubeulator.drawing.charts.figures import GREY, figure, frame, unchecked_figure
from tubeulator.drawing.charts.tree_plan import MARK_SIZES, NO_TREE, SIZE, STEPS_TAKEN, Stroke, Tree, Words
from tubeulator.drawing.palette import css_rgba
from tubeulator.text.markup import html_text

MARGIN = {"l": 0, "r": 0, "t": 44, "b": 0}


def tree_chart(tree: Tree | None) -> go.Figure:
    if tree is None:
        note = {"text": NO_TREE, "showarrow": False, "xref": "paper", "yref": "paper"}
        return figure(90, x={"visible": False}, y={"visible": False}, annotations=[note])
    marks = {
        "x": [mark.at[0] for mark in tree.marks],
        "y": [mark.at[1] for mark in tree.marks],
        "mode": "markers",
        "marker": {
            "symbol": [mark.shape for mark in tree.marks],
            "size": [MARK_SIZES[mark.shape] for mark in tree.marks],
            "color": [css_rgba(*mark.tint) for mark in tree.marks],
            "line": {"width": 0},
            "opacity": 1,
        },
        "hovertext": [_lines(mark.tip.split("\n")) for mark in tree.marks],
        "hoverinfo": "text",
    }
    traces = [*map(_stroke, tree.strokes), marks, *map(_words, tree.words)]
    width, height = tree.size
    ticks = {"tickvals": [*tree.ticks.values()], "ticktext": [*tree.ticks], "tickangle": 0}
    rule = {"type": "line", "x0": tree.now, "x1": tree.now, "yref": "paper", "y0": 0, "y1": 1}
    layout = frame(
        height + MARGIN["t"],
        x=ticks
        | {"side": "top", "title": {"text": STEPS_TAKEN, "standoff": 2}, "range": [0, width], "fixedrange": True},
        y={"visible": False, "range": [height, 0], "fixedrange": True},
        margin=MARGIN,
        showlegend=False,
        shapes=[] if tree.now is None else [rule | {"line": {"color": GREY, "dash": "dot", "width": 1}}],
    )
    return unchecked_figure([trace | {"type": "scatter"} for trace in traces], layout)


def _stroke(stroke: Stroke) -> dict[str, Any]:
    x, y = zip(*stroke.points)
    line = {"width": stroke.width, "dash": "dot" if stroke.dotted else None, "color": css_rgba(*stroke.tint)}
    return {"x": x, "y": y, "mode": "lines", "line": line, "hoverinfo": "skip"}


def _words(words: Words) -> dict[str, Any]:
    return {
        "x": [words.at[0]],
        "y": [words.at[1]],
        "mode": "text",
        "text": [f"<b>{_lines(words.lines)}</b>" if words.bold else _lines(words.lines)],
        "textposition": "middle right",
        "textfont": {"size": SIZE},
        "cliponaxis": False,
        "hoverinfo": "skip",
    }


def _lines(lines: list[str]) -> str:
    return "<br>".join(map(html_text, lines))

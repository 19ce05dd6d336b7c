"""The beam as a tree: one row per hypothesis, branching where it left a more probable one."""

import math
from collections import Counter

import pandas as pd
import plotly.graph_objects as go

from tubeulator.analysis.fates import FINISHED
from tubeulator.analysis.steps import Reading
from tubeulator.markup import html_text
from tubeulator.plots.charts.figures import GREY, figure
from tubeulator.plots.palette import ALERT, css_rgba
from tubeulator.search.trace import Trace
from tubeulator.wording import counted, percent


def tree_chart(
    trace: Trace, table: pd.DataFrame, reading: Reading, colour: str, selected: int, losers: int, step: int
) -> go.Figure:
    """Rows for the finished and the `losers` most probable others. The remainder are counted where they branch."""
    rows = table.to_dict("records")
    shown = rows[: int((table["fate"] == FINISHED).sum()) + losers]
    owner: dict[int, int] = {}  # node -> the most probable shown row through it
    for i, row in enumerate(shown):
        row["branch"] = _shared_steps(row["path"], owner)
        row["parent"] = owner[row["path"][row["branch"] - 1]] if row["branch"] else 0
        owner |= dict.fromkeys(row["path"][row["branch"] :], i)
    lost: Counter[tuple[int, int]] = Counter()
    for row in rows[len(shown) :]:
        shared = _shared_steps(row["path"], owner)
        lost[owner[row["path"][shared - 1]] if shared else 0, shared] += 1

    # Steps at which no shown hypothesis branches or ends take up almost no room.
    events = {0, step, *(row["branch"] for row in shown), *(row["step"] for row in shown)}
    x = [0.0]
    for number in range(max(events)):
        x.append(x[-1] + (1 if number in events else 0.12))
    y = {i: place for place, i in enumerate(_depth_first(shown, 0))}
    ticks = sorted(events)
    chart = figure(
        70 + 27 * len(shown),
        x={
            "tickvals": [x[t] for t in ticks],
            "ticktext": ticks,
            "side": "top",
            "title": "Steps taken",
            "range": [-0.3, x[-1] * 1.2 + 0.6],
        },
        y={"visible": False, "range": [len(shown) - 0.4, -0.9]},
        showlegend=False,
    )
    chart.add_vline(x[step], line={"color": GREY, "dash": "dot", "width": 1})
    traces = []
    for i, row in enumerate(shown):
        done, start, end = row["fate"] == FINISHED, x[row["branch"]], x[row["step"]]
        tint = css_rgba(colour, 1 if i == selected else 0.55) if done else GREY
        line = {
            "color": tint,
            "width": 1.3 + 5 * math.sqrt(row["probability"]) + 1.5 * (i == selected),
            "dash": "solid" if done else "dot",
        }
        outcome = (
            f"#{row['rank']} · {percent(row['probability'])}"
            if done
            else f"{row['fate']} · {percent(row['probability'])}"
        )
        first = row["path"][row["branch"]]
        choice = trace.choice(first) if first >= 0 else None
        turn = html_text(reading.token_words(choice.at, choice.chosen) if choice else row["last_choice"])
        crowded = end - start < len(turn) * x[-1] / 190  # no room above the line
        outcome = html_text(outcome) + f" · {turn}" * crowded
        traces += [
            go.Scatter(
                x=[start, start, end], y=[y[row["parent"]], y[i], y[i]], mode="lines", line=line, hoverinfo="skip"
            ),
            go.Scatter(
                x=[start, end],
                y=[y[i], y[i]],
                mode="markers+text",
                marker={"size": [0, 9], "color": tint, "opacity": 1, "symbol": "circle" if done else "x"},
                text=["" if crowded else f" {turn}", f" <b>{outcome}</b>" if i == selected else f" {outcome}"],
                textposition=["top right", "middle right"],
                textfont_size=11,
                cliponaxis=False,
                hovertext=[
                    f"Step {row['branch'] + 1}: {turn}",
                    f"{row['fate']} at step {row['step']}: {html_text(row['last_choice'])}",
                ],
                hoverinfo="text",
            ),
        ]
    chart.add_traces(traces)
    chart.add_scatter(
        x=[x[shared] for _, shared in lost],
        y=[y[i] + 0.2 for i, _ in lost],
        mode="markers",
        marker={"symbol": "triangle-down", "size": 6, "color": css_rgba(ALERT, 0.6)},
        hovertext=[
            f"{counted(count, 'other')} left here at step {shared + 1} and lost" for (_, shared), count in lost.items()
        ],
        hoverinfo="text",
    )
    return chart


def _shared_steps(path: tuple[int, ...], owner: dict[int, int]) -> int:
    return next(i for i, node in enumerate(path) if node not in owner)


def _depth_first(rows: list[dict], parent: int) -> list[int]:
    """Later branches lie nearer their parent, so that no two lines cross."""
    children = [i for i, row in enumerate(rows) if row["parent"] == parent and i != parent]
    children.sort(key=lambda i: -rows[i]["branch"])
    return [parent, *(i for child in children for i in _depth_first(rows, child))]

"""An explanation as HTML that is whole in itself: it needs no script, and makes no request."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tubeulator.analysis.beams import Outcome
from tubeulator.models.labels import model_label
from tubeulator.network.topology import Topology
from tubeulator.plots.maps.backdrop import line_colour
from tubeulator.plots.maps.beams import likely_stations
from tubeulator.plots.maps.layout import layout_of
from tubeulator.plots.palette import ALERT, Screen, model_colour, visible
from tubeulator.results.notes import walk_words
from tubeulator.results.words import RETRIED
from tubeulator.routing.disruptions import disruption_words
from tubeulator.routing.journey import Journey
from tubeulator.text.markup import html_text
from tubeulator.text.wording import percent

SIZE = np.array([640, 340])
SHOWN = 8


def explanation_html(
    model: str,
    topology: Topology,
    journey: Journey,
    outcomes: Sequence[Outcome],
    table: pd.DataFrame,
    retried: bool,
    quicker_walk: float | None = None,
) -> str:
    title = f"{model_label(model)}: {topology.name(journey.origin)} to {topology.name(journey.destination)}"
    notes = [*(disruption_words(topology, each) for each in journey.disruptions), *[RETRIED] * retried]
    rows = "<p>There is no route: the journey is cut off.</p>"
    if not table.empty:
        shown = table.head(SHOWN).assign(probability=table["probability"].map(percent, na_action="ignore"))
        rows = shown[["rank", "probability", "minutes", "minutes_lost", "lines"]].to_html(index=False, na_rep="–")
    if quicker_walk is not None:
        rows += f"<p>{walk_words(quicker_walk)}</p>"
    picture = _svg(topology, journey, outcomes[:SHOWN], model_colour(model))
    return f"<div><b>{html_text(title)}</b><p>{html_text('. '.join(notes))}</p>{picture}{rows}</div>"


def _svg(topology: Topology, journey: Journey, outcomes: Sequence[Outcome], colour: str) -> str:
    layout, screen = layout_of(topology, True), Screen()
    inside = layout.world[list(likely_stations(journey, [outcomes]))]
    low, high = inside.min(axis=0), inside.max(axis=0)
    pixels = (layout.world - (low + high) / 2) * ((SIZE - (160, 70)) / np.maximum(high - low, 1e-9)).min() + SIZE / 2

    def line(stations: Sequence[int], stroke: str, width: float, opacity: float) -> str:
        points = " ".join(f"{x:.0f},{y:.0f}" for x, y in pixels[list(stations)])
        return f'<polyline points="{points}" stroke="{stroke}" stroke-width="{width:.1f}" opacity="{opacity}"/>'

    parts = [line(t.stations, visible(line_colour(topology, t.line), False), 1.5, 0.3) for t in layout.tracks]
    for outcome in reversed(outcomes):
        width = 1.5 + 7 * (outcome.probability or 0.2) ** 0.5
        parts.append(line(outcome.stations, colour if outcome.route else ALERT, width, 0.65))
    for station in (journey.origin, *journey.targets):
        x, y = pixels[station].round()
        label = f'<text x="{x}" y="{y - 11}" text-anchor="middle">{html_text(topology.name(station))}</text>'
        parts.append(f'<g fill="{screen.ink}"><circle cx="{x}" cy="{y}" r="5"/>{label}</g>')
    style = f"background:{screen.paper};font:600 13px sans-serif;max-width:100%"
    frame = f'width="{SIZE[0]}" viewBox="0 0 {SIZE[0]} {SIZE[1]}" fill="none" stroke-linejoin="round" style="{style}"'
    return f"<svg {frame}>{''.join(parts)}</svg>"

"""An explanation as HTML that is whole in itself: it needs no script, and makes no request."""

from collections.abc import Sequence

import pandas as pd

from tubeulator.drawing.layout.store import layout_to_show
from tubeulator.drawing.maps.beams import beam_canvas, draw_beam
from tubeulator.drawing.maps.svg import figure_svg
from tubeulator.drawing.palette import model_colour
from tubeulator.models.labels import model_label
from tubeulator.network.topology import Topology
from tubeulator.routing.disruptions import disruption_words
from tubeulator.routing.journey import Journey
from tubeulator.search.notes import walk_words
from tubeulator.search.outcomes import Outcome
from tubeulator.search.words import RETRIED
from tubeulator.text.markup import html_text
from tubeulator.text.wording import percent

NUMBERED = 5
SHOWN = 8


def explanation_html(
    model: str,
    topology: Topology,
    journey: Journey,
    outcomes: Sequence[Outcome],
    table: pd.DataFrame,
    retried: bool,
    why_none: str,
    quicker_walk: float | None = None,
) -> str:
    title = f"{model_label(model)}: {topology.name(journey.origin)} to {topology.name(journey.destination)}"
    drawn = layout_to_show(topology)
    notes = [*(disruption_words(topology, each) for each in journey.disruptions), *([RETRIED] if retried else [])]
    notes += [drawn.notice] if drawn.notice else []
    rows = f"<p>{html_text(why_none)}</p>"
    if not table.empty:
        shown = table.head(SHOWN).assign(probability=table["probability"].map(percent, na_action="ignore"))
        rows = shown[["rank", "probability", "minutes", "minutes_lost", "lines"]].to_html(index=False, na_rep="–")
    if quicker_walk is not None:
        rows += f"<p>{walk_words(quicker_walk)}</p>"
    canvas = beam_canvas(topology, journey, outcomes, layout=drawn.layout)
    draw_beam(canvas, journey, outcomes, 0, model_colour(model), NUMBERED)
    picture = figure_svg(canvas.figure(for_print=False), inline=True)
    return f"<div><b>{html_text(title)}</b><p>{html_text('. '.join(notes))}</p>{picture}{rows}</div>"

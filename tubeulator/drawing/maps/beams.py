"""A whole beam on a map, failures included."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from tubeulator.drawing.layout.plan import Layout
from tubeulator.drawing.maps import routes as route_maps
from tubeulator.drawing.maps.canvas import RECEDED, Canvas
from tubeulator.drawing.maps.disruptions import add_delays, add_suspensions
from tubeulator.drawing.maps.scene import CLEAR, Key
from tubeulator.drawing.palette import ALERT, Screen, blend, model_colour, rgba
from tubeulator.network.topology import Topology
from tubeulator.routing.disruptions import Disruptions
from tubeulator.routing.journey import Journey
from tubeulator.search.outcomes import Outcome
from tubeulator.search.report import SearchReport
from tubeulator.search.route import Route

NOTEBOOK_SIZE = (700, 500)


def likely_stations(journey: Journey, beams: Iterable[Sequence[Outcome]]) -> set[int]:
    """What a map should frame: each beam's first row, and its routes that are at all likely."""
    likely = (
        outcome
        for beam in beams
        for i, outcome in enumerate(beam)
        if i == 0 or (outcome.route and (outcome.probability or 1) >= route_maps.FRAMED_PROBABILITY)
    )
    return {journey.origin, *journey.targets, *(station for outcome in likely for station in outcome.stations)}


def beam_canvas(
    topology: Topology,
    journey: Journey,
    outcomes: Sequence[Outcome],
    *,
    layout: Layout | None = None,
    dark: bool = False,
    also: Iterable[int] = (),
) -> Canvas:
    """Framed on the beam, and `also` on these stations."""
    framed = likely_stations(journey, [outcomes]).union(also)
    return Canvas(topology, Screen(dark=dark), NOTEBOOK_SIZE, framed, layout=layout)


def draw_network(canvas: Canvas, disruptions: Disruptions, sections: bool = False, opacity: float = RECEDED) -> None:
    """The lines, with the disruptions that lie under routes. With `sections`, each hop can be clicked."""
    add_delays(canvas, disruptions)
    canvas.add_network(opacity)
    if sections:
        canvas.add_sections()
    add_suspensions(canvas, disruptions)


def draw_beam(
    canvas: Canvas,
    journey: Journey,
    outcomes: Sequence[Outcome],
    selected: int,
    colour: str,
    lanes: int,
    fastest: Route | None = None,
) -> None:
    """`selected` is among the outcomes, and the first `lanes` of them are numbered."""
    route_maps.add_hypotheses(canvas, outcomes)
    draw_network(canvas, journey.disruptions, sections=True)
    if fastest:
        route_maps.add_fastest(canvas, fastest)
    route_maps.add_beam(canvas, outcomes, selected, colour, lanes)
    chosen = outcomes[selected] if outcomes else None
    if chosen and chosen.route:
        route_maps.add_route(canvas, chosen.route, route_maps.route_tip(chosen.route, selected + 1))
    elif chosen:
        add_failure(canvas, chosen, colour)
    canvas.add_stations()
    route_maps.add_marks(canvas, journey, chosen.route if chosen else None)
    if chosen and not chosen.route and chosen.stations[-1] != journey.destination:
        end = chosen.stations[-1]
        canvas.add_dots("dead-end", [canvas.dot(end, 6, rgba(ALERT), rgba(canvas.screen.paper), chosen.fault)])
        canvas.label(end, f"Stuck at {canvas.topology.name(end)}", ALERT)


def add_parting(canvas: Canvas, station: int | None) -> None:
    """A ring round the station at which two beams differ most."""
    if station is not None:
        ink = canvas.screen.ink
        canvas.add_dots("parting", [canvas.dot(station, 12, CLEAR, rgba(ink), "The beams part here")], pickable=False)
        canvas.label(station)
        canvas.keys.append(Key("Where the beams part", canvas.screen.paper, 13, ink, "disc", is_scale=True))


def add_wave(canvas: Canvas, seen: SearchReport) -> None:
    """For a navigator given its rounds: a glow at each station that its wave reached, strongest at the front."""
    if not (seen.beam.trace and seen.beam.trace.waves and seen.beam.trace.options.rounds is not None):
        return
    reached, colour = seen.beam.trace.waves[-1].reached, model_colour(seen.model)
    front = max(1, reached.max())
    dots = [
        canvas.dot(
            station,
            9,
            rgba(colour, 0.7 if reached[station] == front else 0.12 + 0.25 * reached[station] / front),
            CLEAR,
        )
        for station in np.flatnonzero(reached >= 0).tolist()
    ]
    canvas.add_dots("wave", dots, pickable=False)
    canvas.keys.append(Key("Reached by message passing", blend(canvas.screen.paper, colour, 0.5), 13, shape="disc"))


def add_failure(canvas: Canvas, outcome: Outcome, colour: str) -> None:
    """Real hops in the model's colour, and each impossible one as a red dashed jump."""
    topology, hops, jumps = canvas.topology, [], []
    for hop in pairwise(outcome.stations):
        if hop in topology.hop_index:
            hops.append(canvas.path(hop, rgba(colour), 4.5, outcome.fault))
        else:
            tip = f"Impossible: no line joins {topology.name(hop[0])} and {topology.name(hop[1])}"
            jumps.append(canvas.path(hop, rgba(ALERT), 2.4, tip))
    canvas.add_paths("attempt", hops)
    canvas.add_paths("jumps", jumps, dashed=True)
    canvas.keys += [Key("A jump that no line makes", ALERT, 2.4, shape="dashes")] if jumps else []
    canvas.keep_clear(outcome.stations)
    canvas.name_first(outcome.stations)


def draw_report(canvas: Canvas, seen: SearchReport, rank: int = 1, lanes: int = 5, fastest: bool = False) -> None:
    """With the row of this `rank` picked out, so many `lanes` numbered, and perhaps the `fastest` route."""
    exact = seen.references[0] if fastest and seen.references else None
    add_wave(canvas, seen)
    draw_beam(canvas, seen.journey, seen.outcomes, seen.row(rank), model_colour(seen.model), lanes, exact)

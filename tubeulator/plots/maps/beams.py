"""A whole beam on a map, failures included."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from tubeulator.analysis.beams import Outcome, outcome_summary
from tubeulator.network.topology import Topology
from tubeulator.plots.maps import routes as route_maps
from tubeulator.plots.maps.canvas import CLEAR, Canvas
from tubeulator.plots.maps.disruptions import add_delays, add_suspensions
from tubeulator.plots.palette import ALERT, Screen, rgba
from tubeulator.results.route import Route
from tubeulator.routing.disruptions import Disruptions
from tubeulator.routing.journey import Journey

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


def beam_canvas(topology: Topology, journey: Journey, outcomes: Sequence[Outcome], magnified: bool = False) -> Canvas:
    return Canvas(topology, Screen(), NOTEBOOK_SIZE, likely_stations(journey, [outcomes]), magnified=magnified)


def draw_network(canvas: Canvas, disruptions: Disruptions, sections: bool = False) -> None:
    """The lines, with the disruptions that lie under routes. With `sections`, each hop can be clicked."""
    add_delays(canvas, disruptions)
    canvas.add_network()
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
    draw_network(canvas, journey.disruptions, sections=True)
    if fastest:
        route_maps.add_fastest(canvas, fastest)
    route_maps.add_beam(canvas, outcomes, selected, colour, lanes)
    chosen = outcomes[selected] if outcomes else None
    if chosen and chosen.route:
        route_maps.add_route(canvas, chosen.route, outcome_summary(chosen, selected + 1))
    elif chosen:
        add_failure(canvas, chosen, colour)
    if chosen:
        canvas.add_sections(chosen.stations)
    canvas.add_stations()
    routes = filter(None, (outcome.route for outcome in outcomes[:lanes]))
    interchanges = dict.fromkeys(station for route in routes for station in route_maps.changes_of(route))
    ink, paper = rgba(canvas.screen.ink), rgba(canvas.screen.paper)
    canvas.add_dots("interchanges", [canvas.dot(station, 3.2, paper, ink) for station in interchanges])
    route_maps.add_marks(canvas, journey, chosen.route if chosen else None)
    if chosen and not chosen.route and chosen.stations[-1] != journey.destination:
        end = chosen.stations[-1]
        canvas.add_dots("dead-end", [canvas.dot(end, 6, rgba(ALERT), rgba(canvas.screen.paper), chosen.fault)])
        canvas.label(end, f"Stuck at {canvas.topology.name(end)}", ALERT)
    for station in interchanges:
        canvas.label(station, optional=True)


def add_wave(canvas: Canvas, reached: np.ndarray, colour: str) -> None:
    """A glow under the map at each station that the navigator's wave has reached, strongest at its front."""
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
    canvas.keep_clear(outcome.stations)

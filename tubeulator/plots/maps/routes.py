"""Routes, beams and closures, drawn on a Canvas."""

import math
from collections.abc import Sequence

from tubeulator.analysis.beams import Outcome, outcome_summary
from tubeulator.plots.maps.canvas import Canvas
from tubeulator.plots.maps.disruptions import add_closures, add_station_disruptions
from tubeulator.plots.palette import ALERT, rgba
from tubeulator.results.route import Route
from tubeulator.results.words import route_summary
from tubeulator.routing.journey import Journey

SELECTED_WIDTH = 5.0
LANE_GAP = 1.3
FRAMED_PROBABILITY = 0.02  # less likely routes may run off the edge


def framed_stations(journey: Journey, beams: list[list[Route]], selected: list[Route]) -> set[int]:
    likely = [route for routes in beams for route in routes if (route.probability or 1) >= FRAMED_PROBABILITY]
    return {journey.origin, *journey.targets, *(s for route in likely + selected for s in route.itinerary.stations)}


def route_tip(route: Route, rank: int) -> str:
    return "\n".join([route_summary(route, rank), *route.directions()])


def add_beam(canvas: Canvas, routes: Sequence[Route | Outcome], selected: int, colour: str, lanes: int) -> None:
    """The first `lanes` routes run side by side, wider when more probable. The rest are hairlines."""
    faint, laned = [], []
    taken = [SELECTED_WIDTH / 2 + 1.2] * 2  # pixels used on each side of the track
    for i, each in enumerate(routes):
        outcome = Outcome.of(each) if isinstance(each, Route) else each
        stations, tip = outcome.stations, outcome_summary(outcome, i + 1)
        if i == selected:
            continue
        if outcome.route is None:
            faint += [canvas.path(stations, rgba(ALERT, 0.2), 1, tip, rank=i + 1)] * (i < lanes)
        elif i >= lanes:
            faint.append(canvas.path(stations, rgba(colour, 0.22), 1.2, tip, rank=i + 1))
        else:
            weight = math.sqrt(0.2 if outcome.probability is None else outcome.probability)
            width, side = 1.4 + 7 * weight, int(taken[1] < taken[0])
            offset = (taken[side] + LANE_GAP + width / 2) / width * (1 - 2 * side)
            taken[side] += LANE_GAP + width
            tint, tip = rgba(colour, min(1, 0.5 + weight)), route_tip(outcome.route, i + 1)
            laned.append(canvas.path(stations, tint, width, tip, rank=i + 1, offset=offset))
            canvas.keep_clear(stations)
    canvas.add_paths("unlikely", faint)
    canvas.add_paths("hypotheses", laned, lanes=True)


def add_route(canvas: Canvas, route: Route, tip: str, opacity: float = 1.0) -> None:
    """In line colours, outlined so that a black line shows on a dark map and a yellow one on a light map."""
    stations, walk = route.itinerary.stations, canvas.topology.walk_line
    rides = [leg for leg in route.itinerary.legs if leg.line != walk]
    outline = rgba(canvas.screen.ink, opacity * (0.9 if canvas.screen.dark else 0.55))
    canvas.add_paths("outline", [canvas.path(leg.stations, outline, SELECTED_WIDTH + 1.8, tip) for leg in rides], False)
    legs = [
        canvas.path(leg.stations, rgba(canvas.line_colour(leg.line), opacity), SELECTED_WIDTH, tip) for leg in rides
    ]
    canvas.add_paths("selected", legs)
    walks = [leg.stations for leg in route.itinerary.legs if leg.line == walk]
    canvas.add_paths(
        "walks", [canvas.path(hop, rgba(canvas.screen.ink, opacity), 2.5, tip) for hop in walks], dashed=True
    )
    canvas.keep_clear(stations)


def add_fastest(canvas: Canvas, route: Route) -> None:
    """A broad band beneath the hypotheses, so that it hides none of them."""
    tip = "\n".join([f"Exact fastest · {route.minutes:.1f} min", *route.directions()])
    canvas.add_paths("fastest", [canvas.path(route.itinerary.stations, rgba("#22C55E", 0.36), 30, tip)], False)


def add_marks(canvas: Canvas, journey: Journey, route: Route | None, label_changes: bool = True) -> None:
    """The ends, changes and waypoints, and the disruptions that are drawn over the routes."""
    ink, paper, name = rgba(canvas.screen.ink), rgba(canvas.screen.paper), canvas.topology.name
    add_closures(canvas, journey.disruptions)
    changes = changes_of(route) if route else []
    dots = [canvas.dot(station, 1.4, paper, [0, 0, 0, 0]) for station in (route.itinerary.stations if route else ())]
    dots += [canvas.dot(station, 5, paper, ink) for station in (*changes, *journey.via)]
    dots += [canvas.dot(journey.origin, 7, paper, ink), canvas.dot(journey.destination, 7, ink, paper)]
    canvas.add_dots("marks", dots)
    canvas.label(journey.origin, colour=canvas.screen.ink)
    canvas.label(journey.destination, colour=canvas.screen.ink)
    for station in journey.via:
        canvas.label(station, f"via {name(station)}")
    add_station_disruptions(canvas, journey.disruptions)
    for station in changes if label_changes else ():
        canvas.label(station)


def changes_of(route: Route) -> list[int]:
    return [leg.stations[0] for leg in route.itinerary.legs[1:] if not leg.stays_on]

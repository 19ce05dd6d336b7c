"""Routes, beams and closures, drawn on a Canvas."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from tubeulator.drawing.maps import ribbon
from tubeulator.drawing.maps.canvas import Canvas
from tubeulator.drawing.maps.disruptions import add_closures, add_station_disruptions
from tubeulator.drawing.maps.scene import CLEAR, Key, Layer
from tubeulator.drawing.palette import ALERT, FASTEST, blend, rgba
from tubeulator.network.topology import Hop
from tubeulator.routing.journey import Journey
from tubeulator.search.outcomes import Outcome, outcome_summary
from tubeulator.search.route import Route
from tubeulator.search.words import lines_ridden, route_summary
from tubeulator.text.wording import percent

SELECTED_WIDTH = 4.2
FRAMED_PROBABILITY = 0.02  # less likely routes may run off the edge
HOVERED = 20  # rows that have a halo. The rest are reached from a section that they pass, or from the table
LISTED = 8  # rows named on a section


def framed_stations(journey: Journey, beams: list[list[Route]], selected: list[Route]) -> set[int]:
    likely = [route for routes in beams for route in routes if (route.probability or 1) >= FRAMED_PROBABILITY]
    return {journey.origin, *journey.targets, *(s for route in likely + selected for s in route.itinerary.stations)}


def route_tip(route: Route, rank: int) -> str:
    return "\n".join([route_summary(route, rank), *route.directions()])


def add_hypotheses(canvas: Canvas, routes: Sequence[Route | Outcome]) -> None:
    """A halo for each, which shows under the pointer and can be clicked. Where they overlap, the likeliest has it."""
    rows = [
        canvas.path(
            outcome.stations,
            CLEAR,
            1.15,
            f"{route_summary(outcome.route, rank)}\n{lines_ridden(outcome.route)}",
            rank=rank,
        )
        for rank, outcome in enumerate(map(Outcome.of, routes[:HOVERED]), 1)
        if outcome.route
    ]
    canvas.add(Layer("paths", "hypotheses", rows[::-1], ribbon.FULL, pickable=True, unseen=True))


def add_beam(canvas: Canvas, routes: Sequence[Route | Outcome], selected: int, colour: str, lanes: int) -> None:
    """One ribbon, as wide on each stretch as the probability that passes there. The first `lanes` rows are numbered.

    The exact router's routes have no probabilities, so they share the width equally.
    """
    outcomes, topology = list(map(Outcome.of, routes)), canvas.topology
    hops: dict[tuple[int, int, int | None], float] = defaultdict(float)  # by their lines
    ranks: dict[Hop, list[int]] = defaultdict(list)
    jumps = []
    for rank, outcome in enumerate(outcomes, 1):
        legs = outcome.route.itinerary.legs if outcome.route else ()
        lines = {hop: leg.line for leg in legs for hop in pairwise(leg.stations)}
        share = 1 / len(outcomes) if outcome.probability is None else max(outcome.probability, 1e-300)
        for hop in dict.fromkeys(pairwise(outcome.stations)):  # one that circles counts once
            if hop in topology.hop_index:
                hops[*hop, lines.get(hop)] += share
                ranks[hop].append(rank)
            elif rank <= lanes and rank != selected + 1:
                jumps.append(canvas.path(hop, rgba(ALERT, 0.3), 1, outcome_summary(outcome, rank), rank=rank))
    amounts = [ribbon.Amount(*hop, amount) for hop, amount in hops.items()]
    caption = "of the exact routes" if outcomes and outcomes[0].probability is None else "of the probability"
    ribbon.add_ribbon(canvas, amounts, colour=colour, full=1, words=_share, caption=caption)
    canvas.add_paths("unlikely", jumps)

    passing: dict[Hop, set[int]] = defaultdict(set)
    for hop, own in ranks.items():
        for section in canvas.tracks.passed(*hop):
            passing[section].update(own)
    for section, own_ranks in passing.items():
        first = sorted(own_ranks)[:LISTED]
        more = f" and {len(own_ranks) - LISTED} more" if len(own_ranks) > LISTED else ""
        canvas.note(section, ", ".join(f"#{rank}" for rank in first) + more, ranks=first)
    _add_numbers(canvas, dict(enumerate(outcomes[:lanes], 1)), passing, selected + 1, colour)


def _add_numbers(
    canvas: Canvas, outcomes: dict[int, Outcome], passing: dict[Hop, set[int]], selected: int, colour: str
) -> None:
    """A number points at track that its route has to itself or, failing that, shares with no other that is numbered.

    Where it always has company, it goes where it is the likeliest, and names those that ride there too.
    """
    shown = {*outcomes, selected}
    for section, ranks in passing.items():
        if ranks & shown:
            canvas.keep_clear(section, 3)
    for rank, outcome in outcomes.items():
        sections = [each for each in canvas.sections_along(outcome.stations) if rank in passing.get(each, ())]
        leads = [each for each in sections if selected not in passing[each] and min(passing[each]) == rank]
        if not leads:
            continue
        company = min((sorted(passing[each] & shown) for each in leads), key=len)
        own = [each for each in leads if sorted(passing[each] & shown) == company]
        own = [each for each in own if len(passing[each]) == 1] or own
        chance = "" if outcome.probability is None else f" · {percent(outcome.probability)}"
        others = ", with " + " ".join(f"#{other}" for other in company[1:4]) + "…" * (len(company) > 4)
        middle_first = sorted(own, key=lambda each: abs(own.index(each) - len(own) // 2))
        canvas.tag(
            middle_first, f"#{rank}{chance}{others if company[1:] else ''}", colour, rank=rank, tip=_tip(outcome, rank)
        )


def add_route(canvas: Canvas, route: Route, tip: str, opacity: float = 1.0) -> None:
    """In line colours, outlined so that a black line shows on a dark map and a yellow one on a light map."""
    screen, walk = canvas.screen, canvas.topology.walk_line
    rides = [
        canvas.path(leg.stations, rgba(canvas.line_colour(leg.line), opacity), SELECTED_WIDTH, tip)
        for leg in route.itinerary.legs
        if leg.line != walk
    ]
    outline = {"colour": rgba(screen.ink, opacity * (0.9 if screen.dark else 0.7)), "width": SELECTED_WIDTH + 1.6}
    canvas.add_paths("outline", [ride | outline for ride in rides], pickable=False)
    canvas.add_paths("selected", rides)
    walks = [leg.stations for leg in route.itinerary.legs if leg.line == walk]
    canvas.add_paths("walks", [canvas.path(hop, rgba(screen.ink, opacity), 2.5, tip) for hop in walks], dashed=True)
    canvas.keep_clear(route.itinerary.stations, SELECTED_WIDTH + 1.6)
    canvas.name_first(route.itinerary.stations)


def add_fastest(canvas: Canvas, route: Route) -> None:
    """A band that is wider than any ribbon, to go beneath it."""
    words = f"Exact fastest · {route.minutes:.1f} min"
    band = canvas.path(route.itinerary.stations, rgba(FASTEST, 0.36), 1.5, "\n".join([words, *route.directions()]))
    canvas.add(Layer("paths", "fastest", [band], ribbon.FULL))
    canvas.keys.append(Key(words, blend(canvas.screen.paper, FASTEST, 0.36), 11))


def add_marks(canvas: Canvas, journey: Journey, route: Route | None, label_changes: bool = True) -> None:
    """The ends, changes and waypoints, and the disruptions that are drawn over the routes."""
    ink, paper, name = rgba(canvas.screen.ink), rgba(canvas.screen.paper), canvas.topology.name
    add_closures(canvas, journey.disruptions)
    changes = changes_of(route) if route else []
    dots = [canvas.dot(station, 0.8, paper, paper) for station in (route.itinerary.stations if route else ())]
    dots += [canvas.dot(station, 5.2, paper, ink) for station in (*changes, *journey.via)]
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


def _tip(outcome: Outcome, rank: int) -> str:
    return route_tip(outcome.route, rank) if outcome.route else outcome_summary(outcome, rank)


def _share(probability: float) -> str:
    return percent(round(probability, 9) or probability).replace(".0%", "%")

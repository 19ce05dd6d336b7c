"""A beam as a table, a sentence and a download."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tubeulator.network.schema import Station
from tubeulator.network.topology import Topology
from tubeulator.routing.track import shared_track
from tubeulator.search.fates import IMPOSSIBLE, STUCK, UNFINISHED, Ending, leaves
from tubeulator.search.growth import Growth
from tubeulator.search.route import Route
from tubeulator.search.words import lines_ridden, route_names, route_summary, slowness_words
from tubeulator.text.wording import counted, percent

BEAM_COLUMNS = (
    *("rank", "probability", "minutes", "minutes_lost", "changes"),
    *("reference", "rank_in_other_beam", "lines", "stations"),
)
COMPARED = 20  # rows of each beam
NOTICEABLE = 0.005  # of the probability


class Outcome(NamedTuple):
    """A row of a beam: a route, or a hypothesis that is shown although it gave none."""

    stations: tuple[int, ...]
    probability: float | None
    route: Route | None
    fault: str = ""  # why it is no route
    nodes: tuple[int, ...] = ()  # in the trace, if it is no route

    @classmethod
    def of(cls, route: "Route | Outcome") -> "Outcome":
        return route if isinstance(route, Outcome) else cls(route.itinerary.stations, route.probability, route)


def outcomes(growth: Growth, routes: list[Route], width: int) -> list[Outcome]:
    """The routes and, among them, the impossible arrivals. With no arrival at all, where the hypotheses ended."""
    if routes and growth.rules.is_whole:
        return list(map(Outcome.of, routes))
    name, ends = growth.rules.topology.name, leaves(growth, routes)
    shown = [end for end in ends if end.rank or (end.fate == IMPOSSIBLE and end.path[-1] in growth.trace.dropped)]

    def fault(end: Ending) -> str:
        jumps = growth.jumps(end.stations)
        first = f"{name(jumps[0][0])} to {name(jumps[0][1])}" if jumps else ""
        if end.fate == IMPOSSIBLE:
            return f"Impossible: jumps from {first}" + (f", and {len(jumps) - 1} more" if jumps[1:] else "")
        where = {STUCK: "Dead end at", UNFINISHED: "Never arrives: last at"}.get(end.fate, "Cannot be ridden to")
        return f"{where} {name(end.stations[-1])}" + (f", after {counted(len(jumps), 'jump')}" if jumps else "")

    return [
        Outcome.of(routes[end.rank - 1])
        if end.rank
        else Outcome(end.stations, end.probability, None, fault(end), end.path)
        for end in (shown or ends)[:width]
    ]


def outcome_summary(outcome: Outcome, rank: int) -> str:
    if outcome.route:
        return route_summary(outcome.route, rank)
    return f"#{rank} · {percent(outcome.probability or 0)} · {outcome.fault}"


def outcome_names(shown: Sequence[Outcome]) -> list[str]:
    """A route's lines, with what tells it from others on the same lines; or why it is no route."""
    names = iter(route_names([outcome.route for outcome in shown if outcome.route]))
    return [next(names) if outcome.route else outcome.fault for outcome in shown]


def beam_table(
    routes: Sequence[Route | Outcome], references: list[Route], other: Sequence[Route | Outcome]
) -> pd.DataFrame:
    whole_numbers = {"changes": "Int64", "rank_in_other_beam": "Int64"}
    rows = beam_rows(routes, references, other)
    columns = [*BEAM_COLUMNS, "draws"] if rows and "draws" in rows[0] else BEAM_COLUMNS
    return pd.DataFrame(rows, columns=columns).astype(whole_numbers)


def beam_rows(
    routes: Sequence[Route | Outcome], references: list[Route], other: Sequence[Route | Outcome]
) -> list[dict[str, Any]]:
    ours, theirs = (list(map(Outcome.of, beam)) for beam in (routes, other))
    wanted, name = {route.itinerary.stations for route in references}, references[0].topology.name
    is_sampled = any(outcome.route and outcome.route.draws for outcome in ours)
    other_rank = {outcome.stations: rank for rank, outcome in enumerate(theirs, 1)}
    return [
        {
            "rank": rank,
            "probability": np.nan if probability is None else probability,
            "minutes": route.minutes if route else np.nan,
            "minutes_lost": round(route.minutes - references[0].minutes, 2) if route else np.nan,
            "changes": route and route.changes,
            "reference": stations in wanted,
            "rank_in_other_beam": other_rank.get(stations),
            "lines": words,
            "stations": " › ".join(map(name, stations)),
        }
        | ({"draws": route and route.draws} if is_sampled else {})
        for rank, ((stations, probability, route, *_), words) in enumerate(zip(ours, outcome_names(ours)), 1)
    ]


def headline(
    names: tuple[str, str],
    left: Outcome,
    right: Outcome,
    fastest: float | None = None,
    may_be_slow: tuple[bool, bool] = (False, False),
) -> str:
    """`agreement`, unless a first choice is no route. If one is slow and neither is `fastest`, it adds that time.

    A model that was taught a cost `may_be_slow`.
    """
    names = _closed(names[0]), _closed(names[1])
    if left.route and right.route:
        words = agreement(names, left.route, right.route)
    else:
        words = " ".join(
            f"{name} takes {first.route.minutes:.1f} minutes."
            if first.route
            else f"{name} fails ({first.fault[0].lower()}{first.fault[1:]})."
            for name, first in zip(names, (left, right))
        )
    minutes = [first.route.minutes for first in (left, right) if first.route]
    judged = [first.route.minutes for first, excused in zip((left, right), may_be_slow) if first.route and not excused]
    slow = fastest and fastest not in minutes and any(slowness_words(each, fastest) for each in judged)
    return f"{words} The fastest route takes only {fastest:.1f}." if slow else words


class Parting(NamedTuple):
    """Where two beams, having come the same way, give the next step the most different shares."""

    way: tuple[int, ...]  # so far
    onward: int
    shares: tuple[float, float]  # of each beam

    @property
    def is_noticeable(self) -> bool:
        return abs(self.shares[0] - self.shares[1]) >= NOTICEABLE


def parting(left: Sequence[Outcome], right: Sequence[Outcome]) -> Parting | None:
    """Where their first rows part, if they do. Otherwise None unless both have probabilities."""
    shares: dict[tuple[int, ...], list[float]] = defaultdict(lambda: [0.0, 0.0])
    for side, beam in enumerate((left, right)):
        for outcome in beam[:COMPARED]:
            for end in range(1, len(outcome.stations) + 1):
                shares[outcome.stations[:end]][side] += outcome.probability or 0
    if fork := next((i for i, (a, b) in enumerate(zip(left[0].stations, right[0].stations)) if a != b), 0):
        way = left[0].stations[: fork + 1]
    elif None in (left[0].probability, right[0].probability):
        return None
    else:

        def new_gap(way: tuple[int, ...]) -> tuple[bool, float, bool]:
            """That which opens at this step. Of a fork's two ways, the one off the first route is the news."""
            before, now = shares[way[:-1]], shares[way]
            gap = min(before) * abs(now[0] / before[0] - now[1] / before[1]) if min(before) else 0
            return abs(now[0] - now[1]) >= NOTICEABLE, round(gap, 3), way != left[0].stations[: len(way)]

        way = max([way for way in shares if len(way) > 1], key=new_gap)
    return Parting(way[:-1], way[-1], (shares[way][0], shares[way][1]))


def difference_words(names: tuple[str, str], first: Outcome, found: Parting, topology: Topology) -> str:
    """For two beams that agree on this `first` route."""
    ours, theirs = (percent(min(share, 1)) for share in found.shares)
    if not found.is_noticeable:
        return f"The beams are nearly the same, with {percent(first.probability or 0)} on that route."
    here, onward = topology.name(found.way[-1]), topology.name(found.onward)
    return (
        f"The beams part at {here}: {_closed(names[0])} sends {ours} on to {onward}, and {_closed(names[1])} {theirs}."
    )


def _closed(name: str) -> str:
    """“Hybrid, taught by passengers” needs a second comma inside a sentence."""
    return name + ("," if ", " in name and not name.endswith((",", ")")) else "")


def agreement(names: tuple[str, str], left: Route, right: Route) -> str:
    """One sentence on the two first choices."""
    ours, theirs, name = left.itinerary.stations, right.itinerary.stations, left.topology.name
    if ours == theirs:
        return f"{names[0]} and {names[1]} agree: {lines_ridden(left)}, {left.minutes:.1f} minutes."
    fork = next(i for i, (a, b) in enumerate(zip(ours, theirs)) if a != b)
    return (
        f"They part at {name(ours[fork - 1])}: {names[0]} goes on to {name(ours[fork])} ({left.minutes:.1f} minutes "
        f"in all), and {names[1]} to {name(theirs[fork])} ({right.minutes:.1f})."
    )


def beam_json(routes: Sequence[Route | Outcome], topology: Topology | None = None) -> str:
    """A row that is no route has its stations, its probability and its `fault`, and needs the `topology`."""
    rows = []
    for outcome in map(Outcome.of, routes):
        stations = [{"id": each.id, "name": each.name} for each in _stations(outcome, topology)]
        failure = {"stations": stations, "minutes": None, "changes": None, "probability": outcome.probability}
        rows.append(outcome.route.to_dict() if outcome.route else failure | {"fault": outcome.fault})
    return json.dumps(rows, indent=1)


def beam_geojson(routes: Sequence[Route | Outcome], topology: Topology | None = None) -> str:
    """As for `beam_json`."""
    features = []
    for rank, outcome in enumerate(map(Outcome.of, routes), 1):
        stations, route = _stations(outcome, topology), outcome.route
        points = [[station.lon, station.lat] for station in stations]
        kind, coordinates = ("LineString", points) if len(points) > 1 else ("Point", points[0])
        properties = {
            "rank": rank,
            "probability": outcome.probability,
            "minutes": route and route.minutes,
            "changes": route and route.changes,
            "lines": route and lines_ridden(route),
            "stations": [station.name for station in stations],
        }
        features.append(
            {
                "type": "Feature",
                "geometry": {"type": kind, "coordinates": coordinates},
                "properties": properties if route else properties | {"fault": outcome.fault},
            }
        )
    return json.dumps({"type": "FeatureCollection", "features": features})


def _stations(outcome: Outcome, topology: Topology | None) -> list[Station]:
    if outcome.route:
        return outcome.route.stations
    assert topology is not None
    return [topology.stations[station] for station in outcome.stations]


def diversity_words(diverse: Sequence[Route], plain: Sequence[Route]) -> str:
    """What a diverse beam bought, on the first three routes. Empty where either beam has too few."""
    if min(len(diverse), len(plain)) < 2:
        return ""
    count = min(3, len(diverse), len(plain))
    ours, theirs = (shared_track([route.itinerary.stations for route in routes[:count]]) for routes in (diverse, plain))
    return f"These first {count} routes share {ours:.0%} of their track. A plain beam's would share {theirs:.0%}."

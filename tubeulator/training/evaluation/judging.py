"""Comparing decoded routes with reference routes, pair by pair."""

import zlib
from collections import defaultdict
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tubeulator.cores import WORTH_SHARING, in_slices, on_every_core
from tubeulator.progress import Report, unreported
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.bulk import References
from tubeulator.routing.costs import CHANGE_SLOTS
from tubeulator.routing.disruptions import Disruptions
from tubeulator.routing.exact import reference_routes
from tubeulator.routing.journey import Journey
from tubeulator.routing.pricing import minutes_of
from tubeulator.routing.split import Splits
from tubeulator.training.evaluation.cases import Case, stored_disruptions

Routes = list[tuple[int, ...]]
PAIRS_AT_ONCE = 500  # between two reports of progress, and for each core


class Measured(NamedTuple):
    """Everything that a checkpoint stores about its test split."""

    summary: dict[str, Any]
    pairs: pd.DataFrame  # a row per pair
    stress: pd.DataFrame  # a row per case of the stress tests


def judge_routes(
    automaton: Automaton, references: References, greedy: list[Routes], beams: list[Routes]
) -> pd.DataFrame:
    """One row per pair. Routes that cannot be ridden do not count as routes."""
    rows, all_minutes = [], references.minutes
    for row, (origin, destination) in enumerate(references.pairs.tolist()):
        wanted = references.of(row)
        known = dict(zip(wanted, all_minutes[row].tolist()))
        fastest = known[wanted[0]]
        single, single_minutes = _first_rideable(automaton, [r for r in greedy[row] if r[-1] == destination], known)
        first, first_minutes = _first_rideable(automaton, beams[row], known)
        held = len(known.keys() & set(beams[row]))
        rows.append(
            {
                "origin": origin,
                "destination": destination,
                "length": len(wanted[0]),
                "changes": int(references.costs[row, 0] % CHANGE_SLOTS),
                "minutes": fastest,
                "greedy": single in known,
                "top1": first in known,
                "top1_within_1min": round(first_minutes - fastest, 2) <= 1,
                "any_in_beam": held > 0,
                "recall": held / len(wanted),
                "arrived": bool(first),
                "greedy_lost": round(single_minutes - fastest, 2),
                "top1_lost": round(first_minutes - fastest, 2),
                "greedy_wrong_turn": wrong_turn(greedy[row][0] if greedy[row] else (), wanted),
                "top1_wrong_turn": wrong_turn(first, wanted),
                "top1_route": zlib.crc32(repr(first).encode()),  # enough to tell whether two models agree
                "route": first,
                "fastest_route": wanted[0],
            }
        )
    return pd.DataFrame(rows)


def case_row(automaton: Automaton, case: Case, greedy: Routes, beam: Routes) -> dict[str, Any]:
    """One case of a stress test. `automaton` is under its disruptions."""
    test, journey, fastest = case
    lost = minutes_lost(automaton, case, beam)
    first = next(iter(lost), ())
    return {
        "test": test,
        "origin": journey.origin,
        "destination": journey.destination,
        "via": journey.via[0] if journey.via else -1,
        "disruptions": stored_disruptions(journey.disruptions),
        "length": len(fastest.stations),
        "minutes": fastest.minutes,
        "greedy_lost": min(minutes_lost(automaton, case, greedy).values(), default=np.nan),
        "top1_lost": lost.get(first, np.nan),
        "best_lost": min(lost.values(), default=np.nan),
        "top1_wrong_turn": wrong_turn(first, [fastest.stations]),
        "arrived": bool(first),
        "route": first,
        "fastest_route": fastest.stations,
    }


def minutes_lost(automaton: Automaton, case: Case, routes: Routes) -> dict[tuple[int, ...], float]:
    """By each route that can be ridden, in their order."""
    minutes = ((route, minutes_of(automaton, route)) for route in routes)
    return {route: round(each - case.fastest.minutes, 2) for route, each in minutes if each < np.inf}


def judge_exact(automaton: Automaton, references: References, report: Report = unreported) -> pd.DataFrame:
    """The exact router, one pair at a time, against the references found in bulk: a check of both."""
    journeys, routes = journeys_of(references, automaton.conditions.disruptions), list[Routes]()

    def search(rows: slice) -> list[Routes]:
        return [reference_routes(automaton, journey) for journey in journeys[rows]]

    for found in on_every_core(search, in_slices(len(journeys), PAIRS_AT_ONCE), len(journeys) >= WORTH_SHARING):
        routes += found
        report(len(routes) / len(journeys), f"Routing {len(journeys):,} journeys")
    return judge_routes(automaton, references, routes, routes)


def judge_exact_cases(automaton: Automaton, cases: list[Case]) -> pd.DataFrame:
    own = ((automaton.under(case.journey.disruptions), case, [case.fastest.stations]) for case in cases)
    return pd.DataFrame([case_row(disrupted, case, routes, routes) for disrupted, case, routes in own])


def journeys_of(references: References, disruptions: Disruptions = ()) -> list[Journey]:
    back = repeat(False) if references.doubles_back is None else references.doubles_back.tolist()
    return [Journey(a, b, references.via, may, disruptions) for (a, b), may in zip(references.pairs.tolist(), back)]


def _first_rideable(
    automaton: Automaton, routes: Routes, known: dict[tuple[int, ...], float]
) -> tuple[tuple[int, ...], float]:
    for route in routes:
        if route in known:
            return route, known[route]
        if (minutes := minutes_of(automaton, route)) < np.inf:
            return route, minutes
    return (), np.nan


def wrong_turn(route: tuple[int, ...], wanted: Routes) -> int:
    """The last station that the route shares with any reference route, or -1 if it has no wrong turn."""
    partings = [next((i for i, (a, b) in enumerate(zip(route, other)) if a != b), 0) for other in wanted]
    return route[max(partings) - 1] if all(partings) else -1


def share_inside_training(splits: Splits) -> float:
    """The share of test pairs whose fastest route occurs, whole, inside a training pair's reference route."""
    wanted = {splits.test.of(row)[0] for row in range(len(splits.test))}
    destinations = defaultdict(set)
    for route in wanted:
        destinations[route[0]].add(route[-1])
    for row in range(len(splits.train)):
        for route in splits.train.of(row):
            for start, origin in enumerate(route):
                for destination in destinations[origin].intersection(route[start:]):
                    wanted.discard(route[start : route.index(destination) + 1])
    return 1 - len(wanted) / len(splits.test)

"""Reference routes for many pairs that must all pass the same waypoints. No torch."""

import contextlib
from itertools import chain, islice

import numpy as np

from tubeulator.cores import WORTH_SHARING, in_slices, on_every_core
from tubeulator.errors import JourneyError
from tubeulator.progress import Report, unreported
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.bulk import PAD, References
from tubeulator.routing.exact import MAX_REFERENCES, Stations, costed_references, settle_doubling_back
from tubeulator.routing.journey import Journey

PAIRS_AT_ONCE = 50
SLOWER = 5  # than a model's search, for each pair

_Found = tuple[Journey, list[tuple[int, Stations]]]


def references_via(
    automaton: Automaton, pairs: np.ndarray, via: tuple[int, ...], limit: int | None, report: Report = unreported
) -> References:
    """Under the automaton's disruptions. A pair that has no route, or that ends at a waypoint, is passed over."""
    disruptions, pairs = automaton.conditions.disruptions, pairs[~np.isin(pairs, via).any(axis=1)]
    Journey(-1, -2, via, disruptions=disruptions).check(automaton.topology)

    def search(rows: slice) -> list[_Found]:
        found = []
        for origin, destination in pairs[rows].tolist():
            with contextlib.suppress(JourneyError):  # too tangled for the exact router to give the answer
                journey = settle_doubling_back(automaton, Journey(origin, destination, via, disruptions=disruptions))
                found.append((journey, costed_references(automaton, journey)))
        return [each for each in found if each[1]]

    wanted, found = min(limit or len(pairs), len(pairs)), list[_Found]()
    parts = on_every_core(
        search, in_slices(len(pairs), min(PAIRS_AT_ONCE, wanted or 1)), wanted * SLOWER >= WORTH_SHARING
    )
    for each in islice(chain.from_iterable(parts), wanted):
        report(len(found) / wanted, "Finding the fastest routes by the waypoints")
        found.append(each)
    if not found:
        raise JourneyError("No journey of this split can pass these waypoints, which leaves none to measure.")
    return _as_references(found, via)


def _as_references(found: list[_Found], via: tuple[int, ...]) -> References:
    longest = max(len(stations) for _, own in found for _, stations in own)
    routes = np.full((len(found), MAX_REFERENCES, longest), PAD, dtype=np.int16)
    costs = np.full((len(found), MAX_REFERENCES), np.inf)
    for row, (_, own) in enumerate(found):
        for rank, (cost, stations) in enumerate(own):
            routes[row, rank, : len(stations)], costs[row, rank] = stations, cost
    pairs = np.array([(journey.origin, journey.destination) for journey, _ in found])
    return References(pairs, routes, costs, via, np.array([journey.doubles_back for journey, _ in found]))

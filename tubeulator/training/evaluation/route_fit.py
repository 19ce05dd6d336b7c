"""How well a model accounts for a set of counted routes."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from tubeulator.models.checkpoints.manifest import RouteFit
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.exact import fastest_route
from tubeulator.routing.journey import Journey
from tubeulator.routing.track import track_in_common
from tubeulator.search.options import SearchOptions
from tubeulator.training.examples import RouteSet, Stations

if TYPE_CHECKING:
    from tubeulator.models.policy import Policy

SEARCH_FOR_LEGS = 20  # the same stations can be cut into legs in several ways


def route_fit(automaton: Automaton, policy: "Policy | None", routes: RouteSet, options: SearchOptions) -> RouteFit:
    """Means over journeys, so a route counts as often as it was taken. No policy stands for the exact router."""
    stations, pair_of, weights = routes.stations(), routes.pair_of, routes.weights
    firsts = _first_routes(automaton, policy, [Journey(*pair) for pair in routes.pairs.tolist()], options)
    is_first = np.array([route == firsts[pair] for route, pair in zip(stations, pair_of)])
    commonest = is_first & (weights == weights[routes.first[pair_of]])  # in a tie, either is
    journeys = np.bincount(pair_of, weights)
    shared = [track_in_common(route, firsts[pair]) for route, pair in zip(stations, pair_of)]
    fit = RouteFit(
        pairs=len(routes),
        routes=len(stations),
        journeys=float(weights.sum()),
        first_is_commonest=float(journeys[pair_of[commonest]].sum() / journeys.sum()),
        track_in_common=float(np.average(shared, weights=weights)),
        best_log_likelihood=float(np.average(np.log(weights / journeys[pair_of]), weights=weights)),
    )
    if policy is None:
        return fit
    scores = log_probabilities(policy, stations, options)
    possible = np.isfinite(scores)
    mean = float(np.average(scores[possible], weights=weights[possible])) if possible.any() else None
    return fit.model_copy(update={"log_likelihood": mean, "impossible": float(np.average(~possible, weights=weights))})


def log_probabilities(policy: "Policy", routes: Sequence[Stations], options: SearchOptions) -> np.ndarray:
    """What `Router.score` gives each route. Minus infinity where the mask or the model's tokens rule it out."""
    from tubeulator.search.beam import search_many

    width = 1 if policy.rules.heads == ("station",) else SEARCH_FOR_LEGS
    plain = replace(SearchOptions(width, options.temperature), mask=options.mask, rounds=options.rounds)
    beams = search_many(policy, [Journey(route[0], route[-1]) for route in routes], plain, routes)
    return np.array(
        [next((h.score for h in beam if h.stations == route), -math.inf) for beam, route in zip(beams, routes)]
    )


def _first_routes(
    automaton: Automaton, policy: "Policy | None", journeys: list[Journey], options: SearchOptions
) -> list[Stations]:
    if policy is None:
        return [found.stations if (found := fastest_route(automaton, journey)) else () for journey in journeys]
    from tubeulator.search.planner import first_routes

    return [first[0].stations if first else () for first in first_routes(policy, journeys, options)]

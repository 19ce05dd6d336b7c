"""How well a model accounts for a set of counted routes."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tubeulator.models.checkpoints.manifest import RouteFit
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.disruption_text import COLUMN, disruptions_text
from tubeulator.routing.exact import fastest_route
from tubeulator.routing.journey import Journey
from tubeulator.routing.track import track_in_common
from tubeulator.search.options import SearchOptions
from tubeulator.training.examples import RouteSet, Stations

if TYPE_CHECKING:
    from tubeulator.models.policy import Policy

SEARCH_FOR_LEGS = 20  # the same stations can be cut into legs in several ways


def route_fit(automaton: Automaton, policy: "Policy | None", routes: RouteSet, options: SearchOptions) -> RouteFit:
    return summarise_routes(route_outcomes(automaton, policy, routes, options))


def route_outcomes(
    automaton: Automaton, policy: "Policy | None", routes: RouteSet, options: SearchOptions
) -> pd.DataFrame:
    """A row for each route that was taken. No policy stands for the exact router."""
    stations, pair_of, weights = routes.stations(), routes.pair_of, routes.weights
    journeys = routes.journeys()
    firsts, own = _first_routes(automaton, policy, journeys, options), [journeys[pair] for pair in pair_of]
    words = [disruptions_text(automaton.topology, each.disruptions) for each in own] if routes.disruptions else None
    is_first = np.array([route == firsts[pair] for route, pair in zip(stations, pair_of)])
    commonest = is_first & (weights == weights[routes.first[pair_of]])  # in a tie, either is
    columns = {
        **({COLUMN: words} if words else {}),
        "journeys": weights,
        "share_of_pair": weights / np.bincount(pair_of, weights)[pair_of],
        "log_probability": log_probabilities(policy, own, stations, options) if policy else np.nan,
        "first_is_commonest": np.isin(pair_of, pair_of[commonest]),
        "track_in_common": [track_in_common(route, firsts[pair]) for route, pair in zip(stations, pair_of)],
        "taken_route": stations,
        "route": [firsts[pair] for pair in pair_of],
    }
    return pd.DataFrame(routes.pairs[pair_of], columns=["origin", "destination"]).assign(**columns)


def summarise_routes(table: pd.DataFrame) -> RouteFit:
    """Means over journeys, so a route counts as often as it was taken."""

    def mean(values: pd.Series) -> float:
        return float(np.average(values, weights=table["journeys"][values.index]))

    scores = table["log_probability"]
    return RouteFit(
        pairs=len(table[["origin", "destination"]].drop_duplicates()),
        routes=len(table),
        journeys=float(table["journeys"].sum()),
        first_is_commonest=mean(table["first_is_commonest"]),
        track_in_common=mean(table["track_in_common"]),
        best_log_likelihood=mean(np.log(table["share_of_pair"])),
        log_likelihood=mean(scores[scores > -np.inf]) if (scores > -np.inf).any() else None,
        impossible=mean(scores == -np.inf),
    )


def log_probabilities(
    policy: "Policy", journeys: Sequence[Journey], routes: Sequence[Stations], options: SearchOptions
) -> np.ndarray:
    """What `Router.score` gives each route. Minus infinity where the mask or the model's tokens rule it out."""
    from tubeulator.search.beam import search_many

    width = 1 if policy.rules.heads == ("station",) else SEARCH_FOR_LEGS
    plain = replace(
        SearchOptions(width, options.temperature), mask=options.mask, rounds=options.rounds, told=options.told
    )
    beams = search_many(policy, journeys, plain, routes)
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

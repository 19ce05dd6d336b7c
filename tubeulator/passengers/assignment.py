"""Sending a demand over the network: by route choice, by the fastest route, or by routes that another router gave."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import product

import numpy as np
from scipy.sparse import csr_array

from tubeulator.passengers.choice import RouteChoice
from tubeulator.passengers.demand import Demand
from tubeulator.passengers.links import links_of
from tubeulator.passengers.loads import Loads
from tubeulator.passengers.logit import Logit
from tubeulator.passengers.progress import Progress, unreported
from tubeulator.passengers.route_pricing import price_routes
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.disruptions import Disruptions
from tubeulator.routing.exact import Stations
from tubeulator.routing.matrix import fastest_trees
from tubeulator.routing.move_graph import MoveGraph


def chosen_loads(
    choice: RouteChoice, demand: Demand, disruptions: Disruptions = (), progress: Progress = unreported
) -> Loads:
    """Each pair's passengers spread over its routes, in the shares that route choice gives."""
    logit = choice.logit(disruptions, demand.places)
    links = links_of(demand.topology)
    link = links.of_moves(choice.automaton)[logit.graph.move]
    passengers = np.zeros(links.size)
    minutes = np.full(demand.journeys.shape, np.nan)
    destinations = demand.destinations
    done = 0
    for solution in logit.solutions(destinations):
        progress(done, len(destinations))
        done += len(solution.destinations)
        minutes[:, solution.destinations] = solution.minutes()
        passengers += np.bincount(link, solution.edge_loads(demand.journeys[:, solution.destinations]), links.size)

    def route_totals(values: np.ndarray) -> np.ndarray:
        totals = np.zeros(minutes.shape)
        for solution in logit.solutions(demand.destinations):
            totals[:, solution.destinations] = solution.totals(values[link])
        return totals

    return Loads(demand, disruptions, passengers, minutes, route_totals)


def chosen_minutes(logit: Logit) -> np.ndarray:
    """[places, places]: the minutes of `chosen_loads`, without the loads."""
    places = len(logit.graph.places)
    minutes = np.empty((places, places))
    for solution in logit.solutions(np.arange(places)):
        minutes[:, solution.destinations] = solution.minutes()
    return minutes


def fastest_loads(
    automaton: Automaton, demand: Demand, disruptions: Disruptions = (), progress: Progress = unreported
) -> Loads:
    """Everyone on the fastest route."""
    automaton = automaton.under(disruptions)
    graph = MoveGraph(automaton, demand.places)
    links = links_of(demand.topology)
    link = links.of_moves(automaton)[graph.move]
    passengers = np.zeros(links.size)
    minutes = np.empty(demand.journeys.shape)
    searched: dict[tuple[int, int], Stations] = {}
    for trees in fastest_trees(graph):
        progress(trees.destinations.item(0), len(demand.places))
        minutes[:, trees.destinations] = trees.minutes
        passengers += np.bincount(link, trees.edge_loads(demand.journeys[:, trees.destinations]), links.size)
        searched |= trees.searched
    pairs = tuple(np.array(list(searched), np.int64).reshape(-1, 2).T)
    _, uses = price_routes(automaton, list(searched.values()))
    passengers += demand.journeys[pairs] @ uses

    def route_totals(values: np.ndarray) -> np.ndarray:
        totals = np.hstack([trees.totals(values[link]) for trees in fastest_trees(graph)])
        totals[pairs] = uses @ values
        return totals

    return Loads(demand, disruptions, passengers, minutes, route_totals)


def route_loads(
    automaton: Automaton, demand: Demand, routes: Iterable[tuple[Sequence[int], float]], disruptions: Disruptions = ()
) -> Loads:
    """By any router, given as (stations, weight) for the demand's `station_pairs`, in any order.

    A pair's passengers share its routes in proportion to their weights. A route that cannot be ridden carries nobody,
    and a pair with no other is cut off. A place of several stations uses the one whose routes are quickest on average.
    """
    automaton = automaton.under(disruptions)
    weighted = [(stations, weight) for stations, weight in routes if weight > 0 and len(stations) > 1]
    route_minutes, uses = price_routes(automaton, [stations for stations, _ in weighted])
    ridden = np.flatnonzero(~np.isnan(route_minutes))
    weights = np.array([weight for _, weight in weighted], float)[ridden]
    size = automaton.topology.size
    ends = np.array([stations[0] * size + stations[-1] for stations, _ in weighted], int)[ridden]
    ends, pair = np.unique(ends, return_inverse=True)
    shares = csr_array((weights / np.bincount(pair, weights)[pair], (pair, ridden)), (len(ends), len(weighted)))
    pair_minutes = shares @ np.nan_to_num(route_minutes)

    already_there = MoveGraph(automaton, demand.places).already_there(np.arange(len(demand.places)))
    origin, destination, pair = _quickest_pairs(demand, np.divmod(ends, size), pair_minutes, already_there)
    minutes = np.where(already_there, 0, np.nan)
    minutes[origin, destination] = pair_minutes[pair]
    pair_uses = (shares @ uses)[pair]

    def route_totals(values: np.ndarray) -> np.ndarray:
        totals = np.zeros(minutes.shape)
        totals[origin, destination] = pair_uses @ values
        return totals

    return Loads(demand, disruptions, demand.journeys[origin, destination] @ pair_uses, minutes, route_totals)


def _quickest_pairs(
    demand: Demand, ends: tuple[np.ndarray, np.ndarray], minutes: np.ndarray, already_there: np.ndarray
) -> np.ndarray:
    """[3, pairs of places]: the origin, the destination, and which of these pairs of stations serves them best."""
    places_of = defaultdict(list)
    for i, place in enumerate(demand.places):
        for station in place:
            places_of[station].append(i)
    starts, stops = (stations.tolist() for stations in ends)
    best: dict[tuple[int, int], int] = {}
    for pair in np.argsort(minutes, kind="stable").tolist():
        for places in product(places_of[starts[pair]], places_of[stops[pair]]):
            best.setdefault(places, pair)
    return (
        np.array([(*places, pair) for places, pair in best.items() if not already_there[places]], int).reshape(-1, 3).T
    )

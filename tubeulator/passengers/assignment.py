"""Sending a demand over the network: by route choice, by the fastest route, or by routes that another router gave."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import product

import numpy as np
from scipy.sparse import csr_array

from tubeulator.passengers.choice import RouteChoice
from tubeulator.passengers.demand import Demand, even_demand
from tubeulator.passengers.loads import Loads
from tubeulator.passengers.logit import Solution
from tubeulator.passengers.route_pricing import price_routes
from tubeulator.progress import Progress, unreported
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.disruptions import Disruptions
from tubeulator.routing.matrix import Trees, fastest_trees, minutes_matrix
from tubeulator.routing.move_graph import MoveGraph


class ChosenLoads(Loads):
    """Each pair's passengers spread over its routes, in the shares that route choice gives.

    Each figure is solved for when it is first wanted.
    """

    def __init__(self, choice: RouteChoice, demand: Demand, disruptions: Disruptions = ()) -> None:
        super().__init__(choice.automaton.under(disruptions), demand)
        self.choice = choice
        self._log_sums = np.full(demand.journeys.shape, np.nan)  # noted while the loads are solved for

    @cached_property
    def moves(self) -> np.ndarray:  # type: ignore[override]
        return self.carry(self.demand.journeys)

    def solved(self, progress: Progress) -> "ChosenLoads":
        """With its loads worked out now."""
        self.moves = self.carry(self.demand.journeys, progress)
        return self

    @cached_property
    def minutes(self) -> np.ndarray:
        return self._by_pair(Solution.minutes)

    @cached_property
    def perceived_minutes(self) -> np.ndarray:
        """The logsum: what a pair's whole choice of routes is worth. Taking a route away never lowers it."""
        log_sums = self._log_sums if "moves" in vars(self) else self._by_pair(Solution.log_sums)
        return -log_sums / self.choice.sensitivity

    @cached_property
    def between_stations(self) -> np.ndarray:
        return ChosenLoads(self.choice, even_demand(self.topology), self.disruptions).perceived_minutes

    @cached_property
    def arrives(self) -> np.ndarray:
        return ~np.isnan(self.perceived_minutes)

    def at_sensitivity(self, sensitivity: float) -> "ChosenLoads":
        if sensitivity == self.choice.sensitivity:
            return self
        return ChosenLoads(self.choice.with_sensitivity(sensitivity), self.demand, self.disruptions)

    def carry(self, journeys: np.ndarray, progress: Progress = unreported) -> np.ndarray:
        passengers, done = np.zeros(len(self.link_of_move)), 0
        destinations = np.flatnonzero(journeys.any(axis=0))
        for solution in self._solutions(destinations):
            progress(done, len(destinations))
            done += len(solution.destinations)
            self._log_sums[:, solution.destinations] = solution.log_sums()
            by_edge = solution.edge_loads(journeys[:, solution.destinations])
            passengers += np.bincount(solution.graph.move, by_edge, len(passengers))
        return passengers

    def route_totals(self, values: np.ndarray) -> np.ndarray:
        return np.nan_to_num(self._by_pair(lambda solution: solution.totals(values[solution.graph.move])))

    def _solutions(self, destinations: np.ndarray) -> Iterator[Solution]:
        return self.choice.logit(self.disruptions, self.demand.places).solutions(destinations)

    def _by_pair(self, figure: Callable[[Solution], np.ndarray]) -> np.ndarray:
        figures = np.full(self.demand.journeys.shape, np.nan)
        for solution in self._solutions(self.demand.destinations):
            figures[:, solution.destinations] = figure(solution)
        return figures


class FastestLoads(Loads):
    """Everyone on the fastest route."""

    def __init__(
        self, automaton: Automaton, demand: Demand, disruptions: Disruptions = (), progress: Progress = unreported
    ) -> None:
        super().__init__(automaton.under(disruptions), demand)
        self._graph = MoveGraph(self.automaton, demand.places)
        self._minutes = np.empty(demand.journeys.shape)
        self.moves = np.zeros(len(self.link_of_move))
        for trees in fastest_trees(self._graph):
            progress(trees.destinations.item(0), len(demand.places))
            self._minutes[:, trees.destinations] = trees.minutes
            self.moves += self._on_trees(trees, demand.journeys)

    @property
    def minutes(self) -> np.ndarray:
        return self._minutes

    def carry(self, journeys: np.ndarray) -> np.ndarray:
        loads = (self._on_trees(trees, journeys) for trees in fastest_trees(self._graph))
        return sum(loads, np.zeros(len(self.moves)))

    def route_totals(self, values: np.ndarray) -> np.ndarray:
        totals = np.zeros(self.minutes.shape)
        for trees in fastest_trees(self._graph):
            totals[:, trees.destinations] = trees.totals(values[self._graph.move])
            pairs, uses = self._searched(trees)
            totals[pairs] = uses @ values
        return totals

    def _on_trees(self, trees: Trees, journeys: np.ndarray) -> np.ndarray:
        pairs, uses = self._searched(trees)
        by_edge = trees.edge_loads(journeys[:, trees.destinations])
        return np.bincount(self._graph.move, by_edge, len(self.moves)) + journeys[pairs] @ uses

    def _searched(self, trees: Trees) -> tuple[tuple[np.ndarray, ...], csr_array]:
        """The pairs whose route is in no tree, and the moves that each uses."""
        pairs = tuple(np.array(list(trees.searched), np.int64).reshape(-1, 2).T)
        return pairs, price_routes(self.automaton, list(trees.searched.values()))[1]


class ListedLoads(Loads):
    """By any router, given as (stations, weight) for the demand's `station_pairs`, in any order.

    A pair's passengers share its routes in proportion to their weights, and a route that cannot be ridden carries
    nobody. A place of several stations uses the one whose routes are quickest on average.
    """

    may_fail = True

    def __init__(
        self,
        automaton: Automaton,
        demand: Demand,
        routes: Iterable[tuple[Sequence[int], float]],
        disruptions: Disruptions = (),
    ) -> None:
        super().__init__(automaton.under(disruptions), demand)
        weighted = [(stations, weight) for stations, weight in routes if weight > 0 and len(stations) > 1]
        route_minutes, uses = price_routes(self.automaton, [stations for stations, _ in weighted])
        ridden = np.flatnonzero(~np.isnan(route_minutes))
        weights = np.array([weight for _, weight in weighted], float)[ridden]
        size = self.topology.size
        ends = np.array([stations[0] * size + stations[-1] for stations, _ in weighted], int)[ridden]
        ends, pair = np.unique(ends, return_inverse=True)
        shares = csr_array((weights / np.bincount(pair, weights)[pair], (pair, ridden)), (len(ends), len(weighted)))
        pair_minutes = shares @ np.nan_to_num(route_minutes)

        already_there = MoveGraph(self.automaton, demand.places).already_there(np.arange(len(demand.places)))
        origin, destination, pair = _quickest_pairs(demand, np.divmod(ends, size), pair_minutes, already_there)
        self._routed = origin, destination
        self._uses = (shares @ uses)[pair]  # [routed pairs, moves]
        self._minutes = np.where(already_there, 0, np.nan)
        self._minutes[self._routed] = pair_minutes[pair]
        self.moves = self.carry(demand.journeys)

    @property
    def minutes(self) -> np.ndarray:
        return self._minutes

    @cached_property
    def has_route(self) -> np.ndarray:
        return self.arrives | ~np.isnan(minutes_matrix(self.automaton, self.demand.places))

    def carry(self, journeys: np.ndarray) -> np.ndarray:
        return journeys[self._routed] @ self._uses

    def route_totals(self, values: np.ndarray) -> np.ndarray:
        totals = np.zeros(self.minutes.shape)
        totals[self._routed] = self._uses @ values
        return totals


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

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
from tubeulator.passengers.logit import Logit, Solution
from tubeulator.passengers.route_pricing import price_routes
from tubeulator.progress import Progress, unreported
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.disruptions import Disruptions
from tubeulator.routing.matrix import Trees, fastest_trees, minutes_matrix
from tubeulator.routing.move_graph import MoveGraph

KEPT_CELLS = 2_000_000  # nodes × destinations
FEW_PARTS, FEW_PLACES = 3, 500  # with more parts and fewer places, a dense product is quicker than a solve for each


class ChosenLoads(Loads):
    """Each pair's passengers spread over its routes, in the shares that route choice gives.

    Each figure is solved for when it is first wanted. `crowding` is [links]: the perceived minutes that it adds.
    """

    is_perceived = True

    def __init__(
        self, choice: RouteChoice, demand: Demand, disruptions: Disruptions = (), crowding: np.ndarray | None = None
    ) -> None:
        super().__init__(choice.automaton.under(disruptions), demand)
        self.choice, self.crowding = choice, crowding
        self._log_sums: np.ndarray | None = None  # noted while the loads are solved for
        self._uncrowded: ChosenLoads | None = None

    @cached_property
    def moves(self) -> np.ndarray:
        return self.solved().moves

    def solved(self, progress: Progress = unreported, solutions: Iterable[Solution] = ()) -> "ChosenLoads":
        """With its loads worked out now, perhaps from `solutions` that are at hand."""
        log_sums, moves, done = np.full(self.demand.journeys.shape, np.nan), np.zeros(len(self.link_of_move)), 0
        destinations = self.demand.destinations
        for solution in solutions or self.logit().solutions(destinations):
            progress(done, len(destinations))
            done += len(solution.destinations)
            log_sums[:, solution.destinations] = solution.log_sums()
            moves += self._carried([solution], self.demand.journeys)
        self.moves, self._log_sums = moves, log_sums
        return self

    def logit(self) -> Logit:
        graph, log_weights = self.choice.weighted(self.disruptions, self.demand.places)
        if self.crowding is not None:
            log_weights = log_weights - self.choice.sensitivity * self.crowding[self.link_of_move[graph.move]]
        return Logit(graph, log_weights)

    def crowded(self, minutes: np.ndarray) -> "ChosenLoads":
        loads = ChosenLoads(self.choice, self.demand, self.disruptions, minutes)
        loads._uncrowded = self
        return loads

    @cached_property
    def minutes(self) -> np.ndarray:
        return self._by_pair(Solution.minutes)

    @cached_property
    def perceived_minutes(self) -> np.ndarray:
        """The logsum: what a pair's whole choice of routes is worth. Without crowding, no loss of a route lowers it."""
        log_sums = self._by_pair(Solution.log_sums) if self._log_sums is None else self._log_sums
        return -log_sums / self.choice.sensitivity

    @property
    def crowding_minutes(self) -> np.ndarray:
        if self.crowding is None:
            return super().crowding_minutes
        plain = self._uncrowded or ChosenLoads(self.choice, self.demand, self.disruptions)
        return self.perceived_minutes - plain.perceived_minutes

    @cached_property
    def between_stations(self) -> np.ndarray:
        return ChosenLoads(self.choice, even_demand(self.topology), self.disruptions, self.crowding).perceived_minutes

    @cached_property
    def arrives(self) -> np.ndarray:
        return ~np.isnan(self.perceived_minutes)

    def at_sensitivity(self, sensitivity: float) -> "ChosenLoads":
        if sensitivity == self.choice.sensitivity:
            return self
        return ChosenLoads(self.choice.with_sensitivity(sensitivity), self.demand, self.disruptions, self.crowding)

    def carrying_each(self, demands: Iterable[Demand], count: int) -> Iterator[Loads]:
        """If its solutions are small enough to keep, they serve every part."""
        logit, destinations = self.logit(), self.demand.destinations
        if count == 1 or logit.graph.size * len(destinations) > KEPT_CELLS:
            yield from super().carrying_each(demands, count)
            return
        solutions = list(logit.solutions(destinations))
        self._log_sums = self._by_pair(Solution.log_sums, solutions)
        if count > FEW_PARTS and len(self.demand.places) <= FEW_PLACES:
            logit.solve_from_places()
        for demand in demands:
            loads = self.carrying(demand)
            loads.moves = self._carried(solutions, demand.journeys)
            yield loads

    def carry(self, journeys: np.ndarray) -> np.ndarray:
        return self._carried(self.logit().solutions(np.flatnonzero(journeys.any(axis=0))), journeys)

    def route_totals(self, values: np.ndarray) -> np.ndarray:
        return np.nan_to_num(self._by_pair(lambda solution: solution.totals(values[solution.graph.move])))

    def _carried(self, solutions: Iterable[Solution], journeys: np.ndarray) -> np.ndarray:
        moves = np.zeros(len(self.link_of_move))
        for each in solutions:
            moves += np.bincount(each.graph.move, each.edge_loads(journeys[:, each.destinations]), len(moves))
        return moves

    def _by_pair(self, figure: Callable[[Solution], np.ndarray], solutions: Iterable[Solution] = ()) -> np.ndarray:
        figures = np.full(self.demand.journeys.shape, np.nan)
        for solution in solutions or self.logit().solutions(self.demand.destinations):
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
        return sum(loads, np.zeros(len(self.link_of_move)))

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
        return np.bincount(self._graph.move, by_edge, len(self.link_of_move)) + journeys[pairs] @ uses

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

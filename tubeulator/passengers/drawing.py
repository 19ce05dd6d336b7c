"""Routes drawn at random from route choice, for a neural model to learn from."""

from collections import Counter

import numpy as np
import pandas as pd

from tubeulator.errors import ConfigError, JourneyError
from tubeulator.network.topology import Topology
from tubeulator.passengers.choice import RouteChoice
from tubeulator.passengers.demand import Demand, even_demand
from tubeulator.passengers.logit import Solution
from tubeulator.routing.disruptions import Disruptions
from tubeulator.routing.exact import Stations
from tubeulator.text.wording import JOINER, joined_stations

EVEN_SHARE = 1 / 6  # enough for a model to learn the journeys that hardly anyone makes
MAX_ROUTES = 10_000_000
MAX_TRIES = 20  # at a route that repeats no station, before the journey is given to another pair


def draw_routes(
    choice: RouteChoice,
    demand: Demand,
    count: int,
    seed: int = 0,
    even_share: float = 0.0,
    disruptions: Disruptions = (),
) -> Counter[Stations]:
    """`count` routes, each with how often it was drawn. All can be ridden, and none repeats a station.

    Pairs are drawn in proportion to the demand, but for `even_share` of them, for which every pair is alike.
    """
    if not isinstance(count, int | np.integer) or not 1 <= count <= MAX_ROUTES:
        raise ConfigError(f"The number of routes to draw is a whole number from 1 to {MAX_ROUTES:,}, not {count!r}.")
    if not 0 <= even_share <= 1:
        raise ConfigError(f"The share of routes spread evenly over pairs is from 0 to 1, not {even_share!r}.")
    random = np.random.default_rng(seed)
    evenly = round(count * even_share)
    routes = _draw(choice, demand, count - evenly, disruptions, random)
    if evenly:
        routes += _draw(choice, even_demand(demand.topology), evenly, disruptions, random)
    return routes


def routes_table(topology: Topology, routes: Counter[Stations]) -> pd.DataFrame:
    """`stations`, joined as `route-many` writes them, and `count`. The commonest is first."""
    names = [station.id if JOINER in station.name else station.name for station in topology.stations]
    rows = [
        (joined_stations(names[station] for station in stations), count) for stations, count in routes.most_common()
    ]
    return pd.DataFrame(rows, columns=["stations", "count"])


def _draw(
    choice: RouteChoice, demand: Demand, count: int, disruptions: Disruptions, random: np.random.Generator
) -> Counter[Stations]:
    """Pairs that turn out to have no route are struck out, and their draws made again among the rest."""
    logit = choice.logit(disruptions, demand.places)
    journeys = demand.journeys.copy()
    routes: Counter[Stations] = Counter()
    while missing := count - routes.total():
        if not journeys.any():
            raise JourneyError("No journey in the demand has a route, so there is none to draw.")
        wanted = np.zeros(journeys.shape, np.int32)
        pairs = np.flatnonzero(journeys)
        wanted.flat[pairs] = random.multinomial(missing, journeys.flat[pairs] / journeys.sum())
        for solution in logit.solutions(np.flatnonzero(wanted.any(axis=0))):
            journeys[:, solution.destinations] *= solution.travels
            draws = wanted[:, solution.destinations] * solution.travels
            origin, column = np.divmod(np.repeat(np.arange(draws.size), draws.ravel()), draws.shape[1])
            walker = _Walker(solution, random)
            for _ in range(MAX_TRIES):
                failed = walker.walk(origin, column, routes)
                origin = origin[failed]
                column = column[failed]
            journeys[origin, solution.destinations[column]] = 0
    return routes


class _Walker:
    """Takes each next edge in proportion to its weight times the weight to go after it."""

    def __init__(self, solution: Solution, random: np.random.Generator) -> None:
        self.graph = graph = solution.graph
        self.random = random
        to_go = solution.to_go.T
        onward = solution.logit.weights * to_go[:, graph.target]
        shares = np.divide(onward, to_go[:, graph.source], out=np.zeros(onward.shape), where=onward > 0)
        self.running_total = np.append(0, np.cumsum(shares))  # over [destinations, edges]
        self.is_end = graph.endings[solution.destinations].toarray()

    def walk(self, origin: np.ndarray, column: np.ndarray, routes: Counter[Stations]) -> np.ndarray:
        """Adds a route for each journey, but for those that it marks as failed for repeating a station."""
        failed = np.zeros(len(origin), dtype=bool)
        if not len(origin):
            return failed
        graph = self.graph
        edge = self._next_edges(origin, column)
        start = graph.automaton.graph.move_table.source[graph.move[edge]]
        walking = np.arange(len(origin))
        paths = start[:, None].astype(np.int16)
        while len(walking):
            node = graph.target[edge]
            station = graph.station[node].astype(np.int16)[:, None]
            repeats = (paths == station).any(axis=1)
            failed[walking[repeats]] = True
            paths = np.hstack([paths, station])
            arrived = self.is_end[column[walking], node] & ~repeats
            routes.update(map(tuple, paths[arrived].tolist()))
            goes_on = ~(arrived | repeats)
            walking = walking[goes_on]
            paths = paths[goes_on]
            edge = self._next_edges(node[goes_on], column[walking])
        return failed

    def _next_edges(self, node: np.ndarray, column: np.ndarray) -> np.ndarray:
        row_start = column * len(self.graph.move)
        low = self.running_total[row_start + self.graph.first_edge[node]]
        high = self.running_total[row_start + self.graph.first_edge[node + 1]]
        point = np.minimum(self.random.uniform(low, high), np.nextafter(high, 0))
        return self.running_total.searchsorted(point, side="right") - 1 - row_start

"""The likeliest route from some origins to every station, without a search for each pair.

A route is a sequence of stations, and its weight is the sum over its readings (see `following`). All routes from an
origin grow together, a station at a time. One is dropped once its readings, each as a share of the best weight seen at
its node, add up to under 1: whatever way it went on, one of those best routes would then outweigh it.
"""

import numpy as np

from tubeulator.routing.costs import costs_minutes
from tubeulator.routing.move_graph import MoveGraph, ranges

# A search shares out again what its mask forbids, so it may order two routes otherwise if their log weights are close.
CLOSE = 0.03


def likeliest_minutes(graph: MoveGraph, log_weights: np.ndarray, origins: np.ndarray) -> np.ndarray:
    """[origins, stations]. NaN with no route, and where the likeliest has a close rival or repeats a station."""
    stations, degree = len(graph.places), np.diff(graph.first_edge)
    ends_here = graph.endings.sum(axis=0) > 0
    best = np.full(len(origins) * graph.size, -np.inf)
    # Of each route:
    origin, repeats = np.arange(len(origins)), np.zeros(len(origins), bool)
    visited = np.packbits(origins[:, None] == np.arange(stations), axis=1, bitorder="little")
    # Of each reading:
    route, node, weight, cost = origin, origins, np.zeros(len(origins)), np.zeros(len(origins))
    arrivals = []
    while len(route):
        reading, edge = ranges(graph.first_edge[node], degree[node])
        keys = (route[reading] * stations + graph.station[graph.target[edge]]) * graph.size + graph.target[edge]
        keys, weight, cost = _merged(keys, weight[reading] + log_weights[edge], cost[reading] + graph.cost[edge])
        longer, node = np.divmod(keys, graph.size)
        is_first = np.diff(longer, prepend=-1) > 0
        route, (parent, station) = np.cumsum(is_first) - 1, np.divmod(longer[is_first], stations)

        cell = origin[parent[route]] * graph.size + node
        np.maximum.at(best, cell, weight)
        kept = np.bincount(route, np.exp(weight - best[cell])) > np.exp(-CLOSE)
        route, node, weight, cost = (each[kept[route]] for each in (np.cumsum(kept)[route] - 1, node, weight, cost))
        parent, station = parent[kept], station[kept]

        origin, visited = origin[parent], visited[parent]
        byte, bit = (np.arange(len(parent)), station // 8), (1 << station % 8).astype(np.uint8)
        repeats = repeats[parent] | (visited[byte] & bit > 0)
        visited[byte] |= bit
        ending, total, least = _merged(*(each[ends_here[node]] for each in (route, weight, cost)))
        arrivals.append((origin[ending] * stations + station[ending], total, np.where(repeats[ending], np.nan, least)))
    pair, weight, cost = map(np.concatenate, zip(*arrivals))
    return _clear_winners(pair, weight, cost, len(origins) * stations).reshape(-1, stations)


def _merged(keys: np.ndarray, weights: np.ndarray, costs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct keys in order, each with the log of its summed weight, and its least cost."""
    order = keys.argsort(kind="stable")
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    return keys[order[starts]], np.logaddexp.reduceat(weights[order], starts), np.minimum.reduceat(costs[order], starts)


def _clear_winners(pair: np.ndarray, weight: np.ndarray, cost: np.ndarray, pairs: int) -> np.ndarray:
    heaviest, minutes = np.full(pairs, -np.inf), np.full(pairs, np.nan)
    np.maximum.at(heaviest, pair, weight)
    close = weight > heaviest[pair] - CLOSE
    wins = close & (np.bincount(pair[close], minlength=pairs)[pair] == 1) & ~np.isnan(cost)
    minutes[pair[wins]] = costs_minutes(cost[wins])
    return minutes

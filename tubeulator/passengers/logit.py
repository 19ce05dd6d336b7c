"""The recursive logit (Fosgerau, Frejinger and Karlström, 2013) on a graph of moves.

A route's weight is the product of its edges' weights, and its share is in proportion. With M the edges' weights,
a node's weight to go, the sum over every route from it, solves (I − M) z = endings. So one factorisation of I − M
serves every destination, and one more solve, transposed, sends the demand along.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from threading import Lock

import numpy as np
from scipy.sparse import csr_array, eye_array
from scipy.sparse.linalg import SuperLU, splu
from threadpoolctl import ThreadpoolController

from tubeulator.routing.move_graph import MoveGraph

SMALLEST_WEIGHT, LARGEST_WEIGHT = 1e-250, 1e40  # a load holds one weight over another, which must fit in a float
LOG_MIDDLE_WEIGHT = np.log(SMALLEST_WEIGHT * LARGEST_WEIGHT) / 2
MAX_LOOP_WEIGHT = 0.1  # through any one node
MAX_LOOP_WEIGHT_PER_STATION = 0.002  # of all loops together
CELLS_IN_CACHE = 30_000
NODES_AT_ONCE = 64
LEAST_COST = 1e-9
MAX_EXPONENT = 700  # of e, in a float

_thread_pools = cache(ThreadpoolController)
_limiting_threads = Lock()  # the limit is the whole process's, so solves that overlapped would restore each other's


@contextmanager
def one_thread() -> Iterator[None]:
    """The dense blocks are small. BLAS's threads gain nothing on them, and lose fivefold if a core is busy."""
    with _limiting_threads, _thread_pools().limit(limits=1, user_api="blas"):
        yield


class Logit:
    """`log_weights` is [edges]. Weights to go are held times exp(`scale`) [nodes], which changes no share."""

    def __init__(self, graph: MoveGraph, log_weights: np.ndarray, scale: np.ndarray | None = None) -> None:
        self.graph = graph
        self.log_weights = log_weights
        self.scale = np.zeros(graph.size) if scale is None else scale
        self.weights = np.exp(log_weights + self.scale[graph.source] - self.scale[graph.target])
        self.from_places: np.ndarray | None = None

    @cached_property
    def factors(self) -> SuperLU:
        """SuperLU leaks unless the thread that made it frees it, so nothing that outlives a call may hold a logit."""
        # Pivoting on the diagonal subtracts nothing off it, so the smallest weights keep all their digits.
        system = (eye_array(self.graph.size) - self.graph.matrix(self.weights)).tocsc()
        return splu(system, "MMD_AT_PLUS_A", diag_pivot_thresh=0, relax=1, options={"SymmetricMode": True})

    def solve(self, right: np.ndarray, transposed: bool = False) -> np.ndarray:
        with one_thread():
            return np.ascontiguousarray(self.factors.solve(right, "T" if transposed else "N"))

    def solve_from_places(self) -> None:
        """Keep the weight from each place to each node, so that sending any demand is a product and not a solve."""
        self.from_places = np.empty((self.graph.size, len(self.graph.places)))
        for some, weights in self.weights_into(np.arange(len(self.graph.places)), backwards=True):
            self.from_places[:, some] = weights

    def weights_into(self, nodes: np.ndarray, backwards: bool = False) -> Iterator[tuple[slice, np.ndarray]]:
        """For a few of these nodes at a time: [all nodes, those], the weight of the ways to each, or else from it."""
        for some in (slice(start, start + NODES_AT_ONCE) for start in range(0, len(nodes), NODES_AT_ONCE)):
            marks = np.zeros((self.graph.size, len(nodes[some])), order="F")
            marks[nodes[some], np.arange(marks.shape[1])] = 1
            yield some, self.solve(marks, backwards)

    def loops_are_rare(self, leeway: float = 1) -> bool:
        """Each pivot is 1 less the weight of some loops through its node. At 0 or below, the sum of routes diverges."""
        try:
            loops = (1 - self.factors.U.diagonal()) / leeway
        except RuntimeError:  # a pivot of exactly 0
            return False
        allowed = MAX_LOOP_WEIGHT_PER_STATION * self.graph.automaton.topology.old_size
        return bool(loops.max() < MAX_LOOP_WEIGHT and loops.sum() < allowed)

    def solutions(self, destinations: np.ndarray) -> Iterator["Solution"]:
        """For these places, some at a time and in any order.

        Journeys of many hours underflow. Those are solved again, scaled by the cost to go to one of their
        destinations. That puts its weights in the middle of the range, so it serves the destinations near it too.
        """
        for pending in self.graph.chunks(destinations):
            logit = self
            while len(pending):
                to_go = logit._weights_to_go(pending)
                sound = logit._in_range(to_go)
                sound[0] |= logit is not self
                if sound.any():
                    yield Solution(logit, pending[sound], to_go if sound.all() else to_go[:, sound])
                if len(pending := pending[~sound]):
                    logit = self._scaled_for(self.graph.endings[pending[:1]].indices, LOG_MIDDLE_WEIGHT)

    def log_to_go(self, log_endings: np.ndarray) -> np.ndarray:
        """[nodes], where stopping at each node has a weight of its own."""
        if not len(ends := np.flatnonzero(log_endings > -np.inf)):
            return log_endings
        scaled = self._scaled_for(ends)
        with np.errstate(divide="ignore"):
            to_go = np.log(scaled.solve(np.exp(log_endings - log_endings.max())))
        return to_go - scaled.scale + log_endings.max()

    def _weights_to_go(self, destinations: np.ndarray) -> np.ndarray:
        column, node = self.graph.endings[destinations].nonzero()
        endings = np.zeros((self.graph.size, len(destinations)), order="F")
        endings[node, column] = np.exp(np.where(self.scale[node] < MAX_EXPONENT, self.scale[node], np.inf))
        return self.solve(endings)

    def _in_range(self, to_go: np.ndarray) -> np.ndarray:
        """[destinations]. A weight has underflowed if it is next to nothing although it leads to one that is not."""
        has_weight = to_go > SMALLEST_WEIGHT
        leads_to_weight = self.graph.matrix(np.ones(len(self.weights), np.float32)) @ has_weight.astype(np.float32) > 0
        return ~(leads_to_weight & ~has_weight).any(axis=0) & (to_go < LARGEST_WEIGHT).all(axis=0)

    def _scaled_for(self, ends: np.ndarray, log_weight: float = 0) -> "Logit":
        # Boarding a very frequent line can have a weight over 1, and a rough scale serves as well as the true one.
        endings = csr_array((np.ones(len(ends)), (np.zeros_like(ends), ends)), (1, self.graph.size))
        (costs,) = self.graph.costs_to_go(np.maximum(-self.log_weights, LEAST_COST), endings)(np.zeros(1, int))
        reaches = np.isfinite(costs)
        return Logit(self.graph, self.log_weights, log_weight + np.where(reaches, costs, costs[reaches].max()))


class Solution:
    """Towards some destinations. `to_go` is [nodes, destinations], and `journeys` [places, destinations]."""

    def __init__(self, logit: Logit, destinations: np.ndarray, to_go: np.ndarray) -> None:
        self.logit = logit
        self.graph = graph = logit.graph
        self.destinations = destinations
        self.to_go = to_go
        self.already_there = graph.already_there(destinations)
        self.travels = (to_go[: len(graph.places)] > 0) & ~self.already_there  # [places, destinations]

    def minutes(self) -> np.ndarray:
        """[places, destinations]: the timetable's, averaged over a pair's passengers. NaN where there is no route."""
        return np.where(self.travels | self.already_there, self.totals(self.graph.minutes), np.nan)

    def log_sums(self) -> np.ndarray:
        """[places, destinations]: the log of the weight of all a pair's routes. NaN where there is none."""
        starts = len(self.graph.places)
        logs = np.log(self.to_go[:starts], out=np.full(self.travels.shape, np.nan), where=self.travels)
        return np.where(self.already_there, 0, logs - self.logit.scale[:starts, None])

    def totals(self, values: np.ndarray) -> np.ndarray:
        """[places, destinations]: the sum of `values` [edges] along a route, averaged over a pair's passengers."""
        return self._per_route(self._to_go_slope(values)[: len(self.graph.places)])

    def edge_loads(self, journeys: np.ndarray) -> np.ndarray:
        """[edges]: the weight that reaches an edge, times its own, times the weight to go after it."""
        return self._across(self._spread(self._per_route(journeys)), self.to_go)

    def edge_loads_slope(self, journeys: np.ndarray, direction: np.ndarray) -> np.ndarray:
        """[edges]: how `edge_loads` changes as the log weights move in a direction.

        Loads are the gradient of the journeys' log weights to go, so their Jacobian is symmetric, and this is also
        the gradient of `direction @ edge_loads`.
        """
        starts = self._per_route(journeys)
        so_far = self._spread(starts)
        to_go_slope = self._to_go_slope(direction)
        starts_slope = -starts * self._per_route(to_go_slope[: len(starts)])
        so_far_slope = self._spread(starts_slope, self.graph.matrix(self.logit.weights * direction).T @ so_far)
        own = direction * self._across(so_far, self.to_go)
        return own + self._across(so_far_slope, self.to_go) + self._across(so_far, to_go_slope)

    def _per_route(self, amounts: np.ndarray) -> np.ndarray:
        return np.divide(amounts, self.to_go[: len(amounts)], out=np.zeros(amounts.shape), where=self.travels)

    def _to_go_slope(self, direction: np.ndarray) -> np.ndarray:
        return self.logit.solve(self.graph.matrix(self.logit.weights * direction) @ self.to_go)

    def _spread(self, starts: np.ndarray, entering: np.ndarray | None = None) -> np.ndarray:
        """[nodes, destinations]: the weight that reaches each node."""
        if entering is None and self.logit.from_places is not None:
            with one_thread():
                return self.logit.from_places @ starts
        entering = np.zeros(self.to_go.shape) if entering is None else entering
        entering[: len(starts)] += starts
        return self.logit.solve(entering, transposed=True)

    def _across(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        source, target, sums = self.graph.source, self.graph.target, np.empty(len(self.graph.source))
        at_once = max(1, CELLS_IN_CACHE // before.shape[1])
        for edges in (slice(start, start + at_once) for start in range(0, len(sums), at_once)):
            np.vecdot(before.take(source[edges], axis=0), after.take(target[edges], axis=0), out=sums[edges])
        return self.logit.weights * sums

"""Keeping a path from passing a station twice, in a search that knows only where it is.

Where nobody can change, as at a shut junction, riding through and looping back looks like a way to change there.
A guard rules that out: each state is copied for every set of guarded stations that may lie behind it. To keep the
copies few, a guard has a *reach*, the cost of the longest loop that it bars, and is forgotten further away than that.
Reaches grow until no cheapest path has such a loop (the ng-routes of Baldacci, Mingozzi and Roberti, 2011).
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, dijkstra

from tubeulator.errors import JourneyError
from tubeulator.routing.states import StateGraph

NO_NODE = -1
FEW_GUARDS = 3  # so many bar every loop at little cost
MAX_NODES = 1_500_000
GROWTH = 1.1  # beyond the loop that was found, since those a little longer would tempt next


class TooManyLoops(JourneyError):
    def __init__(self) -> None:
        super().__init__(
            "The search is too large, because routes could loop through these shut stations in too many ways. Shut "
            "fewer stations, or avoid some instead."
        )


class GuardedStates:
    """Node i is state i with no other guarded station behind it. The rest are copies that can be reached from those.

    `costs` is [edges] of the state graph, infinite for those that may not be used. `reach` is by guarded station.
    """

    def __init__(
        self, graph: StateGraph, costs: np.ndarray, reach: Mapping[int, float], max_nodes: int = MAX_NODES
    ) -> None:
        self.graph, self._costs, self.reach = graph, costs, dict(reach)
        self.edge = np.flatnonzero(np.isfinite(costs))  # each edge's original. They are sorted by source
        self.source, self.target = graph.sources[self.edge], graph.targets[self.edge]
        self.state = np.arange(len(graph.states))  # [nodes]
        self.bits = {station: 1 << number for number, station in enumerate(reach)}
        if reach:
            self._copy_states(max_nodes)
        self.size = len(self.state)
        self.bars_every_loop = min(reach.values(), default=np.inf) == np.inf

    def nodes(self, behind: np.ndarray, states: np.ndarray) -> np.ndarray:
        """For these states, with those guarded stations passed (as bits). NO_NODE if no path does that."""
        if not self.reach:
            return states
        keys = zip(behind.tolist(), states.tolist())
        return np.array([self._numbers.get((bits & self._near[state], state), NO_NODE) for bits, state in keys], int)

    def moves(self, usable: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The edges as the moves that make them, of those that `usable` marks: each move, its source and its target."""
        of_edge = self.graph.moves_of_edge[self.edge]
        edge = np.repeat(np.arange(len(self.edge)), np.diff(of_edge.indptr))
        kept = usable[of_edge.indices]
        return of_edge.indices[kept].astype(int), self.source[edge[kept]], self.target[edge[kept]]

    def costs_to_go(self, endings: np.ndarray, usable: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """[nodes]: the least cost to stop, and the next node on the way, which is negative at the end.

        `endings` is the cost of stopping in each state, and `usable` says which states may be entered.
        Every query under a new disruption runs this, so unlike `MoveGraph.costs_to_go` it lays its matrix out once.
        """
        edges, columns, row_starts = self._backwards
        costs = self._costs if usable is None else np.where(usable[self.graph.targets], self._costs, np.inf)
        # Backwards from one extra node, whose edges weigh one more than the endings, as zero would mean "no edge".
        weights = np.concatenate([costs[edges], endings[self.state] + 1])
        matrix = csr_array((weights, columns, row_starts), (self.size + 1, self.size + 1))
        to_go, ahead = dijkstra(matrix, indices=self.size, return_predecessors=True)
        return to_go[:-1] - 1, np.where(ahead[:-1] == self.size, NO_NODE, ahead[:-1])

    def tightened(
        self, endings: Sequence[np.ndarray], starts: np.ndarray, usable: np.ndarray | None = None
    ) -> "GuardedStates":
        """With reaches so long that no cheapest path from `starts` to any of `endings` passes a guard twice."""
        guarded = self
        while len(endings) and not guarded.bars_every_loop:
            loops = [guarded._loops(starts, *guarded.costs_to_go(row, usable)) for row in endings]
            endings = [row for row, found in zip(endings, loops) if found]  # the rest can only keep their paths
            if longer := {station: GROWTH * cost for cost, station in sorted(chain(*loops))}:
                guarded = GuardedStates(self.graph, self._costs, guarded.reach | longer)
        return guarded

    def widened(self, reach: float, most_copies: int) -> "GuardedStates":
        """With no reach shorter than this. Raises `TooManyLoops` if that adds more than `most_copies` nodes."""
        wider = {station: max(own, reach) for station, own in self.reach.items()}
        return self if wider == self.reach else GuardedStates(self.graph, self._costs, wider, self.size + most_copies)

    def _loops(self, starts: np.ndarray, to_go: np.ndarray, ahead: np.ndarray) -> set[tuple[float, int]]:
        """The cost of each loop on the paths from `starts`, with the guarded station that it passes twice."""
        loops = set()
        passed: dict[int, dict[int, float]] = {NO_NODE: {}}  # by node: the guards on its path, at their costs to go
        for node in starts.tolist():
            path = []
            while node not in passed and to_go.item(node) < np.inf:
                path.append(node)
                node = ahead.item(node)
            later = passed.get(node, {})
            for node in reversed(path):
                if (station := self.graph.station.item(self.state.item(node))) in self.reach:
                    if station in later:
                        loops.add((to_go.item(node) - later[station], station))
                    later = later | {station: to_go.item(node)}
                passed[node] = later
        return loops

    @cached_property
    def _backwards(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The edges by target; and as CSR, with a last row that leads to every node."""
        order = np.argsort(
            self.target.astype(np.min_scalar_type(self.size)), kind="stable"
        )  # small types sort by radix
        columns = np.concatenate([self.source[order], np.arange(self.size)])
        row_starts = np.append(self.target[order].searchsorted(np.arange(self.size + 1)), len(columns))
        return self.edge[order], columns.astype(np.int32), row_starts.astype(np.int32)

    @cached_property
    def _numbers(self) -> dict[tuple[int, int], int]:
        """Each node, by the guarded stations behind it and its state."""
        return {node: number for number, node in enumerate(zip(self._behind, self.state.tolist()))}

    def _copy_states(self, max_nodes: int) -> None:
        """Breadth first from the states themselves. Both ways give the same nodes and edges, in the same order."""
        self._near = self._guards_in_reach()
        own = [self.bits.get(station, 0) for station in self.graph.station.tolist()]
        if len(self.reach) <= FEW_GUARDS:
            self._copy_for_every_set(np.array(self._near), np.array(own), max_nodes)
        else:
            self._copy_as_found(self._near, own, max_nodes)

    def _copy_for_every_set(self, near: np.ndarray, own: np.ndarray, max_nodes: int) -> None:
        """With few guards, it is far quicker to lay out every copy that could exist, and keep those reached."""
        states, sets = len(own), np.arange(2 ** len(self.reach))[:, None]
        behind, way = (sets & own[self.target] == 0).nonzero()
        onward, root = self.target[way], len(sets) * states
        targets = ((behind | own[onward]) & near[onward]) * states + onward
        degrees = np.bincount(behind * states + self.source[way], minlength=root)
        firsts = np.concatenate([[0], degrees, [states]]).cumsum()
        columns = np.concatenate([targets, (own & near) * states + self.state])
        every = csr_array((np.ones(len(columns)), columns, firsts), (root + 1, root + 1))
        reached = breadth_first_order(every, root, return_predecessors=False)[1:].astype(int)
        if len(reached) > max_nodes + 1:
            raise TooManyLoops
        number, degrees = np.empty(root, int), degrees[reached]
        number[reached] = np.arange(len(reached))
        kept = np.arange(degrees.sum()) + np.repeat(firsts[reached] - degrees.cumsum() + degrees, degrees)
        self.edge, self.source, self.target = (
            self.edge[way[kept]],
            number[reached].repeat(degrees),
            number[targets[kept]],
        )
        self._behind, self.state = (reached // states).tolist(), reached % states

    def _copy_as_found(self, near: list[int], own: list[int], max_nodes: int) -> None:
        ways: list[list[tuple[int, int]]] = [[] for _ in own]
        for edge, source, target in zip(self.edge.tolist(), self.source.tolist(), self.target.tolist()):
            ways[source].append((edge, target))
        nodes = [(bit & near[state], state) for state, bit in enumerate(own)]
        numbers = {node: number for number, node in enumerate(nodes)}
        edges: list[int] = []
        for source, (behind, state) in enumerate(nodes):  # which grows as copies are found
            if source > max_nodes:
                raise TooManyLoops
            for edge, onward in ways[state]:
                if not behind & own[onward]:
                    node = (behind | own[onward]) & near[onward], onward
                    if (target := numbers.setdefault(node, len(nodes))) == len(nodes):
                        nodes.append(node)
                    edges += edge, source, target
        self.edge, self.source, self.target = np.array(edges, int).reshape(-1, 3).T
        self._behind, self.state = [behind for behind, _ in nodes], np.array([state for _, state in nodes])

    def _guards_in_reach(self) -> list[int]:
        """[states], as bits: the guarded stations with a loop through each state that is within their reach."""
        near = [sum(self.bits[station] for station, reach in self.reach.items() if reach == np.inf)] * len(self.state)
        if limited := {station: reach for station, reach in self.reach.items() if 0 < reach < np.inf}:
            forwards = csr_array((self._costs[self.edge], (self.source, self.target)), (len(self.state),) * 2)
            ways = forwards, forwards.T.tocsr()
            for station, reach in limited.items():
                there = np.flatnonzero(self.graph.station == station)
                loop = sum(dijkstra(way, indices=there, min_only=True, limit=reach) for way in ways)
                for state in np.flatnonzero(loop <= reach).tolist():
                    near[state] |= self.bits[station]
        return near

"""Reference routes for many pairs at once, equal to what `exact` finds one pair at a time.

It stays beside that because training needs every pair, and numpy steps them all together a hundred times faster.
"""

import contextlib
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tubeulator.errors import JourneyError
from tubeulator.routing.automaton import Automaton, Frontier
from tubeulator.routing.bitsets import station_bits
from tubeulator.routing.costs import CHANGE_SLOTS, costs_minutes, within
from tubeulator.routing.exact import MAX_CHANGES, MAX_MINUTES_LOST, MAX_REFERENCES, costed_references
from tubeulator.routing.journey import Journey

UNKNOWN, IMPOSSIBLE = -2, -1


class FrontierTable:
    """Frontiers are numbered as they are met. Node `s` is the frontier of someone who sets off from station `s`."""

    def __init__(self, automaton: Automaton) -> None:
        self.automaton = automaton
        size, slots = automaton.topology.neighbour_table.shape
        hops = automaton.previous * size + automaton.station
        ways = int(np.unique(hops, return_counts=True)[1].max())  # the most ways of having made one hop
        self._frontiers: list[Frontier] = []
        self._numbers: dict[Frontier, int] = {}
        self.states = np.zeros((0, ways), dtype=np.int64)  # [nodes, ways]
        self.extra = np.zeros((0, ways))  # [nodes, ways]: each way's cost above the cheapest
        self.ending = np.zeros(0)  # [nodes]: the further cost of ending the journey there
        self._next = np.zeros((0, slots), dtype=np.int64)  # [nodes, neighbour slots]
        self._cost = np.zeros((0, slots))
        for station in range(size):
            self._number(((station, 0),))

    def step(self, nodes: np.ndarray, slots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The node after each move, or IMPOSSIBLE, and the move's cost."""
        unknown = self._next[nodes, slots] == UNKNOWN
        for node, slot in sorted(set(zip(nodes[unknown].tolist(), slots[unknown].tolist()))):
            frontier = self._frontiers[node]
            station = self.automaton.states[frontier[0][0]].station
            step = self.automaton.step(frontier, self.automaton.topology.neighbours[station][slot])
            target, cost = (self._number(step.frontier), step.cost) if step else (IMPOSSIBLE, 0)
            self._next[node, slot], self._cost[node, slot] = target, cost
        return self._next[nodes, slots], self._cost[nodes, slots]

    def _number(self, frontier: Frontier) -> int:
        if frontier not in self._numbers:
            node = self._numbers[frontier] = len(self._frontiers)
            self._frontiers.append(frontier)
            if node == len(self.ending):
                self._grow(max(1024, node))
            self.states[node, : len(frontier)], self.extra[node, : len(frontier)] = zip(*frontier)
            if ending := self.automaton.best_ending(frontier):
                self.ending[node] = ending[1]
        return self._numbers[frontier]

    def _grow(self, rows: int) -> None:
        def grown(table: np.ndarray, fill: float) -> np.ndarray:
            return np.concatenate([table, np.full((rows, *table.shape[1:]), fill, dtype=table.dtype)])

        self.states, self.extra = grown(self.states, 0), grown(self.extra, np.inf)
        self.ending = grown(self.ending, np.inf)
        self._next, self._cost = grown(self._next, UNKNOWN), grown(self._cost, 0)


SLACK_MINUTES = (3, 6, 10, 20)
ORIGINS_AT_ONCE = 48
MAX_PREFIXES = 4_000_000  # beyond this (a grid full of ties), searching pair by pair is cheaper
PAD = -1


@dataclass(frozen=True)
class References:
    pairs: np.ndarray  # [pairs, 2]
    routes: np.ndarray  # [pairs, 3, longest], padded with PAD
    costs: np.ndarray  # [pairs, 3], infinite where there is no such route
    via: tuple[int, ...] = ()  # the waypoints of every pair
    doubles_back: np.ndarray | None = None  # [pairs], if there are any: as for a Journey

    @property
    def exists(self) -> np.ndarray:
        return np.isfinite(self.costs)

    @property
    def minutes(self) -> np.ndarray:
        return costs_minutes(self.costs)

    def __len__(self) -> int:
        return len(self.pairs)

    def take(self, rows: np.ndarray | slice) -> "References":
        doubles_back = None if self.doubles_back is None else self.doubles_back[rows]
        return References(self.pairs[rows], self.routes[rows], self.costs[rows], self.via, doubles_back)

    def of(self, row: int) -> list[tuple[int, ...]]:
        return [tuple(route[route != PAD].tolist()) for route in self.routes[row] if route[0] != PAD]


def all_references(automaton: Automaton, pairs: np.ndarray) -> References:
    """`pairs` is [pairs, 2], with no pair twice."""
    finder = _Finder(automaton, pairs)
    origins = np.unique(pairs[:, 0])
    for start in range(0, len(origins), ORIGINS_AT_ONCE):
        finder.solve(origins[start : start + ORIGINS_AT_ONCE])
    return References(pairs, finder.routes, finder.costs)


class _Prefixes(NamedTuple):
    """Station sequences of one length. Each field is [prefixes]."""

    origin: np.ndarray  # a position among the origins being solved
    station: np.ndarray  # the last one
    node: np.ndarray  # in the frontier table
    cost: np.ndarray
    visited: np.ndarray  # [prefixes, words]: a bit per station
    parent: np.ndarray  # among the prefixes that are one station shorter


class _Arrivals(NamedTuple):
    """Prefixes that are routes of a wanted pair. Each field is [arrivals]."""

    row: np.ndarray  # the pair's
    cost: np.ndarray
    length: np.ndarray
    prefix: np.ndarray  # among those of that length

    def take(self, chosen: np.ndarray) -> "_Arrivals":
        return _Arrivals(*(column[chosen] for column in self))


class _Finder:
    def __init__(self, automaton: Automaton, pairs: np.ndarray) -> None:
        self.automaton, self.pairs = automaton, pairs
        self.frontiers = FrontierTable(automaton)
        self.size = automaton.topology.size
        self.bits = station_bits(self.size)
        self.destinations, self.goal = np.unique(pairs[:, 1], return_inverse=True)  # `goal`: each pair's, among them
        self.to_go = np.empty((len(self.destinations), len(automaton.states)))
        for row, destination in zip(self.to_go, self.destinations[:, None]):
            row[:] = automaton.costs_to_go(automaton.endings_at(destination))[0]
        self.routes = np.full((len(pairs), MAX_REFERENCES, 2), PAD, dtype=np.int16)
        self.costs = np.full((len(pairs), MAX_REFERENCES), np.inf)

    def solve(self, origins: np.ndarray) -> None:
        lower_bound = self.to_go[self.goal, self.pairs[:, 0]]
        rows = np.flatnonzero(np.isin(self.pairs[:, 0], origins) & np.isfinite(lower_bound))
        for slack in SLACK_MINUTES:
            ceiling = np.minimum(within(lower_bound[rows], slack), within(self.costs[rows, 0], MAX_MINUTES_LOST))
            if not len(rows) or not self._enumerate(origins, rows, ceiling):
                break
            full = np.isfinite(self.costs[rows, -1])
            rows = rows[~full & (ceiling < within(self.costs[rows, 0], MAX_MINUTES_LOST))]
        for row in rows:
            with contextlib.suppress(JourneyError):  # a pair too tangled to search keeps what was found
                (origin, destination), disruptions = self.pairs[row].tolist(), self.automaton.conditions.disruptions
                found = costed_references(self.automaton, Journey(origin, destination, disruptions=disruptions))
                for rank, (cost, stations) in enumerate(found):
                    self._store(np.array(row), rank, cost, np.array(stations))

    def _enumerate(self, origins: np.ndarray, rows: np.ndarray, ceiling: np.ndarray) -> bool:
        """Store the best routes under each row's ceiling. False if there are too many to list."""
        row_of = np.full((len(origins), self.size), PAD)  # [origins, destinations]
        ceilings = np.full((len(origins), self.size), -np.inf)
        cells = np.searchsorted(origins, self.pairs[rows, 0]), self.pairs[rows, 1]
        row_of[cells], ceilings[cells] = rows, ceiling
        # [origins, states]: the most that a prefix may cost there and still serve some destination
        allowance = np.stack(
            [(c[c > 0, None] - self.to_go[c > 0]).max(axis=0, initial=-np.inf) for c in ceilings[:, self.destinations]]
        )

        each = np.arange(len(origins))
        prefixes = _Prefixes(each, origins, origins, np.zeros(len(origins)), self.bits[origins], each)
        stations, parents, arrivals = [origins], [each], []  # by length
        while len(prefixes.station):
            prefixes = self._extend(prefixes, allowance)
            stations.append(prefixes.station)
            parents.append(prefixes.parent)
            cell, cost = (prefixes.origin, prefixes.station), prefixes.cost + self.frontiers.ending[prefixes.node]
            arrived = np.flatnonzero(cost <= ceilings[cell])
            arrivals.append((row_of[cell][arrived], cost[arrived], np.full(len(arrived), len(stations)), arrived))
            if sum(map(len, stations)) > MAX_PREFIXES:
                return False
        every = _Arrivals(*map(np.concatenate, zip(*arrivals)))
        if len(every.row):
            shortlist = self._shortlist(every)
            self._store_best(shortlist, _spell(shortlist, stations, parents))
        return True

    def _extend(self, prefixes: _Prefixes, allowance: np.ndarray) -> _Prefixes:
        """By every neighbour that is new, can be ridden to, and leaves some destination within its ceiling."""
        neighbours, frontiers = self.automaton.topology.neighbour_table, self.frontiers
        degrees = self._degrees[prefixes.station]
        parent, slot = np.nonzero(np.arange(neighbours.shape[1]) < degrees[:, None])
        station = neighbours[prefixes.station[parent], slot]
        word = station >> 6  # 64 stations to a word
        new = (prefixes.visited[parent, word] & self.bits[station, word]) == 0
        parent, slot, station = parent[new], slot[new], station[new]

        node, step_cost = frontiers.step(prefixes.node[parent], slot)
        cost, origin = prefixes.cost[parent] + step_cost, prefixes.origin[parent]
        allowed = (allowance[origin[:, None], frontiers.states[node]] - frontiers.extra[node]).max(axis=1)
        kept = (node != IMPOSSIBLE) & (cost <= allowed)
        parent, station = parent[kept], station[kept]
        visited = prefixes.visited[parent] | self.bits[station]
        return _Prefixes(origin[kept], station, node[kept], cost[kept], visited, parent)

    @cached_property
    def _degrees(self) -> np.ndarray:
        return np.array([len(neighbours) for neighbours in self.automaton.topology.neighbours])

    def _shortlist(self, arrivals: _Arrivals) -> _Arrivals:
        """Those that may be reference routes and are no dearer than their pair's third, by pair and then by cost."""
        fastest = np.full(len(self.pairs), np.inf)
        np.minimum.at(fastest, arrivals.row, arrivals.cost)
        few_changes = arrivals.cost % CHANGE_SLOTS <= np.maximum(MAX_CHANGES, fastest[arrivals.row] % CHANGE_SLOTS)
        arrivals = arrivals.take(few_changes & (arrivals.cost <= within(fastest[arrivals.row], MAX_MINUTES_LOST)))
        arrivals = arrivals.take(np.lexsort((arrivals.cost, arrivals.row)))
        thirds = arrivals.take(_ranks(arrivals.row) == MAX_REFERENCES - 1)
        cutoff = np.full(len(self.pairs), np.inf)
        cutoff[thirds.row] = thirds.cost
        return arrivals.take(arrivals.cost <= cutoff[arrivals.row])

    def _store_best(self, arrivals: _Arrivals, routes: np.ndarray) -> None:
        """Stations break ties of cost, as they do in `exact`."""
        order = np.lexsort((*routes.T[::-1], arrivals.cost, arrivals.row))
        rank = _ranks(arrivals.row[order])
        best = order[rank < MAX_REFERENCES]
        self._store(arrivals.row[best], rank[rank < MAX_REFERENCES], arrivals.cost[best], routes[best])

    def _store(self, row: np.ndarray, rank: np.ndarray | int, cost: np.ndarray | int, routes: np.ndarray) -> None:
        length = routes.shape[-1]
        if length > self.routes.shape[2]:
            growth = ((0, 0), (0, 0), (0, length - self.routes.shape[2]))
            self.routes = np.pad(self.routes, growth, constant_values=PAD)
        self.routes[row, rank, :length] = routes
        self.costs[row, rank] = cost


def _spell(arrivals: _Arrivals, stations: list[np.ndarray], parents: list[np.ndarray]) -> np.ndarray:
    """[arrivals, longest]: each one's stations, found by following its parents back."""
    routes, prefix = np.full((len(arrivals.row), arrivals.length.max()), PAD, dtype=np.int16), arrivals.prefix.copy()
    for position in reversed(range(routes.shape[1])):
        long_enough = np.flatnonzero(arrivals.length > position)
        routes[long_enough, position] = stations[position][prefix[long_enough]]
        prefix[long_enough] = parents[position][prefix[long_enough]]
    return routes


def _ranks(groups: np.ndarray) -> np.ndarray:
    """Each element's position within its run of equal values, in a sorted array."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)

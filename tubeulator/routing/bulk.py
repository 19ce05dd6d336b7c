"""Reference routes for many pairs at once, equal to what `exact` finds one pair at a time.

Every station sequence from an origin is grown a hop at a time, in numpy, and dropped as soon as it
cannot reach any wanted destination within that pair's ceiling. Ceilings rise in rounds, for the pairs
that still lack routes.
"""

import contextlib
from dataclasses import dataclass

import numpy as np

from tubeulator.errors import JourneyError
from tubeulator.routing.automaton import CHANGE_SLOTS, Automaton, Frontier, within
from tubeulator.routing.bitsets import station_bits
from tubeulator.routing.exact import MAX_CHANGES, MAX_MINUTES_LOST, MAX_REFERENCES, costed_references
from tubeulator.routing.journey import Journey

SLACK_MINUTES = (3, 6, 10, 20)
ORIGINS_AT_ONCE = 48
MAX_PREFIXES = 4_000_000  # beyond this (a grid full of ties), searching pair by pair is cheaper
PAD = -1


@dataclass(frozen=True)
class References:
    pairs: np.ndarray  # [pairs, 2]
    routes: np.ndarray  # [pairs, 3, longest], padded with PAD
    costs: np.ndarray  # [pairs, 3], infinite where there is no such route

    @property
    def exists(self) -> np.ndarray:
        return np.isfinite(self.costs)

    @property
    def minutes(self) -> np.ndarray:
        return np.floor(self.costs / CHANGE_SLOTS) / 100

    def __len__(self) -> int:
        return len(self.pairs)

    def take(self, rows: np.ndarray | slice) -> "References":
        return References(self.pairs[rows], self.routes[rows], self.costs[rows])

    def of(self, row: int) -> list[tuple[int, ...]]:
        return [tuple(route[route != PAD].tolist()) for route in self.routes[row] if route[0] != PAD]


def all_references(automaton: Automaton, pairs: np.ndarray) -> References:
    """`pairs` is [pairs, 2], with no pair twice."""
    finder = _Finder(automaton, pairs)
    origins = np.unique(pairs[:, 0])
    for start in range(0, len(origins), ORIGINS_AT_ONCE):
        finder.solve(origins[start : start + ORIGINS_AT_ONCE])
    return References(pairs, finder.routes, finder.costs)


class _Determinised:
    """Numbers the automaton's frontiers as they are met, so that a prefix is one node and one cost."""

    UNKNOWN, IMPOSSIBLE = -2, -1

    def __init__(self, automaton: Automaton) -> None:
        self.automaton = automaton
        neighbours = automaton.topology.neighbours
        self.neighbours = np.full((len(neighbours), max(map(len, neighbours))), PAD)
        for station, row in enumerate(neighbours):
            self.neighbours[station, : len(row)] = row
        hops = automaton.previous * len(neighbours) + automaton.station
        width = int(np.unique(hops, return_counts=True)[1].max())
        self._nodes: list[Frontier] = []
        self._numbers: dict[Frontier, int] = {}
        self.states = np.zeros((0, width), dtype=np.int64)
        self.extra = np.zeros((0, width))
        self.final = np.zeros(0)
        self._next = np.zeros((0, self.neighbours.shape[1]), dtype=np.int64)
        self._cost = np.zeros((0, self.neighbours.shape[1]))
        for station in range(len(neighbours)):
            self._number(((station, 0),))

    def step(self, nodes: np.ndarray, slots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        unknown = self._next[nodes, slots] == self.UNKNOWN
        for node, slot in sorted(set(zip(nodes[unknown].tolist(), slots[unknown].tolist()))):
            frontier = self._nodes[node]
            station = self.automaton.states[frontier[0][0]].station
            step = self.automaton.step(frontier, self.automaton.topology.neighbours[station][slot])
            target, cost = (self._number(step.frontier), step.cost) if step else (self.IMPOSSIBLE, 0)
            self._next[node, slot], self._cost[node, slot] = target, cost
        return self._next[nodes, slots], self._cost[nodes, slots]

    def _number(self, frontier: Frontier) -> int:
        if frontier not in self._numbers:
            node = self._numbers[frontier] = len(self._nodes)
            self._nodes.append(frontier)
            if node == len(self.final):
                self._grow(max(1024, node))
            self.states[node, : len(frontier)], self.extra[node, : len(frontier)] = zip(*frontier)
            if ending := self.automaton.best_ending(frontier):
                self.final[node] = ending[1]
        return self._numbers[frontier]

    def _grow(self, rows: int) -> None:
        def grown(table: np.ndarray, fill: float) -> np.ndarray:
            return np.concatenate([table, np.full((rows, *table.shape[1:]), fill, dtype=table.dtype)])

        self.states, self.extra = grown(self.states, 0), grown(self.extra, np.inf)
        self.final = grown(self.final, np.inf)
        self._next, self._cost = grown(self._next, self.UNKNOWN), grown(self._cost, 0)


class _Finder:
    def __init__(self, automaton: Automaton, pairs: np.ndarray) -> None:
        self.automaton, self.pairs = automaton, pairs
        self.machine = _Determinised(automaton)
        self.size = automaton.topology.size
        self.bits = station_bits(self.size)
        self.to_go = automaton.costs_to_go(automaton.endings_at(np.arange(self.size)))  # [destinations, states]
        self.routes = np.full((len(pairs), MAX_REFERENCES, 2), PAD, dtype=np.int16)
        self.costs = np.full((len(pairs), MAX_REFERENCES), np.inf)

    def solve(self, origins: np.ndarray) -> None:
        lower = self.to_go[self.pairs[:, 1], self.pairs[:, 0]]
        rows = np.flatnonzero(np.isin(self.pairs[:, 0], origins) & np.isfinite(lower))
        for slack in SLACK_MINUTES:
            ceiling = np.minimum(within(lower[rows], slack), within(self.costs[rows, 0], MAX_MINUTES_LOST))
            if not len(rows) or not self._enumerate(origins, rows, ceiling):
                break
            full = np.isfinite(self.costs[rows, -1])
            rows = rows[~full & (ceiling < within(self.costs[rows, 0], MAX_MINUTES_LOST))]
        for row in rows:
            with contextlib.suppress(JourneyError):  # a pair too tangled to search keeps what was found
                found = costed_references(self.automaton, Journey(*self.pairs[row].tolist()))
                for rank, (cost, stations) in enumerate(found):
                    self._store(np.array(row), rank, cost, np.array(stations))

    def _enumerate(self, origins: np.ndarray, rows: np.ndarray, ceiling: np.ndarray) -> bool:
        """Store the best routes under each row's ceiling. False if there are too many to list."""
        machine = self.machine
        row_of = np.full((len(origins), self.size), PAD)
        ceilings = np.full((len(origins), self.size), -np.inf)
        cells = np.searchsorted(origins, self.pairs[rows, 0]), self.pairs[rows, 1]
        row_of[cells], ceilings[cells] = rows, ceiling
        # The most that a prefix may cost in each state and still serve some destination.
        allowance = np.stack([(c[c > 0, None] - self.to_go[c > 0]).max(axis=0, initial=-np.inf) for c in ceilings])

        source, station, node = np.arange(len(origins)), origins, origins
        cost, visited = np.zeros(len(origins)), self.bits[origins]
        stations, parents, arrivals = [origins], [np.full(len(origins), PAD)], []
        first = 0  # prefixes are numbered in order of creation
        while len(source):
            parent, slot = np.nonzero(machine.neighbours[station] != PAD)
            onward = machine.neighbours[station[parent], slot]
            new = (visited[parent, onward >> 6] & self.bits[onward, onward >> 6]) == 0
            parent, slot, onward = parent[new], slot[new], onward[new]
            node, extra = machine.step(node[parent], slot)
            cost, source = cost[parent] + extra, source[parent]
            spare = (allowance[source[:, None], machine.states[node]] - machine.extra[node]).max(axis=1)
            keep = (node != machine.IMPOSSIBLE) & (cost <= spare)
            parent, source, node, cost = parent[keep], source[keep], node[keep], cost[keep]
            parents.append(first + parent)
            first += len(station)
            station = onward[keep]
            stations.append(station)
            visited = visited[parent] | self.bits[station]
            total = cost + machine.final[node]
            hit = np.flatnonzero(total <= ceilings[source, station])
            length = np.full(len(hit), len(stations))
            arrivals.append((row_of[source[hit], station[hit]], total[hit], first + hit, length))
            if first + len(station) > MAX_PREFIXES:
                return False
        found = [np.concatenate(column) for column in zip(*arrivals)]
        if len(found[0]):
            self._keep_best(found, np.concatenate(stations), np.concatenate(parents))
        return True

    def _keep_best(self, found: list[np.ndarray], stations: np.ndarray, parents: np.ndarray) -> None:
        row, cost, prefix, length = found
        fastest = np.full(len(self.pairs), np.inf)
        np.minimum.at(fastest, row, cost)
        allowed = cost % CHANGE_SLOTS <= np.maximum(MAX_CHANGES, fastest[row] % CHANGE_SLOTS)
        allowed &= cost <= within(fastest[row], MAX_MINUTES_LOST)
        order = np.flatnonzero(allowed)
        order = order[np.lexsort((cost[order], row[order]))]
        # Only routes no dearer than a pair's third are spelled out; their stations then break ties.
        cutoff = np.full(len(self.pairs), np.inf)
        third = order[_ranks(row[order]) == MAX_REFERENCES - 1]
        cutoff[row[third]] = cost[third]
        order = order[cost[order] <= cutoff[row[order]]]
        row, cost, prefix, length = row[order], cost[order], prefix[order], length[order]

        routes = np.full((len(row), length.max()), PAD, dtype=np.int16)
        for position in reversed(range(routes.shape[1])):
            live = np.flatnonzero(length > position)
            routes[live, position] = stations[prefix[live]]
            prefix[live] = parents[prefix[live]]
        order = np.lexsort((*routes.T[::-1], cost, row))
        rank = _ranks(row[order])
        best = order[rank < MAX_REFERENCES]
        self._store(row[best], rank[rank < MAX_REFERENCES], cost[best], routes[best])

    def _store(self, row: np.ndarray, rank: np.ndarray | int, cost: np.ndarray | int, routes: np.ndarray) -> None:
        length = routes.shape[-1]
        if length > self.routes.shape[2]:
            growth = ((0, 0), (0, 0), (0, length - self.routes.shape[2]))
            self.routes = np.pad(self.routes, growth, constant_values=PAD)
        self.routes[row, rank, :length] = routes
        self.costs[row, rank] = cost


def _ranks(groups: np.ndarray) -> np.ndarray:
    """Each element's position within its run of equal values, in a sorted array."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)

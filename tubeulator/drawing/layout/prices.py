"""What a chain pays for its shape, and for the ports by which it leaves its two ends."""

import math
from typing import NamedTuple

from tubeulator.drawing.layout.shapes import BEND_COSTS, Shape, bow_of, turn, ways_to
from tubeulator.drawing.layout.skeleton import Chain, Skeleton

BEND_AT_STATION = 1.2  # times the cost of one between stations
SHARED_PORT = 30.0
SHORTNESS = 5.0  # for a hop's worth too little room
LENGTH = 0.35  # for a hop's worth too much
BEARING = 2.6  # for a chain of two hops that points 45° from where it should
DEPARTURE = 0.3  # for one that leaves its end so
SLANT = 0.25  # for each end that is diagonal: a diagram is calmer where it can be level or upright
WALK_WEIGHT = 0.6  # of a line's: a walk should not pull lines out of shape
DETOUR = 1.4  # times the plainest way's room that a single line may gain by going round. A bundle gains none
STRAYING = 0.7  # for bowing a cell further than in the rough plan, squared
FREE = 15  # in a node's ports, which are packed four bits to a chain


class Option(NamedTuple):
    cost: float
    start_port: int
    end_port: int
    shape: Shape


class Options(dict[tuple[int, int], list[Option]]):
    """One chain's shapes, cheapest first, by how far its end is from its start. Each is priced when first asked for."""

    def __init__(self, skeleton: Skeleton, chain: Chain) -> None:
        nodes = chain.nodes
        ahead = min(2, len(nodes) - 1)
        self._need = skeleton.room(nodes)
        self._weight = bend_weight(chain.lines) if chain.lines else WALK_WEIGHT
        self._length = LENGTH if chain.lines else 3 * LENGTH
        self._detour = DETOUR if chain.lines == 1 else 1
        self._bow = bow_of((skeleton.targets[list(nodes)] @ (1, 1j)).tolist())
        self._astray = BEARING * math.sqrt(self._need / 2) * (1 if chain.lines else WALK_WEIGHT / 2)
        self._bearing = skeleton.bearing(nodes[0], nodes[-1])
        self._leaving = _departures(skeleton.bearing(nodes[0], nodes[ahead]), chain)
        self._arriving = _departures(skeleton.bearing(nodes[-1 - ahead], nodes[-1]), chain)

    def __missing__(self, reach: tuple[int, int]) -> list[Option]:
        if reach == (0, 0):
            return [Option(4 * SHARED_PORT, 0, 4, Shape((0,), (1,)))]
        need = self._need
        astray = _eighths(math.atan2(reach[1], reach[0]) - self._bearing)
        bearing = self._astray * astray**2
        options = []
        ways = ways_to(*reach)
        for shape, bends, room, first, last, bow in ways:
            useful = min(room, self._detour * ways[0].room)
            spare = (useful if useful < need else room) - need
            fit = self._length * spare if spare > 0 else -SHORTNESS * spare * (1 - 3 * spare / need)
            fit += STRAYING * (bow - self._bow) ** 2
            cost = bearing + fit + self._weight * bends + self._leaving[first] + self._arriving[last]
            options.append(Option(cost * 1024 // 1 / 1024, first, (last + 4) % 8, shape))
        options.sort()
        self[reach] = options
        return options


class End:
    """One end of a chain, with the cost of each port given the ports of the others at its node."""

    __slots__ = ("_others", "chain", "far", "free", "node", "shift", "tables")

    def __init__(self, chain: int, node: int, far: int, slot: int, others: list[tuple[int, float]]) -> None:
        self.chain = chain
        self.node = node
        self.far = far
        self.shift = 4 * slot
        self.free = FREE << self.shift
        self.tables: dict[int, list[float]] = {}
        self._others = others  # each one's slot, and the weight of the lines that run through to it

    def table(self, ports: int) -> list[float]:
        costs = [0.0] * 8
        for slot, weight in self._others:
            if (taken := ports >> 4 * slot & FREE) != FREE:
                costs[taken] += SHARED_PORT
                for port in range(8) if weight else ():
                    costs[port] += weight * BEND_COSTS[turn(taken + 4, port)]
        self.tables[ports] = costs
        return costs


def bend_weight(lines: int) -> float:
    """How much a bend in this many lines matters."""
    return min(2.2, max(1, lines) ** 0.6)


def _departures(bearing: float, chain: Chain) -> list[float]:
    if not chain.lines:
        return [0.0] * 8
    slant = SLANT * chain.lines
    return [DEPARTURE * _eighths(way * math.pi / 4 - bearing) ** 2 + slant * (way % 2) for way in range(8)]


def _eighths(radians: float) -> float:
    return abs((radians * 4 / math.pi + 4) % 8 - 4)

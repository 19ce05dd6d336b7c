"""The ways from one cell of an eight-way grid to another, with at most two bends."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

CELL = 2.0  # ems
STEPS = ((1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1))  # directions, anticlockwise from east
ROOM = (0.55, 0.95, 0.85, 0.95) * 2  # plain hops that one step holds: names are wide, so a level line holds fewest
BEND_COSTS = (0.0, 2.2, 5.4, 18.0, 40.0)  # by eighths of a turn
MAX_WAYS = 18
STUB_COST = 0.6  # for a leg of one step


class Shape(NamedTuple):
    directions: tuple[int, ...]
    steps: tuple[int, ...]  # in each direction

    def cells(self) -> Iterator[tuple[int, int, int]]:
        """Each cell but the last, with the direction in which the shape leaves it."""
        x = y = 0
        for direction, steps in zip(self.directions, self.steps):
            for _ in range(steps):
                yield x, y, direction
                x += STEPS[direction][0]
                y += STEPS[direction][1]


class Way(NamedTuple):
    shape: Shape
    bends: float  # what they cost
    room: float
    first: int  # direction
    last: int
    bow: float


def turn(before: int, after: int) -> int:
    """In eighths, from 0 to 4."""
    return min((after - before) % 8, (before - after) % 8)


def bow_of(points: Sequence[complex]) -> float:
    """How far a path lies to one side of the straight line between its ends, on average."""
    area = sum([((a - points[0]).conjugate() * (b - points[0])).imag for a, b in pairwise(points)]) / 2
    return area / max(abs(points[-1] - points[0]), 1)


@lru_cache(maxsize=4096)
def ways_to(x: int, y: int) -> list[Way]:
    """Those in the first eighth of the plane are worked out, and the rest are their reflections."""
    directions = list(range(8))
    if abs(y) > abs(x):
        directions = [2 - each for each in directions]
    if x < 0:
        directions = [4 - each for each in directions]
    if y < 0:
        directions = [-each for each in directions]
    ways = []
    for bends, (unreflected, steps) in _plainest(max(abs(x), abs(y)), min(abs(x), abs(y))):
        legs = tuple([directions[each] % 8 for each in unreflected])
        room = sum([ROOM[direction] * count for direction, count in zip(legs, steps)])
        corners = accumulate(complex(*STEPS[direction]) * count for direction, count in zip(legs, steps))
        ways.append(Way(Shape(legs, steps), bends, room, legs[0], legs[-1], bow_of([0, *corners])))
    return ways


@lru_cache(maxsize=1024)
def _plainest(x: int, y: int) -> list[tuple[float, Shape]]:
    def bends(shape: Shape) -> float:
        turns = sum(BEND_COSTS[turn(*pair)] for pair in pairwise(shape.directions))
        return turns + STUB_COST * shape.steps.count(1) * (len(shape.steps) > 1)

    priced = sorted((bends(shape), shape) for shape in set(_shapes(x, y)))
    return sorted(priced, key=lambda each: each[0] + 0.3 * sum(each[1].steps))[:MAX_WAYS]


def _shapes(x: int, y: int) -> Iterator[Shape]:
    reach = max(abs(x), abs(y))
    onward = [d for d, step in enumerate(STEPS) if (step[0] * x + step[1] * y) > -0.3 * math.hypot(x, y)]
    for first in onward:
        if (STEPS[first][0] * reach, STEPS[first][1] * reach) == (x, y):
            yield Shape((first,), (reach,))
        for second in (d for d in onward if turn(first, d) in (1, 2)):
            if steps := _solve(first, second, x, y):
                yield Shape((first, second), steps)
            for third in (d for d in onward if turn(second, d) in (1, 2) and turn(first, d) + turn(first, second) < 6):
                yield from _with_two_bends((first, second, third), x, y, reach)


def _with_two_bends(directions: tuple[int, int, int], x: int, y: int, reach: int) -> Iterator[Shape]:
    """One leg's length is free, so try each end short, and each end long."""
    first, second, third = directions
    for steps in {1, 2, max(1, reach // 3)}:
        if rest := _solve(second, third, x - steps * STEPS[first][0], y - steps * STEPS[first][1]):
            yield Shape(directions, (steps, *rest))
        if rest := _solve(first, second, x - steps * STEPS[third][0], y - steps * STEPS[third][1]):
            yield Shape(directions, (*rest, steps))


def _solve(first: int, second: int, x: int, y: int) -> tuple[int, int] | None:
    """The whole, positive numbers of steps in two directions that add up to (x, y)."""
    (ax, ay), (bx, by) = STEPS[first], STEPS[second]
    determinant = ax * by - ay * bx
    a, a_left = divmod(x * by - y * bx, determinant)
    b, b_left = divmod(ax * y - ay * x, determinant)
    return (a, b) if a > 0 and b > 0 and not (a_left or b_left) else None

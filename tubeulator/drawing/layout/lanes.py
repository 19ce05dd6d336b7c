"""The order of lines that share track. A segment joins two points, the lower first, and its lanes run left to right."""

import cmath
from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations, pairwise, product

import numpy as np

from tubeulator.drawing.layout.railway import section_of
from tubeulator.network.topology import Hop

Course = tuple[int, tuple[int, ...]]  # a line, and the points that one of its services passes
Lanes = dict[Hop, list[int]]

CROSSING_BETWEEN_JUNCTIONS = 3  # times the cost of one at a junction, where a station's mark hides it
NODE_LIMIT = 50  # of the solver's search: a limit in seconds would give different orders on different machines


def lanes_as_listed(courses: Iterable[Course]) -> Lanes:
    """In the network's order, as seen from the first of the lines."""
    lines = defaultdict(set)
    forwards: dict[Hop, bool] = {}
    for line, points in sorted(courses, key=lambda course: course[0]):
        for a, b in pairwise(points):
            lines[section_of(a, b)].add(line)
            forwards.setdefault(section_of(a, b), a < b)
    return {segment: sorted(sharing, reverse=not forwards[segment]) for segment, sharing in lines.items()}


def lanes_with_fewest_crossings(courses: list[Course], points: np.ndarray) -> Lanes:
    """An integer program, with a variable for whether one line lies left of another on a segment."""
    from scipy.optimize import LinearConstraint, milp
    from scipy.sparse import coo_array

    lanes = lanes_as_listed(courses)
    pairs = [(*segment, *pair) for segment, lines in lanes.items() for pair in combinations(sorted(lines), 2)]
    if not pairs:
        return lanes
    column = {pair: i for i, pair in enumerate(pairs)}
    degree = np.bincount(np.ravel(list(lanes)))
    onward = defaultdict(set)
    for line, passed in courses:
        for before, at, after in zip(passed, passed[1:], passed[2:]):
            onward[line, before, at].add(after)
            onward[line, after, at].add(before)
    places = points @ (1, 1j)
    costs = [0.0] * len(pairs)
    rows: list[tuple[dict[int, int], float, float]] = []

    def leftwards(before: int, at: int, after: int) -> float:
        return cmath.phase((places[after] - places[at]) * (places[at] - places[before]).conjugate())

    for (low, high, first, second), own in column.items():
        for before, at, sign in ((low, high, 1), (high, low, -1)):
            for one, other in product(sorted(onward[first, before, at]), sorted(onward[second, before, at])):
                if one != other:
                    costs[own] -= sign * np.sign(leftwards(before, at, one) - leftwards(before, at, other))
                elif before < one:
                    # They go on together. Their order either holds, or a new variable pays for the crossing.
                    following, turned = column[*section_of(at, one), first, second], sign != (1 if at < one else -1)
                    difference = {own: 1, following: 1 if turned else -1}
                    rows.append((difference | {len(costs): -1}, -np.inf, turned))
                    rows.append((difference | {len(costs): 1}, turned, np.inf))
                    costs.append(1.1 if degree[at] > 2 else CROSSING_BETWEEN_JUNCTIONS)
    for segment, lines in lanes.items():
        for a, b, c in combinations(sorted(lines), 3):
            rows.append(({column[*segment, a, b]: 1, column[*segment, b, c]: 1, column[*segment, a, c]: -1}, 0, 1))

    constraints = []
    if rows:
        row, variable, value = np.array([(i, *term) for i, each in enumerate(rows) for term in each[0].items()]).T
        matrix = coo_array((value, (row, variable)), (len(rows), len(costs)))
        constraints = [LinearConstraint(matrix, [each[1] for each in rows], [each[2] for each in rows])]
    whole = np.arange(len(costs)) < len(pairs)
    found = milp(costs, integrality=whole, bounds=(0, 1), constraints=constraints, options={"node_limit": NODE_LIMIT})
    if found.x is None:
        return lanes
    to_the_left: dict[tuple[int, int, int], int] = defaultdict(int)
    for (low, high, first, second), is_left in zip(pairs, found.x):
        to_the_left[low, high, second if is_left > 0.5 else first] += 1
    return {segment: sorted(lines, key=lambda line: to_the_left[*segment, line]) for segment, lines in lanes.items()}

"""Which cells of the grid are taken, and what it costs to put something among what is there already."""

from collections import defaultdict
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from tubeulator.drawing.layout.shapes import STEPS, Shape

FAULT = 48  # two things in one place
MARGIN = 24  # cells round the rough plan, of which nodes may use half


class Plane(IntEnum):
    """What may be in a cell. The first four are the steps that leave it, by direction."""

    EAST = 0
    NORTH_EAST = 1
    NORTH = 2
    NORTH_WEST = 3
    TRACK = 4
    CORNER = 5
    NODE = 6
    NAME = 7
    BODY = 8  # track or a node, but not a walk


PLANES = len(Plane)
Cell = tuple[int, int, int]  # x, y and plane

# What a pair of things pays, by how far the second lies from the first. In 32nds, so that sums are exact.
_CROWDING = {(1, 0): 16, (2, 0): 8, (3, 0): 2, (0, 1): 13, (1, 1): 8, (2, 1): 4, (3, 1): 1, (0, 2): 2, (1, 2): 1}
_PAIRS: list[tuple[Plane, Plane, int, int, float]] = [
    *((Plane(step), Plane(step), 0, 0, FAULT) for step in range(4)),
    (Plane.NODE, Plane.NODE, 0, 0, 2 * FAULT),
    (Plane.NODE, Plane.TRACK, 0, 0, FAULT),
    (Plane.TRACK, Plane.TRACK, 0, 0, 3),
    (Plane.NORTH_EAST, Plane.NORTH_WEST, 1, 0, 4),
    (Plane.CORNER, Plane.TRACK, 0, 0, 12),
    (Plane.NODE, Plane.NODE, 1, 0, 2),
    (Plane.NODE, Plane.NODE, 0, 1, 2),
    *((Plane.NODE, Plane.TRACK, x, y, 1) for x, y in STEPS),
    (Plane.NAME, Plane.NAME, 0, 0, 2.5),
    (Plane.NAME, Plane.TRACK, 0, 0, 2.5),
    (Plane.NAME, Plane.NODE, 0, 0, 4),
    *((Plane.BODY, Plane.BODY, x, y, cost / 32) for (x, y), cost in _CROWDING.items()),
    *((Plane.BODY, Plane.BODY, -x, y, cost / 32) for (x, y), cost in _CROWDING.items() if x and y),
]


class Footprint(NamedTuple):
    """As offsets into the grid from the cell at which it is put."""

    taken: list[int]
    felt: np.ndarray  # with the grid's padding added, so that none is negative
    costs: np.ndarray  # of each thing that is felt: [felt], or [choices, felt]


class Grid:
    def __init__(self, width: int, height: int) -> None:
        self.width = width + 2 * MARGIN
        self.height = height + 2 * MARGIN
        self._padding = self.index(0, self.height)
        self._counts = np.zeros(3 * self._padding, dtype=np.float32)
        self._each_count: Any = self._counts[self._padding :].data  # quicker than numpy for a few cells
        felt = defaultdict(list)
        for first, second, x, y, cost in _PAIRS:
            felt[first].append((self.index(x, y, second - first), cost))
            if (first, x, y) != (second, 0, 0):
                felt[second].append((self.index(-x, -y, first - second), cost))
        widest = max(map(len, felt.values()))
        table = np.array([felt[plane] + [(0, 0)] * (widest - len(felt[plane])) for plane in Plane])
        self._reach = table[..., 0].astype(int)
        self._costs = table[..., 1]
        self._shapes: dict[tuple[Shape, bool], Footprint] = {}

    def index(self, x: int, y: int, plane: int = 0) -> int:
        return (y * self.width + x) * PLANES + plane

    def footprint(self, cells: list[Cell]) -> Footprint:
        x, y, planes = np.array(cells).T
        taken = (y * self.width + x) * PLANES + planes
        costs = self._costs[planes]
        felt, which = np.unique((taken[:, None] + self._reach[planes])[costs > 0], return_inverse=True)
        return Footprint(taken.tolist(), felt + self._padding, np.bincount(which, costs[costs > 0]).astype(np.float32))

    def choice_of(self, footprints: list[Footprint]) -> Footprint:
        """One that takes nothing, and prices all of these at once."""
        felt = np.unique(np.concatenate([each.felt for each in footprints]))
        costs = np.zeros((len(footprints), len(felt)), dtype=np.float32)
        for row, each in zip(costs, footprints):
            row[np.searchsorted(felt, each.felt)] = each.costs
        return Footprint([], felt, costs)

    def footprint_of(self, shape: Shape, walk: bool) -> Footprint:
        if (shape, walk) not in self._shapes:
            cells: list[Cell] = []
            before = None
            for x, y, direction in shape.cells():
                back = STEPS[direction] if direction >= 4 else (0, 0)
                cells.append((x + back[0], y + back[1], direction % 4))
                if before is not None:
                    planes = [
                        Plane.TRACK,
                        *([] if walk else [Plane.BODY]),
                        *([Plane.CORNER] if direction != before else []),
                    ]
                    cells += [(x, y, plane) for plane in planes]
                before = direction
            self._shapes[shape, walk] = self.footprint(cells)
        return self._shapes[shape, walk]

    def cost(self, footprint: Footprint, at: int) -> np.ndarray:
        return footprint.costs.dot(self._counts[at:][footprint.felt])

    def add(self, footprint: Footprint, at: int, count: int) -> None:
        counts = self._each_count
        for offset in footprint.taken:
            counts[at + offset] += count

    def is_faulty(self, footprint: Footprint, at: int) -> bool:
        """Whether something that is on the grid shares its place."""
        self.add(footprint, at, -1)
        faulty = self._counts[at:][footprint.felt[footprint.costs >= FAULT]].any()
        self.add(footprint, at, 1)
        return bool(faulty)

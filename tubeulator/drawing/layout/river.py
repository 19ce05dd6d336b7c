"""A river on a finished diagram: the plainest course that leaves every station on its own bank."""

import numpy as np
import scipy  # which loads `spatial` only when it is used, so the app starts sooner
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from tubeulator.drawing.layout.geography import Geography
from tubeulator.drawing.layout.plan import Layout

STEPS = ((0, -1), (1, -1), (1, 0), (1, 1), (0, 1))  # it never turns back
MIN_SLENDERNESS = 20  # length over width: anything stouter is a lake, and a diagram leaves it out
MARGIN = 6  # ems that it runs on past the last station
WRONG_BANK = 300
BEND_COSTS = {0: 0, 1: 9, 2: 16}


def rivers(layout: Layout, geography: Geography) -> list[np.ndarray]:
    """The corners of each river's middle line."""
    found = []
    for outline in geography.water:
        shape = shapely.Polygon(outline)
        if layout.topology.size > 3 and (shape.length / 2) ** 2 > MIN_SLENDERNESS * shape.area:
            axes = [0, 1] if np.ptp(outline[:, 0]) > np.ptp(outline[:, 1]) else [1, 0]
            course = _course(layout, geography, outline, axes)
            found += [course[:, axes]] if len(course) > 1 else []
    return found


def _course(layout: Layout, geography: Geography, outline: np.ndarray, axes: list[int]) -> np.ndarray:
    """With the axes in an order in which the river runs from left to right."""
    from scipy.interpolate import RBFInterpolator  # slow to import, and a ready-made diagram has no need of it

    stations = layout.points[: layout.topology.size, axes]
    ring = np.roll(outline[:, axes], -outline[:, axes[0]].argmin(), axis=0)
    bank = ring[: ring[:, 0].argmax() + 1]
    above = shapely.Polygon([*bank, (bank[-1, 0], 1e4), (bank[0, 0], 1e4)])
    is_above = shapely.contains_xy(above, *geography.stations[:, axes].T)
    is_beside = (bank[0, 0] < geography.stations[:, axes[0]]) & (geography.stations[:, axes[0]] < bank[-1, 0])
    warp = RBFInterpolator(geography.magnified(geography.stations), stations, kernel="linear", smoothing=1e-6, degree=0)
    guide = warp(geography.magnified(outline))

    beside = stations[is_beside]
    if not len(beside):
        return beside
    low = np.floor([beside[:, 0].min(), stations[:, 1].min()]) - MARGIN
    high = np.ceil([beside[:, 0].max(), stations[:, 1].max()]) + MARGIN
    cells = np.stack(np.meshgrid(*map(np.arange, low, high + 1), indexing="ij"), axis=-1)
    track = shapely.MultiLineString([layout.points[list(points)][:, axes] for points in layout.tracks.values()])
    from_track = scipy.spatial.KDTree(shapely.get_coordinates(track.segmentize(0.5))).query(cells)[0]
    toll = 0.25 + 0.04 * scipy.spatial.KDTree(guide).query(cells)[0].clip(max=25) + 2 * (2.4 - from_track).clip(min=0)
    toll += 25 * (2.1 - scipy.spatial.KDTree(stations).query(cells)[0]).clip(min=0)
    wrong = np.zeros(toll.shape)  # for a step into each cell from the column before
    for (x, y), north in zip(beside, is_above[is_beside]):
        wrong[round(x - low[0])] += WRONG_BANK * ((cells[0, :, 1] > y) == north)
    return _corners(low + _cheapest(toll.round(3), wrong))


def _cheapest(toll: np.ndarray, wrong: np.ndarray) -> np.ndarray:
    """The cells of the cheapest way from the first column to the last. A state is a cell and the step into it."""
    states = np.arange(toll.size * len(STEPS)).reshape(*toll.shape, len(STEPS))
    edges = []
    for after, (dx, dy) in enumerate(STEPS):
        x, y = np.mgrid[: toll.shape[0] - dx, max(0, -dy) : toll.shape[1] - max(0, dy)].reshape(2, -1)
        costs = toll[x + dx, y + dy] * np.hypot(dx, dy) + dx * wrong[x + dx, y + dy]
        for before in range(len(STEPS)):
            if (bend := BEND_COSTS.get(abs(after - before))) is not None:
                edges.append((costs + bend, states[x, y, before], states[x + dx, y + dy, after]))
    costs, starts, ends = map(np.concatenate, zip(*edges))
    graph = coo_array((costs, (starts, ends)), (states.size, states.size))
    totals, befores, _ = dijkstra(graph, indices=states[0, :, 2], min_only=True, return_predecessors=True)
    path = [min(states[-1, :, 2], key=totals.__getitem__)]
    while befores[path[-1]] >= 0:
        path.append(befores[path[-1]])
    return np.column_stack(np.unravel_index(path[::-1], states.shape)[:2])


def _corners(cells: np.ndarray) -> np.ndarray:
    return cells[np.r_[True, np.diff(cells, 2, axis=0).any(axis=1), True]]

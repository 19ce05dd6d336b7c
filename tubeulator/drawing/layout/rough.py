"""A rough plan, by least squares: links of even length on lines that are nearly straight, with near nodes in order.

Places and directions are complex numbers, and lengths are in cells.
"""

from collections.abc import Mapping, Set
from itertools import combinations

import numpy as np
import scipy  # which loads `spatial` only when it is used, so the app starts sooner
from scipy import sparse
from scipy.sparse.linalg import spsolve

from tubeulator.drawing.layout.railway import section_of
from tubeulator.drawing.layout.shapes import ROOM
from tubeulator.network.topology import Hop

CLEARANCE = 4.2  # between stations that are not neighbours
DENSE_CLEARANCE = 1.5  # the share that is added where the density is 1
EVENINGS = 25  # rounds in which links keep their true bearings
STRAIGHTENINGS = 40  # and then those in which they follow their lines, and turn to the grid's directions
SMOOTHING = 2
FAITH = 0.5  # in a link's true bearing, against the one that it has now
WALK_STIFFNESS, COMPLEX_STIFFNESS = 0.25, 6
TIE_STIFFNESS = 2.0
SQUARING = 0.18  # a long city is stretched a little the other way, which parts its parallel lines
LEVEL = 0.05  # radians by which level and upright are favoured over diagonal


def rough_plan(
    true: np.ndarray,
    magnified: np.ndarray,
    rooms: Mapping[Hop, float],
    lines: Mapping[Hop, int],
    turns: Mapping[tuple[int, int, int], int],
    density: np.ndarray,
    complexes: Set[Hop],
) -> np.ndarray:
    """[nodes, 2]. Each link has its room in hops and its count of lines, and so has each turn that lines make."""
    links = list(rooms)
    corners = scipy.spatial.Delaunay(magnified, qhull_options="QJ").simplices if len(true) > 3 else [range(len(true))]
    ties = sorted({section_of(*pair) for each in corners for pair in combinations(each, 2)} - set(links))
    first, second = np.array(links + ties).T
    count = len(links)
    rows = np.tile(np.arange(len(first)), 2)
    signs = np.repeat([-1.0, 1.0], len(first))
    difference = sparse.csr_array((signs, (rows, np.r_[first, second])), (len(first), len(true)))
    real = _unit(_unit(difference @ (true @ (1, 1j))) + _unit(difference @ (magnified @ (1, 1j))))
    room = np.array(list(rooms.values()))
    sharing = np.array([lines[link] for link in links])
    is_link = np.arange(len(first)) < count
    on_foot = [COMPLEX_STIFFNESS if link in complexes else WALK_STIFFNESS for link in links]
    firmness = np.r_[np.where(sharing, np.sqrt(sharing), on_foot), np.ones(len(ties))]
    clearances = CLEARANCE * (1 + DENSE_CLEARANCE * (density[first] + density[second])[count:] / 2)
    onward = _onward(links, turns)

    placed = magnified @ (1, 1j)
    placed *= np.median(_lengths(room, real[:count]) / np.abs(difference @ placed)[:count])
    weights = np.where(is_link, 1, 0.05)
    bearings = real.copy()
    for done in range(-EVENINGS, STRAIGHTENINGS):
        spans = difference @ placed
        progress = max(done, 0) / STRAIGHTENINGS
        if done >= 0:
            wished = _unit(FAITH * (1 - 0.6 * progress) * real + (1 - FAITH) * _unit(spans))[:count]
            bearings[:count] = np.where(sharing, _straightened(wished, onward, progress), wished)
        wanted = np.r_[_lengths(room, bearings[:count]), clearances]
        along = (spans / bearings).real
        cramped = along < wanted
        lengths = wanted + np.where(is_link, 0.6, 0.96) * np.maximum(along - wanted, 0)
        distant = np.minimum(1, (2 * CLEARANCE / lengths) ** 2)
        stiffness = np.where(is_link, np.where(cramped, 4, 1), np.where(cramped, TIE_STIFFNESS, 0.1 * distant))
        weights = 0.7 * weights + 0.3 * stiffness * firmness
        sideways = np.where(is_link, firmness * (1 + 2 * progress), weights * (1 - 0.8 * progress))
        placed = _solve(difference, bearings, lengths, weights, sideways)
    points = np.column_stack([placed.real, placed.imag])
    spans = np.ptp(points, axis=0) + 1
    points *= np.minimum(spans.max() / spans, 2.5) ** SQUARING
    return np.round((points - points.min(axis=0)) * 8) / 8  # rounding errors differ between machines


def _onward(links: list[Hop], turns: Mapping[tuple[int, int, int], int]) -> sparse.coo_array:
    """[links, links]: how many lines run from one on to the other, negative where the two point opposite ways."""
    index = {link: i for i, link in enumerate(links)}
    entries = [
        (index[section_of(a, b)], index[section_of(b, c)], count**0.5 * (1 if (a < b) == (b < c) else -1))
        for (a, b, c), count in turns.items()
        if a != c
    ]
    row, column, weight = np.array(entries).reshape(-1, 3).T
    return sparse.coo_array((weight, (row.astype(int), column.astype(int))), (len(links), len(links)))


def _straightened(bearings: np.ndarray, onward: sparse.coo_array, progress: float) -> np.ndarray:
    """Each leans towards those that its lines run on to, unless they turn a real corner, and then towards the grid."""
    for _ in range(SMOOTHING):
        ahead = np.sign(onward.data) * bearings[onward.col]
        likeness = np.exp(-((np.angle(ahead / bearings[onward.row]) / (1.1 - 0.6 * progress)) ** 2))
        pulled = bearings.copy()
        np.add.at(pulled, onward.row, np.abs(onward.data) * likeness * ahead)
        bearings = _unit(pulled)
    angles = np.angle(bearings)
    snapped = np.round((angles - LEVEL / 2 * np.sin(4 * angles)) / (np.pi / 4)) * np.pi / 4
    return np.exp(1j * (angles + min(1, 1.5 * progress) * (snapped - angles)))


def _lengths(room: np.ndarray, bearings: np.ndarray) -> np.ndarray:
    steepness = np.arctan2(np.abs(bearings.imag), np.abs(bearings.real))
    return room / np.interp(steepness, [0, np.pi / 4, np.pi / 2], [ROOM[0], ROOM[1] / 2**0.5, ROOM[2]])


def _solve(
    difference: sparse.csr_array, bearings: np.ndarray, lengths: np.ndarray, along: np.ndarray, across: np.ndarray
) -> np.ndarray:
    """The places at which spans best have these lengths and bearings, with a weight on each error."""
    x, y = (sparse.diags_array(part) @ difference for part in (bearings.real, bearings.imag))
    equations = sparse.block_array([[x, y], [-y, x]], format="csr")
    weighted = equations.T @ sparse.diags_array(np.r_[along, across])
    normal = weighted @ equations + 1e-6 * sparse.eye_array(equations.shape[1])
    solved = spsolve(normal.tocsc(), weighted @ np.r_[lengths, np.zeros(len(lengths))])
    return (1, 1j) @ solved.reshape(2, -1)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return np.exp(1j * np.angle(vectors))

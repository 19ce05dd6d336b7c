"""From chains on the grid to points and tracks: plain stops are spread evenly, clear of bends and crossings."""

from itertools import pairwise

import networkx as nx
import numpy as np
import shapely

from tubeulator.drawing.layout.annealing import Annealer
from tubeulator.drawing.layout.railway import section_of
from tubeulator.drawing.layout.shapes import CELL, ROOM, STEPS
from tubeulator.network.topology import Hop

PLACES_A_STEP = 8
CLEAR_OF_BENDS = 1.1  # ems
CLEAR_OF_TRACK = 1.5
WALK_PULL = 0.5  # for each em of a walk


def points_and_tracks(annealer: Annealer) -> tuple[np.ndarray, dict[Hop, tuple[int, ...]]]:
    """In ems: the stations, then the forks and bends. Each section's track is a list of those points."""
    skeleton = annealer.skeleton
    points = [CELL * np.array(cell, dtype=float) for cell in annealer.cells]
    shapes = iter(annealer.chosen)
    runs = [[step for _ in run for *_, step in next(shapes).shape.cells()] for run in skeleton.runs]
    courses = [
        points[run[0].nodes[0]] + CELL * np.cumsum([(0, 0), *(STEPS[step] for step in steps)], axis=0)
        for run, steps in zip(skeleton.runs, runs)
    ]
    lines = np.array([shapely.LineString(course) for course in courses])
    walks = nx.Graph(skeleton.railway.walks)
    walks.add_nodes_from(skeleton.graph)
    links: dict[Hop, list[int]] = {}
    for i, (run, steps, course) in enumerate(zip(skeleton.runs, runs, courses)):
        nodes = (run[0].nodes[0], *(node for chain in run for node in chain.nodes[1:]))
        bends = [at for at in range(1, len(steps)) if steps[at] != steps[at - 1]]
        along = np.arange(len(steps) * PLACES_A_STEP + 1) / PLACES_A_STEP
        places = np.column_stack([np.interp(along, range(len(course)), axis) for axis in course.T])
        awkward = _closeness(places, shapely.MultiPoint(course[bends]), CLEAR_OF_BENDS)
        awkward += 4 * _closeness(places, shapely.multilinestrings(np.delete(lines, i)), CLEAR_OF_TRACK)
        room = np.interp(along, range(len(course)), np.cumsum([0, *(ROOM[step] for step in steps)]))
        costs = [awkward + _walking(places, [points[end] for end in walks[node]]) for node in nodes[1:]]
        chosen = _spread(room, [skeleton.room(link) for link in pairwise(nodes)], costs)
        for node, place in zip(nodes[1:-1], chosen[1:-1]):
            points[node] = places[place]
        for (a, b), (start, end) in zip(pairwise(nodes), pairwise(along[chosen])):
            between = [course[at] for at in bends if start < at < end]
            links[section_of(a, b)] = list(range(len(points), len(points) + len(between)))[:: 1 if a < b else -1]
            points += between
    tracks = {}
    for section, nodes_passed in skeleton.paths.items():
        track = [section[0]]
        for a, b in pairwise(nodes_passed):
            track += [*links[section_of(a, b)][:: 1 if a < b else -1], b]
        tracks[section] = tuple(track)
    return np.array(points) - np.min(points, axis=0) // CELL * CELL, tracks


def _closeness(places: np.ndarray, obstacle: shapely.Geometry | None, clearance: float) -> np.ndarray:
    distances = np.nan_to_num(shapely.distance(shapely.points(places), obstacle), nan=clearance)
    return 2 * np.maximum(0, 1 - distances / clearance)


def _walking(places: np.ndarray, ends: list[np.ndarray]) -> np.ndarray | float:
    """A stop is drawn towards those to which one can walk from it."""
    return WALK_PULL * sum(np.linalg.norm(places - end, axis=1) for end in ends) / max(len(ends), 1)


def _spread(room: np.ndarray, needs: list[float], awkward: list[np.ndarray]) -> list[int]:
    """By dynamic programming: a place for each node, so that every link has its share of the room."""
    if len(needs) == 1:
        return [0, len(room) - 1]
    gaps = (room[None] - room[:, None]) * sum(needs) / room[-1]
    costs = np.where(np.arange(len(room)) == 0, 0, np.inf)
    befores = []
    for need, own in zip(needs, awkward):
        totals = costs[:, None] + np.where(gaps > 0, 3 * (gaps - need) ** 2 / need, np.inf).round(6)
        befores.append(totals.argmin(axis=0))
        costs = totals.min(axis=0) + own.round(6)
    chosen = [len(room) - 1]
    for before in reversed(befores):
        chosen.append(int(before[chosen[-1]]))
    return chosen[::-1]

"""A place for every station's name on a diagram, all at once, as for print."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import compress

import numpy as np
import shapely
from scipy.sparse import coo_array, csr_array

from tubeulator.cores import in_slices
from tubeulator.drawing.layout.boxes import AROUND, is_nearest_its_own
from tubeulator.drawing.layout.lettering import box_of, map_names, settings_of, text_size
from tubeulator.drawing.layout.plan import INTERCHANGE_RADIUS, LINE_WIDTH, STOP_RADIUS, Layout, Name, as_array

KEPT = 18  # of each station's places, after pricing them alone
SWEEPS = 50
BOXES_AT_ONCE = 64
ON_NAME = 60
ON_STATION = 90
ON_TRACK = 9  # and more for each em of it
ON_WATER = 2.5
NEAR_NAME = 0.8
NEAR_STRANGER = 5  # for lying as close to another station as to its own
NEARER_STRANGER = 45  # and for lying closer, at this zoom or a greater one
SAME_SIDE = -0.7  # as a neighbour's name
SIDE_COSTS = {(1, 0): 0, (-1, 0): 0.15, (0, 1): 0.2, (0, -1): 0.35}  # and 0.6 for a corner


def set_names(layout: Layout, settled: Mapping[int, Name] | None = None) -> list[Name]:
    """Those that are `settled` stay, unless another station is now as near to them as their own."""
    spots = as_array([spot.at for spot in layout.spots])
    owners = np.array([spot.station for spot in layout.spots])
    radii = np.array([INTERCHANGE_RADIUS if spot.line is None else STOP_RADIUS for spot in layout.spots])
    staying = _still_nearest(settled or {}, spots, owners)
    if not (free := [station for station in range(layout.topology.size) if station not in staying]):
        return list(staying.values())
    stations, names, base = zip(*_places(layout, free, spots, owners, radii))
    station = np.array(stations)
    bounds = _bounds(names)
    boxes = shapely.box(*bounds.T)
    costs = np.array(base) + _track_costs(layout, boxes)
    if staying:
        taken = shapely.STRtree(shapely.box(*(_bounds([*staying.values()]) + 0.1 * AROUND).T))
        costs += ON_NAME * np.bincount(taken.query(boxes)[0], minlength=len(boxes))

    marks = shapely.points(spots)
    box, spot = shapely.STRtree(marks).query(boxes, "dwithin", 2.0)
    gaps = shapely.distance(boxes[box], marks[spot]) - radii[spot]
    own = owners[spot] == station[box]
    own_gap, other_gap = np.full((2, len(boxes)), 2.0)
    np.minimum.at(own_gap, box[own], gaps[own])
    np.minimum.at(other_gap, box[~own], gaps[~own])
    costs += ON_STATION * (np.minimum(own_gap, other_gap) < 0.08)
    costs += NEAR_STRANGER * (own_gap + 0.35 - other_gap).clip(0, 1)
    anchors = np.tile([name.at for name in names], 2)
    for extent in (bounds, anchors):
        costs += NEARER_STRANGER * ~is_nearest_its_own(extent, station, spots, owners)

    costs = costs.round(3)
    by_station = [np.flatnonzero(station == each) for each in free]
    kept = np.array([places[costs[places].argsort(kind="stable")[:KEPT]] for places in by_station]).ravel()
    chosen = _anneal(costs[kept], _clashes(layout, free, bounds[kept], np.array([names[i].side for i in kept])))
    every = staying | {each: names[i] for each, i in zip(free, kept[chosen])}
    return [every[each] for each in range(layout.topology.size)]


def _bounds(names: Sequence[Name]) -> np.ndarray:
    return np.array([box_of(name.text, name.side) for name in names]) + np.tile([name.at for name in names], 2)


def _still_nearest(names: Mapping[int, Name], spots: np.ndarray, owners: np.ndarray) -> dict[int, Name]:
    if not names:
        return {}
    extents = _bounds([*names.values()]), np.tile([name.at for name in names.values()], 2)
    fits = np.logical_and(*(is_nearest_its_own(extent, np.array([*names]), spots, owners) for extent in extents))
    return dict(compress(names.items(), fits))


def _places(
    layout: Layout, stations: list[int], spots: np.ndarray, owners: np.ndarray, radii: np.ndarray
) -> Iterator[tuple[int, Name, float]]:
    for station in stations:
        own = spots[owners == station]
        radius = float(radii[owners == station].max())
        middle = ((own.min(axis=0) + own.max(axis=0)) / 2).tolist()
        half_x, half_y = (np.ptp(own, axis=0) / 2).tolist()
        for name, cost in _places_round(map_names(layout.topology)[station], tuple(middle), half_x, half_y, radius):
            yield station, name, cost


@lru_cache(maxsize=256)  # each stop that is added to a proposal moves much the same names
def _places_round(
    name: str, middle: tuple[float, ...], half_x: float, half_y: float, radius: float
) -> list[tuple[Name, float]]:
    x, y = half_x + radius + 0.28, half_y + radius + 0.16
    # How far the anchor is from the mark, the name's side, and what it costs to stand so far off.
    gaps: list[tuple[tuple[float, float], tuple[int, int], float]]
    gaps = [((x + out, 0), (1, 0), 2.5 * out) for out in (0, 0.45, 0.9)]
    gaps += [((0, y + out), (0, 1), 3.5 * out) for out in (0, 0.35, 0.7)]
    gaps += [((0.72 * x + out, 0.72 * y + out), (1, 1), 3 * out) for out in (0, 0.25, 0.6)]
    gaps += [((-0.6, y), (1, 1), 0.5), ((x, -0.45), (1, 1), 0.2), ((x + 0.3, -0.2), (1, 1), 0.7)]
    gaps += [((x + out, 0.45), (1, 1), 0.5 + 1.8 * out) for out in (0.9, 1.4, 2.1)]
    gaps += [((x + out, 0.75), (1, 1), 1 + 1.8 * out) for out in (1.5, 2.5)]
    places = []
    for second_line, text in enumerate(settings_of(name)):
        setting = 0.45 * second_line + 0.12 * text_size(text)[0]
        for (gap_x, gap_y), (side_x, side_y), cost in gaps:
            for east, north in {(east * side_x, north * side_y) for east in (1, -1) for north in (1, -1)}:
                at = round(middle[0] + gap_x * east, 2), round(middle[1] + gap_y * north, 2)
                places.append((Name(text, at, (east, north)), cost + setting + SIDE_COSTS.get((east, north), 0.6)))
    return places


def _track_costs(layout: Layout, boxes: np.ndarray) -> np.ndarray:
    """Track is sampled, so a name pays by how much of it is covered."""
    lines = [stroke.points for stroke in layout.strokes] + [layout.points[list(walk)] for walk in layout.drawn_walks]
    samples = shapely.get_coordinates(shapely.MultiLineString(lines).segmentize(0.3))
    reach = AROUND * (LINE_WIDTH / 2 - 0.04)
    covered, near = (_points_inside(shapely.bounds(boxes) + margin, samples) for margin in (reach, 2.2 * reach))
    water = shapely.MultiPolygon([shapely.Polygon(outline) for outline in layout.water])
    shapely.prepare(water)
    return ON_TRACK * (covered > 0) + 0.6 * covered + 0.04 * near + ON_WATER * shapely.intersects(water, boxes)


def _points_inside(boxes: np.ndarray, points: np.ndarray) -> np.ndarray:
    """[boxes]: how many. Boxes that follow each other lie together, so each few need look at few points."""
    (x, y), counts = points.T.copy(), []
    for some in in_slices(len(boxes), BOXES_AT_ONCE):
        west, south, east, north = boxes[some].T[..., None]
        near = (x >= west.min()) & (x <= east.max()) & (y >= south.min()) & (y <= north.max())
        counts.append(((x[near] >= west) & (x[near] <= east) & (y[near] >= south) & (y[near] <= north)).sum(axis=1))
    return np.concatenate(counts)


def _clashes(layout: Layout, stations: list[int], bounds: np.ndarray, sides: np.ndarray) -> csr_array:
    """What each pair of places costs if both are chosen."""
    terms = []
    for (x, y), cost in (((0.16, 0.02), ON_NAME), ((0.45, 0.12), NEAR_NAME)):
        boxes = shapely.box(*(bounds + np.array([-x, -y, x, y])).T)
        pairs = shapely.STRtree(boxes).query(boxes)
        terms.append((pairs[:, pairs[0] // KEPT != pairs[1] // KEPT], cost))
    turn = {station: number for number, station in enumerate(stations)}
    for section in layout.railway.sections:
        if layout.railway.interchanges.isdisjoint(section) and turn.keys() >= {*section}:
            a, b = turn[section[0]], turn[section[1]]
            of_a, of_b = (sides[each * KEPT : (each + 1) * KEPT] for each in (a, b))
            pairs = np.argwhere((of_a[:, None] == of_b).all(axis=2)).T + np.array([[a], [b]]) * KEPT
            terms += [(pairs, SAME_SIDE), (pairs[::-1], SAME_SIDE)]
    costs = np.concatenate([np.full(pairs.shape[1], float(cost)) for pairs, cost in terms])
    return coo_array((costs, tuple(np.hstack([pairs for pairs, _ in terms]))), (len(bounds), len(bounds))).tocsr()


def _anneal(costs: np.ndarray, clashes: csr_array) -> np.ndarray:
    """Each name in turn takes its best place given the others, with noise that dies away."""
    random = np.random.default_rng(0)
    chosen = np.arange(0, len(costs), KEPT)
    costs = costs + clashes[chosen].sum(axis=0)
    starts = clashes.indptr.tolist()
    for heat in [*np.geomspace(4, 0.1, SWEEPS), 0, 0]:
        noise = heat * random.gumbel(size=(len(chosen), KEPT))
        for station, old in enumerate(chosen.tolist()):
            first = station * KEPT
            new = first + int((costs[first : first + KEPT] - noise[station]).argmin())
            if new != old:
                chosen[station] = new
                for place, sign in ((old, -1), (new, 1)):
                    row = slice(starts[place], starts[place + 1])
                    costs[clashes.indices[row]] += sign * clashes.data[row]
    return chosen

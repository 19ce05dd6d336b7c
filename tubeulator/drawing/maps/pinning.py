"""Places for the names that a map needs as it opens: beside their stations or, failing that, at the end of a leader.

Lengths are in pixels, with y downwards, and a box is left, top, right and bottom.
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from tubeulator.drawing.layout.boxes import AROUND, is_nearest_its_own
from tubeulator.drawing.layout.lettering import map_names, settings_of, text_size
from tubeulator.drawing.layout.plan import Name
from tubeulator.drawing.maps.ground import BADGE, BY_AN_INTERCHANGE, INTERCHANGE, MARK, TRACK, Ground
from tubeulator.drawing.maps.packing import Offers, pack

LEADERS = (8, 16, 26, 38, 52, 70, 92, 120, 150, 190)  # the lengths that are tried
LOST_IN_TRACK = 55  # of a leader that lies over track, beyond which nobody can follow it
GAP = 2  # from a mark, or a ribbon, to its name
OWN_MARK = 2  # of a leader, which may still be on its own station's mark
ALONG = GAP + np.unique(np.r_[0:26:2, 26:70:4, 70:190:8, LEADERS]).astype(np.float32)  # where a leader is looked at
TIPS = np.searchsorted(ALONG, np.add(LEADERS, GAP))  # where each length ends
SPANS = np.diff(ALONG, prepend=ALONG[0]) * (ALONG[TIPS, None] >= ALONG)  # [lengths, along]: what each look stands for
BREATH = (AROUND * (2.5, 0.1, 2.5, 0.1)).astype(np.float32)[:, None]  # round a name
# What a place costs, in pixels of leader.
ANY_LEADER = 9
SECOND_LINE = 3
USUAL = -3
ON_TRACK = 70  # if track lay under all of it
ON_A_ROUTE = 35
ON_MARKS = 25
LAST_RESORT = 150  # on a ribbon, or with a leader that goes under a badge or ends at another interchange
BY_A_STOP = 7
THROUGH_A_STOP, THROUGH_AN_INTERCHANGE = 14, 45
DEAREST = 10_000  # more than any place costs


class Claim(NamedTuple):
    """What a name may do to get a place."""

    leader: float  # its longest
    covers: Literal["nothing", "track", "anything"]  # at worst
    shoves: bool  # whether others move aside for it


class Pin(NamedTuple):
    station: int
    name: Name  # whose place is in pixels
    leader: float  # its length, or 0
    is_usual: bool
    covers_track: bool


class _Anchors(NamedTuple):
    """[..., names, ways]: the points by which names may be fixed. Each name's first is that of its usual place."""

    starts: np.ndarray  # [2, ...]: of the leader
    ends: np.ndarray  # [2, ...]
    sides: np.ndarray  # [2, ...]
    costs: np.ndarray  # of the leader. It is infinite where the name may not go
    is_poor: np.ndarray


def _mirrored(quarter: list[tuple[float, float, int, int]]) -> np.ndarray:
    """[4, ways]: which way the anchor lies from the mark, to the east and the north, and the name's side of it."""
    ways = [np.array(quarter) * (east, north, east, north) for east in (1, -1) for north in (1, -1)]
    return np.unique(np.concatenate(ways), axis=0).T.astype(np.float32)


BESIDE = _mirrored([(1, 0, 1, 0), (0, 1, 0, 1), (0.72, 0.72, 1, 1), (0.2, 1, 1, 1), (1, -0.3, 1, 1), (-0.8, 1, 1, 1)])
LED = _mirrored(
    [
        *((east, north, 1, 0) for east, north in ((1, 0), (0.98, 0.2), (0.92, 0.38), (0.83, 0.56), (0.71, 0.71))),
        *((east, north, 1, 1) for east, north in ((0.92, 0.38), (0.56, 0.83), (0.38, 0.92), (0, 1))),
        *((east, north, 0, 1) for east, north in ((0.71, 0.71), (0.2, 0.98), (0, 1))),
        (0.38, 0.92, -1, 1),
    ]
)
WAYS = np.c_[np.zeros(4, np.float32), BESIDE, np.tile(LED, len(LEADERS))]
FIRST_LED = 1 + BESIDE.shape[1]
LENGTHS = np.r_[np.zeros(FIRST_LED), np.repeat(LEADERS, LED.shape[1])].astype(np.float32)
DOWN = np.array([[1], [-1]], np.float32)


def pin_names(ground: Ground, wanted: Mapping[int, Claim], usual: Mapping[int, Name]) -> list[Pin]:
    """`wanted` has the neediest first. One for which there is no room is left out.

    A name covers no badge or other name, and no leader runs through a name or across another leader. Only on a tiny
    map may one that must be shown hide stations, which are off its routes.
    """
    stations, names = np.array([*wanted]), map_names(ground.layout.topology)
    longest, covers, shoves = map(np.array, zip(*wanted.values()))
    anchors = _anchors(ground, stations, [usual[station] for station in wanted], longest, covers == "anything")
    # Each name has three settings: as it usually is, on one line, and perhaps on two.
    texts = [text for s in wanted for text in (usual[s].text, *settings_of(names[s]), "")[:3]]
    is_offered = np.isfinite(anchors.costs)[:, None] & np.reshape([*map(bool, texts)], (-1, 3, 1))
    is_offered[:, 0, 1:] = is_offered[:, 1:, 0] = False
    text, way = np.divmod(np.flatnonzero(is_offered), len(LENGTHS))
    anchor = text // 3 * len(LENGTHS) + way
    sizes = (np.array([*map(text_size, texts)], np.float32).T * ground.type_size).take(text, axis=1)
    corners = _pairs(anchors.ends, anchor) + sizes * (_pairs(anchors.sides, anchor) * DOWN - 1) / 2
    boxes = np.r_[corners, corners + sizes]

    is_needed, is_plain = ((covers == each)[text // 3] for each in ("anything", "nothing"))
    (track, route, ribbon, badge), on_marks = ground.shares(boxes), ground.hides_a_mark(boxes)
    is_poor = anchors.is_poor.take(anchor) | (ribbon > 0)
    may_hide = ground.is_tiny & is_needed & (way >= FIRST_LED) & (route == 0)
    is_free = ground.holds(boxes) & (badge == 0) & (may_hide | ~on_marks)
    is_free &= is_needed | ~(is_poor | (is_plain & (track > 0)))
    beside = np.flatnonzero(is_free & (way < FIRST_LED))
    # A name shrinks to its anchor as the map is enlarged, and must never be taken for another station's.
    for extents in (boxes[:, beside], np.tile(_pairs(anchors.ends, anchor[beside]), (2, 1))):
        is_free[beside] &= is_nearest_its_own(extents.T, stations[text[beside] // 3], ground.spots, ground.owners)

    free = np.flatnonzero(is_free)
    costs = anchors.costs.take(anchor[free]) + ON_TRACK * track[free] + ON_A_ROUTE * (route[free] > 0)
    costs += LAST_RESORT * is_poor[free] + ON_MARKS * on_marks[free]
    costs += BY_A_STOP * ((way[free] >= FIRST_LED) & ground.hides_a_mark(boxes.take(free, axis=1), 3))
    costs += np.array([USUAL, 0, SECOND_LINE])[text[free] % 3]
    ranked = np.argsort(text[free] // 3 * DEAREST + costs)
    kept, is_covering = free[ranked], (track > 0) | is_poor
    offers = Offers(
        text[kept] // 3,
        boxes.take(kept, axis=1) + BREATH,
        np.r_[_pairs(anchors.starts, anchor[kept]), _pairs(anchors.ends, anchor[kept])],
        way[kept] >= FIRST_LED,
        is_poor[kept],
        costs[ranked],
    )
    chosen = kept[pack(offers, shoves.tolist())]
    ends, sides = _pairs(anchors.ends, anchor[chosen]).T.tolist(), _pairs(anchors.sides, anchor[chosen]).T.astype(int)
    return [
        Pin(int(stations[own // 3]), Name(texts[own], tuple(at), tuple(side)), length, own % 3 == 0, covers_track)
        for own, at, side, length, covers_track in zip(
            text[chosen].tolist(), ends, sides.tolist(), LENGTHS[way[chosen]].tolist(), is_covering[chosen].tolist()
        )
    ]


def _anchors(
    ground: Ground, stations: np.ndarray, usual: list[Name], longest: np.ndarray, is_needed: np.ndarray
) -> _Anchors:
    outwards = (WAYS[:2] * DOWN)[:, None]
    middles, halves, radii = (
        each[stations].T[..., None].astype(np.float32) for each in (ground.middles, ground.halves, ground.radii)
    )
    starts = middles + np.clip(1.5 * outwards, -1, 1) * halves + outwards * radii
    starts[:, :, 0] = np.transpose([name.at for name in usual])
    ends, sides = starts + outwards * (GAP + LENGTHS), WAYS[2:, None].repeat(len(stations), axis=1)
    sides[:, :, 0] = np.transpose([name.side for name in usual])

    # The leaders that go one way lie along one ray, so it is looked at once for them all.
    rays = np.s_[:, None, :, FIRST_LED : FIRST_LED + LED.shape[1]]
    under = ground.grid.at(*(starts[rays] + outwards[rays] * ALONG[:, None, None]))  # [along, names, ways]
    under[ALONG <= GAP + OWN_MARK] &= ~(MARK | INTERCHANGE)
    on_track = np.tensordot(SPANS, (under & TRACK).astype(np.float32), 1)
    passed = [np.bitwise_or.reduce(under[: tip + 1]) for tip in TIPS]
    met, over_track, at_tip = (
        np.concatenate([np.zeros((len(stations), FIRST_LED), each[0].dtype), *each], axis=1)
        for each in (passed, on_track, under[TIPS])
    )

    costs = LENGTHS + ANY_LEADER * (LENGTHS > 0) + over_track
    costs += THROUGH_A_STOP * (met & MARK > 0) + THROUGH_AN_INTERCHANGE * (met & INTERCHANGE > 0)
    is_poor = (met & BADGE > 0) | (at_tip & BY_AN_INTERCHANGE > 0)
    is_barred = (is_poor | (over_track > LOST_IN_TRACK)) & ~is_needed[:, None]
    is_barred |= (longest[:, None] < LENGTHS) | ~ground.holds(np.r_[ends, ends])
    return _Anchors(starts, ends, sides, np.where(is_barred, np.inf, costs), is_poor)


def _pairs(values: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    return values.reshape(2, -1).take(anchors, axis=1)

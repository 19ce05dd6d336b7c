"""Places for the names that a map needs as it opens: beside their stations or, failing that, at the end of a leader.

Lengths are in pixels, with y downwards, and a box is left, top, right and bottom.
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from tubeulator.drawing.layout.boxes import AROUND, is_nearest_its_own
from tubeulator.drawing.layout.lettering import map_names, settings_of, text_size
from tubeulator.drawing.layout.plan import Name
from tubeulator.drawing.maps.ground import Ground
from tubeulator.drawing.maps.packing import Offers, pack

LEADERS = (8, 16, 26, 38, 52, 70, 92, 120, 150, 190)  # the lengths that are tried
ALONG = np.linspace(1 / 16, 1, 16)  # a leader, where it is looked at
LOST_IN_TRACK = 55  # of a leader that lies over track, beyond which nobody can follow it
GAP = 2  # from a mark, or a ribbon, to its name
BREATH = AROUND * (2.5, 0.1, 2.5, 0.1)  # round a name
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


def _ways() -> np.ndarray:
    """[ways, 5]: which way the anchor lies from the mark, the name's side of that anchor, and the leader's length."""
    beside = [(1, 0, 1, 0), (0, 1, 0, 1), (0.72, 0.72, 1, 1), (0.2, 1, 1, 1), (1, -0.3, 1, 1), (-0.8, 1, 1, 1)]
    led = [(1, 0, 1, 0), (0, 1, 0, 1), (0, 1, 1, 1), (0.92, 0.38, 1, 0), (0.71, 0.71, 1, 0), (0.38, 0.92, 1, 1)]
    quarter = [(*way, 0) for way in beside] + [(*way, length) for length in LEADERS for way in led]
    mirrored = [np.array(quarter) * (east, north, east, north, 1) for east in (1, -1) for north in (1, -1)]
    return np.unique(np.concatenate(mirrored), axis=0)


WAYS = _ways()


def pin_names(ground: Ground, wanted: Mapping[int, Claim], usual: Mapping[int, Name]) -> list[Pin]:
    """`wanted` has the neediest first. One for which there is no room is left out.

    A name covers no badge or other name, and no leader runs through a name or across another leader. Only on a tiny
    map may one that must be shown hide stations, which are off its routes.
    """
    stations, names = np.array([*wanted]), map_names(ground.layout.topology)
    settings = [(turn, text) for turn, station in enumerate(wanted) for text in settings_of(names[station])]
    texts = [usual[station].text for station in wanted] + [text for _, text in settings]
    longest, covers, shoves = map(np.array, zip(*wanted.values()))
    owners = np.array([turn for turn, _ in settings])
    setting, way = np.nonzero(WAYS[:, 4] <= longest[owners, None])
    turns, outwards, lengths = owners[setting], WAYS[way, :2] * (1, -1), WAYS[way, 4]
    own = stations[turns]
    edges = ground.middles[own] + np.clip(1.5 * outwards, -1, 1) * ground.halves[own]
    starts = edges + outwards * ground.radii[own, None]
    anchors = starts + outwards * (GAP + lengths[:, None])

    # Each station's usual place comes before the rest.
    first = np.arange(len(wanted))
    usual_anchors = np.array([usual[station].at for station in wanted])
    turns, text = np.r_[first, turns], np.r_[first, setting + len(wanted)]
    starts, anchors, lengths = np.r_[usual_anchors, starts], np.r_[usual_anchors, anchors], np.r_[0 * first, lengths]
    sides = np.r_[[usual[station].side for station in wanted], WAYS[way, 2:4]].astype(int)
    sizes = np.array([text_size(each) for each in texts])[text] * ground.type_size
    corners = anchors + sizes * (sides * (1, -1) - 1) / 2
    boxes, is_usual = np.c_[corners, corners + sizes], text < len(wanted)

    on_marks = ground.marks.share(boxes) > 0
    may_hide = ground.is_tiny & (covers == "anything")[turns] & (lengths > 0) & (ground.routes.share(boxes) == 0)
    free = np.flatnonzero(ground.is_free(boxes) & (may_hide | ~on_marks))
    along = starts[free, None] + (anchors - starts)[free, None] * ALONG[:, None]
    track, may = ground.track.share(boxes[free]), covers[turns[free]]
    is_poor = (ground.ribbons.share(boxes[free]) > 0) | ground.badges.at(along[:, 1::2]).any(axis=1)
    is_poor |= (lengths[free] > 0) & (ground.interchanges.share(np.tile(anchors[free], 2) + 2 * AROUND) > 0)
    allowed = (may == "anything") | (~is_poor & ((may == "track") | (track == 0)))
    free, along, track, is_poor = (each[allowed] for each in (free, along, track, is_poor))
    costs = _costs(ground, boxes[free], along, lengths[free], stations[turns[free]])
    costs += ON_TRACK * track + ON_A_ROUTE * (ground.routes.share(boxes[free]) > 0) + LAST_RESORT * is_poor
    costs += ON_MARKS * on_marks[free]
    is_lost = (ground.track.at(along).mean(axis=1) * lengths[free] > LOST_IN_TRACK) & (may != "anything")[allowed]
    costs[is_lost] = np.inf
    costs += np.where(is_usual[free], USUAL, SECOND_LINE * (sizes[free, 1] > 1.5 * ground.type_size))
    ranked = np.lexsort((costs, turns[free]))
    ranked = ranked[np.isfinite(costs[ranked])]
    kept = free[ranked]
    offers = Offers(
        turns[kept],
        boxes[kept] + BREATH,
        np.c_[starts, anchors][kept],
        lengths[kept] > 0,
        is_poor[ranked],
        costs[ranked],
    )
    return [
        Pin(
            int(stations[turns[place]]),
            Name(texts[text[place]], tuple(anchors[place]), tuple(sides[place].tolist())),
            float(lengths[place]),
            bool(is_usual[place]),
            bool(track[ranked[offer]] or is_poor[ranked[offer]]),
        )
        for offer, place in ((offer, kept[offer]) for offer in pack(offers, shoves.tolist()))
    ]


def _costs(ground: Ground, boxes: np.ndarray, along: np.ndarray, lengths: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Of standing so far off. It is infinite where a name would be taken for another station's."""
    costs = lengths.copy()
    led, beside = np.flatnonzero(lengths), np.flatnonzero(lengths == 0)
    anchors, along = along[:, -1], along[led]
    has_left = ALONG * lengths[led, None] > 4  # its own mark
    costs[led] += ANY_LEADER + BY_A_STOP * (ground.marks.share(boxes[led] + 3 * AROUND) > 0)
    costs[led] += THROUGH_A_STOP * (ground.marks.at(along) & has_left).any(axis=1)
    costs[led] += THROUGH_AN_INTERCHANGE * (ground.interchanges.at(along) & has_left).any(axis=1)
    costs[led] += lengths[led] * ground.track.at(along).mean(axis=1)
    for extent in (boxes, np.tile(anchors, 2)):  # a name shrinks to its anchor as the map is enlarged
        fits = is_nearest_its_own(extent[beside], owners[beside], ground.spots, ground.owners)
        costs[beside[~fits]], beside = np.inf, beside[fits]
    return costs

"""Badges: the labels of what one map is about, each put where it hides least."""

from typing import NamedTuple

import numpy as np

from tubeulator.drawing.layout.boxes import is_nearest_its_own
from tubeulator.drawing.layout.lettering import text_width
from tubeulator.drawing.maps.rows import Row
from tubeulator.drawing.maps.scene import BUTTONS, Frame
from tubeulator.network.topology import Hop

LABEL_SIZE = 13
TAG_SIZE = 11
PADDING = (5, 3)
LEADER = 6  # what a badge pays for needing a leader
COLLISION = 200  # and for hiding another
CROSSED = 25  # and for meeting another's leader
CROWDED = 17  # what one that is optional may pay
ON_STATION, ON_ROUTE = 2, 8
_CORNERS = (1.05, -1), (-1.05, -1), (1.05, 1), (-1.05, 1)
_SIDES = np.array([(0, -1), (0, 1), (1, 0), (-1, 0), (0.8, -1), (-0.8, -1), (0.8, 1), (-0.8, 1), *_CORNERS])
_OUT = np.repeat([0, 14, 30], len(_SIDES))  # pixels further off
_ALONG = np.linspace(0.2, 1, 6)  # a leader, where it is looked at


class Badge(NamedTuple):
    points: np.ndarray  # on the layout: its station, or the places on a route's own track, best first
    text: str
    row: Row  # its colours, and whatever the pointer should find
    station: int | None = None  # whose name it stands for
    optional: bool = False  # left out unless there is room
    insists: bool = False  # drawn even if it hides another
    reach: float = 0  # pixels round its point that are taken
    size: int = LABEL_SIZE
    sections: frozenset[Hop] = frozenset()  # a route's own. Its badge lies over no others


class Obstacles(NamedTuple):
    """Points along what is drawn, how many pixels round each are taken, and the section that each is on."""

    points: np.ndarray
    radii: np.ndarray
    sections: list[Hop]


class Placed(NamedTuple):
    badge: Badge
    point: np.ndarray
    offset: np.ndarray  # pixels
    half: np.ndarray
    has_leader: bool


def place_badges(frame: Frame, badges: list[Badge], obstacles: Obstacles) -> list[Placed]:
    """Each goes where it hides least: off other badges first, then inside the map, then off routes and stations."""
    stations = frame.of_points(frame.layout.points[: frame.layout.topology.size])
    drawn = frame.of_points(obstacles.points)
    taken = [(stations[badge.station], np.array([6, 6])) for badge in badges if badge.station is not None]
    taken.append((frame.size - (buttons := np.array(BUTTONS) / 2), buttons))
    placed: list[Placed] = []
    led = np.empty((0, 2))  # points along their leaders
    for badge in badges:
        half = np.array([text_width(badge.text) * badge.size * 0.54 + PADDING[0], badge.size * 0.5 + PADDING[1]])
        anchors = frame.of_points(badge.points)
        gap = max(badge.reach + 2, 7 if badge.optional else 9)
        offsets = np.tile(_SIDES, (3, 1)) * (half + gap + _OUT[:, None])
        point, way = np.divmod(np.arange(len(anchors) * len(offsets)), len(offsets))
        centres, is_led = anchors[point] + offsets[way], _OUT[way] > 0
        slides = (_SIDES[way % len(_SIDES), 1] != 0) & frame.holds(anchors)[point]  # along, to stay inside the map
        centres[slides, 0] = centres[slides, 0].clip(half[0] + 2, frame.size[0] - half[0] - 2)
        ends = np.clip(anchors[point], centres - half, centres + half)
        leaders = anchors[point, None] + (ends - anchors[point])[:, None] * _ALONG[:, None]
        is_own = np.fromiter(map(badge.sections.__contains__, obstacles.sections), bool)
        own, theirs = ((drawn[which], obstacles.radii[which]) for which in (is_own, ~is_own))
        on_theirs = _covered(centres, half, *theirs)
        penalty = 0.08 * way + 0.3 * point + ON_ROUTE * (on_theirs + _covered(centres, half, *own)) ** 0.3
        penalty += ON_STATION * np.sqrt(_covered(centres, half, stations, np.full(len(stations), 2)))
        outside = (np.maximum(half - centres, 0) + np.maximum(centres + half - frame.size, 0)).sum(axis=1)
        penalty += 3 * outside
        if badge.station is not None:
            boxes, owners = np.c_[centres - half, centres + half], np.full(len(centres), badge.station)
            is_led |= ~is_nearest_its_own(boxes, owners, stations, np.arange(len(stations)))
            penalty += LEADER * is_led
        else:
            is_lost = (_covered(anchors, np.zeros(2), *theirs) > 0) | ~frame.holds(anchors)
            penalty += COLLISION * ((on_theirs > 0) | is_lost[point] | (outside > 0))
            # A leader that crosses another route seems to point at it.
            penalty += ON_ROUTE * (_covered(leaders[:, 1::3].reshape(-1, 2), np.zeros(2), *theirs) > 0).reshape(
                -1, 2
            ).sum(axis=1)
            is_led[:] = True
        others, halves = np.array(taken).reshape(-1, 2, 2).transpose(1, 0, 2)
        penalty += COLLISION * _covered(centres, half + 1, others, halves.T)
        if placed:  # a leader that goes under another badge seems to be that one's
            middles, sizes = others[-len(placed) :], halves[-len(placed) :]
            is_under = (
                _covered(leaders.reshape(-1, 2), np.zeros(2), middles, sizes.T).reshape(len(leaders), -1).any(axis=1)
            )
            penalty += CROSSED * (is_under & is_led | (_covered(centres, half, led, np.zeros(len(led))) > 0))
        best = int(penalty.argmin())
        if penalty[best] < (CROWDED if badge.optional else np.inf if badge.insists else COLLISION):
            taken.append((centres[best], half))
            led = np.r_[led, leaders[best]] if is_led[best] else led
            offset = (centres[best] - anchors[point[best]]).round()
            placed.append(Placed(badge, badge.points[point[best]], offset, half, bool(is_led[best])))
    return placed


def _covered(centres: np.ndarray, half: np.ndarray, points: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """How many `points` a box would touch at each of the `centres`. They may have `radii` across and `radii` down."""
    (x, y), _ = own, theirs = [each.T.astype(np.float32, order="C") for each in (centres, points)]
    reach = (half[:, None] + radii).astype(np.float32)
    low, high = theirs - reach, theirs + reach
    is_near = (high > own.min(axis=1, keepdims=True)) & (low < own.max(axis=1, keepdims=True))
    (west, north), (east, south) = (each[:, is_near[0] & is_near[1], None] for each in (low, high))
    touches = (x > west) & (x < east) & (y > north) & (y < south)
    return touches.view(np.uint8).sum(axis=0, dtype=np.uint16).astype(int)

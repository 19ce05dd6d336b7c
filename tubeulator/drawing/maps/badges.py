"""Badges: the labels of what one map is about, each put where it hides least."""

from typing import NamedTuple

import numpy as np

from tubeulator.drawing.layout.boxes import is_nearest_its_own
from tubeulator.drawing.layout.lettering import text_width
from tubeulator.drawing.maps.rows import Row
from tubeulator.drawing.maps.scene import Frame

LABEL_SIZE = 13
TAG_SIZE = 11
PADDING = (5, 3)
DISTANT, COLLISION = (
    12,
    200,
)  # what a badge pays for standing off from its station or nearer another, and for hiding another
ON_STATION = 1.2
_SIDES = np.array([(0, -1), (0, 1), (1, 0), (-1, 0), (0.8, -1), (-0.8, -1), (0.8, 1), (-0.8, 1)])


class Badge(NamedTuple):
    point: tuple[float, float]  # on the layout
    text: str
    row: Row  # its colours, and whatever the pointer should find
    station: int | None = None  # whose name it stands for
    optional: bool = False  # left out unless there is room beside its point
    insists: bool = False  # drawn even if it hides another
    is_name: bool = False  # and says no more, so it is better left out than set beside another station
    reach: float = 0  # pixels round its point that are taken
    size: int = LABEL_SIZE
    other_points: tuple[tuple[float, float], ...] = ()  # to try in turn, if there is no room at the first


class Obstacles(NamedTuple):
    """Points along what is drawn, and how many pixels round each are taken."""

    points: np.ndarray
    radii: np.ndarray


class Placed(NamedTuple):
    badge: Badge
    offset: np.ndarray  # pixels
    half: np.ndarray


def place_badges(frame: Frame, badges: list[Badge], obstacles: Obstacles) -> list[Placed]:
    """Each goes where it hides least: off other badges first, then inside the map, then off routes and stations."""
    if not badges:
        return []
    anchors = frame.of_points(np.array([badge.point for badge in badges]))
    stations = frame.of_points(frame.layout.points[: frame.layout.topology.size])
    drawn = frame.of_points(obstacles.points)
    taken = [(at, np.array([6, 6])) for at, badge in zip(anchors, badges) if badge.station is not None]
    placed: list[Placed] = []
    waiting = list(zip(anchors, badges))[::-1]
    while waiting:
        anchor, badge = waiting.pop()
        half = np.array([text_width(badge.text) * badge.size * 0.54 + PADDING[0], badge.size * 0.5 + PADDING[1]])
        gap = max(badge.reach + 2, 7 if badge.optional else 9)
        offsets = np.concatenate([_SIDES * (half + gap), _SIDES * (half + np.array([2, 19]) + gap)])
        centres = anchor + offsets
        penalty = np.arange(16) * 0.15 + DISTANT * (np.arange(16) >= len(_SIDES))
        penalty += 3 * np.sqrt(_covered(centres, half, drawn, obstacles.radii))
        penalty += ON_STATION * np.sqrt(_covered(centres, half, stations, np.full(len(stations), 2)))
        penalty += 3 * (np.maximum(half - centres, 0) + np.maximum(centres + half - frame.size, 0)).sum(axis=1)
        if badge.station is not None:
            boxes, owners = np.c_[centres - half, centres + half], np.full(len(centres), badge.station)
            penalty += (DISTANT if badge.is_name else DISTANT / 3) * ~is_nearest_its_own(
                boxes, owners, stations, np.arange(len(stations))
            )
        others, halves = np.array(taken).reshape(-1, 2, 2).transpose(1, 0, 2)
        penalty += COLLISION * (np.abs(centres[:, None] - others) < half + halves + 1).all(axis=2).sum(axis=1)
        best = int(penalty.argmin())
        if penalty[best] < (DISTANT if badge.optional else np.inf if badge.insists else COLLISION):
            taken.append((centres[best], half))
            placed.append(Placed(badge, offsets[best].round(), half))
        elif badge.other_points:
            moved = badge._replace(point=badge.other_points[0], other_points=badge.other_points[1:])
            waiting.append((frame.of_points(np.array([moved.point]))[0], moved))
    return placed


def _covered(centres: np.ndarray, half: np.ndarray, points: np.ndarray, radii: np.ndarray) -> np.ndarray:
    near = np.abs(points[:, 1] - centres[2, 1]) < 70
    across, down = (np.abs(centres[:, [i]] - points[near, i]) < half[i] + radii[near] for i in (0, 1))
    return (across & down).sum(axis=1)

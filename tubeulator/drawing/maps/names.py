"""The stations' names on one map, in order of need.

Each has a usual place, where it appears once the zoom makes room. Those that the map needs before then are pinned
wherever there is room as it opens, and go back to their usual places as it is enlarged.
"""

import hashlib
import pickle
import threading
from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache, cached

from tubeulator.drawing.layout.boxes import AROUND, Boxes, giving_way, meetings, off_marks, while_nearest_its_own
from tubeulator.drawing.layout.labels import BREATH, PLAIN_STOP_SCALE, labels_of
from tubeulator.drawing.layout.lettering import box_of
from tubeulator.drawing.layout.plan import STOP_RADIUS, Layout, Name
from tubeulator.drawing.maps.backdrop import places, tracks_of
from tubeulator.drawing.maps.badges import Obstacles, Placed
from tubeulator.drawing.maps.ground import Ground
from tubeulator.drawing.maps.pinning import Claim, Pin, pin_names
from tubeulator.drawing.maps.rows import Row
from tubeulator.drawing.maps.scene import BUTTONS, ROOM_FOR_A_NAME, Frame

MARK_RADIUS = 2.5  # pixels: a name already stands clear of this much and, on a diagram, of its mark
FURTHEST_OUT = 1.5  # times the size of the type on the map as it opens. Beyond that, no names are shown
CLOSEST_IN = 0.2  # a size of type at which every name is shown, whatever is drawn under it
ONCE_ZOOMED = 0.8  # times the size of the type on the map as it opens
ROOMY = 1.1  # a size of type at which there should be room for every name
SHORT_LEADER = 18  # ems
FAR = 52  # pixels of leader, beyond which a name seems to belong to wherever it stands
ENOUGH = 0.9  # of the interchanges in view, if there is room for them
PHONE = 500  # pixels
HOPELESS = 2900  # square pixels for each interchange, with less of which long leaders would only make a thicket
SPARSE = 4000  # square pixels for each station, with more of which plain stops are named at any zoom
ON_A_RIBBON = 6  # pixels by which a name may move out before it needs a leader
STRAYED = 15  # pixels from its station, at which a pinned name gets a leader as the map is enlarged
MOST_PINNED = 260
NEEDED = Claim(leader=190, covers="anything", shoves=True)
INTERCHANGE = Claim(leader=120, covers="track", shoves=True)
TERMINUS = Claim(leader=26, covers="track", shoves=False)
PLAIN = Claim(leader=0, covers="nothing", shoves=False)
LEADER_POINTS = np.linspace(0.2, 1, 7)


class Subject(NamedTuple):
    """What one map is about, by station."""

    needed: Sequence[int]  # named before all others, in this order
    passed: Sequence[int]  # plain stops on its route
    reach: np.ndarray  # pixels that are taken round each
    dots: np.ndarray  # the radius of each one's own disc
    ink: list[int]  # for the needed


def _all_that_matters(frame: Frame, badges: list[Placed], obstacles: Obstacles, subject: Subject) -> Hashable:
    labels = [(each.badge.station, each.point, each.offset, each.half) for each in badges]
    view = frame.centre, frame.zoom, frame.size, frame.is_whole
    return frame.layout, hashlib.sha256(pickle.dumps([view, labels, obstacles[:2], subject])).digest()


@cached(LRUCache(24), _all_that_matters, threading.Lock())  # most runs of a page leave its maps as they were
def name_rows(frame: Frame, badges: list[Placed], obstacles: Obstacles, subject: Subject) -> list[Row]:
    """A station that has a badge has no other name."""
    size = frame.type_size / frame.em
    replaced = {each.badge.station for each in badges if each.badge.station is not None}
    blocks = _blocks(frame, badges, obstacles)
    labelled = blocks.take(np.s_[len(obstacles.points) :])
    boxes, rows, scales = _usual_places(frame, subject.reach, blocks, replaced)
    wanted = _wanted(frame, subject, replaced)
    pins = []
    if any(scales[station] < size for station in wanted) or not _fit(frame, boxes.take([*wanted]), size):
        ground = Ground(frame, subject.reach, subject.dots, obstacles, frame.of_boxes(labelled.at(size)))
        anchors = frame.of_places([rows[station]["at"] for station in wanted]) + [rows[s]["offset"] for s in wanted]
        usual = {s: Name(rows[s]["text"], at, rows[s]["side"]) for s, at in zip(wanted, anchors.tolist())}
        pins = _without_far_names(frame, pin_names(ground, wanted, usual), wanted, replaced)
    pinned = _pinned_rows(frame, pins, boxes, scales, labelled, subject.reach) if pins else []
    rows = [*pinned, *(row | {"least": _em(frame, scale)} for row, scale in zip(rows, scales.tolist()) if scale > 0)]
    needed = {*subject.needed}
    return [row | {"ink": subject.ink} if row["station"] in needed else row for row in rows]


def _wanted(frame: Frame, subject: Subject, replaced: set[int]) -> dict[int, Claim]:
    """The stations in view that should be named, the neediest first."""
    layout, size = frame.layout, frame.type_size / frame.em
    railway, lines_at = layout.railway, layout.topology.lines_at
    # Nobody follows a long leader across a network that is drawn small.
    is_small = frame.is_whole or (frame.size[0] < PHONE and frame.room_for_a_name() < HOPELESS)
    interchange = INTERCHANGE._replace(leader=SHORT_LEADER * frame.em) if is_small else INTERCHANGE
    has_room = size <= PLAIN_STOP_SCALE or np.prod(frame.size) > SPARSE * len(frame.in_view())
    tiers = [
        (subject.needed, NEEDED),
        (sorted(railway.interchanges, key=lambda station: (-len(lines_at[station]), station)), interchange),
        (sorted(railway.termini), TERMINUS),
        (subject.passed, INTERCHANGE if size <= ROOMY else TERMINUS if size <= PLAIN_STOP_SCALE else PLAIN),
        (range(layout.topology.size) if has_room else (), INTERCHANGE if size <= ROOMY else PLAIN),
    ]
    unnamed, wanted = frame.in_view() - replaced, {}  # type: ignore[var-annotated]
    for stations, claim in tiers:
        wanted |= {station: claim for station in stations if station in unnamed and station not in wanted}
    return dict([*wanted.items()][:MOST_PINNED])


def _without_far_names(frame: Frame, pins: list[Pin], wanted: dict[int, Claim], replaced: set[int]) -> list[Pin]:
    """The furthest wait for the zoom, unless the map is about them, or they bring it to enough interchanges."""
    interchanges = frame.layout.railway.interchanges & frame.in_view()
    named = len(interchanges & {*replaced, *(pin.station for pin in pins)})
    aims = ENOUGH * len(interchanges) * np.array([1, min(1, frame.room_for_a_name() / ROOM_FOR_A_NAME), 0])
    far = [pin for pin in pins if pin.leader > FAR and pin.station in interchanges and wanted[pin.station] != NEEDED]
    left_out = sorted(far, key=lambda pin: -pin.leader)[: int(named - aims[aims <= named].max())]
    return [pin for pin in pins if pin not in left_out]


def _usual_places(
    frame: Frame, reach: np.ndarray, blocks: Boxes, replaced: set[int]
) -> tuple[Boxes, list[Row], np.ndarray]:
    """By station: its box, its row, and the largest type in which it has room. It moves out by the `reach`."""
    labels, size = labels_of(frame.layout), frame.type_size / frame.em
    beyond = (reach - max(MARK_RADIUS, STOP_RADIUS * frame.em if frame.layout.names else 0)).clip(0)
    moved, nudges = np.flatnonzero(beyond), np.array([name.side for name in labels.names]) * beyond[:, None]
    boxes = Boxes(labels.boxes.fixed, labels.boxes.growing + np.tile(nudges, 2) / frame.type_size)
    rows = list(_usual_rows(frame.layout, frame.type_size))
    for station, (east, north) in zip(moved.tolist(), nudges[moved].tolist()):
        across, down = rows[station]["offset"]
        rows[station] = rows[station] | {"offset": [round(across + east, 1), round(down - north, 1)]}
        rows[station] |= {"leader": tracks_of(frame.layout).stations[station]} if beyond[station] > ON_A_RIBBON else {}

    scales = np.minimum(labels.scales, FURTHEST_OUT * max(size, 2))
    scales[[*replaced]] = 0
    # Nothing else runs off a whole network's sides, so a name that would waits for the zoom.
    west, north, east, south = frame.of_boxes(boxes.at(size)).T
    width, height = frame.size
    is_hidden = (east > width - BUTTONS[0]) & (south > height - BUTTONS[1]) & (west < width) & (north < height)
    is_hidden |= frame.is_whole & ((west < 0) | (east > width))
    np.minimum(scales, ONCE_ZOOMED * size, out=scales, where=is_hidden)
    name, _, sizes = meetings(boxes, blocks, scales)
    np.minimum.at(scales, name, np.maximum(sizes, CLOSEST_IN))
    for limit in (off_marks, while_nearest_its_own):
        scales[moved] = limit(boxes.take(moved), moved, labels.marks, scales[moved])
    first = sorted(moved.tolist(), key=lambda station: station not in frame.layout.railway.interchanges)
    return boxes, rows, np.array(giving_way(scales, boxes, first))  # names that stay put never overlap each other


def _pinned_rows(
    frame: Frame, pins: list[Pin], usual: Boxes, scales: np.ndarray, badges: Boxes, reach: np.ndarray
) -> list[Row]:
    """The usual names give way to these, so their `scales` are lowered.

    A pin is fixed to the layout. As the map is enlarged it shrinks within its own box, and so meets nothing new.
    """
    layout, size = frame.layout, frame.type_size / frame.em
    marks, owners = labels_of(layout).marks, np.array([pin.station for pin in pins])
    anchors = frame.to_points(np.array([pin.name.at for pin in pins]))
    boxes = Boxes(np.tile(anchors, 2), np.array([box_of(pin.name.text, pin.name.side) for pin in pins]) + BREATH)
    led = np.flatnonzero([pin.leader for pin in pins])
    starts = layout.points[owners[led], None]
    along = (starts + (anchors[led, None] - starts) * LEADER_POINTS[:, None]).reshape(-1, 2)
    leaders = Boxes(np.tile(along, 2), np.tile(0.1 * AROUND, (len(along), 1)))
    for taken, takers in ((boxes, owners), (leaders, owners[led].repeat(len(LEADER_POINTS)))):
        name, taker, sizes = meetings(usual, taken, scales)
        foreign = name != takers[taker]
        np.minimum.at(scales, name[foreign], np.maximum(sizes[foreign], CLOSEST_IN))

    largest = off_marks(boxes, owners, marks, np.full(len(pins), FURTHEST_OUT * size))
    name, _, sizes = meetings(boxes, badges, largest)
    np.minimum.at(largest, name, sizes)
    shown = np.maximum(giving_way(largest, boxes, list(range(len(pins)))), 1.005 * size)
    rows, spots = [], places(layout, marks.points)
    for pin, anchor, at, scale in zip(pins, anchors, places(layout, anchors), shown.tolist()):
        if pin.is_usual and scales[pin.station] >= size:
            continue
        scales[pin.station] = min(scales[pin.station], ONCE_ZOOMED * size)
        row = {"station": pin.station, "at": at, "text": pin.name.text, "side": pin.name.side, "offset": [0, 0]}
        row |= {"least": _em(frame, scale)} | (
            {"most": _em(frame, scales[pin.station])} if scales[pin.station] > 0 else {}
        )
        owned = np.flatnonzero(marks.stations == pin.station)
        gaps = np.linalg.norm(marks.points[owned] - anchor, axis=1)
        start = spots[owned[gaps.argmin()]]
        slack = round(max(STRAYED / float(gaps.min() + 1e-9), 1.2 * frame.em), 2)
        is_led = pin.leader or reach[pin.station] > ON_A_RIBBON + STOP_RADIUS * frame.em
        row |= {"leader": start} if is_led else {"tether": start, "slack": slack}
        rows.append(row | {"backed": True} if pin.covers_track else row)
    return rows


def _fit(frame: Frame, boxes: Boxes, size: float) -> bool:
    pixels = frame.of_boxes(boxes.at(size))
    return bool((pixels >= 0).all() and (pixels[:, 2:] <= frame.size).all())


def _em(frame: Frame, scale: float) -> float:
    """Pixels to an em, when the type has this size on the layout."""
    return round(frame.type_size / scale + 0.005, 2)


def _blocks(frame: Frame, badges: list[Placed], obstacles: Obstacles) -> Boxes:
    """What is drawn, and then the badges with their leaders."""
    parts = [(each.point, each.offset * (1, -1), each.half) for each in badges]
    for each in (each for each in badges if each.has_leader):
        end = np.clip(0, each.offset - each.half, each.offset + each.half) * (1, -1)
        parts += [(each.point, share * end, np.ones(2)) for share in LEADER_POINTS[1:]]
    points, middles, halves = np.reshape(parts, (-1, 3, 2)).transpose(1, 0, 2)
    anchors = np.r_[obstacles.points, points]
    pixels = np.r_[0.55 * obstacles.radii[:, None] * AROUND, np.c_[middles - halves, middles + halves]]
    return Boxes(np.tile(anchors, 2), pixels / frame.type_size)


@lru_cache(maxsize=12)
def _usual_rows(layout: Layout, type_size: float) -> list[Row]:
    labels = labels_of(layout)
    anchors = places(layout, np.array([name.at for name in labels.names]))
    offsets = (labels.nudges * (type_size, -type_size)).round(1).tolist()
    return [
        {"station": station, "at": at, "text": name.text, "side": name.side, "offset": offset}
        for station, (name, at, offset) in enumerate(zip(labels.names, anchors, offsets))
    ]

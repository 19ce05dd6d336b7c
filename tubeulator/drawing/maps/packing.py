"""One place for each name, out of those on offer, so that no two names or leaders meet."""

from typing import Any, NamedTuple

import numpy as np

DEPTH = 3  # names that may move in a chain, to make room for one
TRIED = 5  # of the names in its way
MOST_MOVES = 600  # on one map, so that a hopeless one is not slow
REGRET = 25  # what a name pays over its best place before it tries to swap
NOWHERE = -1
Four = list[Any]  # a box's sides or a line's ends: numbers, or arrays of them


class Offers(NamedTuple):
    """In the order of their names' turns, and then of their costs."""

    turns: np.ndarray
    boxes: np.ndarray  # [4, offers]
    leaders: np.ndarray  # [4, offers]: from the station to the name
    is_led: np.ndarray
    is_last_resort: np.ndarray  # no name moves there for one that has no such offers itself
    costs: np.ndarray


def pack(offers: Offers, shoves: list[bool]) -> list[int]:
    """The offers that are taken. A name may move aside for a later one that `shoves`, but is never left out for it."""
    packing = _Packing(offers, len(shoves))
    last = offers.turns[offers.is_last_resort].max(initial=NOWHERE)
    for turn, may_shove in enumerate(shoves):
        packing.place(turn, DEPTH * may_shove, ())
        if turn == last:
            packing.hindrances[np.setdiff1d(np.flatnonzero(offers.is_last_resort), packing.chosen)] += 2
    for turn in np.flatnonzero(packing.chosen != NOWHERE).tolist():
        packing.improve(turn)
    return [offer for offer in packing.chosen.tolist() if offer != NOWHERE]


class _Packing:
    def __init__(self, offers: Offers, count: int) -> None:
        self.offers = offers
        self.starts = np.searchsorted(offers.turns, np.arange(count + 1)).tolist()
        self.chosen = np.full(count, NOWHERE)
        self.hindrances = np.zeros(len(offers.turns), np.int32)  # how many names are in each offer's way
        self.hinderer = np.zeros(len(offers.turns), np.int32)  # the sum of their turns, which names one that is alone
        self.moves_left = MOST_MOVES
        self._hulls = np.r_[
            np.minimum(offers.boxes[:2], offers.leaders[:2]), np.maximum(offers.boxes[2:], offers.leaders[:2])
        ]
        self._clashes: dict[int, np.ndarray] = {}

    def place(self, turn: int, depth: int, settled: tuple[int, ...]) -> bool:
        """In its cheapest free place or else, if `depth` allows, in one from which a single other name can move."""
        if (free := self._cheapest_free(turn)) != NOWHERE:
            self.move(turn, free)
            return True
        for offer, other in self._nearly_free(turn, settled) if depth and self.moves_left > 0 else ():
            self.moves_left -= 1
            before = int(self.chosen[other])
            self.move(other, NOWHERE)
            self.move(turn, offer)
            if self.place(other, depth - 1, (*settled, turn)):
                return True
            self.move(turn, NOWHERE)
            self.move(other, before)
        return False

    def improve(self, turn: int) -> None:
        """To a better place that has come free, or one from which another name can move at less cost than it saves."""
        costs = self.offers.costs
        if NOWHERE < (free := self._cheapest_free(turn)) < self.chosen[turn]:
            self.move(turn, free)
        own = int(self.chosen[turn])
        for offer, other in self._nearly_free(turn, ()) if costs[own] > costs[self.starts[turn]] + REGRET else ():
            before = int(self.chosen[other])
            self.move(turn, offer)
            free = self._cheapest_free(other)
            if free != NOWHERE and costs[offer] + costs[free] < costs[own] + costs[before]:
                return self.move(other, free)
            self.move(turn, own)

    def move(self, turn: int, offer: int) -> None:
        for each, sign in ((int(self.chosen[turn]), -1), (offer, 1)):
            if each != NOWHERE:
                clashes = self._clashing(each)
                self.hindrances[clashes] += sign
                self.hinderer[clashes] += sign * turn
        self.chosen[turn] = offer

    def _cheapest_free(self, turn: int) -> int:
        first, last = self.starts[turn : turn + 2]
        least = first + int(self.hindrances[first:last].argmin()) if first < last else NOWHERE
        return NOWHERE if least == NOWHERE or self.hindrances[least] else least

    def _nearly_free(self, turn: int, settled: tuple[int, ...]) -> list[tuple[int, int]]:
        """The cheapest offers that have one name in their way, each with that name's turn."""
        first, last = self.starts[turn : turn + 2]
        nearly = first + np.flatnonzero(self.hindrances[first:last] == 1)[::-1]
        cheapest = dict(zip(self.hinderer[nearly].tolist(), nearly.tolist()))
        return sorted((offer, other) for other, offer in cheapest.items() if other not in settled)[:TRIED]

    def _clashing(self, offer: int) -> np.ndarray:
        if offer not in self._clashes:
            offers, (left, top, right, bottom) = self.offers, self._hulls
            is_near = (left < right[offer]) & (right > left[offer]) & (top < bottom[offer]) & (bottom > top[offer])
            is_near[slice(*self.starts[offers.turns[offer] :][:2])] = False  # the same name's
            (near,) = is_near.nonzero()
            box, leader = offers.boxes[:, offer].tolist(), offers.leaders[:, offer].tolist()
            boxes, leaders = [*offers.boxes.take(near, axis=1)], [*offers.leaders.take(near, axis=1)]
            meets = _overlap(box, boxes) | (offers.is_led[near] & _runs_through(leaders, box))
            if offers.is_led[offer]:
                meets |= _runs_through(leader, boxes) | (_straddles(leader, leaders) & _straddles(leaders, leader))
            self._clashes[offer] = near[meets]
        return self._clashes[offer]


def _overlap(box: Four, other: Four) -> np.ndarray:
    return (box[0] < other[2]) & (other[0] < box[2]) & (box[1] < other[3]) & (other[1] < box[3])


def _runs_through(line: Four, box: Four) -> np.ndarray:
    """They meet unless one of the axes, or the line's own normal, keeps them apart."""
    across, down, width, height = line[2] - line[0], line[3] - line[1], box[2] - box[0], box[3] - box[1]
    east, south = box[0] + box[2] - line[0] - line[2], box[1] + box[3] - line[1] - line[3]
    is_beside = abs(across * south - down * east) > abs(across) * height + abs(down) * width
    return (abs(east) < width + abs(across)) & (abs(south) < height + abs(down)) & ~is_beside


def _straddles(line: Four, other: Four) -> np.ndarray:
    """Whether the other's ends lie on different sides of the line."""
    across, down = line[2] - line[0], line[3] - line[1]
    start, end = (across * (other[i + 1] - line[1]) - down * (other[i] - line[0]) for i in (0, 2))
    return start * end < 0

"""Which extensions a search keeps, which arrivals it returns, and when it may stop.

A selector keeps its own figures for each live hypothesis, in the search's order. It ranks by *merit*: the sum of the
log-probabilities that steer the search, divided by the number of steps to the power of the length penalty.
"""

import heapq
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy  # which loads `special` only when it is used, so the app starts sooner

from tubeulator.models.rules.base import Progress, Rules
from tubeulator.routing.journey import Journey
from tubeulator.search.options import DIVERSE, SAMPLE, SearchOptions
from tubeulator.search.trace import ROOT, Hypothesis

FEW_OPTIONS = 32
OVERLAP_PENALTY = 14.0  # nats. At half this, most near copies stay; at twice, the other routes are far slower
DIVERSE_POOL = 8  # candidates weighed for each place in the beam


class Start(NamedTuple):
    """A hypothesis at the beginning of a stage: at the origin, or at a waypoint."""

    journey: int
    hypothesis: Hypothesis
    past: tuple[int, ...]  # the stations that it may not pass again, ending where it stands

    @property
    def node(self) -> int:
        return self.hypothesis.nodes[-1] if self.hypothesis.nodes else ROOT


Starts = Sequence[Start]


def starts_of(journeys: Sequence[Journey], beams: Sequence[list[Hypothesis]]) -> Starts:
    return [
        Start(number, each, each.stations[-1:] if journey.doubles_back else each.stations)
        for number, (journey, beam) in enumerate(zip(journeys, beams))
        for each in beam
    ]


class Candidates(NamedTuple):
    """One step's options, as [rows, slots]."""

    tokens: np.ndarray
    eligible: np.ndarray
    log_probs: np.ndarray  # the model's own
    steering: np.ndarray  # the same, after any processors


class Arrival(NamedTuple):
    merit: float
    earliness: int  # minus its node, so that the earlier wins a tie
    total: float
    draws: int = 0

    @property
    def node(self) -> int:
        return -self.earliness


def selector_for(options: SearchOptions, rules: Rules, journeys: Sequence[Journey]) -> "Selector":
    return {SAMPLE: Sampler, DIVERSE: DiverseBeam}.get(options.strategy, PlainBeam)(options, rules, journeys)


class Selector(ABC):
    draws: np.ndarray | None = None  # [rows]: how many draws each stands for, where the search draws

    def __init__(self, options: SearchOptions, rules: Rules, journeys: Sequence[Journey]) -> None:
        self.options, self.rules, self.journeys = options, rules, journeys
        self.places = 1 if options.first_only and not options.by_minutes else options.width

    def start(self, starts: Starts) -> None:
        """Begin a stage, with a row for each of its `starts`."""
        self.total = np.array([start.hypothesis.steering for start in starts])
        steps = [len(start.hypothesis.nodes) for start in starts]
        self.steps = np.array(steps) if self.options.length_penalty else None
        self.most_steps = max(steps) + self.rules.most_steps
        self.arrivals: list[list[Arrival]] = [[] for _ in self.journeys]

    @abstractmethod
    def choose(self, progress: Progress, candidates: Candidates) -> tuple[np.ndarray, np.ndarray]:
        """The row and the slot of each extension to keep, by journey and then best first. They become its rows."""

    def set_aside(self, arrived: np.ndarray, journey: np.ndarray, nodes: np.ndarray) -> None:
        """The rows that have `arrived` leave the live ones."""
        merit = self._per_length(self.total, self.steps)
        for row in arrived.nonzero()[0].tolist():
            draws = 0 if self.draws is None else self.draws.item(row)
            self._arrive(
                journey.item(row), row, Arrival(merit.item(row), -nodes.item(row), self.total.item(row), draws)
            )
        self._take(~arrived)

    def best_first(self, journey: int) -> list[Arrival]:
        return sorted(self.arrivals[journey], reverse=True)[: self.places]

    def _arrive(self, journey: int, row: int, arrival: Arrival) -> None:
        self.arrivals[journey].append(arrival)

    def _take(self, rows: np.ndarray) -> None:
        self.total = self.total[rows]
        if self.steps is not None:
            self.steps = self.steps[rows]

    def _grow(self, parent: np.ndarray, total: np.ndarray) -> None:
        self.total = total
        if self.steps is not None:
            self.steps = self.steps[parent] + 1

    def _per_length(self, total: np.ndarray, steps: np.ndarray | None) -> np.ndarray:
        return total if steps is None else total / steps ** float(self.options.length_penalty)

    def _merit_and_hope(self, parent: np.ndarray, total: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each extension's merit, and the most that it could end with.

        A total only falls. But under a positive penalty a longer route divides it by more, so its merit can rise.
        """
        if self.steps is None:
            return total, total
        merit = self._per_length(total, self.steps[parent] + 1)
        return merit, np.maximum(merit, total / self.most_steps ** float(self.options.length_penalty))


class PlainBeam(Selector):
    """The best `width` extensions, until none can beat those that have arrived."""

    def start(self, starts: Starts) -> None:
        super().start(starts)
        self.to_beat = np.full(len(self.journeys), np.log(self.options.floor) if self.options.floor else -np.inf)

    def choose(self, progress: Progress, candidates: Candidates) -> tuple[np.ndarray, np.ndarray]:
        contending = self._contending(candidates)
        parent, slot = contending.nonzero()
        total = self.total[parent] + candidates.steering[contending]
        merit, hope = self._merit_and_hope(parent, total)
        if len(self.journeys) == 1:
            kept = (-merit).argsort(kind="stable")[: self.options.width]
            kept = kept[hope.take(kept) > self.to_beat]
        else:
            kept = np.lexsort((-merit, progress.stage[parent]))
            journey = progress.stage[parent[kept]]
            rank = np.arange(len(kept)) - journey.searchsorted(journey)
            kept = kept[(rank < self.options.width) & (hope[kept] > self.to_beat[journey])]
        parent = parent[kept]
        self._grow(parent, total[kept])
        return parent, slot[kept]

    def _contending(self, candidates: Candidates) -> np.ndarray:
        """Only a row's best `width` can be kept. With no mask it has hundreds, and sorting them all is slow."""
        width = self.options.width
        if candidates.eligible.shape[1] <= max(width, FEW_OPTIONS):
            return candidates.eligible
        steering = np.where(candidates.eligible, candidates.steering, -np.inf)
        return candidates.eligible & (steering >= np.partition(steering, -width, axis=1)[:, [-width]])

    def _arrive(self, journey: int, row: int, arrival: Arrival) -> None:
        heap = self.arrivals[journey]
        (heapq.heappush if len(heap) < self.places else heapq.heappushpop)(heap, arrival)
        if len(heap) == self.places:
            self.to_beat[journey] = heap[0].merit


class Sampler(Selector):
    """`width` independent draws. Those that have come the same way share a row."""

    draws: np.ndarray

    def __init__(self, options: SearchOptions, rules: Rules, journeys: Sequence[Journey]) -> None:
        super().__init__(options, rules, journeys)
        # A generator for each journey, so that a batch draws what each would have drawn alone.
        self._random = [np.random.default_rng([options.seed, j.origin, *j.targets]) for j in journeys]

    def start(self, starts: Starts) -> None:
        super().start(starts)
        self.draws = np.array([start.hypothesis.draws or self.options.width for start in starts])

    def choose(self, progress: Progress, candidates: Candidates) -> tuple[np.ndarray, np.ndarray]:
        counts = candidates.eligible * self.draws[:, None]
        for row in (candidates.eligible.sum(axis=1) > 1).nonzero()[0].tolist():
            slots = candidates.eligible[row]
            shares = scipy.special.softmax(candidates.steering[row, slots])
            counts[row, slots] = self._random[progress.stage.item(row)].multinomial(self.draws[row], shares)
        parent, slot = counts.nonzero()
        total = self.total[parent] + candidates.steering[parent, slot]
        order = np.lexsort((-total, progress.stage[parent]))
        parent, slot = parent[order], slot[order]
        self._grow(parent, total[order])
        self.draws = counts[parent, slot]
        return parent, slot

    def _take(self, rows: np.ndarray) -> None:
        super()._take(rows)
        self.draws = self.draws[rows]


class DiverseBeam(Selector):
    """Fills the beam one place at a time. A candidate pays for the share of track in common with a kept one."""

    def start(self, starts: Starts) -> None:
        super().start(starts)
        self._track = np.zeros((len(starts), self.rules.pieces_of_track), dtype=bool)
        hop_index = self.rules.topology.hop_index
        for ridden, start in zip(self._track, starts):
            ridden[[hop_index[hop] for hop in pairwise(start.hypothesis.stations) if hop in hop_index]] = True
        self._arrived_track: list[list[np.ndarray]] = [[] for _ in self.journeys]
        self._arrived_cost: list[list[float]] = [[] for _ in self.journeys]
        self._to_beat = np.full(len(self.journeys), -np.inf)

    def choose(self, progress: Progress, candidates: Candidates) -> tuple[np.ndarray, np.ndarray]:
        parent, slot = candidates.eligible.nonzero()
        total = self.total[parent] + candidates.steering[candidates.eligible]
        merit, hope = self._merit_and_hope(parent, total)
        cost = self._overlap_cost(parent, steps_more=1)
        kept, tracks = [np.zeros(0, dtype=int)], [self._track[:0]]
        for journey, mine in _by_journey(progress.stage[parent]):
            mine = mine[hope[mine] > self._to_beat[journey]]
            pool = mine[np.argsort(-merit[mine], kind="stable")[: DIVERSE_POOL * self.options.width]]
            track = self._track[parent[pool]]
            ats, tokens = progress.at[parent[pool]].tolist(), candidates.tokens[parent[pool], slot[pool]].tolist()
            for ridden, at, token in zip(track, ats, tokens):
                ridden[self.rules.track_of(at, token)] = True
            picks, _ = _pick_apart(merit[pool], cost[pool], track, self._arrived_track[journey], self.options.width)
            kept.append(pool[picks])
            tracks.append(track[picks])
        chosen, self._track = np.concatenate(kept), np.concatenate(tracks)
        self._grow(parent[chosen], total[chosen])
        return parent[chosen], slot[chosen]

    def best_first(self, journey: int) -> list[Arrival]:
        return [self.arrivals[journey][pick] for pick in self._picked_arrivals(journey)[0]]

    def _arrive(self, journey: int, row: int, arrival: Arrival) -> None:
        super()._arrive(journey, row, arrival)
        self._arrived_track[journey].append(self._track[row])
        self._arrived_cost[journey].append(self._overlap_cost(np.array([row])).item())

    def set_aside(self, arrived: np.ndarray, journey: np.ndarray, nodes: np.ndarray) -> None:
        super().set_aside(arrived, journey, nodes)
        for each in set(journey[arrived].tolist()):
            if len(self.arrivals[each]) >= self.places:
                self._to_beat[each] = self._picked_arrivals(each)[1]

    def _take(self, rows: np.ndarray) -> None:
        super()._take(rows)
        self._track = self._track[rows]

    def _overlap_cost(self, rows: np.ndarray, steps_more: int = 0) -> np.ndarray:
        """The penalty for sharing all of one's track, on the scale of merit."""
        steps = None if self.steps is None else self.steps[rows] + steps_more
        return self._per_length(np.full(len(rows), OVERLAP_PENALTY), steps)

    def _picked_arrivals(self, journey: int) -> tuple[list[int], float]:
        if not self.arrivals[journey]:
            return [], -np.inf
        merit = np.array([arrival.merit for arrival in self.arrivals[journey]])
        cost, track = np.array(self._arrived_cost[journey]), np.array(self._arrived_track[journey])
        return _pick_apart(merit, cost, track, [], self.places)


def _pick_apart(
    merit: np.ndarray, cost: np.ndarray, track: np.ndarray, taken: list[np.ndarray], places: int
) -> tuple[list[int], float]:
    """The candidates in the order in which they win a place, and the last one's merit less its penalty."""
    every = np.array([*track, *taken], dtype=bool).reshape(-1, track.shape[1])
    ridden, sizes = every[:, track.any(axis=0)].astype(np.float32), np.maximum(every.sum(axis=1), 1)
    mine = slice(len(merit))

    def overlap_with(other: int) -> np.ndarray:
        """As a share of the shorter, or a route could look new merely by wandering."""
        return ridden[mine] @ ridden[other] / np.minimum(sizes[mine], sizes[other])

    overlap = reduce(np.maximum, map(overlap_with, range(len(merit), len(every))), np.zeros(len(merit)))
    picks, left, worth = list[int](), merit.copy(), -np.inf
    for _ in range(min(places, len(merit))):
        net = left - cost * overlap
        picks.append(best := int(net.argmax()))
        worth, left[best] = net[best], -np.inf
        overlap = np.maximum(overlap, overlap_with(best))
    return picks, float(worth)


def _by_journey(journey: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """`journey` is sorted."""
    numbers, firsts = np.unique(journey, return_index=True)
    return zip(numbers.tolist(), np.split(np.arange(len(journey)), firsts[1:]))

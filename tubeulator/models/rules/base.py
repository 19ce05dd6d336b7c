"""What the search and the trainer need to know about a decoder's tokens."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order

from tubeulator.routing.automaton import Automaton
from tubeulator.routing.conditions import Conditions
from tubeulator.routing.directions import ON_FOOT
from tubeulator.routing.disruptions import Disruptions
from tubeulator.routing.journey import Journey

PAD = -1

Sketcher = Callable[[tuple[int, ...]], tuple[int, ...]]
Detokeniser = Callable[[list[int], int, tuple[int, ...]], "Detokenised | None"]  # tokens, stage, visited


class Reason(IntEnum):
    """Why an option is masked. Where several apply, the highest is shown."""

    ALLOWED = 0
    DEAD_END = 1
    SAVED_FOR_LATER = 2
    VISITED = 3
    AVOIDED = 4
    CLOSED = 5
    NOT_ADJACENT = 6
    SUSPENDED = 7
    SHUT = 8
    NO_TRAIN = 9  # the feed bars boarding, alighting or this change


@dataclass(frozen=True)
class Stage:
    """One stretch of a journey, up to a waypoint or the destination."""

    start: int
    target: int
    saved_for_later: frozenset[int] = frozenset()
    prefix: tuple[int, ...] = ()  # stations that the route must begin with
    disruptions: Disruptions = ()
    final: bool = True  # the passenger alights at the target


def stages_of(journey: Journey, prefix: Sequence[int] = ()) -> list[Stage]:
    stages, start, rest = [], journey.origin, tuple(prefix)
    for i, target in enumerate(journey.targets):
        later = frozenset(() if journey.doubles_back else journey.targets[i + 1 :])
        end = rest.index(target) if target in rest else len(rest)
        final = i == len(journey.via)
        stages.append(
            Stage(
                start,
                target,
                saved_for_later=later,
                prefix=rest[: end + 1],
                disruptions=journey.disruptions,
                final=final,
            )
        )
        start, rest = target, rest[end:]
    return stages


class StageMasks(NamedTuple):
    """Stages as arrays. A move is a hop or a ride, as the rules prefer. None means that no stage has any."""

    stages: Sequence[Stage]
    target: np.ndarray  # [stages]
    barred: np.ndarray | None = None  # [stages, moves], of Reason
    off_prefix: np.ndarray | None = None  # [stages, moves]
    automata: Sequence[Automaton] = ()  # per stage, under its disruptions


class Progress(NamedTuple):
    """Where each hypothesis has got to."""

    stage: np.ndarray  # [rows]
    at: np.ndarray  # [rows]
    seen: np.ndarray  # [rows, ...]: whatever the rules keep of its past
    frontier: np.ndarray | None = None  # [rows] of Frontier: the trains that it may be on, where that matters

    def take(self, rows: np.ndarray | slice) -> "Progress":
        frontier = None if self.frontier is None else self.frontier[rows]
        return Progress(self.stage[rows], self.at[rows], self.seen[rows], frontier)


class Detokenised(NamedTuple):
    """The stations that a sequence of tokens stands for."""

    stations: tuple[int, ...]
    step_starts: Sequence[int]  # for each token, the position in `stations` at which it was chosen


class Rules(ABC):
    """Which tokens a decoder may choose at each step, and which stations they stand for."""

    heads: tuple[str, ...]  # the parts of one token, in the order in which they are decided
    masked = True  # False lets a hypothesis jump to any station
    masks_visited = True  # False lets it pass a station again
    looks_ahead = False  # True masks some dead ends even at the first attempt

    def __init__(self, automaton: Automaton) -> None:
        self.automaton = automaton
        self.topology = automaton.topology
        self.most_steps = self.topology.size  # a stage never revisits a station
        self._hop_starts, self._hop_ends = self.topology.hop_ends.T
        self._hops_by_end = np.argsort(self._hop_ends)

    @property
    def is_whole(self) -> bool:
        """Whether no part of the mask is lifted. If one is, masking dead ends would put it back unseen."""
        return self.masked and self.masks_visited

    @abstractmethod
    def begin(self, stage: np.ndarray, start: np.ndarray, visited: np.ndarray) -> tuple[Progress, np.ndarray]:
        """The progress at the start, and the first token to feed. `visited` is [rows, stations]."""

    @abstractmethod
    def options(self, progress: Progress, masks: StageMasks) -> tuple[np.ndarray, np.ndarray]:
        """Tokens, and the Reason for each: both [rows, slots]."""

    @abstractmethod
    def follows_prefix(self, progress: Progress, masks: StageMasks, step: int) -> np.ndarray:
        """[rows, slots]: the options that keep to the stage's forced prefix."""

    @abstractmethod
    def move(
        self, progress: Progress, parent: np.ndarray, token: np.ndarray, masks: StageMasks
    ) -> tuple[Progress, np.ndarray]:
        """The progress after rows `parent` choose `token`, and which of them have finished the stage."""

    @abstractmethod
    def detokenise(
        self, tokens: list[int], masks: StageMasks, stage: int, visited: Sequence[int]
    ) -> Detokenised | None:
        """The stations that a finished stage's tokens stand for, if any."""

    def detokeniser(self, masks: StageMasks) -> Detokeniser:
        """`detokenise` for all of one search's arrivals, which may share work."""
        return lambda tokens, stage, visited: self.detokenise(tokens, masks, stage, visited)

    @abstractmethod
    def encode(self, routes: np.ndarray) -> np.ndarray:
        """The tokens for station sequences, both padded with PAD. All PAD where there are none."""

    @abstractmethod
    def describe(self, at: int, token: int) -> tuple[str, ...]:
        """A token in words, one entry per head."""

    @abstractmethod
    def token_id(self, at: int, token: int) -> str: ...

    def token_words(self, at: int, token: int) -> str:
        line, *rest = self.describe(at, token)
        direction = [word for word in rest[:1] if word != ON_FOOT]
        return " to ".join([" ".join([line, *direction]).strip(), *rest[1:]])

    def sketcher(self, masks: StageMasks, visited: Sequence[int]) -> Sketcher:
        """From tokens of the one stage in `masks`, finished or not, to the stations to draw for them."""

        def sketch(tokens: tuple[int, ...]) -> tuple[int, ...]:
            stations: tuple[int, ...] = (masks.stages[0].start,)
            for token in tokens:
                stations += self.path(stations[-1], token)[1:]
            return stations

        return sketch

    def path(self, at: int, token: int) -> tuple[int, ...]:
        """The stations that one token covers, where it alone decides them."""
        return ()

    @property
    def pieces_of_track(self) -> int:
        return len(self.topology.hops) + 2 * len(self.topology.line_names) + 1

    def track_of(self, at: int, token: int) -> list[int]:
        """The hops that a token rides. One that names no stations stands for itself, numbered after the hops."""
        if not (path := self.path(at, token)):
            return [len(self.topology.hops) + token]
        return [self.topology.hop_index[hop] for hop in pairwise(path) if hop in self.topology.hop_index]

    @property
    def arrivals_are_routes(self) -> bool:
        """Whether every hypothesis that arrives can be ridden."""
        return False

    def head_hits(self, at: int, probabilities: np.ndarray, token: int) -> tuple[bool, ...] | None:
        """Whether each head favours the true token, given true earlier heads. None with only one head."""
        return None

    def stage_masks(self, stages: Sequence[Stage]) -> StageMasks:
        """One extra column stands for the moves that do not exist."""
        automata = [self.automaton.under(stage.disruptions) for stage in stages]
        barred = off_prefix = None
        if any(stage.disruptions or stage.saved_for_later for stage in stages):
            rows = [self._barred_moves(stage, under.conditions) for stage, under in zip(stages, automata)]
            barred = np.pad(rows, ((0, 0), (0, 1)))
        if any(stage.prefix for stage in stages):
            off_prefix = np.pad([self._by_move(self._off_prefix(stage)) for stage in stages], ((0, 0), (0, 1)))
        return StageMasks(stages, np.array([stage.target for stage in stages]), barred, off_prefix, automata)

    def set_off(self, journeys: Sequence[Journey], journey: np.ndarray) -> tuple[Progress, np.ndarray, StageMasks]:
        """`begin` with a row for each `journey`, a place in `journeys`, and their masks. None has a waypoint."""
        masks = self.stage_masks([stages_of(each)[0] for each in journeys])
        origin = np.array([each.origin for each in journeys])[journey]
        progress, token = self.begin(journey, origin, origin[:, None] == np.arange(self.topology.size))
        return self.board(progress, masks, origin[:, None].tolist()), token, masks

    def board(self, progress: Progress, masks: StageMasks, routes: Sequence[Sequence[int]]) -> Progress:
        """Start to follow each row's trains, if its options can depend on them. `routes` led to `progress`."""
        return self.with_frontiers(progress, masks, routes) if self._trains_matter(masks) else progress

    def with_frontiers(self, progress: Progress, masks: StageMasks, routes: Sequence[Sequence[int]]) -> Progress:
        frontiers = (masks.automata[stage].follow(route) for stage, route in zip(progress.stage, routes))
        return progress._replace(frontier=np.fromiter(frontiers, object))

    def dead_ends(self, progress: Progress, masks: StageMasks) -> np.ndarray | bool:
        """[rows, slots]: options after which the target cannot be reached without going back."""
        return False

    def still_connected(self, stage: Stage, visited: np.ndarray) -> np.ndarray:
        """[..., stations]: those from which open hops lead to the target without passing a visited one."""
        conditions = self.automaton.under(stage.disruptions).conditions
        usable = self._hops_by_end[self._barred_hops(stage, conditions)[self._hops_by_end] == Reason.ALLOWED]
        starts, ends = self._hop_starts[usable], self._hop_ends[usable]
        # One backward search serves every row: each has a copy of the network, whose target hangs from one root.
        # A hop from a visited station leads back to the root, so all copies have one layout, and nothing is sorted.
        size, root = self.topology.size, visited.size
        copies = np.arange(0, root, size)
        onward = np.where(visited.reshape(-1, size)[:, starts], root, copies[:, None] + starts)
        columns = np.append(onward, copies + stage.target)
        ways_out = np.concatenate([[0], np.tile(np.bincount(ends, minlength=size), len(copies)), [len(copies)]])
        backwards = csr_array((np.ones(len(columns)), columns, ways_out.cumsum()), shape=(root + 1, root + 1))
        connected = np.zeros(root, dtype=bool)
        connected[breadth_first_order(backwards, root, return_predecessors=False)[1:]] = True
        return connected.reshape(visited.shape)

    def _trains_matter(self, masks: StageMasks) -> bool:
        return False

    def _ridden_on(
        self, progress: Progress, parent: np.ndarray, token: np.ndarray, masks: StageMasks
    ) -> np.ndarray | None:
        """The frontiers after rows `parent` choose `token`. An empty one, after a jump, starts afresh."""
        if progress.frontier is None:
            return None
        rows = zip(
            progress.stage[parent].tolist(), progress.at[parent].tolist(), token.tolist(), progress.frontier[parent]
        )
        frontiers = (masks.automata[s].follow(self.path(at, t) or (at,), frontier) for s, at, t, frontier in rows)
        return np.fromiter(frontiers, object, len(token))

    def _by_move(self, by_hop: np.ndarray) -> np.ndarray:
        return by_hop

    def _barred_moves(self, stage: Stage, conditions: Conditions) -> np.ndarray:
        return self._barred_hops(stage, conditions)

    def _barred_hops(self, stage: Stage, conditions: Conditions) -> np.ndarray:
        """[hops]: why no line at all runs each hop for this stage."""
        barred = np.where(conditions.running.any(axis=0), Reason.ALLOWED, Reason.SUSPENDED).astype(np.int8)
        by_station = self._barred_stations(stage, conditions)[self._hop_ends]
        return np.where(conditions.closed, np.int8(Reason.CLOSED), np.where(by_station, by_station, barred))

    def _barred_stations(self, stage: Stage, conditions: Conditions) -> np.ndarray:
        barred = np.zeros(self.topology.size, dtype=np.int8)
        barred[list(stage.saved_for_later)] = Reason.SAVED_FOR_LATER
        barred[conditions.avoided] = Reason.AVOIDED
        return barred

    def _off_prefix(self, stage: Stage) -> np.ndarray:
        off = np.zeros(len(self.topology.hops), dtype=bool)
        for start, end in pairwise(stage.prefix):
            off |= (self._hop_starts == start) & (self._hop_ends != end)
        return off


def padded(rows: Sequence[Sequence[int]], fill: int = PAD) -> np.ndarray:
    table = np.full((len(rows), max(1, max(map(len, rows), default=0))), fill)
    for table_row, row in zip(table, rows):
        table_row[: len(row)] = row
    return table

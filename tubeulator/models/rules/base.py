"""What the search and the trainer need to know about a decoder's tokens."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tubeulator.network.topology import Hop
from tubeulator.routing.automaton import Automaton

PAD = -1


class Reason(IntEnum):
    """Why an option is masked. Where several apply, the highest is shown."""

    ALLOWED = 0
    DEAD_END = 1
    SAVED_FOR_LATER = 2
    VISITED = 3
    AVOIDED = 4
    CLOSED = 5
    NOT_ADJACENT = 6


@dataclass(frozen=True)
class Stage:
    """One stretch of a journey, up to a waypoint or the destination."""

    start: int
    target: int
    closed: frozenset[Hop] = frozenset()
    avoid: frozenset[int] = frozenset()
    saved_for_later: frozenset[int] = frozenset()
    prefix: tuple[int, ...] = ()  # stations that the route must begin with


class StageMasks(NamedTuple):
    """Stages as arrays. A move is a hop or a ride, as the rules prefer. None means that no stage has any."""

    stages: Sequence[Stage]
    target: np.ndarray  # [stages]
    barred: np.ndarray | None = None  # [stages, moves], of Reason
    off_prefix: np.ndarray | None = None  # [stages, moves]


class Progress(NamedTuple):
    """Where each hypothesis has got to."""

    stage: np.ndarray  # [rows]
    at: np.ndarray  # [rows]
    seen: np.ndarray  # [rows, ...]: whatever the rules keep of its past

    def take(self, rows: np.ndarray | slice) -> "Progress":
        return Progress(self.stage[rows], self.at[rows], self.seen[rows])


class Spelling(NamedTuple):
    stations: tuple[int, ...]
    step_starts: Sequence[int]  # for each token, the position in `stations` at which it was chosen


class Rules(ABC):
    heads: tuple[str, ...]  # the parts of one token, in the order in which they are decided

    def __init__(self, automaton: Automaton) -> None:
        self.automaton = automaton
        self.topology = automaton.topology
        self.most_steps = self.topology.size  # a stage never revisits a station
        self._hop_starts, self._hop_ends = np.array(self.topology.hops).T

    @abstractmethod
    def begin(self, stage: np.ndarray, start: np.ndarray, visited: np.ndarray) -> tuple[Progress, np.ndarray]:
        """The first progress and the first token to feed. `visited` is [rows, stations]."""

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
        """The places after rows `parent` choose `token`, and which of them have finished the stage."""

    @abstractmethod
    def spell(self, tokens: list[int], masks: StageMasks, stage: int, visited: Sequence[int]) -> Spelling | None:
        """The stations that a finished stage's tokens stand for, if any."""

    @abstractmethod
    def encode(self, routes: np.ndarray) -> np.ndarray:
        """The tokens for station sequences, both padded with PAD. All PAD where there are none."""

    @abstractmethod
    def describe(self, at: int, token: int) -> tuple[str, ...]:
        """A token in words, one entry per head."""

    @abstractmethod
    def token_id(self, at: int, token: int) -> str: ...

    def path(self, at: int, token: int) -> tuple[int, ...]:
        """The stations that one token covers, where it alone decides them."""
        return ()

    def head_hits(self, at: int, probabilities: np.ndarray, token: int) -> tuple[bool, ...] | None:
        """Whether each head favours the true token, given true earlier heads. None with only one head."""
        return None

    def stage_masks(self, stages: Sequence[Stage]) -> StageMasks:
        """By hop. One extra column stands for the hops that do not exist."""
        shape = (len(stages), len(self.topology.hops) + 1)
        barred = off_prefix = None
        if any(stage.closed or stage.avoid or stage.saved_for_later for stage in stages):
            barred = np.stack([self._barred_hops(stage) for stage in stages])
        if any(stage.prefix for stage in stages):
            off_prefix = np.zeros(shape, dtype=bool)
            for row, stage in zip(off_prefix, stages):
                for start, end in pairwise(stage.prefix):
                    row[:-1] |= (self._hop_starts == start) & (self._hop_ends != end)
        return StageMasks(stages, np.array([stage.target for stage in stages]), barred, off_prefix)

    def dead_ends(self, progress: Progress, masks: StageMasks) -> np.ndarray | bool:
        """[rows, slots]: options after which the target cannot be reached without going back."""
        return False

    def still_connected(self, stage: Stage, visited: np.ndarray) -> np.ndarray:
        """[stations]: those from which open hops lead to the target without passing a visited one."""
        usable = (self._barred_hops(stage)[:-1] == Reason.ALLOWED) & ~visited[self._hop_starts]
        starts, ends = self._hop_starts[usable], self._hop_ends[usable]
        connected = np.arange(self.topology.size) == stage.target
        while (joined := starts[connected[ends] & ~connected[starts]]).size:
            connected[joined] = True
        return connected

    def _barred_hops(self, stage: Stage) -> np.ndarray:
        by_station = np.zeros(self.topology.size, dtype=np.int8)
        by_station[list(stage.saved_for_later)] = Reason.SAVED_FOR_LATER
        by_station[list(stage.avoid)] = Reason.AVOIDED
        barred = np.append(by_station[self._hop_ends], np.int8(Reason.ALLOWED))
        barred[[self.topology.hop_index[hop] for hop in stage.closed if hop in self.topology.hop_index]] = Reason.CLOSED
        return barred


def padded(rows: Sequence[Sequence[int]], fill: int = PAD) -> np.ndarray:
    table = np.full((len(rows), max(1, max(map(len, rows), default=0))), fill)
    for table_row, row in zip(table, rows):
        table_row[: len(row)] = row
    return table

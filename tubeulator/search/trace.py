"""The record that a beam search leaves: every hypothesis, and every distribution that it saw."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tubeulator.models.rules.base import Reason
from tubeulator.models.wave_graph import WaveRecord
from tubeulator.search.options import SearchOptions

ROOT = -1


class Dropped(StrEnum):
    DUPLICATE = "duplicate"  # a more probable hypothesis names the same stations
    UNRIDEABLE = "cannot be ridden"


class Frame(NamedTuple):
    """One step of the search, with a row for each live hypothesis."""

    nodes: np.ndarray  # [rows]: the node that each row continues
    at: np.ndarray  # [rows]
    tokens: np.ndarray  # [rows, slots]
    reasons: np.ndarray  # [rows, slots]
    log_probs: np.ndarray  # [rows, slots]
    logits: np.ndarray | None  # [rows, all tokens], when inspecting
    attention: np.ndarray | None  # [rows, heads, stations], when inspecting
    states: np.ndarray | None = None  # [rows, width], when inspecting
    disruption_attention: np.ndarray | None = None  # [rows, heads, disruptions], when inspecting
    eligible: np.ndarray | None = None  # [rows, slots]: allowed, and on the forced prefix. None: all that are allowed
    ruled_out: np.ndarray | None = None  # [rows, slots]: eligible, but closed by top-p, top-k, a hook or a retry


class Nodes(NamedTuple):
    """Every extension that won a place in the beam."""

    parent: np.ndarray
    token: np.ndarray
    score: np.ndarray  # log-probability of the whole prefix
    frame: np.ndarray
    row: np.ndarray
    finished: np.ndarray  # it reached the end of its stage


class Hypothesis(NamedTuple):
    stations: tuple[int, ...]
    score: float
    nodes: list[int]  # one per step
    step_starts: list[int]  # the position in `stations` at which each step was taken
    steering: float = 0.0  # the score that steered the search, which a hook can part from the model's own
    draws: int = 0  # where the search drew its steps


@dataclass(frozen=True)
class Choice:
    """One step of one hypothesis."""

    at: int
    chosen: int
    tokens: np.ndarray
    reasons: np.ndarray
    probabilities: np.ndarray
    logits: np.ndarray | None
    attention: np.ndarray | None
    running_probability: float  # of the prefix, this step included
    state: np.ndarray | None = None
    disruption_attention: np.ndarray | None = None

    @property
    def allowed(self) -> np.ndarray:
        return self.reasons == Reason.ALLOWED.value

    @cached_property
    def probability(self) -> float:
        return float(self.probabilities[self.allowed & (self.tokens == self.chosen)][0])

    def candidates(self) -> list[tuple[int, float]]:
        """The allowed tokens with their probabilities, most probable first."""
        allowed = self.allowed
        pairs = zip(self.tokens[allowed].tolist(), self.probabilities[allowed].tolist())
        return sorted(pairs, key=lambda pair: -pair[1])

    @property
    def entropy_bits(self) -> float:
        positive = self.probabilities[self.probabilities > 0]
        return abs(float((positive * np.log2(positive)).sum()))


class Pruned(NamedTuple):
    parent: int
    frame: int
    at: int
    token: int
    score: float


@dataclass(frozen=True)
class Trace:
    frames: list[Frame]
    nodes: Nodes
    dropped: dict[int, Dropped] = field(default_factory=dict)  # by last node: arrivals that gave no route
    waves: list[WaveRecord] = field(default_factory=list)  # one for each stage, where the model thinks in rounds
    options: SearchOptions = field(default_factory=SearchOptions)
    draws: dict[int, int] = field(default_factory=dict)  # by node, where the search drew its steps

    def choice(self, node: int) -> Choice:
        frame, row = self.frames[self.nodes.frame[node]], self.nodes.row[node]
        return Choice(
            at=int(frame.at[row]),
            chosen=int(self.nodes.token[node]),
            tokens=frame.tokens[row],
            reasons=frame.reasons[row],
            probabilities=np.exp(frame.log_probs[row]),
            logits=None if frame.logits is None else frame.logits[row],
            attention=None if frame.attention is None else frame.attention[row],
            running_probability=float(np.exp(self.nodes.score[node])),
            state=None if frame.states is None else frame.states[row],
            disruption_attention=None if frame.disruption_attention is None else frame.disruption_attention[row],
        )

    def pruned(self) -> Iterator[Pruned]:
        """The allowed extensions that won no place in the beam. For a search of one journey."""
        kept = set(zip(self.nodes.parent.tolist(), self.nodes.token.tolist()))
        for number, frame in enumerate(self.frames):
            for row, slot in zip(
                *np.nonzero(frame.reasons == Reason.ALLOWED if frame.eligible is None else frame.eligible)
            ):
                parent, token = int(frame.nodes[row]), int(frame.tokens[row, slot])
                if (parent, token) not in kept:
                    score = frame.log_probs[row, slot] + (0 if parent == ROOT else self.nodes.score[parent])
                    yield Pruned(parent, number, int(frame.at[row]), token, float(score))

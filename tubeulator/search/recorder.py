"""Keeping the trace of a search while it runs, and reading a hypothesis's path back from it."""

from typing import NamedTuple

import numpy as np

from tubeulator.models.wave_graph import WaveRecord
from tubeulator.search.options import SearchOptions
from tubeulator.search.proposer import Proposed
from tubeulator.search.trace import Dropped, Frame, Nodes, Trace


class Path(NamedTuple):
    """How a hypothesis came through the latest stage."""

    root: int  # the node at which it began that stage
    nodes: list[int]
    tokens: list[int]
    score: float


class Recorder:
    def __init__(self, options: SearchOptions) -> None:
        self.options = options
        self.dropped: dict[int, Dropped] = {}
        self._frames: list[Frame] = []
        self._draws: dict[int, int] = {}
        nothing = np.zeros(0, dtype=np.int64)
        self._columns = [Nodes(nothing, nothing, np.zeros(0), nothing, nothing, np.zeros(0, dtype=bool))]
        self._count = self._first_of_stage = 0

    def start_stage(self) -> None:
        self._first_of_stage = self._count

    def add_frame(self, nodes: np.ndarray, at: np.ndarray, proposed: Proposed) -> None:
        """What the model said to the hypotheses that end in these `nodes`, if the options ask for it to be kept."""
        if not (self.options.record or self.options.inspect):
            return
        candidates, reasons, offered, forced, scores = proposed
        inside: list[np.ndarray | None] = [None] * 4
        if self.options.inspect and scores:
            attention = None if scores.attention is None else scores.attention.half()  # it runs to megabytes
            parts = (scores.logits, attention, scores.states, scores.disruption_attention)
            inside = [None if part is None else part.cpu().numpy() for part in parts]
        ruled_out = None if candidates.eligible is offered else offered & ~candidates.eligible
        frame = (nodes, at, candidates.tokens, reasons, candidates.log_probs, *inside, forced, ruled_out)
        self._frames.append(Frame._make(frame))

    def add_nodes(
        self,
        parent: np.ndarray,
        token: np.ndarray,
        score: np.ndarray,
        row: np.ndarray,
        arrived: np.ndarray,
        draws: np.ndarray | None,
    ) -> np.ndarray:
        """The numbers of the new nodes. `row` is each one's parent's in the latest frame."""
        self._columns.append(Nodes(parent, token, score, np.full(len(row), len(self._frames) - 1), row, arrived))
        if draws is not None:
            self._draws.update(enumerate(draws.tolist(), self._count))
        self._count += len(row)
        return np.arange(self._count - len(row), self._count)

    def paths(self, ends: list[int]) -> list[Path]:
        nodes = self._nodes()
        current, lengths, backwards = np.array(ends, dtype=np.int64), np.zeros(len(ends), dtype=np.int64), []
        scores = nodes.score[current].tolist()
        while (inside := current >= self._first_of_stage).any():
            backwards.append(current)
            lengths += inside
            current = np.where(inside, nodes.parent[current], current)
        paths = np.array(backwards[::-1], dtype=np.int64).T
        rows = zip(current.tolist(), lengths.tolist(), paths.tolist(), nodes.token[paths].tolist(), scores)
        return [Path(root, path[-length:], tokens[-length:], score) for root, length, path, tokens, score in rows]

    def trace(self, waves: list[WaveRecord]) -> Trace:
        return Trace(self._frames, self._nodes(), self.dropped, waves, self.options, self._draws)

    def _nodes(self) -> Nodes:
        if len(self._columns) > 1:
            self._columns = [Nodes(*map(np.concatenate, zip(*self._columns)))]
        return self._columns[0]

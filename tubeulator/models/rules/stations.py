"""Rules for decoders whose token is the next station."""

from collections.abc import Sequence
from functools import cached_property

import networkx as nx
import numpy as np

from tubeulator.models.rules.base import PAD, Detokenised, Progress, Reason, Rules, StageMasks, padded
from tubeulator.routing.automaton import Automaton

_VISITED, _DEAD_END = np.int8(Reason.VISITED), np.int8(Reason.DEAD_END)


class StationRules(Rules):
    """The adjacency mask, self-loops included, stored as each station's list of options."""

    heads = ("station",)

    def __init__(
        self,
        automaton: Automaton,
        masked: bool = True,
        follows_trains: bool = False,
        looks_ahead: bool = False,
        masks_visited: bool = True,
    ) -> None:
        """With `follows_trains`, frontiers are carried even where the mask has no need of them."""
        super().__init__(automaton)
        topology, self.masked, self.looks_ahead, self.masks_visited = self.topology, masked, looks_ahead, masks_visited
        if not self.is_whole:  # a lost hypothesis would otherwise tour every station, or circle for ever
            self.most_steps = min(self.most_steps, 2 * max(30, *(len(run.stops) for run in topology.runs)))
        everywhere = list(range(topology.size))
        options = [sorted([a, *near]) if masked else everywhere for a, near in enumerate(topology.neighbours)]
        table = padded(options)
        self._tokens = np.where(table == PAD, np.arange(topology.size)[:, None], table)  # never a target
        self._reasons = np.where(table == PAD, Reason.NOT_ADJACENT, Reason.ALLOWED).astype(np.int8)
        self._hops = padded([[topology.hop_index.get((a, b), PAD) for b in row] for a, row in enumerate(options)])
        blocks = nx.biconnected_component_edges(nx.Graph(topology.hops))
        block_of = {hop: i for i, edges in enumerate(blocks) for edge in edges for hop in (edge, edge[::-1])}
        self._blocks = np.array([*map(block_of.__getitem__, topology.hops), PAD])[self._hops]
        self._restricted = (
            follows_trains
            or bool(topology.forbids_changes)
            or any(not all(run.can_board + run.can_alight) for run in topology.runs)
        )

    @cached_property
    def opposite(self) -> "StationRules":
        return self.changed(masked=not self.masked)

    def changed(self, **switches: bool) -> "StationRules":
        now = {"masked": self.masked, "looks_ahead": self.looks_ahead, "masks_visited": self.masks_visited}
        return type(self)(self.automaton, follows_trains=self._restricted, **now | switches)

    @property
    def arrivals_are_routes(self) -> bool:
        return self.is_whole

    def begin(self, stage: np.ndarray, start: np.ndarray, visited: np.ndarray) -> tuple[Progress, np.ndarray]:
        return Progress(stage, start, visited), start

    def options(self, progress: Progress, masks: StageMasks) -> tuple[np.ndarray, np.ndarray]:
        tokens = self._tokens.take(progress.at, axis=0)
        reasons = self._reasons.take(progress.at, axis=0)
        # The posts' self-loop is there to name the origin, which our routes begin after. So a step always moves.
        rows = np.arange(len(tokens))[:, None]
        visited = progress.seen[rows, tokens] if self.masks_visited else tokens == progress.at[:, None]
        reasons = np.maximum(reasons, visited * _VISITED)
        if self.masked and self.looks_ahead and masks.stages:
            self._mask_turning_away(progress, masks, tokens, reasons)
        if masks.barred is not None:
            reasons = np.maximum(reasons, masks.barred[progress.stage[:, None], self._hops[progress.at]])
            if not self.masked:  # a jump has no hop, but may still land on a barred station
                barred = [self._barred_stations(s, a.conditions) for s, a in zip(masks.stages, masks.automata)]
                reasons = np.maximum(reasons, np.array(barred)[progress.stage])
        if progress.frontier is not None:
            self._mask_what_no_train_does(progress, masks, tokens, reasons)
        return tokens, reasons

    def follows_prefix(self, progress: Progress, masks: StageMasks, step: int) -> np.ndarray:
        assert masks.off_prefix is not None
        hops = self._hops[progress.at]
        forced = np.array([step + 1 < len(stage.prefix) for stage in masks.stages])[progress.stage, None]
        return ~(masks.off_prefix[progress.stage[:, None], hops] | (forced & (hops == PAD)))

    def dead_ends(self, progress: Progress, masks: StageMasks) -> np.ndarray:
        connected = np.zeros_like(progress.seen)
        for stage in np.unique(progress.stage).tolist():
            rows = progress.stage == stage
            connected[rows] = self.still_connected(masks.stages[stage], progress.seen[rows])
        return ~np.take_along_axis(connected, self._tokens[progress.at], axis=1)

    def move(
        self, progress: Progress, parent: np.ndarray, token: np.ndarray, masks: StageMasks
    ) -> tuple[Progress, np.ndarray]:
        stage, seen = progress.stage[parent], progress.seen.take(parent, axis=0)
        seen[np.arange(len(token)), token] = True
        return Progress(stage, token, seen, self._ridden_on(progress, parent, token, masks)), token == masks.target[
            stage
        ]

    def detokenise(self, tokens: list[int], masks: StageMasks, stage: int, visited: Sequence[int]) -> Detokenised:
        return Detokenised((masks.stages[stage].start, *tokens), range(len(tokens)))

    def encode(self, routes: np.ndarray) -> np.ndarray:
        return routes[:, 1:]

    def describe(self, at: int, token: int) -> tuple[str, ...]:
        return (self.topology.name(token),)

    def token_id(self, at: int, token: int) -> str:
        return self.topology.stations[token].id

    def path(self, at: int, token: int) -> tuple[int, ...]:
        return (at, token)

    def _trains_matter(self, masks: StageMasks) -> bool:
        return self._restricted or any(automaton.conditions.shut.any() for automaton in masks.automata)

    def _mask_turning_away(
        self, progress: Progress, masks: StageMasks, tokens: np.ndarray, reasons: np.ndarray
    ) -> None:
        """With the target one stop away, a move from which the only way to it is back through here is a dead end."""
        row, slot = (tokens == masks.target.take(progress.stage)[:, None]).nonzero()
        if len(row):
            at = progress.at.take(row)  # a block is the biconnected component of an option's hop
            away = self._blocks.take(at, axis=0) != self._blocks[at, slot, None]
            reasons[row] = np.maximum(reasons.take(row, axis=0), away * _DEAD_END)

    def _mask_what_no_train_does(
        self, progress: Progress, masks: StageMasks, tokens: np.ndarray, reasons: np.ndarray
    ) -> None:
        assert progress.frontier is not None
        row, slot = ((reasons == 0) & (self._hops[progress.at] != PAD)).nonzero()
        stages, ats, ends = progress.stage[row], progress.at[row].tolist(), tokens[row, slot].tolist()
        steps = [
            masks.automata[stage].step(frontier or ((at, 0),), end)
            for stage, at, end, frontier in zip(stages.tolist(), ats, ends, progress.frontier[row].tolist())
        ]
        impossible = [i for i, step in enumerate(steps) if step is None]
        for i in {*impossible, *np.flatnonzero(masks.target[stages] == ends).tolist()}:
            automaton, step = masks.automata[stages[i]], steps[i]
            if step is None or (masks.stages[stages[i]].final and not automaton.best_ending(step.frontier)):
                shut = automaton.conditions.shut
                reasons[row[i], slot[i]] = Reason.SHUT if shut[ats[i]] or shut[ends[i]] else Reason.NO_TRAIN

"""Rules for decoders whose token is the next station."""

from collections.abc import Sequence

import numpy as np

from tubeulator.models.rules.base import PAD, Limits, Place, Reason, Rules, Spelling, padded
from tubeulator.routing.automaton import Automaton

_VISITED = np.int8(Reason.VISITED)


class StationRules(Rules):
    """The adjacency mask, self-loops included, stored as each station's list of options."""

    heads = ("station",)

    def __init__(self, automaton: Automaton, masked: bool = True) -> None:
        super().__init__(automaton)
        topology = self.topology
        mask = topology.adjacency_mask() | (not masked)
        options = [np.flatnonzero(row).tolist() for row in mask]
        table = padded(options)
        self._tokens = np.maximum(table, 0)
        self._reasons = np.where(table == PAD, Reason.NOT_ADJACENT, Reason.ALLOWED).astype(np.int8)
        self._hops = padded([[topology.hop_index.get((a, b), PAD) for b in row] for a, row in enumerate(options)])

    def begin(self, stage: np.ndarray, start: np.ndarray, visited: np.ndarray) -> tuple[Place, np.ndarray]:
        return Place(stage, start, visited), start

    def options(self, place: Place, limits: Limits) -> tuple[np.ndarray, np.ndarray]:
        tokens = self._tokens.take(place.at, axis=0)
        visited = place.seen[np.arange(len(tokens))[:, None], tokens]
        reasons = np.maximum(self._reasons.take(place.at, axis=0), visited * _VISITED)
        if limits.barred is not None:
            reasons = np.maximum(reasons, limits.barred[place.stage[:, None], self._hops[place.at]])
        return tokens, reasons

    def follows_prefix(self, place: Place, limits: Limits, step: int) -> np.ndarray:
        assert limits.off_prefix is not None
        return ~limits.off_prefix[place.stage[:, None], self._hops[place.at]]

    def dead_ends(self, place: Place, limits: Limits) -> np.ndarray:
        rows = zip(place.stage, place.at, place.seen)
        return np.array([~self.still_connected(limits.stages[s], seen)[self._tokens[at]] for s, at, seen in rows])

    def move(self, place: Place, parent: np.ndarray, token: np.ndarray, limits: Limits) -> tuple[Place, np.ndarray]:
        stage, seen = place.stage[parent], place.seen.take(parent, axis=0)
        seen[np.arange(len(token)), token] = True
        return Place(stage, token, seen), token == limits.target[stage]

    def spell(self, tokens: list[int], limits: Limits, stage: int, visited: Sequence[int]) -> Spelling:
        return Spelling((limits.stages[stage].start, *tokens), range(len(tokens)))

    def encode(self, routes: np.ndarray) -> np.ndarray:
        return routes[:, 1:]

    def describe(self, at: int, token: int) -> tuple[str, ...]:
        return (self.topology.name(token),)

    def token_id(self, at: int, token: int) -> str:
        return self.topology.stations[token].id

    def path(self, at: int, token: int) -> tuple[int, ...]:
        return (at, token)

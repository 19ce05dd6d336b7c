"""Rules for the change decoder. A token is one of the current station's (line, direction, exit) slots."""

from collections.abc import Sequence

import numpy as np

from tubeulator.models.config import ModelConfig
from tubeulator.models.rules.base import PAD, Detokenised, Progress, Reason, StageMasks, padded
from tubeulator.models.rules.legs import LegRules
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.bitsets import pack
from tubeulator.routing.directions import leg_direction
from tubeulator.routing.pricing import Itinerary, Leg


class ChangeRules(LegRules):
    """Where a line has two ways to an exit, the slot means the faster; the other takes two legs to say."""

    heads = ("line", "direction", "exit")

    def __init__(self, automaton: Automaton, exit_mask: bool = True) -> None:
        super().__init__(automaton)
        rides, size = self.rides, self.topology.size
        slots: list[dict[tuple[int, int], int]] = [{} for _ in range(size)]  # (heading, exit) -> ride
        for ride, (heading, path) in enumerate(rides.number):
            slots[path[0]].setdefault((heading, path[-1]), ride)
        if not exit_mask:
            for here in slots:
                headings = sorted({heading for heading, _ in here})
                here |= {(h, end): PAD for h in headings for end in range(size) if (h, end) not in here}
        # One spare slot, always padding, is the token fed before the first leg.
        self.ride = padded([[*here.values(), PAD] for here in slots])
        self.heading = padded([[*(h for h, _ in here), rides.headings] for here in slots], rides.headings)
        self.exit = padded([[*(end for _, end in here), 0] for here in slots], 0)
        self._slot_of = {ride: slot for here in slots for slot, ride in enumerate(here.values()) if ride != PAD}
        self._passed = np.where((self.ride == PAD)[..., None], self.bits[self.exit], rides.passed[self.ride])

    @classmethod
    def for_model(cls, config: ModelConfig, automaton: Automaton) -> "ChangeRules":
        return cls(automaton, config.exit_mask)

    def begin(self, stage: np.ndarray, start: np.ndarray, visited: np.ndarray) -> tuple[Progress, np.ndarray]:
        return Progress(stage, start, pack(visited)), np.full(len(start), self.ride.shape[1] - 1)

    def options(self, progress: Progress, masks: StageMasks) -> tuple[np.ndarray, np.ndarray]:
        passed, target = self._passed[progress.at], masks.target[progress.stage]  # [rows, slots, words]
        reasons = np.zeros(passed.shape[:2], dtype=np.int8)
        target_word = passed[np.arange(len(target)), :, target >> 6] & self.bits[target, target >> 6, None]
        reasons[(target_word != 0) & (self.exit[progress.at] != target[:, None])] = Reason.DEAD_END
        revisited = np.zeros(reasons.shape, dtype=np.uint64)
        for word in range(passed.shape[2]):
            revisited |= passed[:, :, word] & progress.seen[:, word, None]
        reasons[revisited != 0] = Reason.VISITED
        if masks.barred is not None:
            reasons = np.maximum(reasons, masks.barred[progress.stage[:, None], self.ride[progress.at]])
        reasons[self.heading[progress.at] == self.rides.headings] = Reason.NOT_ADJACENT
        if progress.frontier is not None:
            self._mask_forbidden_changes(progress, masks, reasons)
        return np.broadcast_to(np.arange(reasons.shape[1]), reasons.shape), reasons

    def follows_prefix(self, progress: Progress, masks: StageMasks, step: int) -> np.ndarray:
        assert masks.off_prefix is not None
        return ~masks.off_prefix[progress.stage[:, None], self.ride[progress.at]]

    def dead_ends(self, progress: Progress, masks: StageMasks) -> np.ndarray:
        visited = (progress.seen[:, None] & self.bits).any(axis=2)
        rows = zip(progress.stage, progress.at, visited)
        return np.array([~self.still_connected(masks.stages[s], seen)[self.exit[at]] for s, at, seen in rows])

    def move(
        self, progress: Progress, parent: np.ndarray, token: np.ndarray, masks: StageMasks
    ) -> tuple[Progress, np.ndarray]:
        stage, start = progress.stage[parent], progress.at[parent]
        at = self.exit[start, token]
        seen = progress.seen[parent] | self._passed[start, token]
        return Progress(stage, at, seen, self._ridden_on(progress, parent, token, masks)), at == masks.target[stage]

    def detokenise(
        self, tokens: list[int], masks: StageMasks, stage: int, visited: Sequence[int]
    ) -> Detokenised | None:
        stations, starts = [masks.stages[stage].start], []
        for token in tokens:
            if not (path := self.path(stations[-1], token)):
                return None
            starts.append(len(stations) - 1)
            stations += path[1:]
        return Detokenised(tuple(stations), starts)

    def label(self, itinerary: Itinerary) -> list[int]:
        legs = [self.rides.cover(leg.line, leg.stations, self._slot_of) for leg in itinerary.legs]
        return [self._slot_of[ride] for rides in legs for ride in rides] if all(legs) else []

    def head_hits(self, at: int, probabilities: np.ndarray, token: int) -> tuple[bool, ...]:
        headings, heading = self.heading[at], self.heading[at, token]
        by_line = np.bincount(headings, probabilities, self.rides.headings + 2).reshape(-1, 2)
        line, path = int(by_line.sum(axis=1).argmax()), self.path(at, token)
        return (
            line == heading // 2 or line in self.topology.lines_serving(path),
            bool(by_line[heading // 2].argmax() == heading % 2),
            bool(np.where(headings == heading, probabilities, -1).argmax() == token),
        )

    def describe(self, at: int, token: int) -> tuple[str, ...]:
        return *self.heading_words(self.heading[at, token]), self.topology.name(self.exit[at, token])

    def token_words(self, at: int, token: int) -> str:
        """With the direction that a passenger is told for that leg."""
        line, path = self.heading.item(at, token) // 2, self.path(at, token)
        if line == self.topology.walk_line or not path:
            return super().token_words(at, token)
        direction = leg_direction(self.topology, Leg(line, path, 0, 0, ()))
        return f"{self.topology.line_names[line]} {direction} to {self.topology.name(path[-1])}"

    def token_id(self, at: int, token: int) -> str:
        return f"{self.heading_id(self.heading[at, token])}/{self.topology.stations[self.exit[at, token]].id}"

    def path(self, at: int, token: int) -> tuple[int, ...]:
        ride = self.ride[at, token]
        return () if ride == PAD else self.rides.paths[ride]

    def _trains_matter(self, masks: StageMasks) -> bool:
        return bool(self.topology.forbids_changes)

    def _mask_forbidden_changes(self, progress: Progress, masks: StageMasks, reasons: np.ndarray) -> None:
        assert progress.frontier is not None
        for row, (stage, at, frontier) in enumerate(zip(progress.stage, progress.at.tolist(), progress.frontier)):
            for slot in np.flatnonzero(reasons[row] == 0).tolist() if at in self.topology.forbids_changes else ():
                if not masks.automata[stage].follow(self.path(at, slot) or (at,), frontier):
                    reasons[row, slot] = Reason.NO_TRAIN

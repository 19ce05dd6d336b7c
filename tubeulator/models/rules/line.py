"""Rules for the line decoder. A token is a heading (a line and a direction), or "stop"."""

from collections.abc import Sequence

import numpy as np

from tubeulator.models.rules.base import Progress, Reason, Spelling, StageMasks
from tubeulator.models.rules.legs import LegRules
from tubeulator.routing.automaton import NOWHERE, Automaton, to_cost
from tubeulator.routing.pricing import Itinerary, price

SPARE_LEGS = 8


class LineRules(LegRules):
    """A progress is the set of stations at which the lines so far could have left the passenger."""

    heads = ("line", "direction")

    def __init__(self, automaton: Automaton) -> None:
        super().__init__(automaton)
        rides = self.rides
        self.stop = rides.headings
        # Lines can be ridden back and forth for ever, but no sensible route takes more legs than this.
        self.most_steps = min(self.most_steps, rides.headings + SPARE_LEGS)
        by_exit = np.argsort(rides.exit, kind="stable")
        self._rides_of = [by_exit[rides.heading[by_exit] == heading] for heading in range(self.stop)]
        self._departs = self._departures(np.ones(len(rides.paths), dtype=bool))
        self._change_costs: dict[tuple[int, int, bool], np.ndarray] = {}

    def begin(self, stage: np.ndarray, start: np.ndarray, visited: np.ndarray) -> tuple[Progress, np.ndarray]:
        return Progress(stage, start, start[:, None] == np.arange(self.topology.size)), np.full(len(start), self.stop)

    def options(self, progress: Progress, masks: StageMasks) -> tuple[np.ndarray, np.ndarray]:
        reasons = np.full((len(progress.at), self.stop + 1), Reason.NOT_ADJACENT, dtype=np.int8)
        headings = reasons[:, :-1]
        headings[progress.seen.astype(np.float32) @ self._departs > 0] = Reason.ALLOWED
        if masks.barred is not None:
            for stage in np.unique(progress.stage):
                rows = np.flatnonzero(progress.stage == stage)
                shut = progress.seen[rows] @ self._departures(masks.barred[stage, :-1] == Reason.ALLOWED) == 0
                headings[rows] = np.maximum(headings[rows], shut * Reason.CLOSED)
        reasons[progress.seen[np.arange(len(reasons)), masks.target[progress.stage]], -1] = Reason.ALLOWED
        return np.broadcast_to(np.arange(self.stop + 1), reasons.shape), reasons

    def follows_prefix(self, progress: Progress, masks: StageMasks, step: int) -> np.ndarray:
        follows = np.ones((len(masks.stages), self.stop + 1), dtype=bool)
        for row, stage in zip(follows, masks.stages):
            priced = price(self.automaton, stage.prefix) if stage.prefix else None
            tokens = self.label(priced) if priced else []
            if step < len(tokens) - (stage.prefix[-1:] != (stage.target,)):
                row[:] = np.arange(self.stop + 1) == tokens[step]
        return follows[progress.stage]

    def move(
        self, progress: Progress, parent: np.ndarray, token: np.ndarray, masks: StageMasks
    ) -> tuple[Progress, np.ndarray]:
        before = progress.take(parent)
        reached = np.zeros_like(before.seen)
        for heading in np.unique(token[token != self.stop]):
            rows, rides = np.flatnonzero(token == heading), self._rides_of[heading]
            possible = before.seen[rows][:, self.rides.start[rides]]
            if masks.barred is not None:
                possible &= masks.barred[before.stage[rows, None], rides] == Reason.ALLOWED
            exits, firsts = np.unique(self.rides.exit[rides], return_index=True)
            reached[rows[:, None], exits] = np.logical_or.reduceat(possible, firsts, axis=1)
        return before._replace(seen=reached), token == self.stop

    def spell(self, tokens: list[int], masks: StageMasks, stage: int, visited: Sequence[int]) -> Spelling | None:
        """The fastest journey on these headings, in order. Each leg keeps its best way to every exit."""
        rides, start, target = self.rides, masks.stages[stage].start, masks.stages[stage].target
        costs = np.where(np.arange(self.topology.size) == start, 0, np.inf)
        passed = np.tile(np.bitwise_or.reduce(self.bits[[start, *visited]]), (len(costs), 1))
        ridden, on_foot, chosen = NOWHERE, False, []
        for step, heading in enumerate(tokens[:-1]):
            line, options = heading // 2, self._rides_of[heading]
            walking = line == self.topology.walk_line
            if not walking and ridden != NOWHERE:
                costs = costs + self._changes(ridden, line, on_foot)
            ridden, on_foot = ridden if walking else line, walking
            options = options[np.isfinite(costs[rides.start[options]])]
            usable = ~(rides.passed[options] & passed[rides.start[options]]).any(axis=1)
            if step < len(tokens) - 2:
                usable &= ~(rides.passed[options] & self.bits[target]).any(axis=1)
            for forbidden in (masks.barred, masks.off_prefix):
                if forbidden is not None:
                    usable &= forbidden[stage, options] == 0
            options = options[usable]
            totals = costs[rides.start[options]] + rides.cost[options]
            order = np.argsort(totals, kind="stable")
            exits, best = np.unique(rides.exit[options[order]], return_index=True)
            options = options[order[best]]
            costs = np.full(len(costs), np.inf)
            costs[exits] = totals[order[best]]
            passed[exits] = passed[rides.start[options]] | rides.passed[options]
            chosen.append(dict(zip(exits.tolist(), options.tolist())))
        if not np.isfinite(costs[target]):
            return None
        stations: tuple[int, ...] = (target,)
        remaining = [1]
        for by_exit in reversed(chosen):
            stations = rides.paths[by_exit[stations[0]]][:-1] + stations
            remaining.append(len(stations))
        return Spelling(stations, [len(stations) - count for count in reversed(remaining)])

    def label(self, itinerary: Itinerary) -> list[int]:
        return [*(self.rides.heading_of(leg.line, leg.stations) for leg in itinerary.legs), self.stop]

    def describe(self, at: int, token: int) -> tuple[str, ...]:
        return ("Stop", "") if token == self.stop else self.heading_words(token)

    def token_id(self, at: int, token: int) -> str:
        return "stop" if token == self.stop else self.heading_id(token)

    def _departures(self, usable: np.ndarray) -> np.ndarray:
        """[stations, headings]: 1 where a usable ride sets off."""
        departs = np.zeros((self.topology.size, self.stop), dtype=np.float32)
        departs[self.rides.start[usable], self.rides.heading[usable]] = 1
        return departs

    def _changes(self, from_line: int, to_line: int, after_walk: bool) -> np.ndarray:
        key = (from_line, to_line, after_walk)
        if key not in self._change_costs:
            minutes = [self.topology.change_minutes(station, *key) for station in range(self.topology.size)]
            self._change_costs[key] = np.array([np.inf if m is None else to_cost(m) + 1 for m in minutes])
        return self._change_costs[key]

"""Masked search over a batch of journeys: at each step it proposes, expands and keeps.

The model proposes each hypothesis's options, those that a selector chooses are expanded, and those that have not yet
arrived are kept. It never asks which decoder or which strategy it has. Greedy is a beam of width 1.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import torch

from tubeulator.cores import WORTH_SHARING, in_slices, on_every_core
from tubeulator.models.policy import Policy
from tubeulator.models.rules.base import Progress, StageMasks, stages_of
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.journey import Journey
from tubeulator.routing.pricing import minutes_of
from tubeulator.search.options import DEFAULT_BEAM, SearchOptions
from tubeulator.search.proposer import Proposer
from tubeulator.search.recorder import Recorder
from tubeulator.search.selectors import Candidates, Starts, selector_for, starts_of
from tubeulator.search.trace import Dropped, Hypothesis, Trace

ROWS_AT_ONCE = 1000  # hypotheses searched together; more falls out of the processor's cache
ROWS_ABOVE_A_FLOOR = 2  # for a journey, as a rule
DESTINATIONS_AT_ONCE, SORTED_AT_ONCE = 100, 10_000  # journeys; both bound the memory of work done per destination


class SearchResult(NamedTuple):
    beams: list[list[Hypothesis]]  # per journey: distinct routes, best first
    trace: Trace


def beam_search(
    policy: Policy, journeys: Sequence[Journey], options: SearchOptions, prefixes: Sequence[Sequence[int]] = ()
) -> SearchResult:
    """`prefixes` force each journey's first stations, at the probability that the model gives them.

    The journeys must have the same number of waypoints. At each, the scorer starts a new stage, and the hypotheses
    carry on with their scores.
    """
    beams = [[Hypothesis((journey.origin,), 0.0, [], [])] for journey in journeys]
    staged = [stages_of(journey, prefixes[i] if prefixes else ()) for i, journey in enumerate(journeys)]
    with torch.inference_mode():
        search = _Search(policy.with_mask(options.mask), journeys, options)
        for number, stages in enumerate(zip(*staged, strict=True)):
            beams = search.run_stage(number, search.rules.stage_masks(stages), beams)
    if options.by_minutes:
        beams = [fastest_first(policy.rules.automaton, journey, beam) for journey, beam in zip(journeys, beams)]
    return SearchResult(beams, search.recorder.trace(search.proposer.scorer.waves()))


def fastest_first(automaton: Automaton, journey: Journey, beam: list[Hypothesis]) -> list[Hypothesis]:
    """By the timetable. Routes that tie keep their order, and those that cannot be ridden come last."""
    automaton = automaton.under(journey.disruptions)
    return sorted(beam, key=lambda hypothesis: minutes_of(automaton, hypothesis.stations))


def worth_sharing(policy: Policy, options: SearchOptions, journeys: int) -> bool:
    """Whether to search so many on every core. A hook may keep notes, which a worker would take away with it."""
    return journeys >= WORTH_SHARING and policy.device.type == "cpu" and options.adjust is None


def decode(policy: Policy, journeys: Sequence[Journey], options: SearchOptions) -> Iterator[list[tuple[int, ...]]]:
    """The station sequences in each journey's beam, for any number of journeys."""
    for beam in search_many(policy, journeys, options):
        yield [hypothesis.stations for hypothesis in beam]


def search_many(
    policy: Policy, journeys: Sequence[Journey], options: SearchOptions, prefixes: Sequence[Sequence[int]] = ()
) -> Iterator[list[Hypothesis]]:
    """Each journey's beam, searched in batches."""
    rows_each = min(options.width, ROWS_ABOVE_A_FLOOR) if options.floor else options.width
    at_once, order = max(1, ROWS_AT_ONCE // rows_each), list(range(len(journeys)))
    if policy.decoder.works_by_destination:
        at_once = min(at_once, DESTINATIONS_AT_ONCE)
        order.sort(key=lambda i: (i // SORTED_AT_ONCE, len(journeys[i].via), journeys[i].destination))
    alike = (list(run) for _, run in groupby(order, lambda i: len(journeys[i].via)))
    batches = [run[rows] for run in alike for rows in in_slices(len(run), at_once)]

    def search(batch: list[int]) -> list[list[Hypothesis]]:
        forced = [prefixes[i] for i in batch] if prefixes else ()
        return beam_search(policy, [journeys[i] for i in batch], options, forced).beams

    found: dict[int, list[Hypothesis]] = {}
    waiting, shared = 0, worth_sharing(policy, options, len(journeys) * rows_each // DEFAULT_BEAM)
    for batch, beams in zip(batches, on_every_core(search, batches, shared)):
        found |= zip(batch, beams)
        while waiting in found:
            yield found.pop(waiting)
            waiting += 1


class _Live(NamedTuple):
    """The hypotheses that are still growing, sorted by journey."""

    progress: Progress
    token: np.ndarray  # [rows]: the last one chosen, which the scorer reads next
    score: np.ndarray  # [rows]: the model's own log-probability so far
    node: np.ndarray  # [rows]: its place in the trace

    def take(self, rows: np.ndarray) -> "_Live":
        return _Live(self.progress.take(rows), self.token[rows], self.score[rows], self.node[rows])


class _Extensions(NamedTuple):
    """The hypotheses that one step has made."""

    hypotheses: _Live
    parent: np.ndarray  # [rows]: among the live ones before that step
    arrived: np.ndarray  # [rows]


class _Search:
    def __init__(self, policy: Policy, journeys: Sequence[Journey], options: SearchOptions) -> None:
        self.rules, self.journeys = policy.rules, journeys
        self.proposer = Proposer(policy, journeys, options)
        self.selector = selector_for(options, policy.rules, journeys)
        self.recorder = Recorder(options)

    def run_stage(self, number: int, masks: StageMasks, beams: list[list[Hypothesis]]) -> list[list[Hypothesis]]:
        """Carry each journey's beam on to its next target, a token at a time, until no hypothesis is left alive."""
        if not (starts := starts_of(self.journeys, beams)):
            return beams
        live = self._set_off(number, masks, starts)
        for step in range(self.rules.most_steps):
            candidates = self._propose(live, masks, step)
            extensions = self._expand(live, candidates, masks)
            if (kept := self._keep(live, extensions)) is None:
                break
            live = kept
        return self._arrivals(masks, starts)

    def _propose(self, live: _Live, masks: StageMasks, step: int) -> Candidates:
        """Each hypothesis's options under the mask, with the model's probabilities."""
        proposed = self.proposer.propose(live.token, live.progress, masks, step)
        self.recorder.add_frame(live.node, live.progress.at, proposed)
        return proposed.candidates

    def _expand(self, live: _Live, candidates: Candidates, masks: StageMasks) -> _Extensions:
        """The options that win a place become hypotheses, each a token longer than its parent."""
        parent, slot = self.selector.choose(live.progress, candidates)
        token = candidates.tokens[parent, slot]
        score = live.score[parent] + candidates.log_probs[parent, slot]
        progress, arrived = self.rules.move(live.progress, parent, token, masks)
        node = self.recorder.add_nodes(live.node[parent], token, score, parent, arrived, self.selector.draws)
        return _Extensions(_Live(progress, token, score, node), parent, arrived)

    def _keep(self, before: _Live, extensions: _Extensions) -> _Live | None:
        """Those that have arrived are set aside. The rest, if there are any, go on."""
        live, parent, arrived = extensions
        if np.count_nonzero(arrived):
            self.selector.set_aside(arrived, live.progress.stage, live.node)
            going = ~arrived
            live, parent = live.take(going), parent[going]
        if not len(parent):
            return None
        self.proposer.keep(parent, live.token, before.progress.at)
        return live

    def _set_off(self, number: int, masks: StageMasks, starts: Starts) -> _Live:
        visited = np.zeros((len(starts), self.rules.topology.size), dtype=bool)
        for row, start in zip(visited, starts):
            row[list(start.past)] = True
        journey, at = np.array([start.journey for start in starts]), np.array([start.past[-1] for start in starts])
        progress, token = self.rules.begin(journey, at, visited)
        progress = self.rules.board(progress, masks, [start.hypothesis.stations for start in starts])
        self.proposer.start(number, progress, starts)
        self.selector.start(starts)
        self.recorder.start_stage()
        score, node = np.array([start.hypothesis.score for start in starts]), np.array([start.node for start in starts])
        return _Live(progress, token, score, node)

    def _arrivals(self, masks: StageMasks, starts: Starts) -> list[list[Hypothesis]]:
        """For each journey, the distinct routes that reached the stage's target, best first."""
        ends = [(i, arrival) for i in range(len(self.journeys)) for arrival in self.selector.best_first(i)]
        start_of = {(start.journey, start.node): start for start in starts}
        routes: list[dict[tuple[int, ...], Hypothesis]] = [{} for _ in self.journeys]
        detokenise, dropped = self.rules.detokeniser(masks), self.recorder.dropped
        for (i, end), path in zip(ends, self.recorder.paths([end.node for _, end in ends])):
            _, before, past = start_of[i, path.root]
            if not (decoded := detokenise(path.tokens, i, past)):
                dropped[end.node] = Dropped.UNRIDEABLE
                continue
            stations, offset = before.stations + decoded.stations[1:], len(before.stations) - 1
            if same := routes[i].get(stations):  # legs on shared track can name the same stations
                dropped[end.node] = Dropped.DUPLICATE
                routes[i][stations] = same._replace(draws=same.draws + end.draws)
                continue
            steps = [offset + at for at in decoded.step_starts] if offset else list(decoded.step_starts)
            routes[i][stations] = Hypothesis(
                stations, path.score, before.nodes + path.nodes, before.step_starts + steps, end.total, end.draws
            )
        return [list(distinct.values()) for distinct in routes]

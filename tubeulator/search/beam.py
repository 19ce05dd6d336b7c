"""Masked search over a batch of journeys: a scorer proposes, the rules expand, and a selector keeps.

It never asks which decoder or which strategy it has. Greedy is a beam of width 1.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np
import torch

from tubeulator.models.policy import Policy
from tubeulator.models.rules.base import Progress, Reason, StageMasks, stages_of
from tubeulator.models.scoring import MASKED_LOGIT, Scores, masked_log_probs
from tubeulator.routing.journey import Journey
from tubeulator.search.options import SearchOptions
from tubeulator.search.processors import Fork, processors_for
from tubeulator.search.selectors import Candidates, Seeds, selector_for
from tubeulator.search.trace import ROOT, Dropped, Frame, Hypothesis, Nodes, Trace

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
    return SearchResult(beams, search.trace())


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
    found: dict[int, list[Hypothesis]] = {}
    waiting = 0
    alike = (list(run) for _, run in groupby(order, lambda i: len(journeys[i].via)))
    for batch in (run[start : start + at_once] for run in alike for start in range(0, len(run), at_once)):
        forced = [prefixes[i] for i in batch] if prefixes else ()
        found |= zip(batch, beam_search(policy, [journeys[i] for i in batch], options, forced).beams)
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


class _Search:
    def __init__(self, policy: Policy, journeys: Sequence[Journey], options: SearchOptions) -> None:
        self.rules, self.journeys, self.options = policy.rules, journeys, options
        known = journeys if options.told else [replace(journey, disruptions=()) for journey in journeys]
        self.scorer = policy.decoder.scorer(policy.memory, known, policy.device, options.rounds)
        self.processors = processors_for(options)
        self.selector = selector_for(options, self.rules, journeys)
        self._frames: list[Frame] = []
        self._dropped: dict[int, Dropped] = {}
        self._draws: dict[int, int] = {}
        nothing = np.zeros(0, dtype=np.int64)
        self._columns = [Nodes(nothing, nothing, np.zeros(0), nothing, nothing, np.zeros(0, dtype=bool))]
        self._node_count = 0
        self._masks_dead_ends = False
        self._prefixes: list[list[str]] = []  # each live row's ids, kept only for a hook

    def trace(self) -> Trace:
        return Trace(self._frames, self._nodes(), self._dropped, self.scorer.waves(), self.options, self._draws)

    def run_stage(self, number: int, masks: StageMasks, beams: list[list[Hypothesis]]) -> list[list[Hypothesis]]:
        """Carry each journey's beam on to its next target."""
        seeds = [(i, seed) for i, beam in enumerate(beams) for seed in beam]
        if not seeds:
            return beams
        pasts = [seed.stations[-1:] if self.journeys[i].doubles_back else seed.stations for i, seed in seeds]
        # The way to a waypoint can wall off much of the network, and a model that starts afresh there cannot know it.
        self._masks_dead_ends |= self.rules.looks_ahead and self.rules.is_whole and max(map(len, pasts)) > 1
        first_node, live = self._node_count, self._set_off(masks, seeds, pasts)
        self.scorer.start(number, live.progress)
        self.selector.start(seeds)
        self._extend(masks, live)

        ends = [(i, arrival) for i in range(len(beams)) for arrival in self.selector.best_first(i)]
        seed_row = {key: row for row, key in enumerate(zip(live.progress.stage.tolist(), live.node.tolist()))}
        routes: list[dict[tuple[int, ...], Hypothesis]] = [{} for _ in beams]
        scores, paths = self._nodes().score, self._read_back([end.node for _, end in ends], first_node)
        detokenise = self.rules.detokeniser(masks)
        for (i, end), (root, nodes, tokens) in zip(ends, paths):
            row = seed_row[i, root]
            if not (decoded := detokenise(tokens, i, pasts[row])):
                self._dropped[end.node] = Dropped.UNRIDEABLE
                continue
            seed = seeds[row][1]
            stations, offset = seed.stations + decoded.stations[1:], len(seed.stations) - 1
            if same := routes[i].get(stations):  # legs on shared track can name the same stations
                self._dropped[end.node] = Dropped.DUPLICATE
                routes[i][stations] = same._replace(draws=same.draws + end.draws)
                continue
            starts = [offset + start for start in decoded.step_starts] if offset else list(decoded.step_starts)
            routes[i][stations] = Hypothesis(
                stations, scores.item(end.node), seed.nodes + nodes, seed.step_starts + starts, end.total, end.draws
            )
        return [list(distinct.values()) for distinct in routes]

    def _set_off(self, masks: StageMasks, seeds: Seeds, pasts: list[tuple[int, ...]]) -> _Live:
        visited = np.zeros((len(seeds), self.rules.topology.size), dtype=bool)
        for row, past in zip(visited, pasts):
            row[list(past)] = True
        progress, token = self.rules.begin(np.array([i for i, _ in seeds]), np.array([p[-1] for p in pasts]), visited)
        if self.options.adjust:
            stations = self.rules.topology.stations
            self._prefixes = [[stations[station].id for station in seed.stations] for _, seed in seeds]
        return _Live(
            self.rules.board(progress, masks, [seed.stations for _, seed in seeds]),
            token,
            np.array([seed.score for _, seed in seeds]),
            np.array([seed.nodes[-1] if seed.nodes else ROOT for _, seed in seeds]),
        )

    def _extend(self, masks: StageMasks, live: _Live) -> None:
        """Grow the hypotheses a token at a time, until the selector keeps none."""
        scorer, selector, rules = self.scorer, self.selector, self.rules
        for step in range(rules.most_steps):
            # Propose.
            scorer.advance(live.token, live.progress)
            candidates = self._candidates(live, masks, step)

            # Keep. From here on, all are [kept extensions]
            parent, slot = selector.choose(live.progress, candidates)
            token = candidates.tokens[parent, slot]
            score = live.score[parent] + candidates.log_probs[parent, slot]

            # Move them, and set aside those that have arrived.
            progress, arrived = rules.move(live.progress, parent, token, masks)
            if self._prefixes:
                self._extend_prefixes(parent[~arrived], token[~arrived], live.progress.at)
            live = _Live(progress, token, score, self._add_nodes(live.node[parent], token, score, parent, arrived))
            if np.count_nonzero(arrived):
                selector.set_aside(arrived, progress.stage, live.node)
                going = ~arrived
                live, parent = live.take(going), parent[going]
            if not len(parent):
                break
            scorer.keep(parent)

    def _candidates(self, live: _Live, masks: StageMasks, step: int) -> Candidates:
        options, progress = self.options, live.progress
        tokens, reasons = self.rules.options(progress, masks)
        if self._masks_dead_ends:
            dead = self.rules.dead_ends(progress, masks) & (reasons == 0)
            reasons = np.where(dead, np.int8(Reason.DEAD_END), reasons)
        allowed = reasons == 0
        forced = None if masks.off_prefix is None else allowed & self.rules.follows_prefix(progress, masks, step)
        log_probs = np.where(allowed, 0.0, MASKED_LOGIT)
        offered = allowed if forced is None else forced
        candidates = Candidates(tokens, offered, log_probs, log_probs)

        # With one way on, its probability is 1 whatever the logits, so the model is asked only at forks.
        forks = np.arange(len(tokens)) if options.inspect else (allowed.sum(axis=1) > 1).nonzero()[0]
        scores = None
        if len(forks):
            scores = self.scorer.score(progress, forks, options.inspect)
            logits = scores.logits.cpu().numpy()[np.arange(len(forks))[:, None], tokens.take(forks, 0)].astype(float)
            open_to = torch.from_numpy(allowed.take(forks, 0))
            log_probs[forks] = masked_log_probs(torch.from_numpy(logits), open_to, options.temperature).numpy()
        if options.mask_dead_ends:
            candidates = _steered_among(candidates, allowed & np.logical_not(self.rules.dead_ends(progress, masks)))
        if self.processors and len(forks):
            candidates = self._processed(candidates, progress, forks, logits)

        if options.record or options.inspect:
            inspected = _inspected(scores) if options.inspect and scores else [None] * 4
            ruled_out = None if candidates.eligible is offered else offered & ~candidates.eligible
            frame = (live.node, progress.at, tokens, reasons, log_probs, *inspected, forced, ruled_out)
            self._frames.append(Frame._make(frame))
        return candidates

    def _processed(
        self, candidates: Candidates, progress: Progress, forks: np.ndarray, logits: np.ndarray
    ) -> Candidates:
        steering = candidates.steering.copy()
        for row, own in zip(forks.tolist(), logits):
            if (slots := candidates.eligible[row]).sum() > 1:
                ids = partial(self._ids, progress.at.item(row), candidates.tokens[row, slots])
                fork = Fork(partial(self._prefix, row), ids, own[slots])
                for process in self.processors:
                    steering[row, slots] = process(fork, steering[row, slots])
        return candidates._replace(eligible=candidates.eligible & np.isfinite(steering), steering=steering)

    def _ids(self, at: int, tokens: np.ndarray) -> list[str]:
        return [self.rules.token_id(at, token) for token in tokens.tolist()]

    def _prefix(self, row: int) -> list[str]:
        return self._prefixes[row].copy()

    def _extend_prefixes(self, parent: np.ndarray, token: np.ndarray, at: np.ndarray) -> None:
        rows = zip(parent.tolist(), token.tolist())
        self._prefixes = [[*self._prefixes[row], self.rules.token_id(at.item(row), each)] for row, each in rows]

    def _nodes(self) -> Nodes:
        if len(self._columns) > 1:
            self._columns = [Nodes(*map(np.concatenate, zip(*self._columns)))]
        return self._columns[0]

    def _add_nodes(
        self, parent: np.ndarray, token: np.ndarray, score: np.ndarray, row: np.ndarray, done: np.ndarray
    ) -> np.ndarray:
        self._columns.append(Nodes(parent, token, score, np.full(len(row), len(self._frames) - 1), row, done))
        if self.selector.draws is not None:
            self._draws.update(enumerate(self.selector.draws.tolist(), self._node_count))
        self._node_count += len(row)
        return np.arange(self._node_count - len(row), self._node_count)

    def _read_back(self, ends: list[int], first_node: int) -> list[tuple[int, list[int], list[int]]]:
        """For each end: the node at which its stage began, then the stage's nodes and tokens."""
        nodes = self._nodes()
        current, lengths, backwards = np.array(ends, dtype=np.int64), np.zeros(len(ends), dtype=np.int64), []
        while (inside := current >= first_node).any():
            backwards.append(current)
            lengths += inside
            current = np.where(inside, nodes.parent[current], current)
        paths = np.array(backwards[::-1], dtype=np.int64).T
        rows = zip(current.tolist(), lengths.tolist(), paths.tolist(), nodes.token[paths].tolist())
        return [(root, path[-length:], tokens[-length:]) for root, length, path, tokens in rows]


def _steered_among(candidates: Candidates, open_to: np.ndarray) -> Candidates:
    """It only steers, so that a retry's probabilities are still the model's own."""
    steering = masked_log_probs(torch.from_numpy(candidates.log_probs), torch.from_numpy(open_to)).numpy()
    return candidates._replace(eligible=candidates.eligible & open_to, steering=steering)


def _inspected(scores: Scores) -> list[np.ndarray | None]:
    attention = None if scores.attention is None else scores.attention.half()  # it runs to megabytes
    parts = (scores.logits, attention, scores.states, scores.disruption_attention)
    return [None if part is None else part.cpu().numpy() for part in parts]

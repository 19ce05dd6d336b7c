"""Masked beam search over a batch of journeys. It never asks which decoder it has; greedy is width 1."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from tubeulator.models.build import Policy
from tubeulator.models.decoders.base import Briefing, Scores
from tubeulator.models.masks import MASKED_LOGIT, masked_log_probs
from tubeulator.models.navigator import Waves
from tubeulator.models.rules.base import Progress, Reason, StageMasks, stages_of
from tubeulator.routing.journey import Journey
from tubeulator.search.trace import ROOT, Dropped, Frame, Hypothesis, Nodes, Spread, Trace

ROWS_AT_ONCE = 1000  # hypotheses searched together; more falls out of the processor's cache
WAVES_AT_ONCE, SORTED_AT_ONCE = 100, 10_000  # journeys; both bound the navigator's memory


@dataclass(frozen=True)
class Settings:
    width: int = 20
    temperature: float = 1.0
    record: bool = False  # keep every step's probabilities
    inspect: bool = False  # also raw logits, states and attention, even at steps with no choice
    mask_dead_ends: bool = False
    told: bool = True  # False hides the disruptions from the decoder; the masks still obey them
    first_only: bool = False  # stop as soon as the most probable route is certain


class SearchResult(NamedTuple):
    beams: list[list[Hypothesis]]  # per journey: distinct routes, most probable first
    trace: Trace


def beam_search(
    policy: Policy, journeys: Sequence[Journey], settings: Settings, prefixes: Sequence[Sequence[int]] = ()
) -> SearchResult:
    """`prefixes` force each journey's first stations, at the probability that the model gives them.

    The journeys must have the same number of waypoints. At each, the decoder starts afresh towards
    the next, and the hypotheses carry on with their scores.
    """
    search = _Search(policy, settings)
    beams = [[Hypothesis((journey.origin,), 0.0, [], [])] for journey in journeys]
    staged = [stages_of(journey, prefixes[i] if prefixes else ()) for i, journey in enumerate(journeys)]
    with torch.inference_mode():
        for stages in zip(*staged, strict=True):
            beams = search.run_stage(policy.rules.stage_masks(stages), journeys, beams)
    return SearchResult(beams, Trace(search.frames, search.nodes(), search.dropped, search.waves))


def decode(policy: Policy, journeys: Sequence[Journey], settings: Settings) -> Iterator[list[tuple[int, ...]]]:
    """The station sequences in each journey's beam, for any number of journeys."""
    for beam in search_many(policy, journeys, settings):
        yield [hypothesis.stations for hypothesis in beam]


def search_many(policy: Policy, journeys: Sequence[Journey], settings: Settings) -> Iterator[list[Hypothesis]]:
    """Each journey's beam, searched in batches. The navigator's are grouped by destination, to share its waves."""
    at_once, order = max(1, ROWS_AT_ONCE // settings.width), list(range(len(journeys)))
    if policy.decoder.reads_frontiers:
        at_once = min(at_once, WAVES_AT_ONCE)
        order.sort(key=lambda i: (i // SORTED_AT_ONCE, journeys[i].destination))
    found: dict[int, list[Hypothesis]] = {}
    waiting = 0
    for start in range(0, len(order), at_once):
        batch = order[start : start + at_once]
        found |= zip(batch, beam_search(policy, [journeys[i] for i in batch], settings).beams)
        while waiting in found:
            yield found.pop(waiting)
            waiting += 1


class _Live(NamedTuple):
    """The hypotheses that are still growing, sorted by journey."""

    progress: Progress
    token: np.ndarray  # [rows]: the last one chosen, which the decoder reads next
    score: np.ndarray  # [rows]: log-probability so far
    node: np.ndarray  # [rows]: its place in the trace

    def take(self, rows: np.ndarray) -> "_Live":
        return _Live(self.progress.take(rows), self.token[rows], self.score[rows], self.node[rows])


class _Arrivals:
    """The best `width` finished hypotheses of each journey."""

    def __init__(self, journeys: int, width: int) -> None:
        self.width = width
        self.to_beat = np.full(journeys, -np.inf)  # scores only fall, so nothing at or below this can still win
        self._heaps: list[list[tuple[float, int]]] = [[] for _ in range(journeys)]  # (score, -node)

    def add(self, journeys: np.ndarray, scores: np.ndarray, nodes: np.ndarray) -> None:
        for journey, score, node in zip(journeys.tolist(), scores.tolist(), nodes.tolist()):
            heap = self._heaps[journey]
            (heapq.heappush if len(heap) < self.width else heapq.heappushpop)(heap, (score, -node))
            if len(heap) == self.width:
                self.to_beat[journey] = heap[0][0]

    def best_first(self) -> list[tuple[int, float, int]]:
        """(journey, score, node)."""
        return [(i, score, -node) for i, heap in enumerate(self._heaps) for score, node in sorted(heap, reverse=True)]


class _Search:
    def __init__(self, policy: Policy, settings: Settings) -> None:
        self.policy, self.rules, self.settings = policy, policy.rules, settings
        self._on_cpu = policy.device.type == "cpu"
        self.frames: list[Frame] = []
        self.dropped: dict[int, Dropped] = {}
        self.waves: list[Spread] = []
        nothing = np.zeros(0, dtype=np.int64)
        self._columns = [Nodes(nothing, nothing, np.zeros(0), nothing, nothing, np.zeros(0, dtype=bool))]
        self._node_count = 0
        self._masks_dead_ends = settings.mask_dead_ends

    def nodes(self) -> Nodes:
        if len(self._columns) > 1:
            self._columns = [Nodes(*map(np.concatenate, zip(*self._columns)))]
        return self._columns[0]

    def run_stage(
        self, masks: StageMasks, journeys: Sequence[Journey], beams: list[list[Hypothesis]]
    ) -> list[list[Hypothesis]]:
        """Carry each journey's beam on to its next target."""
        seeds = [(i, seed) for i, beam in enumerate(beams) for seed in beam]
        if not seeds:
            return beams
        pasts = [seed.stations[-1:] if journeys[i].doubles_back else seed.stations for i, seed in seeds]
        # The way to a waypoint can wall off much of the network, and a model that starts afresh there cannot know it.
        self._masks_dead_ends |= self.rules.looks_ahead and self.rules.masked and max(map(len, pasts)) > 1
        first_node, live = self._node_count, self._set_off(masks, seeds, pasts)
        ends = self._extend(masks, live).best_first()

        seed_row = {key: row for row, key in enumerate(zip(live.progress.stage.tolist(), live.node.tolist()))}
        routes: list[dict[tuple[int, ...], Hypothesis]] = [{} for _ in beams]
        for (i, score, end), (root, nodes, tokens) in zip(ends, self._read_back([e[2] for e in ends], first_node)):
            row = seed_row[i, root]
            if not (spelling := self.rules.spell(tokens, masks, i, pasts[row])):
                self.dropped[end] = Dropped.UNRIDEABLE
                continue
            seed = seeds[row][1]
            stations, offset = seed.stations + spelling.stations[1:], len(seed.stations) - 1
            if stations in routes[i]:  # legs on shared track can spell the same stations
                self.dropped[end] = Dropped.DUPLICATE
                continue
            starts = [offset + start for start in spelling.step_starts] if offset else list(spelling.step_starts)
            routes[i][stations] = Hypothesis(stations, score, seed.nodes + nodes, seed.step_starts + starts)
        return [list(distinct.values()) for distinct in routes]

    def _set_off(self, masks: StageMasks, seeds: list[tuple[int, Hypothesis]], pasts: list[tuple[int, ...]]) -> _Live:
        visited = np.zeros((len(seeds), self.rules.topology.size), dtype=bool)
        for row, past in zip(visited, pasts):
            row[list(past)] = True
        progress, token = self.rules.begin(np.array([i for i, _ in seeds]), np.array([p[-1] for p in pasts]), visited)
        return _Live(
            self.rules.board(progress, masks, [seed.stations for _, seed in seeds]),
            token,
            np.array([seed.score for _, seed in seeds]),
            np.array([seed.nodes[-1] if seed.nodes else ROOT for _, seed in seeds]),
        )

    def _extend(self, masks: StageMasks, live: _Live) -> _Arrivals:
        """Grow the hypotheses a token at a time, until none that is live can beat those that have arrived."""
        decoder, memory, rules = self.policy.decoder, self.policy.memory, self.rules
        starts = np.array([stage.start for stage in masks.stages])
        told = [stage.disruptions if self.settings.told else () for stage in masks.stages]
        briefing = decoder.brief(memory, self._tensor(starts), self._tensor(masks.target), told)
        if self.settings.record and isinstance(briefing, Waves):
            self.waves += (Spread(wave.reached[: rules.topology.size], wave.rounds) for wave in briefing.waves)
        state = decoder.start_briefed(memory, briefing.take(self._tensor(live.progress.stage)))
        arrivals = _Arrivals(len(masks.stages), 1 if self.settings.first_only else self.settings.width)

        for step in range(rules.most_steps):
            # Read the last token, and weigh the options. features: [rows, width]; the rest: [rows, slots]
            features, state = decoder.advance(memory, state, self._tensor(live.token), self._tensor(live.progress.at))
            tokens, eligible, log_probs = self._weigh_options(features, live, masks, briefing, step)

            # Rank every extension of every hypothesis, and keep each journey's best. All [extensions]
            parent = eligible.nonzero()[0]
            score = live.score[parent] + log_probs[eligible]
            kept = _best_of_each(live.progress.stage[parent], score, self.settings.width, arrivals.to_beat)
            parent, score, token = parent[kept], score[kept], tokens[eligible][kept]

            # Move them, and set aside those that have arrived.
            progress, arrived = rules.move(live.progress, parent, token, masks)
            live = _Live(progress, token, score, self._add_nodes(live.node[parent], token, score, parent, arrived))
            if np.count_nonzero(arrived):
                arrivals.add(progress.stage[arrived], score[arrived], live.node[arrived])
                going = ~arrived
                live, parent = live.take(going), parent[going]
            if not len(parent):
                break
            state = state[self._tensor(parent)]
        return arrivals

    def _weigh_options(
        self, features: torch.Tensor, live: _Live, masks: StageMasks, briefing: Briefing, step: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each row's tokens, which of them it may take, and their log-probabilities."""
        settings, progress = self.settings, live.progress
        tokens, reasons = self.rules.options(progress, masks)
        if self._masks_dead_ends:
            dead = self.rules.dead_ends(progress, masks) & (reasons == 0)
            reasons = np.where(dead, np.int8(Reason.DEAD_END), reasons)
        allowed = reasons == 0
        log_probs = np.where(allowed, 0.0, MASKED_LOGIT)

        # With one way on, its probability is 1 whatever the logits, so the head runs only at forks.
        forks = np.arange(len(tokens)) if settings.inspect else (allowed.sum(axis=1) > 1).nonzero()[0]
        inspected: list[np.ndarray | None] = [None] * 4
        if len(forks):
            if len(forks) < len(tokens):
                features = features.index_select(0, self._tensor(forks))
            scores = self._score(features, progress, forks, briefing)
            logits = scores.logits.cpu().numpy()  # [forks, all tokens]
            offered = torch.from_numpy(logits[np.arange(len(logits))[:, None], tokens.take(forks, 0)].astype(float))
            open_to = torch.from_numpy(allowed.take(forks, 0))
            log_probs[forks] = masked_log_probs(offered, open_to, settings.temperature).numpy()
            if settings.inspect:
                attention = None if scores.attention is None else scores.attention.half()  # it runs to megabytes
                parts = (
                    scores.logits,
                    attention,
                    features if scores.states is None else scores.states,
                    scores.disruption_attention,
                )
                inspected = [None if part is None else part.cpu().numpy() for part in parts]

        forced = None if masks.off_prefix is None else allowed & self.rules.follows_prefix(progress, masks, step)
        if settings.record or settings.inspect:
            self.frames.append(Frame._make((live.node, progress.at, tokens, reasons, log_probs, *inspected, forced)))
        return tokens, allowed if forced is None else forced, log_probs

    def _score(self, features: torch.Tensor, progress: Progress, rows: np.ndarray, briefing: Briefing) -> Scores:
        decoder, memory = self.policy.decoder, self.policy.memory
        if decoder.reads_frontiers:
            return decoder.score_frontiers(memory, briefing, progress.take(rows))
        at, journey = self._tensor(progress.at[rows]), self._tensor(progress.stage[rows])
        return decoder.score_briefed(memory, features, at, briefing, journey, self.settings.inspect)

    def _add_nodes(
        self, parent: np.ndarray, token: np.ndarray, score: np.ndarray, row: np.ndarray, done: np.ndarray
    ) -> np.ndarray:
        self._columns.append(Nodes(parent, token, score, np.full(len(row), len(self.frames) - 1), row, done))
        self._node_count += len(row)
        return np.arange(self._node_count - len(row), self._node_count)

    def _read_back(self, ends: list[int], first_node: int) -> list[tuple[int, list[int], list[int]]]:
        """For each end: the node at which its stage began, then the stage's nodes and tokens."""
        nodes = self.nodes()
        current, lengths, backwards = np.array(ends, dtype=np.int64), np.zeros(len(ends), dtype=np.int64), []
        while (inside := current >= first_node).any():
            backwards.append(current)
            lengths += inside
            current = np.where(inside, nodes.parent[current], current)
        paths = np.array(backwards[::-1], dtype=np.int64).T
        rows = zip(current.tolist(), lengths.tolist(), paths.tolist(), nodes.token[paths].tolist())
        return [(root, path[-length:], tokens[-length:]) for root, length, path, tokens in rows]

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        tensor = torch.from_numpy(array)
        return tensor if self._on_cpu else tensor.to(self.policy.device)


def _best_of_each(journey: np.ndarray, score: np.ndarray, width: int, to_beat: np.ndarray) -> np.ndarray:
    """The extensions that win a place in their journey's beam, by journey and then best first."""
    if len(to_beat) == 1:
        order = (-score).argsort(kind="stable")[:width]
        return order[score.take(order) > to_beat]
    order = np.lexsort((-score, journey))
    journey = journey[order]
    rank = np.arange(len(order)) - journey.searchsorted(journey)
    return order[(rank < width) & (score[order] > to_beat[journey])]

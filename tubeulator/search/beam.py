"""Masked beam search over a batch of journeys. It never asks which decoder it has; greedy is width 1."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from tubeulator.models.build import Policy
from tubeulator.models.masks import MASKED_LOGIT, masked_log_probs
from tubeulator.models.rules.base import Progress, Reason, Stage, StageMasks
from tubeulator.routing.journey import Journey
from tubeulator.search.trace import ROOT, Frame, Hypothesis, Nodes, Trace

ROWS_AT_ONCE = 1000  # hypotheses searched together; more falls out of the processor's cache


@dataclass(frozen=True)
class Settings:
    width: int = 20
    temperature: float = 1.0
    record: bool = False  # keep every step's probabilities
    inspect: bool = False  # also raw logits and attention, even at steps with no choice
    mask_dead_ends: bool = False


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
    staged = [_stages(journey, prefixes[i] if prefixes else ()) for i, journey in enumerate(journeys)]
    with torch.inference_mode():
        for stages in zip(*staged, strict=True):
            beams = search.run_stage(policy.rules.stage_masks(stages), journeys, beams)
    return SearchResult(beams, Trace(search.frames, search.nodes()))


def decode(policy: Policy, journeys: Sequence[Journey], settings: Settings) -> Iterator[list[tuple[int, ...]]]:
    """The station sequences in each journey's beam, for any number of journeys."""
    at_once = max(1, ROWS_AT_ONCE // settings.width)
    for start in range(0, len(journeys), at_once):
        for beam in beam_search(policy, journeys[start : start + at_once], settings).beams:
            yield [hypothesis.stations for hypothesis in beam]


def _stages(journey: Journey, prefix: Sequence[int]) -> list[Stage]:
    stages, start, rest = [], journey.origin, tuple(prefix)
    for i, target in enumerate(journey.targets):
        later = frozenset(() if journey.doubles_back else journey.targets[i + 1 :])
        end = rest.index(target) if target in rest else len(rest)
        stages.append(Stage(start, target, journey.closed, journey.avoid, later, rest[: end + 1]))
        start, rest = target, rest[end:]
    return stages


class _Search:
    def __init__(self, policy: Policy, settings: Settings) -> None:
        self.policy, self.rules, self.settings = policy, policy.rules, settings
        self._on_cpu = policy.device.type == "cpu"
        self.frames: list[Frame] = []
        nothing = np.zeros(0, dtype=np.int64)
        self._columns = [Nodes(nothing, nothing, np.zeros(0), nothing, nothing, np.zeros(0, dtype=bool))]
        self._node_count = 0

    def nodes(self) -> Nodes:
        if len(self._columns) > 1:
            self._columns = [Nodes(*map(np.concatenate, zip(*self._columns)))]
        return self._columns[0]

    def run_stage(
        self, masks: StageMasks, journeys: Sequence[Journey], beams: list[list[Hypothesis]]
    ) -> list[list[Hypothesis]]:
        seeds = [(i, seed) for i, beam in enumerate(beams) for seed in beam]
        if not seeds:
            return beams
        pasts = [seed.stations[-1:] if journeys[i].doubles_back else seed.stations for i, seed in seeds]
        first_node = self._node_count
        finished = self._extend(masks, seeds, pasts)

        seed_row = {(i, seed.nodes[-1] if seed.nodes else ROOT): row for row, (i, seed) in enumerate(seeds)}
        ends = [(i, score, -node) for i, pool in enumerate(finished) for score, node in sorted(pool, reverse=True)]
        routes: list[dict[tuple[int, ...], Hypothesis]] = [{} for _ in beams]
        for (i, score, _), (root, nodes, tokens) in zip(ends, self._read_back([e[2] for e in ends], first_node)):
            row = seed_row[i, root]
            if spelling := self.rules.spell(tokens, masks, i, pasts[row]):
                seed = seeds[row][1]
                stations, offset = seed.stations + spelling.stations[1:], len(seed.stations) - 1
                starts = [offset + s for s in spelling.step_starts] if offset else list(spelling.step_starts)
                # Legs on shared track can spell the same stations; the most probable spelling stands.
                routes[i].setdefault(
                    stations, Hypothesis(stations, score, seed.nodes + nodes, seed.step_starts + starts)
                )
        return [list(distinct.values()) for distinct in routes]

    def _extend(
        self, masks: StageMasks, seeds: list[tuple[int, Hypothesis]], pasts: list[tuple[int, ...]]
    ) -> list[list[tuple[float, int]]]:
        """Grow the seeds until nothing live can beat the finished. Returns (score, -node) per journey."""
        decoder, memory, rules, width = (
            self.policy.decoder,
            self.policy.memory,
            self.rules,
            self.settings.width,
        )
        visited = np.zeros((len(seeds), rules.topology.size), dtype=bool)
        for row, past in zip(visited, pasts):
            row[list(past)] = True
        start = np.array([past[-1] for past in pasts])
        progress, token = rules.begin(np.array([i for i, _ in seeds]), start, visited)
        score = np.array([seed.score for _, seed in seeds])
        node = np.array([seed.nodes[-1] if seed.nodes else ROOT for _, seed in seeds])
        state = decoder.start(memory, self._tensor(start), self._tensor(masks.target[progress.stage]))
        finished: list[list[tuple[float, int]]] = [[] for _ in masks.stages]
        to_beat = np.full(len(finished), -np.inf)

        for step in range(rules.most_steps):
            at = self._tensor(progress.at)
            features, state = decoder.advance(memory, state, self._tensor(token), at)
            tokens, selectable, log_probs = self._distribution(features, at, progress, node, masks)
            if masks.off_prefix is not None:
                selectable = selectable & rules.follows_prefix(progress, masks, step)
            row, slot = selectable.nonzero()
            score, journey = score[row] + log_probs[row, slot], progress.stage[row]
            best = np.lexsort((-score, journey))
            journey = journey[best]
            best = best[
                (np.arange(len(best)) - journey.searchsorted(journey) < width) & (score[best] > to_beat[journey])
            ]
            row, score = row[best], score[best]
            token = tokens[row, slot[best]]
            progress, done = rules.move(progress, row, token, masks)
            node = self._add_nodes(node[row], token, score, row, done)
            if done.any():
                for i, *entry in zip(progress.stage[done].tolist(), score[done].tolist(), (-node[done]).tolist()):
                    (heapq.heappush if len(finished[i]) < width else heapq.heappushpop)(finished[i], tuple(entry))
                    if len(finished[i]) == width:
                        to_beat[i] = finished[i][0][0]
                live = ~done
                progress, row, token, score, node = (
                    progress.take(live),
                    row[live],
                    token[live],
                    score[live],
                    node[live],
                )
            if not len(row):
                break
            state = state[self._tensor(row)]
        return finished

    def _distribution(
        self, features: torch.Tensor, at: torch.Tensor, progress: Progress, node: np.ndarray, masks: StageMasks
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each row's tokens, which are allowed, and their log-probabilities."""
        settings = self.settings
        tokens, reasons = self.rules.options(progress, masks)
        if settings.mask_dead_ends:
            reasons = np.maximum(reasons, self.rules.dead_ends(progress, masks) * np.int8(Reason.DEAD_END))
        allowed = reasons == 0
        # With one way on, its probability is 1 whatever the logits, so the head need not run.
        forks = np.arange(len(tokens)) if settings.inspect else (allowed.sum(axis=1) > 1).nonzero()[0]
        log_probs = np.where(allowed, 0.0, MASKED_LOGIT)
        logits = attention = None
        if len(forks):
            if len(forks) < len(tokens):
                features, at = features.index_select(0, self._tensor(forks)), self._tensor(progress.at[forks])
            scores = self.policy.decoder.score(self.policy.memory, features, at, settings.inspect)
            raw = scores.logits.cpu().numpy()
            offered = torch.from_numpy(raw[np.arange(len(raw))[:, None], tokens[forks]].astype(float))
            log_probs[forks] = masked_log_probs(offered, torch.from_numpy(allowed[forks]), settings.temperature).numpy()
            if settings.inspect:
                logits = raw
                attention = None if scores.attention is None else scores.attention.half().cpu().numpy()
        if settings.record or settings.inspect:
            self.frames.append(Frame(node, progress.at, tokens, reasons, log_probs, logits, attention))
        return tokens, allowed, log_probs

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

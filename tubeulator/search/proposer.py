"""The first third of a step: which options each hypothesis has, and how probable the model finds them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from tubeulator.models.policy import Policy
from tubeulator.models.rules.base import Progress, Reason, StageMasks
from tubeulator.models.scoring import MASKED_LOGIT, Scores, masked_log_probs
from tubeulator.routing.journey import Journey
from tubeulator.search.options import SearchOptions
from tubeulator.search.processors import Fork, processors_for
from tubeulator.search.selectors import Candidates, Starts


class Proposed(NamedTuple):
    """The selector needs only the `candidates`. The rest is for the trace."""

    candidates: Candidates
    reasons: np.ndarray  # [rows, slots]: why the mask bars each option, if it does
    offered: np.ndarray  # [rows, slots]: open, before a processor or a retry closed any
    forced: np.ndarray | None  # the same, if a prefix is being forced
    scores: Scores | None  # None if no row had a choice


class Proposer:
    """The model, under its mask and any processors. Like the selector, it has a row for each live hypothesis."""

    def __init__(self, policy: Policy, journeys: Sequence[Journey], options: SearchOptions) -> None:
        self.rules, self.options, self.processors = policy.rules, options, processors_for(options)
        known = journeys if options.told else [replace(journey, disruptions=()) for journey in journeys]
        self.scorer = policy.decoder.scorer(policy.memory, known, policy.device, options.rounds)
        self._walled_in = np.zeros(len(journeys), dtype=bool)
        self._prefixes: list[list[str]] = []  # each row's ids, kept only for a hook

    def start(self, stage: int, progress: Progress, starts: Starts) -> None:
        # The way to a waypoint can wall off much of the network, and a model that starts afresh there cannot know it.
        if self.rules.looks_ahead and self.rules.is_whole:
            self._walled_in[[start.journey for start in starts if start.past[1:]]] = True
        self._masks_dead_ends = bool(self._walled_in.any())
        if self.options.adjust:
            stations = self.rules.topology.stations
            self._prefixes = [[stations[station].id for station in start.hypothesis.stations] for start in starts]
        self.scorer.start(stage, progress)

    def propose(self, token: np.ndarray, progress: Progress, masks: StageMasks, step: int) -> Proposed:
        """`token` is the one that each row chose last."""
        options, rules = self.options, self.rules
        self.scorer.advance(token, progress)
        tokens, reasons = rules.options(progress, masks)
        if self._masks_dead_ends:
            reasons = self._without_dead_ends(reasons, progress, masks)
        allowed = reasons == 0
        forced = None if masks.off_prefix is None else allowed & rules.follows_prefix(progress, masks, step)
        offered = allowed if forced is None else forced
        log_probs = np.where(allowed, 0.0, MASKED_LOGIT)
        candidates, scores = Candidates(tokens, offered, log_probs, log_probs), None

        # With one way on, its probability is 1 whatever the logits, so the model is asked only at forks.
        forks = np.arange(len(tokens)) if options.inspect else (allowed.sum(axis=1) > 1).nonzero()[0]
        if len(forks):
            scores = self.scorer.score(progress, forks, options.inspect)
            logits = scores.logits.cpu().numpy()[np.arange(len(forks))[:, None], tokens.take(forks, 0)].astype(float)
            open_to = torch.from_numpy(allowed.take(forks, 0))
            log_probs[forks] = masked_log_probs(torch.from_numpy(logits), open_to, options.temperature).numpy()
        if options.mask_dead_ends:
            candidates = _steered_among(candidates, allowed & np.logical_not(rules.dead_ends(progress, masks)))
        if self.processors and len(forks):
            candidates = self._processed(candidates, progress, forks, logits)
        return Proposed(candidates, reasons, offered, forced, scores)

    def keep(self, parent: np.ndarray, token: np.ndarray, at: np.ndarray) -> None:
        """The new rows continue the rows `parent`, by these tokens. `at` is where each of the old rows stood."""
        self.scorer.keep(parent)
        if self._prefixes:
            rows = zip(parent.tolist(), token.tolist())
            self._prefixes = [[*self._prefixes[row], self.rules.token_id(at.item(row), each)] for row, each in rows]

    def _without_dead_ends(self, reasons: np.ndarray, progress: Progress, masks: StageMasks) -> np.ndarray:
        """Only for the journeys that need it, so that each is searched in a batch as it would be alone."""
        dead, rows = np.zeros(reasons.shape, dtype=bool), self._walled_in[progress.stage]
        if rows.any():
            dead[rows] = self.rules.dead_ends(progress.take(rows), masks)
        return np.where(dead & (reasons == 0), np.int8(Reason.DEAD_END), reasons)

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


def _steered_among(candidates: Candidates, open_to: np.ndarray) -> Candidates:
    """It only steers, so that a retry's probabilities are still the model's own."""
    steering = masked_log_probs(torch.from_numpy(candidates.log_probs), torch.from_numpy(open_to)).numpy()
    return candidates._replace(eligible=candidates.eligible & open_to, steering=steering)

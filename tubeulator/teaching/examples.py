"""Reference routes as tokens, drawn into batches."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tubeulator.models.rules.base import PAD, Rules
from tubeulator.routing.bulk import References
from tubeulator.store.settings import TrainConfig
from tubeulator.teaching.near_misses import NearMisses

SHORT_JOURNEY_STATIONS = 5

_near_misses = lru_cache(maxsize=1)(NearMisses)  # its table is large, and the same for every split


class Batch(NamedTuple):
    """Routes, longest first."""

    example: np.ndarray  # [routes]: its pair's row in the Examples
    pairs: np.ndarray  # [routes, 2]
    tokens: np.ndarray  # [routes, steps], padded
    rivals: np.ndarray  # [routes, 3, steps]: all of the pair's reference routes
    rival_weights: np.ndarray  # [routes, 3]
    near_misses: NearMisses | None


class Examples:
    def __init__(self, references: References, rules: Rules, config: TrainConfig) -> None:
        self.config, self.pairs = config, references.pairs
        self.near_misses = _near_misses(rules.automaton) if config.near_miss_weight else None
        encoded = rules.encode(references.routes[references.exists])
        self.tokens = np.full((*references.costs.shape, encoded.shape[1]), PAD, dtype=np.int32)
        self.tokens[references.exists] = encoded
        self.lengths = (self.tokens != PAD).sum(axis=2)
        weights = np.ones(references.costs.shape)
        if config.route_temperature is not None:
            lost = references.minutes - references.minutes[:, :1]
            weights = np.exp(-lost / config.route_temperature) + config.route_floor + 1e-30
        self.weights = np.where(self.lengths > 0, weights, 0)
        self.usable = np.flatnonzero(self.weights.any(axis=1))
        short = (references.routes[self.usable, 0] != PAD).sum(axis=1) <= SHORT_JOURNEY_STATIONS
        self._pool = np.repeat(self.usable, np.where(short, config.short_repeats, 1))

    @property
    def routes_per_epoch(self) -> int:
        return self.config.epoch_routes or len(self.usable)

    def epoch(self, random: np.random.Generator) -> Iterator[Batch]:
        passes = -(-self.routes_per_epoch // len(self._pool))
        order = np.concatenate([random.permutation(self._pool) for _ in range(passes)])[: self.routes_per_epoch]
        for start in range(0, len(order), self.config.batch):
            examples = order[start : start + self.config.batch]
            if self.config.min_loss:
                examples = np.unique(examples)
                row, rank = self.weights[examples].nonzero()
                yield self.batch(examples[row], rank)
            else:
                yield self.draw(examples, random)

    def draw(self, examples: np.ndarray, random: np.random.Generator) -> Batch:
        """One reference route for each example, by weight."""
        cumulative = self.weights[examples].cumsum(axis=1)
        threshold = random.random(len(examples))[:, None] * cumulative[:, -1:]
        return self.batch(examples, (cumulative > threshold).argmax(axis=1))

    def batch(self, examples: np.ndarray, ranks: np.ndarray) -> Batch:
        order = np.argsort(-self.lengths[examples, ranks], kind="stable")
        examples, ranks = examples[order], ranks[order]
        rivals = self.tokens[examples, :, : self.lengths[examples[0], ranks[0]]].astype(np.int64)
        return Batch(
            examples,
            self.pairs[examples],
            rivals[np.arange(len(ranks)), ranks],
            rivals,
            self.weights[examples],
            self.near_misses,
        )

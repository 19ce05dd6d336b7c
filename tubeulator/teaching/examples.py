"""Reference routes as tokens, drawn into batches with rerouted ones."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from tubeulator.models.rules.base import PAD, Rules
from tubeulator.routing.bulk import References
from tubeulator.routing.disruptions import Disruptions
from tubeulator.store.settings import TrainConfig
from tubeulator.teaching.near_misses import NearMisses
from tubeulator.teaching.rerouting import Rerouted, Rerouter

SHORT_JOURNEY_STATIONS = 5

_near_misses = lru_cache(maxsize=1)(NearMisses)  # its table is large, and the same for every split


class Batch(NamedTuple):
    """Routes, longest first."""

    example: np.ndarray  # [routes]: its pair's row in the Examples
    pairs: np.ndarray  # [routes, 2]
    tokens: np.ndarray  # [routes, steps], padded
    alternatives: np.ndarray  # [routes, 3, steps]: all of the pair's reference routes
    alternative_weights: np.ndarray  # [routes, 3]
    near_misses: NearMisses | None
    disruptions: Sequence[Disruptions] = ()  # per route, if any route has some
    targets: np.ndarray | None = None  # [routes, steps, neighbour slots], as in Rerouted; 0 for reference routes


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
        self._automaton = rules.automaton

    @property
    def routes_per_epoch(self) -> int:
        return self.config.epoch_routes or len(self.usable)

    @cached_property
    def rerouter(self) -> Rerouter:
        return Rerouter(self._automaton, self.pairs[self.usable])

    def epoch(self, random: np.random.Generator, revised: Callable[..., np.ndarray] | None = None) -> Iterator[Batch]:
        """`revised` is `HardExampleSampler.draw`. Without it, every pair of the pool is drawn equally often."""
        config, routes = self.config, self.routes_per_epoch
        sizes = np.diff([*range(0, routes, config.batch), routes])
        counts = [int(size * config.disrupted_share) for size in sizes]  # of rerouted routes
        if revised:
            batches = np.split(revised(self._pool, routes - sum(counts), random), (sizes - counts).cumsum()[:-1])
        else:
            passes = -(-routes // len(self._pool))
            order = np.concatenate([random.permutation(self._pool) for _ in range(passes)])[:routes]
            batches = [examples[count:] for examples, count in zip(np.split(order, sizes.cumsum()[:-1]), counts)]
        rerouted = self.rerouter.draw(sum(counts), random) if any(counts) else iter(())
        for examples, count in zip(batches, counts):
            if config.min_loss:
                examples = np.unique(examples)
                row, rank = self.weights[examples].nonzero()
                batch = self.batch(examples[row], rank)
            else:
                batch = self.draw(examples, random)
            yield _joined(batch, list(islice(rerouted, count))) if count else batch

    def draw(self, examples: np.ndarray, random: np.random.Generator) -> Batch:
        """One reference route for each example, by weight."""
        cumulative = self.weights[examples].cumsum(axis=1)
        threshold = random.random(len(examples))[:, None] * cumulative[:, -1:]
        return self.batch(examples, (cumulative > threshold).argmax(axis=1))

    def batch(self, examples: np.ndarray, ranks: np.ndarray) -> Batch:
        order = np.argsort(-self.lengths[examples, ranks], kind="stable")
        examples, ranks = examples[order], ranks[order]
        alternatives = self.tokens[examples, :, : self.lengths[examples[0], ranks[0]]].astype(np.int64)
        return Batch(
            examples,
            self.pairs[examples],
            alternatives[np.arange(len(ranks)), ranks],
            alternatives,
            self.weights[examples],
            self.near_misses,
        )


def _joined(batch: Batch, rerouted: list[Rerouted]) -> Batch:
    """A rerouted route is its own only alternative, and belongs to no example."""
    first, count = len(batch.tokens), len(batch.tokens) + len(rerouted)
    steps = max(batch.tokens.shape[1], *(len(route.tokens) for route in rerouted))
    tokens, alternatives = np.full((count, steps), PAD), np.full((count, batch.alternatives.shape[1], steps), PAD)
    weights = np.zeros((count, batch.alternatives.shape[1]))
    targets = np.zeros((count, steps, rerouted[0].targets.shape[1]), dtype=np.float32)
    tokens[:first, : batch.tokens.shape[1]], alternatives[:first, :, : batch.tokens.shape[1]] = (
        batch.tokens,
        batch.alternatives,
    )
    for row, route in enumerate(rerouted, first):
        tokens[row, : len(route.tokens)], targets[row, : len(route.tokens)] = route.tokens, route.targets
    alternatives[first:, 0], weights[:first], weights[first:, 0] = tokens[first:], batch.alternative_weights, 1
    examples = np.concatenate([batch.example, -1 - np.arange(len(rerouted))])
    pairs = np.concatenate([batch.pairs, [route.pair for route in rerouted]])
    disruptions = [()] * first + [route.disruptions for route in rerouted]
    order = np.argsort(-(tokens != PAD).sum(axis=1), kind="stable")
    columns = (column[order] for column in (examples, pairs, tokens, alternatives, weights))
    return Batch._make((*columns, batch.near_misses, [disruptions[row] for row in order], targets[order]))

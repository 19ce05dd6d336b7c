"""What a model is taught from: weighted routes by pair, as tokens, drawn into batches."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import groupby, islice, pairwise, repeat
from typing import NamedTuple, Self

import numpy as np

from tubeulator.models.config import TrainConfig
from tubeulator.models.rules.base import PAD, Rules, padded
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.bulk import References
from tubeulator.routing.disruptions import Disruptions
from tubeulator.routing.exact import MAX_REFERENCES
from tubeulator.routing.journey import Journey
from tubeulator.training.evaluation.scoreboard import UNCHANGED, groups_of
from tubeulator.training.near_misses import NearMisses
from tubeulator.training.rerouting import Rerouted, Rerouter

Stations = tuple[int, ...]


@dataclass(frozen=True)
class RouteSet:
    """A pair is listed once for each set of disruptions that it has routes under."""

    pairs: np.ndarray  # [pairs, 2]
    first: np.ndarray  # [pairs + 1]: where each pair's routes begin, the best first
    routes: np.ndarray  # [routes, longest], padded. A row may be empty
    weights: np.ndarray  # [routes]
    counted: bool = False  # the weights are journeys, so they also say how often to draw each pair
    disruptions: tuple[Disruptions, ...] = ()  # [pairs], if any has some

    @classmethod
    def of_references(cls, references: References, config: TrainConfig) -> Self:
        weights = np.ones(references.costs.shape)
        if config.route_temperature is not None:
            lost = references.minutes - references.minutes[:, :1]
            weights = np.exp(-lost / config.route_temperature) + config.route_floor + 1e-30
        first = np.arange(len(references) + 1) * MAX_REFERENCES
        routes = references.routes.reshape(weights.size, -1 if weights.size else 1)
        return cls(references.pairs, first, routes, np.where(references.exists, weights, 0).ravel())

    @classmethod
    def of_counts(cls, counts: Mapping[Stations, float]) -> Self:
        return cls.of_disrupted_counts({((), route): count for route, count in counts.items()})

    @classmethod
    def of_disrupted_counts(cls, counts: Mapping[tuple[Disruptions, Stations], float]) -> Self:
        """The same counts give the same set, in whatever order they come."""
        rows = sorted((route[0], route[-1], own, -count, route) for (own, route), count in counts.items())
        asked, sizes = zip(*((key, len(list(same))) for key, same in groupby(rows, lambda row: row[:3])))
        origins, destinations, disruptions = zip(*asked)
        routes, weights = padded([row[4] for row in rows]).astype(np.int32), -np.array([row[3] for row in rows], float)
        pairs, first = np.column_stack([origins, destinations]), np.cumsum([0, *sizes])
        return cls(pairs, first, routes, weights, True, disruptions if any(disruptions) else ())

    def __len__(self) -> int:
        return len(self.pairs)

    @property
    def pair_of(self) -> np.ndarray:
        """[routes]."""
        return np.repeat(np.arange(len(self)), np.diff(self.first))

    def take(self, pairs: np.ndarray) -> "RouteSet":
        sizes = np.diff(self.first)[pairs]
        first = np.append(0, sizes.cumsum())
        rows = np.arange(first[-1]) + np.repeat(self.first[pairs] - first[:-1], sizes)
        own = tuple(self.disruptions[pair] for pair in pairs.tolist()) if self.disruptions else ()
        return RouteSet(self.pairs[pairs], first, self.routes[rows], self.weights[rows], self.counted, own)

    def journeys(self) -> list[Journey]:
        """[pairs]."""
        every = zip(self.pairs.tolist(), self.disruptions or repeat(()))
        return [Journey(origin, destination, disruptions=own) for (origin, destination), own in every]

    def stations(self) -> list[Stations]:
        return [tuple(station for station in route if station != PAD) for route in self.routes.tolist()]


SHORT_JOURNEY_STATIONS = 5
MOST_ALTERNATIVES = 8  # in one target. A pair with more routes is represented by a sample of them

_near_misses = lru_cache(maxsize=1)(NearMisses)  # its table is large, and the same for every split


class Batch(NamedTuple):
    """Routes, longest first."""

    example: np.ndarray  # [routes]: its pair's row in the Examples
    pairs: np.ndarray  # [routes, 2]
    tokens: np.ndarray  # [routes, steps], padded
    alternatives: np.ndarray  # [routes, slots, steps]: its pair's routes, itself among them
    alternative_weights: np.ndarray  # [routes, slots]
    near_misses: NearMisses | None
    disruptions: Sequence[Disruptions] = ()  # per route, if any route has some
    targets: np.ndarray | None = None  # [routes, steps, neighbour slots], as in Rerouted; for others, only its -1s


class Examples:
    """An example is a pair. `tokens`, `lengths` and `weights` have a row for each route."""

    def __init__(self, references: References | RouteSet, rules: Rules, config: TrainConfig) -> None:
        routes = references if isinstance(references, RouteSet) else RouteSet.of_references(references, config)
        self.config, self.pairs, self.first = config, routes.pairs, routes.first
        self.near_misses = _near_misses(rules.automaton) if config.near_miss_weight else None
        exists = routes.routes[:, 0] != PAD
        encoded = rules.encode(routes.routes[exists])
        self.tokens = np.full((len(exists), encoded.shape[1]), PAD, dtype=np.int32)
        self.tokens[exists] = encoded
        self.lengths = (self.tokens != PAD).sum(axis=1)
        self.weights = np.where(self.lengths > 0, routes.weights, 0)

        pair_of = routes.pair_of
        totals = np.bincount(pair_of, self.weights, len(routes))
        self.usable = np.flatnonzero(totals)
        self._drawable = np.flatnonzero(self.weights)
        self._share_ends = (self.weights[self._drawable] / totals[pair_of[self._drawable]]).cumsum()
        self._drawable_from = pair_of[self._drawable].searchsorted(np.arange(len(routes) + 1))
        self._slots = min(MOST_ALTERNATIVES, np.diff(self.first).max(initial=1))

        short = (routes.routes[self.first[self.usable]] != PAD).sum(axis=1) <= SHORT_JOURNEY_STATIONS
        changed = np.ones(len(self.usable), int)
        if config.changed_repeats > 1 and rules.topology.parent and not routes.counted:
            changed[groups_of(rules.automaton, self.pairs[self.usable]) != UNCHANGED] = config.changed_repeats
        self._pool = np.repeat(self.usable, np.maximum(np.where(short, config.short_repeats, 1), changed))
        self._journeys = totals[self._pool] if routes.counted else None
        self._automaton, self._disruptions = rules.automaton, routes.disruptions
        self._barred = _barred_neighbours(rules.automaton, routes) if routes.disruptions else None

    @property
    def routes_per_epoch(self) -> int:
        return self.config.epoch_routes or len(self.usable)

    @cached_property
    def rerouter(self) -> Rerouter:
        return Rerouter(self._automaton, self.pairs[self.usable])

    def epoch(self, random: np.random.Generator, revised: Callable[..., np.ndarray] | None = None) -> Iterator[Batch]:
        """`revised` is `HardExampleSampler.draw`. Without it, pairs come equally often, or by their counts."""
        config, routes = self.config, self.routes_per_epoch
        sizes = np.diff([*range(0, routes, config.batch), routes])
        counts = [int(size * config.disrupted_share) for size in sizes]  # of rerouted routes
        pool = self._pool if self._journeys is None else self._pool[spaced_draws(self._journeys, routes, random)]
        if revised:
            batches = np.split(revised(pool, routes - sum(counts), random), (sizes - counts).cumsum()[:-1])
        else:
            passes = -(-routes // len(pool))
            order = np.concatenate([random.permutation(pool) for _ in range(passes)])[:routes]
            batches = [examples[count:] for examples, count in zip(np.split(order, sizes.cumsum()[:-1]), counts)]
        rerouted = self.rerouter.draw(sum(counts), random) if any(counts) else iter(())
        for examples, count in zip(batches, counts):
            if config.min_loss:
                examples = np.unique(examples)
                row, rank = self._alternatives(examples)[1].nonzero()
                batch = self.batch(examples[row], rank)
            else:
                batch = self.draw(examples, random)
            yield _joined(batch, list(islice(rerouted, count))) if count else batch

    def draw(self, examples: np.ndarray, random: np.random.Generator) -> Batch:
        """One route for each example, by weight."""
        drawn = self._drawn(examples, random.random(len(examples)))
        rows, weights = self._alternatives(examples)
        if (many := np.diff(self.first)[examples] > self._slots).any():
            # The drawn route and further draws, all alike, give a target that is right on average.
            rows[many] = self._drawn(examples[many, None], random.random(rows[many].shape))
            rows[many, 0], weights[many] = drawn[many], 1
        return self._batch(examples, drawn, rows, weights)

    def batch(self, examples: np.ndarray, ranks: np.ndarray) -> Batch:
        """`ranks` count from each pair's best route."""
        return self._batch(examples, self.first[examples] + ranks, *self._alternatives(examples))

    def _drawn(self, examples: np.ndarray, shares: np.ndarray) -> np.ndarray:
        low, high = self._drawable_from[examples], self._drawable_from[examples + 1] - 1
        place = self._share_ends.searchsorted(self._share_ends[high] - 1 + shares, side="right")
        return self._drawable[place.clip(low, high)]

    def _alternatives(self, examples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows and weights of each pair's best routes, [examples, slots]."""
        rows, last = self.first[examples, None] + np.arange(self._slots), self.first[examples + 1, None] - 1
        return np.minimum(rows, last), self.weights[np.minimum(rows, last)] * (rows <= last)

    def _batch(self, examples: np.ndarray, taken: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> Batch:
        order = np.argsort(-self.lengths[taken], kind="stable")
        steps = self.lengths[taken[order[0]]]
        tokens, alternatives = (self.tokens[each[order], :steps].astype(np.int64) for each in (taken, rows))
        examples = examples[order]
        batch = Batch(examples, self.pairs[examples], tokens, alternatives, weights[order], self.near_misses)
        if self._barred is None:
            return batch
        own = [self._disruptions[example] for example in examples.tolist()]
        return batch._replace(disruptions=own, targets=-self._barred[taken[order], :steps].astype(np.float32))


def _barred_neighbours(automaton: Automaton, routes: RouteSet) -> np.ndarray:
    """[routes, steps, neighbour slots]: the options along each route that its own disruptions close."""
    neighbours = automaton.topology.neighbours
    barred = np.zeros((*routes.routes.shape, automaton.topology.neighbour_table.shape[1]), dtype=bool)
    for row, (stations, pair) in enumerate(zip(routes.stations(), routes.pair_of.tolist())):
        disrupted, frontier = automaton.under(routes.disruptions[pair]), automaton.follow(stations[:1])
        for step, (at, onward) in enumerate(pairwise(stations)) if routes.disruptions[pair] else ():
            barred[row, step, : len(neighbours[at])] = [not disrupted.step(frontier, each) for each in neighbours[at]]
            frontier = disrupted.follow((at, onward), frontier)
    return barred


def spaced_draws(weights: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Evenly spaced marks along the weights, so that each gets its share to within one draw."""
    ends = np.cumsum(weights, dtype=np.float64)
    return ends.searchsorted((np.arange(count) + random.random()) / count * ends[-1])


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
    if batch.targets is not None:
        targets[:first, : batch.tokens.shape[1]] = batch.targets
    for row, route in enumerate(rerouted, first):
        tokens[row, : len(route.tokens)], targets[row, : len(route.tokens)] = route.tokens, route.targets
    alternatives[first:, 0], weights[:first], weights[first:, 0] = tokens[first:], batch.alternative_weights, 1
    examples = np.concatenate([batch.example, -1 - np.arange(len(rerouted))])
    pairs = np.concatenate([batch.pairs, [route.pair for route in rerouted]])
    disruptions = [*(batch.disruptions or [()] * first), *(route.disruptions for route in rerouted)]
    order = np.argsort(-(tokens != PAD).sum(axis=1), kind="stable")
    columns = (column[order] for column in (examples, pairs, tokens, alternatives, weights))
    return Batch._make((*columns, batch.near_misses, [disruptions[row] for row in order], targets[order]))

"""Weighted routes, grouped by their two ends: what a model is taught from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from tubeulator.models.rules.base import PAD, padded
from tubeulator.routing.bulk import References
from tubeulator.routing.exact import MAX_REFERENCES
from tubeulator.store.settings import TrainConfig

Stations = tuple[int, ...]


@dataclass(frozen=True)
class RouteSet:
    pairs: np.ndarray  # [pairs, 2]
    first: np.ndarray  # [pairs + 1]: where each pair's routes begin, the best first
    routes: np.ndarray  # [routes, longest], padded. A row may be empty
    weights: np.ndarray  # [routes]
    counted: bool = False  # the weights are journeys, so they also say how often to draw each pair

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
        """The same counts give the same set, in whatever order they come."""
        routes = sorted(counts, key=lambda route: (route[0], route[-1], -counts[route], route))
        pairs, first = np.unique([(route[0], route[-1]) for route in routes], axis=0, return_index=True)
        weights = np.array([counts[route] for route in routes], dtype=float)
        return cls(pairs, np.append(first, len(routes)), padded(routes).astype(np.int32), weights, counted=True)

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
        return RouteSet(self.pairs[pairs], first, self.routes[rows], self.weights[rows], self.counted)

    def stations(self) -> list[Stations]:
        return [tuple(station for station in route if station != PAD) for route in self.routes.tolist()]

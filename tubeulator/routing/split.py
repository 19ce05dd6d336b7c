"""Which pairs are for training, validation and test."""

import math
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from tubeulator.errors import ConfigError, JourneyError, NetworkError
from tubeulator.network.schema import MAX_STATIONS
from tubeulator.network.topology import Topology
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.bulk import References, all_references

ALL_PAIRS_UP_TO = 500  # stations
SAMPLED_PAIRS = 60_000  # on larger networks
SPLIT_SEED = 0x9E3779B97F4A7C15

Split = Literal["train", "validation", "test"]
PARTS: tuple[Split, ...] = ("train", "validation", "test")
Parts = tuple[np.ndarray, np.ndarray, np.ndarray]  # in that order, each [pairs, 2]


def require_part(split: str) -> Split:
    for part in PARTS:
        if part == split:
            return part
    raise ConfigError(f"`split` is one of {', '.join(PARTS)}, not {split!r}.")


def split_pairs(topology: Topology) -> Parts:
    """Ordered pairs, 80/10/10 by unordered pair. Each part is shuffled, so its head is a fair sample.

    On a proposal, a pair keeps its parent's part, so nothing that is measured was ever trained on.
    """
    old = _split(topology.old_size)
    if topology.size == topology.old_size:
        return old
    sampled = sum(map(len, old)) / (topology.old_size * (topology.old_size - 1))
    parts = [[part] for part in old]
    for station in range(topology.old_size, topology.size):
        others = np.argsort(_shuffling_keys(station * MAX_STATIONS + np.arange(station)))[
            : math.ceil(sampled * station)
        ]
        for part, own in zip(parts, _dealt(np.column_stack([others, np.full(len(others), station)]))):
            part.append(own)
    train, validation, test = map(_interleaved, parts)
    return train, validation, test


def _interleaved(lists: list[np.ndarray]) -> np.ndarray:
    """Each keeps its order, and is spread evenly through the whole."""
    places = np.concatenate([(np.arange(len(each)) // 2 * 2 + 1) / max(len(each), 1) for each in lists])
    return np.concatenate(lists)[np.argsort(places, kind="stable")]


def _split(stations: int) -> Parts:
    pairs = np.column_stack(np.triu_indices(stations, 1))
    order = np.argsort(_shuffling_keys(np.arange(len(pairs))))
    return _dealt(pairs[order if stations <= ALL_PAIRS_UP_TO else order[: SAMPLED_PAIRS // 2]])


def _dealt(pairs: np.ndarray) -> Parts:
    held_out = max(1, round(len(pairs) / 10))
    test, validation, train = (
        np.stack([part, part[:, ::-1]], axis=1).reshape(-1, 2) for part in np.split(pairs, [held_out, 2 * held_out])
    )
    return train, validation, test


def split_rows(topology: Topology, pairs: np.ndarray) -> dict[str, np.ndarray]:
    """The rows of some `pairs` by part, each shuffled. A pair keeps the part that `split_pairs` gives it.

    One outside a large network's sample is dealt in the same proportions. Where so few pairs would leave a held-out
    part empty, it takes one from training.
    """
    low, high = np.sort(pairs, axis=1).T.astype(np.int64)
    keys = _shuffling_keys(low * topology.old_size + high)
    part = np.select([keys % np.uint64(10) == 0, keys % np.uint64(10) == 1], [2, 1], 0)
    for number, numbers in enumerate(_pair_numbers(topology)):
        part[np.isin(low * topology.size + high, numbers)] = number
    for held_out in (2, 1):
        if not (part == held_out).any() and len(spare := np.unique(keys[part == 0])) > 1:
            part[keys == spare[0]] = held_out
    order = np.argsort(keys, kind="stable")
    return {name: order[part[order] == number] for number, name in enumerate(PARTS)}


def _shuffling_keys(numbers: np.ndarray) -> np.ndarray:
    """SplitMix64 and not a numpy generator, whose streams may change between numpy's releases."""
    keys = (numbers.astype(np.uint64) + np.uint64(1)) * np.uint64(SPLIT_SEED)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        keys = (keys ^ (keys >> np.uint64(shift))) * np.uint64(factor)
    return keys ^ (keys >> np.uint64(31))


def split_of(topology: Topology, origin: int, destination: int) -> str:
    """The name of the pair's part, or "unused" if it is outside a large network's sample."""
    parts = zip(PARTS, _pair_numbers(topology))
    return next((name for name, numbers in parts if origin * topology.size + destination in numbers), "unused")


@lru_cache(maxsize=4)
def _pair_numbers(topology: Topology) -> list[np.ndarray]:
    return [pairs[:, 0] * topology.size + pairs[:, 1] for pairs in split_pairs(topology)]


class Splits:
    """Reference routes by split, found on first use. Pairs with no route are left out."""

    def __init__(self, automaton: Automaton) -> None:
        self.automaton = automaton
        is_open = ~(automaton.conditions.shut | automaton.conditions.avoided)
        parts = split_pairs(automaton.topology)
        self._train, self._validation, self._test = (pairs[is_open[pairs].all(axis=1)] for pairs in parts)

    @cached_property
    def train(self) -> References:
        return self._routable(self._train, "train on")

    @cached_property
    def validation(self) -> References:
        return self._routable(self._validation, "validate on")

    @cached_property
    def test(self) -> References:
        return self._routable(self._test, "test on")

    def pairs(self, part: Split) -> np.ndarray:
        """Those that track joins. No route is found for them."""
        piece = connected_components(csr_array(self.automaton.topology.adjacency_mask()))[1]
        pairs = getattr(self, f"_{part}")
        return pairs[piece[pairs[:, 0]] == piece[pairs[:, 1]]]

    def first(self, part: Split, count: int | None) -> References:
        """The head of a part. On a large network, no routes are found for the rest of it."""
        pairs, asked = getattr(self, f"_{part}"), count
        while asked and asked < len(pairs) and self.automaton.topology.size > ALL_PAIRS_UP_TO:
            references = all_references(self.automaton, pairs[:asked])
            if len(routable := references.take(references.exists[:, 0])) >= (count or 0):
                return routable.take(slice(count))
            asked *= 4
        return getattr(self, part).take(slice(count))

    def _routable(self, pairs: np.ndarray, purpose: str) -> References:
        references = all_references(self.automaton, pairs)
        if not references.exists.any() and self.automaton.conditions.disruptions:
            raise JourneyError(f"These disruptions cut off every journey, which leaves none to {purpose}.")
        if not references.exists.any():
            raise NetworkError(
                f"{self.automaton.topology.network.title} has too few connected stations to leave any journeys "
                f"to {purpose}. The exact router still works on it."
            )
        return references.take(references.exists[:, 0])

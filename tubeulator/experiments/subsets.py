"""The journeys that an arm trains on, or is measured on."""

from functools import cached_property

import numpy as np

from tubeulator.errors import ConfigError
from tubeulator.evaluation.split import Split, Splits
from tubeulator.experiments.design import Journeys
from tubeulator.routing.bulk import PAD, References

FEW_PAIRS = 300
SHORT_STATIONS, LONG_STATIONS = 10, 21
WITHHELD_EVERY = 10  # stations, in the network's order


def subset(references: References, journeys: Journeys) -> References:
    stations = (references.routes[:, 0] != PAD).sum(axis=1)
    withheld = references.pairs[:, 1] % WITHHELD_EVERY == 0
    chosen = {
        "all": stations > 0,
        "few": np.arange(len(references)) < FEW_PAIRS,
        "short": stations <= SHORT_STATIONS,
        "long": stations >= LONG_STATIONS,
        "to most stations": ~withheld,
        "to the others": withheld,
    }[journeys]
    if not chosen.any():
        raise ConfigError(
            f"This network is too small for that experiment: it has no journeys of the kind {journeys!r}."
        )
    return references.take(chosen)


class SubsetSplits(Splits):
    """Validation is narrowed too, so that the withheld journeys have no say in which epoch is kept."""

    def __init__(self, whole: Splits, journeys: Journeys) -> None:
        self.automaton, self._whole, self._journeys = whole.automaton, whole, journeys

    @cached_property
    def train(self) -> References:
        return subset(self._whole.train, self._journeys)

    @cached_property
    def validation(self) -> References:
        return subset(self._whole.validation, self._journeys)

    def first(self, part: Split, count: int | None) -> References:
        return getattr(self, part).take(slice(count))

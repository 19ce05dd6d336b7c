"""What an experiment is made of: arms, claims, and the journeys that they train and are measured on."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from tubeulator.errors import ConfigError
from tubeulator.models.config import TrainConfig
from tubeulator.routing.bulk import PAD, References
from tubeulator.routing.split import Split, Splits
from tubeulator.training.profiles import make_config

Prediction = Literal["higher", "lower", "same", "marginal", "fails", "explodes", "collapses", "prevents collapse"]
Question = Literal["open", "collapses?", "needed?"]
Expectation = Prediction | Question | Literal["untested"]
Journeys = Literal["all", "few", "short", "long", "to most stations", "to the others"]  # see subsets.py

_VALIDATION = {"validation_pairs": 500, "validation_beam_pairs": 2, "curve_points": 0, "snapshots": ()}


@dataclass(frozen=True)
class Arm:
    label: str
    settings: dict[str, Any] = field(default_factory=dict)
    temperature: float = 1.0
    keep: Literal["exact", "loss"] = "exact"  # which epoch's weights are measured
    decoder: str | None = None  # None: the experiment's
    trained_on: Journeys = "all"
    checkpoint: str | None = None  # measure this one, and train nothing
    without: tuple[str, ...] = ()  # the parts to switch off while it is measured


@dataclass(frozen=True)
class Claim:
    """A statement or a question about `arm`, measured against `baseline`."""

    text: str
    arm: str
    expect: Expectation
    baseline: str = ""
    metric: str = "greedy"
    stations: tuple[int, float] | None = None  # judge it only on journeys of so many stations, inclusive


@dataclass(frozen=True)
class Experiment:
    name: str
    question: str
    reported: str  # what the posts found, on their own data
    decoder: str
    profile: str
    budget: dict[str, Any]
    arms: tuple[Arm, ...]
    claims: tuple[Claim, ...]
    seeds: int = 1
    measured_on: Journeys = "all"
    method: str = ""  # what a reader must know of how we ran it
    departures: str = ""  # where that differs from what the posts ran
    pairs: int | None = None  # measured; None is the runner's usual number
    probed: tuple[str, ...] = ()  # checkpoints whose states are probed too

    def config(self, arm: Arm, seed: int = 0) -> TrainConfig:
        settings = _VALIDATION | {"seed": seed} | self.budget | arm.settings
        return make_config(arm.decoder or self.decoder, self.profile, settings)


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

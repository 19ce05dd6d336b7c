"""What an experiment is made of: arms, claims, and the journeys that they train and are measured on."""

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from tubeulator.errors import ConfigError
from tubeulator.files.storage import first_problem
from tubeulator.models.config import TrainConfig
from tubeulator.routing.bulk import PAD, References
from tubeulator.routing.split import Split, Splits
from tubeulator.training.profiles import make_config, with_nones

Prediction = Literal[
    "higher", "lower", "same", "marginal", "fails", "explodes", "collapses", "stays spread", "prevents collapse"
]
Question = Literal["open", "better?", "worse?", "collapses?", "needed?"]
Journeys = Literal["all", "few", "short", "long", "to most stations", "to the others"]  # see `subset`
Metric = Literal["greedy", "top1", "top1_within_1min", "any_in_beam", "all_in_three"]

MOST_SEEDS = 100
_VALIDATION = {"validation_pairs": 500, "validation_beam_pairs": 2, "curve_points": 0, "snapshots": ()}


class Arm(BaseModel):
    """Any other field is a setting of its runs."""

    model_config = ConfigDict(frozen=True, extra="allow")

    model: str | None = None  # None: the experiment's
    checkpoint: str | None = None  # measure this one, and train nothing
    trained_on: Journeys = "all"
    temperature: Annotated[float, Field(ge=0.1, le=10)] = 1.0
    without: tuple[str, ...] = ()  # the parts to switch off while it is measured

    @property
    def settings(self) -> dict[str, Any]:
        return self.model_extra or {}


class Claim(BaseModel):
    """A statement or a question about `arm`, measured against `baseline`."""

    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="constants")

    text: str
    arm: str
    expect: Prediction | Question = "open"
    baseline: str = ""
    metric: Metric = "greedy"
    stations: tuple[int, float] | None = None  # judge it only on journeys of so many stations, inclusive
    is_fix: bool = False  # for a collapse, so it is judged only if the baseline has collapsed


class Experiment(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: Annotated[str, Field(pattern=r"^\w[\w .-]{0,59}$")]
    question: str = ""
    model: str = "gru"
    network: str = "london"
    profile: str = "quick"
    settings: dict[str, Any] = {}  # of every arm
    seeds: Annotated[int, Field(ge=1, le=MOST_SEEDS)] = 3
    arms: Annotated[dict[str, Arm], Field(min_length=1)]
    claims: tuple[Claim, ...] = ()  # with none, each arm is set against the first
    measured_on: Journeys = "all"
    pairs: Annotated[int, Field(ge=1)] = 1000  # measured
    probed: tuple[str, ...] = ()  # checkpoints whose states are probed too
    reported: str = ""  # what the posts found, on their own data
    method: str = ""  # what a reader must know of how it was run
    departures: str = ""  # where that differs from what the posts ran

    @classmethod
    def given(cls, fields: Mapping[str, Any], fault: str = "That is not a valid experiment") -> Self:
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise ConfigError(f"{fault}. {first_problem(error)}.") from error

    @model_validator(mode="after")
    def _check(self) -> Self:
        for claim in self.claims:
            alone = claim.expect in ("explodes", "collapses", "collapses?", "stays spread") and not claim.is_fix
            if unknown := {claim.arm, *([] if alone else [claim.baseline])} - self.arms.keys():
                raise ValueError(f"the claim {claim.text!r} needs an arm or a baseline, and {min(unknown)!r} is none")
        if any("seed" in each for each in (self.settings, *(arm.settings for arm in self.arms.values()))):
            raise ValueError("each arm is run with every seed, so give `seeds`, and no setting called seed")
        if any(arm.checkpoint and (arm.settings or arm.model) for arm in self.arms.values()):
            raise ValueError("an arm that measures a checkpoint trains nothing, so it takes no model and no setting")
        return self

    def config(self, arm: Arm, seed: int = 0) -> TrainConfig:
        settings = _VALIDATION | {"seed": seed} | with_nones(self.settings | arm.settings)
        config = make_config(arm.model or self.model, self.profile, settings)
        if config.abilities.learns_from != "routes":
            raise ConfigError(
                f"An experiment cannot train {config.decoder}. Give a trained one as an arm's checkpoint."
            )
        return config

    def judged(self) -> tuple[Claim, ...]:
        first, *others = self.arms
        metrics: tuple[Metric, ...] = ("greedy", "top1_within_1min")
        return self.claims or tuple(
            Claim(text=f"{arm}, against {first}", arm=arm, baseline=first, metric=metric)
            for arm in others
            for metric in metrics
        )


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

    def pairs(self, part: Split) -> np.ndarray:
        return getattr(self, part).pairs

    def first(self, part: Split, count: int | None) -> References:
        return getattr(self, part).take(slice(count))

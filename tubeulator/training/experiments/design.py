"""What an experiment is made of: arms, claims, and the journeys that they train and are measured on."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

import numpy as np
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from tubeulator.errors import ConfigError
from tubeulator.files.storage import first_problem
from tubeulator.models.config import TrainConfig
from tubeulator.network.topology import Topology
from tubeulator.routing.bulk import PAD, References
from tubeulator.routing.own_cost import as_cost
from tubeulator.routing.split import Split, Splits
from tubeulator.text.wording import heading
from tubeulator.training.evaluation.comparing import CHEAPEST
from tubeulator.training.evaluation.metrics import TEST_NAMES
from tubeulator.training.planning import plan_run
from tubeulator.training.profiles import TAUGHT, with_nones
from tubeulator.training.starting import Start

Prediction = Literal[
    "higher", "lower", "same", "marginal", "fails", "explodes", "collapses", "stays spread", "prevents collapse"
]
Question = Literal["open", "better?", "worse?", "collapses?", "needed?"]
Journeys = Literal["all", "few", "short", "long", "to most stations", "to the others"]  # see `subset`
Metric = Literal["greedy", "top1", "top1_within_1min", "any_in_beam", "all_in_three"]
StressTest = Literal["closed", "suspended", "delayed", "shut", "three", "via"]
StressMetric = Literal["greedy_within_1min", "top1_within_1min", "any_within_1min"]
CostMetric = Literal["cheapest_within_1min"]
_OF_SPREAD = ("explodes", "collapses", "collapses?", "stays spread", "prevents collapse")  # which take no metric

Folder = Annotated[str, BeforeValidator(lambda name: os.fspath(name) if isinstance(name, os.PathLike) else name)]

MOST_SEEDS = 100
_VALIDATION = {"validation_pairs": 500, "validation_beam_pairs": 2, "curve_points": 0, "snapshots": ()}


def storable(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A cost function is saved by its name."""
    return {
        name: as_cost(value) if name in ("cost", "reward_cost") and callable(value) else value
        for name, value in settings.items()
    }


class Arm(BaseModel):
    """Any other field is a setting of its runs."""

    model_config = ConfigDict(frozen=True, extra="allow")

    model: str | None = None  # None: the experiment's
    init: Folder | None = None  # the checkpoint that its runs train further. None: the experiment's
    checkpoint: Folder | None = None  # measure this one, and train nothing
    trained_on: Journeys = "all"
    temperature: Annotated[float, Field(ge=0.1, le=10)] = 1.0
    without: tuple[str, ...] = ()  # the parts to switch off while it is measured

    @model_validator(mode="before")
    @classmethod
    def _storable(cls, fields: Any) -> Any:
        return storable(fields) if isinstance(fields, Mapping) else fields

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
    metric: Metric | StressMetric | CostMetric = "greedy"  # in a stress test, by default top1_within_1min
    stress: StressTest | None = None  # judge it on the cases of this stress test
    stations: tuple[int, float] | None = None  # judge it only on journeys of so many stations, inclusive
    is_fix: bool = False  # for a collapse, so it is judged only if the baseline has collapsed

    @model_validator(mode="before")
    @classmethod
    def _stress_metric(cls, fields: Any) -> Any:
        is_stressed = isinstance(fields, Mapping) and fields.get("stress")
        return {"metric": "top1_within_1min", **fields} if is_stressed else fields

    @model_validator(mode="after")
    def _check(self) -> Self:
        allowed = (*get_args(StressMetric if self.stress else Metric), CHEAPEST)
        if self.metric not in allowed:
            where = "in a stress test" if self.stress else "with no stress test"
            raise ValueError(f"{where}, the metric is one of {', '.join(allowed)}")
        if self.stress and (self.stations or self.expect in _OF_SPREAD):
            raise ValueError("a claim on a stress test compares two arms on all of its cases")
        return self

    @property
    def measure(self) -> str:
        return measure_name(self.metric, self.stress)


def measure_name(metric: str, test: str | None = None) -> str:
    """By which a result holds the hits."""
    return f"{test}:{metric}" if test else metric


def measure_words(measure: str) -> str:
    test, _, metric = measure.rpartition(":")
    return heading(metric) + (f", with {TEST_NAMES[test].lower()}" if test else "")


def _as_several(given: Any) -> Any:
    return get_args(StressTest) if given == "all" else (given,) if isinstance(given, str) else given


class Experiment(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: Annotated[str, Field(pattern=r"^\w[\w .-]{0,59}$")]
    question: str = ""
    model: str | None = None  # None: that of `init`, or else the GRU
    init: Folder | None = None  # the checkpoint that every arm's runs train further
    network: str = "london"
    profile: str | None = None  # None: quick or, from a checkpoint, taught
    settings: Annotated[dict[str, Any], AfterValidator(storable)] = {}  # of every arm
    seeds: Annotated[int, Field(ge=1, le=MOST_SEEDS)] = 3
    arms: Annotated[dict[str, Arm], Field(min_length=1)]
    claims: tuple[Claim, ...] = ()  # with none, each arm is set against the first
    measured_on: Journeys = "all"
    pairs: Annotated[int, Field(ge=1)] = 1000  # measured
    stress: Annotated[tuple[StressTest, ...], BeforeValidator(_as_several)] = ()  # measured besides the claims' own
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
                raise ValueError(
                    f"the claim {claim.text!r} needs an arm or a baseline, and there is no arm called {min(unknown)!r}"
                )
        if any("seed" in each for each in (self.settings, *(arm.settings for arm in self.arms.values()))):
            raise ValueError("each arm is run with every seed, so give `seeds`, and no setting called seed")
        if any(arm.checkpoint and (arm.settings or arm.model or arm.init) for arm in self.arms.values()):
            raise ValueError("an arm that measures a checkpoint trains nothing, so it takes no model, init or setting")
        return self

    def start(self, arm: Arm, topology: Topology) -> Start | None:
        return Start.of(init, topology) if (init := arm.init or self.init) and not arm.checkpoint else None

    def profile_of(self, arm: Arm) -> str:
        return self.profile or (TAUGHT if arm.init or self.init else "quick")

    def config(self, arm: Arm, topology: Topology, seed: int = 0) -> TrainConfig:
        settings = _VALIDATION | {"seed": seed} | with_nones(self.settings | arm.settings)
        init = start.manifest.config if (start := self.start(arm, topology)) else None
        config = plan_run(topology, arm.model or self.model, self.profile_of(arm), settings, Path(), False, init=init)[
            0
        ]
        if config.abilities.learns_from != "routes":
            raise ConfigError(
                f"An experiment cannot train {config.decoder}. Give a trained one as an arm's checkpoint."
            )
        return config

    @property
    def stress_tests(self) -> list[str]:
        asked = {*self.stress, *(claim.stress for claim in self.claims)}
        return [test for test in get_args(StressTest) if test in asked]

    def judged(self, by_cost: bool = False) -> tuple[Claim, ...]:
        first, *others = self.arms
        metrics = ("greedy", "top1_within_1min", *[CHEAPEST] * by_cost)
        measures = [*(("metric", metric) for metric in metrics), *(("stress", test) for test in self.stress)]
        return self.claims or tuple(
            Claim.model_validate({"text": f"{arm}, against {first}", "arm": arm, "baseline": first, field: value})
            for arm in others
            for field, value in measures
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

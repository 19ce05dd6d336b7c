"""What an experiment is made of."""

from dataclasses import dataclass, field
from typing import Any, Literal

from tubeulator.store.settings import TrainConfig
from tubeulator.training.profiles import make_config

Expectation = Literal["higher", "lower", "same", "marginal", "fails", "explodes", "collapses", "spreads", "open"]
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


@dataclass(frozen=True)
class Claim:
    """A statement about `arm`, measured against `baseline`. "open" is a question with no prediction."""

    text: str
    arm: str
    expect: Expectation
    baseline: str = ""
    metric: str = "greedy"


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

    def config(self, arm: Arm, seed: int = 0) -> TrainConfig:
        settings = _VALIDATION | {"seed": seed} | self.budget | arm.settings
        return make_config(arm.decoder or self.decoder, self.profile, settings)

"""Training settings, and the named profiles."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, model_validator
from rapidfuzz import process

from tubeulator.errors import ConfigError
from tubeulator.models.config import DECODERS, LEG_DECODERS, ModelConfig
from tubeulator.storage import first_problem

Positive = Annotated[int, Field(ge=1)]
Share = Annotated[float, Field(ge=0, le=1)]


class TrainConfig(ModelConfig):
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    epochs: Positive = 20
    epoch_routes: Annotated[int, Field(ge=1, le=20_000_000)] | None = None  # None: one per training pair
    batch: Positive = 256
    learning_rate: Annotated[float, Field(gt=0, le=10)] = 1e-2
    optimiser: Literal["muon", "adamw"] = "muon"  # Muon takes the weight matrices; AdamW always takes the rest
    warmup: Share = 0.05
    weight_decay: Share = 0.01
    clip: Annotated[float, Field(gt=0)] = 1.0

    # A reference route weighs exp(-minutes lost / route_temperature) + route_floor. None: all alike.
    route_temperature: Annotated[float, Field(gt=0)] | None = 1.5
    route_floor: Share = 0.03
    soft_targets: bool = True  # at a fork, aim at the weights of all reference routes, not only the drawn one
    near_miss_weight: Share = 0.0  # the share of each target spread over all options, by minutes lost
    short_repeats: Annotated[int, Field(ge=1, le=100)] = 6  # how much more often to draw 2-5 station journeys
    mask_visited: bool = True  # as the search does
    sampling: Share = 0.0  # chance of feeding back the model's own choice
    corruption: Share = 0.0  # chance of feeding a random neighbour of the true station
    label_smoothing: Share = 0.0
    min_loss: bool = False  # learn only each pair's easiest reference route

    validation_pairs: Positive = 4000  # decoded greedily each epoch
    validation_beam_pairs: Positive = 200  # and with the beam
    test_pairs: Positive | None = None  # None: the whole split
    device: Literal["auto", "cpu", "cuda"] = "auto"
    compile: bool = False

    @model_validator(mode="after")
    def _check_recipe(self) -> Self:
        if self.decodes_legs and (self.sampling or self.corruption or self.near_miss_weight):
            raise ValueError("sampling, corruption and near_miss_weight apply to station decoders only")
        if self.min_loss and self.soft_targets:
            raise ValueError("min_loss needs soft_targets=false")
        return self


_PUBLISHED: dict[str, Any] = {
    "epochs": 20,
    "batch": 128,
    "learning_rate": 5e-4,
    "optimiser": "adamw",
    "warmup": 0.1,
    "dropout": 0.1,
    "sampling": 0.5,
    "transformer_layers": 4,
    "station_embedding": False,
    "edge_minutes": False,
    "destination_input": False,
    "route_temperature": None,
    "soft_targets": False,
    "short_repeats": 1,
    "mask_visited": False,
}
PROFILES: dict[str, dict[str, Any]] = {
    "quick": {
        "epochs": 8,
        "epoch_routes": 12_500,
        "near_miss_weight": 0.1,
        "validation_pairs": 500,
        "validation_beam_pairs": 50,
        "test_pairs": 1000,
    },
    "standard": {"epochs": 10, "epoch_routes": 50_000, "near_miss_weight": 0.1, "validation_beam_pairs": 100},
    "published-dev": _PUBLISHED,
    "published-full": _PUBLISHED
    | {"width": 512, "encoder_layers": 6, "encoder_heads": 8, "epochs": 200, "batch": 256, "learning_rate": 2.8e-4},
}


def _departures(decoder: str, profile: str) -> dict[str, Any]:
    """Where a decoder departs from its profile."""
    settings: dict[str, Any] = {"near_miss_weight": 0.0} if decoder in LEG_DECODERS else {}
    if decoder == "hybrid" and profile in ("quick", "standard"):
        settings["attention_norm"] = True
    if decoder not in ("gru", "hybrid"):
        settings["sampling"] = 0.0  # the posts sample with their GRUs only
        if profile == "standard":
            settings["epoch_routes"] = 30_000
    return settings


def make_config(decoder: str, profile: str, overrides: Mapping[str, Any] | None = None) -> TrainConfig:
    if decoder not in DECODERS:
        raise ConfigError(f"There is no model called {decoder!r} to train. Choose one of {', '.join(DECODERS)}.")
    if profile not in PROFILES:
        raise ConfigError(f"There is no profile called {profile!r}. Choose one of {', '.join(PROFILES)}.")
    for key in overrides or ():
        if key not in TrainConfig.model_fields:
            nearest = process.extract(key, list(TrainConfig.model_fields), limit=3)
            raise ConfigError(f"There is no setting called {key!r}. Nearest: {', '.join(n[0] for n in nearest)}.")
    try:
        return TrainConfig(
            **{"decoder": decoder, **PROFILES[profile], **_departures(decoder, profile), **(overrides or {})}
        )
    except ValidationError as error:
        raise ConfigError(f"Invalid setting. {first_problem(error)}.") from error


def parse_settings(assignments: Iterable[str]) -> dict[str, str | None]:
    settings = {}
    for assignment in assignments:
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise ConfigError(f"A setting is written KEY=VALUE, as in epochs=5, not {assignment!r}.")
        # "none" clears a setting, except `mask`, where it is one of the choices.
        settings[key] = None if value.lower() in ("none", "null") and key != "mask" else value
    return settings

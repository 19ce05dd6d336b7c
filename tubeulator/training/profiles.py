"""The named recipes, and settings as users type them."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import ValidationError
from rapidfuzz import process

from tubeulator.errors import ConfigError
from tubeulator.files.storage import first_problem
from tubeulator.models.config import LEG_DECODERS, MODELS, NAVIGATOR, RECURRENT_DECODERS
from tubeulator.store.settings import TrainConfig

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
        "stress_pairs": 100,
        "curve_points": 1,
    },
    "standard": {
        "epochs": 10,
        "epoch_routes": 50_000,
        "near_miss_weight": 0.1,
        "validation_beam_pairs": 100,
        "curve_points": 4,
    },
    "published-dev": _PUBLISHED,
    "published-full": _PUBLISHED
    | {"width": 512, "encoder_layers": 6, "encoder_heads": 8, "epochs": 200, "batch": 256, "learning_rate": 2.8e-4},
}
# What the GRU and the hybrid need, in our two profiles, to learn disruptions too.
_DISRUPTED: dict[str, dict[str, Any]] = {
    "quick": {"disrupted_share": 0.25, "epoch_routes": 8_000},
    "standard": {
        "disrupted_share": 0.8,
        "revision": True,
        "weight_decay": 0.1,
        "epochs": 28,
        "route_temperature": 1.0,
        "epoch_routes": 96_000,
        "batch": 384,
        "warmup": 0.01,
        "validation_pairs": 2000,
        "snapshots": (0, 2_000, 4_000, 12_000, 40_000, 200_000),
    },
}
# Whatever the profile: it takes under a minute.
_NAVIGATOR: dict[str, Any] = {
    "width": 16,
    "epochs": 14,
    "epoch_routes": 40_000,
    "batch": 8,
    "optimiser": "adamw",
    "weight_decay": 0.0,
    "curve_points": 2,
    "looks_ahead": True,
}


def _departures(decoder: str, profile: str) -> dict[str, Any]:
    """Where a decoder departs from its profile."""
    settings: dict[str, Any] = {"near_miss_weight": 0.0} if decoder in LEG_DECODERS else {"looks_ahead": True}
    if decoder in ("hybrid", "transformer") and profile in _DISRUPTED:
        settings["attention_norm"] = True
    if decoder in RECURRENT_DECODERS and profile in _DISRUPTED:
        settings |= {"reads_disruptions": True, "arrival_bonus": True} | _DISRUPTED[profile]
    if (decoder, profile) == ("hybrid", "standard"):
        settings |= {"epochs": 30, "epoch_routes": 76_800}  # its steps are slower
    if decoder not in RECURRENT_DECODERS:
        settings["sampling"] = 0.0  # the posts sample with their GRUs only
        if profile == "standard":
            settings["epoch_routes"] = 30_000
    return settings


def make_config(decoder: str, profile: str, overrides: Mapping[str, Any] | None = None) -> TrainConfig:
    if decoder not in MODELS:
        raise ConfigError(f"There is no model called {decoder!r} to train. Choose one of {', '.join(MODELS)}.")
    if profile not in PROFILES:
        raise ConfigError(f"There is no profile called {profile!r}. Choose one of {', '.join(PROFILES)}.")
    for key in overrides or ():
        if key not in TrainConfig.model_fields:
            nearest = process.extract(key, list(TrainConfig.model_fields), limit=3)
            raise ConfigError(f"There is no setting called {key!r}. Nearest: {', '.join(n[0] for n in nearest)}.")
    recipe = _NAVIGATOR if decoder == NAVIGATOR else PROFILES[profile] | _departures(decoder, profile)
    settings = {"decoder": decoder, **recipe, **(overrides or {})}
    if str(settings.get("reads_disruptions")).lower() in ("false", "0", "no", "off"):
        settings["disrupted_share"] = (overrides or {}).get("disrupted_share", 0)
    try:
        return TrainConfig(**settings)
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

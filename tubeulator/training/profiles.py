"""The named recipes, and the settings that one gives a decoder."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import TypeAdapter, ValidationError
from rapidfuzz import process

from tubeulator.errors import ConfigError
from tubeulator.models.config import REWARD_SETTINGS, TrainConfig
from tubeulator.models.registry import decoder_spec, decoder_specs
from tubeulator.models.specs import DecoderSpec, Setting
from tubeulator.text.validation import first_fault

TAUGHT = "taught"  # the profile for training a checkpoint further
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
    TAUGHT: {
        "epochs": 5,
        "epoch_routes": 19_200,
        "batch": 256,
        "learning_rate": 2.5e-3,
        "adamw_factor": 0.5,
        "muon_iterations": 3,
        "weight_decay": 0.0,
        "route_temperature": 1.0,
        "near_miss_weight": 0.1,
        "short_repeats": 2,
        "changed_repeats": 4,
        "new_rate_factor": 10,
        "keep": "last",
        "validation_pairs": 100,
        "validation_beam_pairs": 4,
        "test_pairs": 200,
        "stress_pairs": 10,
        "curve_points": 0,
    },
    "published-dev": _PUBLISHED,
    "published-full": _PUBLISHED
    | {"width": 512, "encoder_layers": 6, "encoder_heads": 8, "epochs": 200, "batch": 256, "learning_rate": 2.8e-4},
}
# What a decoder that reads disruptions needs, in our two profiles, to learn them too.
_DISRUPTED: dict[str, dict[str, Any]] = {
    "quick": {"disrupted_share": 0.25, "epoch_routes": 8_000},
    TAUGHT: {"disrupted_share": 0.55},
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
# A file of routes replaces the exact router as the teacher, so nothing that asks the exact router is on.
_FROM_ROUTES: dict[str, Any] = {"near_miss_weight": 0.0, "short_repeats": 1, "validation_pairs": 1000}


# Under a reward the exact router only judges: it gives no target, and does not choose the epoch.
_BY_ANY_REWARD: dict[str, Any] = {"near_miss_weight": 0.0, "short_repeats": 1, "changed_repeats": 1, "keep": "last"}
_FROM_NOTHING: dict[str, Any] = {
    "batch": 768,
    "learning_rate": 5e-3,
    "weight_decay": 0.0,
    "muon_iterations": 3,
    "hindsight": 3.0,
}
_BY_REWARD: dict[str, dict[str, Any]] = {
    "quick": _FROM_NOTHING | {"epochs": 6, "epoch_routes": 76_800, "validation_beam_pairs": 100},
    "standard": _FROM_NOTHING
    | {"epochs": 20, "epoch_routes": 153_600, "validation_pairs": 1000, "validation_beam_pairs": 200}
    | {"snapshots": (0, 14_000, 45_000, 140_000, 430_000)},
    TAUGHT: {"epochs": 5, "epoch_routes": 38_400, "batch": 384, "learning_rate": 2e-3, "validation_beam_pairs": 50},
}
_DISRUPTED_BY_REWARD = 0.25  # of the steps of a model that can already reroute, so that it does not forget how


def _recipe(spec: DecoderSpec, profile: str, from_routes: bool) -> dict[str, Any]:
    """The profile, then what follows from the decoder's abilities, then its own defaults."""
    able = spec.abilities
    recipe = dict(PROFILES[profile]) if able.learns_from == "routes" else {}
    recipe |= {"near_miss_weight": 0.0} if able.decodes_legs else {"looks_ahead": True}
    if profile in _DISRUPTED:
        recipe |= {"arrival_bonus": able.arrival_bonus}
        if able.reads_disruptions and not from_routes:
            recipe |= {"reads_disruptions": True} | _DISRUPTED[profile]
    return recipe | spec.defaults_for(profile) | (_FROM_ROUTES if from_routes else {})


def _reward_recipe(spec: DecoderSpec, profile: str, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """It meets disruptions only if it is asked to, or if it starts from a model that reads them."""
    recipe = _recipe(spec, profile, from_routes=True) | PROFILES[profile] | _BY_ANY_REWARD | _BY_REWARD.get(profile, {})
    if not spec.built_in:
        recipe |= spec.defaults_for(profile)
    elif profile in ("quick", "standard"):
        recipe |= spec.reward_defaults
    if "reads_disruptions" in overrides or "disrupted_share" in overrides:
        recipe |= {"reads_disruptions": True, "disrupted_share": _DISRUPTED_BY_REWARD}
    return recipe | {setting_name("objective", spec): "reward"}


def setting_name(name: str, spec: DecoderSpec | None) -> str:
    """The name by which a user gives one of `TrainConfig`'s fields."""
    return f"reward_{name}" if spec and name in REWARD_SETTINGS and name in spec.settings else name


def asks_for_reward(spec: DecoderSpec, given: Mapping[str, Any]) -> bool:
    """A cost implies it."""
    implied = "reward" if given.get(setting_name("cost", spec)) is not None else None
    return given.get(setting_name("objective", spec), implied) == "reward"


def make_config(
    decoder: str, profile: str, overrides: Mapping[str, Any] | None = None, from_routes: bool = False
) -> TrainConfig:
    if (spec := decoder_spec(decoder)) and spec.abilities.learns_from == "counts":
        raise ConfigError(f"The {decoder} model is not trained, but fitted to counts. Use `tubeulator fit-passengers`.")
    if not spec:
        choices = ", ".join(name for name, each in decoder_specs().items() if each.abilities.learns_from != "counts")
        raise ConfigError(
            f"There is no model called {decoder!r} to train. Choose one of {choices}, or load your own with --plugin."
        )
    if profile not in PROFILES:
        raise ConfigError(f"There is no profile called {profile!r}. Choose one of {', '.join(PROFILES)}.")
    fields = {setting_name(name, spec): name for name in TrainConfig.model_fields}
    overrides, known = dict(overrides or {}), [*fields, *spec.settings]
    if clashing := spec.settings.keys() & fields.keys():
        raise ConfigError(f"{decoder} declares {min(clashing)!r}, which every model has. Give it under `defaults`.")
    for key in [*spec.defaults_for(profile), *overrides]:
        if key not in known:
            nearest = process.extract(key, known, limit=3)
            raise ConfigError(f"There is no setting called {key!r}. Nearest: {', '.join(n[0] for n in nearest)}.")
    by_reward = asks_for_reward(spec, spec.defaults_for(profile) | overrides)
    if by_reward and from_routes:
        raise ConfigError("A model learns either from your routes or from a reward. Leave out one of the two.")
    recipe = _reward_recipe(spec, profile, overrides) if by_reward else _recipe(spec, profile, from_routes)
    settings = {"decoder": decoder, **recipe, **overrides}
    if str(settings.get("reads_disruptions")).lower() in ("false", "0", "no", "off"):
        settings["disrupted_share"] = overrides.get("disrupted_share", 0)
    if str(overrides.get("disrupted_share")) in ("0", "0.0"):  # it would read what it had never learned to
        settings["reads_disruptions"] = overrides.get("reads_disruptions", False)
    if settings.get("curve_points") in (0, "0") and "snapshots" not in overrides:
        settings["snapshots"] = ()
    try:
        own = {**spec.settings, **dict(settings.get("own_settings", ()))}
        own |= {key: _as_type_of(own[key], key, settings.pop(key)) for key in spec.settings if key in settings}
        settings = {fields[name]: value for name, value in settings.items()}
        return TrainConfig.model_validate(settings | {"own_settings": tuple(own.items())})
    except ValidationError as error:
        place, fault = first_fault(error)  # a setting is named as it is typed
        raise ConfigError(f"Invalid setting. {': '.join([*map(str, place[:1]), fault])}.") from error


def _as_type_of(default: Setting, key: str, value: Any) -> Setting:
    try:
        return TypeAdapter[Setting](type(default)).validate_python(value)
    except ValidationError as error:
        raise ConfigError(f"Invalid setting. {key}: {first_fault(error)[1]}.") from error


def parse_settings(assignments: Iterable[str]) -> dict[str, Any]:
    settings = {}
    for assignment in assignments:
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise ConfigError(f"A setting is written KEY=VALUE, as in epochs=5, not {assignment!r}.")
        if key in ("model", "network", "profile", "out", "routes", "init", "resume", "encoding", "threads"):
            raise ConfigError(f"There is no setting called {key!r}. Give it as --{key}.")
        if key in ("progress", "on_point", "watch"):
            raise ConfigError(f"There is no setting called {key!r}.")
        settings[key] = value
    return with_nones(settings)


def with_nones(settings: Mapping[str, Any]) -> dict[str, Any]:
    """In text, "none" clears a setting, except `mask`, where it is one of the choices."""
    return {key: None if str(to).lower() in ("none", "null") and key != "mask" else to for key, to in settings.items()}

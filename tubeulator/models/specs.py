"""What a decoder declares of itself, and the declarations of ours. No torch: a class is imported only to be built."""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

NAME = r"^[A-Za-z][A-Za-z0-9_-]{0,39}$"


Setting = bool | int | float | str


Maker = Callable[..., Any] | str  # ours are named, as `module:name` within this package
Defaults = Mapping[str, Any] | Callable[[str], Mapping[str, Any]]


@dataclass(frozen=True)
class Abilities:
    """What the rest of the program may ask of a decoder. The defaults describe a plain next-station one."""

    reads_disruptions: bool = False  # it can be trained to
    knows_disruptions: bool = False  # it needs no training to
    arrival_bonus: bool = False
    decodes_legs: bool = False
    names_stations: bool = True  # False: its rules choose them, for the lines that it names
    thinks_in_rounds: bool = False
    fits_any_network: bool = False  # no weight is tied to a station
    learns_from: Literal["routes", "invented metros", "counts"] = "routes"


@dataclass(frozen=True)
class DecoderSpec:
    name: str
    build: Maker  # from (config, topology) or, if it has `rules`, from (config, rules)
    label: str
    colour: str | None = None
    summary: str = ""
    abilities: Abilities = Abilities()
    defaults: Defaults = field(default_factory=dict)
    settings: Mapping[str, Setting] = field(default_factory=dict)
    rules: Maker | None = None  # from (config, automaton)
    reward_defaults: Mapping[str, Any] = field(default_factory=dict)  # for one of ours that learns so from nothing

    @property
    def built_in(self) -> bool:
        return isinstance(self.build, str)

    @property
    def builder(self) -> Callable[..., Any]:
        return _resolved(self.build)

    @property
    def rules_builder(self) -> Callable[..., Any] | None:
        return _resolved(self.rules) if self.rules else None

    def defaults_for(self, profile: str) -> dict[str, Any]:
        return dict(self.defaults(profile) if callable(self.defaults) else self.defaults)


def _resolved(maker: Maker) -> Callable[..., Any]:
    return pkgutil.resolve_name(f"tubeulator.models.{maker}") if isinstance(maker, str) else maker


_OUR_PROFILES = ("quick", "standard")  # the others are the posts' recipes
_RECURRENT = Abilities(reads_disruptions=True, arrival_bonus=True)


def _hybrid_defaults(profile: str) -> dict[str, Any]:
    fewer_routes = {"epochs": 30, "epoch_routes": 76_800} if profile == "standard" else {}  # its steps are slower
    fewer_routes |= {"epoch_routes": 13_312} if profile == "taught" else {}
    return {"attention_norm": profile in _OUR_PROFILES} | fewer_routes


# Its keys know where stations lie, so it finds the branch lines by plain REINFORCE.
_GRU_BY_REWARD = {"hindsight": 0.0}
# It settles on a route too early, unless it starts with more entropy and learns more slowly.
_HYBRID_BY_REWARD = {"entropy_factor": 6, "learning_rate": 3e-3}


def _unsampled_defaults(profile: str) -> dict[str, Any]:
    """The posts sample with their GRUs only."""
    routes = {"standard": 30_000, "taught": 7_680}
    return {"sampling": 0.0} | ({"epoch_routes": routes[profile]} if profile in routes else {})


BUILT_IN = (
    DecoderSpec(
        "gru",
        "decoders.gru:PointerDecoder",
        "GRU",
        "#8B5CF6",
        "a recurrent pointer",
        _RECURRENT,
        reward_defaults=_GRU_BY_REWARD,
    ),
    DecoderSpec(
        "hybrid",
        "decoders.hybrid:HybridDecoder",
        "Hybrid",
        "#F97316",
        "a GRU with attention",
        _RECURRENT,
        _hybrid_defaults,
        reward_defaults=_HYBRID_BY_REWARD,
    ),
    DecoderSpec(
        "transformer",
        "decoders.transformer:TransformerDecoder",
        "Transformer",
        "#14B8A6",
        "attention alone",
        defaults=lambda profile: _unsampled_defaults(profile) | {"attention_norm": profile in _OUR_PROFILES},
    ),
    DecoderSpec(
        "change",
        "decoders.legs:ChangeDecoder",
        "Change model",
        "#EC4899",
        "a line and an exit",
        Abilities(decodes_legs=True),
        _unsampled_defaults,
        rules="rules.change:ChangeRules.for_model",
    ),
    DecoderSpec(
        "line",
        "decoders.legs:LineDecoder",
        "Line model",
        "#84B60F",
        "names only the lines",
        Abilities(decodes_legs=True, names_stations=False),
        _unsampled_defaults,
        rules="rules.line:LineRules.for_model",
    ),
    DecoderSpec(
        "navigator",
        "navigator:Navigator",
        "Navigator",
        "#1D5FD1",
        "adds up minutes, on any city",
        Abilities(knows_disruptions=True, thinks_in_rounds=True, fits_any_network=True, learns_from="invented metros"),
        {
            "width": 16,
            "epochs": 14,
            "epoch_routes": 40_000,
            "batch": 8,
            "optimiser": "adamw",
            "weight_decay": 0.0,
            "curve_points": 2,
        },
        rules="navigator:train_following_rules",
    ),
    DecoderSpec(
        "passengers",
        "passengers:Passengers",
        "Passengers",
        "#0B8A5B",
        "fitted to counts",
        Abilities(knows_disruptions=True, fits_any_network=True, learns_from="counts"),
        rules="passengers:passenger_rules",
    ),
)

"""Our own decoders, registered as a user's would be. Each builder imports torch only when it is called."""

from typing import TYPE_CHECKING, Any

from tubeulator.models.registry import Abilities, register_decoder

if TYPE_CHECKING:
    from tubeulator.models.config import ModelConfig
    from tubeulator.models.rules.base import Rules
    from tubeulator.models.rules.change import ChangeRules
    from tubeulator.models.rules.line import LineRules
    from tubeulator.models.scoring import Searchable
    from tubeulator.network.topology import Topology
    from tubeulator.routing.automaton import Automaton

OUR_PROFILES = ("quick", "standard")  # the others are the posts' recipes
_RECURRENT = Abilities(reads_disruptions=True, arrival_bonus=True, can_be_renumbered=True)


def _hybrid_defaults(profile: str) -> dict[str, Any]:
    fewer_routes = {"epochs": 30, "epoch_routes": 76_800} if profile == "standard" else {}  # its steps are slower
    return {"attention_norm": profile in OUR_PROFILES} | fewer_routes


def _unsampled_defaults(profile: str) -> dict[str, Any]:
    """The posts sample with their GRUs only."""
    return {"sampling": 0.0} | ({"epoch_routes": 30_000} if profile == "standard" else {})


@register_decoder("gru", label="GRU", colour="#8B5CF6", summary="a recurrent pointer", abilities=_RECURRENT)
def _gru(config: "ModelConfig", topology: "Topology") -> "Searchable":
    from tubeulator.models.decoders.gru import PointerDecoder

    return PointerDecoder(config, topology.size, topology)


@register_decoder(
    "hybrid",
    label="Hybrid",
    colour="#F97316",
    summary="a GRU with attention",
    abilities=_RECURRENT,
    defaults=_hybrid_defaults,
)
def _hybrid(config: "ModelConfig", topology: "Topology") -> "Searchable":
    from tubeulator.models.decoders.hybrid import HybridDecoder

    return HybridDecoder(config, topology.size, topology)


@register_decoder(
    "transformer",
    label="Transformer",
    colour="#14B8A6",
    summary="attention alone",
    abilities=Abilities(can_be_renumbered=True),
    defaults=lambda profile: _unsampled_defaults(profile) | {"attention_norm": profile in OUR_PROFILES},
)
def _transformer(config: "ModelConfig", topology: "Topology") -> "Searchable":
    from tubeulator.models.decoders.transformer import TransformerDecoder

    return TransformerDecoder(config, topology.size)


def _change_rules(config: "ModelConfig", automaton: "Automaton") -> "Rules":
    from tubeulator.models.rules.change import ChangeRules

    return ChangeRules(automaton, config.exit_mask)


@register_decoder(
    "change",
    label="Change model",
    colour="#EC4899",
    summary="a line and an exit",
    abilities=Abilities(decodes_legs=True, can_be_renumbered=True),
    defaults=_unsampled_defaults,
    rules=_change_rules,
)
def _change(config: "ModelConfig", rules: "ChangeRules") -> "Searchable":
    from tubeulator.models.decoders.change import ChangeDecoder

    return ChangeDecoder(config, rules)


def _line_rules(config: "ModelConfig", automaton: "Automaton") -> "Rules":
    from tubeulator.models.rules.line import LineRules

    return LineRules(automaton)


@register_decoder(
    "line",
    label="Line model",
    colour="#84B60F",
    summary="names only the lines",
    abilities=Abilities(decodes_legs=True, names_stations=False, can_be_renumbered=True),
    defaults=_unsampled_defaults,
    rules=_line_rules,
)
def _line(config: "ModelConfig", rules: "LineRules") -> "Searchable":
    from tubeulator.models.decoders.line import LineDecoder

    return LineDecoder(config, rules.stop)


def train_following_rules(config: "ModelConfig", automaton: "Automaton") -> "Rules":
    """For a model that scores the trains that a passenger may be on, and not only the station."""
    from tubeulator.models.rules.stations import StationRules

    return StationRules(automaton, follows_trains=True, looks_ahead=config.looks_ahead)


@register_decoder(
    "navigator",
    label="Navigator",
    colour="#1D5FD1",
    summary="adds up minutes",
    abilities=Abilities(
        knows_disruptions=True, thinks_in_rounds=True, fits_any_network=True, learns_from="invented metros"
    ),
    defaults={
        "width": 16,
        "epochs": 14,
        "epoch_routes": 40_000,
        "batch": 8,
        "optimiser": "adamw",
        "weight_decay": 0.0,
        "curve_points": 2,
    },
    rules=train_following_rules,
)
def _navigator(config: "ModelConfig", rules: "Rules") -> "Searchable":
    from tubeulator.models.navigator import Navigator

    return Navigator(config, rules.automaton)


def _passenger_rules(config: "ModelConfig", automaton: "Automaton") -> "Rules":
    from tubeulator.models.passengers import PassengerRules

    return PassengerRules(automaton, looks_ahead=config.looks_ahead)


@register_decoder(
    "passengers",
    label="Passengers",
    colour="#0B8A5B",
    summary="fitted to counts",
    abilities=Abilities(knows_disruptions=True, fits_any_network=True, learns_from="counts"),
    rules=_passenger_rules,
)
def _passengers(config: "ModelConfig", rules: "Rules") -> "Searchable":
    from tubeulator.models.passengers import Passengers
    from tubeulator.passengers.defaults import default_fit

    return Passengers(rules.automaton, default_fit(rules.topology))

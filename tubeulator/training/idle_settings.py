"""Refusing a setting that would change nothing, since a run that recorded it would seem to prove it useless."""

from collections.abc import Collection, Iterator
from typing import Any

from tubeulator.errors import ConfigError
from tubeulator.models.config import TrainConfig
from tubeulator.models.policy import build_decoder
from tubeulator.models.randomness import numbers_restored
from tubeulator.models.registry import decoder_spec
from tubeulator.routing.automaton import Automaton
from tubeulator.training.profiles import setting_name

# Only a decoder or its rules can read these.
_OF_DECODERS = (
    *("destination_input", "feedback", "exit_mask"),
    *("attention_heads", "attention_norm", "attention_layers", "transformer_layers"),
)
_OF_COPYING = (
    *("route_temperature", "route_floor", "soft_targets", "near_miss_weight", "short_repeats", "changed_repeats"),
    *("revision", "mask_visited", "sampling", "corruption", "label_smoothing", "min_loss"),
)
_OF_THE_NAVIGATOR = (
    *("width", "looks_ahead", "seed", "epochs", "epoch_routes", "batch", "curve_points", "device"),
    *("learning_rate", "warmup", "weight_decay", "clip"),
)


def refuse_idle_settings(given: Collection[str], config: TrainConfig, automaton: Automaton, from_routes: bool) -> None:
    for name, cause in idle_settings(config, automaton, from_routes):
        if name in given:
            raise ConfigError(f"The setting {name} would have no effect: {cause}. Leave it out.")


def idle_settings(config: TrainConfig, automaton: Automaton, from_routes: bool) -> Iterator[tuple[str, str]]:
    """Each by the name that a user would give it, with the cause."""
    spec = decoder_spec(config.decoder)
    return ((setting_name(name, spec), cause) for name, cause in _idle_fields(config, automaton, from_routes))


def _idle_fields(config: TrainConfig, automaton: Automaton, from_routes: bool) -> Iterator[tuple[str, str]]:
    unread = f"the {config.decoder} model does not use it"
    if config.abilities.learns_from != "routes":
        yield from ((name, unread) for name in TrainConfig.model_fields if name not in _OF_THE_NAVIGATOR)
        if config.device == "cuda":
            yield "device", f"the {config.decoder} model always trains on the processor"
        return
    read = _settings_read(config, automaton)
    yield from ((name, unread) for name in _OF_DECODERS if name not in read)
    if config.objective != "reward":
        yield from (
            (name, "it is for objective=reward") for name in ("entropy", "entropy_factor", "draws", "hindsight")
        )
    else:
        yield from ((name, "reinforcement learning has no teacher to imitate") for name in _OF_COPYING)
        if not config.entropy:
            yield "entropy_factor", "with entropy=0 there is nothing to multiply"
        if config.mask in ("own", "inference"):
            yield "mask", "routes are drawn under the mask of a search"
    if from_routes or not automaton.topology.parent:
        yield "changed_repeats", "it is for fine-tuning on a proposal with the exact router's routes"
    if not automaton.topology.parent:
        yield "new_rate_factor", "only a proposal has new stations, lines and track"
    if config.optimiser != "muon":
        yield "adamw_factor", "AdamW updates every weight, at the rate that learning_rate gives"
        yield "muon_iterations", "AdamW updates every weight, and Muon is not used"
    if config.decodes_legs:
        yield "looks_ahead", unread
    if from_routes or config.min_loss:
        cause = "the routes are weighted by their own counts" if from_routes else "min_loss does not weight the routes"
        yield from ((name, cause) for name in ("route_temperature", "route_floor"))
    if config.route_temperature is None:
        yield "route_floor", "with no route_temperature, all reference routes have the same weight"
    if config.mask in ("none", "inference"):
        yield "mask_visited", f"with mask={config.mask}, training masks nothing"
    if config.mask == "own" and not (config.sampling or config.corruption):
        yield "mask", "without sampling or corruption, the model's own position is the teacher's"
    if config.reads_disruptions and not config.disrupted_share and not from_routes:
        yield "reads_disruptions", "with no disrupted_share, it meets no disruption to learn from"


def _settings_read(config: TrainConfig, automaton: Automaton) -> set[str]:
    """Found by building the decoder, so that a plugin need not say."""
    read = set()

    class Watched(TrainConfig):
        def __getattribute__(self, name: str) -> Any:
            read.add(name)
            return super().__getattribute__(name)

    with numbers_restored():
        build_decoder(Watched.model_construct(**dict(config)), automaton)
    return read

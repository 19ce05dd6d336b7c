"""From a configuration to a decoder with its rules, and from those to something that can search."""

import copy
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from tubeulator.errors import ConfigError, JourneyError
from tubeulator.models.config import ModelConfig
from tubeulator.models.contract import built, check_decoder
from tubeulator.models.decoders.base import Decoder, StepDecoder
from tubeulator.models.registry import decoder_spec, missing_decoder_words
from tubeulator.models.rules.base import Rules
from tubeulator.models.rules.stations import StationRules
from tubeulator.models.scoring import Memory, Searchable
from tubeulator.routing.automaton import Automaton

LOOK_AHEAD, VISITED = "look-ahead", "visited"


def build_decoder(config: ModelConfig, automaton: Automaton) -> tuple[Searchable, Rules]:
    if not (spec := decoder_spec(config.decoder)):
        raise ConfigError(f"This model cannot be built. {missing_decoder_words(config.decoder)}")
    if make_rules := spec.rules_builder:
        rules = make_rules(config, automaton)
        return built(spec, config, rules), rules
    decoder = built(spec, config, automaton.topology)
    if not spec.built_in and isinstance(decoder, Decoder):  # ours are checked by the tests, not at every load
        check_decoder(decoder, config, automaton.topology)
    return decoder, StationRules(automaton, masked=config.mask != "none", looks_ahead=config.looks_ahead)


@dataclass(frozen=True)
class Policy:
    """A decoder ready to search. The encoder has done its work, and is not needed again."""

    decoder: Searchable
    rules: Rules
    memory: Memory
    device: torch.device
    stations: Tensor  # the encoder's output

    @classmethod
    def of(cls, decoder: Searchable, rules: Rules, stations: Tensor) -> "Policy":
        with torch.no_grad():
            memory = {name: part.detach() for name, part in decoder.eval().project_stations(stations).items()}
        return cls(decoder, rules, memory, stations.device, stations)

    @property
    def stepwise(self) -> StepDecoder:
        """The decoder, for a pass along known routes."""
        if not isinstance(self.decoder, StepDecoder):
            raise JourneyError("This model keeps no state along a route: it scores only within a search.")
        return self.decoder

    @property
    def parts(self) -> list[str]:
        """A model that scores only within a search has its own account of where it has been."""
        names_stations = isinstance(self.rules, StationRules) and isinstance(self.decoder, StepDecoder)
        masks = {LOOK_AHEAD: self.rules.looks_ahead, VISITED: names_stations and self.rules.masks_visited}
        return [*self.decoder.parts(), *(part for part, has in masks.items() if has)]

    def without(self, part: str) -> "Policy":
        """One of its `parts`. This policy is unchanged, and shares its weights with the new one."""
        if part in (LOOK_AHEAD, VISITED) and isinstance(self.rules, StationRules):
            return replace(
                self, rules=self.rules.changed(**{"masks_visited" if part == VISITED else "looks_ahead": False})
            )
        decoder = copy.copy(self.decoder)
        decoder.switched_off |= {part}
        return replace(self, decoder=decoder, memory=decoder.without(self.memory, part))

    def remembering(self) -> "Policy":
        return replace(self, decoder=self.decoder.remembering(self.memory))

    def with_mask(self, masked: bool | None) -> "Policy":
        """With or without adjacency. None leaves it as the model was trained."""
        if masked is None or masked == self.rules.masked:
            return self
        if not isinstance(self.rules, StationRules):
            raise JourneyError(
                "The line and change models choose only among rides that exist, so they have no adjacency mask to "
                "switch off."
            )
        return replace(self, rules=self.rules.opposite)

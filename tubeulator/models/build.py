"""Pairs each decoder with its rules. A new decoder is registered here and named in `config`."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from tubeulator.errors import JourneyError
from tubeulator.models.config import ModelConfig
from tubeulator.models.decoders.base import Decoder, Memory
from tubeulator.models.decoders.change import ChangeDecoder
from tubeulator.models.decoders.gru import PointerDecoder
from tubeulator.models.decoders.hybrid import HybridDecoder
from tubeulator.models.decoders.line import LineDecoder
from tubeulator.models.decoders.transformer import TransformerDecoder
from tubeulator.models.navigator import Navigator
from tubeulator.models.rules.base import Rules
from tubeulator.models.rules.change import ChangeRules
from tubeulator.models.rules.line import LineRules
from tubeulator.models.rules.stations import StationRules
from tubeulator.network.topology import Topology
from tubeulator.routing.automaton import Automaton

_STATION_DECODERS: dict[str, Callable[[ModelConfig, Topology], Decoder]] = {
    "gru": lambda config, topology: PointerDecoder(config, topology.size, topology),
    "hybrid": lambda config, topology: HybridDecoder(config, topology.size, topology),
    "transformer": lambda config, topology: TransformerDecoder(config, topology.size),
}


def build_decoder(config: ModelConfig, automaton: Automaton) -> tuple[Decoder, Rules]:
    if config.fits_any_network:
        return Navigator(config, automaton), StationRules(
            automaton, follows_trains=True, looks_ahead=config.looks_ahead
        )
    if config.decoder == "change":
        change_rules = ChangeRules(automaton, config.exit_mask)
        return ChangeDecoder(config, change_rules), change_rules
    if config.decoder == "line":
        line_rules = LineRules(automaton)
        return LineDecoder(config, line_rules.stop), line_rules
    decoder = _STATION_DECODERS[config.decoder](config, automaton.topology)
    return decoder, StationRules(automaton, masked=config.mask != "none", looks_ahead=config.looks_ahead)


@dataclass(frozen=True)
class Policy:
    """A decoder ready to search. The encoder has done its work, and is not needed again."""

    decoder: Decoder
    rules: Rules
    memory: Memory
    device: torch.device
    stations: Tensor | None = None  # the encoder's output

    @classmethod
    def of(cls, decoder: Decoder, rules: Rules, stations: Tensor) -> "Policy":
        with torch.no_grad():
            memory = {name: part.detach() for name, part in decoder.eval().project_stations(stations).items()}
        return cls(decoder, rules, memory, stations.device, stations)

    def with_rounds(self, rounds: int | None) -> "Policy":
        """How long the navigator thinks. None is until its wave has settled."""
        return (
            self
            if rounds is None
            else replace(self, memory=self.memory | {"rounds": torch.tensor(min(rounds, self.rules.topology.size))})
        )

    def with_mask(self, masked: bool | None) -> "Policy":
        """With or without adjacency. None leaves it as the model was trained."""
        if masked is None or masked == self.rules.masked:
            return self
        if not isinstance(self.rules, StationRules):
            raise JourneyError("A leg model chooses among rides that exist, so it has no adjacency mask to lift.")
        return replace(self, rules=self.rules.opposite)

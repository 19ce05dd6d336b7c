"""Pairs each decoder with its rules. A new decoder is registered here and named in `config`."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from tubeulator.models.config import ModelConfig
from tubeulator.models.decoders.base import Decoder, Memory
from tubeulator.models.decoders.change import ChangeDecoder
from tubeulator.models.decoders.gru import PointerDecoder
from tubeulator.models.decoders.hybrid import HybridDecoder
from tubeulator.models.decoders.line import LineDecoder
from tubeulator.models.decoders.transformer import TransformerDecoder
from tubeulator.models.rules.base import Rules
from tubeulator.models.rules.change import ChangeRules
from tubeulator.models.rules.line import LineRules
from tubeulator.models.rules.stations import StationRules
from tubeulator.routing.automaton import Automaton

_STATION_DECODERS: dict[str, Callable[[ModelConfig, int], Decoder]] = {
    "gru": PointerDecoder,
    "hybrid": HybridDecoder,
    "transformer": TransformerDecoder,
}


def build_decoder(config: ModelConfig, automaton: Automaton) -> tuple[Decoder, Rules]:
    if config.decoder == "change":
        change_rules = ChangeRules(automaton, config.exit_mask)
        return ChangeDecoder(config, change_rules), change_rules
    if config.decoder == "line":
        line_rules = LineRules(automaton)
        return LineDecoder(config, line_rules.stop), line_rules
    decoder = _STATION_DECODERS[config.decoder](config, automaton.topology.size)
    return decoder, StationRules(automaton, masked=config.mask != "none")


@dataclass(frozen=True)
class Policy:
    """A decoder ready to search. The encoder has done its work, and is not needed again."""

    decoder: Decoder
    rules: Rules
    memory: Memory
    device: torch.device

    @classmethod
    def of(cls, decoder: Decoder, rules: Rules, stations: Tensor) -> "Policy":
        with torch.no_grad():
            memory = {name: part.detach() for name, part in decoder.eval().project_stations(stations).items()}
        return cls(decoder, rules, memory, stations.device)

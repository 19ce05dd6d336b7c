"""An encoder and a decoder, as they are trained."""

import torch
from torch import Tensor, nn

from tubeulator.models.build import Policy, build_decoder
from tubeulator.models.config import ModelConfig
from tubeulator.models.decoders.base import Decoder
from tubeulator.models.encoder import Encoder, graph_of
from tubeulator.models.layer_names import rename_layers
from tubeulator.models.plugins import decoder_spec
from tubeulator.models.scoring import Memory
from tubeulator.routing.automaton import Automaton


class RouteModel(nn.Module):
    def __init__(self, config: ModelConfig, automaton: Automaton, device: str = "cpu") -> None:
        super().__init__()
        self.encoder = Encoder(config, automaton.topology)
        decoder, self.rules = build_decoder(config, automaton)
        assert isinstance(decoder, Decoder)
        self.decoder = decoder
        self.graph = graph_of(automaton.topology, device)
        self.to(device)
        if (spec := decoder_spec(config.decoder)) and spec.built_in:
            self.register_load_state_dict_pre_hook(lambda module, tensors, *more: rename_layers(tensors))

    def memory(self) -> Memory:
        return self.decoder.project_stations(self.encoder(self.graph))

    @torch.no_grad()
    def encoded_stations(self) -> Tensor:
        return self.eval().encoder(self.graph)

    def policy(self) -> Policy:
        """Shares this model's weights, so it is good until training resumes."""
        return Policy.of(self.decoder, self.rules, self.encoded_stations())

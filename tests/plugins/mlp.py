"""A user's decoders."""

import torch
from torch import nn

import tubeulator as tb


@tb.register_decoder("mlp", label="My MLP", colour="#123456", settings={"hidden": 24})
class MLP(tb.Decoder):
    def __init__(self, config, topology):
        super().__init__()
        hidden = config.setting("hidden")
        self.layers = nn.Sequential(nn.Linear(2 * config.width, hidden), nn.GELU(), nn.Linear(hidden, topology.size))

    def project_stations(self, stations):
        return {"stations": stations}

    def start(self, memory, origin, destination):
        return tb.DecoderState(memory["stations"][destination])

    def advance(self, memory, state, token, at):
        return torch.cat([memory["stations"][token], *state.parts], dim=1), state

    def score(self, memory, features, at, inspect=False):
        return tb.Scores(self.layers(features))


@tb.register_decoder("listener", settings={"hidden": 24})
class Listener(MLP):
    def __init__(self, config, topology):
        super().__init__(config, topology)
        self.disruptions = tb.DisruptionEmbedding(config.width, topology)

    def project_stations(self, stations):
        return {"stations": stations, "touchable": self.disruptions.project_stations(stations)}

    def encode_journeys(self, memory, origin, destination, told):
        return self.disruptions.encode_journeys(memory, origin, destination, told)

    def start_in_context(self, memory, context):
        goal = memory["stations"][context.destination]
        return tb.DecoderState(goal if context.disruptions is None else goal + context.disruptions.sum(dim=1))

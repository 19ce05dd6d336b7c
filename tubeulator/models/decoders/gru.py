"""The GRU pointer decoder: the state is matched against every station's key."""

from torch import Tensor, nn

from tubeulator.models.config import ModelConfig
from tubeulator.models.decoders.base import Memory, Scores
from tubeulator.models.decoders.recurrent import RecurrentDecoder


class PointerDecoder(RecurrentDecoder):
    def __init__(self, config: ModelConfig, stations: int) -> None:
        super().__init__(config, stations)
        self.query = nn.Linear(config.width, config.width)
        self.key = nn.Linear(config.width, config.width)

    def project_stations(self, stations: Tensor) -> Memory:
        keys = self.key(stations) * stations.shape[1] ** -0.5
        # The query projection is folded into the keys, which leaves one product per step.
        folded = {"keys": self.query.weight.T @ keys.T, "offsets": keys @ self.query.bias}
        return super().project_stations(stations) | folded

    def score(self, memory: Memory, features: Tensor, at: Tensor, inspect: bool = False) -> Scores:
        features = self.dropout(features) if self.training else features  # a search would feel the idle call
        return Scores(memory["offsets"].addmm(features, memory["keys"]))

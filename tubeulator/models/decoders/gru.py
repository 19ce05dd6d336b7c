"""The GRU pointer decoder: the state is matched against every station's key."""

from torch import Tensor, nn

from tubeulator.models.config import ModelConfig
from tubeulator.models.decoders.base import Context, DecoderState
from tubeulator.models.decoders.disruptions import Fusion
from tubeulator.models.decoders.recurrent import RecurrentDecoder
from tubeulator.models.scoring import Memory, Scores
from tubeulator.network.topology import Topology


class PointerDecoder(RecurrentDecoder):
    def __init__(self, config: ModelConfig, stations: int, topology: Topology | None = None) -> None:
        super().__init__(config, stations, topology)
        self.query = nn.Linear(config.width, config.width)
        self.key = nn.Linear(config.width, config.width)
        if self.disruption_embedding:
            self.heard = nn.Linear(config.width, config.width, bias=False)
            self.fusion = Fusion(config.width)

    def project_stations(self, stations: Tensor) -> Memory:
        keys = self.key(stations) * stations.shape[1] ** -0.5
        # The query projection is folded into the keys, which leaves one product per step.
        folded = {"keys": self.query.weight.T @ keys.T, "offsets": keys @ self.query.bias}
        return super().project_stations(stations) | folded

    def start_in_context(self, memory: Memory, context: Context) -> DecoderState:
        """The sum of the disruptions' tokens joins the destination, as part of the input at every step."""
        state = super().start_in_context(memory, context)
        if context.disruptions is None:
            return state
        hidden, goal = state.parts
        heard = self.heard(context.disruptions.sum(dim=1))
        if self.feedback_is_input:
            heard = nn.functional.linear(heard, self.cell.weight_ih)
        return DecoderState(hidden, goal + heard)

    def score_in_context(
        self, memory: Memory, features: Tensor, at: Tensor, context: Context, journey: Tensor, inspect: bool = False
    ) -> Scores:
        if context.disruptions is not None and context.present is not None:
            heard = context.disruptions.sum(dim=1).index_select(0, journey)
            features = self.fusion(features, heard, context.present[journey, 0])
        return super().score_in_context(memory, features, at, context, journey, inspect)

    def score(self, memory: Memory, features: Tensor, at: Tensor, inspect: bool = False) -> Scores:
        features = self.dropout(features) if self.training else features  # a search would feel the idle call
        return Scores(memory["offsets"].addmm(features, memory["keys"]))

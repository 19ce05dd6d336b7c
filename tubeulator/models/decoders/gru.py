"""The GRU pointer decoder: the state is matched against every station's key."""

from torch import Tensor, nn

from tubeulator.models.config import ModelConfig
from tubeulator.models.decoders.base import Briefing, DecoderState, Memory, Scores
from tubeulator.models.decoders.notices import Reconsider
from tubeulator.models.decoders.recurrent import RecurrentDecoder
from tubeulator.network.topology import Topology


class PointerDecoder(RecurrentDecoder):
    def __init__(self, config: ModelConfig, stations: int, topology: Topology | None = None) -> None:
        super().__init__(config, stations, topology)
        self.query = nn.Linear(config.width, config.width)
        self.key = nn.Linear(config.width, config.width)
        if self.notices:
            self.heard = nn.Linear(config.width, config.width, bias=False)
            self.reconsider = Reconsider(config.width)

    def project_stations(self, stations: Tensor) -> Memory:
        keys = self.key(stations) * stations.shape[1] ** -0.5
        # The query projection is folded into the keys, which leaves one product per step.
        folded = {"keys": self.query.weight.T @ keys.T, "offsets": keys @ self.query.bias}
        return super().project_stations(stations) | folded

    def start_briefed(self, memory: Memory, briefing: Briefing) -> DecoderState:
        """The sum of the disruptions' tokens joins the destination, as part of the input at every step."""
        state = super().start_briefed(memory, briefing)
        if briefing.notices is None:
            return state
        hidden, goal = state.parts
        heard = self.heard(briefing.notices.sum(dim=1))
        if self.feedback_is_input:
            heard = nn.functional.linear(heard, self.cell.weight_ih)
        return DecoderState(hidden, goal + heard)

    def score_briefed(
        self, memory: Memory, features: Tensor, at: Tensor, briefing: Briefing, journey: Tensor, inspect: bool = False
    ) -> Scores:
        if briefing.notices is not None and briefing.present is not None:
            heard = briefing.notices.sum(dim=1).index_select(0, journey)
            features = self.reconsider(features, heard, briefing.present[journey, 0])
        return super().score_briefed(memory, features, at, briefing, journey, inspect)

    def score(self, memory: Memory, features: Tensor, at: Tensor, inspect: bool = False) -> Scores:
        features = self.dropout(features) if self.training else features  # a search would feel the idle call
        return Scores(memory["offsets"].addmm(features, memory["keys"]))

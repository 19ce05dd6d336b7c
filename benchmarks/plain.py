"""The obvious forms of the models, on the same weights. Benchmarks time them; tests compare their numbers."""

import torch
from torch import Tensor, nn

from tubeulator.models.decoders.attention import StationAttention
from tubeulator.models.decoders.base import Decoder, DecoderState, Packed
from tubeulator.models.decoders.gru import RecurrentDecoder
from tubeulator.models.decoders.hybrid import HybridDecoder
from tubeulator.models.decoders.transformer import TransformerDecoder
from tubeulator.models.scoring import Memory, Scores, masked_log_probs


def multihead(attention: StationAttention) -> nn.MultiheadAttention:
    plain = nn.MultiheadAttention(attention.query.in_features, attention.heads, batch_first=True)
    with torch.no_grad():
        plain.in_proj_weight.copy_(torch.cat([attention.query.weight, attention.key_value.weight]))
        plain.in_proj_bias.copy_(torch.cat([attention.query.bias, attention.key_value.bias]))
    plain.out_proj.load_state_dict(attention.output.state_dict())
    return plain


def gru_states(decoder: RecurrentDecoder, stations: Tensor, routes: Tensor, destination: Tensor) -> list[Tensor]:
    """`nn.GRUCell` at every padded step. `routes` is [routes, steps + 1], padded with -1."""
    assert decoder.destination is not None
    hidden = torch.tanh(decoder.initial(torch.cat([stations[routes[:, 0]], stations[destination]], dim=1)))
    states = []
    for token in routes.clamp(min=0).T[:-1]:
        hidden = decoder.cell(decoder.station(token) + decoder.destination(stations[destination]), hidden)
        states.append(hidden)
    return states


def packed_gru(decoder: RecurrentDecoder) -> nn.GRU:
    gru = nn.GRU(decoder.cell.input_size, decoder.cell.hidden_size)
    gru.load_state_dict({f"{name}_l0": value for name, value in decoder.cell.state_dict().items()})
    return gru


def packed_states(decoder: RecurrentDecoder, gru: nn.GRU, stations: Tensor, batch: Packed) -> Tensor:
    """`advance_along`, by `nn.GRU` on a packed sequence."""
    assert decoder.destination is not None
    hidden = torch.tanh(decoder.initial(torch.cat([stations[batch.origin], stations[batch.destination]], dim=1)))
    goal = decoder.destination(stations[batch.destination]).index_select(0, batch.routes_and_steps()[0])
    fed = nn.utils.rnn.PackedSequence(decoder.station(batch.fed) + goal, torch.tensor(batch.sizes))
    return gru(fed, hidden[None])[0].data


def hybrid_loss(
    decoder: HybridDecoder, stations: Tensor, routes: Tensor, destination: Tensor, adjacency: Tensor
) -> Tensor:
    """Mean loss per step, with `nn.MultiheadAttention` over a copy of the stations for each route at each step."""
    assert isinstance(decoder.attentions[0], StationAttention)
    attention, loss = multihead(decoder.attentions[0]), torch.zeros(())
    for step, hidden in enumerate(gru_states(decoder, stations, routes, destination)):
        copies = stations.expand(len(routes), -1, -1)
        read = attention(hidden[:, None], copies, copies, need_weights=False)[0][:, 0]
        log_probs = masked_log_probs(decoder.head(decoder.norms[0](hidden + read)), adjacency[routes[:, step]])
        loss = loss + nn.functional.nll_loss(log_probs, routes[:, step + 1], ignore_index=-1, reduction="sum")
    return loss / (routes[:, 1:] >= 0).sum()


class Recomputing(Decoder):
    """A Transformer with no cache: every step runs every layer over the whole prefix.

    With `shortcut`, it borrows one saving from the cached search: the last layer finishes only the last position.
    """

    def __init__(self, transformer: TransformerDecoder, shortcut: bool = False) -> None:
        super().__init__()
        self.transformer, self.shortcut = transformer, shortcut

    def project_stations(self, stations: Tensor) -> Memory:
        return self.transformer.project_stations(stations)

    def start(self, memory: Memory, origin: Tensor, destination: Tensor) -> DecoderState:
        return DecoderState(destination, origin.new_zeros(len(origin), 0))

    def advance(self, memory: Memory, state: DecoderState, token: Tensor, at: Tensor) -> tuple[Tensor, DecoderState]:
        destination, prefix = state.parts[0], torch.cat([state.parts[1], token[:, None]], dim=1)
        fed = prefix.T.flatten()
        features = self.transformer.advance_along(
            memory, Packed(prefix[:, 0], destination, [len(token)] * prefix.shape[1], fed, fed)
        )
        if not self.shortcut:
            last = len(self.transformer.layers) - 1
            features = self.transformer.layers[last].add_stations(features, memory[f"attended{last}"])
        return features[-len(token) :], DecoderState(destination, prefix)

    def score(self, memory: Memory, features: Tensor, at: Tensor, inspect: bool = False) -> Scores:
        if self.shortcut:
            return self.transformer.score(memory, features, at, inspect)
        return Scores(self.transformer.head(self.transformer.norm(features)))

"""The pre-norm Transformer decoder: parallel in training, with a key-value cache in search."""

from typing import ClassVar, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from tubeulator.models.config import ModelConfig
from tubeulator.models.decoders.attention import StationAttention, attention_parts, without_attention
from tubeulator.models.decoders.base import Decoder, DecoderState, Packed
from tubeulator.models.scoring import Memory, Scores
from tubeulator.network.topology import Topology

ROUTES_PER_BLOCK = 64  # self-attention pads each block to its own longest route, not the batch's


class Layer(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        width, self.heads = config.width, config.attention_heads
        self.self_norm, self.cross_norm, self.feed_norm = (nn.LayerNorm(width) for _ in range(3))
        self.query_key_value = nn.Linear(width, 3 * width)
        self.self_output = nn.Linear(width, width)
        self.cross = StationAttention(width, self.heads, config.attention_norm)
        self.feed = nn.Sequential(nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width))
        self.dropout = nn.Dropout(config.dropout)

    def project(self, features: Tensor) -> Tensor:
        """Self-attention's queries, keys and values, [rows, 3, heads, head width]."""
        return self.query_key_value(self.self_norm(features)).unflatten(1, (3, self.heads, -1))

    def add_history(self, features: Tensor, attended: Tensor) -> Tensor:
        return features + self.dropout(self.self_output(attended))

    def add_stations(self, features: Tensor, stations: Tensor) -> Tensor:
        features = features + self.dropout(self.cross(self.cross_norm(features), stations))
        return features + self.dropout(self.feed(self.feed_norm(features)))


class TransformerDecoder(Decoder):
    """Later steps never read the second half of the last layer, so `score` runs it, and only at forks."""

    axes: ClassVar = {"station": "stations", "head": "stations"}

    def __init__(self, config: ModelConfig, topology: Topology) -> None:
        super().__init__()
        width, stations = config.width, topology.size
        self.station = nn.Embedding(stations, width)
        self.destination = nn.Linear(width, width, bias=False)
        self.blocks = nn.ModuleList(Layer(config) for _ in range(config.transformer_layers))
        self.layers = cast(list[Layer], list(self.blocks))
        self.norm = nn.LayerNorm(width)
        self.head = nn.Linear(width, stations)

    def project_stations(self, stations: Tensor) -> Memory:
        memory = {f"attended{i}": layer.cross.project_stations(stations) for i, layer in enumerate(self.layers)}
        # Sinusoids rather than a table: no journey is too long.
        half = stations.shape[1] // 2
        steps = torch.arange(len(stations) + 1, device=stations.device)[:, None]
        angles = steps * 1000 ** -(torch.arange(half, device=stations.device) / half)
        return memory | {
            "goal": self.destination(stations),
            "position": torch.cat([angles.sin(), angles.cos()], 1),
        }

    def parts(self) -> list[str]:
        return attention_parts(self.layers[0].heads)

    def without(self, memory: Memory, part: str) -> Memory:
        return without_attention(memory, part)

    def start(self, memory: Memory, origin: Tensor, destination: Tensor) -> DecoderState:
        goal = memory["goal"].index_select(0, destination)
        heads = self.layers[0].heads
        empty = goal.new_zeros(len(goal), 0, 2, heads, goal.shape[1] // heads)  # [rows, steps, key or value, ...]
        return DecoderState(goal, *[empty] * len(self.layers))

    def advance(self, memory: Memory, state: DecoderState, token: Tensor, at: Tensor) -> tuple[Tensor, DecoderState]:
        goal, *caches = state.parts
        features = self.station(token) + goal + memory["position"][caches[0].shape[1]]
        for i, layer in enumerate(self.layers):
            if i:
                features = self.layers[i - 1].add_stations(features, memory[f"attended{i - 1}"])
            projected = layer.project(features)
            caches[i] = torch.cat([caches[i], projected[:, None, 1:]], dim=1)
            keys, values = caches[i].permute(2, 0, 3, 1, 4)
            attended = scaled_dot_product_attention(projected[:, 0, :, None], keys, values)
            features = layer.add_history(features, attended.flatten(1))
        return features, DecoderState(goal, *caches)

    def score(self, memory: Memory, features: Tensor, at: Tensor, inspect: bool = False) -> Scores:
        last, stations = self.layers[-1], memory[f"attended{len(self.layers) - 1}"]
        weights = last.cross.weights(last.cross_norm(features), stations) if inspect else None
        return Scores(self.head(self.norm(last.add_stations(features, stations))), weights)

    def advance_along(self, memory: Memory, batch: Packed) -> Tensor:
        routes, steps = batch.routes_and_steps()
        goal = memory["goal"].index_select(0, batch.destination[routes])
        features = self.station(batch.fed) + goal + memory["position"][steps]
        blocks = _Blocks(routes, steps)
        for i, layer in enumerate(self.layers):
            if i:
                features = self.layers[i - 1].add_stations(features, memory[f"attended{i - 1}"])
            features = layer.add_history(features, blocks.attend(layer.project(features)))
        return features


class _Blocks:
    """Causal self-attention over packed positions. Padding comes last, so no real step can see it."""

    def __init__(self, routes: Tensor, steps: Tensor) -> None:
        lengths = torch.bincount(routes)
        self.shapes = [(len(block), int(block[0])) for block in lengths.split(ROUTES_PER_BLOCK)]
        padded_lengths = torch.cat([lengths.new_full((count,), length) for count, length in self.shapes])
        self.slots = (padded_lengths.cumsum(0) - padded_lengths)[routes] + steps

    def attend(self, projected: Tensor) -> Tensor:
        sizes = [count * length for count, length in self.shapes]
        padded = projected.new_zeros(sum(sizes), *projected.shape[1:]).index_copy_(0, self.slots, projected)
        attended = []
        for block, shape in zip(padded.split(sizes), self.shapes):
            queries, keys, values = block.unflatten(0, shape).permute(2, 0, 3, 1, 4)
            read = scaled_dot_product_attention(queries, keys, values, is_causal=True)
            attended.append(read.transpose(1, 2).flatten(2).flatten(0, 1))
        return torch.cat(attended).index_select(0, self.slots)

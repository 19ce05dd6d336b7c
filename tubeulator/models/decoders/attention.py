"""Multi-head attention over the stations, of which every query shares one copy, and over disruptions."""

import torch
from torch import Tensor, nn

from tubeulator.errors import ConfigError
from tubeulator.models.scoring import Memory

ATTENTION = "attention"
NORMED_KEY_LENGTH = 2.0  # in root mean squares; it sets how sharp a head can be


class StationAttention(nn.Module):
    """With `normed`, queries and keys have fixed lengths. Fast training otherwise shrinks them to nothing."""

    def __init__(self, width: int, heads: int, normed: bool = False) -> None:
        super().__init__()
        if width % heads:
            raise ConfigError(f"Invalid setting. width ({width}) must be a multiple of attention_heads ({heads}).")
        self.heads, self.normed = heads, normed
        self.query = nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width)
        self.output = nn.Linear(width, width)

    def project_stations(self, stations: Tensor) -> Tensor:
        """Keys and values, [2, heads, stations, head width]."""
        keys, values = self.key_value(stations).view(len(stations), 2, self.heads, -1).permute(1, 2, 0, 3)
        if self.normed:
            keys = NORMED_KEY_LENGTH * nn.functional.rms_norm(keys - keys.mean(dim=1, keepdim=True), keys.shape[-1:])
        return torch.stack([keys, values])

    def forward(self, features: Tensor, keys_and_values: Tensor) -> Tensor:
        queries, keys, values = self._queries(features)[None], keys_and_values[:1], keys_and_values[1:]
        read = nn.functional.scaled_dot_product_attention(queries, keys, values)
        return self.output(read[0].transpose(0, 1).flatten(1))

    def weights(self, features: Tensor, keys_and_values: Tensor) -> Tensor:
        """The weights that `forward` applies without ever storing them, [rows, heads, stations]."""
        keys = keys_and_values[0]
        return torch.softmax(self._queries(features) @ keys.mT * keys.shape[-1] ** -0.5, dim=-1).transpose(0, 1)

    def _queries(self, features: Tensor) -> Tensor:
        queries = self.query(features).unflatten(1, (self.heads, -1))
        if self.normed:
            queries = nn.functional.rms_norm(queries, queries.shape[-1:])
        return queries.transpose(0, 1)  # [heads, rows, head width]


class DisruptionAttention(nn.Module):
    """Over a journey's disruptions and a null token. That has no value, so with no disruption nothing is added."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width)
        self.output = nn.Linear(width, width, bias=False)

    def project(self, disruptions: Tensor) -> Tensor:
        """Keys and values, [journeys, slots, 2, heads, head width]."""
        keys, values = self.key_value(disruptions).unflatten(2, (2, self.heads, -1)).unbind(2)
        return torch.stack([NORMED_KEY_LENGTH * nn.functional.rms_norm(keys, keys.shape[-1:]), values], dim=2)

    def forward(self, features: Tensor, projected: Tensor, present: Tensor, journey: Tensor) -> tuple[Tensor, Tensor]:
        """What each row reads, and its weights, [rows, heads, slots]. Only the slots in use are computed."""
        queries = self.query(features).unflatten(1, (self.heads, -1))
        queries = nn.functional.rms_norm(queries, queries.shape[-1:])  # [rows, heads, head width]
        row, slot = present.index_select(0, journey).nonzero().unbind(1)  # [pairs]
        keys, values = projected.flatten(0, 1).index_select(0, journey[row] * present.shape[1] + slot).unbind(1)
        # Normed queries and keys bound the logits, so the softmax needs no shift. The null token's logit is 0.
        odds = ((queries.index_select(0, row) * keys).sum(dim=2).float() * keys.shape[-1] ** -0.5).exp()
        weights = odds / odds.new_ones(queries.shape[:2]).index_add(0, row, odds).index_select(0, row)  # [pairs, heads]
        read = weights.new_zeros(queries.shape).index_add(0, row, weights[:, :, None] * values)
        by_slot = weights.new_zeros(len(features), present.shape[1], self.heads).index_put(
            (row, slot), weights.detach()
        )
        return self.output(read.flatten(1)), by_slot.mT


def attention_parts(heads: int) -> list[str]:
    return [ATTENTION, *(f"head {head}" for head in range(1, heads + 1))]


def without_attention(memory: Memory, part: str) -> Memory:
    """With keys of zero, a head attends to every station alike. `part` is one of `attention_parts`."""
    heads = slice(None) if part == ATTENTION else int(part.split()[1]) - 1
    even = {name: tensor.clone() for name, tensor in memory.items() if name.startswith("attended")}
    for keys_and_values in even.values():
        keys_and_values[0, heads] = 0
    return memory | even

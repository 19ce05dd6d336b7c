"""Multi-head attention over the stations, of which every query shares one copy."""

import torch
from torch import Tensor, nn


class StationAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width)
        self.output = nn.Linear(width, width)

    def remember(self, stations: Tensor) -> Tensor:
        """Keys and values, [2, heads, stations, head width]."""
        return self.key_value(stations).view(len(stations), 2, self.heads, -1).permute(1, 2, 0, 3).contiguous()

    def forward(self, features: Tensor, keys_and_values: Tensor) -> Tensor:
        queries, keys, values = self._queries(features)[None], keys_and_values[:1], keys_and_values[1:]
        read = nn.functional.scaled_dot_product_attention(queries, keys, values)
        return self.output(read[0].transpose(0, 1).flatten(1))

    def weights(self, features: Tensor, keys_and_values: Tensor) -> Tensor:
        """The weights that `forward` applies without ever storing them, [rows, heads, stations]."""
        keys = keys_and_values[0]
        return torch.softmax(self._queries(features) @ keys.mT * keys.shape[-1] ** -0.5, dim=-1).transpose(0, 1)

    def _queries(self, features: Tensor) -> Tensor:
        return self.query(features).unflatten(1, (self.heads, -1)).transpose(0, 1)  # [heads, rows, head width]

"""Multi-head attention over the stations, of which every query shares one copy."""

import torch
from torch import Tensor, nn

NORMED_KEY_LENGTH = 2.0  # in root mean squares; it sets how sharp a head can be


class StationAttention(nn.Module):
    """With `normed`, queries and keys have fixed lengths. Fast training otherwise shrinks them to nothing."""

    def __init__(self, width: int, heads: int, normed: bool = False) -> None:
        super().__init__()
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

"""Disruptions as tokens, one each. The encoder never sees them, so its output can still be stored."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import ClassVar

import torch
from torch import Tensor, nn

from tubeulator.models.decoders.base import Context
from tubeulator.models.scoring import Memory
from tubeulator.network.topology import Topology
from tubeulator.routing.disruptions import Disruption, Disruptions, Kind

Track = tuple[int, int, int]  # a line (or walking) and the two ends of a hop, the lower first


def tracks_of(topology: Topology) -> list[Track]:
    return sorted({(line, min(hop), max(hop)) for hop, lines in topology.hop_minutes.items() for line in lines})


class DisruptionEmbedding(nn.Module):
    """Makes a token for each disruption: the mean embedding of what it affects, given the journey's two ends.

    Closing a hop, avoiding a station and suspending a line all take tracks out of service, so they share rows.
    """

    axes: ClassVar = {"track": "tracks", "shut": "stations", "delayed": "lines", "delayed_by": "lines"}
    track_ends: Tensor

    def __init__(self, width: int, topology: Topology) -> None:
        super().__init__()
        tracks = tracks_of(topology)
        self.topology, self._rows = topology, {track: row for row, track in enumerate(tracks)}
        self.track = nn.Embedding(len(tracks), width)
        self.shut = nn.Embedding(topology.size, width)
        self.delayed = nn.Embedding(topology.walk_line, width)
        self.delayed_by = nn.Embedding(topology.walk_line, width)  # weighted by the factor's logarithm
        for table in (self.track, self.shut, self.delayed, self.delayed_by):
            nn.init.normal_(table.weight, std=0.2)  # small, so that neighbouring tracks start alike
        self.position = nn.Linear(width, width, bias=False)
        self.relate = nn.Sequential(nn.Linear(3 * width, 2 * width), nn.GELU(), nn.Linear(2 * width, width))
        self.register_buffer("track_ends", torch.tensor(tracks)[:, 1:].contiguous(), persistent=False)

    def project_stations(self, stations: Tensor) -> Tensor:
        """[tracks + stations + 2 * lines, width]: all that a disruption can touch."""
        position = self.position(stations)
        tracks = self.track.weight + nn.functional.embedding(self.track_ends, position).mean(dim=1)
        return torch.cat([tracks, self.shut.weight + position, self.delayed.weight, self.delayed_by.weight])

    def encode_journeys(
        self, memory: Memory, origin: Tensor, destination: Tensor, told: Sequence[Disruptions]
    ) -> Context:
        bags = [self._touched(disruption) for disruptions in told for disruption in disruptions]
        if not bags:
            return Context(origin, destination)
        table, device = memory["touchable"], origin.device
        rows = torch.tensor([row for bag in bags for row in bag], dtype=torch.long, device=device)
        weights = table.new_tensor([weight for bag in bags for weight in bag.values()])
        offsets = torch.tensor([0, *accumulate(map(len, bags[:-1]))], device=device)
        tokens = nn.functional.embedding_bag(rows, table, offsets, mode="sum", per_sample_weights=weights)
        tokens = nn.functional.layer_norm(tokens, tokens.shape[1:])  # [disruptions, width]

        counts = torch.tensor([len(disruptions) for disruptions in told], device=device)
        present = torch.arange(int(counts.max()), device=device) < counts[:, None]  # [journeys, slots]
        journey, slot = present.nonzero().unbind(1)
        ends = nn.functional.embedding(torch.stack([origin, destination], dim=1)[journey], memory["stations"])
        tokens = tokens + self.relate(torch.cat([tokens, ends.flatten(1)], dim=1))
        padded = tokens.new_zeros(*present.shape, tokens.shape[1]).index_put((journey, slot), tokens)
        return Context(origin, destination, padded, present)

    def _touched(self, disruption: Disruption) -> dict[int, float]:
        """Rows of the table, with their weights."""
        topology, tracks = self.topology, len(self._rows)
        match disruption.kind:
            case Kind.SHUT:
                return {tracks + disruption.stations[0]: 1.0}
            case Kind.DELAYED:
                row = tracks + topology.size + disruption.line
                return {row: 1.0, row + topology.walk_line: math.log(disruption.factor / 1.5)}
            case Kind.AVOID:
                hops = map(tuple, topology.hop_ends[(topology.hop_ends == disruption.stations).any(axis=1)].tolist())
                lost = [(line, hop) for hop in hops for line in topology.hop_minutes[hop]]
            case _:
                lost = disruption.links(topology)
        rows = sorted({self._rows[line, min(hop), max(hop)] for line, hop in lost})
        return {row: 1 / len(rows) for row in rows}


class Fusion(nn.Module):
    """Weighs the disruptions against where the decoder is. It runs only on disrupted journeys."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(3 * width, 2 * width), nn.GELU(), nn.Linear(2 * width, width))

    def forward(self, features: Tensor, disruptions: Tensor, disrupted: Tensor) -> Tensor:
        rows = disrupted.nonzero()[:, 0]
        here, disruptions = features.index_select(0, rows), disruptions.index_select(0, rows)
        return features.index_add(
            0, rows, self.layers(torch.cat([here, disruptions, here * disruptions], dim=1)).to(features.dtype)
        )

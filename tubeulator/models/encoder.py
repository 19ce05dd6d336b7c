"""The GATv2 encoder, which makes one vector per station, and its pairing with a decoder for training."""

from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.nn import GATv2Conv

from tubeulator.models.config import ModelConfig
from tubeulator.models.decoders.base import StepDecoder
from tubeulator.models.policy import Policy, build_decoder
from tubeulator.models.resizing import ENCODED
from tubeulator.models.scoring import Memory
from tubeulator.network.geometry import offset_metres
from tubeulator.network.topology import Topology
from tubeulator.routing.automaton import Automaton

NODE_FEATURES = 4


class Graph(NamedTuple):
    nodes: Tensor  # [stations, 4]: x, y, number of lines, is an interchange
    edges: Tensor  # [2, edges]
    lines: Tensor  # [edges, lines + 1]: which lines run the hop; the last is walking
    minutes: Tensor  # [edges, 1], on a log scale


def graph_of(topology: Topology) -> Graph:
    positions = np.array([offset_metres(topology.stations[0], station) for station in topology.stations])
    positions -= positions[: topology.old_size].mean(axis=0)  # so that a proposal moves no old station
    line_counts = np.array([len(lines) for lines in topology.lines_at])
    nodes = np.column_stack(
        [positions / max(positions[: topology.old_size].std(), 1), line_counts / 2, line_counts > 1]
    )
    # Self-loops, with no line and no time, are added once here and not by every layer at every step.
    edges = [*topology.hops, *((station, station) for station in range(topology.size))]
    lines, minutes = np.zeros((len(edges), topology.walk_line + 1)), np.zeros((len(edges), 1))
    for i, hop in enumerate(topology.hops):
        lines[i, list(topology.hop_minutes[hop])] = 1
        minutes[i] = np.log1p(min(topology.hop_minutes[hop].values()))
    return Graph(
        torch.tensor(nodes, dtype=torch.float32),
        torch.tensor(edges).T.contiguous(),
        torch.tensor(lines, dtype=torch.float32),
        torch.tensor(minutes, dtype=torch.float32),
    )


class Encoder(nn.Module):
    # An edge's features are its lines, then walking, then its minutes. They are the columns of `lin_edge`.
    axes: ClassVar = {"embedding": "stations", "lin_edge": "lines"}

    def __init__(self, config: ModelConfig, topology: Topology) -> None:
        super().__init__()
        width, heads = config.width, config.encoder_heads
        edge_width = topology.walk_line + 1 + config.edge_minutes
        self.edge_minutes = config.edge_minutes
        self.features = nn.Linear(NODE_FEATURES, width)
        self.embedding = nn.Parameter(0.1 * torch.randn(topology.size, width)) if config.station_embedding else None
        self.layers = nn.ModuleList(
            GATv2Conv(width, width // heads, heads=heads, edge_dim=edge_width, add_self_loops=False)
            for _ in range(config.encoder_layers)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(config.encoder_layers))
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, graph: Graph) -> Tensor:
        stations = self.features(graph.nodes)
        if self.embedding is not None:
            stations = stations + self.embedding
        edges = torch.cat([graph.lines, graph.minutes], dim=1) if self.edge_minutes else graph.lines
        for layer, norm in zip(self.layers, self.norms):
            stations = norm(stations + self.dropout(nn.functional.elu(layer(stations, graph.edges, edges))))
        return stations  # [stations, width]


class RouteModel(nn.Module):
    def __init__(self, config: ModelConfig, automaton: Automaton, device: str = "cpu") -> None:
        super().__init__()
        self.encoder = Encoder(config, automaton.topology)
        decoder, self.rules = build_decoder(config, automaton)
        assert isinstance(decoder, StepDecoder)
        self.decoder = decoder
        for name, part in graph_of(automaton.topology)._asdict().items():  # buffers follow it to any device
            self.register_buffer(f"graph_{name}", part, persistent=False)
        self.to(device)

    @property
    def graph(self) -> Graph:
        return Graph._make(self.get_buffer(f"graph_{name}") for name in Graph._fields)

    def memory(self) -> Memory:
        return self.decoder.project_stations(self.encoder(self.graph))

    @torch.no_grad()
    def encoded_stations(self) -> Tensor:
        return self.eval().encoder(self.graph)

    def encoded(self) -> dict[str, Tensor]:
        """What a checkpoint holds beside the weights, so that searching needs no encoder."""
        return {ENCODED: self.encoded_stations().cpu().contiguous()}

    def policy(self) -> Policy:
        """Shares this model's weights, so it is good until training resumes."""
        return Policy.of(self.decoder, self.rules, self.encoded_stations())

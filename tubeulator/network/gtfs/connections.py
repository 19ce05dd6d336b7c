"""Whether a passenger can get from every station to every other, for the report."""

from collections.abc import Hashable
from itertools import pairwise

import networkx as nx

from tubeulator.network.gtfs.report import ImportReport, examples
from tubeulator.network.schema import Network
from tubeulator.network.topology import Topology
from tubeulator.text.wording import counted

_PIECES_NAMED = 5


def report_connections(network: Network, report: ImportReport) -> None:
    topology = Topology(network)
    pieces = topology.pieces()
    report.pieces = [len(piece) for piece in pieces]
    one_way = _one_way_stations(network, [{network.stations[i].id for i in piece} for piece in pieces])
    if len(pieces) > 1:
        sizes = [f"{len(piece):,} stations around {topology.name(min(piece))}" for piece in pieces[:_PIECES_NAMED]]
        report.kept.append(
            f"The network is in {len(pieces):,} pieces, with no route between them: "
            f"{'; '.join(sizes)}{'; and smaller ones' if len(pieces) > len(sizes) else ''}. "
            "A larger --walk-metres may join them."
        )
    elif not one_way:
        report.kept.append("The network is connected: it is in one piece.")
    if one_way:
        subject = "The network is in one piece, but" if len(pieces) == 1 else "Some of it"
        names = (topology.name(topology.index[station]) for station in one_way)
        report.kept.append(
            f"{subject} is connected one way only. There is no way there, or no way back, "
            f"for {counted(len(one_way), 'station')}: {examples(names)}. Other --hours or another --day may have one."
        )


def _one_way_stations(network: Network, pieces: list[set[str]]) -> set[str]:
    """Those outside the largest part of their piece in which every journey has a way back."""
    part_of: dict[Hashable, int] = {}
    for number, part in enumerate(nx.strongly_connected_components(_passenger_graph(network))):
        part_of |= dict.fromkeys(part, number)
    one_way: set[str] = set()
    for piece in pieces:
        parts: dict[int, set[str]] = {}
        for station in sorted(piece):
            parts.setdefault(part_of[station], set()).add(station)
        one_way |= piece - max(parts.values(), key=len)
    return one_way


def _passenger_graph(network: Network) -> nx.DiGraph:
    """Stations, and being aboard for each hop of each service, so that bars on boarding and alighting count."""
    graph = nx.DiGraph()
    graph.add_nodes_from(station.id for station in network.stations)
    graph.add_edges_from((walk.start, walk.end) for walk in network.walks)
    for number, service in enumerate(network.services):
        nx.add_path(graph, [(number, i) for i in range(len(service.minutes))])
        for i, hop in enumerate(pairwise(service.stops)):
            nx.add_path(graph, [("before", service.line, hop), (number, i), ("after", service.line, hop)])
            if i not in service.no_boarding:
                graph.add_edge(hop[0], (number, i))
            if i + 1 not in service.no_alighting:
                graph.add_edge((number, i), hop[1])
    for through in network.throughs:
        graph.add_edge(("after", through.from_line, through.stops[:2]), ("before", through.to_line, through.stops[1:]))
    return graph

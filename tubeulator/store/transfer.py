"""Carrying weights over to another timetable of the same stations and lines.

Weights are indexed by station, line, heading and track, and any of those may be numbered differently there.
"""

from collections import defaultdict
from itertools import pairwise

import torch
from torch import Tensor

from tubeulator.models.decoders.disruptions import tracks_of
from tubeulator.network.topology import Topology

# What the rows of a tensor stand for, by the name of its layer. Any further rows keep their places at the end.
ROWS = {
    "encoded_stations": "stations",
    "station": "stations",
    "head": "stations",
    "disruption_embedding.shut": "stations",
    "disruption_embedding.track": "tracks",
    "disruption_embedding.delayed": "lines",
    "disruption_embedding.delayed_by": "lines",
    "line_head": "lines",
    "heading": "headings",
    "direction_head": "headings",
    "exit_heading": "headings",
}


def transferred(tensors: dict[str, Tensor], trained: Topology, topology: Topology) -> dict[str, Tensor]:
    """A track that the model never saw gets zeros, which leaves it its stations' encodings."""
    stations = [trained.index[station.id] for station in topology.stations]
    lines = [trained.line_index[line.id] for line in topology.network.lines]
    known = {track: row for row, track in enumerate(tracks_of(trained))}
    with_walking = [*lines, trained.walk_line]
    tracks = [(with_walking[line], *sorted((stations[a], stations[b]))) for line, a, b in tracks_of(topology)]
    sources = {
        "stations": stations,
        "lines": lines,
        "headings": _headings(trained, topology, stations, lines),
        "tracks": [known.get(track, -1) for track in tracks],  # type: ignore[arg-type]
    }

    def renumbered(name: str, tensor: Tensor) -> Tensor:
        if not (axis := ROWS.get(name.removeprefix("decoder.").removesuffix(".weight").removesuffix(".bias"))):
            return tensor
        rows = sources[axis] if axis == "tracks" else [*sources[axis], *range(len(sources[axis]), len(tensor))]
        return torch.cat([tensor, torch.zeros_like(tensor[:1])])[rows]

    return {name: renumbered(name, tensor) for name, tensor in tensors.items()}


def _headings(trained: Topology, topology: Topology, stations: list[int], lines: list[int]) -> list[int]:
    """Which of a line's directions is 0 depends on its services, so directions are matched by their hops."""
    direction = {(run.line, hop): run.direction for run in trained.runs for hop in pairwise(run.stops)}
    flipped: dict[int, int] = defaultdict(int)
    for run in topology.runs:
        for a, b in pairwise(run.stops):
            if (before := direction.get((lines[run.line], (stations[a], stations[b])))) is not None:
                flipped[run.line] += 1 if before != run.direction else -1
    return [2 * old + (way ^ (flipped[line] > 0)) for line, old in enumerate(lines) for way in (0, 1)]

"""Carrying weights over to a network that numbers its stations and lines otherwise, or has more of them.

Each module's `axes` say which of its layers stand for stations, lines, headings or tracks.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise

import torch
from torch import Tensor, nn

from tubeulator.models.decoders.disruptions import tracks_of
from tubeulator.models.scoring import Axis
from tubeulator.network.topology import Topology

NEW = -1
ENCODED = "encoded_stations"  # the encoder's output, which a checkpoint stores beside the weights
_BY_COLUMN = "lin_edge"  # it reads lines, where every other such layer writes or looks up its parts


def resized(
    tensors: Mapping[str, Tensor], modules: Mapping[str, nn.Module], trained: Topology, topology: Topology
) -> dict[str, Tensor]:
    """`modules` are by their prefixes in `tensors`.

    A new station's rows are the mean of its neighbours'. A new line's and a new track's are zero, which leaves a
    track its stations' encodings.
    """
    sources, sizes = _sources(trained, topology), _sizes(trained)
    result = dict(tensors)
    for name, axis in [(ENCODED, "stations"), *_declared(modules)]:
        if name in tensors:
            by_column = _BY_COLUMN in name.split(".")
            old = tensors[name].T if by_column else tensors[name]
            # Rows past the axis, such as walking or "stop", keep their places at the end.
            new = torch.cat([old, torch.zeros_like(old[:1])])[[*sources[axis], *range(sizes[axis], len(old))]]
            if axis == "stations":
                _fill_from_neighbours(new, topology, {i for i, source in enumerate(sources[axis]) if source == NEW})
            result[name] = new.T.contiguous() if by_column else new
    return result


def new_rows(model: nn.Module, trained: Topology, topology: Topology) -> Iterator[tuple[Tensor, list[int]]]:
    """A view of each weight that has rows for what `trained` lacked, and those rows."""
    sources = _sources(trained, topology)
    for name, axis in _declared(dict(model.named_children())):
        weight = model.get_parameter(name).detach()
        if rows := [row for row, source in enumerate(sources[axis]) if source == NEW]:
            yield weight.T if _BY_COLUMN in name.split(".") else weight, rows


def _declared(modules: Mapping[str, nn.Module]) -> Iterator[tuple[str, Axis]]:
    for prefix, root in modules.items():
        for path, module in root.named_modules(prefix=prefix):
            for layer, axis in (getattr(module, "axes", None) or {}).items():
                for name, _ in module.named_parameters():
                    own = name == layer or name.rpartition(".")[0] == layer
                    if own or (layer == _BY_COLUMN and layer in name.split(".")):
                        yield f"{path}.{name}", axis


def _sizes(topology: Topology) -> dict[str, int]:
    lines = topology.walk_line
    return {"stations": topology.size, "lines": lines, "headings": 2 * lines, "tracks": len(tracks_of(topology))}


def _sources(trained: Topology, topology: Topology) -> dict[str, list[int]]:
    """By axis: each row's number on the network that was trained on, or NEW."""
    stations = [trained.index.get(station.id, NEW) for station in topology.stations]
    lines = [trained.line_index.get(line.id, NEW) for line in topology.network.lines]
    known = {track: row for row, track in enumerate(tracks_of(trained))}
    with_walking = [*lines, trained.walk_line]
    tracks = [
        known.get((with_walking[line], min(stations[a], stations[b]), max(stations[a], stations[b])), NEW)
        for line, a, b in tracks_of(topology)
    ]
    headings = _headings(trained, topology, stations, lines)
    return {"stations": stations, "lines": lines, "headings": headings, "tracks": tracks}


def _fill_from_neighbours(rows: Tensor, topology: Topology, unfilled: set[int]) -> None:
    """Outwards from the old stations."""
    while ready := {
        station: known
        for station in unfilled
        if (known := [n for n in topology.neighbours[station] if n not in unfilled])
    }:
        for station, known in ready.items():
            rows[station] = rows[known].mean(dim=0)
        unfilled = unfilled - ready.keys()


def _headings(trained: Topology, topology: Topology, stations: list[int], lines: list[int]) -> list[int]:
    """Which of a line's directions is 0 depends on its services, so directions are matched by their hops."""
    direction = {(run.line, hop): run.direction for run in trained.runs for hop in pairwise(run.stops)}
    flipped: dict[int, int] = defaultdict(int)
    for run in topology.runs:
        for a, b in pairwise(run.stops):
            if (before := direction.get((lines[run.line], (stations[a], stations[b])))) is not None:
                flipped[run.line] += 1 if before != run.direction else -1
    return [
        NEW if old == NEW else 2 * old + (way ^ (flipped[line] > 0)) for line, old in enumerate(lines) for way in (0, 1)
    ]

"""Which hops lie between two stations."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise

from tubeulator.errors import JourneyError
from tubeulator.network.topology import Hop, Run, Topology


def closed_hops(topology: Topology, a: int, b: int) -> frozenset[Hop]:
    """The hops shut by closing the section between two stations, both ways.

    Neighbours close the hop that joins them. Stations further apart close the shortest stretch that
    one train runs between them, with any non-stop hops inside it.
    """
    _require_two(topology, a, b)
    if (a, b) in topology.hop_index or (b, a) in topology.hop_index:
        return frozenset({(a, b), (b, a)})
    inside = set(_shortest_stretch(topology.runs, a, b))
    if not inside:
        choices = "; ".join(topology.name(station) for station in topology.neighbours[a])
        raise JourneyError(
            f"No train runs between {topology.name(a)} and {topology.name(b)}, so that is not a section. "
            f"The neighbours of {topology.name(a)} are: {choices}."
        )
    return frozenset((start, end) for start in inside for end in topology.neighbours[start] if end in inside)


def suspended_hops(topology: Topology, line: int, *ends: int) -> frozenset[Hop]:
    """A line's hops between two stations, or all of them. A fast train stops running if any of its track does."""
    tracks = line_tracks(topology)[line]
    if not ends:
        return frozenset(tracks)
    _require_two(topology, *ends)
    inside = set(_shortest_stretch((run for run in topology.runs if run.line == line), *ends))
    if not inside:
        name, (a, b) = topology.line_names[line], map(topology.name, ends)
        unserved = [topology.name(end) for end in ends if line not in topology.lines_at[end]]
        cause = f"It does not serve {unserved[0]}." if unserved else "Suspend each branch by itself."
        raise JourneyError(f"No {name} train runs between {a} and {b}. {cause}")
    shut = {piece for hop, pieces in tracks.items() if inside.issuperset(hop) for piece in pieces}
    return frozenset(hop for hop, pieces in tracks.items() if not shut.isdisjoint(pieces))


@lru_cache(maxsize=8)
def line_tracks(topology: Topology) -> list[dict[Hop, set[Hop]]]:
    """For each line and hop: the undirected hops of the stopping trains whose track it runs on."""
    tracks: list[dict[Hop, set[Hop]]] = []
    for line in range(topology.walk_line):
        runs = [run.stops for run in topology.runs if run.line == line]
        patterns = [(way, {stop: i for i, stop in enumerate(way)}) for run in runs for way in (run, run[::-1])]
        passed: dict[Hop, tuple[int, ...]] = {}
        for run in runs:
            for i, hop in enumerate(pairwise(run)):
                options = [passed.get(hop, hop)]
                for slow, position in patterns:
                    # A branch shares both ends of the hop too, but not the stops before and after it.
                    around = [position.get(stop, -1) for stop in run[max(0, i - 1) : i + 3]]
                    if min(around) >= 0 and around == sorted(around):
                        options.append(slow[position[hop[0]] : position[hop[1]] + 1])
                passed[hop] = max(options, key=len)
        tracks.append({hop: {(min(p), max(p)) for p in pairwise(stops)} for hop, stops in passed.items()})
    return tracks


def _shortest_stretch(runs: Iterable[Run], a: int, b: int) -> tuple[int, ...]:
    stretches = [
        run.stops[i : j + 1]
        for run in runs
        for i, first in enumerate(run.stops)
        if first in (a, b)
        for j in range(i + 1, len(run.stops))
        if run.stops[j] == a + b - first
    ]
    return min(stretches, key=lambda stretch: (len(stretch), stretch), default=())


def _require_two(topology: Topology, a: int, b: int) -> None:
    if a == b:
        raise JourneyError(f"A section needs two different stations, not {topology.name(a)} twice.")

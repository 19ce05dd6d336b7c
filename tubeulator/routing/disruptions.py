"""What can go wrong on a network, as values. `conditions` turns them into costs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import pairwise

from tubeulator.errors import JourneyError
from tubeulator.network.topology import Hop, Run, Topology
from tubeulator.routing.track import hops_over, line_tracks, stations_passed


def closed_hops(topology: Topology, a: int, b: int) -> frozenset[Hop]:
    """The hops shut by closing the track between two stations: both ways, for every train that runs over it.

    Neighbours close the track that joins them. Stations further apart close the shortest stretch that
    one train runs between them.
    """
    _require_two(topology, a, b)
    neighbours = (a, b) in topology.hop_index or (b, a) in topology.hop_index
    stretch = (a, b) if neighbours else _stretch_between(topology, topology.runs, a, b)
    if not stretch:
        choices = "; ".join(topology.name(station) for station in topology.neighbours[a])
        raise JourneyError(
            f"No train runs between {topology.name(a)} and {topology.name(b)}, so that is not a section. "
            f"The neighbours of {topology.name(a)} are: {choices}."
        )
    named = {*pairwise(stretch), *pairwise(stretch[::-1])}
    pieces = {piece for tracks in line_tracks(topology) for hop in named for piece in tracks.get(hop, ())}
    pieces |= named & hops_over(topology).keys()  # which trains may only pass
    return frozenset(named.union(*(hops_over(topology)[piece] for piece in pieces)))


def suspended_hops(topology: Topology, line: int, *ends: int) -> frozenset[Hop]:
    """A line's hops between two stations, or all of them. A fast train stops running if any of its track does."""
    tracks = line_tracks(topology)[line]
    if not ends:
        return frozenset(tracks)
    _require_two(topology, *ends)
    stretch = _stretch_between(topology, [run for run in topology.runs if run.line == line], *ends)
    inside = set(stretch)
    if not inside:
        name, (a, b) = topology.line_names[line], map(topology.name, ends)
        unserved = [topology.name(end) for end in ends if line not in topology.lines_at[end]]
        cause = f"It does not serve {unserved[0]}." if unserved else "Suspend each branch by itself."
        raise JourneyError(f"No {name} train runs between {a} and {b}. {cause}")
    shut = {piece for hop, pieces in tracks.items() if inside.issuperset(hop) for piece in pieces}
    shut |= {(min(piece), max(piece)) for piece in pairwise(stretch)}
    return frozenset(hop for hop, pieces in tracks.items() if not shut.isdisjoint(pieces))


def _stretch_between(topology: Topology, runs: Sequence[Run], a: int, b: int) -> tuple[int, ...]:
    """By a train that calls at both or, failing that, by one that passes them."""
    return _shortest_stretch((run.stops for run in runs), a, b) or _shortest_stretch(
        (stations_passed(topology, run) for run in runs), a, b
    )


def _shortest_stretch(courses: Iterable[tuple[int, ...]], a: int, b: int) -> tuple[int, ...]:
    stretches = [
        stops[i : j + 1]
        for stops in courses
        for i, first in enumerate(stops)
        if first in (a, b)
        for j in range(i + 1, len(stops))
        if stops[j] == a + b - first
    ]
    return min(stretches, key=lambda stretch: (len(stretch), stretch), default=())


def _require_two(topology: Topology, a: int, b: int) -> None:
    if a == b:
        raise JourneyError(f"A section needs two different stations, not {topology.name(a)} twice.")


NO_LINE = -1
MIN_DELAY, MAX_DELAY = 1.0, 5.0


class Kind(StrEnum):
    """Each is named after its argument of `Router.routes`."""

    CLOSED = "closed"  # no line runs on a section
    AVOID = "avoid"  # no line runs to a station
    SUSPENDED = "suspended"  # one line does not run, on a section or at all
    SHUT = "shut"  # trains run through a station, but nobody boards, alights or changes
    DELAYED = "delayed"  # minutes on board one line are multiplied


@dataclass(frozen=True, order=True)
class Disruption:
    kind: Kind
    stations: tuple[int, ...] = ()  # the station, or a section's two ends
    line: int = NO_LINE
    factor: float = 1.0
    hops: frozenset[Hop] = field(default=frozenset(), repr=False)  # directed


Disruptions = tuple[Disruption, ...]  # sorted and distinct, so that equal sets are equal values


def combined(disruptions: Iterable[Disruption]) -> Disruptions:
    return tuple(sorted(set(disruptions)))


def closure(topology: Topology, a: int, b: int) -> Disruption:
    return Disruption(Kind.CLOSED, (min(a, b), max(a, b)), hops=closed_hops(topology, a, b))


def avoidance(station: int) -> Disruption:
    return Disruption(Kind.AVOID, (station,))


def suspension(topology: Topology, line: int, *ends: int) -> Disruption:
    """Between two stations or, with none, of the whole line."""
    return Disruption(Kind.SUSPENDED, tuple(sorted(ends)), line, hops=suspended_hops(topology, line, *ends))


def shutting(station: int) -> Disruption:
    return Disruption(Kind.SHUT, (station,))


def delay(line: int, factor: float) -> Disruption:
    if not MIN_DELAY <= factor <= MAX_DELAY:
        raise JourneyError(f"A delay multiplies a line's minutes by {MIN_DELAY:g} to {MAX_DELAY:g}, not by {factor:g}.")
    return Disruption(Kind.DELAYED, line=line, factor=float(factor))


def stations_of(disruptions: Disruptions, kind: Kind) -> frozenset[int]:
    return frozenset(disruption.stations[0] for disruption in disruptions if disruption.kind == kind)


def disruption_words(topology: Topology, disruption: Disruption) -> str:
    where = " – ".join(map(topology.name, disruption.stations))
    line = topology.line_names[disruption.line]
    match disruption.kind:
        case Kind.CLOSED:
            return f"{where} closed"
        case Kind.AVOID:
            return f"Avoiding {where}"
        case Kind.SUSPENDED:
            return f"{line} suspended, {where}" if where else f"{line} suspended"
        case Kind.SHUT:
            return f"{where} shut"
        case Kind.DELAYED:
            return f"{line} delayed ×{disruption.factor:g}"

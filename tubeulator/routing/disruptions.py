"""What can go wrong on a network, as values. `conditions` turns them into costs."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum

from tubeulator.errors import JourneyError
from tubeulator.network.topology import Hop, Topology
from tubeulator.routing.sections import closed_hops, suspended_hops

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


def from_indices(avoid: Iterable[int], closed: Iterable[Hop]) -> list[Disruption]:
    """Avoided stations, and a closure for each pair of stations that `closed` parts in either direction."""
    hops = frozenset(closed)
    sections = {(min(hop), max(hop)) for hop in hops}
    closures = [Disruption(Kind.CLOSED, ends, hops=hops & {ends, ends[::-1]}) for ends in sections]
    return [*map(avoidance, avoid), *closures]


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

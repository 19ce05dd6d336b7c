"""What can go wrong on a network, as values. `conditions` turns them into costs."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum

from tubeulator.errors import JourneyError
from tubeulator.network.topology import Hop, Link, Topology
from tubeulator.routing.stoppages import closed_links, suspended_links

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
    spared: frozenset[Link] = field(default=frozenset(), repr=False)  # that make one of those hops by other track

    def stops(self, line: int, hop: Hop) -> bool:
        """Whether it is a closure or a suspension that takes in this line's hop."""
        return hop in self.hops and self.line in (NO_LINE, line) and (line, hop) not in self.spared

    def links(self, topology: Topology) -> list[Link]:
        """All that it stops."""
        return [(line, hop) for hop in self.hops for line in topology.hop_minutes.get(hop, ()) if self.stops(line, hop)]


Disruptions = tuple[Disruption, ...]  # sorted and distinct, so that equal sets are equal values


def combined(disruptions: Iterable[Disruption]) -> Disruptions:
    return tuple(sorted(set(disruptions)))


def closure(topology: Topology, a: int, b: int) -> Disruption:
    links = closed_links(topology, a, b)
    hops = frozenset(hop for _, hop in links)
    spared = frozenset((line, hop) for hop in hops for line in topology.hop_minutes.get(hop, ())) - links
    return Disruption(Kind.CLOSED, (min(a, b), max(a, b)), hops=hops, spared=spared)


def stoppage(topology: Topology, line: int, hop: Hop, ends: Hop | None = None) -> Disruption:
    """What shuts the track of a line's hop, or of a stretch with these `ends` that includes it.

    It is a closure, unless that would mean older track between the same two stations.
    """
    closed = closure(topology, *ends or hop)
    is_missed = (line, hop) in topology.own_track and not closed.stops(line, hop)
    return suspension(topology, line, *ends or hop) if is_missed else closed


def avoidance(station: int) -> Disruption:
    return Disruption(Kind.AVOID, (station,))


def suspension(topology: Topology, line: int, *ends: int) -> Disruption:
    """Between two stations or, with none, of the whole line."""
    hops = frozenset(hop for _, hop in suspended_links(topology, line, *ends))
    return Disruption(Kind.SUSPENDED, tuple(sorted(ends)), line, hops=hops)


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
            return f"{line} delayed ×{disruption.factor:.12g}"

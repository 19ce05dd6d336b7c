"""Random disruptions that lie on a route. The disruption tests and training draw from the same few kinds."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tubeulator.network.topology import Hop, Topology
from tubeulator.routing.disruptions import Disruption, Kind, delay, shutting, stoppage, suspension
from tubeulator.routing.pricing import Itinerary

LONGEST_STRETCH = 11  # hops
WHOLE_LINE_SHARE = 0.2
USUAL_DELAY = 1.5


class Ridden(NamedTuple):
    """What can be disrupted on a route."""

    hops: Sequence[tuple[int, Hop]]  # each with its line, or the walking line
    changes: Sequence[int]  # stations

    @classmethod
    def of(cls, itinerary: Itinerary) -> "Ridden":
        hops = [(leg.line, hop) for leg in itinerary.legs for hop in pairwise(leg.stations)]
        return cls(hops, [leg.stations[0] for leg in itinerary.legs[1:] if not leg.stays_on])

    def new_parts(self, topology: Topology) -> "Ridden":
        """Its hops on a proposal's own track or at a new station, and the changes at their ends."""
        hops = [link for link in self.hops if link in topology.own_track or max(link[1]) in topology.new_stations]
        return Ridden(hops, [station for station in self.changes if any(station in hop for _, hop in hops)])


def draw_incident(topology: Topology, route: Ridden, kind: Kind, random: np.random.Generator) -> Disruption | None:
    """None where the route offers nothing of the kind: it makes no change, or is all on foot."""
    if kind == Kind.CLOSED:
        return stoppage(topology, *route.hops[int(random.integers(len(route.hops)))])
    if kind == Kind.SHUT:
        return shutting(route.changes[int(random.integers(len(route.changes)))]) if route.changes else None
    if not (ride := draw_ride(topology, route, random)):
        return None
    if kind == Kind.DELAYED:
        return delay(ride[0], USUAL_DELAY)
    if random.random() < WHOLE_LINE_SHARE:
        return suspension(topology, ride[0])
    return suspension(topology, ride[0], *draw_stretch(topology, *ride, random))


def draw_ride(topology: Topology, route: Ridden, random: np.random.Generator) -> tuple[int, Hop] | None:
    """One of the lines that a route rides, and one of its hops there."""
    lines = sorted({line for line, _ in route.hops} - {topology.walk_line})
    if not lines:
        return None
    line = lines[int(random.integers(len(lines)))]
    hops = [hop for ridden, hop in route.hops if ridden == line]
    return line, hops[int(random.integers(len(hops)))]


def draw_stretch(topology: Topology, line: int, hop: Hop, random: np.random.Generator) -> tuple[int, int]:
    """The ends of a stretch of one of the line's services that includes the hop."""
    services = [run.stops for run in topology.runs if run.line == line and hop in pairwise(run.stops)]
    stops = services[int(random.integers(len(services)))]
    at, reach = list(pairwise(stops)).index(hop), LONGEST_STRETCH // 2
    before, after = random.integers(reach + 1, size=2).tolist()
    first, last = stops[max(0, at - before)], stops[min(len(stops) - 1, at + 1 + after)]
    return (first, last) if first != last else hop

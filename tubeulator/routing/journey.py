"""What a passenger asks for."""

from dataclasses import dataclass

from tubeulator.errors import JourneyError
from tubeulator.network.topology import Hop, Topology

MAX_WAYPOINTS = 5


@dataclass(frozen=True)
class Journey:
    origin: int
    destination: int
    via: tuple[int, ...] = ()
    avoid: frozenset[int] = frozenset()
    closed: frozenset[Hop] = frozenset()  # directed
    # Whether stations passed before a waypoint may be passed again after it.
    doubles_back: bool = False

    @property
    def targets(self) -> tuple[int, ...]:
        """The end of each stage."""
        return (*self.via, self.destination)

    def check(self, topology: Topology) -> None:
        name = topology.name
        if self.origin == self.destination:
            raise JourneyError(f"You are already at {name(self.origin)}. Choose a different destination.")
        if len(self.via) > MAX_WAYPOINTS:
            raise JourneyError(f"A journey can have at most {MAX_WAYPOINTS} waypoints.")
        stops = [self.origin, *self.targets]
        for stop in stops:
            if stop in self.avoid:
                raise JourneyError(f"{name(stop)} is part of the journey, so it cannot also be avoided.")
            if stops.count(stop) > 1:
                raise JourneyError(f"{name(stop)} is already part of the journey. Choose another waypoint.")


def closed_hops(topology: Topology, a: int, b: int) -> frozenset[Hop]:
    """The hops shut by closing the section between two stations, both ways.

    Neighbours close the hop that joins them. Stations further apart close the shortest stretch that
    one train runs between them, with any non-stop hops inside it.
    """
    if a == b:
        raise JourneyError(f"A closed section needs two different stations, not {topology.name(a)} twice.")
    if (a, b) in topology.hop_index or (b, a) in topology.hop_index:
        return frozenset({(a, b), (b, a)})
    stretches = [
        run.stops[i : j + 1]
        for run in topology.runs
        for i, first in enumerate(run.stops)
        if first in (a, b)
        for j in range(i + 1, len(run.stops))
        if {first, run.stops[j]} == {a, b}
    ]
    if not stretches:
        choices = "; ".join(topology.name(station) for station in topology.neighbours[a])
        raise JourneyError(
            f"No train runs between {topology.name(a)} and {topology.name(b)}, so that is not a section. "
            f"The neighbours of {topology.name(a)} are: {choices}."
        )
    inside = set(min(stretches, key=lambda stretch: (len(stretch), stretch)))
    return frozenset((start, end) for start in inside for end in topology.neighbours[start] if end in inside)

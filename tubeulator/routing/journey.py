"""What a passenger asks for."""

from collections.abc import Iterable
from dataclasses import dataclass

from tubeulator.errors import JourneyError
from tubeulator.network.topology import Hop, Topology
from tubeulator.routing.disruptions import Disruption, Disruptions, Kind, combined, stations_of

MAX_WAYPOINTS = 5


@dataclass(frozen=True, init=False)
class Journey:
    origin: int
    destination: int
    via: tuple[int, ...]
    doubles_back: bool  # whether stations passed before a waypoint may be passed again after it
    disruptions: Disruptions

    def __init__(
        self,
        origin: int,
        destination: int,
        via: tuple[int, ...] = (),
        doubles_back: bool = False,
        disruptions: Iterable[Disruption] = (),
    ) -> None:
        """A round trip doubles back."""
        doubles_back = doubles_back or (origin == destination and bool(via))
        every = combined(disruptions)
        vars(self).update(origin=origin, destination=destination, via=via, doubles_back=doubles_back, disruptions=every)

    @property
    def targets(self) -> tuple[int, ...]:
        """The end of each stage."""
        return (*self.via, self.destination)

    @property
    def avoid(self) -> frozenset[int]:
        return stations_of(self.disruptions, Kind.AVOID)

    @property
    def closed(self) -> frozenset[Hop]:
        """Directed."""
        return frozenset(hop for each in self.disruptions if each.kind == Kind.CLOSED for hop in each.hops)

    def check(self, topology: Topology) -> None:
        name = topology.name
        if self.origin == self.destination and not self.via:
            raise JourneyError(
                f"You are already at {name(self.origin)}. Choose a different destination, or add a waypoint."
            )
        if len(self.via) > MAX_WAYPOINTS:
            raise JourneyError(f"A journey can have at most {MAX_WAYPOINTS} waypoints.")
        stops, shut = [self.origin, *self.targets], stations_of(self.disruptions, Kind.SHUT)
        for stop in stops:
            if stop in self.avoid:
                raise JourneyError(f"{name(stop)} is part of the journey, so it cannot also be avoided.")
            if stop in shut:
                use = {self.origin: "start there", self.destination: "end there"}.get(stop, "have it as a waypoint")
                raise JourneyError(f"{name(stop)} is shut, so a journey cannot {use}.")
            if stop in self.via and stops.count(stop) > 1:
                raise JourneyError(f"{name(stop)} is already part of the journey. Choose another waypoint.")
        delayed = [each.line for each in self.disruptions if each.kind == Kind.DELAYED]
        if twice := [line for line in delayed if delayed.count(line) > 1]:
            raise JourneyError(f"{topology.line_names[twice[0]]} has two different delays. Give it one.")

"""Compass words for the way a train is going."""

from tubeulator.network.geometry import offset_metres
from tubeulator.network.topology import Topology
from tubeulator.routing.pricing import Leg


def compass(topology: Topology, start: int, end: int, axis: str | None = None) -> str:
    east, north = offset_metres(topology.stations[start], topology.stations[end])
    if axis == "north-south" or (axis is None and abs(north) > abs(east)):
        return "northbound" if north > 0 else "southbound"
    return "eastbound" if east > 0 else "westbound"


def heading_names(topology: Topology) -> list[str]:
    """A word for each `2 * line + direction`, from the longest service that runs that way."""
    names = [""] * (2 * topology.walk_line) + ["on foot"] * 2
    for run in reversed(topology.runs):  # the longest is written last
        # A loop ends where it began, so its first half gives its direction.
        end = run.stops[-1] if run.stops[-1] != run.stops[0] else run.stops[len(run.stops) // 2]
        axis = topology.network.lines[run.line].axis
        names[2 * run.line + run.direction] = compass(topology, run.stops[0], end, axis)
    for first in range(0, 2 * topology.walk_line, 2):
        if names[first] == names[first + 1]:
            names[first : first + 2] = ["outward", "return"]
    return names


def leg_direction(topology: Topology, leg: Leg) -> str:
    """As the platform is signed where the line has an axis; otherwise as the leg lies on the map."""
    axis = topology.network.lines[leg.line].axis
    if axis is not None:
        first, second = leg.stations[:2]
        for run in topology.runs:
            if run.line == leg.line and (first, second) in zip(run.stops, run.stops[1:]):
                return heading_names(topology)[2 * run.line + run.direction]
    return compass(topology, leg.stations[0], leg.stations[-1])


def line_words(topology: Topology, line: int) -> str:
    """ "Victoria line", but "DLR" and "Red Line" as they are."""
    name = topology.line_names[line]
    return name if "line" in name.casefold() or (name.isupper() and len(name) > 2) else f"{name} line"


def leg_words(topology: Topology, leg: Leg) -> str:
    end = topology.name(leg.stations[-1])
    if leg.line == topology.walk_line:
        return f"Walk to {end}"
    stops = len(leg.stations) - 1
    words = f"{line_words(topology, leg.line)} {leg_direction(topology, leg)} to {end}, {stops} stop{'s' * (stops > 1)}"
    return f"{words} (or {' or '.join(topology.line_names[line] for line in leg.also)})" if leg.also else words

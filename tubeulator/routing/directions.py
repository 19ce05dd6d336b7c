"""Compass words for the way a train is going, and where London's signs say otherwise."""

from functools import lru_cache
from itertools import pairwise

from tubeulator.network.geometry import offset_metres
from tubeulator.network.topology import Hop, Run, Topology
from tubeulator.routing.pricing import Leg
from tubeulator.text.wording import counted

_PREFIX = "940GZZLU"
# line -> (first station, last station, the sign on the way from one to the other)
_PLATFORMS = {
    "jubilee": [
        ("STM", "WSM", "southbound"),
        ("WSM", "STD", "eastbound"),
        ("STD", "GPK", "westbound"),
        ("GPK", "STM", "northbound"),
    ],
    "metropolitan": [
        ("BST", "ALD", "eastbound"),
        ("ALD", "BST", "westbound"),
        ("UXB", "HOH", "eastbound"),
        ("WHW", "UXB", "westbound"),
    ],
}
# The Northern's two ways across the centre, between Camden Town and Kennington.
_BRANCHES = {
    "via Bank": {"KSX", "AGL", "ODS", "MGT", "BNK", "LNB", "BOR", "EAC"},
    "via Charing Cross": {"MTC", "WRR", "GDG", "TCR", "LSQ", "CHX", "EMB", "WLO"},
}


def platform_sign(topology: Topology, run: Run, hop: Hop) -> str:
    for first, last, sign in _PLATFORMS.get(topology.network.lines[run.line].id, ()):
        start, end = topology.index.get(_PREFIX + first), topology.index.get(_PREFIX + last)
        if start not in run.stops or end not in run.stops:
            continue
        if run.stops.index(start) <= run.stops.index(hop[0]) < run.stops.index(end):
            return sign
    return ""


def branch_sign(topology: Topology, leg: Leg) -> str:
    """Only for a passenger who boards where trains go both ways, and is not bound for the station on the sign."""
    if topology.network.lines[leg.line].id != "northern":
        return ""
    first, *rest = (topology.stations[station].id.removeprefix(_PREFIX) for station in leg.stations)
    sign = next((sign for sign, stations in _BRANCHES.items() if first not in stations and stations & set(rest)), "")
    return "" if sign == f"via {topology.name(leg.stations[-1])}" else sign


ON_FOOT = "on foot"


def compass(topology: Topology, start: int, end: int, axis: str | None = None) -> str:
    east, north = offset_metres(topology.stations[start], topology.stations[end])
    if axis == "north-south" or (axis is None and abs(north) > abs(east)):
        return "northbound" if north > 0 else "southbound"
    return "eastbound" if east > 0 else "westbound"


@lru_cache(maxsize=8)
def heading_names(topology: Topology) -> list[str]:
    """A word for each `2 * line + direction`, from the longest service that runs that way."""
    names = [""] * (2 * topology.walk_line) + [ON_FOOT] * 2
    for run in reversed(topology.runs):  # the longest is written last
        # A loop ends where it began, so its first half gives its direction.
        end = run.stops[-1] if run.stops[-1] != run.stops[0] else run.stops[len(run.stops) // 2]
        axis = topology.network.lines[run.line].axis
        names[2 * run.line + run.direction] = compass(topology, run.stops[0], end, axis)
    for first in range(0, 2 * topology.walk_line, 2):
        if names[first] == names[first + 1]:
            names[first : first + 2] = ["outward", "return"]
    return names


@lru_cache(maxsize=8)
def heading_signs(topology: Topology) -> list[str]:
    """`heading_names` where every platform on the way is signed so, and otherwise "towards" the end of the line."""
    names = heading_names(topology)
    signs = list(names)
    for heading in {2 * run.line + run.direction for run in topology.runs}:
        runs = [run for run in topology.runs if 2 * run.line + run.direction == heading]
        if any(_signs(topology).get((run.line, hop)) != names[heading] for run in runs for hop in pairwise(run.stops)):
            stops = runs[0].stops
            signs[heading] = f"towards {topology.name(stops[-1] if stops[-1] != stops[0] else stops[1])}"
    return signs


def leg_direction(topology: Topology, leg: Leg) -> str:
    """As the platform is signed, where that is known; otherwise as the leg lies on the map.

    A ride that turns round, as on a ring, ends up against its platform's sign, and is called by its next stop.
    """
    start, following, end = leg.stations[0], leg.stations[1], leg.stations[-1]
    sign = _signs(topology).get((leg.line, (start, following))) or compass(topology, start, end)
    if sign == compass(topology, end, start) and following != end and start != end:
        sign = f"via {topology.name(following)}"
    return f"{sign} {branch_sign(topology, leg)}".strip()


@lru_cache(maxsize=8)
def _signs(topology: Topology) -> dict[tuple[int, Hop], str]:
    """By line and first hop. A line with no axis takes the sign of one that shares its platform: the Circle."""
    signs: dict[tuple[int, Hop], str] = {}
    for run in topology.runs:
        for hop in pairwise(run.stops):
            by_axis = topology.network.lines[run.line].axis and heading_names(topology)[2 * run.line + run.direction]
            if sign := platform_sign(topology, run, hop) or by_axis:
                signs.setdefault((run.line, hop), sign)
    for (_, hop), sign in sorted(signs.items()):
        for line in topology.hop_minutes[hop]:
            signs.setdefault((line, hop), sign)
    return signs


def line_words(topology: Topology, line: int) -> str:
    """ "Victoria line", but "DLR" and "Red Line" as they are."""
    name = topology.line_names[line]
    return name if "line" in name.casefold() or (name.isupper() and len(name) > 2) else f"{name} line"


def leg_words(topology: Topology, leg: Leg) -> str:
    end = topology.name(leg.stations[-1])
    if leg.line == topology.walk_line:
        return f"Walk to {end}"
    stops = len(leg.stations) - 1
    words = f"{line_words(topology, leg.line)} {leg_direction(topology, leg)} to {end}, {counted(stops, 'stop')}"
    words = f"Stay on as it becomes the {words}" if leg.stays_on else words
    return f"{words} (or {' or '.join(topology.line_names[line] for line in leg.also)})" if leg.also else words

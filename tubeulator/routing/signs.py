"""Where London's signs say something that a line's axis does not. Stations are NaPTAN ids, less their prefix."""

from tubeulator.network.topology import Hop, Run, Topology
from tubeulator.routing.pricing import Leg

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

"""Places with several stations, such as Hammersmith and Heathrow."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations

from tubeulator.network.geometry import distance_metres
from tubeulator.network.schema import Station

QUALIFIER = re.compile(r"\s*\([^()]*\)\s*$")
_TERMINAL = re.compile(r"[\s,:(–-]+((north|south|east|west|domestic|international)\s+)?terminals?\b.*", re.IGNORECASE)
NAMESAKES_METRES, TERMINALS_METRES = 1000, 5000


def find_places(stations: Sequence[Station]) -> dict[str, tuple[int, ...]]:
    """By the name that they share: stations that differ only by a qualifier or a terminal, and are all close.

    Where a namesake lies further off, the name says too little, and is no place.
    """
    namesakes = defaultdict(list)
    for i, station in enumerate(stations):
        namesakes[_shared_name(station).casefold()].append(i)
    return {
        _shared_name(stations[group[0]]): tuple(group)
        for name, group in namesakes.items()
        if name and len(group) > 1 and all(_close(stations[a], stations[b]) for a, b in combinations(group, 2))
    }


def _shared_name(station: Station) -> str:
    return _TERMINAL.sub("", QUALIFIER.sub("", station.name))


def _close(a: Station, b: Station) -> bool:
    at_airport = _TERMINAL.search(a.name) or _TERMINAL.search(b.name)
    return distance_metres(a, b) <= (TERMINALS_METRES if at_airport else NAMESAKES_METRES)

"""The released form of a layout, chosen by a boolean. It answers for the present one."""

from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from tubeulator.layout.plan import GEOGRAPHY, LANE, MAGNIFIED, geographic_layout
from tubeulator.network.topology import Topology
from tubeulator.plots.maps.backdrop import tracks_of


class Track(NamedTuple):
    line: int
    stations: list[int]
    lane: float  # widths to the right of the middle of the lines that share these hops


class Layout:
    def __init__(self, topology: Topology, magnified: bool) -> None:
        self.magnified = magnified
        self._layout = layout = geographic_layout(topology, MAGNIFIED if magnified else GEOGRAPHY)
        self.points = tracks_of(layout).stations
        self.water = [layout.to_world(outline) for outline in layout.water]
        self.sections = {walk: [topology.walk_line] for walk in layout.railway.walks} | layout.railway.sections
        hops = {(line, min(hop), max(hop)) for line, passed in layout.courses for hop in pairwise(passed)}
        self.tracks = [Track(line, [a, b], -layout.offset(line, a, b) / LANE) for line, a, b in sorted(hops)]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._layout, name)


@lru_cache(maxsize=12)
def layout_of(topology: Topology, magnified: bool) -> Layout:
    return Layout(topology, magnified)

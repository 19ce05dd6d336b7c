"""Which stations and lines of a baseline's network are those of another, so that their figures may be joined."""

from functools import lru_cache
from typing import NamedTuple

from tubeulator.errors import JourneyError
from tubeulator.network.geometry import distance_metres
from tubeulator.network.schema import Line, Station
from tubeulator.network.topology import Topology
from tubeulator.routing.move_graph import Place
from tubeulator.text.wording import EITHER

SAME_STATION_METRES = 1000  # two timetables of one city may place it a little differently


class Ids(NamedTuple):
    """Those under which a network's stations and lines stand in a table, in its order."""

    stations: tuple[str, ...]
    lines: tuple[str, ...]

    @classmethod
    def of(cls, topology: Topology) -> "Ids":
        return cls(tuple(topology.index), tuple(topology.line_index))

    def of_place(self, place: Place) -> str:
        return f" {EITHER} ".join(self.stations[station] for station in place)


@lru_cache(maxsize=8)
def ids_beside(baseline: Topology, topology: Topology) -> Ids:
    """The baseline's. Each is that of its counterpart in `topology` or, if it has none, one that means nothing there.

    Every proposal numbers its new things from 1, so those are known by their names and places.
    """
    if baseline is topology:
        return Ids.of(topology)
    by_key = {_station_key(topology, number): each for number, each in enumerate(topology.stations)}
    found = [_near(each, by_key.get(_station_key(baseline, number))) for number, each in enumerate(baseline.stations)]
    if 2 * sum(map(bool, found[: baseline.old_size])) < min(baseline.old_size, topology.old_size):
        cities = " and ".join(each.root.network.title for each in (topology, baseline))
        raise JourneyError(f"These flows are of two different cities ({cities}), so they cannot be compared.")
    stations = tuple(_id(own, other, topology.index) for own, other in zip(baseline.stations, found))
    lines = [
        _id(own, _same_line(baseline, number, stations, topology), topology.line_index)
        for number, own in enumerate(baseline.network.lines)
    ]
    return Ids(stations, tuple(lines))


def _station_key(topology: Topology, number: int) -> object:
    station = topology.stations[number]
    return (station.name, station.lat, station.lon) if number in topology.new_stations else station.id


def _near(station: Station, other: Station | None) -> Station | None:
    return other if other and distance_metres(station, other) <= SAME_STATION_METRES else None


def _same_line(baseline: Topology, number: int, stations: tuple[str, ...], topology: Topology) -> Line | None:
    """A new one has the same name, and at least two of the same stops."""
    line, old_lines = baseline.network.lines[number], topology.root.walk_line
    if number < baseline.root.walk_line:
        return next((each for each in topology.network.lines[:old_lines] if each.id == line.id), None)
    stops = [topology.index.get(id_) for id_, lines in zip(stations, baseline.lines_at) if number in lines]
    for other, each in enumerate(topology.network.lines[old_lines:], old_lines):
        if each.name == line.name and sum(other in topology.lines_at[s] for s in stops if s is not None) > 1:
            return each
    return None


def _id(own: Station | Line, counterpart: Station | Line | None, taken: dict[str, int]) -> str:
    return counterpart.id if counterpart else f"baseline-{own.id}" if own.id in taken else own.id

"""What each edit of a proposal does to the network's stations, lines and services."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from pydantic import ValidationError

from tubeulator.errors import NetworkError
from tubeulator.files.storage import first_problem
from tubeulator.network import patterns
from tubeulator.network.extensions import Junction, extended
from tubeulator.network.geometry import SHORT_WALK_METRES, crosses_water, distance_metres, estimated_walk_minutes
from tubeulator.network.names import LineFinder, StationFinder, name_key
from tubeulator.network.proposed import (
    MOST_EDITS,
    MOST_NEW_LINES,
    MOST_NEW_STATIONS,
    Capacity,
    Edit,
    Extended,
    Extension,
    Frequency,
    Got,
    NewLine,
    NewStation,
    NewStop,
    Proposed,
    Work,
)
from tubeulator.network.schema import MAX_STATIONS, WALK, Line, Network, Service, Station, Through, Walk

FURTHEST_KM = 30  # from the nearest of the parent's stations
LEAST_MINUTES = 0.5
COLOURS = ("#5B9A1B", "#D6249F", "#0FA3B1", "#7B4FD6", "#C77D00")

Built = TypeVar("Built", bound=Proposed)
Changes = dict[str, Any]  # fields of the network


def edited(network: Built, edit: Edit) -> Built:
    if len(network.edits) >= MOST_EDITS:
        raise NetworkError(f"A proposal may have at most {MOST_EDITS} edits.")
    changes: Changes = getattr(_Builder(network), edit.kind)(edit)
    return network.model_copy(update={"edits": (*network.edits, edit)} | changes)


@lru_cache(maxsize=8)
def hop_rule(network: Network) -> tuple[float, float]:
    """A hop's minutes are about the first, which is what a stop costs, and the second for each kilometre."""
    place = {station.id: station for station in network.stations}
    hops = {
        (service.line, a, b): (distance_metres(place[a], place[b]) / 1000, minutes + stand)
        for service in network.services
        for (a, b), minutes, stand in zip(pairwise(service.stops), service.minutes, service.stands or _zeros(service))
    }
    km, minutes = np.array(list(hops.values())).T
    (per_stop, per_km), _, rank, _ = np.linalg.lstsq(np.column_stack([np.ones(len(km)), km]), minutes)
    if rank < 2 or per_stop < 0 or per_km * km.mean() < minutes.mean() / 4:  # too few lengths of hop to tell
        return minutes.mean() / 3, 2 / 3 * minutes.mean() / max(km.mean(), 0.1)
    return float(per_stop), float(per_km)


_stations_of = lru_cache(maxsize=4)(StationFinder)


class _Builder:
    """A method for each kind of edit."""

    def __init__(self, network: Proposed) -> None:
        self.network, self.parent = network, network.parent
        self.place = {station.id: station for station in network.stations}

    def station(self, edit: NewStation) -> Changes:
        stations, added = self.network.stations, len(self.network.stations) - len(self.parent.stations)
        if added >= MOST_NEW_STATIONS or len(stations) >= MAX_STATIONS:
            raise NetworkError(
                f"A proposal may add at most {MOST_NEW_STATIONS} stations, up to {MAX_STATIONS:,} in all."
            )
        _require_new("station", edit.name, [name for each in stations for name in (each.name, each.id)])
        new = Station(id=_free_id("new", stations), name=edit.name.strip(), lat=edit.lat, lon=edit.lon)
        nearest = min(self.parent.stations, key=lambda station: distance_metres(new, station))
        if (km := distance_metres(new, nearest) / 1000) > FURTHEST_KM:
            raise NetworkError(
                f"{new.name} is too far from the city: {km:,.0f} km from the nearest station, {nearest.name}, where "
                f"the limit is {FURTHEST_KM}. That one is at latitude {nearest.lat:.2f}, longitude {nearest.lon:.2f}."
            )
        walks = [
            Walk(start=start.id, end=end.id, minutes=estimated_walk_minutes(metres), estimated=True)
            for other in stations
            if (metres := distance_metres(new, other)) <= SHORT_WALK_METRES
            and not crosses_water(self.parent, new, other)
            for start, end in ((new, other), (other, new))
        ]
        return {"stations": (*stations, new), "walks": (*self.network.walks, *walks)}

    def line(self, edit: NewLine) -> Changes:
        lines, added = self.network.lines, len(self.network.lines) - len(self.parent.lines)
        if added >= MOST_NEW_LINES:
            raise NetworkError(f"A proposal may add at most {MOST_NEW_LINES} lines.")
        _require_new("line", edit.name, [WALK, *(name for each in lines for name in (each.name, each.id))])
        stops = self._stops(edit.stops, f"The line {edit.name}", may_be_ring=True)
        new = Line(id=_free_id("new-line", lines), name=edit.name.strip(), colour=edit.colour or default_colour(added))
        minutes = self._minutes(stops, edit.minutes, edit.speed)
        trains = (edit.trains_per_hour,) * len(minutes)
        out = Service(line=new.id, stops=stops, minutes=minutes, trains_per_hour=trains)
        both = out, patterns.backwards(out)
        rings = [way.stops for way in both if stops[0] == stops[-1]]
        round_it = [Through(stops=(way[-2], way[0], way[1]), from_line=new.id, to_line=new.id) for way in rings]
        return self._with_track(new.id, stops) | {
            "lines": (*lines, new),
            "services": (*self.network.services, *both),
            "throughs": (*self.network.throughs, *round_it),
        }

    def extend(self, edit: Extension) -> Changes:
        line = self._line(edit.line)
        own = [service for service in self.network.services if service.line == line.id]
        served = {stop for service in own for stop in service.stops}
        stops = self._stops(edit.stops, f"An extension of the {line.name}", first_among=served)
        if stops[0] not in served:
            raise NetworkError(
                f"An extension begins on its line, and the {line.name} does not serve {self._name(stops[0])}."
            )
        for a, b in (
            hop for hop in pairwise(stops) if any({*hop} == {*each} for s in own for each in pairwise(s.stops))
        ):
            raise NetworkError(f"The {line.name} already runs between {self._name(a)} and {self._name(b)}.")
        throughs = (each.stops for each in self.network.throughs if line.id == each.from_line == each.to_line)
        joined = {(before, after) for before, at, after in throughs if at == stops[0]}
        junction = Junction(patterns.counted(own), stops[0], joined)
        before = self._side(junction, edit, served) if edit.after else junction.usual_side(self.place, stops[1])
        side = junction.sides(self.place).get(before or "", set())
        trains = edit.trains_per_hour or junction.usual_trains(side) or junction.reversed().usual_trains(served)
        new = Service(line=line.id, stops=stops, minutes=self._minutes(stops, edit.minutes))
        services, got = extended(junction, new, trains, side)
        is_assumed = any(each.line == line.id and not each.trains_per_hour for each in self.parent.services)
        ends = self._name(stops[0]), self._name(stops[-1]), before and self._name(before)
        whole, by_hop = self.network.split_from, patterns.trains_by_hop(services)
        now = {whole.get((line.id, *hop), (line.id, *hop)): count for hop, count in by_hop.items()}
        earlier = [  # a branch may take trains from one of them
            each._replace(got=each.got._replace(trains=now.get(each.first_hop, each.got.trains)))
            for each in self.network.extensions
        ]
        return self._with_track(line.id, stops) | {
            "services": self._in_place_of(line, services),
            "extensions": (*earlier, Extended((line.id, stops[0], stops[1]), line.name, *ends, got, is_assumed)),
        }

    def stop(self, edit: NewStop) -> Changes:
        line = self._line(edit.line)
        own = [service for service in self.network.services if service.line == line.id]
        served = {stop for service in own for stop in service.stops}
        a, b = (self._find(end, served) for end in edit.between)
        new = self._find(edit.station)
        passing = [service for service in own if any({a, b} == {*hop} for hop in pairwise(service.stops))]
        if not passing:
            raise NetworkError(f"No {line.name} train runs from {self._name(a)} to {self._name(b)} without a stop.")
        if any(new in service.stops for service in passing):
            raise NetworkError(f"Those {line.name} trains already stop at {self._name(new)}.")
        (per_stop, per_km), (first, second) = hop_rule(self.parent), (self._km(end, new) + 0.01 for end in (a, b))
        lost = per_stop + per_km * max(0, first + second - self._km(a, b))
        share = {a: first / (first + second), b: second / (first + second)}

        def beside(station: str, neighbour: str, on: str | None) -> str:
            return new if on == line.id and {station, neighbour} == {a, b} else neighbour

        changes = [
            each.model_copy(update={"directions": tuple(map(beside, [each.station] * 2, each.directions, lines))})
            if each.directions and (lines := (each.from_line, each.to_line))
            else each
            for each in self.network.changes
        ]
        throughs = [
            each.model_copy(update={"stops": (beside(at, before, each.from_line), at, beside(at, after, each.to_line))})
            for each in self.network.throughs
            for before, at, after in [each.stops]
        ]
        return {
            "services": self._in_place_of(line, [patterns.with_stop(each, new, share, lost) for each in own]),
            "changes": tuple(changes),
            "throughs": tuple(throughs),
            "works": (*self.network.works, Work(line.id, a, b, new)),
        }

    def frequency(self, edit: Frequency) -> Changes:
        line = self._line(edit.line)
        own = patterns.counted([service for service in self.network.services if service.line == line.id])
        services = [patterns.with_trains(each, [count * edit.factor for count in each.trains_per_hour]) for each in own]
        extensions = tuple(
            each._replace(got=Got(*(count * edit.factor for count in each.got))) if each.line == line.name else each
            for each in self.network.extensions
        )
        return {"services": self._in_place_of(line, services), "extensions": extensions}

    def capacity(self, edit: Capacity) -> Changes:
        return {"lines": with_capacity(self.network.lines, edit.line, edit.seats, edit.standing)}

    def _side(self, junction: Junction, edit: Extension, served: set[str]) -> str:
        if before := junction.side_by(after := self._find(edit.after or "", served)):
            return before
        choices = "; ".join(sorted({self._name(each.before) for each in junction.arrivals})) or "nowhere"
        raise NetworkError(
            f"No {self._line(edit.line).name} train comes to {self._name(junction.station)} from {self._name(after)}. "
            f"They come from: {choices}."
        )

    def _stops(
        self, names: Sequence[str], subject: str, may_be_ring: bool = False, first_among: set[str] | None = None
    ) -> tuple[str, ...]:
        if len(names) < 2:
            raise NetworkError(f"{subject} needs at least two stops, and has {'one' if names else 'none'}.")
        stops = (self._find(names[0], first_among), *map(self._find, names[1:]))
        is_ring = may_be_ring and stops[0] == stops[-1] and len(stops) > 3
        for stop in (stop for stop, count in Counter(stops[is_ring:]).items() if count > 1):
            ring = " Only the first stop may come again, at the end, to close a ring of three or more."
            raise NetworkError(f"{subject} has {self._name(stop)} twice.{ring if may_be_ring else ''}")
        return stops

    def _minutes(
        self, stops: Sequence[str], given: Sequence[float] | float | None, speed: float | None = None
    ) -> tuple[float, ...]:
        if given is not None and speed:
            raise NetworkError("Give a line its minutes or its speed, and not both.")
        if given is None:
            per_stop, per_km = hop_rule(self.parent)
            per_km = 60 / speed if speed else per_km
            return tuple(max(LEAST_MINUTES, round(per_stop + per_km * self._km(*hop), 1)) for hop in pairwise(stops))
        if (
            len(minutes := tuple(given) if isinstance(given, Sequence) else (given,) * (len(stops) - 1))
            != len(stops) - 1
        ):
            raise NetworkError(f"{len(stops)} stops need {len(stops) - 1} figures for minutes, not {len(minutes)}.")
        return minutes

    def _with_track(self, line: str, stops: Sequence[str]) -> Changes:
        return {"works": (*self.network.works, *(Work(line, *hop) for hop in pairwise(stops)))}

    def _in_place_of(self, line: Line, services: Sequence[Service]) -> tuple[Service, ...]:
        """Each keeps its place in the list, and any more come at the end."""
        new: Iterator[Service] = iter(services)
        return (*[next(new) if each.line == line.id else each for each in self.network.services], *new)

    def _find(self, name: str, among: set[str] | None = None) -> str:
        stations = self.network.stations
        if exact := next((station.id for station in stations if station.name == name), None):
            return exact  # which spares building a finder after each new station
        preferred = {number for number, station in enumerate(stations) if station.id in (among or ())}
        return stations[_stations_of(stations).find(name, preferred)].id

    def _line(self, name: str) -> Line:
        return self.network.lines[LineFinder(self.network.lines).find(name)]

    def _name(self, station: str) -> str:
        return self.place[station].name

    def _km(self, a: str, b: str) -> float:
        return distance_metres(self.place[a], self.place[b]) / 1000


def with_capacity(lines: tuple[Line, ...], name: str, seats: int, standing: int) -> tuple[Line, ...]:
    line = lines[LineFinder(lines).find(name)]
    try:
        sized = Line.model_validate(dict(line) | {"seats": seats, "standing": standing})
    except ValidationError as error:
        raise NetworkError(f"The {line.name}'s trains cannot have that capacity: {first_problem(error)}.") from error
    return tuple(sized if each is line else each for each in lines)


def default_colour(new_lines_before: int) -> str:
    return COLOURS[new_lines_before % len(COLOURS)]


def _require_new(what: str, name: str, taken: Sequence[str]) -> None:
    if not name.strip():
        raise NetworkError(f"A new {what} needs a name.")
    if name.strip() in taken or (name_key(name) and name_key(name) in map(name_key, taken)):
        raise NetworkError(f"There is already a {what} called {name.strip()!r}. Give the new one another name.")


def _free_id(stem: str, taken: Sequence[Station] | Sequence[Line]) -> str:
    """Not from its name, so that a model that was taught a proposal still opens once something is renamed."""
    ids = {each.id for each in taken}
    return next(id_ for number in range(1, len(ids) + 2) if (id_ := f"{stem}-{number}") not in ids)


def _zeros(service: Service) -> list[float]:
    return [0.0] * len(service.stops)

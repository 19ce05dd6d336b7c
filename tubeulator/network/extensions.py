"""Running a line's trains on to new track. The rule is the same each way, so the way back is done backwards."""

import math
from collections.abc import Mapping, Sequence
from itertools import groupby, pairwise, takewhile
from typing import NamedTuple

from tubeulator.network.geometry import offset_metres
from tubeulator.network.patterns import backwards, part_of, with_trains
from tubeulator.network.proposed import Got
from tubeulator.network.schema import Service, Station

MOST_DIVERTED = 0.75  # of the trains that would go on, so that the track beyond a branch keeps some
SAME_SIDE = math.cos(math.radians(45))
NONE = 1e-6  # trains an hour


class Arrival(NamedTuple):
    """A service's trains at the junction, in trains an hour."""

    service: int
    position: int
    before: str
    after: str | None
    ending: float  # or turning round
    going_on: float

    @property
    def trains(self) -> float:
        return self.ending + self.going_on


class Junction:
    """Where an extension leaves its line. Every service must have its trains per hour."""

    def __init__(self, services: Sequence[Service], station: str, joined: set[tuple[str, str]]) -> None:
        """`joined` has the stops before and after it, where one service's trains run on as another's."""
        self.services, self.station, self.joined = list(services), station, joined
        self.arrivals = self._arrivals()

    def reversed(self) -> "Junction":
        return Junction(list(map(backwards, self.services)), self.station, {ends[::-1] for ends in self.joined})

    def sides(self, place: Mapping[str, Station]) -> dict[str, set[str]]:
        """For each stop that trains come from: those of its side, since an express comes from further along."""
        sides = {each.before: {each.before} for each in self.arrivals}
        for each in self.arrivals:
            for earlier in sides.keys() & self._approach(each):
                if self._alignment(place, each.before, earlier) > SAME_SIDE:
                    both = sides[earlier] | sides[each.before]
                    sides |= dict.fromkeys(both, both)
        return sides

    def usual_side(self, place: Mapping[str, Station], towards: str) -> str | None:
        """The busiest from which trains lead on towards a station or, if none does, the one that turns least."""
        sides = self.sides(place)

        def merit(before: str) -> tuple[float, ...]:
            turn = self._alignment(place, before, towards)
            busy = [round(sum(a.trains for a in self.arrivals if a.before in s), 6) for s in (sides[before], {before})]
            return (1, *busy, -turn) if turn < 0 else (0, -turn)

        return max(sorted(sides), key=merit, default=None)

    def side_by(self, station: str) -> str | None:
        """The stop before the junction, for the trains that come soonest from a station."""
        found = [
            (way.index(station), -each.trains, each.before)
            for each in self.arrivals
            if station in (way := self._approach(each))
        ]
        return min(found)[2] if found else None

    def way_back(self, side: set[str]) -> set[str]:
        """The next stops of the trains that return. Where track is one way, they go on as they would have."""
        onward = {each.before for each in self.reversed().arrivals}
        return side & onward or onward & {each.after for each in self.arrivals if each.before in side} or onward

    def usual_trains(self, side: set[str]) -> float:
        """Those that end here, topped up to half of all that come."""
        coming = [each for each in self.arrivals if each.before in side]
        return max(sum(each.ending for each in coming), sum(each.trains for each in coming) / 2)

    def run_on(
        self, new: Service, trains: float, most: float, side: set[str], back: set[str]
    ) -> tuple["Junction", Got]:
        """Send so many along the `new` stops, with at `most` so many from a `side` and the rest as shuttles.

        Those that were to leave for `back` will yet do so.
        """
        taken = self._chosen(most, side)
        services, longer = [], []
        for number, service in enumerate(self.services):
            left, own = list(service.trains_per_hour), []
            for arrival, amount in sorted((a, n) for a, n in taken.items() if a.service == number):
                moved = [count * min(1, amount / arrival.trains) for count in left[: arrival.position]]
                own.append(_running_on(service, arrival.position, moved, new, amount))
                left[: arrival.position] = [count - some for count, some in zip(left, moved)]
                if arrival.after not in back:
                    _thin_beyond(service, arrival.position, left, amount - arrival.ending)
            rest = _where_trains_are_left(service, left)
            services += rest or own
            longer += own if rest else []
        shuttles = max(0, trains - sum(taken.values()))
        longer += [with_trains(new, [shuttles] * len(new.minutes))] if shuttles > NONE else []
        diverted = sum(max(0, amount - a.ending) for a, amount in taken.items() if a.after not in back)
        return Junction([*services, *longer], self.station, self.joined), Got(trains, diverted, shuttles)

    def _chosen(self, wanted: float, side: set[str]) -> dict[Arrival, float]:
        """First the trains that end here, then those whose way back can branch too, and then the rest."""
        coming = [each for each in self.arrivals if each.before in side]
        turns = {(each.after, each.before) for each in self.arrivals}
        pools = [{each: each.ending for each in coming}] + [
            {a: a.going_on * MOST_DIVERTED for a in coming if ((a.before, a.after) in turns) == both_ways}
            for both_ways in (True, False)
        ]
        taken: dict[Arrival, float] = dict.fromkeys(coming, 0)
        for pool in pools:
            share = min(1, wanted / max(sum(pool.values()), NONE))
            for arrival, trains in pool.items():
                taken[arrival] += share * trains
            wanted -= share * sum(pool.values())
        return {arrival: trains for arrival, trains in taken.items() if trains > NONE}

    def _arrivals(self) -> list[Arrival]:
        found, joined = [], dict(sorted(self.joined))
        for number, service in enumerate(self.services):
            stops, trains = service.stops, service.trains_per_hour
            for position in (i for i, stop in enumerate(stops) if i and stop == self.station):
                before, coming = stops[position - 1], trains[position - 1]
                is_last = position == len(trains)
                after = joined.get(before) if is_last else stops[position + 1]
                going_on = 0 if after in (None, before) else min([coming, *trains[position : position + 1]])
                found.append(Arrival(number, position, before, after, coming - going_on, going_on))
        return found

    def _approach(self, arrival: Arrival) -> list[str]:
        """Its stops since it was last here, the latest first."""
        return list(takewhile(self.station.__ne__, self.services[arrival.service].stops[arrival.position - 1 :: -1]))

    def _alignment(self, place: Mapping[str, Station], one: str, other: str) -> float:
        """The cosine of the angle between two stations, seen from here."""
        a, b = (complex(*offset_metres(place[self.station], place[each])) for each in (one, other))
        return (a * b.conjugate()).real / (abs(a * b) or 1)


def extended(junction: Junction, new: Service, trains: float, side: set[str]) -> tuple[list[Service], Got]:
    """The line's services, with so many trains each way on the `new` stops. Any new services come last."""
    back = junction.way_back(side)
    junction, got = junction.run_on(new, trains, trains, side, back)
    junction, _ = junction.reversed().run_on(new, trains, trains - got.shuttles if side else trains, back, side)
    return junction.reversed().services, got


def _running_on(service: Service, position: int, moved: list[float], new: Service, trains: float) -> Service:
    """As far as `position`, and then along the new stops."""
    old = part_of(service, 0, position)
    fields = {
        "stops": (*old.stops, *new.stops[1:]),
        "minutes": (*old.minutes, *new.minutes),
        "stands": old.stands and (*old.stands, *[0.0] * len(new.minutes)),
    }
    fields |= {rule: tuple(i for i in getattr(old, rule) if i < position) for rule in ("no_boarding", "no_alighting")}
    return with_trains(old.model_copy(update=fields), [*moved, *[trains] * len(new.minutes)])


def _thin_beyond(service: Service, position: int, trains: list[float], diverted: float) -> None:
    """Until the service comes back to where it has been, as the diverted trains will."""
    behind = set(service.stops[: position + 1])
    for hop, (_, end) in enumerate(pairwise(service.stops[position:]), position) if diverted > NONE else ():
        trains[hop] -= diverted * min(1, trains[hop] / service.trains_per_hour[position])
        if end in behind:
            return


def _where_trains_are_left(service: Service, trains: Sequence[float]) -> list[Service]:
    runs = (list(hops) for any_left, hops in groupby(range(len(trains)), lambda hop: trains[hop] > NONE) if any_left)
    return [part_of(with_trains(service, trains), hops[0], hops[-1] + 1) for hops in runs]

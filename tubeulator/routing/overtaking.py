"""The track that a non-stop train runs over. Timetables do not say, so it is inferred from the trains that stop."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from functools import cache
from itertools import combinations, pairwise
from typing import NamedTuple

from tubeulator.network.geometry import distance_metres
from tubeulator.network.topology import Hop, Topology

Stations = tuple[int, ...]

# How many times longer than the straight line the stopping trains' way may be.
MAX_DETOUR = 1.5
MAX_DETOUR_BETWEEN_SHARED_STOPS = 2.0
MAX_DETOUR_OVER_TWO_SERVICES = 1.2  # beyond that, they are more likely two sides of a triangle
MAX_INTERLEAVED_DETOUR = 1.06  # of the way by both trains' stops, over the way by one's
MAX_INTERLEAVED_HOPS = 10
_TWO_SERVICES = -1  # in place of a line

# London's hops that look like another line's track, but have a tunnel or a railway of their own. By NaPTAN id.
_OWN_TRACK = {
    frozenset({"940GZZLUECT", "940GZZLUBSC"}),  # the Piccadilly, under West Kensington
    frozenset({"940GZZLUWHM", "940GZZLUSTD"}),  # the Jubilee, beside the DLR
    frozenset({"940GZZLUCGT", "940GZZLUWHM"}),
}


class _Beyond(Enum):
    """What a non-stop train and a stopping one do past one end of a hop."""

    AGREE = auto()  # the first's next stop is also the second's, sooner or later
    FAST_ENDS = auto()
    SLOW_ENDS = auto()
    PART = auto()


class _Pattern(NamedTuple):
    line: int
    stops: Stations
    backwards: bool  # a service's stops in reverse, since track serves both ways


class _Overtaking(NamedTuple):
    """A hop whose ends a stopping train joins too, by way of other stations."""

    path: Stations
    same_line: bool
    same_way: bool  # False where the stopping train is known to run only the other way, as round a one-way loop
    detour: float
    beyond: tuple[_Beyond, _Beyond]
    agreed_hops: list[tuple[Hop, bool]]  # the fast train's next hops where they agree, and whether both make them


def inferred_paths(topology: Topology) -> dict[Hop, Stations]:
    """For each hop that passes stations, those stations with its ends.

    Where no train calls everywhere, the stations that one is known to pass show the track of the next.
    """
    chosen: dict[Hop, Stations] = {}

    def with_every_stop(path: Stations) -> Stations:
        """The train that is overtaken may itself be semi-fast."""
        for i, hop in enumerate(pairwise(path)):
            passed = chosen.get(hop, hop)[1:-1]
            if passed and set(passed).isdisjoint(path):
                return with_every_stop((*path[: i + 1], *passed, *path[i + 1 :]))
        return path

    patterns = {_Pattern(run.line, run.stops, False) for run in topology.runs}
    patterns |= {_Pattern(run.line, run.stops[::-1], True) for run in topology.runs}
    slows = patterns
    while True:
        every = {pattern._replace(stops=with_every_stop(pattern.stops)) for pattern in patterns}
        new = _without(_overtaken(topology, patterns, slows), chosen) or _without(_interleaved(topology, every), chosen)
        if not new:
            return {hop: with_every_stop(path) for hop, path in chosen.items()}
        chosen |= new
        slows = {pattern._replace(stops=with_every_stop(pattern.stops)) for pattern in patterns} - every


def _without(found: dict[Hop, Stations], known: dict[Hop, Stations]) -> dict[Hop, Stations]:
    return {hop: path for hop, path in found.items() if hop not in known}


def _overtaken(topology: Topology, fasts: set[_Pattern], slows: set[_Pattern]) -> dict[Hop, Stations]:
    overtakings = list(_overtakings(topology, fasts, slows))
    certain = {_ends(each.path) for each in overtakings if _keeps_to_track(each)}
    chosen: dict[Hop, Stations] = {}
    for each in sorted(overtakings, key=lambda each: (not each.same_line, each.detour, each.path)):
        if _keeps_to_track(each) or _leaves_track_after(each, certain):
            chosen.setdefault(_ends(each.path), each.path)
    return chosen


def _interleaved(topology: Topology, patterns: set[_Pattern]) -> dict[Hop, Stations]:
    """Skip-stop trains: between two shared stops each has stops of its own, but those lie on the other's way."""
    # By their ends, each with its train's stops outwards from those.
    spans: dict[Hop, dict[Stations, tuple[Stations, Stations]]] = defaultdict(dict)
    for _, stops, _ in sorted(patterns):
        forks = [i for i, stop in enumerate(stops) if len(topology.neighbours[stop]) > 2 or i in (0, len(stops) - 1)]
        for first, last in combinations(forks, 2):
            if 1 < last - first <= MAX_INTERLEAVED_HOPS:
                spans[stops[first], stops[last]].setdefault(stops[first : last + 1], (stops[first::-1], stops[last:]))

    def metres(path: Stations) -> float:
        return sum(distance_metres(topology.stations[a], topology.stations[b]) for a, b in pairwise(path))

    chosen: dict[Hop, Stations] = {}
    for (start, end), paths in spans.items():
        for one, other in combinations(paths, 2):
            own = {*one[1:-1]}, {*other[1:-1]}
            beyond = zip(paths[one], paths[other])
            if not set.isdisjoint(*own) or any(_beyond(a, b) == _beyond(b, a) == _Beyond.PART for a, b in beyond):
                continue
            merged = (start, *sorted(set.union(*own), key=lambda station: metres((start, station))), end)
            in_order = all(tuple(stop for stop in merged if stop in path) == path for path in (one, other))
            if in_order and metres(merged) <= MAX_INTERLEAVED_DETOUR * min(metres(one), metres(other)):
                for a, b in (*pairwise(one), *pairwise(other)):
                    if len(path := merged[merged.index(a) : merged.index(b) + 1]) > 2:
                        chosen.setdefault((a, b), path)
    return chosen


def _keeps_to_track(overtaking: _Overtaking) -> bool:
    """A branch or a tunnel of its own shares both ends of the hop too, but not the stops before and after it."""
    if _Beyond.PART in overtaking.beyond:
        return False
    if overtaking.same_line and overtaking.same_way and _Beyond.SLOW_ENDS not in overtaking.beyond:
        return True
    between_shared_stops = set(overtaking.beyond) == {_Beyond.AGREE}
    return overtaking.detour <= (MAX_DETOUR_BETWEEN_SHARED_STOPS if between_shared_stops else MAX_DETOUR)


def _leaves_track_after(overtaking: _Overtaking, certain: set[Hop]) -> bool:
    """An express's first or last hop on the track. A line that stopped everywhere until now has merely branched."""
    shared = (hop in certain or (both and not overtaking.same_line) for hop, both in overtaking.agreed_hops)
    return overtaking.detour <= MAX_DETOUR and any(shared)


def _overtakings(topology: Topology, fasts: set[_Pattern], slows: set[_Pattern]) -> Iterator[_Overtaking]:
    calls: list[dict[_Pattern, list[int]]] = [defaultdict(list) for _ in range(topology.size)]
    for pattern in slows:
        for position, station in enumerate(pattern.stops):
            calls[station][pattern].append(position)

    @cache
    def stopping_between(start: int, end: int) -> list[tuple[_Pattern, int, int]]:
        """The trains that call at both with stops in between, and the positions of those two calls."""
        both = [(slow, calls[start][slow], calls[end][slow]) for slow in calls[start].keys() & calls[end].keys()]
        for slow in _end_to_end(calls[start].keys() - calls[end].keys(), calls[end].keys() - calls[start].keys()):
            both.append((slow, [slow.stops.index(start)], [slow.stops.index(end)]))
        found = []
        for slow, firsts, lasts in both:
            spans = [(last - first, first) for first in firsts for last in lasts]
            hops, first = min((span for span in spans if span[0] > 0), default=(0, 0))
            if hops > 1:
                found.append((slow, first, first + hops))
        return found

    for fast in fasts:
        for i, (start, end) in enumerate(pairwise(fast.stops)):
            if frozenset({topology.stations[start].id, topology.stations[end].id}) in _OWN_TRACK:
                continue
            for slow, first, last in stopping_between(start, end):
                if set(slow.stops[first + 1 : last]).isdisjoint(fast.stops):
                    found = _overtaking(topology, fast, i, slow, first, last)
                    if slow.line != _TWO_SERVICES or found.detour <= MAX_DETOUR_OVER_TWO_SERVICES:
                        yield found


def _end_to_end(firsts: Iterable[_Pattern], seconds: Iterable[_Pattern]) -> Iterator[_Pattern]:
    """Two stopping services as one, where the second starts at the first's terminus and goes on from there."""
    starting = defaultdict(list)
    for second in seconds:
        starting[second.stops[0]].append(second)
    for first in firsts:
        for second in starting.get(first.stops[-1], ()):
            if set(first.stops).isdisjoint(second.stops[1:]):
                yield _Pattern(_TWO_SERVICES, first.stops + second.stops[1:], first.backwards)


def _overtaking(topology: Topology, fast: _Pattern, i: int, slow: _Pattern, first: int, last: int) -> _Overtaking:
    path = slow.stops[first : last + 1]
    # Outwards from each end of the hop: the fast train's stops, and the slow one's.
    ends = [(fast.stops[i::-1], slow.stops[first::-1]), (fast.stops[i + 1 :], slow.stops[last:])]
    beyond = _beyond(*ends[0]), _beyond(*ends[1])
    agreed = [
        ((fast_stops[0], fast_stops[1]), fast_stops[1] == slow_stops[1])
        for (fast_stops, slow_stops), what in zip(ends, beyond)
        if what == _Beyond.AGREE
    ]
    places = [topology.stations[station] for station in path]
    straight = distance_metres(places[0], places[-1])
    detour = sum(distance_metres(*hop) for hop in pairwise(places)) / straight if straight else math.inf
    return _Overtaking(path, fast.line == slow.line, fast.backwards == slow.backwards, detour, beyond, agreed)


def _beyond(fast: Stations, slow: Stations) -> _Beyond:
    if len(fast) == 1:
        return _Beyond.FAST_ENDS
    if len(slow) == 1:
        return _Beyond.SLOW_ENDS
    return _Beyond.AGREE if fast[1] in slow else _Beyond.PART


def _ends(path: Stations) -> Hop:
    return path[0], path[-1]

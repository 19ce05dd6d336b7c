"""Change times within stations, and walks between them."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise, product

from tubeulator.errors import FeedError
from tubeulator.network.geometry import distance_metres, estimated_walk_minutes, pairs_within
from tubeulator.network.gtfs.stops import matching_name
from tubeulator.network.gtfs.transfers import FORBIDDEN, UNTIMED, Pair, Verdicts
from tubeulator.network.schema import Change, Service, Station, Walk

MAX_WALKS = 200_000
_SHORTEST_WALK_MINUTES = 0.1
_LONGEST_WALK_MINUTES = 24 * 60
_METRES_PER_DEGREE = 111_000


def nearby_pairs(stations: Sequence[Station], metres: float, may_be_halves: Collection[str]) -> set[Pair]:
    """Ordered pairs within walking distance.

    It is twice as far for namesakes in `may_be_halves`, which are likely the ends of one long interchange.
    """
    if not metres:
        return set()
    # Counted on a grid first, since listing every pair of a dense crowd would fill the memory.
    cell = metres / _METRES_PER_DEGREE
    crowds = Counter((s.lat // cell, s.lon * math.cos(math.radians(s.lat)) // cell) for s in stations)
    _check_walk_count(sum(size * (size - 1) for size in crowds.values()) // 2)
    keys = {station.id: matching_name(station.name) for station in stations if station.id in may_be_halves}
    pairs = set()
    for i, j in pairs_within(stations, 2 * metres):
        a, b = stations[i], stations[j]
        if distance_metres(a, b) <= metres or (a.id in keys and keys[a.id] == keys.get(b.id)):
            pairs |= {(a.id, b.id), (b.id, a.id)}
    _check_walk_count(len(pairs))
    return pairs


def _check_walk_count(count: int) -> None:
    if count > MAX_WALKS:
        raise FeedError(
            f"The stations are so close that they need more than {MAX_WALKS:,} walks, which is the limit. "
            "Lower --walk-metres, or check stop_lat and stop_lon in stops.txt."
        )


def build_walks(
    stations: Sequence[Station],
    services: Sequence[Service],
    nearby: set[Pair],
    transfers: Mapping[Pair, Verdicts],
) -> tuple[Walk, ...]:
    by_id = {station.id: station for station in stations}
    # A guessed walk beside a ride from one stop to the next would only add clutter.
    guessed = nearby - {hop for service in services for hop in _usable_hops(service)}
    walks = []
    for start, end in sorted(guessed | {pair for pair in transfers if pair[0] != pair[1]}):
        verdicts = set(transfers[start, end].values()) if (start, end) in transfers else {None}
        if times := [verdict for verdict in verdicts if verdict is not None and UNTIMED < verdict < FORBIDDEN]:
            walks.append(Walk(start=start, end=end, minutes=max(min(times), _SHORTEST_WALK_MINUTES)))
        elif UNTIMED in verdicts or (None in verdicts and (start, end) in guessed):
            minutes = estimated_walk_minutes(distance_metres(by_id[start], by_id[end]))
            walks.append(Walk(start=start, end=end, minutes=min(minutes, _LONGEST_WALK_MINUTES), estimated=True))
    return tuple(walks)


def _usable_hops(service: Service) -> list[Pair]:
    hops = enumerate(pairwise(service.stops))
    return [hop for i, hop in hops if i not in service.no_boarding and i + 1 not in service.no_alighting]


def build_changes(
    services: Sequence[Service], walks: Sequence[Walk], transfers: Mapping[Pair, Verdicts]
) -> tuple[Change, ...]:
    changes = []
    for (start, end), verdicts in transfers.items():
        if start == end:
            changes += _changes(end, verdicts, after_walk=False)

    lines_at = defaultdict(set)
    for service in services:
        for stop in service.stops:
            lines_at[stop].add(service.line)
    mentioned = {end for start, end in transfers if start != end}
    on_top: dict[str, Verdicts] = defaultdict(dict)
    for walk in (walk for walk in walks if walk.end in mentioned):
        verdicts = transfers.get((walk.start, walk.end), {})
        for lines in product(lines_at[walk.start], lines_at[walk.end]):
            verdict, extra = verdicts.get(lines), None
            if verdict is not None and verdict != UNTIMED:
                # A published time covers the whole change, so only what exceeds the walk is left to pay.
                extra = round(max(verdict - walk.minutes, 0), 1)
            # A rule cannot say where the walk began: if two walks link the same lines, the lower one holds.
            known = [value for value in (extra, on_top[walk.end].get(lines)) if value is not None]
            on_top[walk.end][lines] = min(known, default=None)
    for station, verdicts in sorted(on_top.items()):
        changes += _changes(station, verdicts, after_walk=True)
    return tuple(changes)


def _changes(station: str, verdicts: Verdicts, after_walk: bool) -> list[Change]:
    """One rule for the whole station where all pairs of lines agree, or else one for each pair."""
    rules: list[tuple[tuple[str | None, str | None], float | None]] = [*sorted(verdicts.items())]
    if len(set(verdicts.values())) == 1:
        rules = [((None, None), rules[0][1])]
    return [
        Change(
            station=station,
            from_line=from_line,
            to_line=to_line,
            minutes=None if verdict == FORBIDDEN else verdict,
            after_walk=after_walk,
        )
        for (from_line, to_line), verdict in rules
        if verdict not in (None, UNTIMED)
    ]

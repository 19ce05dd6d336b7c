"""Change times within stations, and walks between them."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise, product, repeat

import networkx as nx

from tubeulator.errors import FeedError
from tubeulator.network.geometry import distance_metres, estimated_walk_minutes
from tubeulator.network.gtfs.options import DEFAULT_WALK_METRES
from tubeulator.network.gtfs.positions import Platforms
from tubeulator.network.gtfs.stops import matching_name
from tubeulator.network.gtfs.transfers import FORBIDDEN, UNTIMED, Directed, Pair, Verdicts
from tubeulator.network.schema import DEFAULT_CHANGE_MINUTES, Change, Service, Station, Walk

MAX_WALKS = 200_000
STRETCH = 1.5  # how much further than --walk-metres a walk may go to spare an absurd ride
_SHORTEST_WALK_MINUTES = 0.1
_LONGEST_WALK_MINUTES = 24 * 60
_METRES_PER_DEGREE = 111_000


def nearby_pairs(
    stations: Sequence[Station], metres: float, may_be_halves: Collection[str], platforms: Platforms | None = None
) -> set[Pair]:
    """Ordered pairs whose nearest platforms are within walking distance.

    It is twice as far for namesakes in `may_be_halves`, which are likely the ends of one long interchange.
    """
    if not metres:
        return set()
    platforms = platforms or Platforms.at_centres(stations)
    stations = [station for station in stations if platforms.points[station.id]]
    # Counted on a grid first, since listing every pair of a dense crowd would fill the memory.
    cell = metres / _METRES_PER_DEGREE
    crowds = Counter((s.lat // cell, s.lon * math.cos(math.radians(s.lat)) // cell) for s in stations)
    _check_walk_count(sum(size * (size - 1) for size in crowds.values()) // 2)
    keys = {station.id: matching_name(station.name) for station in stations if station.id in may_be_halves}
    pairs = set()
    for (a, b), distance in platforms.within(2 * metres).items():
        if distance <= metres or (a in keys and keys[a] == keys.get(b)):
            pairs |= {(a, b), (b, a)}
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
    platforms: Platforms | None = None,
) -> tuple[Walk, ...]:
    platforms = platforms or Platforms.at_centres(stations)
    by_id = {station.id: station for station in stations}
    # A guessed walk beside a ride from one stop to the next would only add clutter.
    guessed = nearby - {hop for service in services for hop in _usable_hops(service)}
    walks = []
    for start, end in sorted(guessed | {pair for pair in transfers if pair[0] != pair[1]}):
        verdicts = set(transfers[start, end].values()) if (start, end) in transfers else {None}
        if times := [verdict for verdict in verdicts if verdict is not None and UNTIMED < verdict < FORBIDDEN]:
            walks.append(Walk(start=start, end=end, minutes=max(min(times), _SHORTEST_WALK_MINUTES)))
        elif UNTIMED in verdicts or (None in verdicts and (start, end) in guessed):
            if (metres := platforms.metres(start, end)) == math.inf:
                metres = min(distance_metres(by_id[start], by_id[end]), DEFAULT_WALK_METRES)  # a position is a guess
            minutes = estimated_walk_minutes(metres)
            walks.append(Walk(start=start, end=end, minutes=min(minutes, _LONGEST_WALK_MINUTES), estimated=True))
    return tuple(walks)


def add_long_interchanges(
    stations: Sequence[Station],
    services: Sequence[Service],
    walks: Sequence[Walk],
    metres: float,
    ruled: Collection[Pair],
    platforms: Platforms | None = None,
) -> tuple[Walk, ...]:
    """Walks a little beyond `metres`, shortest first, where riding round takes twice as long and ten minutes more."""
    graph, added = nx.Graph(), list[Walk]()
    hops = [(*hop, minutes) for service in services for hop, minutes in zip(pairwise(service.stops), service.minutes)]
    graph.add_weighted_edges_from(
        sorted([*hops, *((w.start, w.end, w.minutes) for w in walks)], key=lambda hop: -hop[2])
    )
    pairs = (platforms or Platforms.at_centres(stations)).within(STRETCH * metres)
    for distance, (a, b) in sorted(zip(pairs.values(), pairs)):
        if distance <= metres or (a, b) in ruled or (b, a) in ruled or a not in graph or b not in graph:
            continue
        minutes = estimated_walk_minutes(distance)
        if not graph.has_edge(a, b) and b not in nx.single_source_dijkstra_path_length(
            graph, a, max(2 * minutes, minutes + 10)
        ):
            graph.add_edge(a, b, weight=minutes)
            added += (Walk(start=start, end=end, minutes=minutes, estimated=True) for start, end in ((a, b), (b, a)))
    return tuple(sorted([*walks, *added], key=lambda walk: (walk.start, walk.end)))


def _usable_hops(service: Service) -> list[Pair]:
    hops = enumerate(pairwise(service.stops))
    return [hop for i, hop in hops if i not in service.no_boarding and i + 1 not in service.no_alighting]


def build_changes(
    services: Sequence[Service],
    walks: Sequence[Walk],
    transfers: Mapping[Pair, Verdicts],
    quicker: Mapping[Directed, float] | None = None,
) -> tuple[Change, ...]:
    changes, least = [], _slight_savings(services)
    for (start, end), verdicts in transfers.items():
        if start == end:
            floored = {
                lines: v if v is None or v == UNTIMED else max(v, least[lines][end]) for lines, v in verdicts.items()
            }
            changes += _changes(end, floored, after_walk=False)
    for (station, lines, directions), minutes in sorted((quicker or {}).items()):
        minutes = max(minutes, least[lines][station])
        changes.append(
            Change(station=station, from_line=lines[0], to_line=lines[1], minutes=minutes, directions=directions)
        )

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


def _slight_savings(services: Sequence[Service]) -> dict[Pair, dict[str, float]]:
    """By pair of lines and station: the most that a change gains on track that they share, and by skipping a stand.

    Lines on the same rails differ by seconds a hop. A change must cost no less, or routes would hop between them.
    """
    running: dict[Pair, dict[str, tuple[float, float]]] = defaultdict(dict)  # hop -> line -> its stand, and its time
    for service in services:
        for hop, minutes, stand in zip(pairwise(service.stops), service.minutes, service.stands or repeat(0)):
            running[hop][service.line] = max((stand, minutes), running[hop].get(service.line, (0, 0)))
    parts: dict[str, dict[str, dict[Pair, float]]] = defaultdict(lambda: {"before": {}, "after": {}})  # by station
    for service, side in product(services, ("after", "before")):  # leaving this train early, or joining it late
        hops, gained = list(pairwise(service.stops)), dict[str, float]()
        for hop in hops[::-1] if side == "after" else hops:
            (stand, minutes), beyond, gained = running[hop][service.line], gained, {}
            for line in running[hop].keys() - {service.line}:
                slower, stands_longer = minutes - running[hop][line][1], stand - running[hop][line][0]
                if side == "after":
                    gain, key = slower + max(beyond.get(line, 0), 0), ((service.line, line), hop[0])
                    gained[line] = gain + stands_longer
                else:
                    gain, key = (
                        slower + (max(beyond[line] + stands_longer, 0) if line in beyond else 0),
                        ((line, service.line), hop[1]),
                    )
                    gained[line] = gain
                known = parts[key[1]][side]
                known[key[0]] = max(known.get(key[0], 0), gain)
    longest_stand: dict[str, float] = defaultdict(float)
    for hop, by_line in running.items():
        longest_stand[hop[0]] = max(longest_stand[hop[0]], *(stand for stand, _ in by_line.values()))
    savings: dict[Pair, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for station, gains in parts.items():
        lines = {line for pair in [*gains["before"], *gains["after"]] for line in pair}
        for first, through, second in product(lines, repeat=3):
            pairs = (first, through), (through, second)
            if all(a == b or (a, b) in gains[side] for (a, b), side in zip(pairs, ("before", "after"))):
                gain = gains["before"].get(pairs[0], 0) + gains["after"].get(pairs[1], 0) + longest_stand[station]
                least = savings[first, second]
                least[station] = max(least[station], min(round(gain, 1), DEFAULT_CHANGE_MINUTES))
    return savings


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

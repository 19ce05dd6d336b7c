"""Merging routes into lines."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations, cycle

import networkx as nx
from rapidfuzz import fuzz

from tubeulator.network.gtfs.labels import unique_names
from tubeulator.network.gtfs.report import ImportReport, examples
from tubeulator.network.gtfs.routes import FeedRoute
from tubeulator.network.schema import WALK, Line
from tubeulator.text.wording import counted

Hops = set[tuple[str, str]]

_DIRECTION = re.compile(
    r"(?<=\w)[\s_/(-]+([NSEW]B?|(north|south|east|west)(bound)?|(in|out)(bound)?|up|down)\)?$", re.IGNORECASE
)
_SPARE_COLOURS = ("#1F77B4", "#D62728", "#2CA02C", "#FF7F0E", "#9467BD", "#8C564B", "#E377C2", "#17BECF")


def merge_routes(
    routes: Mapping[str, FeedRoute], hops: Mapping[str, Hops], report: ImportReport
) -> tuple[dict[str, Line], dict[str, str]]:
    """The line of every route that has hops, and each line's name before it was made unique."""
    alike = defaultdict(list)
    for route in (routes[key] for key in sorted(hops)):
        alike[route.agency, route.type, route.colour, _words(route.name) or route.name].append(route)
    graph = nx.Graph()
    graph.add_nodes_from(hops)
    for group in alike.values():
        for i, route in enumerate(group):
            graph.add_edges_from((route.id, other.id) for other in group[:i] if _one_line(route, other, hops))
    graph.add_edges_from(_reverses([sorted(ids) for ids in nx.connected_components(graph)], routes, hops))
    members = {min(ids): [routes[key] for key in sorted(ids)] for ids in nx.connected_components(graph)}

    plain_names = {key: _shared_name(group) for key, group in members.items()}
    qualifiers = [lambda key: routes[key].long_name, lambda key: routes[key].agency]
    names = unique_names(plain_names, qualifiers, reserved=[WALK])
    resting = _resting_routes(routes, members)
    spare_colours = cycle(_SPARE_COLOURS)
    line_of: dict[str, Line] = {}
    for key in sorted(members):
        line = Line(
            id=key,
            name=names[key],
            colour=next(filter(None, (route.colour for route in members[key])), None) or next(spare_colours),
            aliases=_aliases([*members[key], *resting[key]], plain_names[key], besides={key, names[key]}),
        )
        line_of |= {route.id: line for route in members[key]}

    if merged := [key for key, group in members.items() if len(group) > 1]:
        count = sum(len(members[key]) for key in merged)
        report.merged.append(
            f"Merged {count:,} routes into {counted(len(merged), 'line')}: "
            f"{examples((names[key] for key in merged), 8)}."
        )
    if idle := [route.id for route in routes.values() if route.id not in hops]:
        report.dropped.append(
            f"Dropped {counted(len(idle), 'route')} with no trip that day (route_id {examples(idle)})."
        )
    return line_of, plain_names


def _aliases(group: Sequence[FeedRoute], plain_name: str, besides: set[str]) -> tuple[str, ...]:
    names = {name for route in group for name in (route.id, route.name, route.short_name, route.long_name)}
    return tuple(sorted({plain_name, *names} - {"", *besides}))


def _resting_routes(
    routes: Mapping[str, FeedRoute], members: Mapping[str, Sequence[FeedRoute]]
) -> dict[str, list[FeedRoute]]:
    """By line: the routes with no trip that day, such as its weekend's, that have its name and no other line's."""
    lines = defaultdict(set)
    for key, group in members.items():
        for route in group:
            lines[route.agency, route.type, route.name].add(key)
    resting = defaultdict(list)
    running = {route.id for group in members.values() for route in group}
    for route in routes.values():
        if route.id not in running and len(named := lines[route.agency, route.type, route.name]) == 1:
            resting[min(named)].append(route)
    return resting


def _one_line(a: FeedRoute, b: FeedRoute, hops: Mapping[str, Hops]) -> bool:
    """Routes named alike are one line if they share track, in opposite directions unless named the same."""
    along = len(hops[a.id] & hops[b.id])
    against = sum((end, start) in hops[b.id] for start, end in hops[a.id])
    enough = min(len(hops[a.id]), len(hops[b.id])) / 2
    if a.name == b.name:
        return max(along, against) >= enough
    return against >= enough and against > 2 * along


def _reverses(
    groups: Sequence[list[str]], routes: Mapping[str, FeedRoute], hops: Mapping[str, Hops]
) -> list[tuple[str, str]]:
    """Pairs of one-way lines that are each other's reverse, whatever their names. The closest match is taken first."""
    tracks = {group[0]: set().union(*(hops[key] for key in group)) for group in groups}
    backwards = {key: {hop[::-1] for hop in track} for key, track in tracks.items()}
    one_way = sorted(key for key, track in tracks.items() if 2 * len(track & backwards[key]) < len(track))
    matches = []
    for a, b in combinations((routes[key] for key in one_way), 2):
        if (a.agency, a.type) == (b.agency, b.type) and (shared := len(tracks[a.id] & backwards[b.id])):
            likeness = shared / len(tracks[a.id] | backwards[b.id])
            alike = fuzz.ratio(a.name, b.name)
            # One hop is too little to tell a route's way back from a stranger's way out.
            if (shared > 1 or alike > 60) and likeness >= (
                0.9 if a.colour and b.colour and a.colour != b.colour else 0.6
            ):
                matches.append((-likeness, -alike, a.id, b.id))
    pairs: list[tuple[str, str]] = []
    for *_, first, second in sorted(matches):
        if not any(first in pair or second in pair for pair in pairs):
            pairs.append((first, second))
    return pairs


def _words(name: str) -> tuple[str, ...]:
    """Sorted, which matches "Docks - Zoo" with "Zoo - Docks"."""
    return tuple(sorted(re.findall(r"\w+", _DIRECTION.sub("", name).casefold())))


def _shared_name(group: Sequence[FeedRoute]) -> str:
    names = list(dict.fromkeys(route.name for route in group))
    if len(names) > 1 and len(set(map(_words, names))) == 1:
        return _DIRECTION.sub("", names[0])
    shortest = min(names, key=len)
    return shortest if all(re.match(rf"{re.escape(shortest)}(?!\d)", name) for name in names) else " / ".join(names[:2])

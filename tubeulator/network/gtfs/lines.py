"""Merging routes into lines."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import cycle

import networkx as nx

from tubeulator.network.gtfs.labels import unique_names
from tubeulator.network.gtfs.report import ImportReport, counted, examples
from tubeulator.network.gtfs.routes import FeedRoute
from tubeulator.network.schema import WALK, Line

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
        # Sorted words match "Docks - Zoo" with "Zoo - Docks".
        words = tuple(sorted(re.findall(r"\w+", _DIRECTION.sub("", route.name).casefold())))
        alike[route.agency, route.type, route.colour, words or route.name].append(route)
    graph = nx.Graph()
    graph.add_nodes_from(hops)
    for group in alike.values():
        for i, route in enumerate(group):
            graph.add_edges_from((route.id, other.id) for other in group[:i] if _one_line(route, other, hops))
    members = {min(ids): [routes[key] for key in sorted(ids)] for ids in nx.connected_components(graph)}

    plain_names = {key: _shared_name(group) for key, group in members.items()}
    qualifiers = [lambda key: routes[key].long_name, lambda key: routes[key].agency]
    names = unique_names(plain_names, qualifiers, reserved=[WALK])
    spare_colours = cycle(_SPARE_COLOURS)
    line_of: dict[str, Line] = {}
    for key in sorted(members):
        line = Line(id=key, name=names[key], colour=routes[key].colour or next(spare_colours))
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


def _one_line(a: FeedRoute, b: FeedRoute, hops: Mapping[str, Hops]) -> bool:
    """Routes named alike are one line if they share track, in opposite directions unless named the same."""
    along = len(hops[a.id] & hops[b.id])
    against = sum((end, start) in hops[b.id] for start, end in hops[a.id])
    enough = min(len(hops[a.id]), len(hops[b.id])) / 2
    if a.name == b.name:
        return max(along, against) >= enough
    return against >= enough and against > 2 * along


def _shared_name(group: Sequence[FeedRoute]) -> str:
    name = group[0].name
    return name if all(route.name == name for route in group) else _DIRECTION.sub("", name)

"""Change times and walks, from TfL's published interchange figures."""

import re
from collections.abc import Iterable
from itertools import combinations, product

from tubeulator.network.geometry import SHORT_WALK_METRES, distance_metres, estimated_walk_minutes, pairs_within
from tubeulator.network.names import name_key
from tubeulator.network.schema import Change, Line, Station, Walk
from tubeulator.network.tfl.stations import OVERGROUND_LINES, TUBE_LINES

TUBE_WALKS = (
    ("Bank", "Monument"),
    ("Hammersmith (District & Piccadilly)", "Hammersmith (H&C)"),
    ("Paddington", "Paddington (H&C)"),
    ("White City", "Wood Lane"),
)
RAIL_WALKS = (
    ("Canary Wharf", "Heron Quays"),
    ("Euston", "Euston Square"),
    ("Liverpool Street", "Moorgate"),  # the two ends of the Elizabeth line's platforms
    # TfL's out-of-station interchanges that are too long for `short_walks`
    ("Aldgate", "Tower Gateway"),
    ("Archway", "Upper Holloway"),
    ("Finchley Road", "Finchley Road & Frognal"),
    ("Hanger Lane", "Park Royal"),
    ("Ickenham", "West Ruislip"),
    ("Kentish Town", "Kentish Town West"),
    ("Lancaster Gate", "Paddington"),
    ("Leytonstone", "Leytonstone High Road"),
    ("New Cross", "New Cross Gate"),
)
# Our own estimates. Euston's stations' positions lie much further apart than their entrances, so distance gives 8.5.
_ESTIMATED_MINUTES = {frozenset({"Euston", "Euston Square"}): 5.0, frozenset({"Liverpool Street", "Moorgate"}): 6.0}

_REMARK = re.compile(r",.*| \(including.*| London Underground$")
_TYPED_NAMES = {"Heathrow Terminals 123": "Heathrow Terminals 2 & 3"}
_NEIGHBOUR = re.compile(r"Interchange with (.+) DLR")
# The figures are older than the Overground's line names.
_OVERGROUND_ROUTES = {"(Watford)": "lioness", "(North/West London Lines)": "mildmay"}


def short_walks(stations: list[Station], lines_at: dict[str, set[str]]) -> list[tuple[str, str]]:
    """Names of nearby stations that no line joins."""
    near = [(stations[i], stations[j]) for i, j in pairs_within(stations, SHORT_WALK_METRES)]
    return [(a.name, b.name) for a, b in near if not lines_at[a.id] & lines_at[b.id]]


def read_interchanges(
    rows: Iterable[dict[str, str]],
    stations: list[Station],
    lines: tuple[Line, ...],
    lines_at: dict[str, set[str]],
    walk_names: Iterable[tuple[str, str]],
) -> tuple[list[Change], list[Walk]]:
    by_key = {name_key(station.name): station for station in stations}
    walk_ends = {(by_key[name_key(a)], by_key[name_key(b)]) for a, b in walk_names}
    walk_ends |= {(b, a) for a, b in walk_ends}

    # (station left, line left, station boarded, line boarded) -> minutes for the whole change
    published: dict[tuple[Station, str, Station, str], float] = {}
    for row in rows:
        here = _station(row["station"], by_key)
        if here is None:  # on a line that this network leaves out
            continue
        if (named := _NEIGHBOUR.fullmatch(row["from_line"])) and (dlr := by_key.get(name_key(named[1]))):
            for line in sorted(lines_at[here.id] & {line.id for line in TUBE_LINES}):
                published[here, line, dlr, "dlr"] = published[dlr, "dlr", here, line] = float(row["minutes"])
            continue
        nearby = [by_key[name_key(name)] for ends in TUBE_WALKS if here.name in ends for name in ends]
        for first, second in _line_pairs(row, lines, lines_at[here.id]):
            if first not in lines_at[here.id]:
                first, second = second, first
            if first not in lines_at[here.id]:
                continue
            for there in [here] if second in lines_at[here.id] else nearby:
                if second in lines_at[there.id]:
                    published.setdefault((here, first, there, second), float(row["minutes"]))
                    published.setdefault((there, second, here, first), float(row["minutes"]))

    changes = [
        Change(station=here.id, from_line=first, to_line=second, minutes=minutes)
        for (here, first, there, second), minutes in published.items()
        if here == there
    ]
    walks = []
    for start, end in sorted(walk_ends, key=lambda ends: (ends[0].id, ends[1].id)):
        figures = {(key[1], key[3]): value for key, value in published.items() if (key[0], key[2]) == (start, end)}
        by_distance = estimated_walk_minutes(distance_metres(start, end))
        minutes = min(figures.values(), default=_ESTIMATED_MINUTES.get(frozenset({start.name, end.name}), by_distance))
        walks.append(Walk(start=start.id, end=end.id, minutes=minutes, estimated=not figures))
        # A published figure covers the whole change, so only what exceeds the walk is added.
        changes += [
            Change(station=end.id, from_line=first, to_line=second, minutes=total - minutes, after_walk=True)
            for (first, second), total in figures.items()
        ]
    changes.sort(key=lambda change: (change.station, change.after_walk, change.from_line, change.to_line))
    return changes, walks


def _station(typed: str, by_key: dict[str, Station]) -> Station | None:
    name = _REMARK.sub("", typed)
    return by_key.get(name_key(_TYPED_NAMES.get(name, name).removesuffix(" lines")))


def _lines_named(text: str, lines: tuple[Line, ...]) -> list[str]:
    if routes := [line for words, line in _OVERGROUND_ROUTES.items() if words in text]:
        return [line.id for line in lines if line.id in routes]
    overground = "Overground" in text
    return [line.id for line in lines if line.name in text or (overground and line in OVERGROUND_LINES)]


def _line_pairs(row: dict[str, str], lines: tuple[Line, ...], present: set[str]) -> list[tuple[str, str]]:
    named = _lines_named(row["from_line"], lines)
    if row["to_line"]:
        return list(product(named, _lines_named(row["to_line"], lines)))
    if "branches" in row["from_line"] or "trains terminating" in row["from_line"]:
        return [(line, line) for line in named or sorted(present)]
    if row["from_line"].startswith("Interchange with"):  # a neighbouring station's line
        return list(product(sorted(present - set(named)), named))
    return list(combinations(named, 2))

"""London's trains by the hour, and those that the timetables leave out, from TfL's NUMBAT (docs/networks.md).

Its figure for one link may be a mean over tracks, and so too low. A level is therefore taken only from links that are
sound, and only to raise ours. The shape of the day is that of a whole branch, one way.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise, product
from pathlib import Path
from typing import NamedTuple

import networkx as nx
import numpy as np
import pandas as pd

from tubeulator.network.clock import DAYTIME_HOURS, HOURS
from tubeulator.network.names import StationFinder
from tubeulator.network.patterns import trains_by_hop, with_trains
from tubeulator.network.schema import Line, Network, Service
from tubeulator.network.services import hourly_records

Hop = tuple[str, str]
Passing = Mapping[Hop, np.ndarray]  # [hours]: the trains that leave on each hop

UNDERCOUNTED = 1.1  # the least by which most of a line's links must exceed ours, for it to be corrected
HALVED = 0.8  # a link with under this share of our trains is a mean over two tracks
FEW_TRAINS = 2  # an hour. A thinner branch has no shape of its own
MIDDAY = range(11, 16)
NIGHT = range(1, 5)  # the hours in which there is no demand, and the Night Tube is left out


class Counted(NamedTuple):
    """One link of the table, with its lines together."""

    lines: frozenset[str]  # by name
    is_averaged: bool
    trains: np.ndarray  # [hours]


def with_hours(network: Network, folder: Path, timetabled: Mapping[str, Passing]) -> Network:
    """`timetabled` has each line's trains on a Saturday, as far as its timetables list them."""
    counted = _read_trains(folder / "trains_2018_friday.csv.gz", network)
    by_line = {line: trains_by_hop(s for s in network.services if s.line == line.id) for line in network.lines}
    factors = {line.id: _corrections(line, by_line, counted) for line in network.lines if by_line[line]}
    services = [_corrected(service, factors.get(service.line, {})) for service in network.services]
    weekday: dict[tuple[str, str, str], np.ndarray] = {}
    saturday: dict[tuple[str, str, str], np.ndarray] = {}
    for line, listed in timetabled.items():
        own = _weekday(trains_by_hop(service for service in services if service.line == line), counted)
        weekday |= {(line, *hop): trains for hop, trains in own.items()}
        saturday |= {(line, *hop): trains for hop, trains in _saturday(own, listed).items()}
    hourly = hourly_records(services, "weekday", weekday) + hourly_records(services, "saturday", saturday)
    lines = _with_capacities(network.lines, folder / "train_capacity.csv")
    return network.model_copy(update={"services": tuple(services), "hourly_trains": hourly, "lines": lines})


def _read_trains(path: Path, network: Network) -> dict[Hop, Counted]:
    table, finder = pd.read_csv(path), StationFinder(network.stations)
    ids = {name: [network.stations[s].id for s in finder.meaning(name)] for name in {*table["from"], *table["to"]}}
    counted: dict[Hop, Counted] = {}
    for (start, end), rows in table.groupby(["from", "to"]):
        trains = np.bincount(rows["hours"].str[:2].astype(int), rows["trains"], HOURS)
        lines = frozenset(rows["lines"].iloc[0].replace(" / ", " + ").split(" + "))
        counted |= dict.fromkeys(product(ids[start], ids[end]), Counted(lines, rows["averaged"].any(), trains))
    return counted


def _corrections(
    line: Line, by_line: Mapping[Line, Mapping[Hop, float]], counted: Mapping[Hop, Counted]
) -> dict[Hop, float]:
    """The factor on each hop's trains. A hop that is not sound takes that of the nearest like it that is."""
    own, sound = by_line[line], {}
    for hop, trains in own.items():
        ways = [counted[way] for way in (hop, hop[::-1]) if way in counted]
        others = {each.name: by_hop[hop] for each, by_hop in by_line.items() if hop in by_hop and each != line}
        if ways and all(not way.is_averaged and way.lines <= {line.name, *others} for way in ways):
            level = round(max(way.trains[DAYTIME_HOURS].mean() for way in ways) - sum(others.values()))
            if level > HALVED * trains:
                sound[hop] = max(1, level / trains)
    if not sound or np.median(list(sound.values())) < UNDERCOUNTED:
        return {}
    apart = dict(nx.all_pairs_shortest_path_length(nx.Graph(list(own))))

    def likest(hop: Hop) -> Hop:
        def unlikeness(other: Hop) -> tuple[bool, int]:
            return not HALVED < own[other] / own[hop] < 1 / HALVED, sum(apart[a][b] for a, b in product(hop, other))

        return hop if hop in sound else min(sorted(sound, key=sorted), key=unlikeness)

    return {hop: round(sound[likest(hop)], 2) for hop in own}


def _corrected(service: Service, factors: Mapping[Hop, float]) -> Service:
    by_hop = zip(pairwise(service.stops), service.trains_per_hour)
    return with_trains(service, [trains * factors[hop] for hop, trains in by_hop]) if factors else service


def _weekday(daytime: Mapping[Hop, float], counted: Mapping[Hop, Counted]) -> dict[Hop, np.ndarray]:
    """[hours] for each of a line's hops."""

    def shape(hops: Iterable[Hop]) -> np.ndarray | None:
        known = np.array([counted[hop].trains for hop in hops if hop in counted]).reshape(-1, HOURS)
        usual = known[:, DAYTIME_HOURS].mean() if len(known) else 0
        return known.mean(axis=0) / usual if usual > FEW_TRAINS else None

    whole, shapes = shape(daytime), {}
    for branch in _branches(list(daytime)):
        shared = whole if (own := shape(branch)) is None else own
        for hop in branch:
            shapes[hop] = np.array(shared)
            if (own := shape([hop])) is not None:  # the first trains pass one end of a branch long before the other
                shapes[hop][NIGHT.stop] = max(shapes[hop][NIGHT.stop], own[NIGHT.stop])
    return {hop: _whole(daytime[hop] * shapes[hop]) for hop in daytime}


def _saturday(weekday: Mapping[Hop, np.ndarray], listed: Passing) -> dict[Hop, np.ndarray]:
    """Its timetables miss trains too, so they give only the line's shape. The middle of the day is a weekday's."""
    total = sum(listed.values(), np.zeros(HOURS))
    shape = total / max(1, total[MIDDAY].mean())
    levels = {hop: trains[MIDDAY].mean() for hop, trains in weekday.items()}
    return {
        hop: _whole(listed[hop] if level < FEW_TRAINS and hop in listed else level * shape)
        for hop, level in levels.items()
    }


def _whole(trains: np.ndarray) -> np.ndarray:
    """Journeys are timed at their middle, so a hop that runs at all needs a train in the first and last hours too."""
    rounded = np.maximum(trains.round(), min(1, round(trains[DAYTIME_HOURS].mean(), 1)))
    rounded[NIGHT] = 0
    return rounded


def _branches(hops: Sequence[Hop]) -> list[list[Hop]]:
    """The runs of hops, one way, between a line's junctions and ends."""
    track, runs, leaving = nx.Graph(hops), nx.utils.UnionFind(hops), defaultdict(list)
    for start, end in hops:
        leaving[start].append(end)
    for start, end in hops:
        if track.degree[end] == 2:
            runs.union((start, end), *((end, onward) for onward in leaving[end] if onward != start))
    return list(map(sorted, runs.to_sets()))


def _with_capacities(lines: Sequence[Line], path: Path) -> tuple[Line, ...]:
    rows = {row["line"]: row for row in pd.read_csv(path).to_dict("records")}
    return tuple(
        line.model_copy(update={"seats": row["seats"], "standing": row["standing_at_4"]})
        if (row := rows.get(line.name))
        else line
        for line in lines
    )

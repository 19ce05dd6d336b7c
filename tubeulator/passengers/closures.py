"""The closures that would cost passengers most."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

import networkx as nx
import pandas as pd

from tubeulator.network.clock import WHOLE_WEEKDAY, When
from tubeulator.passengers.assignment import ChosenLoads, FastestLoads
from tubeulator.passengers.choice import RouteChoice
from tubeulator.passengers.counts import sections
from tubeulator.passengers.demand import Demand
from tubeulator.passengers.hourly import HourlyLoads
from tubeulator.passengers.hourly_comparison import compare
from tubeulator.passengers.loads import Loads
from tubeulator.passengers.new_stations import on_parent
from tubeulator.progress import Progress, unreported
from tubeulator.routing.automaton import Automaton, parent_automaton
from tubeulator.routing.disruptions import Disruptions, Kind, combined, stoppage
from tubeulator.routing.track import Piece, track_of

CUT_OFF_MINUTES = 30  # an assumption: what a journey with no route costs, so that closures can be put in one order
COLUMNS = ["from", "to", "passengers", "slowed", "cut_off", "extra_minutes", "cost"]


def rank_closures(
    router: RouteChoice | Automaton,
    demand: Demand,
    disruptions: Disruptions = (),
    progress: Progress = unreported,
    when: When = WHOLE_WEEKDAY,
) -> pd.DataFrame:
    """Closures on top of `disruptions`, costliest first. An automaton puts everyone on the fastest route.

    Each section between junctions is closed at its busiest stretch. Columns are `from` and `to` (ids), the
    `passengers` there both ways, three figures of its impact, and `cost`: the extra minutes, with `CUT_OFF_MINUTES`
    for each journey cut off. On a proposal, `suspended` names the line of new track that lies beside old.
    """
    topology, loads_under = demand.topology, _sender(router, demand, when)
    before = loads_under(disruptions)
    stretches = _busiest_stretches(before)
    rows = []
    for done, (piece, passengers) in enumerate(stretches):
        progress(done, len(stretches))
        shut = stoppage(topology, piece.owner, piece.ends)
        figures = compare(loads_under(combined([*disruptions, shut])), before).impact
        cost = figures["extra_minutes"] + CUT_OFF_MINUTES * figures["cut_off"]
        start, end = (topology.stations[station].id for station in piece.ends)
        line = topology.line_names[shut.line] if shut.kind == Kind.SUSPENDED else ""
        rows.append({"from": start, "to": end, "passengers": passengers, **figures, "cost": cost, "suspended": line})
    progress(len(rows) or 1, len(rows) or 1)
    table = pd.DataFrame(rows, columns=[*COLUMNS, *(["suspended"] if topology.own_track else [])])
    return table.sort_values("cost", ascending=False, kind="stable", ignore_index=True)


def _sender(router: RouteChoice | Automaton, demand: Demand, when: When) -> Callable[[Disruptions], Loads]:
    if not isinstance(router, RouteChoice):
        fastest = partial(FastestLoads, router)
        return (
            partial(fastest, demand) if when == WHOLE_WEEKDAY else partial(HourlyLoads, router, fastest, demand, when)
        )
    if when == WHOLE_WEEKDAY:
        return partial(ChosenLoads, router, demand)
    parent = parent_automaton(router.automaton) if demand.topology.parent else router.automaton
    usual = HourlyLoads(parent, RouteChoice(parent, router.preferences), on_parent(demand), when)
    return partial(HourlyLoads, router.automaton, router, demand, when, usual=usual)


def _busiest_stretches(loads: Loads) -> list[tuple[Piece, float]]:
    """One for each section, with its passengers both ways, those on non-stop trains too."""
    topology, track = loads.topology, track_of(loads.topology)
    passengers = dict.fromkeys(sorted(track.users), 0.0)
    for line, hop, load in zip(loads.links.line.tolist(), loads.links.hop.tolist(), loads.passengers.tolist()):
        for piece in track.pieces.get((line, topology.hops[hop]), ()):
            passengers[piece] += load
    # Each piece has a point half way along, so that two between the same stations are two sections.
    middles = dict(enumerate(passengers, topology.size))
    graph = nx.Graph((end, middle) for middle, piece in middles.items() for end in piece.ends)
    owned: dict[tuple[int, int], list[Piece]] = defaultdict(list)  # new track is a section of its own
    for number, section in enumerate(sections(graph)):
        for _, middle in section:
            owned[number, middles[middle].owner].append(middles[middle])
    busiest = (max(pieces, key=passengers.__getitem__) for pieces in owned.values())
    return [(piece, passengers[piece]) for piece in busiest if passengers[piece] > 0]

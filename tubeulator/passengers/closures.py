"""The closures that would cost passengers most."""

from itertools import pairwise

import networkx as nx
import pandas as pd

from tubeulator.network.topology import Hop
from tubeulator.passengers.assignment import ChosenLoads, FastestLoads
from tubeulator.passengers.choice import RouteChoice
from tubeulator.passengers.comparison import Comparison
from tubeulator.passengers.counts import sections
from tubeulator.passengers.demand import Demand
from tubeulator.passengers.loads import Loads, links_of
from tubeulator.progress import Progress, unreported
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.disruptions import Disruptions, closure, combined
from tubeulator.routing.track import stopping_path

CUT_OFF_MINUTES = 30  # an assumption: what a journey with no route costs, so that closures can be put in one order
COLUMNS = ["from", "to", "passengers", "slowed", "cut_off", "extra_minutes", "cost"]


def rank_closures(
    router: RouteChoice | Automaton,
    demand: Demand,
    disruptions: Disruptions = (),
    progress: Progress = unreported,
) -> pd.DataFrame:
    """Closures on top of `disruptions`, costliest first. An automaton puts everyone on the fastest route.

    Each section between junctions is closed at its busiest stretch. Columns are `from` and `to` (ids), the
    `passengers` there both ways, three figures of its impact, and `cost`: the extra minutes, with `CUT_OFF_MINUTES`
    for each journey cut off.
    """
    topology = demand.topology

    def loads_under(every: Disruptions) -> Loads:
        if isinstance(router, RouteChoice):
            return ChosenLoads(router, demand, every)
        return FastestLoads(router, demand, every)

    before = loads_under(disruptions)
    passengers = track_loads(before)
    busiest = (max(section, key=passengers.__getitem__) for section in sections(nx.Graph(list(passengers))))
    stretches = [stretch for stretch in busiest if passengers[stretch] > 0]
    rows = []
    for done, stretch in enumerate(stretches):
        progress(done, len(stretches))
        figures = Comparison(loads_under(combined([*disruptions, closure(topology, *stretch)])), before).impact
        cost = figures["extra_minutes"] + CUT_OFF_MINUTES * figures["cut_off"]
        start, end = (topology.stations[station].id for station in stretch)
        rows.append({"from": start, "to": end, "passengers": passengers[stretch], **figures, "cost": cost})
    progress(len(rows) or 1, len(rows) or 1)
    return pd.DataFrame(rows, columns=COLUMNS).sort_values("cost", ascending=False, kind="stable", ignore_index=True)


def track_loads(loads: Loads) -> dict[Hop, float]:
    """Passengers both ways on each piece of stopping track (lower station first), with those on non-stop trains."""
    topology = loads.demand.topology
    links = links_of(topology)
    passengers: dict[Hop, float] = {}
    for line, hop, load in zip(links.line.tolist(), links.hop.tolist(), loads.passengers.tolist()):
        if line == topology.walk_line:
            continue
        for ends in pairwise(stopping_path(topology, line, topology.hops[hop])):
            piece = min(ends), max(ends)
            passengers[piece] = passengers.get(piece, 0) + load
    return passengers

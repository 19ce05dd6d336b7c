"""How many of the journeys that `london` cuts off would still have a route on `london-rail`."""

from functools import cache

import numpy as np

from tubeulator.errors import TubeulatorError
from tubeulator.network.files import LONDON, network_path, released_network
from tubeulator.network.topology import Topology
from tubeulator.passengers.comparison import Comparison
from tubeulator.routing.automaton import Automaton, load_automaton
from tubeulator.routing.disruptions import Disruptions, Kind
from tubeulator.routing.move_graph import MoveGraph
from tubeulator.routing.requests import RequestReader

TUBE, RAIL = LONDON


def carried_by_rail(comparison: Comparison) -> float:
    """0 on any other network."""
    demand, loads = comparison.usual.demand, comparison.loads
    if not comparison.impact["cut_off"] or released_network(loads.topology.fingerprint) != network_path(TUBE):
        return 0.0
    rail, reader = _rail()
    try:
        under = rail.under(_read_on(reader, loads.topology, loads.disruptions))
        places = [tuple(reader.station(demand.topology.stations[s].id) for s in place) for place in demand.places]
    except TubeulatorError:
        return 0.0
    graph, lost = MoveGraph(under, places), demand.journeys * comparison.cut_off_share
    ends = np.flatnonzero(lost.any(axis=0))
    has_route = np.isfinite(graph.costs_to_go(graph.cost, graph.endings)(ends)[:, : len(places)]).T
    return float(lost[:, ends][has_route].sum())


@cache
def _rail() -> tuple[Automaton, RequestReader]:
    automaton = load_automaton(RAIL)
    return automaton, RequestReader(automaton.topology)


def _read_on(reader: RequestReader, topology: Topology, disruptions: Disruptions) -> Disruptions:
    """Delays cut nothing off."""
    named: dict[Kind, list] = {kind: [] for kind in Kind}
    for each in disruptions:
        stations, line = [topology.stations[s].id for s in each.stations], topology.line_names[each.line]
        if each.kind == Kind.SUSPENDED:
            named[each.kind].append((line, *stations) if stations else line)
        else:
            named[each.kind] += [stations] if each.kind == Kind.CLOSED else stations
    return reader.disruptions(named[Kind.AVOID], named[Kind.CLOSED], named[Kind.SUSPENDED], named[Kind.SHUT])

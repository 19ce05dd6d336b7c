"""Small networks and demands for the tests of passengers."""

import random
from itertools import permutations

from tests.networks import both_ways, build
from tubeulator.network.schema import Change, Walk
from tubeulator.passengers.comparison import Comparison
from tubeulator.passengers.demand import Demand
from tubeulator.passengers.flow_tables import FlowTables
from tubeulator.routing.requests import RequestReader


def grid_city(side=5, seed=0):
    """A line along each row and each column, with uneven times, so that most journeys have a close choice."""
    rng = random.Random(seed)
    rows = [[f"{'abcdefgh'[x]}{y}" for x in range(side)] for y in range(side)]
    services = []
    for number, stops in enumerate([*rows, *map(list, zip(*rows))]):
        services += both_ways(f"Line {number}", stops, rng.choice([1.5, 2, 2.5, 3]))
    ids = [station for row in rows for station in row]
    changes = [Change(station=station, minutes=rng.choice([1, 2, 3, 5])) for station in ids]
    diagonals = [(rows[i][i], rows[i + 1][i + 1]) for i in range(0, side - 1, 2)]
    walks = [Walk(start=a, end=b, minutes=6) for ends in diagonals for a, b in (ends, ends[::-1])]
    return build({key: f"Stop {key}" for key in ids}, services, changes=changes, walks=walks)


def random_journeys(network, seed=0):
    rng = random.Random(seed)
    return {pair: rng.randint(1, 100) for pair in permutations([station.id for station in network.stations], 2)}


def demand_of(topology, journeys):
    return Demand.of(topology, [((topology.index[a],), (topology.index[b],), n) for (a, b), n in journeys.items()])


def by_hop(hops):
    return hops.set_index(["from", "to", "line"])["passengers"].to_dict()


def random_disruptions(topology, seed):
    rng = random.Random(seed)
    ids = [station.id for station in topology.stations]
    a, b = rng.choice(topology.hops)
    options = [{}, {"shut": [ids[a], ids[b]]}, {"avoid": [ids[a]]}, {"closed": [(ids[a], ids[b])]}]
    options += [{"suspended": [topology.line_names[0]]}, {"delayed": {topology.line_names[0]: 2.5}}]
    return RequestReader(topology).disruptions(**options[seed % len(options)])


def tables_of(loads):
    return FlowTables(Comparison(loads, loads), compared=False)


def with_trains(network, trains, seats=None, standing=None):
    services = [each.model_copy(update={"trains_per_hour": (trains,) * len(each.minutes)}) for each in network.services]
    lines = [line.model_copy(update={"seats": seats, "standing": standing}) for line in network.lines]
    return network.model_copy(update={"services": tuple(services), "lines": tuple(lines)})

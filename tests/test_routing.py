import math
from itertools import pairwise, permutations

import networkx as nx
import numpy as np
import pytest

from tests.networks import (
    automaton_of,
    avoiding_and_closing,
    both_ways,
    brute_price,
    build,
    change_time,
    hops_of,
    random_network,
    town,
)
from tubeulator import JourneyError, Router
from tubeulator.routing import bulk
from tubeulator.routing.costs import cost_minutes
from tubeulator.routing.exact import costed_references, reference_routes, settle_doubling_back
from tubeulator.routing.journey import Journey
from tubeulator.routing.pricing import price


def priced_paths(network, origin, destination):
    """Every rideable simple path as (minutes, changes, stations), best first."""
    ids = [station.id for station in network.stations]
    graph = nx.DiGraph((ids.index(a), ids.index(b)) for a, b in hops_of(network))
    graph.add_nodes_from(range(len(ids)))
    paths = map(tuple, nx.all_simple_paths(graph, origin, destination))
    return sorted((*cost, path) for path in paths if (cost := brute_price(network, tuple(ids[i] for i in path))))


def best_three(paths):
    return [p for minutes, changes, p in paths if minutes <= paths[0][0] + 10 and changes <= max(2, paths[0][1])][:3]


def names(route):
    return [station.name for station in route.stations]


@pytest.mark.parametrize("seed", range(40))
def test_prices_and_reference_routes_equal_brute_force(seed):
    network = random_network(seed)
    automaton, pairs = automaton_of(network), np.array(list(permutations(range(8), 2)))
    together = bulk.all_references(automaton, pairs)
    for row, pair in enumerate(pairs.tolist()):
        paths = priced_paths(network, *pair)
        assert reference_routes(automaton, Journey(*pair)) == together.of(row) == best_three(paths)
        for minutes, changes, path in paths:
            itinerary = price(automaton, path)
            assert (itinerary.minutes, itinerary.changes) == (minutes, changes)
            assert sum(leg.minutes + leg.change_minutes for leg in itinerary.legs) == minutes
            assert [hop for leg in itinerary.legs for hop in pairwise(leg.stations)] == list(pairwise(path))


@pytest.mark.parametrize("seed", range(40))
def test_closures_waypoints_and_prefixes_equal_brute_force(seed):
    network, random = random_network(seed), np.random.default_rng(seed)
    automaton = automaton_of(network)
    for _ in range(12):
        origin, destination, via, avoid = random.permutation(8)[:4].tolist()
        a, b = automaton.topology.hops[random.integers(len(automaton.topology.hops))]
        closed, paths = frozenset({(a, b), (b, a)}), priced_paths(network, origin, destination)
        open_paths = [p for p in paths if avoid not in p[2] and not closed & set(pairwise(p[2]))]
        assert reference_routes(
            automaton, Journey(origin, destination, disruptions=avoiding_and_closing(avoid, closed))
        ) == best_three(open_paths)
        assert reference_routes(automaton, Journey(origin, destination, (via,))) == best_three(
            [p for p in paths if via in p[2]]
        )
        for _, _, path in paths[:4]:
            (cost, _), *_ = costed_references(automaton, Journey(origin, destination), 1, prefix=path[:3])
            assert cost_minutes(cost) == min(p[0] for p in paths if p[2][:3] == path[:3])


@pytest.mark.parametrize("seed", range(6))
def test_a_route_that_need_not_pass_a_station_twice_does_not(seed):
    automaton = automaton_of(network := random_network(seed))
    for origin, destination in permutations(range(4), 2):
        paths = priced_paths(network, origin, destination)
        for via in range(4, 8):
            loose = costed_references(automaton, Journey(origin, destination, (via,), doubles_back=True), 1)
            simple = min((minutes for minutes, _, path in paths if via in path), default=np.inf)
            must = bool(loose) and simple > cost_minutes(loose[0][0]) + 20
            assert settle_doubling_back(automaton, Journey(origin, destination, (via,))).doubles_back == must


def test_fastest_london_times_equal_networkx(london):
    network, graph = london.topology.network, nx.DiGraph()
    for number, service in enumerate(network.services):
        for i, stop in enumerate(service.stops):
            graph.add_edge(("start", stop), (number, i), weight=0)
            if i:
                graph.add_edge((number, i - 1), (number, i), weight=service.minutes[i - 1])
                graph.add_edge((number, i), ("off", stop, service.line, False), weight=0)
            for line in network.lines:
                for walked in (False, True):
                    wait = change_time(network, stop, line.id, service.line, walked)
                    graph.add_edge(("off", stop, line.id, walked), (number, i), weight=wait)
                    graph.add_edge(("off", stop, line.id, walked), ("end", stop), weight=0)
    for walk in network.walks:
        graph.add_edge(("start", walk.start), ("start", walk.end), weight=walk.minutes)
        graph.add_edge(("start", walk.end), ("end", walk.end), weight=0)
        for line in network.lines:
            graph.add_edge(("off", walk.start, line.id, False), ("off", walk.end, line.id, True), weight=walk.minutes)

    ids, compared = [station.id for station in network.stations], 0
    for origin in ids[::45]:
        times, paths = nx.single_source_dijkstra(graph, ("start", origin))
        for destination in set(ids[::5]) - {origin}:
            stops = [
                n[1] if isinstance(n[0], str) else network.services[n[0]].stops[n[1]] for n in paths["end", destination]
            ]
            stops = [stops[0]] + [b for a, b in pairwise(stops) if a != b]
            minutes = london.routes(origin, destination)[0].minutes
            if len(set(stops)) == len(stops):  # networkx may double back, and a route may not
                assert minutes == pytest.approx(times["end", destination])
                compared += 1
            assert minutes >= times["end", destination] - 1e-9
    assert compared > 330


def test_all_london_pairs_have_references_that_equal_the_single_search(london):
    pairs = np.array(list(permutations(range(272), 2)))
    references = bulk.all_references(london.automaton, pairs)
    assert len(references) == 73_712 and references.exists[:, 0].all()
    assert references.exists.sum(axis=1).mean() == pytest.approx(2.7, abs=0.1)
    for row in range(0, len(pairs), 199):
        assert references.of(row) == reference_routes(london.automaton, Journey(*pairs[row].tolist()))


def test_bulk_search_falls_back_to_single_searches(monkeypatch):
    automaton, pairs = automaton_of(town()), np.array(list(permutations(range(12), 2)))
    expected = bulk.all_references(automaton, pairs)
    monkeypatch.setattr(bulk, "MAX_PREFIXES", 5)
    fallen_back = bulk.all_references(automaton, pairs)
    assert [fallen_back.of(row) for row in range(len(pairs))] == [expected.of(row) for row in range(len(pairs))]


def test_edgware_to_high_barnet_changes_at_camden_town(london):
    route = london.routes("Edgware", "High Barnet")[0]
    assert route.changes == 1
    assert route.directions() == [
        "Northern line southbound to Camden Town, 9 stops",
        "Northern line northbound to High Barnet, 10 stops",
    ]


def test_terminal_4_is_left_only_by_terminals_2_and_3(london):
    assert london.topology.neighbours[london.find("Heathrow Terminal 4")] == [london.find("Heathrow Terminals 2 & 3")]
    assert names(london.routes("Heathrow Terminal 4", "Hatton Cross")[0])[1] == "Heathrow Terminals 2 & 3"


def test_a_district_leg_also_lists_the_circle(london):
    route = london.routes("Victoria", "Embankment")[0]
    assert [(leg["line"], leg["also"]) for leg in route.legs] == [("District", ["Circle"])]


def test_a_published_figure_covers_the_whole_change_from_bank_to_monument(london):
    route = london.routes("St Pauls", "Tower Hill")[0]
    first, walk, last = route.legs
    assert (walk["line"], route.changes) == ("Walk", 1)
    assert route.minutes == pytest.approx(first["minutes"] + 7 + last["minutes"])


def test_london_rail_gives_a_londoners_routes(shipped):
    for model in ("exact", "gru", "hybrid"):
        router = shipped(model, "london-rail")
        first, second = router.routes("West Ham", "Shoreditch High Street")[0].directions()
        assert "to Whitechapel" in first and second.startswith("Windrush line northbound")
        assert [leg["line"] for leg in router.routes("Heathrow Terminal 5", "Canary Wharf")[0].legs] == ["Elizabeth"]


def test_a_waypoint_doubles_back_only_when_it_must(london):
    stations = names(london.routes("Archway", "High Barnet", via=["Mill Hill East"])[0])
    assert stations.count("Finchley Central") == 2
    for route in london.routes("Camden Town", "Victoria", via=["Waterloo"]):
        assert "Waterloo" in names(route) and len(set(names(route))) == len(names(route))


def test_closing_a_longer_section_closes_every_hop_in_it(london):
    journey = london.journey("Brixton", "Euston", closed=[("Stockwell", "Pimlico")])
    assert {frozenset(map(london.topology.name, hop)) for hop in journey.closed} == {
        frozenset({"Stockwell", "Vauxhall"}),
        frozenset({"Vauxhall", "Pimlico"}),
    }
    with pytest.raises(JourneyError, match="No train runs between Brixton and Epping"):
        london.journey("Brixton", "Euston", closed=[("Brixton", "Epping")])


def test_separate_pieces_have_no_route():
    network = build({key: key for key in "ABCD"}, both_ways("X", "AB") + both_ways("Y", "CD"))
    assert Router.load("exact", network).routes("A", "D") == []


def test_no_ride_is_called_by_the_opposite_of_its_way(london):
    opposite = {"westbound": (1, 0), "eastbound": (-1, 0), "southbound": (0, 1), "northbound": (0, -1)}
    circle = london.topology.line_names.index("Circle")
    ring = [station for i, station in enumerate(london.topology.stations) if circle in london.topology.lines_at[i]]
    others = [name for name in london.topology.line_names[:-1] if name != "Circle"]
    for start, end in permutations(ring, 2):
        east, north = (end.lon - start.lon) * 0.62, end.lat - start.lat
        for route in london.routes(start.id, end.id, beam=1, suspended=others):
            sign = route.directions()[0].split()[2]
            if len(route.legs) == 1 and len(route.stations) > 2 and sign in opposite:
                assert opposite[sign][0] * east + opposite[sign][1] * north < 0.75 * math.hypot(east, north)

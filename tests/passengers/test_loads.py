from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from tests.networks import automaton_of, both_ways, build, random_network, town
from tests.passengers.cities import by_hop, demand_of, grid_city, random_disruptions, random_journeys, tables_of
from tests.passengers.enumerating import enumerated_loads, route_shares
from tubeulator.network.schema import Change
from tubeulator.passengers.assignment import ChosenLoads, FastestLoads, ListedLoads
from tubeulator.passengers.choice import RouteChoice
from tubeulator.passengers.closures import rank_closures
from tubeulator.passengers.comparison import Comparison
from tubeulator.passengers.demand import Demand, even_demand
from tubeulator.passengers.drawing import draw_routes
from tubeulator.passengers.perception import Preferences
from tubeulator.routing import move_graph
from tubeulator.routing.disruptions import closure
from tubeulator.routing.exact import fastest_route
from tubeulator.routing.journey import Journey
from tubeulator.routing.requests import RequestReader

MINDS = Preferences(sensitivity=0.8, change_factor=1.2, change_minutes=1.5, walk_factor=0.9)
DISRUPTED = [{}, {"suspended": ["Ring"]}, {"suspended": ["Blue"]}, {"delayed": {"Red": 2}}, {"shut": ["C"]}]


@pytest.mark.parametrize(("network", "disrupted"), [*((town(), each) for each in DISRUPTED), (grid_city(3), {})])
def test_loads_and_minutes_are_those_of_the_enumerated_routes(network, disrupted):
    automaton = automaton_of(network)
    journeys = random_journeys(network)
    disruptions = RequestReader(automaton.topology).disruptions(**disrupted)
    loads = ChosenLoads(RouteChoice(automaton, MINDS), demand_of(automaton.topology, journeys), disruptions)
    expected, minutes = enumerated_loads(network, journeys, MINDS, **disrupted)
    found = by_hop(tables_of(loads).hops)
    # The logit also counts the few who would go round the ring and pass a station again.
    assert found == pytest.approx({hop: expected[hop] for hop in found}, rel=1e-3)
    assert tables_of(loads).pairs.set_index(["from", "to"])["minutes"].to_dict() == pytest.approx(
        minutes, abs=0.01, nan_ok=True
    )


@pytest.mark.parametrize("seed", range(18))
def test_everyone_who_sets_off_arrives_or_is_cut_off(seed):
    network = random_network(seed)
    automaton = automaton_of(network)
    demand = demand_of(automaton.topology, random_journeys(network))
    disruptions = random_disruptions(automaton.topology, seed)
    choice = RouteChoice(automaton)
    for loads in (ChosenLoads(choice, demand, disruptions), FastestLoads(automaton, demand, disruptions)):
        hops = tables_of(loads).hops
        pairs = tables_of(loads).pairs
        arriving = pairs.dropna()
        assert arriving["journeys"].sum() + loads.cut_off == pytest.approx(demand.total)
        for station in automaton.topology.index:
            gained = hops["passengers"] @ (1 * hops["to"].eq(station) - hops["from"].eq(station))
            ended = arriving["journeys"] @ (1 * arriving["to"].eq(station) - arriving["from"].eq(station))
            assert gained == pytest.approx(ended, abs=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_fastest_loads_are_those_of_the_exact_routes(seed):
    network = random_network(seed)
    automaton = automaton_of(network)
    demand = demand_of(automaton.topology, random_journeys(network))
    disruptions = random_disruptions(automaton.topology, seed)
    routes = [fastest_route(automaton, Journey(*pair, disruptions=disruptions)) for pair in demand.station_pairs()]
    one_by_one = ListedLoads(automaton, demand, [(route.stations, 1) for route in routes if route], disruptions)
    in_bulk = FastestLoads(automaton, demand, disruptions)
    np.testing.assert_allclose(in_bulk.minutes, one_by_one.minutes)


def test_routes_share_a_pair_by_their_weights_and_one_that_cannot_be_ridden_carries_nobody():
    automaton = automaton_of(town())
    index = automaton.topology.index
    routes = [([index[stop] for stop in stops], weight) for stops, weight in [("BCD", 3), ("BHD", 1), ("BD", 4)]]
    loads = ListedLoads(automaton, demand_of(automaton.topology, {("B", "D"): 100, ("A", "B"): 7}), routes)
    carried = {hop: load for hop, load in by_hop(tables_of(loads).hops).items() if load}
    assert carried == {("B", "C", "Red"): 75, ("C", "D", "Red"): 75, ("B", "H", "Ring"): 25, ("H", "D", "Ring"): 25}
    assert (loads.cut_off, loads.unrouted) == (0, 7)
    assert tables_of(loads).pairs["minutes"].max() == 0.75 * 4 + 0.25 * 5


def test_a_place_of_two_stations_is_left_and_reached_by_the_one_that_suits():
    automaton = automaton_of(build({key: key for key in "ABCDE"}, both_ways("Red", "ABCDE")))
    demand = Demand.of(automaton.topology, [((0,), (2, 3), 10), ((2, 3), (4,), 5), ((2, 3), (2, 3), 1)])
    every_route = [(range(a, b + 1), 1) for a, b in demand.station_pairs() if a < b]
    for loads in (
        ChosenLoads(RouteChoice(automaton), demand),
        FastestLoads(automaton, demand),
        ListedLoads(automaton, demand, every_route),
    ):
        carried = {hop[:2]: load for hop, load in by_hop(tables_of(loads).hops).items() if load}
        assert carried == pytest.approx({("A", "B"): 10, ("B", "C"): 10, ("D", "E"): 5})
        assert loads.cut_off == 0


def test_impact_counts_the_slowed_and_the_cut_off():
    automaton = automaton_of(town())
    demand = demand_of(automaton.topology, {("B", "D"): 100, ("A", "F"): 30, ("G", "J"): 9, ("A", "Z"): 4})
    closed = RequestReader(automaton.topology).disruptions(closed=[("B", "C"), ("C", "F")])
    impact = Comparison(FastestLoads(automaton, demand, closed), FastestLoads(automaton, demand)).impact
    assert impact == {"slowed": 100, "quickened": 0, "cut_off": 30, "unrouted": 0, "extra_minutes": 100}


def test_journeys_of_days_do_not_underflow():
    ids = [f"s{i}" for i in range(30)]
    automaton = automaton_of(build({key: key for key in ids}, both_ways("Sleeper", ids, 200)))
    loads = ChosenLoads(RouteChoice(automaton), even_demand(automaton.topology))
    np.testing.assert_allclose(loads.minutes, 200 * np.abs(np.subtract.outer(range(30), range(30))))
    assert by_hop(tables_of(loads).hops)["s14", "s15", "Sleeper"] == pytest.approx(15 * 15 / (30 * 29))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("slowness", [10, 25, 70])
def test_sharp_choices_on_long_journeys_take_the_fastest_routes(seed, slowness):
    network, random = grid_city(seed=seed), np.random.default_rng(seed)
    services = [
        each.model_copy(update={"minutes": tuple(slowness * random.integers(1, 4, len(each.minutes)).astype(float))})
        for each in network.services
    ]
    automaton = automaton_of(network.model_copy(update={"services": services}))
    demand = demand_of(automaton.topology, random_journeys(network))
    sharp = Preferences(sensitivity=5, change_factor=1, change_minutes=0, walk_factor=1)
    chosen, fastest = ChosenLoads(RouteChoice(automaton, sharp), demand), FastestLoads(automaton, demand)
    np.testing.assert_allclose(chosen.minutes, fastest.minutes, atol=0.1)
    assert chosen.passengers.sum() == pytest.approx(fastest.passengers.sum(), rel=0.03)


def test_free_changes_and_tiny_hops_do_not_make_people_ride_in_circles():
    network = grid_city(4)
    services = [s.model_copy(update={"minutes": (0.05,) * len(s.minutes)}) for s in network.services]
    changes = [Change(station=station.id, minutes=0) for station in network.stations]
    automaton = automaton_of(network.model_copy(update={"services": services, "changes": changes}))
    demand = even_demand(automaton.topology)
    loads = ChosenLoads(RouteChoice(automaton, Preferences(change_minutes=0)), demand)
    assert loads.cut_off == 0
    assert 1 <= loads.passengers.sum() / FastestLoads(automaton, demand).passengers.sum() < 1.5


def test_destinations_in_chunks_give_the_same_loads(monkeypatch):
    network = grid_city()
    automaton = automaton_of(network)
    demand = demand_of(automaton.topology, random_journeys(network))
    whole = ChosenLoads(RouteChoice(automaton), demand), FastestLoads(automaton, demand)
    monkeypatch.setattr(move_graph, "CELLS_AT_ONCE", 1)
    monkeypatch.setattr(move_graph, "MIN_CHUNK", 3)
    for before, after in zip(whole, [ChosenLoads(RouteChoice(automaton), demand), FastestLoads(automaton, demand)]):
        np.testing.assert_allclose(after.passengers, before.passengers)
        np.testing.assert_allclose(after.minutes, before.minutes)


def test_the_users_of_a_stretch_add_up_to_its_load():
    network = town()
    automaton = automaton_of(network)
    demand = demand_of(automaton.topology, random_journeys(network))
    stretch = automaton.topology.index["H"], automaton.topology.index["D"]
    for loads in (ChosenLoads(RouteChoice(automaton), demand), FastestLoads(automaton, demand)):
        users = loads.users(stretch, limit=1000)
        assert users["passengers"].sum() == pytest.approx(by_hop(tables_of(loads).hops)["H", "D", "Ring"])
        assert users["passengers"].is_monotonic_decreasing


def test_closures_are_ranked_by_what_each_one_costs():
    network = town()
    automaton = automaton_of(network)
    topology = automaton.topology
    demand = demand_of(topology, random_journeys(network))
    choice = RouteChoice(automaton)
    ranked = rank_closures(choice, demand)
    assert ranked["cost"].is_monotonic_decreasing
    usual = ChosenLoads(choice, demand)
    for row in ranked.to_dict("records"):
        closed = (closure(topology, topology.index[row["from"]], topology.index[row["to"]]),)
        impact = Comparison(ChosenLoads(choice, demand, closed), usual).impact
        assert all(row[key] == pytest.approx(impact[key]) for key in ("slowed", "cut_off", "extra_minutes"))


def test_drawn_routes_come_in_the_enumerated_shares():
    network = grid_city(3)
    automaton = automaton_of(network)
    demand = demand_of(automaton.topology, {("a0", "c2"): 3, ("c0", "a1"): 1})
    drawn = draw_routes(RouteChoice(automaton, MINDS), demand, 40_000, seed=1)
    shares = Counter({tuple(network.stations[i].id for i in route): n / 40_000 for route, n in drawn.items()})
    for pair, weight in {("a0", "c2"): 0.75, ("c0", "a1"): 0.25}.items():
        for route, share in route_shares(network, *pair, MINDS).items():
            assert shares[route] == pytest.approx(weight * share, abs=0.01)
    assert drawn == draw_routes(RouteChoice(automaton, MINDS), demand, 40_000, seed=1)


def test_every_draw_is_a_route_though_some_pairs_have_none():
    automaton = automaton_of(town())
    drawn = draw_routes(
        RouteChoice(automaton), demand_of(automaton.topology, {("A", "Z"): 9, ("A", "J"): 1}), 600, 0, 0.5
    )
    assert drawn.total() == 600
    assert len({(route[0], route[-1]) for route in drawn}) > 50
    assert all(len(set(route)) == len(route) and set(pairwise(route)) <= {*automaton.topology.hops} for route in drawn)


def test_a_solve_takes_one_thread_and_gives_the_others_back():
    def threads(*_):
        return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]

    logit = RouteChoice(automaton_of(town()), MINDS).logit(())
    logit.factors = SimpleNamespace(solve=threads)
    with threadpool_limits(2, "blas"):
        before = threads()
        assert logit.solve(None).tolist() == [1] * len(before) and threads() == before
    before = threads()  # outside that limit, which would keep other threads from setting their own
    with ThreadPoolExecutor(4) as callers:
        assert {*np.concatenate([*callers.map(logit.solve, range(100))])} == {1}
    assert threads() == before

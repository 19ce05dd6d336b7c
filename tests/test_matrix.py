import random
from itertools import permutations

import numpy as np
import pytest

from tests.networks import automaton_of, random_network
from tests.passengers.cities import grid_city, random_disruptions
from tests.passengers.enumerating import ways
from tubeulator.passengers.assignment import ChosenLoads
from tubeulator.passengers.choice import RouteChoice
from tubeulator.passengers.demand import even_demand
from tubeulator.passengers.perception import Preferences
from tubeulator.routing.exact import fastest_route, minutes_to
from tubeulator.routing.journey import Journey
from tubeulator.routing.matrix import minutes_matrix
from tubeulator.routing.requests import RequestReader


@pytest.mark.parametrize("seed", range(120))
def test_the_matrix_is_what_a_loop_over_pairs_gives(seed):
    automaton = automaton_of(random_network(seed))
    disruptions = random_disruptions(automaton.topology, seed)
    under = automaton.under(disruptions)
    matrix = minutes_matrix(under)
    for pair in permutations(range(automaton.topology.size), 2):
        route = fastest_route(automaton, Journey(*pair, disruptions=disruptions))
        usable = route and not under.conditions.avoided[pair[0]]
        assert matrix[pair] == pytest.approx(route.minutes if usable else np.nan, nan_ok=True)


JUNCTIONS = ["Green Park", "Oxford Circus", "Bond Street", "Holborn", "Leicester Square", "Bank", "Kennington"]


@pytest.mark.parametrize("count", [2, 7])
def test_nobody_loops_back_through_a_shut_junction_in_london(london, count):
    disruptions = london.reader.disruptions(shut=JUNCTIONS[:count])
    under = london.automaton.under(disruptions)
    matrix = minutes_matrix(under)
    for destination in map(london.find, ["Warren Street", "Hyde Park Corner"]):
        expected = minutes_to(london.automaton, destination, disruptions)
        expected[destination] = 0
        np.testing.assert_allclose(matrix[:, destination], expected)
    chosen = ChosenLoads(RouteChoice(london.automaton), even_demand(london.topology), disruptions).minutes
    assert (np.isnan(chosen) == np.isnan(matrix)).all()
    assert np.nanmin(chosen - matrix) > -1e-6


@pytest.mark.parametrize("seed", range(8))
def test_any_number_of_shut_junctions_gives_the_minutes_of_brute_force(seed):
    network = grid_city(4, seed)
    automaton = automaton_of(network)
    index = automaton.topology.index
    shut = random.Random(seed).sample(sorted(index), 4 + seed)
    disruptions = RequestReader(automaton.topology).disruptions(shut=shut)
    matrix = minutes_matrix(automaton.under(disruptions))
    chosen = ChosenLoads(RouteChoice(automaton), even_demand(automaton.topology), disruptions).minutes
    for a, b in permutations(sorted(index.keys() - shut), 2):
        listed = ways(network, a, b, Preferences(), shut=shut)
        fastest = min((minutes for _, minutes, _ in listed), default=np.nan)
        mean = sum(w * minutes for w, minutes, _ in listed) / sum(w for w, *_ in listed) if listed else np.nan
        assert matrix[index[a], index[b]] == pytest.approx(fastest, nan_ok=True)
        assert chosen[index[a], index[b]] == pytest.approx(mean, abs=0.05, nan_ok=True)


@pytest.mark.parametrize("network", ["london", "london-rail"])
@pytest.mark.parametrize("limits", [{}, {"suspended": ["Circle"], "shut": ["Bank"], "delayed": {"Jubilee": 2}}])
def test_the_passengers_matrix_has_the_minutes_of_each_first_route(shipped, network, limits):
    people = shipped("passengers", network)
    matrix = people.matrix(**limits)
    pairs = [random.Random(seed).sample(list(matrix.index), 2) for seed in range(400)]
    searched = people.route_many(pairs, **limits)["minutes"]
    np.testing.assert_allclose([matrix.loc[a, b] for a, b in pairs], searched)

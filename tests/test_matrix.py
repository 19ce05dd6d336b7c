from itertools import permutations

import numpy as np
import pytest

from tests.networks import automaton_of, random_network
from tests.passengers.cities import random_disruptions
from tubeulator.routing import move_graph
from tubeulator.routing.exact import fastest_route, minutes_to
from tubeulator.routing.journey import Journey
from tubeulator.routing.matrix import minutes_matrix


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


@pytest.mark.parametrize("max_nodes", [move_graph.MAX_NODES, 0])
def test_nobody_loops_back_through_a_shut_junction_in_london(london, monkeypatch, max_nodes):
    monkeypatch.setattr(move_graph, "MAX_NODES", max_nodes)
    disruptions = london.reader.disruptions(shut=["Green Park", "Oxford Circus"])
    matrix = minutes_matrix(london.automaton.under(disruptions))
    for destination in map(london.find, ["Warren Street", "Hyde Park Corner"]):
        expected = minutes_to(london.automaton, destination, disruptions)
        expected[destination] = 0
        np.testing.assert_allclose(matrix[:, destination], expected)

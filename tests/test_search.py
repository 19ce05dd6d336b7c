import math
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
import torch

from tests.conftest import DECODERS, LEG_DECODERS, tiny_config
from tests.networks import automaton_of, avoiding_and_closing, brute_price, hops_of, random_network, town
from tubeulator.models.decoders.base import Context
from tubeulator.models.encoder import RouteModel
from tubeulator.models.rules.base import Stage
from tubeulator.routing.exact import reference_routes
from tubeulator.routing.journey import Journey
from tubeulator.search.beam import beam_search
from tubeulator.search.options import SearchOptions
from tubeulator.search.planner import plan
from tubeulator.search.trace import ROOT
from tubeulator.training.examples import Batch
from tubeulator.training.forcing import teacher_force
from tubeulator.training.losses import route_losses

STATION_DECODERS = ("gru", "hybrid", "transformer")
JOURNEYS = [Journey(0, 9), Journey(6, 4), Journey(5, 10), Journey(1, 2)]


def untrained(decoder, network=None, seed=0):
    torch.manual_seed(seed)
    return RouteModel(tiny_config(decoder), automaton_of(network or town())).policy()


def routes_of(policy, journey, width, **settings):
    return beam_search(policy, [journey], SearchOptions(width, **settings)).beams[0]


@torch.no_grad()
def greedy_tokens(policy, journey):
    """Always the best allowed token, with no beam."""
    rules, decoder, one = policy.rules, policy.decoder, np.zeros(1, dtype=int)
    masks, origin = rules.stage_masks([Stage(journey.origin, journey.destination)]), np.array([journey.origin])
    progress, token = rules.begin(one, origin, origin[:, None] == np.arange(rules.topology.size))
    context = Context(torch.tensor(origin), torch.tensor([journey.destination]))
    state, chosen = decoder.start_in_context(policy.memory, context), []
    for _ in range(rules.most_steps):
        features, state = decoder.advance(policy.memory, state, torch.tensor(token), torch.tensor(progress.at))
        logits = decoder.score_in_context(
            policy.memory, features, torch.tensor(progress.at), context, torch.tensor(one)
        ).logits[0]
        tokens, reasons = rules.options(progress, masks)
        if reasons.all():
            break
        chosen.append(max(tokens[reasons == 0].tolist(), key=logits.__getitem__))
        token = np.array(chosen[-1:])
        progress, done = rules.move(progress, one, token, masks)
        if done[0]:
            break
    return chosen


@pytest.mark.parametrize("decoder", DECODERS)
def test_width_one_is_greedy(decoder):
    for seed, journey in enumerate(JOURNEYS):
        policy = untrained(decoder, seed=seed)
        assert beam_search(policy, [journey], SearchOptions(1)).trace.nodes.token.tolist() == greedy_tokens(
            policy, journey
        )


@pytest.mark.parametrize("decoder", [*STATION_DECODERS, "change"])
def test_a_wide_beam_is_exhaustive(decoder):
    policy = untrained(decoder)
    for journey in JOURNEYS:
        every = nx.all_simple_paths(policy.rules.topology.station_graph(), journey.origin, journey.destination)
        beam = routes_of(policy, journey, 5000)
        assert sorted(hypothesis.stations for hypothesis in beam) == sorted(map(tuple, every))
        assert [h.score for h in beam] == sorted((h.score for h in beam), reverse=True)
        assert sum(math.exp(h.score) for h in beam) <= 1 + 1e-9


def without_dead_ends(forced, destination):
    """Beside its destination, the search also masks the moves that could only come back. Training does not."""
    graph, log_probs = nx.Graph(automaton_of(town()).topology.hops), forced.log_probs.clone()
    for row, at in enumerate(forced.at.tolist()):
        if graph.has_edge(at, destination):
            beyond = nx.node_connected_component(nx.restricted_view(graph, [at], []), destination)
            log_probs[row, [station for station in graph[at] if station not in beyond]] = -1e4
    return forced._replace(log_probs=log_probs.log_softmax(dim=1))


@pytest.mark.parametrize("decoder", DECODERS)
def test_scores_equal_a_teacher_forced_pass(decoder):
    policy, config = untrained(decoder), tiny_config(decoder, soft_targets=False)
    for journey in JOURNEYS:
        (beam,), trace = beam_search(policy, [journey], SearchOptions(20))
        assert beam
        for hypothesis in beam:
            tokens, pair = trace.nodes.token[hypothesis.nodes][None], np.array([[journey.origin, journey.destination]])
            batch = Batch(np.zeros(1), pair, tokens, tokens[:, None], np.ones((1, 1)), None)
            forced = teacher_force(policy.decoder, policy.rules, policy.memory, batch, config)
            if decoder not in LEG_DECODERS:
                forced = without_dead_ends(forced, journey.destination)
            assert hypothesis.score == pytest.approx(-route_losses(forced, 1, config).item(), abs=1e-4)


@pytest.mark.parametrize("decoder", DECODERS)
def test_batching_and_inspecting_change_nothing(decoder):
    policy = untrained(decoder)
    for journey, together in zip(JOURNEYS, beam_search(policy, JOURNEYS, SearchOptions(4)).beams):
        alone = routes_of(policy, journey, 4, inspect=True)
        assert [h.stations for h in together] == [h.stations for h in alone]
        assert [h.score for h in together] == pytest.approx([h.score for h in alone], abs=1e-5)


@pytest.mark.parametrize("decoder", DECODERS)
@pytest.mark.parametrize("seed", range(12))
def test_routes_obey_every_rule_on_random_networks(decoder, seed):
    network, random = random_network(seed, restrictions=seed % 2), np.random.default_rng(seed)
    policy, ids, hops = untrained(decoder, network, seed), [s.id for s in network.stations], hops_of(network)
    automaton = policy.rules.automaton
    for turn in range(8):
        origin, destination, via, avoid = random.permutation(8)[:4].tolist()
        a, b = automaton.topology.hops[random.integers(len(automaton.topology.hops))]
        journey = Journey(
            origin, destination, (via,) * (turn % 2), disruptions=avoiding_and_closing(avoid, {(a, b), (b, a)})
        )
        found = plan(policy, journey, SearchOptions(20))
        routes = [hypothesis.stations for hypothesis in found.hypotheses]
        assert len(set(routes)) == len(routes) <= 20
        if decoder in STATION_DECODERS:
            assert bool(routes) == bool(reference_routes(automaton, journey))
        for route, itinerary in zip(routes, found.itineraries):
            named = tuple(ids[station] for station in route)
            assert (route[0], route[-1]) == (origin, destination) and set(pairwise(named)) <= hops
            assert set(journey.via) <= set(route) and avoid not in route and not journey.closed & set(pairwise(route))
            assert len(set(route)) == len(route)
            assert (itinerary.minutes, itinerary.changes) == brute_price(network, named)


def test_the_trace_accounts_for_all_probability():
    policy = untrained("hybrid")
    _, trace = beam_search(policy, [JOURNEYS[0]], SearchOptions(2, inspect=True))
    pruned = list(trace.pruned())
    leaves = set(range(len(trace.nodes.parent))) - {*trace.nodes.parent.tolist(), *(cut.parent for cut in pruned), ROOT}
    assert pruned
    assert sum(math.exp(cut.score) for cut in pruned) + np.exp(trace.nodes.score[list(leaves)]).sum() == pytest.approx(
        1
    )
    assert trace.choice(0).attention.sum(axis=1) == pytest.approx([1, 1], abs=1e-2)


@pytest.mark.parametrize("decoder", DECODERS)
def test_a_forced_route_keeps_its_own_probability(shipped, decoder):
    router = shipped(decoder)
    journey = router.journey("Notting Hill Gate", "London Bridge")
    second = router.search(journey).routes[1]
    forced = router.search(journey, prefix=second.itinerary.stations).routes[0]
    assert forced.itinerary == second.itinerary
    assert forced.probability == pytest.approx(second.probability, rel=1e-3)


def test_temperature_is_a_softmax_of_scaled_logits():
    _, trace = beam_search(untrained("gru"), [Journey(2, 9)], SearchOptions(1, temperature=2.5, inspect=True))
    choice = trace.choice(0)
    weights = np.exp(choice.logits[choice.tokens[choice.allowed]] / 2.5)
    assert choice.probabilities[choice.allowed] == pytest.approx(weights / weights.sum(), abs=1e-6)


def test_a_search_that_dies_is_retried_with_dead_ends_masked():
    plans = [plan(untrained("gru", seed=seed), Journey(0, 10), SearchOptions(1)) for seed in range(8)]
    assert any(found.retried for found in plans)
    assert all([h.stations[-1] for h in found.hypotheses] == [10] for found in plans)


@pytest.mark.parametrize("seed", range(5))
def test_the_stations_that_still_lead_to_the_target_are_networkx_s(seed):
    rules, random = untrained("gru", random_network(seed)).rules, np.random.default_rng(seed)
    size, track = rules.topology.size, nx.DiGraph(rules.topology.hops)
    track.add_nodes_from(range(size))
    target, saved = random.choice(size, 2, replace=False).tolist()
    visited = (random.random((30, size)) < 0.3) & (np.arange(size) != target)
    for row, connected in zip(visited, rules.still_connected(Stage(0, target, frozenset([saved])), visited)):
        open_track = nx.restricted_view(track, np.flatnonzero(row).tolist(), list(track.in_edges(saved)))
        assert set(np.flatnonzero(connected)) == {target, *nx.ancestors(open_track, target)}


@pytest.mark.parametrize("decoder", ["gru", "hybrid", "transformer"])
def test_no_hypothesis_walls_itself_in_after_a_waypoint(shipped, decoder):
    router = shipped(decoder)
    explanation = router.explain("Camden Town", "Victoria", 8, via=["Waterloo"], closed=[("Euston", "Warren Street")])
    graph, ids = nx.Graph(router.topology.hops), [station.id for station in router.topology.stations]
    graph.remove_edge(router.find("Euston"), router.find("Warren Street"))
    candidates = explanation.candidates()
    for prefix, option in zip(candidates["prefix"], candidates["id"]):
        if (passed := [ids.index(each) for each in prefix]).count(router.find("Waterloo")):
            assert nx.has_path(nx.restricted_view(graph, passed, []), ids.index(option), router.find("Victoria"))
    assert len(explanation.routes) == 8

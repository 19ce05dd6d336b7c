"""Other ways to decode, against the probabilities of an exhaustive search."""

import json
import math
from collections import Counter
from itertools import combinations, pairwise

import networkx as nx
import numpy as np
import pytest

from tests.commands import succeed
from tests.test_search import JOURNEYS, routes_of, untrained
from tubeulator import JourneyError, Router
from tubeulator.search.beam import beam_search
from tubeulator.search.options import SearchOptions
from tubeulator.search.processors import nucleus

ENDS = ("Harrow-on-the-Hill", "Holland Park")


def every_route(policy, journey):
    """Each simple path, with the probability that it gets when it is forced."""
    paths = list(nx.all_simple_paths(policy.rules.topology.station_graph(), journey.origin, journey.destination))
    beams = beam_search(policy, [journey] * len(paths), SearchOptions(1), paths).beams
    return {beam[0].stations: math.exp(beam[0].score) for beam in beams}


@pytest.mark.parametrize("journey", JOURNEYS)
def test_draws_come_as_often_as_their_probability(journey):
    policy, draws = untrained("gru"), 20_000
    drawn = {each.stations: each for each in routes_of(policy, journey, draws, strategy="sample")}
    for route, probability in every_route(policy, journey).items():
        count = drawn[route].draws if route in drawn else 0
        assert abs(count - draws * probability) <= 4 * math.sqrt(draws * probability) + 1
        assert route not in drawn or math.exp(drawn[route].score) == pytest.approx(probability, rel=1e-4)


def test_single_draws_follow_the_probabilities_and_the_seed(shipped):
    router, ends = shipped("gru"), ("Camden Town", "Victoria")
    drawn = [router.routes(*ends, beam=1, strategy="sample", seed=seed)[0].itinerary for seed in range(150)]
    first = router.routes(*ends)[0]
    assert Counter(drawn)[first.itinerary] / 150 == pytest.approx(first.probability, abs=0.12)
    assert router.routes(*ends, beam=1, strategy="sample", seed=7)[0].itinerary == drawn[7]
    table = router.route_many([("Bank", "Oval"), ends], beam=1, strategy="sample", seed=7)
    assert table["minutes"][1] == drawn[7].minutes


def test_draws_are_carried_through_a_waypoint(shipped):
    routes = shipped("hybrid").routes("Brixton", "Angel", 50, via=["Baker Street"], strategy="sample")
    assert 45 <= sum(route.draws for route in routes) <= 50 and len({r.itinerary for r in routes}) == len(routes) > 1


def test_top_p_opens_only_the_nucleus(shipped):
    for route in shipped("gru").routes(*ENDS, 200, temperature=4, strategy="sample", top_p=0.7):
        for step in route.steps:
            ids = [candidate["id"] for candidate in step["candidates"]]
            assert sum(each["probability"] for each in step["candidates"][: ids.index(step["chosen"])]) < 0.7


@pytest.mark.parametrize("penalty", [-1.0, 0.5, 1.0, 3.0])
@pytest.mark.parametrize("seed", range(3))
def test_a_length_penalty_ranks_as_brute_force_does(penalty, seed):
    policy = untrained("hybrid", seed=seed)
    for journey in JOURNEYS:
        every = every_route(policy, journey)
        ranked = sorted(every, key=lambda route: -math.log(every[route]) / (len(route) - 1) ** penalty)
        found = routes_of(policy, journey, 200, length_penalty=penalty)
        assert [each.stations for each in found] == ranked
        assert [math.exp(each.score) for each in found] == pytest.approx([every[r] for r in ranked], rel=1e-4)
        stopped_early = routes_of(policy, journey, 200, length_penalty=penalty, first_only=True)
        assert [each.stations for each in stopped_early] == ranked[:1]


def shared_track(routes):
    tracks = [set(pairwise(route.itinerary.stations)) for route in routes]
    return np.mean([len(a & b) / len(a | b) for a, b in combinations(tracks, 2)])


@pytest.mark.parametrize(("model", "temperature"), [("gru", 1), ("change", 1), ("navigator", 4)])
def test_a_diverse_beam_shares_less_track_and_keeps_the_first_route(shipped, model, temperature):
    router, plain, diverse = shipped(model), [], []
    for ends in [ENDS, ("Stanmore", "Morden"), ("Ealing Broadway", "Stratford"), ("Brixton", "Finchley Road")]:
        usual, apart = (router.routes(*ends, 5, temperature=temperature, strategy=s) for s in ("beam", "diverse"))
        assert (apart[0].itinerary, apart[0].probability) == (usual[0].itinerary, pytest.approx(usual[0].probability))
        plain.append(shared_track(usual[:3]))
        diverse.append(shared_track(apart[:3]))
    assert np.mean(diverse) < np.mean(plain) - 0.05


@pytest.mark.parametrize("strategy", ["beam", "sample", "diverse"])
@pytest.mark.parametrize("decoder", ["gru", "change", "line"])
def test_a_batch_finds_what_each_journey_would_alone(decoder, strategy):
    policy, how = untrained(decoder), {"strategy": strategy, "top_p": 0.95, "length_penalty": 0.5}
    for journey, together in zip(JOURNEYS, beam_search(policy, JOURNEYS, SearchOptions(4, **how)).beams):
        assert [h.stations for h in together] == [h.stations for h in routes_of(policy, journey, 4, **how)]


def test_a_hook_steers_the_search_and_leaves_the_probability_alone(shipped):
    router, calls = shipped("hybrid"), []
    banned = router.topology.stations[router.find("Oxford Circus")].id

    def adjust(prefix, options, logits):
        calls.append((prefix, options))
        return [-math.inf if option == banned else logit for option, logit in zip(options, logits)]

    routes = router.routes("Camden Town", "Victoria", 3, adjust=adjust)
    assert routes and all(banned not in [station.id for station in route.stations] for route in routes)
    assert routes[0].probability == pytest.approx(
        router.score([s.id for s in routes[0].stations]).probability, rel=1e-3
    )
    for prefix, options in calls:
        assert len(options) > 1 and set(options) == set(router.options(prefix, "Victoria")["id"])
    unchanged = router.routes("Camden Town", "Victoria", 3, adjust=lambda prefix, options, logits: logits)
    assert [r.itinerary for r in unchanged] == [r.itinerary for r in router.routes("Camden Town", "Victoria", 3)]


@pytest.mark.parametrize("model", ["gru", "navigator", "change", "line"])
def test_the_options_of_a_step_are_those_that_a_search_weighs(shipped, model):
    router = shipped(model)
    route = router.routes("Angel", "Brixton")[0]
    start = route.decoding.hypothesis.step_starts[1]
    table = router.options([station.name for station in route.stations[: start + 1]], "Brixton")
    assert list(table) == ["id", "name", "probability"] and table["probability"].sum() == pytest.approx(1)
    wanted = {each["id"]: each["probability"] for each in route.steps[1]["candidates"]}
    assert dict(zip(table["id"], table["probability"])) == pytest.approx(wanted, abs=1e-4)


@pytest.mark.parametrize("how", [{"strategy": "sample", "top_p": 0.8}, {"strategy": "diverse"}, {"length_penalty": 1}])
def test_every_strategys_hypotheses_account_for_all_probability(shipped, how):
    assert shipped("gru").explain(*ENDS, 5, **how).hypotheses()["probability"].sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("how", "named"),
    [
        ({"strategy": "best"}, "beam, sample, diverse"),
        ({"top_p": 0}, "top_p"),
        ({"seed": -1}, "seed"),
        ({"length_penalty": math.nan}, "length_penalty"),
        ({"adjust": 3}, "adjust"),
        ({"adjust": lambda prefix, options, logits: None}, "one logit for each"),
        ({"adjust": lambda prefix, options, logits: logits[1:]}, "one logit for each"),
    ],
)
def test_a_bad_option_is_named(shipped, how, named):
    with pytest.raises(JourneyError, match=named):
        shipped("gru").routes(*ENDS, **how)


def test_the_exact_router_has_nothing_to_draw(london):
    with pytest.raises(JourneyError, match="no probabilities"):
        london.routes(*ENDS, strategy="sample")
    assert london.options(["Angel", "Old Street"], "Brixton")["name"].tolist() == ["Moorgate"]


def test_top_p_opens_no_option_once_the_others_hold_enough():
    log_probs = np.log(np.array([0.5, 0.3, 0.1, 0.1], np.float32)).astype(float)
    for nudge in (-1e-8, 0, 1e-8):
        assert np.isfinite(nucleus(0.8)(None, log_probs + np.array([nudge, 0, 0, 0]))).tolist() == [1, 1, 0, 0]


def test_top_k_opens_only_the_most_probable_options(shipped):
    router = shipped("gru")
    routes = router.routes(*ENDS, 200, temperature=6, strategy="sample", top_k=2)
    places = {[each["id"] for each in s["candidates"]].index(s["chosen"]) for route in routes for s in route.steps}
    assert places == {0, 1}
    assert [r.itinerary for r in router.routes(*ENDS, top_k=1)] == [r.itinerary for r in router.routes(*ENDS, 1)]


@pytest.mark.parametrize("model", ["gru", "change", "exact"])
@pytest.mark.parametrize("more", [{}, {"via": ["Baker Street"]}, {"suspended": ["Jubilee"], "shut": ["Bank"]}])
def test_by_minutes_is_the_same_beam_with_the_fastest_first(shipped, model, more):
    router, more = shipped(model), more | {"beam": 8}
    plain, ranked = router.explain(*ENDS, **more).routes, router.explain(*ENDS, by_minutes=True, **more)
    wanted = sorted(plain, key=lambda route: route.minutes)
    assert [(r.itinerary, r.probability) for r in ranked.routes] == [(r.itinerary, r.probability) for r in wanted]
    assert ranked.table()["minutes"].is_monotonic_increasing
    assert router.route_many([ENDS], by_minutes=True, **more)["minutes"][0] == wanted[0].minutes


def test_by_minutes_reaches_the_matrix_and_is_refused_for_flows(town_file, town_run):
    router, exact = Router.load(town_run, town_file), Router.load("exact", town_file)
    assert router.matrix(beam=200, by_minutes=True).equals(exact.matrix())
    assert not router.matrix(beam=200).equals(exact.matrix())
    with pytest.raises(JourneyError, match="by_minutes"):
        router.flows(by_minutes=True)


def test_a_search_is_listed_by_name_as_well_as_by_id(shipped):
    seen = shipped("gru").explain("Angel", "Bank", 2)
    assert seen.hypotheses()["station_names"][0] == "Angel > Old Street > Moorgate > Bank"
    names = {station.id: station.name for station in seen.automaton.topology.stations}
    for row in seen.candidates().itertuples():
        assert (row.prefix_names, row.option) == (" > ".join(map(names.get, row.prefix)), names[row.id])
    assert "prefix_names" in shipped("exact").explain("Angel", "Bank").candidates()


@pytest.mark.parametrize(("flag", "options"), [("--no-mask", range(200, 300)), ("--mask", range(1, 3))])
def test_the_command_switches_the_mask(flag, options):
    first, *_ = json.loads(succeed("route", "Angel", "Oval", "--model", "gru-unmasked", flag, "--top-k", 3, "--json"))
    assert len(first["steps"][0]["candidates"]) in options

"""The navigator: one checkpoint, on networks that it has never seen."""

import networkx as nx
import numpy as np
import pytest
import torch

from tests.commands import run
from tests.networks import automaton_of, random_network, town
from tests.test_disruptions import random_journeys
from tests.test_pages import VIEWS, html, layers, plain, rerun, tables, visit
from tubeulator import JourneyError, Router, evaluate
from tubeulator.models.policy import Policy, build_decoder
from tubeulator.network.files import save_user_network
from tubeulator.routing import guards
from tubeulator.routing.exact import fastest_route
from tubeulator.routing.journey import Journey
from tubeulator.routing.split import Splits
from tubeulator.search.options import SearchOptions
from tubeulator.search.planner import first_routes
from tubeulator.training.evaluation.measure import free_running
from tubeulator.training.metros import invented_metro
from tubeulator.training.profiles import make_config
from tubeulator.training.run import train

ENDS = ("Stanmore", "Morden")


def within_a_minute(policy, count):
    pairs = Splits(policy.rules.automaton).validation.take(slice(count))
    return free_running(policy, pairs, SearchOptions(5))["top1_within_1min"].mean()


@pytest.mark.parametrize("feed", ["bart_2023", "path_2025", "hyderabad_2026", "mexico_city_2018", "nyc_subway_2018"])
def test_it_routes_in_real_cities(shared_city, feed):
    assert within_a_minute(Router.load("navigator", shared_city(feed)).policy, 60) > 0.98


def test_it_reads_every_kind_of_disruption_on_random_networks():
    lost = []
    for seed in range(25):
        router = Router.load("navigator", random_network(seed, restrictions=False))
        for journey in random_journeys(router.topology, seed):
            if fastest := fastest_route(router.automaton, journey):
                lost.append(router.search(journey).routes[0].minutes - fastest.minutes)
    assert len(lost) > 100 and np.mean(np.array(lost) <= 1) > 0.98


def test_untrained_weights_route_badly(london):
    for seed in range(3):
        torch.manual_seed(seed)
        decoder, rules = build_decoder(make_config("navigator", "standard"), london.automaton)
        assert within_a_minute(Policy.of(decoder, rules, torch.empty(272, 0)), 30) < 0.3


def test_five_weights_set_to_one_are_all_that_it_needs(london):
    """The loop and the minimum are built in, so all that is left to learn is to add minutes."""
    decoder, rules = build_decoder(make_config("navigator", "standard"), london.automaton)
    with torch.no_grad():
        for weight in decoder.parameters():
            weight.zero_()[0, 0] = 1
        decoder.message_function.edge.weight[0, 1] = 1
    assert sum(weight.count_nonzero() for weight in decoder.parameters()) == 5
    pairs = Splits(london.automaton).validation.take(slice(500))
    journeys = [Journey(*pair) for pair in pairs.pairs.tolist()]
    found = first_routes(Policy.of(decoder, rules, torch.empty(272, 0)), journeys, SearchOptions(1))
    assert [itinerary.minutes for _, itinerary in found] == pytest.approx(pairs.minutes[:, 0])


@pytest.mark.parametrize(
    ("ends", "asked"),
    [
        (("Green Park", "Kew Gardens"), {"via": ["Vauxhall"]}),
        (("Bank", "Oval"), {"via": ["Epping", "Angel"]}),
        (("Queen's Park", "Rayners Lane"), {"shut": ["Aldgate", "Amersham", "Angel", "Baker Street"]}),
    ],
)
def test_it_guards_the_stations_that_matter(shipped, london, ends, asked):
    assert shipped("navigator").routes(*ends, **asked)[0].minutes == london.routes(*ends, **asked)[0].minutes


def test_it_calls_no_shortest_path_routine(shipped, london, monkeypatch):
    fastest = london.routes(*ENDS, shut=["Stockwell"])[0].minutes
    monkeypatch.setattr(guards, "dijkstra", lambda *arguments, **more: pytest.fail("it asked for shortest paths"))
    assert shipped("navigator").routes(*ENDS, shut=["Stockwell"])[0].minutes == pytest.approx(fastest, abs=1)


def test_its_wave_spreads_a_hop_a_round(shipped):
    router = shipped("navigator")
    hops = nx.shortest_path_length(router.topology.station_graph(), target=router.find("Morden"))
    seen = router.explain(*ENDS, rounds=12)
    assert seen.rounds == 12 and seen.wave().fillna(-1).tolist() == [
        hops[s] if hops[s] <= 12 else -1 for s in range(272)
    ]
    assert router.routes(*ENDS)[0].itinerary == router.routes(*ENDS, rounds=10**6)[0].itinerary
    assert seen.states(1).shape[1] == 16 and seen.attention(1) is None and router.embeddings().shape == (272, 0)
    for model, rounds in (("gru", 3), ("navigator", -1)):
        with pytest.raises(JourneyError, match="rounds"):
            shipped(model).routes(*ENDS, rounds=rounds)


def test_it_trains_on_invented_metros_alone_and_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr("tubeulator.training.metros.CITIES", 20)
    monkeypatch.setattr("tubeulator.training.metros.HELD_OUT", 2)
    config = make_config("navigator", "standard", {"epochs": 2, "epoch_routes": 1000, "curve_points": 0})
    whole = train(automaton_of(town()), config, "standard", tmp_path / "whole")

    def interrupt(share, text):
        if text.startswith("Epoch 2"):
            raise KeyboardInterrupt

    elsewhere = automaton_of(invented_metro(np.random.default_rng(5)))
    with pytest.raises(KeyboardInterrupt):
        train(elsewhere, config, "standard", tmp_path / "broken", report=interrupt)
    assert train(elsewhere, config, "standard", tmp_path / "broken", resume=True).files == whole.files
    assert whole.parameters == 560 and Router.load("whole", "london").routes("Bank", "Oval")


def test_a_new_network_opens_on_it_and_offers_a_test():
    name = save_user_network(town()).stem
    app = visit(network=name)
    assert "Navigator and Exact router agree" in html(app)
    assert "has not been tested" in plain(visit("pages/length.py", network=name).markdown)
    assert "no results on this network" in run("compare", "navigator", "navigator", "--network", name).stderr
    summary = evaluate("navigator", name, save=True)
    assert tables(visit("pages/length.py", network=name))[0]["pairs"].tolist() == [summary["pairs"]]
    assert Router.load("navigator").manifest.evaluation.pairs == 7372


def test_the_rounds_control_draws_the_wave():
    app = visit(left="navigator")
    assert "wave" not in layers(app)
    sizes = [len(layers(app := rerun(app.slider(key="left_rounds").set_value(n)))["wave"]) for n in (2, 6)]
    assert 1 < sizes[0] < sizes[1] < 272


@pytest.mark.parametrize(
    ("script", "link"),
    [("pages/steps.py", {"view": view, "via": "Baker Street", "shut": "Bank"}) for view in VIEWS]
    + [("app.py", {"play": "1", "left_mask": "0"}), ("app.py", {"left_rounds": "0", "left_told": "0", "shut": "Bank"})]
    + [(f"pages/{name}.py", {}) for name in ("stress", "training", "length", "failures")],
)
def test_it_works_on_every_page(script, link):
    app = visit(script, left="navigator", **link)
    assert not app.error and "ignored" not in plain(app.warning)

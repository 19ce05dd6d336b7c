"""Passengers and the neural models, on a map that they never saw."""

import warnings
from itertools import islice

import numpy as np
import pandas as pd
import pytest
import torch

import tubeulator as tb
from tests.commands import succeed
from tests.conftest import DECODERS, TINY
from tests.networks import automaton_of, town
from tests.proposals.test_networks import SOUTH
from tubeulator.models.checkpoints.catalogue import checkpoints_for
from tubeulator.models.checkpoints.loading import read_tensors
from tubeulator.network.topology import Topology
from tubeulator.routing.disruptions import Kind
from tubeulator.routing.split import Splits
from tubeulator.training.planning import plan_run
from tubeulator.training.profiles import make_config
from tubeulator.training.rerouting import Scenarios
from tubeulator.ui import cache

pytestmark = pytest.mark.filterwarnings("ignore::tubeulator.TimetableWarning")
SHORT = {"epochs": 2, "epoch_routes": 300, "batch": 32}


def shortcut(parent):
    return tb.Proposal(parent).station("New", 51.015, 0.02, 100).line("Link", ["A", "New", "J"], minutes=1)


def test_londons_fit_and_demand_carry_over_and_nobody_new_travels(shipped):
    people, usual = tb.Router.load("passengers", SOUTH), shipped("passengers").flows()
    after = people.flows()
    pairs, impact = after.pairs, after.impact()
    assert people.fit == shipped("passengers").fit and after.demand.total == pytest.approx(usual.demand.total + 24_000)
    assert pairs.query("from_name == 'Old Kent Road'")["journeys"].sum() == pytest.approx(12_000)
    assert (pairs["journeys"] * pairs["extra_minutes"]).sum() == pytest.approx(impact["extra_minutes"]) and impact[
        "quickened"
    ]
    joined = after.hops.merge(usual.hops, on=["from", "to", "line"], how="right")
    assert joined["usual"].tolist() == joined["passengers_y"].tolist()
    assert "Shoreditch" not in after.stretches(3).merge(after.hops)[["from_name", "to_name"]].to_numpy()
    disrupted = people.flows(suspended=["Southern"])
    assert disrupted.hops["usual"].tolist() == after.hops["passengers"].tolist()[: len(disrupted.hops)]


def test_a_new_line_or_more_trains_slow_nobody_and_the_riders_are_its_boardings():
    for proposal in (
        tb.Proposal("london").frequency("Jubilee", 1.5),
        tb.Proposal("london").line("L", ["Brixton", "Bank"]),
    ):
        after = tb.Router.load("passengers", proposal).flows()
        assert after.impact()["slowed"] == 0 and after.impact()["extra_minutes"] < 0
    assert after.riders()[0] == pytest.approx(after.lines["boardings"].iloc[-1])


def test_a_users_demand_serves_both_sides():
    demand = pd.DataFrame({"from": ["A", "G"], "to": ["J", "E"], "journeys": [10, 5]})
    after = tb.Router.load("exact", shortcut(town())).flows(demand)
    before = tb.Router.load("exact", town()).routes("A", "J")[0].minutes
    assert after.pairs.query("`from` == 'A' and to == 'J'")["extra_minutes"].item() == 2 - before
    assert after.stations.set_index("name").loc["New", ["entries", "exits"]].tolist() == pytest.approx([100, 100])


@pytest.mark.parametrize("model", [*DECODERS, "navigator", "passengers", "hybrid@4000"])
def test_every_shipped_model_opens_on_a_proposal(model):
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        router = tb.Router.load(model, SOUTH)
    assert any("not fine-tuned" in str(each.message) for each in said) == (model not in ("navigator", "passengers"))
    assert router.routes("Epping", "Woodford")[0].changes == 0 and router.routes("Oval", "Old Kent Road")


@pytest.mark.parametrize("decoder", ["gru", "hybrid", "change"])
def test_teaching_starts_from_the_checkpoint_and_stays_with_its_proposal(decoder):
    parent = tb.train(decoder, town(), **TINY | SHORT)
    proposal = shortcut(town())
    untaught = tb.evaluate(decoder, proposal, split="validation", stress_pairs=1)["proposal"]
    taught = tb.train(network=proposal, init=parent, **SHORT)
    assert taught.folder.name == f"{decoder}-taught" and taught.manifest.config.width == TINY["width"]
    assert (
        taught.manifest.curve[0].proposal == untaught and taught.manifest.history[-1].proposal.keys() == untaught.keys()
    )
    assert taught.folder.name not in checkpoints_for(parent.topology) and len(cache.network_files()) == 4
    assert tb.Router.load(f"{decoder}-taught", proposal).flows().impact()["extra_minutes"] is not None
    with pytest.raises(tb.CheckpointError, match="another network"):
        tb.Router.load(taught.folder, tb.Proposal(town()).station("New", 51.015, 0.02).line("Link", ["G", "New"]))
    with pytest.raises(tb.CheckpointError, match="in place of"):
        tb.evaluate(decoder, tb.Proposal(town()).frequency("Red", 2), save=True)


def test_a_taught_model_is_taught_again_after_a_further_edit():
    tb.train("gru", town(), **TINY | SHORT)
    taught = tb.train(network=shortcut(town()), init="gru", **SHORT)
    further = shortcut(town()).station("Newer", 51.04, 0.04).extend("Link", ["J", "Newer"])
    with pytest.warns(tb.TimetableWarning, match="not fine-tuned.*before its latest edits"):
        weights = tb.Router.load("gru-taught", further).policy.decoder.station.weight
    assert torch.equal(weights[:-1], taught.policy.decoder.station.weight)
    again = tb.train(network=further, init="gru-taught", **SHORT)
    assert again.manifest.init.routes > taught.manifest.init.routes and not again.notice
    assert tb.Router.load("gru-taught", further).folder == again.folder


def test_teaching_meets_every_kind_of_disruption_on_what_is_new():
    automaton = automaton_of(
        tb.Proposal(town()).station("New", 51.015, 0.02).line("Link", ["A", "New", "C"], minutes=1)
    )
    scenarios = Scenarios(automaton, Splits(automaton).train.pairs).draw(np.random.default_rng(0))
    met = {each for scenario in islice(scenarios, 1500) for each in scenario.automaton.conditions.disruptions}
    link, new = automaton.topology.line_index["new-line-1"], automaton.topology.index["new-1"]
    assert {each.kind for each in met if each.line == link or new in each.stations} == set(Kind)
    assert sum(each.line == link and each.factor > 2.5 for each in met) > 3


def test_only_the_weights_of_what_is_new_take_longer_steps():
    parent, proposal = tb.train("hybrid", town(), **TINY | SHORT), shortcut(town())
    one_step = {"network": proposal, "init": parent, "epochs": 1, "epoch_routes": 64, "batch": 64}
    runs = [tb.train(**one_step, new_rate_factor=factor) for factor in (1, 2, 3)]
    once, twice, thrice = (read_tensors(run.folder, run.manifest, "weights") for run in runs)
    assert torch.equal(once["decoder.cell.weight_hh"], thrice["decoder.cell.weight_hh"])
    a, b, c = (weights["decoder.station.weight"] for weights in (once, twice, thrice))
    assert (a != c).any(dim=1).tolist() == [station.name == "New" for station in proposal.stations]
    assert torch.allclose(b - a, c - b, atol=1e-6)


def test_a_dead_end_is_taught_more_gently_than_a_new_way():
    station = tb.Proposal(town()).station("New", 51.015, 0.02)
    networks = station.line("Link", ["A", "New"]), station.line("Link", ["A", "New", "J"]), town()
    gentle, new_way, plain = (
        plan_run(Topology(n), "gru", "taught", {}, None, False)[0].learning_rate for n in networks
    )
    assert gentle < new_way < plain == make_config("gru", "taught").learning_rate
    assert plan_run(Topology(networks[0]), "gru", "taught", {"learning_rate": 0.1}, None, False)[0].learning_rate == 0.1


def test_a_few_steps_teach_the_hybrid_a_line_that_it_did_not_use():
    proposal = tb.Proposal("london").line("Direct", ["Wimbledon", "Brixton", "Canary Wharf"])
    quickly = {"learning_rate": 2.5e-3, "disrupted_share": 0.1}
    before, *_, after = (
        run := tb.train(
            init="hybrid", network=proposal, epochs=1, epoch_routes=6000, test_pairs=5, stress_pairs=1, **quickly
        ).manifest
    ).curve + run.history
    assert after.proposal["quicker"] > before.proposal["quicker"] + 0.25 and after.proposal["new_stations"] is None


def test_any_checkpoint_trains_on_with_a_users_routes_and_drops_no_layer(town_file, town_run, tmp_path):
    routes = tb.Router.load("passengers", town_file).draw_routes(500)
    routes.to_csv(tmp_path / "routes.csv", index=False)
    flags = "--network", town_file, "--routes", tmp_path / "routes.csv", "--set", "epochs=1", "--set", "epoch_routes=32"
    succeed(
        "train",
        "--init",
        town_run,
        *flags,
        "--set",
        "learning_rate=1e-9",
        "--profile",
        "standard",
        "--out",
        tmp_path / "on",
    )
    old, new = (
        read_tensors(r.folder, r.manifest, "weights")
        for r in (tb.Router.load(f, town_file) for f in (town_run, tmp_path / "on"))
    )
    torch.testing.assert_close(new, old, atol=1e-5, rtol=0)
    assert tb.Router.load(tmp_path / "on", town_file).reads_disruptions


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ({"init": "exact"}, "no weights"),
        ({"init": "passengers"}, "fitted to counts"),
        ({"init": "hybrid@4000"}, "snapshot"),
        ({"init": "hybrid", "model": "gru"}, "cannot start a gru"),
        ({"init": "hybrid", "width": 64}, "width=128"),
    ],
)
def test_what_cannot_be_trained_further_says_why(how, cause):
    with pytest.raises(tb.TubeulatorError, match=cause):
        tb.train(**how)

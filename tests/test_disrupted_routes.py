"""A file of routes in which each has its own disruptions."""

import math
from functools import partial

import numpy as np
import pandas as pd
import pytest

import tubeulator as tb
from tests.commands import succeed
from tests.conftest import TINY, tiny_config
from tests.networks import automaton_of, town
from tests.test_search import untrained
from tubeulator.search.options import SearchOptions
from tubeulator.training.evaluation.route_fit import route_outcomes
from tubeulator.training.examples import Examples
from tubeulator.training.forcing import teacher_force
from tubeulator.training.losses import route_losses
from tubeulator.training.route_files import read_routes, routes_table

SHORT = TINY | {"epochs": 1, "epoch_routes": 64, "stress_pairs": 1}
TOWN = automaton_of(town())
STRESSED = {"split": "train", "stress": ["closed", "suspended", "shut", "three"]}


def test_training_meets_the_masks_that_a_search_does(town_file):
    routes = read_routes(tb.outcomes("exact", town_file, limit=20, **STRESSED), TOWN)
    policy, config = untrained("gru").without("look-ahead"), tiny_config(near_miss_weight=0)
    examples = np.arange(len(routes))
    batch = Examples(routes, policy.rules, config).batch(examples, 0 * examples)
    forced = teacher_force(policy.stepwise, policy.rules, policy.memory, batch, config)
    taught = -route_losses(forced, len(examples), config).detach().numpy()
    searched = route_outcomes(TOWN, policy, routes, SearchOptions())["log_probability"].to_numpy()
    assert taught == pytest.approx(searched[routes.first[batch.example]], abs=1e-4)
    again = read_routes(routes_table(routes, TOWN.topology), TOWN)
    assert again.journeys() == routes.journeys() and again.stations() == routes.stations()


def test_a_model_is_trained_on_its_own_mistakes(town_run, town_file, tmp_path):
    def right(model):
        return tb.outcomes(model, town_file, **STRESSED).set_index(["from", "to", "disruptions"])["top1_within_1min"]

    cases = tb.outcomes(town_run, town_file, **STRESSED)
    mistakes = cases[~cases["top1_within_1min"]]
    mistakes.to_csv(tmp_path / "mistakes.csv")
    more = {"epochs": 2, "epoch_routes": 2000, "batch": 64, "learning_rate": 5e-3, "stress_pairs": 1}
    mended = tb.train(init=town_run, network=town_file, routes=tmp_path / "mistakes.csv", **more)
    assert len(mistakes) > 10 and right(mended)[~right(town_run)].mean() > 0.25
    fit = partial(tb.evaluate, network=town_file, routes=mistakes, split="all")
    before, untold, after = fit(town_run), fit(mended, told=False), fit(mended)
    assert after["log_likelihood"] > max(before["log_likelihood"], untold["log_likelihood"])
    row = tb.outcomes(mended, routes=mistakes, split="all").iloc[0]
    scored = mended.score(row["taken_route"].split(" > "), disruptions=row["disruptions"])
    assert row["disruptions"] and row["log_probability"] == pytest.approx(math.log(scored.probability), abs=1e-4)


def test_what_route_many_wrote_under_a_disruption_is_taught_under_it(town_file, tmp_path):
    pairs = [(a, b) for a in "ABCDEGHIJ" for b in "ABCDEGHIJ" if a != b]
    pd.DataFrame(pairs, columns=["from", "to"]).to_csv(tmp_path / "pairs.csv", index=False)
    flags = "--model", "exact", "--network", town_file, "--close", "B", "C", "--out", (out := tmp_path / "routes.csv")
    succeed("route-many", tmp_path / "pairs.csv", *flags)
    assert len({journey.disruptions for journey in read_routes(out, TOWN).journeys()} - {()}) == 1
    assert tb.train("gru", town_file, routes=out, **SHORT).reads_disruptions
    with pytest.raises(tb.ConfigError, match="does not read any"):
        tb.train("change", town_file, routes=out, **SHORT)


@pytest.mark.parametrize(
    ("words", "cause"),
    [("Red suspended", "suspended"), ("Stop A shut", "is shut"), ("Avoiding Stop A", "avoided"), ("fog", "not a")],
)
def test_a_route_that_its_disruptions_rule_out_is_named(words, cause):
    with pytest.raises(tb.JourneyError, match=f"row .*{cause}"):
        read_routes(pd.DataFrame({"stations": ["A > B", "A > B"], "disruptions": ["", words]}), TOWN)

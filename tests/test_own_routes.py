"""Learning from, and measuring against, a file of counted routes."""

import json
import math
from collections import Counter
from itertools import islice, pairwise, permutations

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import tubeulator as tb
from tests.commands import run
from tests.conftest import TINY, tiny_config
from tests.networks import automaton_of, of_size, town
from tests.test_pages import plain, visit
from tubeulator.models.rules.stations import StationRules
from tubeulator.network.files import save_user_network
from tubeulator.routing.split import split_of, split_rows
from tubeulator.training.examples import MOST_ALTERNATIVES, Examples, RouteSet
from tubeulator.training.route_files import read_routes

SHORT = TINY | {"epochs": 2, "epoch_routes": 300, "stress_pairs": 5}
TOWN = automaton_of(town())


def scenic_routes():
    """Three in four take the second shortest way, which the exact router would not teach."""
    graph, rows = TOWN.topology.station_graph(), []
    for pair in permutations(nx.descendants(graph, 0) | {0}, 2):
        for path, count in zip(islice(nx.shortest_simple_paths(graph, *pair), 2), (10, 30)):
            rows.append((" > ".join(map(TOWN.topology.name, path)), count))
    return pd.DataFrame(rows, columns=["stations", "count"])


def test_a_model_learns_the_files_habits_and_is_charted_by_likelihood():
    network, routes = save_user_network(town()).stem, scenic_routes()
    router = tb.train("gru", network, routes=routes, **SHORT | {"width": 32, "epochs": 3, "epoch_routes": 5000})
    fit, fastest = (tb.evaluate(model, network, routes=routes, split="train") for model in (router, "exact"))
    assert fit["first_is_commonest"] > 0.8 > 0.5 > fastest["first_is_commonest"]
    assert fit["best_log_likelihood"] > fit["log_likelihood"] > fit["best_log_likelihood"] - 0.35

    manifest = router.manifest
    assert manifest.saved_epoch == max(manifest.history, key=lambda epoch: epoch.log_likelihood).epoch
    assert tb.evaluate(router, routes=routes) == pytest.approx({"split": "test"} | dict(manifest.evaluation.routes))
    app = visit("pages/training.py", network=network, models="gru-quick")
    assert not app.error and "ikelihood" in plain(app.subheader)


def test_the_figures_by_hand(shipped):
    router = shipped("gru")
    first, second = router.routes("Camden Town", "Victoria", 2)
    table = pd.DataFrame({"stations": [[s.id for s in r.stations] for r in (first, second)], "count": [1, 3]})
    fit = tb.evaluate(router, routes=table)
    hops = [set(pairwise(route.itinerary.stations)) for route in (first, second)]
    assert (fit["pairs"], fit["routes"], fit["journeys"], fit["first_is_commonest"]) == (1, 2, 4, 0)
    assert fit["log_likelihood"] == pytest.approx(math.log(first.probability * second.probability**3) / 4, abs=1e-4)
    assert fit["track_in_common"] == pytest.approx((1 + 3 * len(hops[0] & hops[1]) / len(hops[1])) / 4)


@pytest.mark.parametrize(("stations", "count"), [(11, 3), (11, 50), (272, 400), (900, 400)])
def test_whole_pairs_are_held_out(stations, count):
    pairs = np.random.default_rng(0).permutation(np.column_stack(np.triu_indices(stations, 1)))[:count]
    pairs = np.concatenate([pairs, pairs[:, ::-1]])
    parts = {
        name: {frozenset(pair) for pair in pairs[rows].tolist()}
        for name, rows in split_rows(of_size(stations), pairs).items()
    }
    assert all(parts.values()) and sum(map(len, parts.values())) == count
    assert {split_of(of_size(stations), *pair) for pair in parts["train"]} <= {"train", "unused"}


def test_pairs_and_routes_are_drawn_by_their_counts_and_targets_are_fair():
    paths = [*map(tuple, islice(nx.all_simple_paths(nx.complete_graph(6), 0, 1), 3 * MOST_ALTERNATIVES))]
    counts = {path: float(i + 1) for i, path in enumerate(paths)} | {(2, 3): 100.0}
    config = tiny_config(epoch_routes=8000, batch=8000, reads_disruptions=False, near_miss_weight=0, short_repeats=1)
    (batch,) = Examples(RouteSet.of_counts(counts), StationRules(TOWN), config).epoch(np.random.default_rng(0))

    def route(pair, tokens):
        return (pair[0], *tokens[tokens >= 0].tolist())

    drawn, aimed = Counter(map(route, batch.pairs, batch.tokens)), Counter()
    for pair, alternatives, weights in zip(batch.pairs, batch.alternatives, batch.alternative_weights):
        for tokens, weight in zip(alternatives, weights):
            aimed[route(pair, tokens)] += weight / weights.sum()
    for path, count in counts.items():
        expected = 8000 * count / sum(counts.values())
        assert max(abs(drawn[path] - expected), abs(aimed[path] - expected)) < 4 * math.sqrt(expected)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffStations;Count\r\nStop A > Stop B > Stop C;1.200\r\nstop b>STOP C;0,5\r\n;\r\n",
        'My survey\n\nnote,count,stations\nx,"1,000",A > B > C\ny,200,Stop A > Stop B > Stop C\nz,0.5,B > C\n',
    ],
)
def test_a_file_as_a_spreadsheet_saves_it(tmp_path, text):
    (tmp_path / "routes.csv").write_bytes(text.encode())
    routes = read_routes(tmp_path / "routes.csv", TOWN)
    assert dict(zip(routes.stations(), routes.weights)) == {(0, 1, 2): 1200, (1, 2): 0.5}


def test_every_route_that_cannot_be_ridden_is_named_with_its_row_and_hop(tmp_path):
    (tmp_path / "routes.csv").write_text("stations\nA > B\nA > B > J\nA > B > A\nA > Nowhere\n")
    with pytest.raises(tb.JourneyError) as error:
        read_routes(tmp_path / "routes.csv", TOWN)
    wanted = ["row 3: Stop B to Stop J is impossible", "row 4: Stop B to Stop A passes", "row 5: "]
    assert all(words in line for words, line in zip(wanted, str(error.value).splitlines(), strict=True))


def test_a_run_resumes_from_its_own_copy_and_refuses_other_routes(town_file, tmp_path):
    def interrupt(share, text):
        if text.startswith("Epoch 2"):
            raise KeyboardInterrupt

    routes, out = scenic_routes(), tmp_path / "run"
    whole = tb.train("hybrid", town_file, routes=routes, **SHORT)
    with pytest.raises(KeyboardInterrupt):
        tb.train("hybrid", town_file, out=out, routes=routes, progress=interrupt, **SHORT)
    with pytest.raises(tb.CheckpointError, match="other routes"):
        tb.train(network=town_file, out=out, routes=routes[1:], resume=True)
    assert tb.train(network=town_file, out=out, resume=True).manifest.files == whole.manifest.files
    with pytest.raises(tb.ConfigError, match="too few pairs"):
        tb.train("gru", town_file, routes=routes[:2])


def test_the_commands(town_file, tmp_path):
    scenic_routes().to_csv(tmp_path / "routes.csv", index=False)
    given = ["--network", town_file, "--routes", tmp_path / "routes.csv"]
    settings = [f"--set={key}={value}" for key, value in SHORT.items()]
    done = run("train", "--model", "change", "--profile", "quick", "--out", tmp_path / "run", *given, *settings)
    assert "Log-likelihood" in done.stdout, done.stderr
    fit = json.loads(run("evaluate", "--model", tmp_path / "run", *given, "--split", "all", "--json").stdout)
    assert fit["pairs"] == 110 and fit["log_likelihood"] < fit["best_log_likelihood"]


def test_a_file_of_routes_keeps_its_counts_or_says_why_not(tmp_path):
    def read(text):
        (tmp_path / "routes.csv").write_text(text)
        return read_routes(tmp_path / "routes.csv", TOWN).weights.sum()

    assert read("stations,riders\nA > B,100\nB > C,28\n") == 128
    with pytest.raises(tb.JourneyError, match="“1,200” could be one number"):
        read("stations,count\nA > B,1,200\n")
    with pytest.raises(tb.JourneyError, match="Either “hour” says how many"):
        read("stations,hour\nA > B,8\n")

"""A user's program, written against the first release. Change it only by a step in CHANGELOG.md."""

import json
import shutil

import pytest

import tubeulator
from tests.commands import succeed
from tests.conftest import ROOT, TINY
from tests.test_pages import maps, plain, tables, visit
from tubeulator import Route, Router

FIXTURES = ROOT / "tests" / "fixtures" / "v1"
SAVED_RUNS = json.loads((FIXTURES / "home-routes.json").read_text())
MODELS = ["gru", "hybrid", "transformer", "change", "line", "gru-published", "hybrid-published", "exact"]
METRICS = {"pairs", "greedy", "top1", "top1_within_1min", "any_in_beam", "recall", "arrived"}


@pytest.fixture
def saved_home(home):
    shutil.copytree(FIXTURES / "home", home)


@pytest.mark.parametrize("model", MODELS)
def test_the_library(model):
    router = Router.load(model, network="london")
    asked = ("Camden Town", "Victoria", 3, ["Waterloo"], ["Oxford Circus"], [("Euston", "Warren Street")])
    routes = router.routes(*asked, 1.5)
    by_keyword = dict(zip(("origin", "destination", "beam", "via", "avoid", "closed"), asked))
    assert [r.to_dict() for r in router.routes(**by_keyword, temperature=1.5)] == [r.to_dict() for r in routes]
    assert router.default_beam == (5 if model in ("change", "line") else 20)

    route = routes[0]
    names = [station.name for station in route.stations]
    assert isinstance(route, Route) and len(routes) <= 3 and "Waterloo" in names and "Oxford Circus" not in names
    assert route.minutes > 10 and route.changes >= 1 and len(route.directions()) == len(route.legs)
    assert (route.probability is None) == (route.steps == []) == (model == "exact")
    assert route.to_dict().keys() >= {"stations", "minutes", "changes", "probability", "legs", "steps"}
    assert route.to_dict()["stations"][0] == {"id": "940GZZLUCTN", "name": "Camden Town"}
    assert all(leg.keys() >= {"line", "from", "to", "minutes", "also"} for leg in route.legs)
    assert all(step.keys() >= {"at", "chosen", "candidates"} for step in route.steps)


def test_the_routers_other_methods():
    router = Router(Router.load("exact").automaton, "gru")
    asked = ("Brixton", "Euston", ["Victoria"], ["Bank"], [("Oval", "Stockwell")])
    journey = router.journey(*asked)
    assert (journey.origin, journey.avoid, len(journey.closed)) == (router.find("brixton"), {router.find("Bank")}, 2)
    prefix = tuple(map(router.find, ["Brixton", "Stockwell", "Vauxhall"]))
    beam = router.search(journey, 2, 1.0, prefix, True)
    assert beam.routes[0].itinerary.stations[:3] == prefix and beam.trace.frames and not beam.retried
    assert router.manifest.config.decoder == "gru" and router.topology.size == 272 and router.policy


def test_the_errors():
    for name in ("Checkpoint", "Config", "Feed", "Journey", "Network", "Station"):
        assert issubclass(getattr(tubeulator, f"{name}Error"), tubeulator.TubeulatorError)
    with pytest.raises(tubeulator.StationError) as error:
        Router.load("exact").routes("Victora", "Bank")
    assert "Victoria" in error.value.suggestions


def test_routing_and_evaluating_from_the_command_line():
    flags = ["--beam", 4, "--via", "Waterloo", "--avoid", "Bank", "--close", "Euston", "Warren Street", "--by-minutes"]
    flags += ["--model", "gru", "--network", "london-rail", "--json"]
    minutes = [route["minutes"] for route in json.loads(succeed("route", "Camden Town", "Victoria", *flags))]
    assert len(minutes) == 4 and minutes == sorted(minutes)
    flags = ["--model", "gru", "--network", "london", "--limit", 5, "--json", "--threads", 1]
    summary = json.loads(succeed("evaluate", *flags))
    assert summary.keys() >= METRICS | {"by_length", "teacher_forced", "stress"}
    assert summary["stress"]["closed"].keys() >= {"pairs", "arrived", "top1_within_1min", "any_within_1min", "retried"}


def test_importing_and_training_from_the_command_line(tmp_path):
    network = tmp_path / "town.json"
    flags = ["--route-types", "0,1", "--day", "2024-03-05", "--walk-metres", 100, "--encoding", "cp1252"]
    assert "11 stations" in succeed("import-gtfs", FIXTURES / "feed", "--out", network, "--name", "mine", *flags)
    settings = [f"--set={key}={value}" for key, value in (TINY | {"epochs": 1, "epoch_routes": 50}).items()]
    command = ["train", "--model", "hybrid", "--profile", "quick", "--network", network, "--out", tmp_path / "run"]
    assert "Saved epoch 1" in succeed(*command, *settings, "--threads", 1)
    assert "Saved epoch 1" in succeed(*command, "--resume")
    assert Router.load(tmp_path / "run", network).routes("Stop A", "Stop E")


@pytest.mark.parametrize(
    ("command", "flags"),
    [
        ("experiment", ["--network", "--out", "--threads"]),
        ("import-tfl", ["--out", "--all-rail"]),
        ("app", ["--port", "--host", "--headless"]),
    ],
)
def test_the_slow_commands_keep_their_flags(command, flags):
    assert set(flags) <= set(succeed(command, "--help").split())


JOURNEY = {"network": "london", "from": "Camden Town", "to": "940GZZLUVIC", "via": "Waterloo", "avoid": "Bank"}
JOURNEY |= {"close": ["Euston", "Warren Street"], "left": "transformer", "right": "hybrid", "beam": "6"}
LINKS = [
    ("app.py", {"left_route": "2", "right_route": "3", "order": "minutes", "lanes": "2", "exact": "1", "tiles": "1"}),
    ("pages/steps.py", {"side": "right", "step": "2", "view": "Options", "temperature": "2"}),
    ("pages/steps.py", {"view": "Beam tree", "losers": "3"}),
    ("pages/steps.py", {"view": "Attention", "head": "2", "other_head": "Mean"}),
    ("pages/steps.py", {"view": "What if", "step": "1", "force": "Chalk Farm"}),
    ("pages/training.py", {"models": ["gru", "line"], "x": "minutes"}),
    ("pages/training.py", {"x": "epoch"}),
    *(("pages/length.py", {"models": "line", "metric": m}) for m in ("top1", "any_in_beam", "top1_within_1min")),
    *(("pages/failures.py", {"kind": kind}) for kind in ("greedy", "top1", "slow", "disagree")),
    ("pages/experiments.py", {"experiment": "recipe"}),
    ("pages/city.py", {}),
]


@pytest.mark.parametrize(("script", "parameters"), LINKS)
def test_links(script, parameters):
    app = visit(script, **JOURNEY, **parameters)
    assert not app.error and "ignored" not in plain(app.warning)
    if script == "app.py":
        assert len(tables(app)) == 2
        for table in tables(app):
            assert len(table) == 6 and table["minutes"].is_monotonic_increasing


@pytest.mark.parametrize("saved", SAVED_RUNS, ids=lambda saved: f"{saved['network']}/{saved['run']}")
def test_a_users_runs_are_found_by_name_and_route_and_chart(saved_home, saved):
    route = Router.load(saved["run"], saved["network"]).routes(saved["from"], saved["to"], beam=3)[0]
    assert [station.id for station in route.stations] == saved["stations"]
    assert route.probability == pytest.approx(saved["probability"], abs=0.01)
    link = {"network": saved["network"], "models": saved["run"], "left": saved["run"]}
    for script in ("app.py", "pages/training.py", "pages/length.py", "pages/failures.py"):
        app = visit(script, **link)
        assert not app.error and "ignored" not in plain(app.warning)
        assert app.get("plotly_chart") or maps(app)
    assert tables(visit("pages/training.py", **link))[0]["Model"].tolist() == [saved["run"]]

import json
import os
import re
import subprocess
import sys

import pytest

from tests.commands import PROGRAM, run, run_apart
from tests.conftest import ROOT, TINY
from tests.networks import automaton_of, town
from tubeulator.models.checkpoints.manifest import read_manifest
from tubeulator.training.evaluation.metrics import METRICS
from tubeulator.training.profiles import make_config
from tubeulator.training.run import train


def test_route_prints_json_alone(shipped):
    done = run("route", "camden town", "victoria", "--beam", 3, "--close", "Euston", "Warren Street", "--json")
    expected = shipped("hybrid").routes("Camden Town", "Victoria", 3, closed=[("Euston", "Warren Street")])
    assert [route["stations"] for route in json.loads(done.stdout)] == [
        route.to_dict()["stations"] for route in expected
    ]


def test_route_speaks_like_a_passenger():
    assert (
        "Victoria line southbound to Green Park, 4 stops"
        in run("route", "Kings Cross St Pancras", "Green Park", "--model", "exact").stdout
    )
    assert "cut off" in run("route", "Brixton", "Bank", "--model", "exact", "--avoid", "Stockwell").stdout


def test_evaluate_reports_every_metric():
    summary = json.loads(run("evaluate", "--model", "gru", "--limit", 40, "--json").stdout)
    assert summary["pairs"] == sum(bucket["pairs"] for bucket in summary["by_length"].values()) == 40
    assert all(0.5 < part[key] <= 1 for part in (summary, *summary["by_length"].values()) for key in METRICS)
    assert summary["stress"]["closed"]["arrived"] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["route", "Victora", "Bank", "--model", "exact"], "Did you mean: Victoria"),
        (["route", "Bank", "Bank", "--model", "exact", "--json"], "already at Bank"),
        (["route", "Bank", "Oval", "--model", "exact", "--beam", "x"], "not a valid integer"),
        (["train", "--profile", "fast"], "quick"),
        (["experiment", "nope"], "label-smoothing"),
        (["import-gtfs", "missing.zip"], "missing.zip"),
    ],
)
def test_an_error_is_one_plain_message(arguments, message):
    done = run(*arguments)
    assert done.returncode and not done.stdout
    assert message in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["--help"],
        ["route", "Bank", "Oval", "--model", "exact"],
        ["evaluate", "--model", "exact", "--limit", 5],
        ["import-gtfs", "x"],
        ["import-tfl", "x"],
    ],
)
def test_light_commands_never_import_torch(arguments):
    done = run_apart(*arguments, program=[sys.executable, "-X", "importtime", "-m", "tubeulator"])
    imported = {line.rsplit("|", 1)[-1].strip() for line in done.stderr.splitlines()}
    assert "tubeulator.cli" in imported and not imported & {"torch", "streamlit"}


def test_the_commands_threads_sleep_as_they_wait():
    own = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    done = run_apart("route", "Bank", "Oval", env=own | {"OMP_DISPLAY_ENV": "verbose"})
    # GNU's OpenMP says PASSIVE by default too, and then spins for a while first.
    assert re.search("OMP_WAIT_POLICY ?= ?'PASSIVE'", done.stderr) and not re.search("SPINCOUNT = '[1-9]", done.stderr)


def test_a_killed_process_resumes_to_the_same_weights(tmp_path, town_file):
    settings = TINY | {"epochs": 8, "epoch_routes": 400, "stress_pairs": 2}
    out = ["--network", town_file, "--out", tmp_path / "killed"]
    command = [*PROGRAM, "train", "--profile", "quick", *out, *(f"--set={k}={v}" for k, v in settings.items())]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=ROOT) as process:
        next(line for line in process.stderr if line.startswith("Epoch 2"))
        process.kill()
    assert read_manifest(tmp_path / "killed").evaluation is None
    assert run("train", "--resume", *out).returncode == 0
    unbroken = train(automaton_of(town()), make_config("gru", "quick", settings), "quick", tmp_path / "unbroken")
    assert read_manifest(tmp_path / "killed").files == unbroken.files


def test_bart_imports_and_its_quick_gru_is_accurate(tmp_path, shared_data):
    network = tmp_path / "bart.json"
    assert "50 stations" in run("import-gtfs", shared_data / "gtfs/bart_2023.zip", "--out", network).stdout
    assert run("train", "--network", network, "--profile", "quick", "--set", "stress_pairs=5").returncode == 0
    assert json.loads(run("evaluate", "--model", "gru", "--network", network, "--json").stdout)["greedy"] >= 0.97


def test_a_broken_feed_leaves_the_output_alone(tmp_path, town_file):
    before = town_file.read_bytes()
    (tmp_path / "feed.zip").write_bytes(b"not a zip")
    assert run("import-gtfs", tmp_path / "feed.zip", "--out", town_file).returncode == 1
    assert town_file.read_bytes() == before

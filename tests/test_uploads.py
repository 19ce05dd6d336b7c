"""Uploads and the jobs that run on them."""

import shutil
import time

import pytest

import tubeulator
from tests.conftest import ROOT, TINY
from tubeulator import Router, TubeulatorError
from tubeulator.errors import RouteTypeError
from tubeulator.jobs import STOPPED, Job
from tubeulator.models.checkpoints.catalogue import runs_folder
from tubeulator.models.checkpoints.manifest import MANIFEST, read_manifest
from tubeulator.ui import uploads
from tubeulator.ui.upload_form import in_page_terms


@pytest.fixture
def feed(tmp_path):
    with open(shutil.make_archive(tmp_path / "feed", "zip", ROOT / "tests/fixtures/v1/feed"), "rb") as file:
        return file.read()


def wait_for(condition):
    while not condition():
        time.sleep(0.05)


def test_a_feed_without_the_chosen_types_offers_its_own(feed):
    with pytest.raises(RouteTypeError) as refused:
        uploads.import_feed("town.zip", feed, {"route_types": "ferry"})
    assert refused.value.available == [1] and "--" not in in_page_terms(str(refused.value))


def test_two_trainings_at_once_and_one_that_is_interrupted(feed, tmp_path, monkeypatch):
    (tmp_path / "random.py").write_text("raise SystemExit('a file in the current folder was run')")
    monkeypatch.chdir(tmp_path)
    name = uploads.import_feed("town.zip", feed, {"walk_metres": 0})
    path = uploads.upload_path(name)
    gru, line, third = (
        runs_folder(Router.load("exact", path).topology) / f"{n}-quick" for n in ("gru", "line", "change")
    )
    uploads.start_training(path, "gru", gru, **TINY, epoch_routes=600, stress_pairs=2)
    uploads.start_training(path, "line", line)
    with pytest.raises(TubeulatorError, match="already"):
        uploads.start_training(path, "change", third)
    Job.making(line).stop()
    job = Job.making(gru)
    wait_for(lambda: not job.is_running or ((gru / MANIFEST).exists() and read_manifest(gru).history))
    job.stop()
    assert job.failure == STOPPED and not read_manifest(gru).trained
    first_epoch = read_manifest(gru).history[0]

    uploads.start_training(path, "gru", gru)
    wait_for(lambda: not job.is_running)
    assert read_manifest(gru).history[0] == first_epoch and read_manifest(gru).trained and not job.failure

    for visitor in ("first", "second"):
        uploads.claim(visitor, name)
    uploads.remove(["first"], name)
    assert (uploads.owned_by(["first"]), uploads.owned_by(["second"]), gru.exists()) == ([], [name], True)
    uploads.remove(["second"], name)
    assert not (path.exists() or gru.exists() or line.exists())


def test_removing_one_copy_of_a_feed_leaves_what_the_other_uses(feed, home):
    first, second = (uploads.import_feed("town.zip", feed, options) for options in ({}, {"hours": "all"}))
    assert [uploads.copy_words(name) for name in (first, second)] == ["town.zip", "town.zip, hours all"]
    run = tubeulator.train("gru", uploads.upload_path(first), **TINY, epochs=1, epoch_routes=50, stress_pairs=2).folder
    tubeulator.evaluate("navigator", str(uploads.upload_path(second)), save=True, stress_pairs=2)

    uploads.remove(["visitor"], first)
    assert Router.load("gru-quick", uploads.upload_path(second)).routes("Stop A", "Stop E")
    assert Router.load("navigator", uploads.upload_path(second)).manifest.evaluation
    uploads.remove(["visitor"], second)
    assert not run.exists() and [path for path in home.rglob("*") if path.is_file()] == []

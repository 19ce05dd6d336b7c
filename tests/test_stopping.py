"""Stopping a run early."""

import pytest

import tubeulator as tb
from tests.conftest import TINY
from tests.networks import town

BRIEF = TINY | {"epochs": 2, "epoch_routes": 128, "stress_pairs": 1, "curve_points": 2, "snapshots": (96,)}


def stopping_at(routes, seen):
    def look(point):
        seen.append(point)
        if point["routes"] == routes:
            raise tb.StopTraining

    return {"on_point": look, "watch": ("Stop A", "Stop J")}


@pytest.mark.parametrize("objective", ["imitation", "reward"])
def test_a_stopped_run_keeps_the_model_as_it_was_and_resumes_as_if_it_had_not_stopped(tmp_path, objective):
    whole = tb.train("gru", town(), out=tmp_path / "whole", objective=objective, **BRIEF)
    for routes in (32, 96, 128):  # within an epoch, where it takes a snapshot anyway, and between two epochs
        seen, settings = [], {"resume": True} if routes > 32 else {"objective": objective, **BRIEF}
        stopped = tb.train("gru", town(), out=tmp_path / "run", **stopping_at(routes, seen), **settings)
        assert stopped.name == f"run@{routes}" and not stopped.manifest.trained
        for model in (stopped, tb.Router.load(stopped.name, town())):
            first, watched = model.routes("Stop A", "Stop J", 5)[0], seen[-1]["beam"][0]
            assert first.stations == watched.stations
            assert first.probability == pytest.approx(watched.probability, abs=0.01)
    resumed = tb.train("gru", town(), out=tmp_path / "run", resume=True).manifest
    assert resumed.files["weights"] == whole.manifest.files["weights"]
    assert [each.routes for each in resumed.snapshots if each.evaluation] == [32, 96, 128]

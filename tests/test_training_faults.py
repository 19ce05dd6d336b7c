"""A run does what its settings say, or says why not, and leaves nothing false behind."""

import pytest
import torch

import tubeulator as tb
from tests.commands import run
from tests.conftest import TINY

SHORT = TINY | {"epochs": 2, "epoch_routes": 200, "stress_pairs": 2}


def weights(router):
    return router.manifest.files["weights"]


def test_snapshots_and_curve_points_never_change_the_weights(town_file):
    plain = tb.train("gru", town_file, dropout=0.3, curve_points=0, **SHORT)
    watched = tb.train("gru", town_file, dropout=0.3, curve_points=3, snapshots=(0, 64), **SHORT)
    assert watched.manifest.snapshots and weights(watched) == weights(plain)


@pytest.mark.parametrize(
    ("model", "setting"),
    [
        ("gru", {"attention_layers": 2}),
        ("gru", {"exit_mask": False}),
        ("hybrid", {"transformer_layers": 3}),
        ("transformer", {"feedback": "after"}),
        ("line", {"exit_mask": False}),
        ("navigator", {"dropout": 0.1}),
    ],
)
def test_a_setting_with_no_effect_is_refused_and_leaves_no_folder(town_file, tmp_path, model, setting):
    with pytest.raises(tb.ConfigError, match=f"{next(iter(setting))} would have no effect"):
        tb.train(model, town_file, out=tmp_path / "new" / "run", **setting)
    assert not (tmp_path / "new").exists()
    with pytest.raises(tb.CheckpointError, match="no run to resume"):
        tb.train(model, town_file, out=tmp_path / "new" / "run", resume=True)


@pytest.mark.parametrize("model", ["gru", "change", "line"])
def test_feedback_changes_each_of_the_first_post_s_decoders(town_file, model):
    first, second = (tb.train(model, town_file, feedback=way, **SHORT) for way in ("input", "after"))
    assert weights(first) != weights(second)
    assert second.routes("A", "J")


def test_a_run_that_diverges_fails_and_takes_no_good_run_s_name(town_file):
    good = tb.train("gru", town_file, **SHORT)
    with pytest.raises(tb.ConfigError, match=r"diverged.*without --resume"):
        tb.train("gru", town_file, learning_rate=10, **SHORT)
    assert tb.Router.load("gru", town_file).folder == good.folder
    with pytest.raises(tb.CheckpointError, match="cannot be resumed"):
        tb.train("gru", town_file, resume=True)


@pytest.mark.parametrize("setting", ["progress=1", "own_settings=1", "decoder=gru"])
def test_what_is_no_setting_gets_a_message(town_file, setting):
    done = run("train", "--network", town_file, "--set", setting)
    assert done.returncode == 1 and "There is no setting called" in done.stderr


def test_compiling_with_no_compiler_gets_a_message(town_file, monkeypatch):
    def fail(*arguments):
        raise RuntimeError("No working C++ compiler found")

    monkeypatch.setattr(torch.nn.Module, "compile", lambda module: setattr(module, "forward", fail))
    with pytest.raises(tb.ConfigError, match=r"compile=true needs a working C\+\+ compiler"):
        tb.train("gru", town_file, compile=True, **SHORT)


def test_the_caller_s_random_numbers_go_on_as_they_would_have(town_file):
    torch.manual_seed(5)
    expected = torch.rand(3)
    torch.manual_seed(5)
    tb.train("gru", town_file, **SHORT).routes("A", "J")
    assert torch.equal(torch.rand(3), expected)

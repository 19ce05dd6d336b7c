"""A run's random numbers are its own, and one on the processor keeps off the GPU."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import tubeulator as tb
from tests.conftest import TINY
from tests.networks import town
from tubeulator.models.checkpoints import loading

SHORT = TINY | {"epochs": 2, "epoch_routes": 160, "stress_pairs": 2, "curve_points": 0, "dropout": 0.3}


def weights(**more):
    return tb.train("gru", town(), **SHORT | more).manifest.files["weights"]  # it is named after its content


def test_a_model_that_loads_on_another_thread_leaves_a_run_as_it_would_be(monkeypatch):
    alone, build = weights(), loading.build_decoder
    building, stepped = threading.Event(), threading.Event()

    def slowly(*arguments):
        building.set()
        stepped.wait(0.3)  # long enough for a step, if one may be taken meanwhile
        return build(*arguments)

    def load_after_the_first_step(share, activity):
        if building.is_set():
            stepped.set()
        elif activity.startswith("Epoch"):
            pool.submit(tb.Router.load, "navigator", town())
            building.wait()

    monkeypatch.setattr(loading, "build_decoder", slowly)
    with ThreadPoolExecutor(1) as pool:
        assert weights(progress=load_after_the_first_step) == alone


def test_runs_on_two_threads_end_as_each_would_alone(tmp_path):
    in_step = threading.Barrier(2, timeout=120)
    alone = [weights(seed=seed) for seed in range(2)]
    with ThreadPoolExecutor(2) as pool:
        together = pool.map(
            lambda seed: weights(seed=seed, out=tmp_path / str(seed), progress=lambda *_: in_step.wait()), range(2)
        )
        assert list(together) == alone and alone[0] != alone[1]


def test_a_caller_and_a_run_do_not_share_numbers():
    before, alone = torch.get_rng_state(), weights()
    assert torch.equal(torch.get_rng_state(), before)
    assert weights(progress=lambda *_: torch.rand(3)) == alone


@pytest.fixture
def gpu_calls(monkeypatch):
    """Torch is told that it has a GPU, and the calls that would open one are listed."""
    calls = []
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("torch.cuda.device_count", lambda: 1)
    monkeypatch.setattr("torch.accelerator.current_accelerator", lambda **_: torch.device("cuda"))
    opening = ["cuda._lazy_init", "cuda.current_device", "cuda.get_rng_state", "cuda.set_rng_state"]
    for name in (*opening, "cuda.current_stream", "accelerator.current_stream"):
        monkeypatch.setattr(f"torch.{name}", lambda *_, name=name, **__: calls.append(name))
    return calls


def test_work_on_the_processor_never_opens_the_gpu(gpu_calls):
    router = tb.train("gru", town(), **SHORT)
    tb.train(init=router, network=town(), epochs=1, epoch_routes=32, device="cpu").probe(20)
    settings = TINY | {"epochs": 1, "epoch_routes": 32}
    tb.experiment("one", network=town(), seeds=1, settings=settings, arms={"A": {}})
    assert router.manifest.device == "cpu" and gpu_calls == []

"""Training on a GPU. Without one these are skipped, and only `test_models.py` checks mixed precision."""

import pytest
import torch

import tubeulator as tb
from tests.conftest import DECODERS, TINY
from tests.networks import town
from tubeulator.routing.split import Splits
from tubeulator.search.options import SearchOptions
from tubeulator.training.evaluation.measure import free_running

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
SMALL = TINY | {"device": "auto", "width": 32, "epochs": 3, "epoch_routes": 1500}


def losses(router):
    return [epoch.train_loss for epoch in router.manifest.history]


@pytest.mark.parametrize("decoder", DECODERS)
def test_every_decoder_learns_as_on_the_processor_and_then_routes_there(decoder):
    router, on_processor = tb.train(decoder, town(), **SMALL), tb.train(decoder, town(), **SMALL | {"device": "cpu"})
    assert (router.manifest.device, on_processor.manifest.device) == ("cuda", "cpu")
    assert losses(router) == pytest.approx(losses(on_processor), abs=0.05)
    assert router.policy.device.type == "cpu"
    assert free_running(router.policy, Splits(router.automaton).train, SearchOptions(5))["greedy"].mean() > 0.9


def test_an_interrupted_run_resumes(tmp_path):
    def interrupt(share, text):
        if text.startswith("Epoch 2"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tb.train("hybrid", town(), out=tmp_path / "run", progress=interrupt, **SMALL)
    resumed = tb.train(network=town(), out=tmp_path / "run", resume=True)
    assert losses(resumed) == pytest.approx(losses(tb.train("hybrid", town(), **SMALL)), abs=0.01)


def test_a_shipped_model_is_taught_a_line():
    proposal = tb.Proposal("london").line("Link", ["Wimbledon", "Balham", "Victoria", "Angel", "Seven Sisters"])
    taught = tb.train(network=proposal, init="hybrid", epochs=1).manifest
    assert taught.device == "cuda"
    assert taught.curve[0].proposal["quicker"] < 0.5 and taught.history[-1].proposal["quicker"] > 0.85


def test_the_callers_random_numbers_are_left_alone():
    before = torch.cuda.get_rng_state()
    tb.train("gru", town(), **SMALL | {"dropout": 0.1})
    assert torch.equal(torch.cuda.get_rng_state(), before)

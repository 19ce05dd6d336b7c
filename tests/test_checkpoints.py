"""The committed checkpoints: their stored figures meet the targets, and come from their weights."""

import pytest

from tests.conftest import ROOT
from tubeulator.evaluation.measure import free_running
from tubeulator.evaluation.metrics import METRICS, summarise
from tubeulator.evaluation.split import Splits
from tubeulator.search.beam import Settings
from tubeulator.store.catalogue import find_checkpoint
from tubeulator.store.manifest import read_pairs

BEST = {"greedy": 0.995, "top1_within_1min": 0.99, "recall": 0.998, "arrived": 1}
TARGETS = {
    ("gru", "london"): BEST,
    ("hybrid", "london"): BEST,
    ("transformer", "london"): {"top1": 0.995},
    ("change", "london"): {"top1": 0.97},
    ("line", "london"): {"top1": 0.97},
    ("gru-published", "london"): {},
    ("hybrid-published", "london"): {},
    ("gru", "london-rail"): {"greedy": 0.99},
    ("hybrid", "london-rail"): {"greedy": 0.99},
}


@pytest.mark.parametrize(("model", "network"), TARGETS)
def test_stored_results_are_real_and_meet_the_targets(shipped, model, network):
    router = shipped(model, network)
    folder, evaluation = find_checkpoint(model, router.topology), router.manifest.evaluation
    stored, test = read_pairs(folder, router.manifest), Splits(router.automaton).test
    assert folder.is_relative_to(ROOT) and sum(path.stat().st_size for path in folder.iterdir()) < 5e6
    assert evaluation.pairs == len(stored) == len(test)
    assert [getattr(evaluation, key) for key in METRICS] == pytest.approx([summarise(stored)[key] for key in METRICS])
    for metric, target in TARGETS[model, network].items():
        assert getattr(evaluation, metric) >= target

    # The misses say most about which weights made the table.
    rows = [*stored.index[stored["greedy"] == 0][:10], *range(30)]
    fresh = free_running(router.policy, test.take(rows), Settings(evaluation.beam))
    for column in ("greedy", "top1_route"):
        assert fresh[column].tolist() == stored[column][rows].tolist()


@pytest.mark.parametrize("model", ["gru", "hybrid"])
def test_no_length_is_left_behind(shipped, model):
    assert min(bucket.greedy for bucket in shipped(model).manifest.evaluation.by_length.values()) >= 0.97


def test_the_hybrid_finds_detours(shipped):
    detour = shipped("hybrid").manifest.evaluation.detour
    assert detour.arrived == 1 and detour.any_within_1min >= 0.95

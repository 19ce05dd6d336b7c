"""The committed checkpoints: their stored figures meet the targets, and come from their weights."""

import numpy as np
import pytest

from tests.conftest import ROOT
from tubeulator.models.checkpoints.catalogue import find_checkpoint
from tubeulator.models.checkpoints.manifest import read_pairs
from tubeulator.routing.bulk import all_references
from tubeulator.routing.journey import Journey
from tubeulator.routing.split import Splits
from tubeulator.search.options import SearchOptions
from tubeulator.training.evaluation.cases import stress_cases
from tubeulator.training.evaluation.measure import free_running
from tubeulator.training.evaluation.metrics import DISRUPTION_TESTS, METRICS, summarise
from tubeulator.training.evaluation.stress import judge_cases

BEST = {"greedy": 0.997, "recall": 0.998, "arrived": 1}
TARGETS = {
    ("gru", "london"): BEST | {"top1_within_1min": 0.995},
    ("hybrid", "london"): BEST | {"top1_within_1min": 0.996},
    ("transformer", "london"): {"top1": 0.995},
    ("change", "london"): {"top1": 0.97},
    ("line", "london"): {"top1": 0.97},
    ("navigator", "london"): {"top1_within_1min": 0.995},
    ("navigator", "london-rail"): {"top1_within_1min": 0.995},
    ("gru-unmasked", "london"): {},
    ("gru-reward", "london"): {},
    ("gru-reinforce", "london"): {},
    ("hybrid-reward", "london"): {},
    ("gru-published", "london"): {},
    ("hybrid-published", "london"): {},
    ("transformer-published", "london"): {},
    ("gru", "london-rail"): {"greedy": 0.993},
    ("hybrid", "london-rail"): {"greedy": 0.993},
}
DISRUPTED_TARGETS = {
    ("hybrid", "london"): {"closed": 0.97, "suspended": 0.97, "delayed": 0.97, "shut": 0.93, "three": 0.70},
    ("gru", "london"): {"closed": 0.93, "suspended": 0.93, "delayed": 0.93, "shut": 0.88, "three": 0.60},
    ("hybrid", "london-rail"): {"closed": 0.9, "suspended": 0.9},
    ("navigator", "london"): dict.fromkeys(DISRUPTION_TESTS, 0.99) | {"via": 0.97},
    ("navigator", "london-rail"): dict.fromkeys(DISRUPTION_TESTS, 0.99) | {"via": 0.97},
}


@pytest.mark.parametrize(("model", "network"), TARGETS)
def test_stored_results_are_real_and_meet_the_targets(shipped, model, network):
    router = shipped(model, network)
    folder, evaluation = find_checkpoint(model, router.topology), router.manifest.evaluation
    stored, test = read_pairs(folder, router.manifest), Splits(router.automaton).test
    assert (
        folder.is_relative_to(ROOT)
        and (evaluation.fingerprint or router.manifest.network.fingerprint) == router.topology.fingerprint
    )
    assert evaluation.pairs == len(stored) == len(test)
    assert [getattr(evaluation, key) for key in METRICS] == pytest.approx([summarise(stored)[key] for key in METRICS])
    for metric, target in TARGETS[model, network].items():
        assert getattr(evaluation, metric) >= target

    # The misses say most about which weights made the table.
    rows = [*stored.index[stored["greedy"] == 0][:10], *range(30)]
    fresh = free_running(router.policy, test.take(rows), SearchOptions(evaluation.beam))
    for column in ("greedy", "top1_route"):
        assert fresh[column].tolist() == stored[column][rows].tolist()


@pytest.mark.parametrize("model", ["gru", "hybrid"])
def test_no_length_is_left_behind(shipped, model):
    assert min(bucket.greedy for bucket in shipped(model).manifest.evaluation.by_length.values()) >= 0.97


@pytest.mark.parametrize(("model", "network"), DISRUPTED_TARGETS)
def test_disruption_results_are_real_and_meet_the_targets(shipped, model, network):
    router = shipped(model, network)
    stored = read_pairs(find_checkpoint(model, router.topology), router.manifest, "stress")
    for test, target in DISRUPTED_TARGETS[model, network].items():
        within = stored[stored["test"] == test]["top1_lost"] <= 1
        assert (
            len(within) == 1000 and within.mean() == router.manifest.evaluation.stress[test].top1_within_1min >= target
        )

    cases = stress_cases(router.automaton, Splits(router.automaton).test.take(slice(150)), 15)
    fresh, again = (
        judge_cases(router.policy, cases, router.search_options()),
        stored.groupby("test", sort=False).head(15),
    )
    assert fresh["disruptions"].tolist() == again["disruptions"].tolist()
    assert fresh["top1_lost"].tolist() == pytest.approx(again["top1_lost"].tolist(), nan_ok=True)


@pytest.mark.parametrize("model", ["gru", "hybrid"])
def test_width_one_gets_every_one_stop_journey_with_no_retry(shipped, model):
    router = shipped(model)
    references = all_references(router.automaton, np.array(router.topology.hops))
    one_stop = references.take(np.flatnonzero([len(references.of(row)[0]) == 2 for row in range(len(references))]))
    routes = router.first_routes([Journey(*pair) for pair in one_stop.pairs.tolist()], router.search_options(1))
    assert len(one_stop) > 600 and all(route and len(route.stations) == 2 for route in routes)


def test_the_unmasked_gru_differs_only_in_its_mask(shipped):
    masked, unmasked = (shipped(model).manifest.config for model in ("gru", "gru-unmasked"))
    assert {key for key, value in masked if value != getattr(unmasked, key)} == {"mask"}


@pytest.mark.parametrize(("model", "half"), [("gru", 3), ("hybrid", 3), ("gru-unmasked", 4)])
def test_snapshots_show_the_learning(shipped, model, half):
    snapshots = shipped(model).manifest.snapshots
    scores = [snapshot.evaluation.greedy for snapshot in snapshots]
    assert len(snapshots) == 6 and snapshots[0].routes == 0
    assert scores[0] < 0.1 < scores[half] < 0.8 < scores[half + 1] and scores[4] < scores[5] and scores[5] > 0.9
    young = shipped(f"{model}@{snapshots[half].routes}")
    stored = read_pairs(find_checkpoint(model, young.topology), young.manifest)
    fresh = free_running(young.policy, Splits(young.automaton).test.take(slice(40)), SearchOptions(1))
    assert len(stored) == 1000 and fresh["greedy"].tolist() == stored["greedy"][:40].tolist()


@pytest.mark.parametrize("model", ["hybrid", "transformer"])
def test_attention_is_not_even(shipped, model):
    assert shipped(model).explain("Morden", "Epping", 1).attention(1).max(axis=(1, 2)).min() > 5 / 272


def test_all_checkpoints_together_are_under_85_mb():
    assert sum(path.stat().st_size for path in (ROOT / "checkpoints").rglob("*")) < 85e6


def test_the_collapsed_gru_differs_only_in_its_entropy(shipped):
    spread, collapsed = (shipped(model).manifest for model in ("gru-reward", "gru-reinforce"))
    assert {key for key, value in spread.config if value != getattr(collapsed.config, key)} == {"entropy"}
    assert (spread.config.objective, spread.init, collapsed.config.entropy) == ("reward", None, 0)
    assert spread.history[-1].first_probability < 0.85 < 0.95 < collapsed.history[-1].first_probability
    assert collapsed.history[-1].top1_within_1min < 0.9 < 0.99 <= spread.history[-1].top1_within_1min

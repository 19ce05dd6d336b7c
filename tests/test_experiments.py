"""Experiments: the measure of collapse, the verdicts' logic, and the stored results."""

import json
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import tubeulator as tb
from tests.conftest import ROOT, TINY
from tests.networks import automaton_of, town
from tests.test_pages import visit
from tubeulator.errors import ConfigError
from tubeulator.models.checkpoints.manifest import ANY_NETWORK, Diversity, Metrics
from tubeulator.routing.split import Splits
from tubeulator.training.evaluation.collapse import measure_spread
from tubeulator.training.evaluation.judging import share_inside_training
from tubeulator.training.experiments.declared import BUNDLED_RESULTS, OURS, our_experiment
from tubeulator.training.experiments.design import Claim, SubsetSplits, subset
from tubeulator.training.experiments.results import (
    PAIRED_METRICS,
    ArmResult,
    ExperimentResult,
    SeedResult,
    load_result,
    packed,
    save_result,
    user_results,
)
from tubeulator.training.experiments.verdicts import is_collapsed, judge_claim

YES, NO, CLOSE, UNTESTED = "Reproduced", "Did not reproduce", "Too close to call", "Not tested"
RELEASED = ROOT / "tests/fixtures/v1/transformer-experiment.json"


def seed_result(right, first=0.5, bits=1.0, loss=0.1, seconds=1.0):
    """Right on the first `right` of 1,000 pairs."""
    shares = dict.fromkeys(("greedy", "top1", "top1_within_1min", "any_in_beam", "recall", "arrived"), right / 1000)
    return SeedResult(
        routes=1,
        seconds=seconds,
        train_loss=loss,
        kept_epoch=1,
        metrics=Metrics(pairs=1000, **shares),
        hits=dict.fromkeys(PAIRED_METRICS, packed(np.arange(1000) < right)),
        spread=Diversity(pairs=900, first_probability=first, entropy_bits=bits),
    )


def verdict(expect, ours, theirs=(), **more):
    arms = [ArmResult.of(label, list(seeds)) for label, seeds in (("ours", ours), ("theirs", theirs)) if seeds]
    result = ExperimentResult(name="trial", network=ANY_NETWORK, device="cpu", arms=arms, lengths="5 " * 1000)
    return judge_claim(Claim(text="", arm="ours", expect=expect, baseline="theirs" if theirs else "", **more), result)


@pytest.mark.parametrize(
    ("expect", "ours", "theirs", "word"),
    [
        ("higher", [700], [600], YES),
        ("higher", [600], [700], NO),
        ("lower", [600], [700], YES),
        ("lower", [700], [600], NO),
        ("higher", [602], [600], CLOSE),
        ("higher", [615], [600], YES),  # pair by pair it never loses; unpaired, this would be too close
        ("higher", [800, 800, 590], [600, 600, 600], CLOSE),  # one seed disagrees
        ("higher", [999], [991], UNTESTED),
        ("lower", [0], [9], UNTESTED),
        ("same", [605], [600], YES),
        ("same", [500], [600], NO),
        ("same", [630], [600], CLOSE),
        ("same", [1000], [1000], UNTESTED),
        ("marginal", [615], [600], YES),
        ("marginal", [270], [118], NO),
        ("marginal", [500], [600], NO),
        ("fails", [23], [430], YES),
        ("fails", [400], [430], NO),
        ("open", [700], [600], "Better"),
        ("open", [600], [700], "Worse"),
        ("open", [601], [600], CLOSE),
        ("better?", [700], [600], "Yes"),
        ("better?", [600], [700], "No"),
        ("worse?", [600], [700], "Yes"),
        ("worse?", [700], [600], "No"),
        ("worse?", [601], [600], CLOSE),
    ],
)
def test_comparisons(expect, ours, theirs, word):
    assert verdict(expect, [*map(seed_result, ours)], [seed_result(n, seconds=2) for n in theirs]).word == word


def test_the_evidence_gives_the_spread_of_the_seeds():
    evidence = verdict("higher", [seed_result(700), seed_result(650)], [seed_result(600)] * 2).evidence
    assert "67.5% against 60.0%, +7.5 points (-3.4 to +18.3)" in evidence  # Student's t, at two degrees of freedom


def test_a_fix_is_judged_only_where_something_has_collapsed():
    spread, collapsed = [seed_result(950, 0.5, 0.9)], [seed_result(950, 0.97, 0.05)]
    assert verdict("collapses", spread, spread, is_fix=True).word == "Nothing to fix"
    for expect in ("collapses", "same"):
        assert verdict(expect, collapsed, spread, is_fix=True).word == "Causes collapse"
    assert verdict("collapses", collapsed, collapsed, is_fix=True).word == YES
    assert [verdict("stays spread", seeds).word for seeds in (spread, collapsed)] == [YES, NO]


def test_two_arms_with_the_same_weights_test_nothing():
    assert verdict("lower", [seed_result(700)], [seed_result(700)]).word == UNTESTED


@pytest.mark.parametrize(
    ("expect", "seeds", "word"),
    [
        ("collapses", [seed_result(950, 0.97, 0.05)], YES),
        ("collapses", [seed_result(400, 0.97, 0.05)], YES),
        ("collapses", [seed_result(950, 0.5, 0.9)], NO),
        ("collapses", [seed_result(400, 0.5, 0.9)], UNTESTED),
        ("collapses", [seed_result(950, 0.85, 0.3)], CLOSE),
        ("collapses", [seed_result(950, 0.97, 0.05), seed_result(950, 0.5, 0.9)], CLOSE),
        ("explodes", [seed_result(5, loss=130), seed_result(5, loss=None)], YES),
        ("explodes", [seed_result(500, loss=2)], NO),
        ("explodes", [seed_result(5, loss=130), seed_result(500, loss=2)], CLOSE),
    ],
)
def test_claims_about_one_arm(expect, seeds, word):
    assert verdict(expect, seeds).word == word


def test_a_cure_prevents_only_a_collapse_that_happens_without_it():
    spread, collapsed = [seed_result(950, 0.5, 0.9)], [seed_result(950, 0.97, 0.05)]
    cases = [(spread, collapsed), (spread, spread), (collapsed, collapsed)]
    assert [verdict("prevents collapse", *case).word for case in cases] == [YES, NO, NO]


@pytest.mark.parametrize(("right", "word"), [(950, "Needed"), (986, CLOSE), (996, "Not needed")])
def test_a_part_is_needed_only_if_its_loss_is_surely_over_a_point(right, word):
    assert verdict("needed?", [seed_result(right)], [seed_result(1000)]).word == word


def test_the_measure_knows_a_collapsed_model(shipped):
    router = shipped("gru-published")
    pairs = Splits(router.automaton).first("validation", 100)
    free, forced = (measure_spread(router.policy, router.manifest.config, pairs, heat) for heat in (1, 0.01))
    assert is_collapsed(forced) is True and is_collapsed(free) is False
    assert free.pairs == sum(len(pairs.of(row)) > 1 for row in range(100))


def test_an_experiment_records_an_exploding_arm_and_carries_on(tmp_path):
    arms = {
        "smoothed": {"label_smoothing": 0.1},
        "plain": {},
        "best loss": {"keep": "loss"},
        "unmasked": {"mask": "none"},
        "withheld": {"model": "hybrid", "trained_on": "to most stations"},
        "navigator": {"checkpoint": "navigator"},
    }
    run = partial(
        tb.experiment, "trial", network=town(), arms=arms, seeds=2, settings=TINY | {"epochs": 2, "epoch_routes": 200}
    )
    result = load_result(Path(run().attrs["file"]))
    assert [arm.exploded for arm in result.arms] == [True, False, False, False, False, False]
    assert result.arms[1].seconds == result.arms[2].seconds  # one run
    assert len({seed.train_loss for seed in result.arms[1].seeds}) == 2
    assert judge_claim(Claim(text="", arm="smoothed", expect="explodes"), result).word == YES
    assert load_result(save_result(result, tmp_path)) == result
    with pytest.raises(ConfigError, match="too small"):
        run(measured_on="long")


def test_withheld_journeys_are_neither_trained_on_nor_used_to_choose(london):
    whole = Splits(london.automaton)
    most, short = SubsetSplits(whole, "to most stations"), SubsetSplits(whole, "short")
    others = set(subset(whole.validation, "to the others").pairs[:, 1])
    assert len(others) == 28
    for part in ("train", "validation"):
        assert others.isdisjoint(most.first(part, None).pairs[:, 1])
        assert max(len(short.first(part, 500).of(row)[0]) for row in range(500)) == 10


def test_overlap_equals_a_search_of_the_text():
    splits = Splits(automaton_of(town()))
    trained = " ".join(str([-1, *route, -1]) for row in range(len(splits.train)) for route in splits.train.of(row))
    inside = [f" {str(splits.test.of(row)[0])[1:-1]}," in trained for row in range(len(splits.test))]
    assert 0 < share_inside_training(splits) == pytest.approx(np.mean(inside))


def test_the_readme_gives_the_measured_overlap(london):
    assert f"{share_inside_training(Splits(london.automaton)):.1%} of" in (ROOT / "README.md").read_text("utf-8")


@pytest.mark.parametrize("name", OURS)
def test_every_experiment_has_a_result_that_fits_its_design(london, name):
    experiment, result = our_experiment(name), load_result(BUNDLED_RESULTS / f"{name}.json")
    assert result.network.fingerprint == london.topology.fingerprint
    assert [arm.label for arm in result.arms] == list(experiment.arms)
    trained = [arm for arm, declared in zip(result.arms, experiment.arms.values()) if not declared.checkpoint]
    if trained:
        assert {len(arm.seeds) for arm in trained} == {3 if experiment.reported else 1}
        budget = experiment.settings["epochs"] * experiment.settings["epoch_routes"]
        assert {arm.routes for arm in trained if arm.train_loss is not None} == {budget}
    else:
        assert len(result.lengths.split()) == experiment.pairs and result.probes
    for arm in result.arms:  # the chart by width is of the table's pairs
        assert arm.by_width[max(arm.by_width)] == pytest.approx(arm.metrics.any_in_beam)
        assert arm.by_width[1] == pytest.approx(arm.metrics.greedy) == pytest.approx(arm.share("greedy"))


def test_a_question_is_answered_yes_or_no():
    asked = [(name, claim) for name in OURS for claim in our_experiment(name).claims if claim.text.endswith("?")]
    answers = {judge_claim(claim, load_result(BUNDLED_RESULTS / f"{name}.json")).word for name, claim in asked}
    assert answers == {"Yes", "No", CLOSE}


def test_a_result_of_version_1_opens_whole(london):
    stored, result = json.loads(RELEASED.read_text()), load_result(RELEASED)
    loaded = json.loads(result.model_dump_json(exclude_unset=True))
    assert stored["format_version"] == 1 and loaded["arms"] == stored["arms"]
    folder = user_results() / result.network.fingerprint
    folder.mkdir(parents=True)
    shutil.copy(RELEASED, folder / "transformer.json")
    page = visit("pages/experiments.py", experiment="transformer")
    verdicts = page.table[0].value["Verdict"].tolist()
    assert "Not measured" in verdicts[0] and UNTESTED in verdicts[3] and "earlier timetable" in page.info[0].value


def test_another_network_is_told_that_the_results_are_londons():
    assert not visit("pages/experiments.py").info
    assert "are for London Underground" in visit("pages/experiments.py", network="london-rail").info[0].value

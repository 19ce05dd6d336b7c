"""Judging a claim by its measurements. Its interval is `compare`'s, with the spread between seeds."""

import math
from typing import NamedTuple

import numpy as np

from tubeulator.models.checkpoints.manifest import Diversity
from tubeulator.training.evaluation.comparing import CHEAPEST, Difference, difference
from tubeulator.training.evaluation.metrics import difference_interval
from tubeulator.training.experiments.design import Claim, measure_words
from tubeulator.training.experiments.results import EXPLODED_LOSS, PAIRED_METRICS, ArmResult, ExperimentResult, Figures

REPRODUCED, NOT_REPRODUCED, TOO_CLOSE = "Reproduced", "Did not reproduce", "Too close to call"
NOT_TESTED, NOT_MEASURED, NOTHING_TO_FIX = "Not tested", "Not measured", "Nothing to fix"
YES, NO, CAUSES_COLLAPSE = "Yes", "No", "Causes collapse"
NEGLIGIBLE = 0.03  # a difference this small counts as none, or as marginal
UNNEEDED = 0.01  # a part is needed if the model surely loses more than this without it, and not if surely less
CEILING = 0.99  # two arms above this, or below 1 minus this, have no room to differ
FAILED = 0.25  # of the baseline's score
ACCURATE = 0.9  # greedy; a worse model may be spread out only because it is lost
# Even odds between two routes would give 0.5 and 1 bit.
COLLAPSED_PROBABILITY, COLLAPSED_BITS = 0.9, 0.25
SPREAD_PROBABILITY, SPREAD_BITS = 0.75, 0.5
# The verdict if the arm has collapsed, and if it has not.
_OF_COLLAPSE = {
    "collapses": (REPRODUCED, NOT_REPRODUCED),
    "stays spread": (NOT_REPRODUCED, REPRODUCED),
    "collapses?": (YES, NO),
}
# The verdict if the arm is surely the better, and if it is surely the worse.
_OF_DIFFERENCE = {"open": ("Better", "Worse"), "better?": (YES, NO), "worse?": (NO, YES)}


class Verdict(NamedTuple):
    word: str
    evidence: str


def judge_claim(claim: Claim, result: ExperimentResult) -> Verdict:
    arms = {arm.label: arm for arm in result.arms}
    if claim.arm not in arms or (claim.baseline and claim.baseline not in arms):
        return Verdict(NOT_MEASURED, "the stored result lacks this arm")
    arm, compared = arms[claim.arm], (claim.arm, claim.baseline)
    if claim.is_fix and (plain := _collapse(arms[claim.baseline])).word != REPRODUCED:
        word = NOTHING_TO_FIX if plain.word == NOT_REPRODUCED else NOT_TESTED
        evidence = judge_claim(claim.model_copy(update={"is_fix": False}), result).evidence
        if word == NOTHING_TO_FIX and (own := _collapse(arm)).word == REPRODUCED:
            word, evidence = CAUSES_COLLAPSE, own.evidence
        return Verdict(word, f"no collapse was found without it. With it, {evidence}")
    if claim.expect == "explodes":
        return _explosion(arm)
    if arm.metrics is None or arms.get(claim.baseline, arm).metrics is None:
        return Verdict(NOT_MEASURED, "training diverged")
    if claim.expect == "prevents collapse":
        return _prevention(arm, arms[claim.baseline])
    if claim.expect in _OF_COLLAPSE:
        word, evidence = _collapse(arm)
        return Verdict(dict(zip((REPRODUCED, NOT_REPRODUCED), _OF_COLLAPSE[claim.expect])).get(word, word), evidence)
    if claim.measure not in PAIRED_METRICS and not all(claim.measure in arms[x].measures for x in compared):
        cause = "an arm has no Cost to be judged by" if claim.metric == CHEAPEST else "this result has no such cases"
        return Verdict(NOT_TESTED, cause)
    if claim.stations or claim.expect == "needed?":
        return _part(claim, arm, arms[claim.baseline], result)
    return _comparison(claim, arm, arms[claim.baseline])


def rule_words(claim: Claim) -> str:
    """The threshold or tolerance by which a claim is judged."""
    collapse = f"first route {COLLAPSED_PROBABILITY:g} or more, at most {COLLAPSED_BITS:g} bits"
    spread = f"first route {SPREAD_PROBABILITY:g} or less, {SPREAD_BITS:g} bits or more"
    return {
        "higher": "interval above 0",
        "lower": "interval below 0",
        "same": f"interval within ±{100 * NEGLIGIBLE:g} points",
        "marginal": f"interval between 0 and {100 * NEGLIGIBLE:g} points",
        "fails": f"under {FAILED:.0%} of the baseline",
        "explodes": f"loss over {EXPLODED_LOSS} nats a step",
        "collapses": collapse,
        "collapses?": f"yes if {collapse}; no if {spread}",
        "prevents collapse": f"collapsed without it ({collapse}), and not with it",
        **dict.fromkeys(_OF_DIFFERENCE, "interval excludes 0"),
        "needed?": (
            f"needed if the whole interval shows a loss of over {100 * UNNEEDED:g} point; not needed if it shows less"
        ),
        "stays spread": spread,
    }[claim.expect] + (", if the baseline has collapsed" if claim.is_fix else "")


def difference_on(arm: ArmResult, baseline: ArmResult, metric: str, pairs: np.ndarray | slice) -> Difference:
    return difference(arm.hit_table(metric)[:, pairs], baseline.hit_table(metric)[:, pairs])


def is_collapsed(spread: Diversity) -> bool | None:
    """None if it lies between."""
    if spread.first_probability >= COLLAPSED_PROBABILITY and spread.entropy_bits <= COLLAPSED_BITS:
        return True
    return False if spread.first_probability <= SPREAD_PROBABILITY and spread.entropy_bits >= SPREAD_BITS else None


def _explosion(arm: ArmResult) -> Verdict:
    runs: list[Figures] = [*arm.seeds] or [arm]
    losses = ", ".join("not a number" if run.train_loss is None else f"{run.train_loss:,.2f}" for run in runs)
    return Verdict(_agreed([run.exploded for run in runs]), f"final training loss, in nats a step: {losses}")


def _collapse(arm: ArmResult) -> Verdict:
    spreads = [seed.spread for seed in arm.seeds if seed.spread]
    if not (spreads and arm.spread and arm.metrics):
        return Verdict(NOT_TESTED, "this result has no measure of collapse")
    firsts = [spread.first_probability for spread in spreads]
    seeds = f" (seeds {min(firsts):.2f} to {max(firsts):.2f})" if len(firsts) > 1 else ""
    evidence = (
        f"the first route's probability is {arm.spread.first_probability:.2f}{seeds}, with "
        f"{arm.spread.entropy_bits:.2f} bits at forks; greedy is right on {arm.metrics.greedy:.1%}, "
        f"and the beam on {arm.metrics.any_in_beam:.1%}"
    )
    states = list(map(is_collapsed, spreads))
    if not all(states) and arm.metrics.greedy < ACCURATE:
        return Verdict(NOT_TESTED, f"{evidence}, which is too inaccurate to tell a spread beam from a wrong one")
    return Verdict(_agreed(states), evidence)


def _prevention(arm: ArmResult, baseline: ArmResult) -> Verdict:
    """Nothing is prevented unless it happens without the cure."""
    cured, plain = _collapse(arm), _collapse(baseline)
    words = {cured.word, plain.word}
    if plain.word == NOT_REPRODUCED or cured.word == REPRODUCED:
        word = NOT_REPRODUCED
    else:
        word = NOT_TESTED if NOT_TESTED in words else TOO_CLOSE if TOO_CLOSE in words else REPRODUCED
    nothing = "nothing collapsed, so there was nothing to prevent. " if words == {NOT_REPRODUCED} else ""
    return Verdict(word, f"{nothing}{'W' if nothing else 'w'}ithout it, {plain.evidence}. With it, {cured.evidence}")


def _agreed(outcomes: list[bool | None]) -> str:
    return REPRODUCED if set(outcomes) == {True} else NOT_REPRODUCED if set(outcomes) == {False} else TOO_CLOSE


def _comparison(claim: Claim, arm: ArmResult, baseline: ArmResult) -> Verdict:
    ours, theirs = arm.share(claim.measure), baseline.share(claim.measure)
    if ours is None or theirs is None:
        return Verdict(NOT_TESTED, "this result lacks the measure")
    if arm.model_copy(update={"label": baseline.label}) == baseline:
        return Verdict(NOT_TESTED, "both arms kept the same weights")
    shares = f"{measure_words(claim.measure).lower()}: {ours:.1%} against {theirs:.1%}"
    if min(ours, theirs) >= CEILING or max(ours, theirs) <= 1 - CEILING:
        return Verdict(NOT_TESTED, f"{shares}, which leaves no room for a difference")
    change = _difference(arm, baseline, claim.measure, ours, theirs)
    return Verdict(verdict_word(claim.expect, change), f"{shares}, {_points(change)}")


def _part(claim: Claim, arm: ArmResult, baseline: ArmResult, result: ExperimentResult) -> Verdict:
    """The same weights with and without a part, so two arms at the ceiling are an answer."""
    span = claim.stations or (0, math.inf)
    pairs = np.arange(arm.count(claim.measure)) if claim.stress else result.pairs_of_length(*span)
    if not len(pairs):
        return Verdict(NOT_TESTED, "no journey measured is of that length")
    change = difference_on(arm, baseline, claim.measure, pairs)
    shares = f"{change.first:.1%} without it, {change.second:.1%} with it"
    return Verdict(
        verdict_word(claim.expect, change), f"{measure_words(claim.measure).lower()}: {shares}, {_points(change)}"
    )


def _points(change: Difference) -> str:
    return f"{100 * change.difference:+z.1f} points ({100 * change.low:+z.1f} to {100 * change.high:+z.1f})"


def _difference(arm: ArmResult, baseline: ArmResult, metric: str, ours: float, theirs: float) -> Difference:
    assert arm.metrics
    if arm.seeds and baseline.seeds:
        return difference_on(arm, baseline, metric, slice(None))
    pairs = arm.metrics.pairs  # a result of version 1 did not keep them, so the interval cannot be paired
    return Difference(pairs, ours, theirs, ours - theirs, *difference_interval(ours, theirs, pairs))


def verdict_word(expect: str, change: Difference) -> str:
    if expect == "needed?":
        if change.high < -UNNEEDED:
            return "Needed"
        return "Not needed" if change.low > -UNNEEDED else TOO_CLOSE
    if expect in _OF_DIFFERENCE:
        better, worse = _OF_DIFFERENCE[expect]
        return better if change.low > 0 else worse if change.high < 0 else TOO_CLOSE
    lowest, highest = {  # the differences that would bear the claim out
        "higher": (0, math.inf),
        "lower": (-math.inf, 0),
        "same": (-NEGLIGIBLE, NEGLIGIBLE),
        "marginal": (0, NEGLIGIBLE),
        "fails": (-math.inf, (FAILED - 1) * change.second),
    }[expect]
    if change.low > lowest and change.high < highest:
        return REPRODUCED
    return NOT_REPRODUCED if change.high < lowest or change.low > highest else TOO_CLOSE

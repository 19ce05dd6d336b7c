"""Judging a claim by its measurements. Intervals cover the sample of pairs, not the training seed."""

import math
from typing import NamedTuple

from tubeulator.evaluation.metrics import wilson_interval
from tubeulator.experiments.declared import Claim
from tubeulator.experiments.results import ArmResult, ExperimentResult

REPRODUCED, NOT_REPRODUCED, TOO_CLOSE = "Reproduced", "Did not reproduce", "Too close to call"
NEGLIGIBLE = 0.03  # a difference or a beam gap this small counts as none


class Verdict(NamedTuple):
    word: str
    evidence: str


def difference_interval(first: float, second: float, count: int) -> tuple[float, float]:
    """Newcombe's 95% interval for `first - second`."""
    (first_low, first_high), (second_low, second_high) = (
        wilson_interval(first, count),
        wilson_interval(second, count),
    )
    difference = first - second
    return (
        difference - math.hypot(first - first_low, second_high - second),
        difference + math.hypot(first_high - first, second - second_low),
    )


def judge_claim(claim: Claim, result: ExperimentResult) -> Verdict:
    arms = {arm.label: arm for arm in result.arms}
    if claim.arm not in arms or (claim.baseline and claim.baseline not in arms):
        return Verdict("Not measured", "the stored result lacks this arm")
    arm = arms[claim.arm]
    if claim.expect == "explodes":
        loss = "not a number" if arm.train_loss is None else f"{arm.train_loss:,.2f} nats a step"
        return Verdict(REPRODUCED if arm.exploded else NOT_REPRODUCED, f"final training loss {loss}")
    if claim.expect == "collapses":
        return _collapse(arm)
    return _comparison(claim, arm, arms[claim.baseline])


def _collapse(arm: ArmResult) -> Verdict:
    if arm.metrics is None:
        return Verdict("Not measured", "training diverged")
    low, high = wilson_interval(arm.beam_gap, arm.metrics.pairs)
    word = NOT_REPRODUCED if low > NEGLIGIBLE else REPRODUCED if high < NEGLIGIBLE else TOO_CLOSE
    return Verdict(
        word, f"the beam adds {100 * arm.beam_gap:.1f} points to greedy ({100 * low:.1f} to {100 * high:.1f})"
    )


def _comparison(claim: Claim, arm: ArmResult, baseline: ArmResult) -> Verdict:
    if arm.metrics is None or baseline.metrics is None:
        return Verdict("Not measured", "training diverged")
    ours, theirs = getattr(arm.metrics, claim.metric), getattr(baseline.metrics, claim.metric)
    low, high = difference_interval(ours, theirs, arm.metrics.pairs)
    seen = "higher" if low > 0 else "lower" if high < 0 else None
    if claim.expect == "open":
        word = {"higher": "Better", "lower": "Worse", None: TOO_CLOSE}[seen]
    elif claim.expect == "same" and max(-low, high) < NEGLIGIBLE:
        word = REPRODUCED
    else:
        word = TOO_CLOSE if seen is None else REPRODUCED if seen == claim.expect else NOT_REPRODUCED
    change = f"{100 * (ours - theirs):+.1f} points ({100 * low:+.1f} to {100 * high:+.1f})"
    return Verdict(word, f"{claim.metric} {ours:.1%} against {theirs:.1%}: {change}")

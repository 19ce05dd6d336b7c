"""An experiment's verdicts and arms as tables."""

from itertools import pairwise

import pandas as pd

from tubeulator.models.labels import model_label
from tubeulator.training.evaluation.comparing import Difference, seeds_words
from tubeulator.training.evaluation.metrics import BUCKETS
from tubeulator.training.experiments.design import Experiment
from tubeulator.training.experiments.results import PAIRED_METRICS, ArmResult, ExperimentResult
from tubeulator.training.experiments.verdicts import NEGLIGIBLE, difference_on, judge_claim, rule_words, verdict_word


def verdicts_table(experiment: Experiment, result: ExperimentResult) -> pd.DataFrame:
    rows = [(claim.text, *judge_claim(claim, result), rule_words(claim)) for claim in experiment.judged(result.by_cost)]
    return pd.DataFrame(rows, columns=["Claim", "Verdict", "Our measurement", "Judged by"])


def differences_table(experiment: Experiment, result: ExperimentResult) -> pd.DataFrame:
    """As `compare` gives it: each arm is the `first` side, and the first arm the `second`. One that diverged is out."""
    baseline, *others = result.arms
    others = others if baseline.label == next(iter(experiment.arms)) else []  # no other arm may stand in for it
    rows = [
        (metric, arm.label, *change, verdict_word("open", change))
        for arm in others
        for metric in arm.measures
        if metric in baseline.measures
        for change in [difference_on(arm, baseline, metric, slice(None))]
    ]
    return pd.DataFrame(rows, columns=["metric", "arm", *Difference._fields, "verdict"]).set_index("metric")


def losses_by_length(experiment: Experiment, result: ExperimentResult) -> pd.DataFrame:
    """For the parts whose loss costs most: the difference in each length bucket, with its paired interval."""
    arms, rows = {arm.label: arm for arm in result.arms}, []
    for claim in experiment.claims:
        if claim.expect != "needed?" or claim.stations or claim.measure not in PAIRED_METRICS:
            continue
        if not {claim.arm, claim.baseline} <= arms.keys():
            continue
        compared = arms[claim.arm], arms[claim.baseline], claim.metric
        if difference_on(*compared, slice(None)).high < -NEGLIGIBLE:
            for bucket, (shorter, longest) in zip(BUCKETS, pairwise([0, *BUCKETS.values()])):
                if len(pairs := result.pairs_of_length(shorter + 1, longest)):
                    rows.append((claim.arm, bucket, len(pairs), *difference_on(*compared, pairs)[3:]))
    return pd.DataFrame(rows, columns=["arm", "bucket", "pairs", "difference", "low", "high"])


def probes_table(result: ExperimentResult) -> pd.DataFrame:
    table = pd.DataFrame(probe.model_dump() for probe in result.probes).round(2)
    return table.assign(checkpoint=table["checkpoint"].map(model_label)).rename(columns={"model": "trained"})


def arms_table(result: ExperimentResult) -> pd.DataFrame:
    """Means over the seeds."""
    return pd.DataFrame(map(_arm_row, result.arms))


def seeds_table(result: ExperimentResult, metrics: list[str]) -> pd.DataFrame:
    """A row for each arm and seed that was measured."""
    return pd.DataFrame(
        {"arm": arm.label, "seed": seed} | {metric: arm.hit_table(metric)[seed].mean() for metric in metrics}
        for arm in result.arms
        for seed in range(len(arm.seeds) if {*metrics} <= {*arm.measures} else 0)
    )


def _arm_row(arm: ArmResult) -> dict[str, object]:
    row: dict[str, object] = {
        "arm": arm.label,
        "routes_seen": arm.routes,
        "seconds": round(arm.seconds),
        "train_loss": arm.train_loss,
        "kept_epoch": arm.kept_epoch,
    }
    if arm.metrics:
        row |= arm.metrics.model_dump() | {"fork_entropy_bits": arm.fork_entropy_bits}
    row |= {measure: arm.share(measure) for measure in arm.measures if measure not in row}
    if arm.mean_cost is not None:
        row["mean_cost"] = arm.mean_cost
    return row | (arm.spread.model_dump(exclude={"pairs"}) if arm.spread else {})


def changed_words(result: ExperimentResult) -> str:
    changes = {arm.label: ", ".join(f"{key}={to}" for key, to in arm.changed.items()) for arm in result.arms}
    if len(set(changes.values())) == 1:
        return next((f"Every arm was run with {words}." for words in changes.values() if words), "")
    return " ".join(f"{label} was run with {words}, unlike the rest." for label, words in changes.items() if words)


def interval_words(experiment: Experiment, result: ExperimentResult) -> list[str]:
    runs = {arm.label: len(arm.seeds) for arm in result.arms}
    compared = [
        (claim.arm, claim.baseline)
        for claim in experiment.judged(result.by_cost)
        if runs.keys() >= {claim.arm, claim.baseline}
    ]
    return list(dict.fromkeys(seeds_words(runs[arm], runs[baseline]) for arm, baseline in compared))

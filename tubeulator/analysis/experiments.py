"""An experiment's verdicts and arms as tables."""

import pandas as pd

from tubeulator.experiments.design import Experiment
from tubeulator.experiments.results import ArmResult, ExperimentResult
from tubeulator.experiments.verdicts import judge_claim


def verdicts_table(experiment: Experiment, result: ExperimentResult) -> pd.DataFrame:
    rows = [(claim.text, *judge_claim(claim, result)) for claim in experiment.claims]
    return pd.DataFrame(rows, columns=["Claim", "Verdict", "Our measurement"])


def arms_table(result: ExperimentResult) -> pd.DataFrame:
    """Means over the seeds."""
    return pd.DataFrame(map(_arm_row, result.arms))


def seeds_table(result: ExperimentResult, metrics: list[str]) -> pd.DataFrame:
    """A row for each arm and seed that was measured."""
    return pd.DataFrame(
        {"arm": arm.label, "seed": seed} | {metric: arm.hit_table(metric)[seed].mean() for metric in metrics}
        for arm in result.arms
        for seed in range(len(arm.seeds) if arm.metrics else 0)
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
    if arm.metrics and arm.seeds:
        row["all_in_three"] = arm.share("all_in_three")
    return row | (arm.spread.model_dump(exclude={"pairs"}) if arm.spread else {})

"""Accuracy by journey length and by changes, from stored test results."""

import pandas as pd

from tubeulator.evaluation.metrics import METRICS, length_bucket, wilson_interval
from tubeulator.models.labels import model_label
from tubeulator.store.manifest import Evaluation

DETOUR_NAMES = {
    "arrived": "Arrives",
    "top1_within_1min": "First route within a minute",
    "any_within_1min": "Any route within a minute",
}

# From Louis Maddox's posts. The hybrid's beam figure is its greedy one plus the gap that he gives.
REPORTED = pd.DataFrame(
    [
        ("GRU pointer", "full", 0.693, 0.810),
        ("Hybrid", "full", 0.737, 0.860),
        ("Transformer", "full", 0.548, 0.548),
        ("Change model", "full", 0.566, 0.667),
        ("GRU pointer", "dev", 0.182, 0.282),
        ("Hybrid", "dev", 0.323, 0.574),
        ("Transformer", "dev", 0.430, 0.430),
        ("Line model", "dev", 0.361, 0.513),
    ],
    columns=["Model", "Profile", "greedy", "any_in_beam"],
)


def accuracy_table(
    pairs: dict[str, pd.DataFrame], evaluations: dict[str, Evaluation], metric: str, group: str
) -> pd.DataFrame:
    rows = []
    for model, table in pairs.items():
        keys = length_bucket(table["length"]) if group == "bucket" else table[group]
        for key, part in table.groupby(keys, observed=True):
            share = float(part[metric].mean())
            low, high = wilson_interval(share, len(part))
            compounded = (evaluations[model].teacher_forced.step_accuracy ** part["steps"]).mean()
            rows.append(
                {
                    "model": model,
                    group: key,
                    "pairs": len(part),
                    metric: share,
                    "low": low,
                    "high": high,
                    "p^T": compounded,
                }
            )
    return pd.DataFrame(rows)


def detour_table(evaluations: dict[str, Evaluation]) -> pd.DataFrame:
    rows = [
        (
            model,
            name,
            detour.pairs,
            getattr(detour, key),
            *wilson_interval(getattr(detour, key), detour.pairs),
            detour.retried,
        )
        for model, evaluation in evaluations.items()
        if (detour := evaluation.detour)
        for key, name in DETOUR_NAMES.items()
    ]
    return pd.DataFrame(rows, columns=["model", "measure", "pairs", "share", "low", "high", "retried"])


def summary_table(evaluations: dict[str, Evaluation]) -> pd.DataFrame:
    return pd.DataFrame(
        {"Model": model_label(model), "pairs": e.pairs, "beam": e.beam}
        | {metric: getattr(e, metric) for metric in METRICS}
        | {"step accuracy p": e.teacher_forced.step_accuracy}
        | {f"{head} head": share for head, share in (e.teacher_forced.heads or {}).items()}
        for model, e in evaluations.items()
    )

"""The difference between two models on the same pairs."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tubeulator.errors import CheckpointError
from tubeulator.training.evaluation.metrics import CASE_COLUMNS, METRICS, Z_95


class Results(NamedTuple):
    """One model's, stored or fresh."""

    name: str
    pairs: pd.DataFrame
    stress: pd.DataFrame
    note: str = ""


def comparison(first: Results, second: Results) -> dict[str, Any]:
    metrics = compare_pairs(first.pairs, second.pairs)
    return {
        "models": [first.name, second.name],
        "pairs": metrics["greedy"]["pairs"],
        "metrics": metrics,
        "stress": {} if first.stress.empty or second.stress.empty else compare_stress(first.stress, second.stress),
        "notes": [each.note for each in (first, second) if each.note],
    }


def compare_pairs(first: pd.DataFrame, second: pd.DataFrame) -> dict[str, dict[str, Any]]:
    both = first.merge(second, on=["origin", "destination"])
    if both.empty:
        raise CheckpointError("These two checkpoints were tested on different pairs, so they cannot be compared.")
    return {metric: _difference(both[f"{metric}_x"], both[f"{metric}_y"]) for metric in METRICS}


def compare_stress(first: pd.DataFrame, second: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """By test, on whether the first route is within a minute of the fastest."""
    tests = first.merge(second, on=CASE_COLUMNS).groupby("test", sort=False)
    return {str(test): _difference(rows["top1_lost_x"] <= 1, rows["top1_lost_y"] <= 1) for test, rows in tests}


def paired_interval(differences: np.ndarray) -> tuple[float, float]:
    """Bonett and Price's 95% interval for the mean: Wald's, after adding one win and one loss."""
    padded = np.append(differences, [1.0, -1.0])
    half = Z_95 * padded.std() / math.sqrt(len(padded))
    return max(-1.0, float(padded.mean() - half)), min(1.0, float(padded.mean() + half))


def _difference(first: pd.Series, second: pd.Series) -> dict[str, Any]:
    differences = first.to_numpy(float) - second.to_numpy(float)
    low, high = paired_interval(differences)
    shares = {"pairs": len(first), "first": float(first.mean()), "second": float(second.mean())}
    return shares | {"difference": float(differences.mean()), "low": low, "high": high}

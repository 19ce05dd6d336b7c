"""The difference between two sides on the same pairs. A side is one run, or several that differ in their seeds."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tubeulator.errors import CheckpointError
from tubeulator.routing.own_cost import Cost, OwnCost
from tubeulator.text.wording import counted
from tubeulator.training.evaluation.metrics import CASE_COLUMNS, METRICS, STRESS_TESTS, Z_95, length_bucket

ONE_RUN_A_SIDE = (
    "With one run on each side, the interval covers the sample of pairs, and leaves out the spread between seeds. Two "
    "short runs that differ only in their seed can lie several points apart."
)
ONE_SIDE_HAS_ONE = "One side is a single run, so its spread between seeds is assumed to equal the other side's."
SEEDS_INCLUDED = "The interval covers the sample of pairs, and the spread between each side's runs."
ENOUGH_CASES = 500  # in a stress test, whose interval then reaches about 3 points each way
UNSEEN = 0.05  # an interval that reaches further than this each way could hide a loss that matters
MEAN_COST, CHEAPEST = "mean_cost", "cheapest_within_1min"


class Results(NamedTuple):
    """One run's, stored or fresh."""

    name: str
    pairs: pd.DataFrame
    stress: pd.DataFrame
    note: str = ""


class Difference(NamedTuple):
    """Two shares, and the first less the second, with its 95% interval."""

    pairs: int
    first: float
    second: float
    difference: float
    low: float
    high: float


def difference(first: np.ndarray, second: np.ndarray, are_shares: bool = True) -> Difference:
    """Each is [runs, pairs]. The half-widths for the pairs and for the runs add as independent errors do."""
    by_pair = first.mean(axis=0) - second.mean(axis=0)
    padded = np.append(by_pair, [1.0, -1.0])  # Bonett and Price: Wald's interval, after adding one win and one loss
    of_pairs = Z_95 * padded.std() / math.sqrt(len(padded))
    middle, half = (
        float(padded.mean()),
        math.hypot(of_pairs, _half_width_of_runs(first.mean(axis=1), second.mean(axis=1))),
    )
    most = 1.0 if are_shares else math.inf
    shares = (float(each.mean()) for each in (first, second, by_pair))
    return Difference(len(by_pair), *shares, max(-most, middle - half), min(most, middle + half))  # type: ignore[call-arg,arg-type]


def seeds_words(first_runs: int, second_runs: int) -> str:
    if first_runs == second_runs == 1:
        return ONE_RUN_A_SIDE
    return ONE_SIDE_HAS_ONE if 1 in (first_runs, second_runs) else SEEDS_INCLUDED


def comparison(first: Sequence[Results], second: Sequence[Results], cost: OwnCost | None = None) -> dict[str, Any]:
    """Each metric and stress test on the pairs that every run has: over all of them, and by length.

    With a `cost`, every run's tables must have been judged by it.
    """
    runs = [*first, *second]
    pairs = _shared([run.pairs for run in runs], ["origin", "destination"])
    if pairs[0].empty:
        raise CheckpointError("These checkpoints were tested on different pairs, so they cannot be compared.")
    measures = {metric: (pairs[0]["length"], np.array([each[metric] for each in pairs], float)) for metric in METRICS}
    if isinstance(cost, Cost):
        measures[CHEAPEST] = pairs[0]["length"], np.array([each["cost_lost"] <= 1 for each in pairs], float)
    if not any(run.stress.empty for run in runs):
        cases = _shared([run.stress for run in runs], CASE_COLUMNS)
        hits = np.array([each["top1_lost"] <= 1 for each in cases], float)
        for test, rows in cases[0].groupby("test", sort=False):
            measures[str(test)] = rows["length"], hits[:, rows.index]
            if isinstance(cost, Cost):
                cheap = np.array([each["cost_lost"][rows.index] <= 1 for each in cases], float)
                measures[f"cheapest_{test}"] = rows["length"], cheap

    def between_sides(hits: np.ndarray) -> dict[str, Any]:
        return difference(hits[: len(first)], hits[len(first) :])._asdict()

    def by_length(lengths: pd.Series, hits: np.ndarray) -> dict[str, Any]:
        buckets = lengths.groupby(length_bucket(lengths), observed=True).indices
        return {str(bucket): between_sides(hits[:, rows]) for bucket, rows in buckets.items()}

    overall = {name: between_sides(hits) for name, (_, hits) in measures.items()}
    stress = {name: row for name, row in overall.items() if name in STRESS_TESTS}
    by_cost = {name: row for name, row in overall.items() if name not in (*METRICS, *STRESS_TESTS)}
    if cost and (costs := _routed_by_all(np.array([each["cost"] for each in pairs]))).size:
        by_cost[MEAN_COST] = difference(costs[: len(first)], costs[len(first) :], are_shares=False)._asdict()
    notes = [*(run.note for run in runs), _unseen_words(stress), f"The cost is {cost}." if cost else ""]
    return {
        "models": [", ".join(run.name for run in side) for side in (first, second)],
        "pairs": len(pairs[0]),
        "metrics": {name: row for name, row in overall.items() if name in METRICS},
        "stress": stress,
        "cost": by_cost,
        "by_length": {name: by_length(*measured) for name, measured in measures.items()},
        "notes": [*filter(None, notes), seeds_words(len(first), len(second))],
    }


def _routed_by_all(costs: np.ndarray) -> np.ndarray:
    return costs[:, ~np.isnan(costs).any(axis=0)]


def _unseen_words(stress: dict[str, dict[str, Any]]) -> str:
    """Says so if the stress tests have too few cases to rule out a loss."""
    few = [row for row in stress.values() if row["pairs"] < ENOUGH_CASES and row["high"] - row["low"] > 2 * UNSEEN]
    if not few:
        return ""
    widest = max(few, key=lambda row: row["high"] - row["low"])
    return (
        f"A stress test here has only {counted(widest['pairs'], 'case')}, so it cannot show a difference of less than "
        f"about {50 * (widest['high'] - widest['low']):.0f} points. If the network has enough pairs, use "
        f"--stress-pairs {ENOUGH_CASES} to measure more cases."
    )


def _half_width_of_runs(first: np.ndarray, second: np.ndarray) -> float:
    """Student's, with the two sides' variances pooled: so few runs could not tell them apart."""
    if not (freedom := len(first) + len(second) - 2):
        return 0.0
    from scipy.special import stdtrit

    variance = (len(first) * first.var() + len(second) * second.var()) / freedom
    return float(stdtrit(freedom, 0.975) * math.sqrt(variance * (1 / len(first) + 1 / len(second))))


def _shared(tables: list[pd.DataFrame], keys: list[str]) -> list[pd.DataFrame]:
    """The rows that they all have, in one order."""
    common = reduce(pd.merge, (table[keys] for table in tables))
    return [common.merge(table) for table in tables]

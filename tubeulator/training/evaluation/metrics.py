"""The metrics' names, and their summaries over a per-pair table. No torch: the charts use this."""

import math
from typing import Any

import pandas as pd

METRICS = ("greedy", "top1", "top1_within_1min", "any_in_beam", "recall", "arrived")
BUCKETS = {"2-5": 5, "6-10": 10, "11-20": 20, "21-30": 30, "31+": math.inf}  # longest journey in each
DISRUPTION_TESTS = ("closed", "suspended", "delayed", "shut", "three")
STRESS_TESTS = (*DISRUPTION_TESTS, "via")
TEST_NAMES = dict(
    zip(
        STRESS_TESTS,
        ("A hop closed", "A line suspended", "A line delayed", "A station shut", "Three at once", "A waypoint"),
    )
)
STRESS_PAIRS = 1000  # in each
CASE_COLUMNS = ["test", "origin", "destination", "via", "disruptions"]  # together they name one case of those tests
STRESS_METRICS = {"greedy_within_1min": "greedy_lost", "top1_within_1min": "top1_lost", "any_within_1min": "best_lost"}
PROPOSAL_GROUPS = {"quicker": "Made quicker", "unchanged": "The rest", "new_stations": "To or from a new station"}
Z_95 = 1.959964


def length_bucket(lengths: pd.Series) -> pd.Series:
    return pd.cut(lengths, [0, *BUCKETS.values()], labels=list(BUCKETS))


def summarise(table: pd.DataFrame) -> dict[str, Any]:
    """The metrics overall and for each length bucket that has pairs."""

    def means(rows: pd.DataFrame) -> dict[str, Any]:
        return {"pairs": len(rows)} | {name: float(rows[name].mean()) for name in METRICS}

    buckets = table.groupby(length_bucket(table["length"]), observed=True)
    return (
        means(table)
        | ({"proposal": proposal_scores(table)} if "proposal" in table else {})
        | {"by_length": {bucket: means(rows) for bucket, rows in buckets}}
    )


def proposal_scores(table: pd.DataFrame) -> dict[str, float | None]:
    """How often the first route is within a minute. None for a group with no pairs."""
    shares = table.groupby("proposal")["top1_within_1min"].mean()
    return {group: float(shares[group]) if group in shares else None for group in PROPOSAL_GROUPS}


def diagnostics(table: pd.DataFrame, teacher_forced: dict[str, Any] | None) -> dict[str, Any]:
    """The posts' own: the beam's gain over greedy, and each exact length beside what independent errors would give."""

    def figures(rows: pd.DataFrame) -> dict[str, Any]:
        shares = {name: float(rows[name].mean()) for name in METRICS}
        compounded = compounded_accuracy(teacher_forced["step_accuracy"], rows) if teacher_forced else None
        return {"pairs": len(rows), **shares, "beam_gap": shares["any_in_beam"] - shares["greedy"], "p^T": compounded}

    by_length = {str(length): figures(rows) for length, rows in table.groupby("length")}
    return {"beam_gap": figures(table)["beam_gap"], "by_exact_length": by_length}


def compounded_accuracy(step_accuracy: float, rows: pd.DataFrame) -> float:
    """p^T: of routes whose steps were each right by an independent chance."""
    return float((step_accuracy ** rows["steps"]).mean())


def summarise_stress(table: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """The figures of each stress test that has cases. Only `arrived` counts a retry."""

    def means(rows: pd.DataFrame) -> dict[str, Any]:
        shares = {name: rows[column] <= 1 for name, column in STRESS_METRICS.items()}
        shares |= {"arrived": rows["arrived"], "retried": rows["top1_lost"].isna()}
        return {"pairs": len(rows)} | {name: float(hits.mean()) for name, hits in shares.items()}

    return {} if table.empty else {str(test): means(rows) for test, rows in table.groupby("test", sort=False)}


def wilson_interval(share: float, count: int) -> tuple[float, float]:
    """A 95% interval for a proportion, sound near 0 and 1."""
    from scipy.stats import binomtest  # slow to import, and most commands never get here

    low, high = binomtest(round(share * count), int(count)).proportion_ci(method="wilson")
    return float(low), float(high)


def difference_interval(first: float, second: float, count: int, second_count: int = 0) -> tuple[float, float]:
    """Newcombe's 95% interval for `first - second`, which are shares of two independent samples.

    Both are of `count`, unless the second has its own.
    """
    first_low, first_high = wilson_interval(first, count)
    second_low, second_high = wilson_interval(second, second_count or count)
    return (
        first - second - math.hypot(first - first_low, second_high - second),
        first - second + math.hypot(first_high - first, second - second_low),
    )

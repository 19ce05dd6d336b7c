"""The metrics' names, and their summaries over a per-pair table. No torch: the charts use this."""

import math
from typing import Any

import pandas as pd

METRICS = ("greedy", "top1", "top1_within_1min", "any_in_beam", "recall", "arrived")
BUCKETS = {"2-5": 5, "6-10": 10, "11-20": 20, "21-30": 30, "31+": math.inf}  # longest journey in each
Z_95 = 1.959964


def length_bucket(lengths: pd.Series) -> pd.Series:
    return pd.cut(lengths, [0, *BUCKETS.values()], labels=list(BUCKETS))


def summarise(table: pd.DataFrame) -> dict[str, Any]:
    """The metrics overall and for each length bucket that has pairs."""

    def means(rows: pd.DataFrame) -> dict[str, Any]:
        return {"pairs": len(rows)} | {name: float(rows[name].mean()) for name in METRICS}

    buckets = table.groupby(length_bucket(table["length"]), observed=True)
    return means(table) | {"by_length": {bucket: means(rows) for bucket, rows in buckets}}


def wilson_interval(share: float, count: int) -> tuple[float, float]:
    """A 95% interval for a proportion, sound near 0 and 1."""
    spread = Z_95**2 / count
    centre = (share + spread / 2) / (1 + spread)
    half = math.sqrt(spread * share * (1 - share) + spread**2 / 4) / (1 + spread)
    return max(0.0, min(share, centre - half)), min(1.0, max(share, centre + half))

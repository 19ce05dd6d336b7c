"""Costs are integers, so that sums are exact and equal times are ordered by changes.

Hundredths of a minute are in the high bits, and the number of changes in the low ones.
"""

from typing import Any

import numpy as np

CHANGE_SLOTS = 1024
MINUTE = 100 * CHANGE_SLOTS


def to_cost(minutes: float) -> int:
    return round(minutes * 100) * CHANGE_SLOTS


def cost_minutes(cost: int) -> float:
    return cost // CHANGE_SLOTS / 100


def cost_changes(cost: int) -> int:
    return cost % CHANGE_SLOTS


def within(cost: Any, minutes: float) -> Any:
    """The highest cost (or array of them) at most `minutes` slower than `cost`, whatever its changes."""
    return np.floor(cost / CHANGE_SLOTS) * CHANGE_SLOTS + minutes * MINUTE + CHANGE_SLOTS - 1


def costs_minutes(costs: np.ndarray) -> np.ndarray:
    """`cost_minutes` for an array, which may hold infinities."""
    return np.floor(costs / CHANGE_SLOTS) / 100

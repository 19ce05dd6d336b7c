"""Telling a caller how far some long work has got."""

from collections.abc import Callable

Progress = Callable[[int, int], None]  # with how much is done, and how much there is in all


def unreported(done: int, total: int) -> None:
    """For a caller who does not ask."""

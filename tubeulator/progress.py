"""The two ways in which long work tells its caller how far it has got."""

from collections.abc import Callable

Progress = Callable[[int, int], None]  # how much is done, and how much there is in all
Report = Callable[[float, str], None]  # the share that is done, and what is happening


def unreported(done: float, of: int | str) -> None:
    """For a caller who does not ask."""

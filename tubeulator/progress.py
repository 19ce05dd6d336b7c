"""The two ways in which long work tells its caller how far it has got."""

from collections.abc import Callable
from functools import partial

Progress = Callable[[int, int], None]  # how much is done, and how much there is in all
Report = Callable[[float, str], None]  # the share that is done, and what is happening


def unreported(done: float, of: int | str) -> None:
    """For a caller who does not ask."""


def in_parts(report: Report, count: int) -> list[Report]:
    """One for each of `count` equal parts of the work, which takes the share that is done of that part."""

    def within(number: int, share: float, text: str) -> None:
        report((number + share) / count, text)

    return [partial(within, number) for number in range(count)]

"""The two ways in which long work tells its caller how far it has got."""

from collections.abc import Callable

Progress = Callable[[int, int], None]  # how much is done, and how much there is in all
Report = Callable[[float, str], None]  # the share that is done, and what is happening


def unreported(done: float, of: int | str) -> None:
    """For a caller who does not ask."""


def within(report: Report, start: float, end: float, heading: str = "") -> Report:
    """For a part of the work, which takes the share that is done of that part."""
    return lambda share, text: report(start + share * (end - start), heading + text)


def in_parts(report: Report, count: int) -> list[Report]:
    """One for each of `count` equal parts of the work."""
    return [within(report, number / count, (number + 1) / count) for number in range(count)]

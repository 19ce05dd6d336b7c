"""Numbers and routes in words, the same in the terminal and in the app."""

import re
from collections.abc import Iterable, Sequence

JOINER = ">"  # between a route's stations, in the cell of a file
EITHER = "/"  # between the stations of one place

_HEADINGS = {
    "pairs": "Journeys",
    "beam": "Beam width",
    "greedy": "Greedy is right",
    "top1": "First in beam is right",
    "top1_within_1min": "First within a minute",
    "greedy_within_1min": "Greedy within a minute",
    "any_within_1min": "Any within a minute",
    "cheapest_within_1min": "First within a minute of the cheapest",
    "any_in_beam": "Any in beam is right",
    "all_in_three": "A beam of 3 holds the best three",
    "first_probability": "First route's probability",
    "entropy_bits": "Entropy at forks (bits)",
    "recall": "Best three found",
    "arrived": "Arrives",
    "retried": "Needed a retry",
    "fork_entropy_bits": "Entropy at each choice (bits)",
}


def heading(column: str) -> str:
    """A stored figure's name, for people."""
    return _HEADINGS.get(column) or column[:1].upper() + column[1:].replace("_", " ")


def split_snapshot(name: str) -> tuple[str, int | None]:
    """ "hybrid@5000" is the hybrid after 5,000 routes."""
    match = re.fullmatch(r"(.+)@([0-9]{1,12})", name)
    return (match[1], int(match[2])) if match else (name, None)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def amount_text(amount: float) -> str:
    return f"{amount:,.0f}" if amount >= 1000 else f"{amount:,.5g}"


def listed_words(items: Sequence[str]) -> str:
    """ "A, B and C"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def some_of(items: Sequence[str], limit: int = 10, total: int | None = None) -> str:
    """The first few, and how many more there are."""
    more = (len(items) if total is None else total) - len(items[:limit])
    return "; ".join([*items[:limit], *([f"and {more:,} more"] if more else [])])


def time_left_words(seconds: float, done: int, total: int) -> str:
    """To follow a clause. Empty until the pace is known, and when little is left."""
    left = seconds * (total - done) / done if done and seconds > 2 else 0
    if left < 10:
        return ""
    return (
        f", about {counted(round(left / 60), 'minute') if left > 90 else counted(int(round(left, -1)), 'second')} left"
    )


def joined_stations(names: Iterable[str]) -> str:
    return f" {JOINER} ".join(names)


def percent(probability: float) -> str:
    """Never rounds a possibility to 0% or an uncertainty to 100%."""
    if 0 < probability < 0.0001:
        return "<0.01%"
    if 0.9995 <= probability < 1:
        return ">99.9%"
    return f"{probability:.2%}" if 0 < probability < 0.01 else f"{probability:.1%}"

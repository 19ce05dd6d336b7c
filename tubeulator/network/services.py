"""Operations on calling patterns that the importers share."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import TypeVar

Call = TypeVar("Call", bound=Hashable)


def runs_within(part: tuple[Call, ...], whole: tuple[Call, ...]) -> bool:
    """Whether `part` is an unbroken stretch of `whole`."""
    return any(whole[start : start + len(part)] == part for start, call in enumerate(whole) if call == part[0])


def longest_patterns(patterns: Iterable[tuple[Call, ...]]) -> list[tuple[Call, ...]]:
    """Drop short workings, which offer no ride that a longer pattern lacks."""
    kept: list[tuple[Call, ...]] = []
    calling_at: dict[Call, list[tuple[Call, ...]]] = defaultdict(list)
    for pattern in sorted(set(patterns), key=lambda calls: (-len(calls), repr(calls))):
        if not any(runs_within(pattern, longer) for longer in calling_at[pattern[0]]):
            kept.append(pattern)
            for call in set(pattern):
                calling_at[call].append(pattern)
    return kept

"""How to search, as one value. No torch: the exact router checks its arguments here too."""

import math
import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tubeulator.errors import JourneyError
from tubeulator.text.wording import counted

DEFAULT_BEAM, MAX_BEAM = 20, 200
MIN_TEMPERATURE, MAX_TEMPERATURE = 0.1, 10.0
MAX_LENGTH_PENALTY = 3.0
MAX_SEED = 2**32 - 1
BEAM, SAMPLE, DIVERSE = STRATEGIES = ("beam", "sample", "diverse")

Adjust = Callable[[list[str], list[str], np.ndarray], Sequence[float] | np.ndarray]


@dataclass(frozen=True)
class SearchOptions:
    """`Router.routes` explains the fields that a user sets."""

    width: int = DEFAULT_BEAM
    temperature: float = 1.0
    record: bool = False  # keep every step's probabilities
    inspect: bool = False  # also raw logits, states and attention, even at steps with no choice
    mask_dead_ends: bool = False
    told: bool = True
    first_only: bool = False  # stop as soon as the first route is certain
    mask: bool | None = None
    rounds: int | None = None
    strategy: str = BEAM
    top_p: float = 1.0
    seed: int = 0
    length_penalty: float = 0.0
    adjust: Adjust | None = None
    floor: float = 0.0  # a beam drops any hypothesis that is less probable, which makes work in bulk much quicker

    @property
    def ranks_by_probability(self) -> bool:
        """Whether the most probable extensions are the ones kept."""
        return self.strategy == BEAM and self.top_p == 1 and not self.length_penalty and self.adjust is None

    def greedy(self) -> "SearchOptions":
        """Always the best option, under the same masks and hook."""
        return replace(self, width=1, strategy=BEAM, length_penalty=0.0)

    def checked(self) -> "SearchOptions":
        """With plain numbers in place of numpy's. A value that makes no sense raises an error that names it."""
        if not is_whole(self.width, 1, MAX_BEAM):
            raise JourneyError(f"The beam width must be a whole number from 1 to {MAX_BEAM}, not {self.width!r}.")
        if not _is_real(self.temperature, MIN_TEMPERATURE, MAX_TEMPERATURE):
            raise JourneyError(
                f"The temperature must be from {MIN_TEMPERATURE:g} to {MAX_TEMPERATURE:g}, not {self.temperature!r}."
            )
        for name, value in {"told": self.told, "mask": True if self.mask is None else self.mask}.items():
            if value not in (True, False):
                raise JourneyError(f"`{name}` is True or False, not {value!r}.")
        if self.rounds is not None and not is_whole(self.rounds, 0):
            raise JourneyError(f"`rounds` must be a whole number of 0 or more, or None, not {self.rounds!r}.")
        if self.strategy not in STRATEGIES:
            raise JourneyError(f"`strategy` is one of {', '.join(STRATEGIES)}, not {self.strategy!r}.")
        if not _is_real(self.top_p, 0, 1) or self.top_p == 0:
            raise JourneyError(f"`top_p` must be above 0 and at most 1, not {self.top_p!r}.")
        if not is_whole(self.seed, 0, MAX_SEED):
            raise JourneyError(f"`seed` must be a whole number from 0 to {MAX_SEED}, not {self.seed!r}.")
        if not _is_real(self.length_penalty, -MAX_LENGTH_PENALTY, MAX_LENGTH_PENALTY):
            raise JourneyError(
                f"`length_penalty` must be from -{MAX_LENGTH_PENALTY:g} to {MAX_LENGTH_PENALTY:g}, "
                f"not {self.length_penalty!r}."
            )
        if self.adjust is not None and not callable(self.adjust):
            raise JourneyError(f"`adjust` is a function of (prefix, options, logits), not {self.adjust!r}.")
        return replace(
            self, width=int(self.width), temperature=float(self.temperature), told=bool(self.told), seed=int(self.seed)
        )


def width_words(strategy: str, width: int) -> str:
    return {SAMPLE: counted(width, "draw"), DIVERSE: f"diverse, width {width}"}.get(strategy, f"width {width}")


def _is_real(value: Any, low: float, high: float) -> bool:
    return isinstance(value, numbers.Real) and low <= float(value) <= high


def is_whole(value: Any, low: float, high: float = math.inf) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool) and low <= int(value) <= high

"""Small steps that steer a search away from the model's own probabilities, and leave those as they are."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy  # which loads `special` only when it is used, so the app starts sooner

from tubeulator.errors import JourneyError
from tubeulator.search.options import Adjust, SearchOptions

ROUNDING = 1e-6  # of probabilities that come from 32-bit logits


class Fork(NamedTuple):
    """One hypothesis that has more than one way on."""

    prefix: Callable[[], list[str]]  # the ids so far
    ids: Callable[[], list[str]]  # of its options
    logits: np.ndarray  # [options]: the model's own, before the temperature


# From a fork and its options' log-probabilities to those that steer the search. Minus infinity rules one out.
Processor = Callable[[Fork, np.ndarray], np.ndarray]


def processors_for(options: SearchOptions) -> list[Processor]:
    hook = [] if options.adjust is None else [hooked(options.adjust, options.temperature)]
    top_k = [most_probable(options.top_k)] if options.top_k else []
    return hook + top_k + ([nucleus(options.top_p)] if options.top_p < 1 else [])


def hooked(adjust: Adjust, temperature: float) -> Processor:
    def process(fork: Fork, log_probs: np.ndarray) -> np.ndarray:
        returned = adjust(fork.prefix(), fork.ids(), fork.logits.copy())
        expected = f"`adjust` must return one logit for each of its {len(log_probs)} options"
        try:
            logits = np.asarray(returned, dtype=float)
        except (TypeError, ValueError) as error:
            raise JourneyError(f"{expected}, not {returned!r}.") from error
        if logits.shape != log_probs.shape or not (logits < np.inf).all():
            raise JourneyError(f"{expected}, each a number or minus infinity, not {returned!r}.")
        return scipy.special.log_softmax(logits / temperature) if np.isfinite(logits).any() else logits

    return process


def most_probable(top_k: int) -> Processor:
    def process(fork: Fork, log_probs: np.ndarray) -> np.ndarray:
        kept = log_probs.copy()
        kept[np.argsort(-log_probs, kind="stable")[top_k:]] = -np.inf
        return kept

    return process


def nucleus(top_p: float) -> Processor:
    """Keeps the fewest options that together hold `top_p` of the probability."""

    def process(fork: Fork, log_probs: np.ndarray) -> np.ndarray:
        if not np.isfinite(log_probs).any():
            return log_probs
        order = np.argsort(-log_probs, kind="stable")
        shares = scipy.special.softmax(log_probs[order])
        inside = np.zeros(len(order), dtype=bool)
        inside[order] = shares.cumsum() - shares < top_p - ROUNDING
        return np.where(inside, log_probs, -np.inf)

    return process

"""Accuracy on a proposal: on the journeys that it makes quicker, on the rest, and to and from its new stations."""

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tubeulator.routing.automaton import Automaton, parent_automaton
from tubeulator.routing.bulk import References
from tubeulator.routing.matrix import minutes_matrix
from tubeulator.search.options import SearchOptions
from tubeulator.training.evaluation.judging import journeys_of, judge_routes
from tubeulator.training.evaluation.metrics import PROPOSAL_GROUPS

if TYPE_CHECKING:
    from tubeulator.models.policy import Policy

QUICKER, UNCHANGED, NEW_STATIONS = PROPOSAL_GROUPS
GAINED_MINUTES = 1


def gained_minutes(automaton: Automaton, pairs: np.ndarray) -> np.ndarray:
    """[pairs]: by the fastest route on an undisrupted day. NaN for a pair that had none before."""
    old = automaton.topology.old_size
    origin, destination = pairs.clip(max=old - 1).T
    before, after = (_fastest(each)[origin, destination] for each in (parent_automaton(automaton), automaton.under(())))
    return np.where((pairs >= old).any(axis=1), np.nan, (before - after).round(2))


def groups_of(automaton: Automaton, pairs: np.ndarray) -> np.ndarray:
    """[pairs]. An old pair that had no route before is made quicker."""
    is_new = (pairs >= automaton.topology.old_size).any(axis=1)
    return np.select(
        [is_new, ~(gained_minutes(automaton, pairs) <= GAINED_MINUTES)], [NEW_STATIONS, QUICKER], UNCHANGED
    )


def with_groups(automaton: Automaton, table: pd.DataFrame) -> pd.DataFrame:
    """A table of `judge_routes`, with each pair's group as `proposal` if the network is one."""
    if not automaton.topology.parent:
        return table
    return table.assign(proposal=groups_of(automaton, table[["origin", "destination"]].to_numpy()))


def even_sample(automaton: Automaton, references: References, each: int) -> References:
    """The first so many of each group."""
    groups = groups_of(automaton, references.pairs)
    return references.take(np.concatenate([np.flatnonzero(groups == group)[:each] for group in PROPOSAL_GROUPS]))


def judge_first_routes(policy: "Policy", references: References, width: int) -> pd.DataFrame:
    """Only the figures of the beam's first route mean anything. It searches no further, which is quicker."""
    from tubeulator.search.beam import decode

    options = SearchOptions(width, first_only=policy.rules.arrivals_are_routes)
    beams, automaton = list(decode(policy, journeys_of(references), options)), policy.rules.automaton
    return with_groups(automaton, judge_routes(automaton, references, beams, beams))


_fastest = lru_cache(maxsize=2)(minutes_matrix)

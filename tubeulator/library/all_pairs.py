"""A model's routes for thousands of pairs at once."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tubeulator.passengers.progress import Progress
from tubeulator.passengers.route_pricing import price_routes
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.exact import Stations
from tubeulator.routing.journey import Journey
from tubeulator.routing.matrix import minutes_matrix
from tubeulator.search.options import SearchOptions

if TYPE_CHECKING:
    from tubeulator.models.build import Policy

PAIRS_AT_ONCE = 2000
LEAST_SHARE = 0.005  # a hypothesis below this is dropped, which leaves most beams with two or three
LEAST_FIRST = 0.05  # the same, where only the first route is wanted. A pair with none so likely is searched again

Found = tuple[Stations, float, float]  # with its log-probability and its minutes


def minutes_table(
    automaton: Automaton, policy: "Policy | None", options: SearchOptions, progress: Progress
) -> pd.DataFrame:
    """`Router.matrix`, under the automaton's disruptions."""
    minutes = _first_minutes(automaton, policy, options, progress) if policy else minutes_matrix(automaton)
    ids = pd.Index(list(automaton.topology.index))
    return pd.DataFrame(minutes, index=ids.rename("from"), columns=ids.rename("to"), copy=False)


def _first_minutes(automaton: Automaton, policy: "Policy", options: SearchOptions, progress: Progress) -> np.ndarray:
    minutes = minutes_matrix(automaton)
    pairs = np.argwhere(minutes > 0)
    minutes[minutes > 0] = np.nan
    options = replace(options, floor=LEAST_FIRST, first_only=policy.rules.arrivals_are_routes)
    for (stations, _, first), *_ in _beams(automaton, policy, pairs, options, progress):
        minutes[stations[0], stations[-1]] = first
    return minutes


def route_shares(
    automaton: Automaton, policy: "Policy", pairs: Sequence[tuple[int, int]], options: SearchOptions, progress: Progress
) -> Iterator[tuple[Stations, float]]:
    """Each pair's routes, with weights in proportion to their probabilities."""
    ends = np.array(pairs, np.int64).reshape(-1, 2)
    connected = ends[minutes_matrix(automaton)[ends[:, 0], ends[:, 1]] > 0]
    for beam in _beams(automaton, policy, connected, replace(options, floor=LEAST_SHARE), progress):
        yield from ((stations, np.exp(score - beam[0][1])) for stations, score, _ in beam)


def _beams(
    automaton: Automaton, policy: "Policy", pairs: np.ndarray, options: SearchOptions, progress: Progress
) -> Iterator[list[Found]]:
    """The routes that can be ridden, for each pair that has any. The others are retried as a lone search would be."""
    from tubeulator.search.beam import search_many
    from tubeulator.search.planner import retries

    whole = replace(options, floor=0.0)
    disruptions = automaton.conditions.disruptions
    pairs = pairs[np.argsort(pairs[:, 1], kind="stable")]
    for done in range(0, len(pairs), PAIRS_AT_ONCE):
        progress(done, len(pairs))
        waiting = [Journey(a, b, disruptions=disruptions) for a, b in pairs[done : done + PAIRS_AT_ONCE].tolist()]
        for attempt in [options, whole, *(retries(whole) if policy.rules.is_whole else ())]:
            beams = list(search_many(policy, waiting, attempt))
            minutes = iter(price_routes(automaton, [each.stations for beam in beams for each in beam])[0].tolist())
            priced = [[(each.stations, each.score, next(minutes)) for each in beam] for beam in beams]
            ridden = [[found for found in beam if found[2] > 0] for beam in priced]
            yield from (beam[: options.width] for beam in ridden if beam)
            if not (waiting := [journey for journey, beam in zip(waiting, ridden) if not beam]):
                break
    progress(len(pairs), max(1, len(pairs)))

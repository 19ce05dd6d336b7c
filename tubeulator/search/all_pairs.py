"""A model's routes for thousands of pairs at once."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from tubeulator.cores import in_slices, on_every_core
from tubeulator.errors import JourneyError
from tubeulator.models.policy import Policy
from tubeulator.passengers.route_pricing import price_routes
from tubeulator.progress import Progress
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.exact import Stations
from tubeulator.routing.journey import Journey
from tubeulator.routing.matrix import minutes_matrix
from tubeulator.search.beam import search_many, worth_sharing
from tubeulator.search.options import SearchOptions
from tubeulator.search.planner import plan

PAIRS_AT_ONCE = 2000
LEAST_SHARE = 0.005  # a hypothesis below this is dropped, which leaves most beams with two or three
LEAST_FIRST = 0.05  # the same, where only the first route is wanted. A pair with none so likely is searched again

Found = tuple[Stations, float]  # with its log-probability


def first_minutes(
    automaton: Automaton, policy: Policy, options: SearchOptions, progress: Progress, known: np.ndarray | float = np.nan
) -> np.ndarray:
    """Only the pairs whose `known` minutes are NaN are searched."""
    fastest = minutes_matrix(automaton)
    minutes = np.where(fastest > 0, known, fastest)
    pairs = np.argwhere((fastest > 0) & np.isnan(minutes))
    floor = 0.0 if options.by_minutes else LEAST_FIRST  # the fastest route may be an unlikely one
    options = replace(options, floor=floor, first_only=policy.with_mask(options.mask).rules.arrivals_are_routes)
    for beams in _beams(automaton, policy, pairs, options, progress):
        routes = [beam[0][0] for beam in beams]
        minutes[[each[0] for each in routes], [each[-1] for each in routes]] = price_routes(automaton, routes)[0]
    return minutes


def route_shares(
    automaton: Automaton, policy: Policy, pairs: Sequence[tuple[int, int]], options: SearchOptions, progress: Progress
) -> Iterator[tuple[Stations, float]]:
    """Each pair's routes, with weights in proportion to their probabilities."""
    if options.by_minutes:
        raise JourneyError(
            "Passengers are divided among a beam's routes by probability, so `by_minutes` does not apply."
        )
    ends = np.array(pairs, np.int64).reshape(-1, 2)
    connected = ends[minutes_matrix(automaton)[ends[:, 0], ends[:, 1]] > 0]
    for beam in chain.from_iterable(
        _beams(automaton, policy, connected, replace(options, floor=LEAST_SHARE), progress)
    ):
        yield from ((stations, np.exp(score - beam[0][1])) for stations, score in beam)


def _beams(
    automaton: Automaton, policy: Policy, pairs: np.ndarray, options: SearchOptions, progress: Progress
) -> Iterator[list[list[Found]]]:
    """For some pairs at a time: the routes that can be ridden, of each that has any."""
    pairs = pairs[np.argsort(pairs[:, 1], kind="stable")]
    parts = [pairs[rows] for rows in in_slices(len(pairs), PAIRS_AT_ONCE)]
    found = on_every_core(
        partial(_ridden, automaton, policy, options), parts, worth_sharing(policy, options, len(pairs))
    )
    for done in range(0, len(pairs), PAIRS_AT_ONCE):
        progress(done, len(pairs))
        yield next(found)
    progress(len(pairs), max(1, len(pairs)))


def _ridden(automaton: Automaton, policy: Policy, options: SearchOptions, pairs: np.ndarray) -> list[list[Found]]:
    waiting = [Journey(a, b, disruptions=automaton.conditions.disruptions) for a, b in pairs.tolist()]
    done: list[list[Found]] = []
    for floor in (options.floor, 0.0):
        beams = list(search_many(policy, waiting, replace(options, floor=floor)))
        ridden = [[(each.stations, each.score) for each in beam] for beam in beams]
        if not policy.with_mask(options.mask).rules.arrivals_are_routes:
            minutes = iter(price_routes(automaton, [each.stations for beam in beams for each in beam])[0].tolist())
            ridden = [[found for found in beam if next(minutes) > 0] for beam in ridden]
        done += filter(None, ridden)
        waiting = [journey for journey, beam in zip(waiting, ridden) if not beam]
    for retry in (plan(policy, journey, replace(options, floor=0.0)) for journey in waiting):
        if retry.hypotheses:
            done.append([(each.stations, each.score) for each in retry.hypotheses])
    return done

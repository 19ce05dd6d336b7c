"""The stress tests: disrupt a journey's fastest route or add a waypoint, and see if the model finds the new one."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from threading import Lock
from typing import NamedTuple

import numpy as np
import pandas as pd
from cachetools import LRUCache, cached

from tubeulator.errors import JourneyError
from tubeulator.models.policy import Policy
from tubeulator.routing.automaton import REMEMBERED_CONDITIONS, Automaton
from tubeulator.routing.bulk import References
from tubeulator.routing.disruptions import Kind
from tubeulator.routing.exact import fastest_route, settle_doubling_back
from tubeulator.routing.incidents import Ridden, draw_incident
from tubeulator.routing.journey import Journey
from tubeulator.routing.pricing import Itinerary, price
from tubeulator.search.beam import decode
from tubeulator.search.options import SearchOptions
from tubeulator.search.planner import plan
from tubeulator.training.evaluation.judging import Routes, wrong_turn
from tubeulator.training.evaluation.metrics import DISRUPTION_TESTS, STRESS_PAIRS, STRESS_TESTS

CASES_AT_ONCE = REMEMBERED_CONDITIONS  # so that each case's costs are worked out once
KINDS = [Kind(test) for test in DISRUPTION_TESTS[:-1]]


class Case(NamedTuple):
    test: str
    journey: Journey
    fastest: Itinerary


def stress_cases(
    automaton: Automaton, references: References, count: int = STRESS_PAIRS, tests: Sequence[str] = STRESS_TESTS
) -> list[Case]:
    """The same for every model: up to `count` for each test."""
    return [case for test in tests for case in _first_cases(automaton, references, test, count)]


# Drawing them is a third of measuring a model, and a comparison or an experiment measures several.
@cached(
    LRUCache(2 * len(STRESS_TESTS)),
    key=lambda automaton, references, *more: (automaton.topology.fingerprint, references.pairs.tobytes(), *more),
    lock=Lock(),
)
def _first_cases(automaton: Automaton, references: References, test: str, count: int) -> list[Case]:
    return list(islice(_cases(automaton, references, test), count))


def judge_cases(policy: Policy, cases: list[Case], options: SearchOptions) -> pd.DataFrame:
    """A row per case. Minutes lost are the first attempt's, or missing."""
    policy, rows = policy.remembering(), []
    for case, greedy, beam in _searched(policy, cases, options):
        journey, fastest = case.journey, case.fastest
        automaton = policy.rules.automaton.under(journey.disruptions)
        routes = [itinerary for stations in beam if (itinerary := price(automaton, stations))]
        lost = [round(itinerary.minutes - fastest.minutes, 2) for itinerary in routes]
        rows.append(
            {
                "test": case.test,
                "origin": journey.origin,
                "destination": journey.destination,
                "via": journey.via[0] if journey.via else -1,
                "disruptions": json.dumps([[d.kind, d.stations, d.line, d.factor] for d in journey.disruptions]),
                "length": len(fastest.stations),
                "minutes": fastest.minutes,
                "greedy_lost": _minutes_lost(automaton, greedy, fastest),
                "top1_lost": lost[0] if lost else np.nan,
                "best_lost": min(lost, default=np.nan),
                "top1_wrong_turn": wrong_turn(routes[0].stations, [fastest.stations]) if routes else -1,
                "arrived": bool(routes or plan(policy, journey, options).itineraries),
                "route": routes[0].stations if routes else (),
                "fastest_route": fastest.stations,
            }
        )
    return pd.DataFrame(rows)


def _searched(policy: Policy, cases: list[Case], options: SearchOptions) -> Iterator[tuple[Case, Routes, Routes]]:
    """Greedily and then with the beam, a few at a time, so that the second search finds the first one's work."""
    for start in range(0, len(cases), CASES_AT_ONCE):
        journeys = [case.journey for case in cases[start : start + CASES_AT_ONCE]]
        greedy = list(decode(policy, journeys, options.greedy()))
        yield from zip(cases[start:], greedy, decode(policy, journeys, options))


def greedy_share(policy: Policy, cases: list[Case]) -> float | None:
    """How often the greedy route is within a minute of the fastest."""
    beams, automaton = decode(policy, [case.journey for case in cases], SearchOptions(1)), policy.rules.automaton
    lost = [_minutes_lost(automaton.under(c.journey.disruptions), beam, c.fastest) for c, beam in zip(cases, beams)]
    return float(np.mean(np.array(lost) <= 1)) if cases else None


def _cases(automaton: Automaton, references: References, test: str) -> Iterator[Case]:
    """Journeys that have no route left are skipped."""
    random = np.random.default_rng(STRESS_TESTS.index(test))
    return (
        _with_waypoints(automaton, references, random)
        if test == "via"
        else _disrupted(automaton, references, test, random)
    )


def _with_waypoints(automaton: Automaton, references: References, random: np.random.Generator) -> Iterator[Case]:
    """Any other station is as likely, so most waypoints lie far off the way."""
    for origin, destination in references.pairs.tolist():
        via = int(random.choice(np.delete(np.arange(automaton.topology.size), [origin, destination])))
        with contextlib.suppress(JourneyError):
            journey = settle_doubling_back(automaton, Journey(origin, destination, (via,)))
            if fastest := fastest_route(automaton, journey):
                yield Case("via", journey, fastest)


def _disrupted(automaton: Automaton, references: References, test: str, random: np.random.Generator) -> Iterator[Case]:
    for row, pair in enumerate(references.pairs.tolist()):
        journey, fastest = Journey(*pair), price(automaton, references.of(row)[0])
        with contextlib.suppress(JourneyError):  # too tangled for the exact router to give the answer
            for _ in range(3 if test == "three" else 1):
                if fastest:
                    kinds = [KINDS[i] for i in random.permutation(len(KINDS))] if test == "three" else [Kind(test)]
                    drawn = (draw_incident(automaton.topology, Ridden.of(fastest), kind, random) for kind in kinds)
                    incident = next((each for each in drawn if each and each not in journey.disruptions), None)
                    journey = replace(journey, disruptions=(*journey.disruptions, *filter(None, [incident])))
                    fastest = fastest_route(automaton, journey) if incident else None
            if fastest:
                yield Case(test, journey, fastest)


def _minutes_lost(automaton: Automaton, beam: list[tuple[int, ...]], fastest: Itinerary) -> float:
    itinerary = price(automaton, beam[0]) if beam else None
    return round(itinerary.minutes - fastest.minutes, 2) if itinerary else np.nan

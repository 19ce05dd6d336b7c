"""The stress tests: with a journey disrupted or given a waypoint, does the model find the new fastest route?"""

from functools import partial
from itertools import groupby

import numpy as np
import pandas as pd

from tubeulator.cores import in_slices, on_every_core
from tubeulator.models.policy import Policy
from tubeulator.progress import Report, unreported
from tubeulator.routing.automaton import REMEMBERED_CONDITIONS
from tubeulator.routing.pricing import minutes_of
from tubeulator.search.beam import decode, search_many, worth_sharing
from tubeulator.search.floors import decode_until
from tubeulator.search.options import SearchOptions
from tubeulator.search.planner import plan
from tubeulator.training.evaluation.cases import Case
from tubeulator.training.evaluation.judging import Routes, case_row, minutes_lost
from tubeulator.training.evaluation.metrics import STRESS_TESTS

CASES_AT_ONCE = 100
STATES_AT_ONCE = 400_000  # each case holds its own costs while it is searched, which is much on a large network


def judge_cases(policy: Policy, cases: list[Case], options: SearchOptions, report: Report = unreported) -> pd.DataFrame:
    """A row per case. Minutes lost are the first attempt's, or missing."""
    policy, rows = policy.with_mask(options.mask).remembering(), list[dict[str, object]]()
    batches, shared = _batches(policy, cases), worth_sharing(policy, options, len(cases))
    for judged in on_every_core(partial(_judged, policy, options), batches, shared):
        test = cases[len(rows)].test
        report(len(rows) / len(cases), f"Stress test {STRESS_TESTS.index(test) + 1}: {test}")
        rows += judged
    return pd.DataFrame(rows)


def batch_size(policy: Policy) -> int:
    """A model that solves for each destination remembers only a few solutions, and each batch is searched again."""
    most = REMEMBERED_CONDITIONS if policy.decoder.works_by_destination else CASES_AT_ONCE
    return max(1, min(most, STATES_AT_ONCE // len(policy.rules.automaton.states)))


def _batches(policy: Policy, cases: list[Case]) -> list[list[Case]]:
    tests = (list(same) for _, same in groupby(cases, lambda case: case.test))
    return [same[rows] for same in tests for rows in in_slices(len(same), batch_size(policy))]


def _judged(policy: Policy, options: SearchOptions, cases: list[Case]) -> list[dict[str, object]]:
    journeys = [case.journey for case in cases]
    automata = [policy.rules.automaton.under(journey.disruptions) for journey in journeys]

    def holds_fastest(number: int, routes: Routes) -> bool:
        """With part of the mask lifted, a route could beat the exact router's."""
        fastest = cases[number].fastest.minutes
        return policy.rules.is_whole and any(minutes_of(automata[number], route) == fastest for route in routes)

    greedy = list(search_many(policy, journeys, options.greedy()))
    beams = decode_until(policy, journeys, options, holds_fastest, greedy)
    rows = [
        case_row(automaton, case, [each.stations for each in single], beam)
        for automaton, case, single, beam in zip(automata, cases, greedy, beams)
    ]
    return [
        row | {"arrived": bool(row["route"] or plan(policy, journey, options).itineraries)}
        for row, journey in zip(rows, journeys)
    ]


def greedy_share(policy: Policy, cases: list[Case]) -> float | None:
    """How often the greedy route is within a minute of the fastest."""
    within = []
    for some in _batches(policy, cases):
        automata = [policy.rules.automaton.under(case.journey.disruptions) for case in some]
        for automaton, case, beam in zip(automata, some, decode(policy, [c.journey for c in some], SearchOptions(1))):
            within.append(any(lost <= 1 for lost in minutes_lost(automaton, case, beam).values()))
    return float(np.mean(within)) if cases else None

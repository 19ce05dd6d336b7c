"""Teaching London's models a proposal, by the command and the wall clock, and what they then get right."""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import torch

from tubeulator import Proposal, Router, TimetableWarning
from tubeulator.network.topology import Topology
from tubeulator.routing.automaton import Automaton, load_automaton
from tubeulator.routing.bulk import References, all_references
from tubeulator.routing.disruptions import Disruption, Kind, avoidance, closure, combined, delay, suspension
from tubeulator.routing.exact import fastest_route
from tubeulator.routing.incidents import Ridden, draw_incident
from tubeulator.routing.journey import Journey
from tubeulator.routing.pricing import price
from tubeulator.routing.split import Splits
from tubeulator.search.beam import decode
from tubeulator.search.options import SearchOptions
from tubeulator.training.evaluation.cases import Case, stress_cases
from tubeulator.training.evaluation.metrics import DISRUPTION_TESTS, PROPOSAL_GROUPS, proposal_scores
from tubeulator.training.evaluation.scoreboard import UNCHANGED, even_sample, groups_of, judge_first_routes
from tubeulator.training.rerouting import rides_new

RUNS = (
    *(("crossrail-2", "hybrid"), ("crossrail-2", "gru"), ("orbital", "hybrid")),
    *(("bakerloo-lewisham", "hybrid"), ("metropolitan-watford", "gru"), ("dlr-thamesmead", "hybrid")),
    ("ring", "gru"),
)
PAIRS_A_GROUP, OLD_CASES, NEW_CASES, FEWEST_CASES = 2000, 200, 300, 20
LEFT_ALONE = ("The rest, disrupted", "The rest, with three")
ON_WHAT_IS_NEW = ("New: closed", "Suspended", "Shut", "Delayed ×1.5", "Delayed ×3", "Avoided")


def drawn_proposals() -> dict[str, Proposal]:
    """As a user might draw them."""
    stops = "Shepherd's Bush, Fulham Broadway, Clapham North, Camberwell, Canada Water, Mile End, Hackney"
    orbital = (
        Proposal("london", "An orbital")
        .station("Camberwell", 51.474, -0.093)
        .station("Hackney", 51.547, -0.056)
        .line("Orbital", [*stops.split(", "), "Finsbury Park", "Camden Town"])
    )
    ring = (
        Proposal("london", "A ring, and a stop")
        .line("Ring", ["Brixton", "Balham", "Putney Bridge", "Victoria", "Brixton"])
        .station("Shoreditch", 51.5233, -0.075)
        .stop("Central", "Shoreditch", between=("Liverpool Street", "Bethnal Green"))
    )
    return {"orbital": orbital, "ring": ring}


def cases_on_what_is_new(automaton: Automaton, pairs: References) -> dict[str, list[Case]]:
    """Each disrupts a new part of a journey's fastest route. A threefold delay counts those that should leave it."""
    topology, random = automaton.topology, np.random.default_rng(0)
    cases: dict[str, list[Case]] = {test: [] for test in ON_WHAT_IS_NEW}
    for row in np.flatnonzero(rides_new(automaton, pairs.pairs)).tolist():
        usual = price(automaton, pairs.of(row)[0])
        if not (usual and (new := Ridden.of(usual).new_parts(topology)).hops):
            continue
        passed = [station for station in usual.stations[1:-1] if any(station in hop for _, hop in new.hops)]
        drawn = [
            draw_incident(topology, new, Kind(kind), random) for kind in ("closed", "suspended", "shut", "delayed")
        ]
        drawn += [drawn[-1] and delay(drawn[-1].line, 3), avoidance(int(random.choice(passed))) if passed else None]
        for test, incident in zip(cases, drawn):
            journey = Journey(usual.stations[0], usual.stations[-1], disruptions=filter(None, [incident]))
            fastest = fastest_route(automaton, journey) if incident and len(cases[test]) < NEW_CASES else None
            if fastest and incident and (incident.factor != 3 or fastest.stations != usual.stations):
                cases[test].append(Case(test, journey, fastest))
    return cases


def cases_left_alone(automaton: Automaton) -> list[tuple[Case, Case]]:
    """Stress cases of every kind whose fastest minutes the proposal does not change: on its parent, and on it."""
    parent, kept = _parent(automaton.topology.root.network.name), []
    for case in stress_cases(parent.automaton, parent.validation, OLD_CASES, DISRUPTION_TESTS):
        same = [_on(automaton.topology, each) for each in case.journey.disruptions]
        journey = replace(case.journey, disruptions=combined(same))
        if (fastest := fastest_route(automaton, journey)) and fastest.minutes == case.fastest.minutes:
            kept.append((case, case._replace(journey=journey)))
    return kept


@cache
def _parent(name: str) -> Splits:
    return Splits(load_automaton(name))


def _on(topology: Topology, disruption: Disruption) -> Disruption:
    if disruption.kind == Kind.SUSPENDED:
        return suspension(topology, disruption.line, *disruption.stations)
    return closure(topology, *disruption.stations) if disruption.kind == Kind.CLOSED else disruption


def share_right(router: Router, cases: list[Case]) -> float | None:
    assert router.policy
    beams = decode(router.policy, [case.journey for case in cases], SearchOptions(20, first_only=True))
    right = []
    for case, beam in zip(cases, beams):
        first = price(router.automaton.under(case.journey.disruptions), beam[0]) if beam else None
        right.append(bool(first and round(first.minutes - case.fastest.minutes, 2) <= 1))
    return float(np.mean(right)) if len(right) >= FEWEST_CASES else None


def plain_shares(router: Router, pairs: References) -> list[float | None]:
    assert router.policy
    return list(proposal_scores(judge_first_routes(router.policy, pairs, 20)).values())


def disrupted_shares(router: Router, cases: list[Case]) -> list[float | None]:
    """With one disruption, and with three."""
    return [share_right(router, [each for each in cases if (each.test == "three") == three]) for three in (False, True)]


def rows() -> Iterator[tuple[str, ...]]:
    torch.set_num_threads(1)
    warnings.simplefilter("ignore", TimetableWarning)
    headings = "Scheme", "Model", *PROPOSAL_GROUPS.values(), *LEFT_ALONE, *ON_WHAT_IS_NEW, "Seconds"
    yield from (headings, ("---",) * len(headings))
    for scheme, model in RUNS:
        proposal = drawn_proposals().get(scheme) or Proposal.named(scheme)
        untaught, before = Router.load(model, proposal), Router.load(model, proposal.parent)
        automaton, validation = untaught.automaton, Splits(untaught.automaton).validation
        pairs, new = even_sample(automaton, validation, PAIRS_A_GROUP), cases_on_what_is_new(automaton, validation)
        on_parent, old = map(list, zip(*cases_left_alone(automaton)))
        rest = all_references(before.automaton, pairs.pairs[groups_of(automaton, pairs.pairs) == UNCHANGED])
        assert before.policy
        was = judge_first_routes(before.policy, rest, 20)["top1_within_1min"].mean()
        with tempfile.TemporaryDirectory() as home:
            proposal.save(file := Path(home) / "proposal.json")
            flags = f"--init={model}", f"--network={file}", f"--out={home}/taught"
            command, began = [sys.executable, "-m", "tubeulator", "train", *flags], time.perf_counter()
            subprocess.run(command, env=os.environ | {"TUBEULATOR_HOME": home}, capture_output=True, check=True)
            seconds, taught = time.perf_counter() - began, Router(automaton, Path(home) / "taught")
        shares = {
            "without the scheme": [None, was, None, *disrupted_shares(before, on_parent)],
            "untaught": plain_shares(untaught, pairs),
            "taught": [
                *plain_shares(taught, pairs),
                *disrupted_shares(taught, old),
                *(share_right(taught, cases) for cases in new.values()),
            ],
        }
        for state, figures in shares.items():
            cells = [
                proposal.title,
                f"`{model}`, {state}",
                *("" if each is None else f"{each:.1%}" for each in figures),
            ]
            yield *cells, *[""] * (len(headings) - len(cells) - 1), f"{seconds:.0f}" * (state == "taught")

"""The cases of the stress tests: a journey whose fastest route is disrupted, or that gains a waypoint. No torch.

They are the same for every model, so each set is drawn once, and a large one is kept in the user folder.
"""

import contextlib
import gzip
import hashlib
import json
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from cachetools import LRUCache

from tubeulator.cores import WORTH_SHARING, on_every_core
from tubeulator.errors import JourneyError, TubeulatorError
from tubeulator.files.storage import write_atomically
from tubeulator.network.topology import Topology
from tubeulator.paths import user_folder
from tubeulator.progress import Report, unreported
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.bulk import References
from tubeulator.routing.disruptions import Disruptions, Kind, closure, combined, delay, shutting, suspension
from tubeulator.routing.exact import fastest_route, settle_doubling_back
from tubeulator.routing.incidents import Ridden, draw_incident
from tubeulator.routing.journey import Journey
from tubeulator.routing.pricing import Itinerary, Leg, price
from tubeulator.training.evaluation.metrics import DISRUPTION_TESTS, STRESS_PAIRS, STRESS_TESTS

KINDS = [Kind(test) for test in DISRUPTION_TESTS[:-1]]
SLOWEST_FIRST = ("three", "via", "shut", "closed", "suspended", "delayed")  # so that the cores finish together
WORTH_KEEPING = 500  # cases in a test
DRAWING = 1  # raise it whenever the same network would give other cases, so that those kept are drawn again

_recent: LRUCache[str, list["Case"]] = LRUCache(2 * len(STRESS_TESTS))
_recent_lock = Lock()


class Case(NamedTuple):
    test: str
    journey: Journey
    fastest: Itinerary


def stress_cases(
    automaton: Automaton,
    references: References,
    count: int = STRESS_PAIRS,
    tests: Sequence[str] = STRESS_TESTS,
    report: Report = unreported,
) -> list[Case]:
    """Up to `count` for each test."""
    topology, size = automaton.topology, min(count, len(references))
    causes = repr((DRAWING, topology.fingerprint, topology.root.fingerprint, automaton.cost, count)).encode()
    digest = hashlib.sha256(causes + references.pairs.tobytes()).hexdigest()[:20]
    with _recent_lock:
        found = {test: _recent[f"{test}-{digest}"] for test in tests if f"{test}-{digest}" in _recent}

    def cases_of(test: str) -> list[Case]:
        file = user_folder() / "stress-cases" / f"{test}-{digest}.json.gz" if size >= WORTH_KEEPING else None
        if file and (kept := _read(file, test, topology)):
            return kept
        cases = list(islice(_drawn(automaton, references, test), count))
        if file:
            _keep(file, cases)
        return cases

    missing = [test for test in SLOWEST_FIRST if test in tests and test not in found]
    drawn = on_every_core(cases_of, missing, size * len(missing) >= WORTH_SHARING)
    for done, test in enumerate(missing):
        report(done / len(missing), "Drawing the stress tests' disruptions")
        found[test] = next(drawn)
        with _recent_lock:
            _recent[f"{test}-{digest}"] = found[test]
    return [case for test in tests for case in found[test]]


def stored_disruptions(disruptions: Disruptions) -> str:
    """For the `disruptions` column of a checkpoint's stored cases."""
    return json.dumps([[each.kind, each.stations, each.line, each.factor] for each in disruptions])


def case_disruptions(topology: Topology, stored: str) -> Disruptions:
    build = {
        Kind.CLOSED: lambda at, line, factor: closure(topology, *at),
        Kind.SUSPENDED: lambda at, line, factor: suspension(topology, line, *at),
        Kind.SHUT: lambda at, line, factor: shutting(*at),
        Kind.DELAYED: lambda at, line, factor: delay(line, factor),
    }
    return combined(build[kind](*rest) for kind, *rest in json.loads(stored))


def _drawn(automaton: Automaton, references: References, test: str) -> Iterator[Case]:
    """Journeys that have no route left are skipped."""
    random = np.random.default_rng(STRESS_TESTS.index(test))
    if test == "via":
        return _with_waypoints(automaton, references, random)
    return _disrupted(automaton, references, test, random)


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


def _keep(file: Path, cases: list[Case]) -> None:
    rows = [(each.via, each.doubles_back, stored_disruptions(each.disruptions), route) for _, each, route in cases]
    with contextlib.suppress(TubeulatorError):  # they can be drawn again
        write_atomically(file, gzip.compress(json.dumps(rows).encode(), compresslevel=1))


def _read(file: Path, test: str, topology: Topology) -> list[Case]:
    """Empty if the file is missing or damaged."""
    disruptions = cache(partial(case_disruptions, topology))

    def case(via: list[int], doubles_back: bool, stored: str, route: list[Any]) -> Case:
        stations, minutes, changes, legs = route
        legs = tuple(Leg._make(tuple(part) if isinstance(part, list) else part for part in leg) for leg in legs)
        journey = Journey(stations[0], stations[-1], tuple(via), doubles_back, disruptions(stored))
        return Case(test, journey, Itinerary(tuple(stations), minutes, changes, legs))

    try:
        return [case(*row) for row in json.loads(gzip.decompress(file.read_bytes()))]
    except (OSError, EOFError, ValueError, TypeError, zlib.error):
        return []

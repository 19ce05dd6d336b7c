"""The detour test: close a hop of the fastest route. No model ever trains on a closure."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from tubeulator.models.build import Policy
from tubeulator.routing.automaton import Automaton, cost_minutes
from tubeulator.routing.bulk import References
from tubeulator.routing.exact import costed_references
from tubeulator.routing.journey import Journey, closed_hops
from tubeulator.routing.pricing import price
from tubeulator.search.beam import Settings, decode
from tubeulator.search.planner import plan

DETOUR_PAIRS = 1000


def detours(automaton: Automaton, references: References) -> Iterator[tuple[Journey, float]]:
    """Each pair with one random hop closed, and its new fastest time. Pairs that it cuts off are skipped."""
    random = np.random.default_rng(0)
    for row, (origin, destination) in enumerate(references.pairs.tolist()):
        route = references.of(row)[0]
        hop = random.integers(len(route) - 1)
        journey = Journey(origin, destination, closed=closed_hops(automaton.topology, route[hop], route[hop + 1]))
        for cost, _ in costed_references(automaton, journey, count=1):
            yield journey, cost_minutes(cost)


def detour_test(policy: Policy, references: References, width: int) -> dict[str, Any] | None:
    """None where every closure cuts its journey off, as on a network without loops."""
    automaton, outcomes = policy.rules.automaton, []
    cases = list(islice(detours(automaton, references), DETOUR_PAIRS))
    for (journey, fastest), beam in zip(cases, decode(policy, [journey for journey, _ in cases], Settings(width))):
        itineraries = [itinerary for route in beam if (itinerary := price(automaton, route))]
        retried = not itineraries
        if retried:
            itineraries = plan(policy, journey, Settings(width)).itineraries
        near = [round(itinerary.minutes - fastest, 2) <= 1 for itinerary in itineraries]
        outcomes.append((bool(near), any(near[:1]), any(near), retried))
    if not outcomes:
        return None
    names = ("arrived", "top1_within_1min", "any_within_1min", "retried")
    return {"pairs": len(outcomes)} | dict(zip(names, np.mean(outcomes, axis=0).tolist()))

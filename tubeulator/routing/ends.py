"""The journey to make when an end may be any of several stations."""

import math
from collections.abc import Sequence
from itertools import product

from tubeulator.errors import JourneyError
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.disruptions import Disruptions
from tubeulator.routing.exact import costed_references, settle_doubling_back
from tubeulator.routing.journey import Journey


def best_journey(
    automaton: Automaton,
    origins: Sequence[int],
    destinations: Sequence[int],
    via: tuple[int, ...] = (),
    disruptions: Disruptions = (),
) -> Journey:
    """The fastest from any origin to any destination, checked. If all are cut off, the first that makes sense."""
    pairs = list(product(origins, destinations))
    if not via:  # a passenger who is there already needs no walk to the station next door
        pairs = [(origin, destination) for origin, destination in pairs if origin == destination] or pairs
    journeys, problems = [], []
    for ends in pairs:
        journey = Journey(*ends, via, disruptions=disruptions)
        try:
            journey.check(automaton.topology)
        except JourneyError as problem:
            problems.append(problem)
        else:
            journeys.append(settle_doubling_back(automaton, journey))
    if not journeys:
        raise problems[0]
    return journeys[0] if len(journeys) == 1 else min(journeys, key=lambda journey: _cost(automaton, journey))


def _cost(automaton: Automaton, journey: Journey) -> float:
    found = costed_references(automaton, journey, count=1)
    return found[0][0] if found else math.inf

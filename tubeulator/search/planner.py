"""From one journey to priced routes: the beam search as the app and the library use it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

from tubeulator.models.build import Policy
from tubeulator.routing.exact import costed_references
from tubeulator.routing.journey import Journey
from tubeulator.routing.pricing import Itinerary, price
from tubeulator.search.beam import Settings, beam_search
from tubeulator.search.trace import Hypothesis, Trace

# The line model needs the second: with closures, few of its likely line sequences can be ridden.
RETRY_WIDTHS = (20, 200)


@dataclass(frozen=True)
class Plan:
    hypotheses: list[Hypothesis]
    itineraries: list[Itinerary]
    trace: Trace
    retried: bool  # the plain search lost every hypothesis, so dead ends were masked


def plan(policy: Policy, journey: Journey, settings: Settings, prefix: Sequence[int] = ()) -> Plan:
    found = _attempt(policy, journey, settings, prefix)
    if found.hypotheses or not costed_references(policy.rules.automaton, journey, count=1):
        return found
    journeys = [journey, replace(journey, doubles_back=True)] if journey.via and not journey.doubles_back else [journey]
    for retried, width in product(journeys, RETRY_WIDTHS):
        found = _attempt(
            policy, retried, replace(settings, mask_dead_ends=True, width=max(settings.width, width)), prefix
        )
        if found.hypotheses:
            break
    return Plan(found.hypotheses[: settings.width], found.itineraries[: settings.width], found.trace, True)


def _attempt(policy: Policy, journey: Journey, settings: Settings, prefix: Sequence[int]) -> Plan:
    (beam,), trace = beam_search(policy, [journey], settings, [prefix])
    priced = [price(policy.rules.automaton, hypothesis.stations) for hypothesis in beam]
    # Real hops may still be unrideable, where a feed forbids a change or bars boarding.
    kept = [(hypothesis, itinerary) for hypothesis, itinerary in zip(beam, priced) if itinerary]
    return Plan([hypothesis for hypothesis, _ in kept], [itinerary for _, itinerary in kept], trace, False)

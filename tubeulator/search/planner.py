"""From one journey to priced routes: the beam search as the app and the library use it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tubeulator.models.build import Policy
from tubeulator.routing.exact import costed_references
from tubeulator.routing.journey import Journey
from tubeulator.routing.pricing import Itinerary, price
from tubeulator.search.beam import Settings, beam_search
from tubeulator.search.trace import Hypothesis, Trace

RETRY_WIDTH = 20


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
    guarded = replace(settings, mask_dead_ends=True, width=max(settings.width, RETRY_WIDTH))
    found = _attempt(policy, journey, guarded, prefix)
    if not found.hypotheses and journey.via and not journey.doubles_back:
        found = _attempt(policy, replace(journey, doubles_back=True), guarded, prefix)
    return Plan(found.hypotheses[: settings.width], found.itineraries[: settings.width], found.trace, True)


def _attempt(policy: Policy, journey: Journey, settings: Settings, prefix: Sequence[int]) -> Plan:
    (beam,), trace = beam_search(policy, [journey], settings, [prefix])
    priced = [price(policy.rules.automaton, hypothesis.stations) for hypothesis in beam]
    # Real hops may still be unrideable, where a feed forbids a change or bars boarding.
    kept = [(hypothesis, itinerary) for hypothesis, itinerary in zip(beam, priced) if itinerary]
    return Plan([hypothesis for hypothesis, _ in kept], [itinerary for _, itinerary in kept], trace, False)

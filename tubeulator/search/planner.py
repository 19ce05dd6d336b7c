"""From journeys to priced routes: the beam search as the app and the library use it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from tubeulator.models.policy import Policy
from tubeulator.routing.exact import costed_references
from tubeulator.routing.journey import Journey
from tubeulator.routing.pricing import Itinerary, price
from tubeulator.search.beam import beam_search, search_many
from tubeulator.search.options import DIVERSE, SAMPLE, SearchOptions
from tubeulator.search.trace import Dropped, Hypothesis, Trace

# The line model needs the second: with closures, few of its likely line sequences can be ridden.
RETRY_WIDTHS = (20, 200)


@dataclass(frozen=True)
class Plan:
    hypotheses: list[Hypothesis]
    itineraries: list[Itinerary]
    trace: Trace
    retried: bool  # the plain search lost every hypothesis, so dead ends were masked
    first_attempt: Trace | None = None  # that search, if so


def plan(policy: Policy, journey: Journey, options: SearchOptions, prefix: Sequence[int] = ()) -> Plan:
    """The one retry: if every hypothesis dies though a route exists, search again, wider and clear of dead ends."""
    policy = policy.with_mask(options.mask)
    first = attempt(policy, journey, options, prefix)
    if first.hypotheses or not policy.rules.is_whole or not costed_references(policy.rules.automaton, journey, count=1):
        return first
    for wider in _retries(options):
        if (found := attempt(policy, journey, wider, prefix)).hypotheses:
            break
    order = list(range(len(found.hypotheses)))
    if options.strategy != DIVERSE and replace(options, strategy="beam").ranks_by_probability:
        order.sort(key=lambda i: -found.hypotheses[i].score)  # the retry ranked them as if there were no dead ends
    kept = order[: options.width]
    if options.by_minutes:
        kept.sort(key=lambda i: found.itineraries[i].minutes)
    hypotheses, itineraries = [found.hypotheses[i] for i in kept], [found.itineraries[i] for i in kept]
    return Plan(hypotheses, itineraries, found.trace, True, first.trace)


def _retries(options: SearchOptions) -> list[SearchOptions]:
    """The searches to try in turn, after one that lost every hypothesis."""
    # More draws, cut down to the most probable, would no longer be a sample.
    widths = (options.width,) if options.strategy == SAMPLE else RETRY_WIDTHS
    return [
        replace(options, mask_dead_ends=True, by_minutes=False, width=max(options.width, width)) for width in widths
    ]


def attempt(policy: Policy, journey: Journey, options: SearchOptions, prefix: Sequence[int] = ()) -> Plan:
    """One search, with no retry."""
    (beam,), trace = beam_search(policy, [journey], options, [prefix])
    automaton, hypotheses, itineraries = policy.rules.automaton.under(journey.disruptions), [], []
    for hypothesis in beam:
        if itinerary := price(automaton, hypothesis.stations):
            hypotheses.append(hypothesis)
            itineraries.append(itinerary)
        else:
            trace.dropped[hypothesis.nodes[-1]] = Dropped.UNRIDEABLE
    return Plan(hypotheses, itineraries, trace, False)


def first_routes(
    policy: Policy, journeys: Sequence[Journey], options: SearchOptions
) -> Iterator[tuple[Hypothesis, Itinerary] | None]:
    """Each journey's first route that can be ridden, searched in batches and with no retry."""
    # Once a journey's best arrival beats all that is live, it is the first route: the rest need not finish.
    policy = policy.with_mask(options.mask)
    sure = policy.rules.arrivals_are_routes and not any(journey.via for journey in journeys)
    options = replace(options, first_only=sure)
    for journey, beam in zip(journeys, search_many(policy, journeys, options)):
        automaton = policy.rules.automaton.under(journey.disruptions)
        found = ((hypothesis, priced) for hypothesis in beam if (priced := price(automaton, hypothesis.stations)))
        yield next(found, None)

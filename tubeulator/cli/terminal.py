"""Routes as plain lines of text."""

from collections.abc import Iterator, Sequence

import pandas as pd

from tubeulator.library.router import Router
from tubeulator.routing.disruptions import disruption_words
from tubeulator.routing.exact import fastest_route
from tubeulator.routing.journey import Journey
from tubeulator.search.notes import TOOK, WALKING, taken_words, walk_words
from tubeulator.search.route import MODEL_FAILED, Route, Routes
from tubeulator.search.words import RETRIED, blindness_words, slowness_words
from tubeulator.text.wording import counted, percent


def route_lines(router: Router, journey: Journey, routes: list[Route], notes: Sequence[str] = ()) -> Iterator[str]:
    ends = f"{router.topology.name(journey.origin)} to {router.topology.name(journey.destination)}"
    if routes:
        yield ends
        yield from (disruption_words(router.topology, each) for each in journey.disruptions)
    yield from notes
    for rank, route in enumerate(routes, 1):
        chance = "" if route.probability is None else f", probability {percent(route.probability)}"
        chance += f", drawn {counted(route.draws, 'time')}" if route.draws else ""
        yield f"\n{rank:>2}. {route.minutes:.1f} min, {counted(route.changes, 'change')}{chance}"
        yield from (f"    {words}" for words in route.directions())


def route_notes(router: Router, journey: Journey, routes: list[Route], retried: bool) -> list[str]:
    """What a user should know before trusting the first route, or why there is none."""
    if not routes:
        why = Routes.of(routes, router.automaton, journey)
        return [why.message + (" Try another --model, such as exact." if why.reason == MODEL_FAILED else "")]
    if not (fastest := fastest_route(router.automaton, journey)):
        return []
    walk = walk_words(Route(router.topology, fastest, via=journey.via).quicker_walk)
    slow = router.lesson if router.cost else slowness_words(routes[0].minutes, fastest.minutes)
    blind = bool(journey.disruptions) and not router.reads_disruptions
    blindness = blindness_words(router.manifest is None or router.manifest.config.abilities.names_stations)
    return [note for note in (walk, slow, RETRIED if retried else "", blindness if blind else "") if note]


def taken_names(router: Router, typed: Sequence[str], journey: Journey | None = None) -> list[str]:
    """With a `journey`, the names are of its origin, waypoints and destination, and may be places."""
    stations = [journey.origin, *journey.targets] if journey else list(map(router.find, typed))
    return taken_words(router.reader, typed, stations)


def batch_notes(notes: pd.Series) -> Iterator[str]:
    """How many rows have each kind of note, for a user who did not ask for the column."""
    if walks := int(notes.str.contains(f"{WALKING} the whole way", na=False).sum()):
        yield f"Walking the whole way would be quicker for {counted(walks, 'pair')}. --notes says which."
    if taken := int(notes.str.startswith(TOOK, na=False).sum()):
        yield f"Chose the station that a name means for {counted(taken, 'pair')}. --notes says which."


def batch_summary(results: pd.DataFrame) -> str:
    failed = int(results["error"].notna().sum())
    return f"Routed {len(results) - failed:,} of {counted(len(results), 'pair')}." + (
        " See the error column." if failed else ""
    )

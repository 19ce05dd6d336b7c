"""Why a station sequence cannot be ridden."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from tubeulator.errors import JourneyError
from tubeulator.routing.automaton import Automaton, Frontier
from tubeulator.routing.pricing import price


def require_rideable(automaton: Automaton, stations: Sequence[int], whole: bool = True) -> Any:
    """The itinerary, or an error that names the first impossible hop. Unless `whole`, only the hops are checked."""
    name = automaton.topology.name
    frontier: Frontier = ()
    for start, end in pairwise(stations):
        if not (frontier := automaton.follow((start, end), frontier)):
            raise JourneyError(f"{name(start)} to {name(end)} is impossible: {_cause(automaton, start, end)}.")
    if whole and not automaton.best_ending(frontier):
        raise JourneyError(f"Nobody can leave the train at {name(stations[-1])}.")
    return price(automaton, stations) if whole else None


def _cause(automaton: Automaton, start: int, end: int) -> str:
    topology, conditions = automaton.topology, automaton.conditions
    if (hop := topology.hop_index.get((start, end))) is None:
        onward = "; ".join(map(topology.name, topology.neighbours[start])) or "none"
        return f"they are not neighbours. From {topology.name(start)}, the next stops are: {onward}"
    if conditions.closed[hop]:
        return "that section is closed"
    if conditions.avoided[end]:
        return f"{topology.name(end)} is avoided"
    if not conditions.running[:, hop].any():
        return "every line there is suspended"
    if shut := [station for station in (start, end) if conditions.shut[station]]:
        return f"{topology.name(shut[0])} is shut, and no train runs through that way"
    return "no train that can be boarded goes on that way"

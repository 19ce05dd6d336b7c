"""Pricing a station sequence into legs, or saying why it cannot be ridden."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from tubeulator.errors import JourneyError
from tubeulator.routing.automaton import Automaton, Frontier
from tubeulator.routing.costs import cost_changes, cost_minutes


class Leg(NamedTuple):
    line: int
    stations: tuple[int, ...]
    minutes: float
    change_minutes: float  # spent before boarding
    also: tuple[int, ...]  # the other lines that serve every hop
    stays_on: bool = False  # the train of the leg before has become this line


class Itinerary(NamedTuple):
    stations: tuple[int, ...]
    minutes: float
    changes: int
    legs: tuple[Leg, ...]


def total_cost(automaton: Automaton, stations: Sequence[int]) -> int | None:
    """As `price`, without the legs."""
    frontier: Frontier = ((stations[0], 0),)
    total = 0
    for station in stations[1:]:
        if (step := automaton.step(frontier, station)) is None:
            return None
        frontier, total = step.frontier, total + step.cost
    return total + ending[1] if (ending := automaton.best_ending(frontier)) else None


def price(automaton: Automaton, stations: Sequence[int]) -> Itinerary | None:
    """The cheapest way to ride exactly these stations, under the automaton's disruptions. None if there is none."""
    frontier: Frontier = ((stations[0], 0),)
    total, ways = 0, []
    for station in stations[1:]:
        if (step := automaton.step(frontier, station)) is None:
            return None
        frontier, cost, way = step
        total += cost
        ways.append(way)
    if not ways or (ending := automaton.best_ending(frontier)) is None:
        return None

    state, extra = ending
    stations, walk_line = tuple(stations), automaton.topology.walk_line
    legs, leg_end, leg_cost, shared = [], len(stations), 0, -1
    for position in range(len(ways) - 1, -1, -1):
        state, (reached, cost, hop_cost, starts_leg, _) = ways[position][state]
        leg_cost += hop_cost
        shared &= automaton.other_lines(reached)
        if starts_leg or automaton.states[state].line != automaton.states[reached].line:
            on_foot = automaton.states[reached].on_foot
            line = walk_line if on_foot else automaton.states[reached].line
            also = tuple(other for other in range(walk_line) if shared >> other & 1) if shared else ()
            legs.append(
                Leg(
                    line,
                    stations[position:leg_end],
                    cost_minutes(leg_cost),
                    cost_minutes(cost - hop_cost),
                    also,
                    not starts_leg,
                )
            )
            leg_end, leg_cost, shared = position + 1, 0, -1
    return Itinerary(stations, cost_minutes(total + extra), cost_changes(total + extra), tuple(reversed(legs)))


def minutes_of(automaton: Automaton, stations: Sequence[int]) -> float:
    """Infinite if they cannot be ridden."""
    return float("inf") if (cost := total_cost(automaton, stations)) is None else cost_minutes(cost)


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

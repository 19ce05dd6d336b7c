"""Pricing a station sequence into legs, and the line-equivalent ways to ride it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from tubeulator.routing.automaton import Automaton, cost_changes, cost_minutes

# state -> (cost, the previous label, the move that was taken)
Labels = dict[int, tuple[int, Any, Any]]


@dataclass(frozen=True)
class Leg:
    line: int
    stations: tuple[int, ...]
    minutes: float
    change_minutes: float  # spent before boarding
    also: tuple[int, ...]  # the other lines that serve every hop


@dataclass(frozen=True)
class Itinerary:
    stations: tuple[int, ...]
    minutes: float
    changes: int
    legs: tuple[Leg, ...]

    def line_variants(self) -> list[tuple[int, ...]]:
        """Every assignment of lines to legs that describes this same journey."""
        return list(product(*((leg.line, *leg.also) for leg in self.legs)))


def price(automaton: Automaton, stations: Sequence[int]) -> Itinerary | None:
    """The cheapest way to ride exactly these stations, or None if no trains and walks can."""
    return price_all(automaton, [stations])[0]


def price_all(automaton: Automaton, routes: Iterable[Sequence[int]]) -> list[Itinerary | None]:
    """`price` for many routes, reading each shared prefix once."""
    trie: dict[int, tuple[Labels, dict]] = {}
    legs: dict[tuple, Leg] = {}
    itineraries = []
    for stations in routes:
        labels, branches = trie.setdefault(stations[0], ({stations[0]: (0, None, None)}, {}))
        for station in stations[1:]:
            if station not in branches:
                branches[station] = (_advance(automaton, labels, station), {})
            labels, branches = branches[station]
        itineraries.append(_read_back(automaton, tuple(stations), labels, legs))
    return itineraries


def _advance(automaton: Automaton, labels: Labels, station: int) -> Labels:
    reached: Labels = {}
    for state, label in labels.items():
        for move in automaton.moves[state].get(station, ()):
            target, cost = move[0], label[0] + move[1]
            if target not in reached or cost < reached[target][0]:
                reached[target] = (cost, label, move)
    return reached


def _read_back(
    automaton: Automaton, stations: tuple[int, ...], labels: Labels, known: dict[tuple, Leg]
) -> Itinerary | None:
    endings = [label for state, label in labels.items() if automaton.states[state].can_alight]
    if not endings or len(stations) < 2:
        return None
    label = min(endings, key=lambda ending: ending[0])
    total = leg_end_cost = label[0]
    legs, leg_end = [], len(stations)
    for position in range(len(stations) - 2, -1, -1):
        _, label, move = label
        if move.starts_leg:
            state = automaton.states[move.state]
            line = automaton.topology.walk_line if state.on_foot else state.line
            change = move.cost - move.hop_cost
            key = (line, stations[position:leg_end], leg_end_cost - label[0] - change, change)
            if key not in known:
                others = () if state.on_foot else automaton.topology.lines_serving(key[1])
                also = tuple(other for other in others if other != line)
                known[key] = Leg(line, key[1], cost_minutes(key[2]), cost_minutes(change), also)
            legs.append(known[key])
            leg_end, leg_end_cost = position + 1, label[0]
    return Itinerary(stations, cost_minutes(total), cost_changes(total), tuple(reversed(legs)))

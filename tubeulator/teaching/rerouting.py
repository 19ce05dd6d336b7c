"""Routes through disrupted networks, with a target for every option at every step.

Reference routes would cost a search per journey. Here one shortest-path tree serves several journeys, and a
block of them is walked together in numpy, each drawing its next station from its own target.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from tubeulator.models.rules.base import PAD
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.costs import MINUTE
from tubeulator.routing.disruptions import Disruptions
from tubeulator.teaching.near_misses import MINUTES_PER_NAT
from tubeulator.teaching.scenarios import Scenario, Scenarios

SCENARIOS_AT_ONCE = 400
SHUFFLED_ROUTES = 20_000  # so that a batch seldom holds two routes of one scenario
SHARP_MINUTES_PER_NAT = 0.6
NEAR_MISS_SHARE = 0.1


class Rerouted(NamedTuple):
    pair: np.ndarray  # [2]
    disruptions: Disruptions
    tokens: np.ndarray  # [steps]
    targets: np.ndarray  # [steps, neighbour slots]; -1 where the mask bars the neighbour


class Rerouter:
    def __init__(self, automaton: Automaton, pairs: np.ndarray) -> None:
        self.scenarios, self.graph = Scenarios(automaton, pairs), automaton.graph
        self.neighbours = automaton.topology.neighbour_table
        here, onward = automaton.station[automaton.sources], automaton.station[automaton.targets]
        self.edge_slot = (self.neighbours[here] == onward[:, None]).argmax(axis=1)

    def draw(self, count: int, random: np.random.Generator) -> Iterator[Rerouted]:
        scenarios = self.scenarios.draw(random)
        for start in range(0, count, SHUFFLED_ROUTES):
            wanted, routes = min(SHUFFLED_ROUTES, count - start), list[Rerouted]()
            while len(routes) < wanted:
                routes += self.walk(list(islice(scenarios, min(SCENARIOS_AT_ONCE, wanted - len(routes)))), random)
            yield from (routes[i] for i in random.permutation(len(routes))[:wanted])

    def walk(self, scenarios: list[Scenario], random: np.random.Generator) -> list[Rerouted]:
        """A route from each origin. The few that wander into a dead end are left out."""
        graph, states = self.graph, len(self.graph.states)
        minutes = np.array([each.automaton.costs / MINUTE for each in scenarios], np.float32)  # [scenarios, edges]
        to_go = np.array([each.to_go / MINUTE for each in scenarios], np.float32)  # [scenarios, states]
        scenario = np.repeat(np.arange(len(scenarios)), [len(each.origins) for each in scenarios])  # [routes]
        origin = np.concatenate([each.origins for each in scenarios])
        destination = np.array([each.destination for each in scenarios])[scenario]
        at, visited = origin.copy(), origin[:, None] == np.arange(len(self.neighbours))
        tokens, targets = [], []

        # Every way of having ridden each unfinished route so far: its state, and its minutes. All [ways]
        route, state, spent = np.arange(len(origin)), origin, np.zeros(len(origin), np.float32)
        while len(route):
            # Every move out of those states that is running, and leads somewhere new. All [moves]
            degree = graph.first_edge[state + 1] - graph.first_edge[state]
            way = np.repeat(np.arange(len(state)), degree)
            edge = np.arange(len(way)) + (graph.first_edge[state] - (degree.cumsum() - degree))[way]
            route, state, spent = route[way], graph.targets[edge], spent[way] + minutes[scenario[route[way]], edge]
            station, total = graph.station[state], spent + to_go[scenario[route], state]
            possible = np.isfinite(np.where(station == destination[route], total, spent)) & ~visited[route, station]
            route, state, spent, total = (column[possible] for column in (route, state, spent, total))
            slot = self.edge_slot[edge[possible]]

            # Each neighbour is worth the fastest whole journey through it. [routes, slots]
            best = np.full((len(origin), self.neighbours.shape[1]), np.inf, np.float32)
            np.minimum.at(best.reshape(-1), route * best.shape[1] + slot, total)
            going = np.flatnonzero(np.isfinite(best).any(axis=1))
            target = np.full(best.shape, -1, np.float32)
            target[route, slot] = 0
            shares = _shares(best[going])
            target[going] += shares

            chosen = np.full(len(origin), PAD)
            chosen[going] = (shares / random.exponential(size=shares.shape)).argmax(axis=1)
            at[going] = self.neighbours[at[going], chosen[going]]
            visited[going, at[going]] = True
            tokens.append(np.where(chosen == PAD, PAD, at))
            targets.append(target)

            # Keep the cheapest way into each state at the chosen station.
            kept = np.flatnonzero((slot == chosen[route]) & (at[route] != destination[route]))
            kept = kept[np.argsort(spent[kept], kind="stable")]
            kept = kept[np.unique(route[kept] * states + state[kept], return_index=True)[1]]
            route, state, spent = route[kept], state[kept], spent[kept]

        if not tokens:
            return []
        by_route, targets_by_route = np.stack(tokens, axis=1), np.stack(targets, axis=1)
        pairs, lengths = np.column_stack([origin, destination]), (by_route != PAD).sum(axis=1)
        return [
            Rerouted(
                pairs[i],
                scenarios[scenario[i]].automaton.conditions.disruptions,
                by_route[i, : lengths[i]].copy(),
                targets_by_route[i, : lengths[i]].copy(),
            )
            for i in np.flatnonzero(at == destination)
        ]


def _shares(minutes: np.ndarray) -> np.ndarray:
    """Most of a target goes to the fastest options. A little ranks the rest, which fill a beam."""
    lost = minutes - minutes.min(axis=1, keepdims=True)
    sharp, broad = np.exp(-lost / SHARP_MINUTES_PER_NAT), np.exp(-lost / MINUTES_PER_NAT)
    return (1 - NEAR_MISS_SHARE) * sharp / sharp.sum(1, keepdims=True) + NEAR_MISS_SHARE * broad / broad.sum(
        1, keepdims=True
    )

"""Disrupted networks to learn from, and routes through them with a target for every option at every step."""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from tubeulator.models.rules.base import PAD
from tubeulator.routing.automaton import Automaton, on_new_track
from tubeulator.routing.costs import MINUTE
from tubeulator.routing.disruptions import (
    MAX_DELAY,
    Disruption,
    Disruptions,
    Kind,
    avoidance,
    combined,
    delay,
    shutting,
    stoppage,
)
from tubeulator.routing.incidents import Ridden, draw_incident, draw_ride, draw_stretch
from tubeulator.routing.split import ALL_PAIRS_UP_TO
from tubeulator.training.evaluation.scoreboard import gained_minutes
from tubeulator.training.near_misses import MINUTES_PER_NAT

DEPTHS = (0.65, 0.1, 0.18, 0.07)  # the shares of journeys that are disrupted once, twice, ... in turn
KINDS = {Kind.CLOSED: 0.42, Kind.SUSPENDED: 0.35, Kind.SHUT: 0.1, Kind.DELAYED: 0.1, Kind.AVOID: 0.03}
# On a proposal, a share of journeys use what is new and are disrupted there, where no kind is known yet.
NEW_SHARE, NEW_DEPTHS = 0.35, (0.9, 0.1)
NEW_KINDS = {Kind.CLOSED: 0.2, Kind.SUSPENDED: 0.2, Kind.SHUT: 0.2, Kind.DELAYED: 0.25, Kind.AVOID: 0.15}
UNUSUAL_SHARE = 0.25  # forms that the tests lack: a longer closure, another delay, a shut station that it only passes
BYSTANDER_SHARE = 0.1  # of journeys that start with a disruption left over from another
REMEMBERED_INCIDENTS = 700
SLOWED_ORIGINS, OTHER_ORIGINS = 12, 2  # besides the journey's own, which share its shortest-path tree
NEW_TRACK_ORIGINS = 24  # on a proposal, more of the slowed that then ride its track


class Scenario(NamedTuple):
    automaton: Automaton  # under the disruptions
    destination: int
    to_go: np.ndarray  # [states]
    origins: np.ndarray  # each makes a training pair with the destination


class Scenarios:
    def __init__(self, automaton: Automaton, pairs: np.ndarray) -> None:
        self.automaton, self.topology, self.pairs = automaton, automaton.topology, pairs
        origins = defaultdict(list)
        for origin, destination in pairs.tolist():
            origins[destination].append(origin)
        self._origins = {destination: np.array(each) for destination, each in origins.items()}
        recurring = REMEMBERED_INCIDENTS if self.topology.size <= ALL_PAIRS_UP_TO else 0  # on a large network, few do
        self._under = lru_cache(recurring)(automaton.under)
        self._to_go = lru_cache(recurring)(lambda disruptions, end: self._under(disruptions).costs_to(end))
        self._usual_to_go = lru_cache(512)(automaton.costs_to)
        self._riding = pairs[rides_new(automaton, pairs)] if self.topology.parent else pairs[:0]

    def draw(self, random: np.random.Generator) -> Iterator[Scenario]:
        """Without end. The undisrupted network stands in where every disruption cuts every journey off."""
        disruptions: Disruptions = ()
        while True:
            on_new = len(self._riding) > 0 and random.random() < NEW_SHARE
            pairs = self._riding if on_new else self.pairs
            origin, destination = pairs[random.integers(len(pairs))].tolist()
            automaton, to_go = self.automaton, self._usual_to_go(destination)
            bystanders = disruptions[:1] if random.random() < BYSTANDER_SHARE else ()
            depths = NEW_DEPTHS if on_new else DEPTHS
            for _ in range(1 + random.choice(len(depths), p=depths)):
                incident = self._incident(_fastest(automaton, origin, destination, to_go), on_new, random)
                every = [*bystanders, *automaton.conditions.disruptions, *filter(None, [incident])]
                disruptions = combined({d.line if d.kind == Kind.DELAYED else d: d for d in every}.values())
                disrupted = self._under(disruptions)
                longer = self._to_go(disruptions, destination)
                origins = self._choose_origins(disrupted, origin, destination, to_go, longer, random)
                yield Scenario(disrupted, destination, longer, origins)
                if math.isfinite(longer[origin]):
                    automaton, to_go = disrupted, longer

    def _incident(self, route: Ridden, on_new: bool, random: np.random.Generator) -> Disruption | None:
        topology, shares = self.topology, KINDS
        inner = [hop[0] for _, hop in route.hops[1:]]
        if on_new and (new := route.new_parts(topology)).hops:
            route, shares = new, NEW_KINDS
        kind = list(shares)[random.choice(len(shares), p=list(shares.values()))]
        unusual = random.random() < UNUSUAL_SHARE or (shares is NEW_KINDS and kind == Kind.DELAYED)
        if kind == Kind.AVOID or (kind == Kind.SHUT and (unusual or not route.changes)):
            passed = [station for station in inner if any(station in hop for _, hop in route.hops)]
            return (
                (avoidance if kind == Kind.AVOID else shutting)(passed[random.integers(len(passed))])
                if passed
                else None
            )
        if unusual and kind != Kind.SUSPENDED and (ride := draw_ride(topology, route, random)):
            if kind == Kind.DELAYED:
                return delay(ride[0], round(MAX_DELAY ** random.random(), 1))
            return stoppage(topology, *ride, draw_stretch(topology, *ride, random))
        return draw_incident(topology, route, kind, random)

    def _choose_origins(
        self,
        disrupted: Automaton,
        origin: int,
        destination: int,
        before: np.ndarray,
        after: np.ndarray,
        random: np.random.Generator,
    ) -> np.ndarray:
        """Mostly those that the newest disruption slows. The others teach when to ignore it."""
        origins = random.permutation(self._origins[destination])
        origins = origins[np.isfinite(after[origins]) & ~disrupted.conditions.avoided[origins]]
        own, slowed = origins == origin, after[origins] > before[origins]
        others = origins[~slowed & ~own][:OTHER_ORIGINS]
        chosen = np.concatenate([origins[own], origins[slowed & ~own][:SLOWED_ORIGINS], others])
        if self.topology.own_track and slowed.sum() > SLOWED_ORIGINS:
            endings = disrupted.endings_at(np.array([destination]))
            without = disrupted.costs_to_go(endings, ~on_new_track(self.automaton))[0]
            riding = origins[slowed & (without[origins] > after[origins])]
            return np.union1d(chosen, riding[:NEW_TRACK_ORIGINS])
        return chosen


def rides_new(automaton: Automaton, pairs: np.ndarray) -> np.ndarray:
    """[pairs]: whether a proposal has made each one's fastest route, or changed its minutes."""
    return ~(gained_minutes(automaton, pairs) == 0)


def _fastest(automaton: Automaton, origin: int, destination: int, to_go: np.ndarray) -> Ridden:
    """Downhill through `to_go`, which is many times quicker than searching and pricing the route."""
    graph, path, changes = automaton.graph, [origin], []
    while graph.station[path[-1]] != destination and len(path) <= automaton.topology.size:
        edges = slice(*graph.first_edge[path[-1] : path[-1] + 2].tolist())
        onward = graph.targets[edges]
        totals = automaton.costs[edges] + to_go[onward]
        totals[graph.turns_back[edges]] = np.inf
        path.append(onward.item(totals.argmin()))
    hops = []
    for before, after in pairwise(graph.states[state] for state in path):
        hops.append((automaton.topology.walk_line if after.on_foot else after.line, (before.station, after.station)))
        if len(hops) > 1 and (before.onward < 0 or graph.states[before.onward] != after):
            changes.append(before.station)
    return Ridden(hops, changes)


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

"""Route choice one station at a time, for a search.

A station sequence may be ridden in several ways. Each is a *reading*: a node of the graph of moves, with the log of its
weight so far. The share that goes on to a station is that of the weight of all the routes that lead on through it.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tubeulator.network.schema import DEFAULT_CHANGE_MINUTES
from tubeulator.passengers.choice import RouteChoice
from tubeulator.passengers.logit import Logit
from tubeulator.routing.automaton import Frontier
from tubeulator.routing.costs import MINUTE
from tubeulator.routing.disruptions import Disruptions
from tubeulator.routing.journey import Journey
from tubeulator.routing.move_graph import ranges


class Readings(NamedTuple):
    row: np.ndarray
    node: np.ndarray
    log_weight: np.ndarray

    def take(self, which: np.ndarray) -> "Readings":
        return Readings(self.row[which], self.node[which], self.log_weight[which])


class Follower:
    """Follows rows of hypotheses, each on one of `journeys`. The graphs of their disruptions lie end to end."""

    def __init__(self, choice: RouteChoice, journeys: Sequence[Journey]) -> None:
        self.journeys = journeys
        self.sensitivity = choice.sensitivity
        minds = choice.preferences
        self.turning_back = -self.sensitivity * (minds.change_minutes + minds.change_factor * DEFAULT_CHANGE_MINUTES)
        self.stations = choice.automaton.topology.size
        alike: dict[Disruptions, list[int]] = defaultdict(list)
        for number, journey in enumerate(journeys):
            alike[journey.disruptions].append(number)
        logits = [choice.logit(disruptions) for disruptions in alike]
        graphs = [logit.graph for logit in logits]
        first_nodes = np.cumsum([0, *(graph.size for graph in graphs)])
        self.degree = np.concatenate([np.diff(graph.first_edge) for graph in graphs])
        self.first_edge = np.cumsum(self.degree) - self.degree
        self.target = np.concatenate([graph.target + first for graph, first in zip(graphs, first_nodes)])
        self.station = np.concatenate([graph.station for graph in graphs])
        self.log_weights = np.concatenate([logit.log_weights for logit in logits])

        self.first_node = np.empty(len(journeys), int)
        self.log_to_go: dict[int, Sequence[np.ndarray]] = {}  # by journey, then stage: [its own graph's nodes]
        for logit, first, numbers in zip(logits, first_nodes, alike.values()):
            self.first_node[numbers] = first
            direct = _log_to_go(logit, {journeys[i].destination for i in numbers if not journeys[i].via})
            for i in numbers:
                journey = journeys[i]
                self.log_to_go[i] = self._by_stage(logit, journey) if journey.via else [direct[journey.destination]]

    def start(self, stage: int, journey: np.ndarray, at: np.ndarray, frontiers: np.ndarray | None) -> None:
        """A row for each entry of `journey`. After a waypoint, `frontiers` has the trains that each may be on."""
        distinct = {id(each[stage]): each[stage] for each in self.log_to_go.values()}
        offsets = dict(zip(distinct, np.cumsum([0, *map(len, distinct.values())]).tolist()))
        self.to_go = np.concatenate(list(distinct.values()))
        starts = [offsets[id(self.log_to_go[i][stage])] for i in range(len(self.journeys))]
        self.to_go_offset = np.array(starts) - self.first_node
        self.readings = Readings(np.arange(len(at)), self.first_node[journey] + at, np.zeros(len(at)))
        if stage and frontiers is not None:
            aboard = [self._aboard(row, i, at.item(row), frontiers[row]) for row, i in enumerate(journey.tolist())]
            self.readings = Readings(*map(np.concatenate, zip(*aboard)))

    def keep(self, parent: np.ndarray) -> None:
        """The new rows continue these."""
        first = self.readings.row.searchsorted(parent)
        row, which = ranges(first, self.readings.row.searchsorted(parent, "right") - first)
        self.readings = self.readings.take(which)._replace(row=row)

    def go(self, journey: np.ndarray, station: np.ndarray) -> None:
        """Move each row to its station. One that no train takes there, as after a jump, sets off afresh."""
        moved = self._moves(self.readings)
        moved = moved.take(self.station[moved.node] == station[moved.row])
        lost = np.flatnonzero(np.bincount(moved.row, minlength=len(station)) == 0)
        afresh = Readings(lost, self.first_node[journey[lost]] + station[lost], np.zeros(len(lost)))
        row, node, log_weight = map(np.concatenate, zip(moved, afresh))
        keys, totals = _log_sums(row * len(self.station) + node, log_weight)
        self.readings = Readings(*np.divmod(keys, len(self.station)), totals)

    def log_shares(self, journey: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each way on from `rows` that leads to the target: its place in `rows`, its station and its log share."""
        place = np.full(len(journey), -1)
        place[rows] = np.arange(len(rows))
        moved = self._moves(self.readings.take(place[self.readings.row] >= 0))
        scores = moved.log_weight + self.to_go[self.to_go_offset[journey[moved.row]] + moved.node]
        keys = place[moved.row] * self.stations + self.station[moved.node]
        keys, scores = _log_sums(keys[scores > -np.inf], scores[scores > -np.inf])
        place, station = np.divmod(keys, self.stations)
        places, totals = _log_sums(place, scores)
        return place, station, scores - totals[places.searchsorted(place)]

    def _moves(self, readings: Readings) -> Readings:
        reading, edge = ranges(self.first_edge[readings.node], self.degree[readings.node])
        return Readings(readings.row[reading], self.target[edge], readings.log_weight[reading] + self.log_weights[edge])

    def _aboard(self, row: int, journey: int, at: int, frontier: Frontier) -> Readings:
        ways = {state: -self.sensitivity * extra / MINUTE for state, extra in frontier}
        if self.journeys[journey].doubles_back or not ways:  # no move turns straight back, but a start may go any way
            ways[at] = self.turning_back
        return Readings(np.full(len(ways), row), self.first_node[journey] + list(ways), np.array(list(ways.values())))

    def _by_stage(self, logit: Logit, journey: Journey) -> list[np.ndarray]:
        """From the last stage back, so that the way to a waypoint takes account of the way on from it."""
        graph = logit.graph
        stops = [journey.origin, *journey.targets]
        arrives = np.arange(graph.size) >= len(graph.places)
        later = np.where(graph.endings[[journey.destination]].toarray()[0], 0, -np.inf)
        stages = []
        for start, target in reversed(list(zip(stops, journey.targets))):
            barred = [start] if journey.doubles_back else [stop for stop in stops if stop != target]
            barred_node = np.isin(graph.station, barred) & arrives
            usable = ~barred_node[graph.target] & (graph.station[graph.source] != target)
            endings = np.where(arrives & (graph.station == target), later, -np.inf)
            to_go = Logit(graph, np.where(usable, logit.log_weights, -np.inf)).log_to_go(endings)
            stages.append(np.where(barred_node, -np.inf, to_go))
            later = np.logaddexp(to_go, to_go[start] + self.turning_back) if journey.doubles_back else to_go
        return stages[::-1]


def _log_to_go(logit: Logit, destinations: set[int]) -> dict[int, np.ndarray]:
    """[nodes] for each. A journey ends on first reaching its destination."""
    graph = logit.graph
    found: dict[int, np.ndarray] = {}
    for solution in logit.solutions(np.array(sorted(destinations), int)):
        with np.errstate(divide="ignore"):
            log_to_go = np.log(solution.to_go.T) - solution.logit.scale
        log_to_go[graph.station == solution.destinations[:, None]] = -np.inf
        log_to_go[graph.endings[solution.destinations].nonzero()] = 0
        found |= dict(zip(solution.destinations.tolist(), log_to_go))
    return found


def _log_sums(keys: np.ndarray, logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys in order, and the log of the sum for each."""
    order = keys.argsort(kind="stable")
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    return keys[order[starts]], np.logaddexp.reduceat(logs[order], starts)

"""The navigator: a message-passing network with no weight tied to a station or a line.

Nodes are the automaton's states, and edges its moves. From the destination a wave spreads backwards: each move sends
a message computed from the node that it leads to, and a node keeps the elementwise minimum of what it receives. That
loop and that minimum are Bellman–Ford's, and are built in. What the weights learn is to add a move's minutes.
"""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from tubeulator.models.config import ModelConfig
from tubeulator.models.rules.base import Progress, Rules
from tubeulator.models.rules.stations import StationRules
from tubeulator.models.scoring import Memory, Scorer, Scores, Searchable
from tubeulator.models.wave_graph import UNIT, WaveGraph, WaveRecord
from tubeulator.routing.automaton import REMEMBERED_STEPS, Automaton, Frontier
from tubeulator.routing.costs import MINUTE
from tubeulator.routing.disruptions import Kind, stations_of
from tubeulator.routing.guards import FEW_GUARDS, NO_NODE
from tubeulator.routing.journey import Journey

MINUTES_PER_NAT = 0.5  # in search. Flatter, a route with many even forks would rank below a slower one with none
SETTLED = 1e-3  # of UNIT: a node whose read-out gains less than this says nothing new
MOST_NODES = 150_000  # each guard may double the graph; past this, no more than a few are set
UNREACHED, UNRELATED = -2000.0, -3000.0  # logits of a move that the wave has not reached, and of no move at all
REMEMBERED_WAVES = 100
GUARDS = "guards"


class MessageFunction(nn.Module):
    """All of the weights."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.node = nn.Linear(width, width, bias=False)
        self.edge = nn.Linear(2, width, bias=False)  # minutes on the hop, and minutes of change
        self.mix = nn.Linear(width, width, bias=False)
        self.read = nn.Linear(width, 1, bias=False)  # a message as minutes to go, over UNIT

    def forward(self, ahead: Tensor, features: Tensor) -> Tensor:
        """[moves, width], from the nodes that the moves lead to and from the moves' own features.

        Never negative: the minimum of a negative copy of the cost would follow the slowest way, and never settle.
        """
        return torch.relu(self.mix(torch.relu(self.node(ahead) + self.edge(features))))


@dataclass(frozen=True, eq=False)
class Weights:
    """The MessageFunction's, transposed, for numpy: a wave is many small steps, on which torch is slow."""

    node: np.ndarray
    edge: np.ndarray
    mix: np.ndarray
    read: np.ndarray

    @classmethod
    def of(cls, memory: Memory) -> "Weights":
        return cls(*(memory[name].numpy() for name in ("node", "edge", "mix", "read")))

    def minutes_to_go(self, ahead: np.ndarray, features: np.ndarray) -> np.ndarray:
        return UNIT * (_relu(_relu(ahead @ self.node + features @ self.edge) @ self.mix) @ self.read)[:, 0]


# All that a hypothesis's options depend on, but for which of them it has visited:
# its stage, the guarded stations that it has passed (as bits), its station and its frontier.
_Place = tuple[int, int, int, Frontier]


class Wave(NamedTuple):
    graph: WaveGraph
    nodes: np.ndarray  # [nodes, width]
    reached: np.ndarray  # [nodes]: the round in which each first received anything, or -1
    rounds: int  # that brought news
    minutes_onward: dict[_Place, np.ndarray]  # by way of each neighbour, filled in as a search asks


class Navigator(Searchable):
    """It keeps no state along a route. Where it stands is the frontier that the rules carry."""

    works_by_destination = True
    steady_weights: Weights | None = None  # these three are set only by `remembering`
    recent_waves: Callable[..., Wave] | None = None
    recent_moves: Callable[..., np.ndarray] | None = None

    def __init__(self, config: ModelConfig, rules: Rules) -> None:
        super().__init__()
        self.message_function, self.automaton = MessageFunction(config.width), rules.automaton

    def project_stations(self, stations: Tensor) -> Memory:
        """There is no encoder, so all that it remembers is its weights."""
        weights = self.message_function.named_parameters()
        return {name.removesuffix(".weight"): w.T.contiguous() for name, w in weights}

    def scorer(self, memory: Memory, journeys: Sequence[Journey], device: torch.device, rounds: int | None) -> Scorer:
        return _WaveScorer(self, memory, journeys, rounds)

    def remembering(self, memory: Memory) -> "Navigator":
        twin = copy.copy(self)
        twin.steady_weights, twin.recent_waves = Weights.of(memory), lru_cache(REMEMBERED_WAVES)(_wave)
        twin.recent_moves = lru_cache(REMEMBERED_STEPS)(_moves_from)
        return twin

    def parts(self) -> list[str]:
        return [GUARDS]


def train_following_rules(config: ModelConfig, automaton: Automaton) -> Rules:
    """It scores the trains that a passenger may be on, and not only the station."""
    return StationRules(automaton, follows_trains=True, looks_ahead=config.looks_ahead)


def spread(weights: Weights, graph: WaveGraph, rounds: int | None) -> Wave:
    """Only nodes with news send, so a round costs no more than the wave's front.

    This is the learned shortest-path search, so it cannot share the exact router's.
    """
    moves, senders = graph.moves, graph.ends()
    first, from_edges = moves.target.searchsorted(np.arange(graph.size + 1)), moves.features @ weights.edge
    nodes, reached = np.full((graph.size, len(weights.node)), np.inf, np.float32), np.full(graph.size, -1)
    last_sent = np.full(graph.size, np.inf, np.float32)  # each node's read-out when it last sent
    nodes[senders], reached[senders], done = 0, 0, 0
    scratch, ones = np.empty(graph.size, int), np.ones(nodes.shape[1], np.float32)
    cells = np.arange(0).reshape(0, len(ones))  # each row's places in a flat array
    # No stage has more hops than there are stations, which also stops weights that would never settle.
    enough = graph.automaton.topology.size * len(graph.targets)
    for number in range(1, 1 + (enough if rounds is None else min(rounds, enough))):
        degree = first[senders + 1] - first[senders]
        if not (count := degree.sum()):
            break
        sent = np.arange(count) + np.repeat(first[senders] - degree.cumsum() + degree, degree)  # [messages]
        hidden = from_edges.take(sent, axis=0)  # `take` copies rows several times faster than indexing does
        hidden += np.repeat(nodes.take(senders, axis=0) @ weights.node, degree, axis=0)
        messages = _relu(_relu(hidden) @ weights.mix)

        receivers, receiver = _distinct(moves.source[sent], scratch)
        received = nodes.take(receivers, axis=0)
        if received.size > cells.size:
            cells = np.arange(2 * received.size).reshape(-1, len(ones))
        # Flat, because numpy's fast path for `at` takes only one dimension.
        np.minimum.at(received.ravel(), cells.take(receiver, axis=0).ravel(), messages.ravel())
        estimate = (received @ weights.read)[:, 0]
        news = (estimate < last_sent[receivers] - SETTLED) & (received @ ones < 1e6)  # untrained weights may diverge
        senders = receivers[news]
        nodes[senders], last_sent[senders] = received.compress(news, axis=0), estimate[news]
        reached[senders[reached[senders] < 0]], done = number, number if len(senders) else done
    return Wave(graph, nodes, reached, done, {})


def _distinct(nodes: np.ndarray, scratch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`np.unique` with its inverse, but in any order, since sorting took an eighth of a wave."""
    positions = np.arange(len(nodes))
    scratch[nodes] = positions
    distinct = nodes[scratch[nodes] == positions]
    scratch[distinct] = positions[: len(distinct)]
    return distinct, scratch[nodes]


def descent(weights: Weights, wave: Wave, origin: int) -> list[int]:
    """The nodes passed by always taking the move that the wave likes best."""
    moves, path = wave.graph.moves.where(wave.reached[wave.graph.moves.target] >= 0), [origin]
    while len(options := np.flatnonzero(moves.source == path[-1])) and path.count(path[-1]) == 1:
        minutes = weights.minutes_to_go(wave.nodes[moves.target[options]], moves.features[options])
        path.append(moves.target.item(options[minutes.argmin()]))
    return path


class _WaveScorer(Scorer):
    def __init__(self, navigator: Navigator, memory: Memory, journeys: Sequence[Journey], rounds: int | None) -> None:
        self.automaton = navigator.automaton
        self.weights = navigator.steady_weights or Weights.of(memory)
        self.rounds = rounds
        self.may_guard = GUARDS not in navigator.switched_off
        self._spread = navigator.recent_waves or cache(_wave)
        self._moves_from = navigator.recent_moves or _moves_from
        self._waves = [self._wave_for(journey) for journey in journeys]
        self._bits = np.array([wave.graph.bits for wave in self._waves])  # [journeys, stations]
        self._guarded = bool(self._bits.any())

    def start(self, stage: int, progress: Progress) -> None:
        self.stage = stage

    def score(self, progress: Progress, rows: np.ndarray, inspect: bool) -> Scores:
        """A station is worth its best move from any train that the passenger may be on."""
        progress, topology = progress.take(rows), self.automaton.topology
        assert progress.frontier is not None
        waves = [self._waves[journey] for journey in progress.stage.tolist()]
        behind = np.einsum("rs,rs->r", progress.seen, self._bits[progress.stage]) if self._guarded else 0 * progress.at
        places = [
            (self.stage, passed, station, frontier or ((station, 0),))  # it is empty after a jump
            for passed, station, frontier in zip(behind.tolist(), progress.at.tolist(), progress.frontier)
        ]
        onward = [wave.minutes_onward.get(place) for wave, place in zip(waves, places)]
        new = [row for row, known in enumerate(onward) if known is None]
        self._weigh_new_places([waves[row] for row in new], [places[row] for row in new])
        for row in new:
            onward[row] = waves[row].minutes_onward[places[row]]

        neighbours = topology.neighbour_table[progress.at]
        minutes = np.array(onward)
        minutes[np.take_along_axis(progress.seen, neighbours, axis=1)] = np.inf
        with np.errstate(invalid="ignore"):  # a row that the wave has not reached has no least
            scores = np.maximum((minutes.min(axis=1, keepdims=True) - minutes) / MINUTES_PER_NAT, UNREACHED / 2)
        logits = np.full((len(rows), topology.size), UNRELATED, np.float32)
        row, slot = (neighbours >= 0).nonzero()
        logits[row, neighbours[row, slot]] = np.where(np.isfinite(minutes), scores, UNREACHED)[row, slot]
        states = torch.from_numpy(np.array(list(map(_standing, waves, places)))) if inspect else None
        return Scores(torch.from_numpy(logits), states=states)

    def waves(self) -> list[WaveRecord]:
        stations = self.automaton.topology.size
        return [
            WaveRecord(wave.reached[wave.graph.node(stage) :][:stations], wave.rounds)
            for wave in self._waves
            for stage in range(len(wave.graph.targets))
        ]

    def _weigh_new_places(self, waves: list[Wave], places: list[_Place]) -> None:
        """Hypotheses keep meeting the same few places, so each is weighed once for a wave."""
        topology, new = self.automaton.topology, dict[int, tuple[Wave, dict[_Place, None]]]()
        for wave, place in zip(waves, places):
            new.setdefault(id(wave), (wave, {}))[1][place] = None
        for wave, unweighed in new.values():
            tables = [self._moves_from(wave.graph.automaton, station, frontier) for *_, station, frontier in unweighed]
            table, place_of = np.concatenate(tables), np.repeat(np.arange(len(tables)), list(map(len, tables)))
            behind = np.array([place[1] for place in unweighed])
            ahead = wave.graph.node_after(self.stage, behind[place_of], table[:, 1])
            known = (ahead != NO_NODE) & (wave.reached[ahead] >= 0)
            minutes = self.weights.minutes_to_go(wave.nodes.take(ahead[known], 0), table[known, 2:] / (MINUTE * UNIT))
            least = np.full((len(unweighed), topology.neighbour_table.shape[1]), np.inf)
            np.minimum.at(least, (place_of[known], table[known, 0]), minutes)
            wave.minutes_onward.update(zip(unweighed, least))

    def _wave_for(self, journey: Journey) -> Wave:
        """Where its own best way would pass a station twice, it guards that station and thinks again."""
        shut = sorted(stations_of(journey.disruptions, Kind.SHUT))
        guards = tuple(shut) if self.may_guard and len(shut) <= FEW_GUARDS and not journey.via else ()
        shared = journey if journey.via else replace(journey, origin=journey.destination)  # from anywhere
        wave = self._spread(self.weights, self.automaton, shared, guards, self.rounds)
        while self.may_guard and (journey.via or len(shut) > len(guards)):
            graph = wave.graph
            repeated = graph.first_repeat(descent(self.weights, wave, journey.origin))
            full = len(graph.guards) >= FEW_GUARDS and 2 * graph.size > MOST_NODES
            if full or repeated is None or repeated in graph.guards:
                break
            wave = self._spread(self.weights, self.automaton, shared, (*graph.guards, repeated), self.rounds)
        return wave


def _wave(
    weights: Weights, automaton: Automaton, journey: Journey, guards: tuple[int, ...], rounds: int | None
) -> Wave:
    return spread(weights, WaveGraph(automaton.under(journey.disruptions), journey, guards), rounds)


def _moves_from(automaton: Automaton, station: int, frontier: Frontier) -> np.ndarray:
    """[moves, 4]: the neighbour's slot, the state entered, the cost of the hop, and the cost of changing.

    What it has cost to be on this train, and not on the quickest so far, counts as changing.
    """
    moves: list[int] = []
    for slot, onward in enumerate(automaton.topology.neighbours[station]):
        if step := automaton.step(frontier, onward):
            for state, extra in step.frontier:
                hop_cost = step.ways[state][1].hop_cost
                moves += slot, state, hop_cost, step.cost + extra - hop_cost
    return np.array(moves, dtype=np.int64).reshape(-1, 4)


def _standing(wave: Wave, place: _Place) -> np.ndarray:
    stage, behind, _, frontier = place
    node = wave.graph.node(stage, behind, min(frontier, key=itemgetter(1))[0])
    return wave.nodes[node] if node != NO_NODE and wave.reached[node] >= 0 else np.zeros_like(wave.nodes[node])


def _relu(values: np.ndarray) -> np.ndarray:
    """In place."""
    return np.maximum(values, 0, out=values)

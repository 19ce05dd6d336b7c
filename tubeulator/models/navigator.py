"""The navigator: a message-passing network with no weight tied to a station or a line.

Nodes are the automaton's states, and edges its moves. From the destination a wave spreads backwards: each move sends
a message computed from the node that it leads to, and a node keeps the elementwise minimum of what it hears. That
loop and that minimum are Bellman–Ford's, and are built in. What the weights learn is to add a move's minutes.
"""

from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from tubeulator.models.config import ModelConfig
from tubeulator.models.rules.base import Progress
from tubeulator.models.scoring import Memory, Scorer, Scores, Searchable
from tubeulator.models.wave_graph import NO_NODE, UNIT, WaveGraph
from tubeulator.models.waves import WaveRecord
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.costs import MINUTE
from tubeulator.routing.journey import Journey

MINUTES_PER_NAT = 0.5  # in search. Flatter, a route with many even forks would rank below a slower one with none
SETTLED = 1e-3  # of UNIT: a node whose read-out gains less than this says nothing new
FEW_GUARDS = 3  # so many shut stations are all guarded from the start
MOST_NODES = 150_000  # each guard doubles the graph; past this, no more than a few are set
UNREACHED, UNRELATED = -2000.0, -3000.0  # logits of a move that the wave has not reached, and of no move at all
GUARDS = "guards"


class Messenger(nn.Module):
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


class Weights(NamedTuple):
    """The Messenger's, transposed, for numpy: a wave is many small steps, on which torch is slow."""

    node: np.ndarray
    edge: np.ndarray
    mix: np.ndarray
    read: np.ndarray

    def minutes_to_go(self, ahead: np.ndarray, features: np.ndarray) -> np.ndarray:
        return UNIT * (_relu(_relu(ahead @ self.node + features @ self.edge) @ self.mix) @ self.read)[:, 0]


class Wave(NamedTuple):
    graph: WaveGraph
    nodes: np.ndarray  # [nodes, width]
    reached: np.ndarray  # [nodes]: the round in which each first heard anything, or -1
    rounds: int  # that brought news


class Navigator(Searchable):
    """It keeps no state along a route. Where it stands is the frontier that the rules carry."""

    works_by_destination = True

    def __init__(self, config: ModelConfig, automaton: Automaton) -> None:
        super().__init__()
        self.messenger, self.automaton = Messenger(config.width), automaton

    def project_stations(self, stations: Tensor) -> Memory:
        """There is no encoder, so all that it remembers is its weights."""
        weights = self.messenger.named_parameters()
        return {name.removesuffix(".weight"): w.T.contiguous() for name, w in weights} | {GUARDS: torch.tensor(True)}

    def scorer(self, memory: Memory, journeys: Sequence[Journey], device: torch.device) -> Scorer:
        return _WaveScorer(self.automaton, memory, journeys)

    def parts(self) -> list[str]:
        return [GUARDS]

    def without(self, memory: Memory, part: str) -> Memory:
        return memory | {GUARDS: torch.tensor(False)}


def spread(weights: Weights, graph: WaveGraph, rounds: int | None) -> Wave:
    """Only nodes with news send, so a round costs no more than the wave's front."""
    moves, senders = graph.moves, graph.ends()
    first, from_edges = moves.target.searchsorted(np.arange(graph.size + 1)), moves.features @ weights.edge
    nodes, reached = np.full((graph.size, len(weights.node)), np.inf, np.float32), np.full(graph.size, -1)
    said = np.full(graph.size, np.inf, np.float32)  # each node's read-out when it last sent
    nodes[senders], reached[senders], done = 0, 0, 0
    # No stage has more hops than there are stations, which also stops weights that would never settle.
    enough = graph.automaton.topology.size * len(graph.targets)
    for number in range(1, 1 + (enough if rounds is None else min(rounds, enough))):
        degree = first[senders + 1] - first[senders]
        if not (count := degree.sum()):
            break
        sent = np.arange(count) + np.repeat(first[senders] - degree.cumsum() + degree, degree)  # [messages]
        from_nodes = np.repeat(nodes[senders] @ weights.node, degree, axis=0)
        messages = _relu(_relu(from_nodes + from_edges[sent]) @ weights.mix)

        order = moves.source[sent].argsort()
        sources = moves.source[sent[order]]
        starts = np.flatnonzero(np.diff(sources, prepend=-1))
        hearers = sources[starts]
        heard = np.minimum(nodes[hearers], np.minimum.reduceat(messages[order], starts))
        estimate = (heard @ weights.read)[:, 0]
        news = (estimate < said[hearers] - SETTLED) & (np.abs(heard).max(axis=1) < 1e6)
        senders = hearers[news]
        nodes[senders], said[senders] = heard[news], estimate[news]
        reached[senders[reached[senders] < 0]], done = number, number if len(senders) else done
    return Wave(graph, nodes, reached, done)


def descent(weights: Weights, wave: Wave, origin: int) -> list[int]:
    """The nodes passed by always taking the move that the wave likes best."""
    moves, path = wave.graph.moves.take(wave.reached[wave.graph.moves.target] >= 0), [origin]
    while len(options := np.flatnonzero(moves.source == path[-1])) and path.count(path[-1]) == 1:
        minutes = weights.minutes_to_go(wave.nodes[moves.target[options]], moves.features[options])
        path.append(moves.target.item(options[minutes.argmin()]))
    return path


class _WaveScorer(Scorer):
    def __init__(self, automaton: Automaton, memory: Memory, journeys: Sequence[Journey]) -> None:
        self.automaton, self.weights = automaton, Weights(*(memory[name].numpy() for name in Weights._fields))
        self.rounds = int(memory["rounds"]) if "rounds" in memory else None
        self.may_guard = bool(memory[GUARDS])
        self._shared: dict[tuple[object, ...], Wave] = {}
        self._waves = [self._wave_for(journey) for journey in journeys]

    def start(self, stage: int, progress: Progress) -> None:
        self.stage = stage

    def score(self, progress: Progress, rows: np.ndarray, inspect: bool) -> Scores:
        """A station is worth its best move from any train that the passenger may be on."""
        progress, topology = progress.take(rows), self.automaton.topology
        assert progress.frontier is not None
        logits = np.full((len(rows), topology.size), UNRELATED, np.float32)
        here = np.zeros((len(rows), len(self.weights.node)), np.float32)
        options: dict[int, list[tuple[int, ...]]] = {}  # by journey
        for row, (journey, station) in enumerate(zip(progress.stage.tolist(), progress.at.tolist())):
            wave, frontier = self._waves[journey], progress.frontier[row] or ((station, 0),)  # empty after a jump
            behind = int(wave.graph.bits[progress.seen[row]].sum()) if wave.graph.guards else 0
            if wave.reached[standing := wave.graph.node(self.stage, behind, min(frontier, key=itemgetter(1))[0])] >= 0:
                here[row] = wave.nodes[standing]
            for onward in topology.neighbours[station]:
                logits[row, onward] = UNREACHED
                if not progress.seen[row, onward] and (step := wave.graph.automaton.step(frontier, onward)):
                    for state, extra in step.frontier:
                        # What it has cost to be on this train, and not on the quickest so far, counts as changing.
                        hop_cost = step.ways[state][1].hop_cost
                        option = (row, onward, behind, state, hop_cost, step.cost + extra - hop_cost)
                        options.setdefault(journey, []).append(option)
        for journey, table in options.items():
            self._write_logits(logits, self._waves[journey], np.array(table))
        return Scores(torch.from_numpy(logits), states=torch.from_numpy(here))

    def waves(self) -> list[WaveRecord]:
        stations = self.automaton.topology.size
        return [
            WaveRecord(wave.reached[wave.graph.node(stage, 0, 0) :][:stations], wave.rounds)
            for wave in self._waves
            for stage in range(len(wave.graph.targets))
        ]

    def _write_logits(self, logits: np.ndarray, wave: Wave, options: np.ndarray) -> None:
        ahead = wave.graph.node_after(self.stage, options[:, 2], options[:, 3])
        known = (ahead != NO_NODE) & (wave.reached[ahead] >= 0)
        row, onward = options[known, :2].T
        minutes = self.weights.minutes_to_go(wave.nodes[ahead[known]], options[known, 4:] / (MINUTE * UNIT))
        least = np.full(len(logits), np.inf)
        np.minimum.at(least, row, minutes)
        np.maximum.at(logits, (row, onward), np.maximum((least[row] - minutes) / MINUTES_PER_NAT, UNREACHED / 2))

    def _wave_for(self, journey: Journey) -> Wave:
        """Where its own best way would pass a station twice, it guards that station and thinks again."""
        automaton = self.automaton.under(journey.disruptions)
        shut = np.flatnonzero(automaton.conditions.shut).tolist()
        guards = shut if self.may_guard and len(shut) <= FEW_GUARDS and not journey.via else []
        key = (journey,) if journey.via else (journey.destination, journey.disruptions)
        if key not in self._shared:
            self._shared[key] = spread(self.weights, WaveGraph(automaton, journey, guards), self.rounds)
        wave = self._shared[key]
        while self.may_guard and (journey.via or len(shut) > len(guards)):
            graph = wave.graph
            repeated = graph.first_repeat(descent(self.weights, wave, journey.origin))
            full = len(graph.guards) >= FEW_GUARDS and 2 * graph.size > MOST_NODES
            if full or repeated is None or repeated in graph.guards:
                break
            wave = spread(self.weights, WaveGraph(automaton, journey, (*graph.guards, repeated)), self.rounds)
        return wave


def _relu(values: np.ndarray) -> np.ndarray:
    return np.maximum(values, 0)

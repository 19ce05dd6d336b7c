"""The navigator: a message-passing network with no weight tied to a station or a line.

Nodes are the automaton's states, and edges its moves. From the destination a wave spreads backwards: each move sends
a message computed from the node that it leads to, and a node keeps the elementwise minimum of what it hears.
"""

from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from tubeulator.models.config import ModelConfig
from tubeulator.models.decoders.base import Briefing, Decoder, DecoderState, Memory, Scores
from tubeulator.models.rules.base import Progress
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.costs import MINUTE
from tubeulator.routing.disruptions import Disruptions

UNIT = 10  # minutes: the scale of the features and of the read-out
MINUTES_PER_NAT = 0.5  # in search. Flatter, a route with many even forks would rank below a slower one with none
SETTLED = 1e-3  # of UNIT: a node whose read-out gains less than this says nothing new
SHUT_STATIONS = 3  # that it knows not to pass twice; each doubles the graph
UNREACHED, UNRELATED = -2000.0, -3000.0  # logits of a move that the wave has not reached, and of no move at all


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


class Moves(NamedTuple):
    """The moves that can be made under some disruptions, less turning back, sorted by the node that they lead to."""

    source: np.ndarray  # [moves]
    target: np.ndarray
    features: np.ndarray  # [moves, 2]

    @classmethod
    def of(cls, automaton: Automaton) -> "Moves":
        table = automaton.graph.move_table
        usable = np.flatnonzero(np.isfinite(automaton.hop_costs) & ~automaton.turns_back[table.edge])
        usable = usable[np.argsort(table.target[usable], kind="stable")]
        features = np.column_stack([automaton.hop_costs[usable], table.change_cost[usable]]) / (MINUTE * UNIT)
        return cls(table.source[usable], table.target[usable], features.astype(np.float32))

    def passing_once(self, automaton: Automaton, bits: np.ndarray) -> "Moves":
        """On a copy of the states for each set of the stations with `bits` that may lie behind the passenger.

        Riding through a shut station, changing, and riding back through it looks quick, but no route may do it.
        """
        behind = np.arange(2 * bits.max())[:, None]  # [copies, 1]
        entered, size = bits[automaton.station[self.target]], len(automaton.states)
        copy, move = np.nonzero(behind & entered == 0)
        source, target = copy * size + self.source[move], (copy | entered[move]) * size + self.target[move]
        order = np.argsort(target, kind="stable")
        return Moves(source[order], target[order], self.features[move[order]])


class Wave(NamedTuple):
    automaton: Automaton  # under the disruptions that it was told of
    bits: np.ndarray  # [stations]: as `passing_once` takes them
    nodes: np.ndarray  # [copies * states, width]
    reached: np.ndarray  # [copies * states]: the round in which each first heard anything, or -1
    rounds: int  # that brought news


class Waves(NamedTuple):
    """In place of a Briefing. Journeys with the same destination and disruptions share a wave."""

    waves: list[Wave]

    def take(self, rows: Tensor) -> "Waves":
        return self


class Navigator(Decoder):
    """It keeps no state along a route. Where it stands is the frontier that the rules carry."""

    reads_frontiers = True

    def __init__(self, config: ModelConfig, automaton: Automaton) -> None:
        super().__init__()
        self.messenger, self.automaton = Messenger(config.width), automaton

    def project_stations(self, stations: Tensor) -> Memory:
        """There is no encoder, so all that it remembers is its weights."""
        return {
            name.removesuffix(".weight"): weight.T.contiguous() for name, weight in self.messenger.named_parameters()
        }

    def brief(self, memory: Memory, origin: Tensor, destination: Tensor, told: Sequence[Disruptions]) -> Briefing:
        rounds, asked = int(memory["rounds"]) if "rounds" in memory else None, list(zip(destination.tolist(), told))
        waves = {(end, each): self.spread(memory, self.automaton.under(each), end, rounds) for end, each in set(asked)}
        return Waves([waves[key] for key in asked])  # type: ignore[return-value]

    def spread(self, memory: Memory, automaton: Automaton, destination: int, rounds: int | None) -> Wave:
        """Only nodes with news send, so a round costs no more than the wave's front."""
        node, edge, mix, read = (memory[name].numpy() for name in ("node", "edge", "mix", "read"))
        shut, bits = np.flatnonzero(automaton.conditions.shut)[:SHUT_STATIONS], np.zeros(automaton.topology.size, int)
        bits[shut], copies = 1 << np.arange(len(shut)), 1 << len(shut)
        moves, size = Moves.of(automaton), copies * len(automaton.states)
        moves = Moves(*(column[automaton.station[moves.source] != destination] for column in moves))
        moves = moves.passing_once(automaton, bits) if len(shut) else moves
        first, from_edges = moves.target.searchsorted(np.arange(size + 1)), moves.features @ edge

        senders = np.flatnonzero(np.tile((automaton.station == destination) & automaton.can_alight, copies))
        nodes, reached = np.full((size, len(node)), np.inf, np.float32), np.full(size, -1)
        said = np.full(size, np.inf, np.float32)  # each node's read-out when it last sent
        nodes[senders], reached[senders], done = 0, 0, 0
        # No route has more hops than there are stations, which also stops weights that would never settle.
        for number in range(1, 1 + (automaton.topology.size if rounds is None else rounds)):
            degree = first[senders + 1] - first[senders]
            if not (count := degree.sum()):
                break
            sent = np.arange(count) + np.repeat(first[senders] - degree.cumsum() + degree, degree)  # [messages]
            messages = _relu(_relu(np.repeat(nodes[senders] @ node, degree, axis=0) + from_edges[sent]) @ mix)

            order = moves.source[sent].argsort()
            sources = moves.source[sent[order]]
            starts = np.flatnonzero(np.diff(sources, prepend=-1))
            hearers = sources[starts]
            heard = np.minimum(nodes[hearers], np.minimum.reduceat(messages[order], starts))
            estimate = (heard @ read)[:, 0]
            news = (estimate < said[hearers] - SETTLED) & (np.abs(heard).max(axis=1) < 1e6)
            senders = hearers[news]
            nodes[senders], said[senders] = heard[news], estimate[news]
            reached[senders[reached[senders] < 0]], done = number, number if len(senders) else done
        return Wave(automaton, bits, nodes, reached, done)

    def score_frontiers(self, memory: Memory, briefing: Briefing, progress: Progress) -> Scores:
        """A station is worth its best move from any train that the passenger may be on."""
        assert isinstance(briefing, Waves) and progress.frontier is not None
        node, edge, mix, read = (memory[name].numpy() for name in ("node", "edge", "mix", "read"))
        topology, states, at = self.automaton.topology, len(self.automaton.states), progress.at
        logits = np.full((len(at), topology.size), UNRELATED, np.float32)
        here, options, ahead = np.zeros((len(at), len(node)), np.float32), [], []
        for row, (journey, station) in enumerate(zip(progress.stage.tolist(), at.tolist())):
            wave, frontier = briefing.waves[journey], progress.frontier[row] or ((station, 0),)  # empty after a jump
            behind = int(wave.bits[progress.seen[row]].sum()) if len(wave.nodes) > states else 0
            if wave.reached[standing := behind * states + min(frontier, key=itemgetter(1))[0]] >= 0:
                here[row] = wave.nodes[standing]
            for onward in topology.neighbours[station]:
                logits[row, onward] = UNREACHED
                if progress.seen[row, onward] or not (step := wave.automaton.step(frontier, onward)):
                    continue
                for state, extra in step.frontier:
                    if wave.reached[number := (behind | wave.bits.item(onward)) * states + state] >= 0:
                        # What it has cost to be on this train, and not on the quickest so far, counts as changing.
                        hop_cost = step.ways[state][1].hop_cost
                        options.append((row, onward, hop_cost, step.cost + extra - hop_cost))
                        ahead.append(wave.nodes[number])
        if options:
            table = np.array(options)
            messages = _relu(_relu(np.array(ahead) @ node + table[:, 2:] / (MINUTE * UNIT) @ edge) @ mix)
            minutes = UNIT * (messages @ read)[:, 0]
            least = np.full(len(at), np.inf)
            np.minimum.at(least, table[:, 0], minutes)
            scores = np.maximum((least[table[:, 0]] - minutes) / MINUTES_PER_NAT, UNREACHED / 2)
            np.maximum.at(logits, (table[:, 0], table[:, 1]), scores)
        return Scores(torch.from_numpy(logits), states=torch.from_numpy(here))

    def start_briefed(self, memory: Memory, briefing: Briefing) -> DecoderState:
        return DecoderState()

    def start(self, memory: Memory, origin: Tensor, destination: Tensor) -> DecoderState:
        return DecoderState()

    def advance(self, memory: Memory, state: DecoderState, token: Tensor, at: Tensor) -> tuple[Tensor, DecoderState]:
        return torch.empty(len(token), 0), state

    def score(self, memory: Memory, features: Tensor, at: Tensor, inspect: bool = False) -> Scores:
        raise TypeError("The navigator scores frontiers, which only a search has.")


def _relu(values: np.ndarray) -> np.ndarray:
    return np.maximum(values, 0)

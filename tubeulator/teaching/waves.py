"""The navigator's loss: its messages against true minutes to go, spread in step over a batch of small cities."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tubeulator.models.navigator import Messenger
from tubeulator.models.wave_graph import UNIT, Moves
from tubeulator.routing.automaton import Automaton

TARGET_MINUTES_PER_NAT = 1.5
FURTHEST_MINUTES = 400


class Metro(NamedTuple):
    automaton: Automaton
    moves: Moves


class Lesson(NamedTuple):
    """Several cities as one graph, each with one destination."""

    source: Tensor  # [moves]
    target: Tensor
    features: Tensor  # [moves, 2]
    arrived: Tensor  # [nodes]
    routes: int  # one from every other station

    @classmethod
    def of(cls, cities: Sequence[Metro], random: np.random.Generator) -> "Lesson":
        parts, first = [], 0
        for automaton, moves in cities:
            arrived = automaton.station == random.integers(automaton.topology.size)
            kept = ~arrived[moves.source]
            # A slow last hop stands for a far destination, which a small city and a few rounds would never show.
            further = np.array([FURTHEST_MINUTES / UNIT * random.random() ** 3, 0], np.float32)
            features = moves.features + further * arrived[moves.target, None]
            parts.append((first + moves.source[kept], first + moves.target[kept], features[kept], arrived))
            first += len(arrived)
        source, target, features, every = (torch.from_numpy(np.concatenate(column)) for column in zip(*parts))
        return cls(source, target, features, every, sum(city.automaton.topology.size - 1 for city in cities))


def wave_loss(messenger: Messenger, lesson: Lesson, rounds: int) -> tuple[Tensor, float]:
    """The loss, and the share of nodes whose favourite move is a fastest one.

    It is judged on the moves that so many rounds could know about: the divergence of each node's choice from a
    softmax of minutes to go, and the error in those minutes.
    """
    size, width = len(lesson.arrived), messenger.mix.out_features
    truth = torch.where(lesson.arrived, 0, math.inf)  # [nodes], over UNIT
    nodes = truth[:, None].expand(size, width)
    for _ in range(rounds):
        live = truth[lesson.target].isfinite().nonzero()[:, 0]
        source, target, features = lesson.source[live], lesson.target[live], lesson.features[live]
        messages, to_go = messenger(nodes.index_select(0, target), features), truth[target] + features.sum(dim=1)
        nodes = nodes.scatter_reduce(0, source[:, None].expand(-1, width), messages, "amin")
        truth = truth.scatter_reduce(0, source, to_go, "amin")

    estimate = messenger.read(messages)[:, 0]
    wanted, chosen = (
        _log_softmax_by(source, -each * UNIT / TARGET_MINUTES_PER_NAT, size) for each in (to_go, estimate)
    )
    divergence = (wanted.exp() * (wanted - chosen)).sum() / len(source.unique())
    favourite = estimate == torch.full((size,), math.inf).scatter_reduce(0, source, estimate, "amin")[source]
    right = (to_go[favourite] - truth[source[favourite]] < 1e-4).float().mean().item()
    return divergence + (estimate - to_go).abs().mean(), right


def _log_softmax_by(group: Tensor, logits: Tensor, groups: int) -> Tensor:
    logits = logits - torch.full((groups,), -math.inf).scatter_reduce(0, group, logits.detach(), "amax")[group]
    return logits - torch.zeros(groups).index_add(0, group, logits.exp())[group].log()

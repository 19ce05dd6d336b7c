"""What the navigator learns from: invented metros, with their true minutes to go."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise, repeat
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from tubeulator.models.config import TrainConfig
from tubeulator.models.navigator import MessageFunction
from tubeulator.models.policy import Policy, build_decoder
from tubeulator.models.randomness import numbers_restored, seed_numbers
from tubeulator.models.wave_graph import UNIT, Moves
from tubeulator.network.schema import Change, Line, Network, Service, Station, Walk
from tubeulator.routing.automaton import Automaton, load_automaton
from tubeulator.routing.split import Splits
from tubeulator.search.options import SearchOptions
from tubeulator.training.evaluation.measure import free_running
from tubeulator.training.trainer import Task

KILOMETRES_PER_DEGREE = 111.0
SHARED_WITHIN, WALK_WITHIN = 0.7, 1.2  # kilometres


def invented_metro(random: np.random.Generator) -> Network:
    """Curved lines that share the stations they pass near, with express trains, varied change times and walks."""
    places: list[tuple[float, float]] = []
    services = []
    lines = [Line(id=f"L{i}", name=f"Line {i}", colour="#336699") for i in range(random.integers(3, 6))]
    for line in lines:
        stops = _lay_line(places, random)
        pace = math.exp(random.uniform(0, 2))  # minutes a kilometre: wide, so that a delayed line is nothing new
        patterns = [(stops, pace), *([(stops[::2], 0.7 * pace)] if random.random() < 0.4 else [])]
        for pattern, speed in ((way, speed) for each, speed in patterns if len(each) > 1 for way in (each, each[::-1])):
            minutes = [round(0.3 + speed * math.dist(places[a], places[b]), 1) for a, b in pairwise(pattern)]
            services.append(Service(line=line.id, stops=tuple(map(str, pattern)), minutes=tuple(minutes)))
    numbers = range(len(places))
    near = [(a, b) for a in numbers for b in numbers[:a] if math.dist(places[a], places[b]) < WALK_WITHIN]
    walks = [(a, b, round(random.uniform(2, 12), 1)) for a, b in near if random.random() < 0.15]
    return Network(
        name="invented",
        title="An invented metro",
        stations=tuple(
            Station(id=str(i), name=f"Stop {i}", lon=x / KILOMETRES_PER_DEGREE, lat=y / KILOMETRES_PER_DEGREE)
            for i, (x, y) in enumerate(places)
        ),
        lines=tuple(lines),
        services=tuple(services),
        changes=tuple(Change(station=str(i), minutes=round(random.uniform(0, 12), 1)) for i in numbers),
        walks=tuple(Walk(start=str(a), end=str(b), minutes=m) for i, j, m in walks for a, b in ((i, j), (j, i))),
    )


def _lay_line(places: list[tuple[float, float]], random: np.random.Generator) -> list[int]:
    """Outwards both ways from a station that is there already, so that the metro is in one piece."""
    if not places:
        places.append((0.0, 0.0))
    stops, bearing = [int(random.integers(len(places)))], random.uniform(0, 2 * math.pi)
    for heading in (bearing, bearing + math.pi):
        at, bend = places[stops[-1]], random.normal(0, 0.3)
        for _ in range(random.integers(2, 9)):
            heading += bend + random.normal(0, 0.15)
            step = random.uniform(0.8, 2)
            at = at[0] + step * math.cos(heading), at[1] + step * math.sin(heading)
            nearest = min(range(len(places)), key=lambda i: math.dist(places[i], at))
            if math.dist(places[nearest], at) > SHARED_WITHIN:
                nearest = len(places)
                places.append(at)
            stops += [nearest] if nearest not in stops else []
        stops.reverse()
    return stops


TARGET_MINUTES_PER_NAT = 1.5
FURTHEST_MINUTES = 400


class Metro(NamedTuple):
    automaton: Automaton
    moves: Moves


class GraphBatch(NamedTuple):
    """Several cities as one graph, each with one destination."""

    source: Tensor  # [moves]
    target: Tensor
    features: Tensor  # [moves, 2]
    arrived: Tensor  # [nodes]
    routes: int  # one from every other station

    @classmethod
    def of(cls, cities: Sequence[Metro], random: np.random.Generator) -> "GraphBatch":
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


def wave_loss(message_function: MessageFunction, batch: GraphBatch, rounds: int) -> tuple[Tensor, float]:
    """The loss, and the share of nodes whose favourite move is a fastest one.

    It is judged on the moves that so many rounds could know about: the divergence of each node's choice from a
    softmax of minutes to go, and the error in those minutes.
    """
    size, width = len(batch.arrived), message_function.mix.out_features
    truth = torch.where(batch.arrived, 0, math.inf)  # [nodes], over UNIT
    nodes = truth[:, None].expand(size, width)
    for _ in range(rounds):
        live = truth[batch.target].isfinite().nonzero()[:, 0]
        source, target, features = batch.source[live], batch.target[live], batch.features[live]
        messages, to_go = message_function(nodes.index_select(0, target), features), truth[target] + features.sum(dim=1)
        nodes = nodes.scatter_reduce(0, source[:, None].expand(-1, width), messages, "amin")
        truth = truth.scatter_reduce(0, source, to_go, "amin")

    estimate = message_function.read(messages)[:, 0]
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


CITIES, HELD_OUT = 200, 8
FIRST_ROUNDS, LAST_ROUNDS = 2, 14
SPARSITY = 1e-2  # spare weights would drift over more rounds than training has, so they are pressed to zero


class MetroTask(Task):
    """It never sees a real network, and is too small to gain from a GPU. `batch` counts cities."""

    keeps_last_epoch = True  # it is right on small cities long before it is precise enough for large ones

    def __init__(self, config: TrainConfig) -> None:
        self.config, random = config, np.random.default_rng(config.seed)
        with numbers_restored():
            seed_numbers(config.seed)
            self.function = MessageFunction(config.width)
        self.model = nn.ModuleDict({"decoder": nn.ModuleDict({"message_function": self.function})})
        automata = [load_automaton(invented_metro(random)) for _ in range(CITIES + HELD_OUT)]
        cities = [Metro(automaton, Moves.of(automaton)) for automaton in automata]
        self.cities, self.held_out = cities[:CITIES], cities[CITIES:]
        self.validation = GraphBatch.of(self.held_out, random)
        self.pairs = [Splits(city.automaton).validation.take(slice(25)) for city in self.held_out]
        self.routes_per_step = round(config.batch * float(np.mean([a.topology.size - 1 for a in automata[:CITIES]])))
        self.steps_per_epoch = math.ceil((config.epoch_routes or 20_000) / self.routes_per_step)
        self.routes_per_epoch = self.steps_per_epoch * self.routes_per_step
        self.first_loss = wave_loss(self.function, self.validation, LAST_ROUNDS)[0].item()

    def optimisers(self) -> list[torch.optim.Optimizer]:
        return [torch.optim.AdamW(self.model.parameters(), weight_decay=self.config.weight_decay)]

    def batches(self, steps: range, random: np.random.Generator) -> Iterator[tuple[GraphBatch, int]]:
        """Each with its number of rounds, which grows over the first half of the run."""
        total = self.config.epochs * self.steps_per_epoch
        for step in steps:
            cities = [self.cities[i] for i in random.integers(CITIES, size=self.config.batch)]
            rounds = min(LAST_ROUNDS, FIRST_ROUNDS + 2 * (LAST_ROUNDS - FIRST_ROUNDS) * step // total)
            yield GraphBatch.of(cities, random), rounds

    def loss(self, batch: tuple[GraphBatch, int], random: np.random.Generator) -> Tensor:
        return wave_loss(self.function, *batch)[0]

    def penalty(self) -> Tensor | float:
        return SPARSITY * sum(weight.abs().sum() for weight in self.model.parameters())

    @torch.no_grad()
    def figures(self) -> dict[str, Any]:
        """On invented metros that it does not train on."""
        loss, right = wave_loss(self.function, self.validation, LAST_ROUNDS)
        policies = (self._policy(city.automaton) for city in self.held_out)
        table = pd.concat(map(free_running, policies, self.pairs, repeat(SearchOptions(self.config.default_beam))))
        shares = {name: float(table[name].mean()) for name in ("greedy", "top1", "top1_within_1min", "any_in_beam")}
        gap = shares["any_in_beam"] - shares["greedy"]
        return shares | {"validation_loss": loss.item(), "token_accuracy": right, "beam_gap": gap}

    def _policy(self, automaton: Automaton) -> Policy:
        navigator, rules = build_decoder(self.config, automaton)
        navigator.message_function = self.function
        return Policy.of(navigator, rules, torch.empty(automaton.topology.size, 0))

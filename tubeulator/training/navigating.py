"""Training the navigator. It has the interface of `Trainer`, and never sees a real network."""

import math
import time
from collections.abc import Callable
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from tubeulator.evaluation.measure import free_running
from tubeulator.evaluation.split import Splits
from tubeulator.models.navigator import Messenger
from tubeulator.models.wave_graph import Moves
from tubeulator.routing.automaton import load_automaton
from tubeulator.search.options import SearchOptions
from tubeulator.store.loading import policy_of
from tubeulator.store.manifest import Epoch, Point
from tubeulator.store.settings import TrainConfig
from tubeulator.teaching.metros import invented_metro
from tubeulator.teaching.waves import Lesson, Metro, wave_loss
from tubeulator.training.optimisers import rate_factor
from tubeulator.training.trainer import DivergedError, curve_steps

CITIES, HELD_OUT = 200, 8
FIRST_ROUNDS, LAST_ROUNDS = 2, 14
SPARSITY = 1e-2  # spare weights would drift over more rounds than training has, so they are pressed to zero
PREFIX = "decoder.messenger."


class NavigatorTrainer:
    """`batch` counts cities. An epoch has as many steps as take it through about `epoch_routes` routes."""

    device = "cpu"  # it is too small to gain from a GPU
    keeps_last_epoch = True  # it is right on small cities long before it is precise enough for large ones

    def __init__(self, config: TrainConfig) -> None:
        self.config, random = config, np.random.default_rng(config.seed)
        torch.manual_seed(config.seed)
        self.model = Messenger(config.width)
        automata = [load_automaton(invented_metro(random)) for _ in range(CITIES + HELD_OUT)]
        cities = [Metro(automaton, Moves.of(automaton)) for automaton in automata]
        self.cities, self.held_out = cities[:CITIES], cities[CITIES:]
        self.lesson = Lesson.of(self.held_out, random)
        self.pairs = [Splits(city.automaton).validation.take(slice(25)) for city in self.held_out]
        self.routes_per_step = round(config.batch * float(np.mean([a.topology.size - 1 for a in automata[:CITIES]])))
        self.steps_per_epoch = math.ceil((config.epoch_routes or 20_000) / self.routes_per_step)
        self.routes_per_epoch = self.steps_per_epoch * self.routes_per_step
        self.optimiser = torch.optim.AdamW(self.model.parameters(), weight_decay=config.weight_decay)
        self.curve_steps = curve_steps(config, self.steps_per_epoch)
        self.first_loss = wave_loss(self.model, self.lesson, LAST_ROUNDS)[0].item()

    def run_epoch(
        self, epoch: int, seconds_before: float, on_step: Callable[[], None], on_point: Callable[[Point], None]
    ) -> Epoch:
        config, began = self.config, time.perf_counter()
        random, total = np.random.default_rng([config.seed, epoch]), config.epochs * self.steps_per_epoch
        losses: list[float] = []

        def validated() -> dict[str, Any]:
            known = {"epoch": epoch, "learning_rate": self.optimiser.param_groups[0]["lr"] * bool(losses)}
            known |= {"train_loss": float(np.mean(losses[-20:])) if losses else None}
            return self._figures() | known | {"seconds": seconds_before + time.perf_counter() - began}

        if epoch == 1 and self.curve_steps:
            on_point(Point(routes=0, **validated()))
        for step in range((epoch - 1) * self.steps_per_epoch, epoch * self.steps_per_epoch):
            cities = [self.cities[i] for i in random.integers(CITIES, size=config.batch)]
            rounds = min(LAST_ROUNDS, FIRST_ROUNDS + 2 * (LAST_ROUNDS - FIRST_ROUNDS) * step // total)
            loss, _ = wave_loss(self.model, Lesson.of(cities, random), rounds)
            losses.append(loss.item())
            if not math.isfinite(losses[-1]):
                raise DivergedError(f"became {losses[-1]} in epoch {epoch}")
            self.optimiser.zero_grad()
            (loss + SPARSITY * sum(weight.abs().sum() for weight in self.model.parameters())).backward()
            torch.nn.utils.clip_grad_norm_(self.model.parameters(), config.clip)
            self.optimiser.param_groups[0]["lr"] = config.learning_rate * rate_factor(step, total, config.warmup)
            self.optimiser.step()
            if step + 1 in self.curve_steps:
                on_point(Point(routes=self.routes_after(step + 1), **validated()))
            on_step()
        return Epoch(**validated())

    def routes_after(self, steps: int) -> int:
        return steps * self.routes_per_step

    def weights(self) -> dict[str, Tensor]:
        return {PREFIX + name: tensor.clone() for name, tensor in self.model.state_dict().items()}

    def snapshot(self) -> dict[str, Tensor]:
        states = self.optimiser.state_dict()["state"].items()
        return self.weights() | {f"optimiser/{i}/{name}": value for i, state in states for name, value in state.items()}

    def restore(self, tensors: dict[str, Tensor]) -> None:
        self.model.load_state_dict({name: tensors[PREFIX + name] for name in self.model.state_dict()})
        saved = self.optimiser.state_dict()
        for key in (key for key in tensors if key.startswith("optimiser/")):
            _, index, name = key.split("/")
            saved["state"].setdefault(int(index), {})[name] = tensors[key]
        self.optimiser.load_state_dict(saved)

    @torch.no_grad()
    def _figures(self) -> dict[str, Any]:
        """On invented metros that it does not train on."""
        loss, right = wave_loss(self.model, self.lesson, LAST_ROUNDS)
        policies = (policy_of(self.weights(), self.config, city.automaton) for city in self.held_out)
        table = pd.concat(map(free_running, policies, self.pairs, repeat(SearchOptions(self.config.default_beam))))
        shares = {name: float(table[name].mean()) for name in ("greedy", "top1", "top1_within_1min", "any_in_beam")}
        gap = shares["any_in_beam"] - shares["greedy"]
        return shares | {"validation_loss": loss.item(), "token_accuracy": right, "beam_gap": gap}

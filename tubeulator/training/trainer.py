"""The training loop, one epoch at a time. It writes no files."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tubeulator.errors import ConfigError
from tubeulator.evaluation.split import ALL_PAIRS_UP_TO, Splits
from tubeulator.models.model import RouteModel
from tubeulator.routing.bulk import References
from tubeulator.store.manifest import Epoch, Point
from tubeulator.store.settings import TrainConfig
from tubeulator.teaching.examples import Batch, Examples
from tubeulator.teaching.forcing import teacher_force
from tubeulator.teaching.hard_examples import HardExampleSampler
from tubeulator.teaching.losses import batch_loss
from tubeulator.training.optimisers import build_optimisers, rate_factor
from tubeulator.training.teachers import CountedRoutes
from tubeulator.training.validation import Validation


class DivergedError(ConfigError):
    def __init__(self, what_the_loss_did: str) -> None:
        super().__init__(
            f"Training diverged: the loss {what_the_loss_did}. Start it again, without --resume, at a lower "
            "learning_rate."
        )


def pick_device(wanted: str) -> str:
    if wanted == "cuda" and not torch.cuda.is_available():
        raise ConfigError("device=cuda was asked for, but this PyTorch finds no CUDA device.")
    return "cuda" if wanted != "cpu" and torch.cuda.is_available() else "cpu"


def curve_steps(config: TrainConfig, steps_per_epoch: int) -> list[int]:
    """Evenly spaced in the logarithm, since most of the learning happens in the first few per cent."""
    decades = math.log10(config.epochs * steps_per_epoch)
    exponents = np.arange(0, decades, 1 / config.curve_points).tolist() if config.curve_points else []
    return sorted({round(10**exponent) for exponent in exponents})


@contextlib.contextmanager
def _denormals_flushed() -> Iterator[None]:
    """Confident softmaxes are full of denormals, which are slow. The switch affects all arithmetic on the thread."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def _training_references(config: TrainConfig, splits: Splits) -> References:
    large = config.epoch_routes and splits.automaton.topology.size > ALL_PAIRS_UP_TO
    return splits.first("train", config.epochs * (config.epoch_routes or 0)) if large else splits.train


class Trainer:
    """Each epoch reseeds from (seed, epoch), so a snapshot needs no random state."""

    keeps_last_epoch = False

    def __init__(self, config: TrainConfig, splits: Splits, routes: CountedRoutes | None = None) -> None:
        self.config, self.device = config, pick_device(config.device)
        torch.manual_seed(config.seed)
        self.model = RouteModel(config, splits.automaton, self.device)
        if config.compile:  # the encoder is the one part whose shapes never change
            self.model.encoder.compile()
        pairs = routes.train if routes else _training_references(config, splits)
        self.examples = Examples(pairs, self.model.rules, config)
        if not len(self.examples.usable):
            raise ConfigError(
                f"The {config.decoder} model cannot express any route on this network, so it has nothing to learn."
            )
        self.hard_examples = HardExampleSampler(len(pairs.pairs)) if config.revision else None
        self.validation = Validation(splits, self.model.rules, config, routes.validation if routes else None)
        self.steps_per_epoch = math.ceil(self.examples.routes_per_epoch / config.batch)
        self.routes_per_epoch = self.examples.routes_per_epoch
        self.curve_steps = curve_steps(config, self.steps_per_epoch)
        self.optimisers = build_optimisers(self.model, config)
        self.scaler = torch.amp.GradScaler(self.device, enabled=self.device == "cuda")
        self.first_loss = self._untrained_loss()

    def _untrained_loss(self) -> float:
        """On one batch, fed as training feeds it. It is also the encoder's first run, which compiles it."""
        model, random = self.model.eval(), np.random.default_rng(0)
        batch = self.examples.draw(random.choice(self.examples.usable, self.config.batch), random)
        try:
            memory = model.memory()
        except RuntimeError as error:
            if not self.config.compile:
                raise
            cause = str(error).partition("\n")[0]
            raise ConfigError(f"compile=true needs a working C++ compiler, and failed: {cause}") from error
        with torch.no_grad():
            forced = teacher_force(model.decoder, model.rules, memory, batch, self.config, random)
            return batch_loss(forced, batch, self.config).item()

    def run_epoch(
        self,
        epoch: int,
        seconds_before: float = 0,
        on_step: Callable[[], None] = lambda: None,
        on_point: Callable[[Point], None] = lambda point: None,
    ) -> Epoch:
        """`epoch` counts from 1. `on_point` gets each point of the curve, while the model is as it describes."""
        config, began = self.config, time.perf_counter()
        random = np.random.default_rng([config.seed, epoch])
        torch.manual_seed(int(random.integers(2**62)))
        losses: list[float] = []
        rates: list[float] = []

        def validated(latest: slice) -> dict[str, Any]:
            with torch.random.fork_rng():  # a decoder may draw numbers even as it is measured
                figures = self.validation.figures(self.model.policy())
            return figures | {
                "epoch": epoch,
                "learning_rate": float(np.mean(rates[latest] or 0)),
                "train_loss": float(np.mean(losses[latest])) if losses else None,
                "seconds": seconds_before + time.perf_counter() - began,
            }

        if epoch == 1 and self.curve_steps:
            on_point(Point(routes=0, **validated(slice(0))))
        batches = self.examples.epoch(random, self.hard_examples.draw if self.hard_examples else None)
        for step, batch in enumerate(batches, (epoch - 1) * self.steps_per_epoch):
            rates.append(config.learning_rate * rate_factor(step, config.epochs * self.steps_per_epoch, config.warmup))
            losses.append(self.take_step(batch, rates[-1], random))
            if not math.isfinite(losses[-1]):
                raise DivergedError(f"became {losses[-1]} in epoch {epoch}")
            if step + 1 in self.curve_steps:
                on_point(Point(routes=self.routes_after(step + 1), **validated(slice(-1 - step // 10, None))))
            on_step()
        return Epoch(**validated(slice(None)))

    def routes_after(self, steps: int) -> int:
        epochs, further = divmod(steps, self.steps_per_epoch)
        return epochs * self.examples.routes_per_epoch + further * self.config.batch

    @_denormals_flushed()
    def take_step(self, batch: Batch, rate: float, random: np.random.Generator) -> float:
        model = self.model if self.model.training else self.model.train()  # measuring or saving it leaves it in eval
        with torch.autocast(self.device, torch.float16, enabled=self.device == "cuda", cache_enabled=False):
            forced = teacher_force(model.decoder, model.rules, model.memory(), batch, self.config, random)
        loss = batch_loss(forced, batch, self.config)
        if self.hard_examples:
            self.hard_examples.mark(forced, batch.example, self.config.near_miss_weight)
        model.zero_grad()
        self.scaler.scale(loss).backward()
        for optimiser in self.optimisers:
            self.scaler.unscale_(optimiser)
        # Clipping spreads an overflow to every gradient, after the scaler has looked. So none may step then.
        if torch.nn.utils.clip_grad_norm_(model.parameters(), self.config.clip, foreach=True).isfinite():
            for optimiser in self.optimisers:
                optimiser.param_groups[0]["lr"] = rate
                self.scaler.step(optimiser)
        self.scaler.update()
        return loss.item()

    def weights(self) -> dict[str, Tensor]:
        """A copy of the parameters, with the encoder's output, so that searching needs no encoder."""
        tensors = self.model.state_dict() | {"encoded_stations": self.model.encoded_stations()}
        return {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}

    def load_weights(self, tensors: dict[str, Tensor]) -> None:
        self.model.load_state_dict({name: tensors[name] for name in self.model.state_dict()})

    def snapshot(self) -> dict[str, Tensor]:
        tensors = self.weights()
        for number, optimiser in enumerate(self.optimisers):
            for index, state in optimiser.state_dict()["state"].items():
                tensors |= {f"optimiser/{number}/{index}/{name}": value.cpu() for name, value in state.items()}
        for name, value in self.scaler.state_dict().items():
            tensors[f"scaler/{name}"] = torch.tensor(value)
        if self.hard_examples:
            tensors["revision/errors"] = torch.tensor(self.hard_examples.errors)
        return tensors

    def restore(self, tensors: dict[str, Tensor]) -> None:
        self.load_weights(tensors)
        states, scaler = [optimiser.state_dict() for optimiser in self.optimisers], {}
        for key, value in tensors.items():
            match key.split("/"):
                case ["optimiser", number, index, name]:
                    states[int(number)]["state"].setdefault(int(index), {})[name] = value
                case ["scaler", name]:
                    scaler[name] = value.item()
                case ["revision", "errors"] if self.hard_examples:
                    self.hard_examples.errors[:] = value.numpy()
        for optimiser, state in zip(self.optimisers, states):
            optimiser.load_state_dict(state)
        if scaler:
            self.scaler.load_state_dict(scaler)

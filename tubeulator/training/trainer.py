"""The one training loop, an epoch at a time. A `Task` says what is learned. It writes no files."""

import contextlib
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tubeulator.errors import ConfigError
from tubeulator.models.checkpoints.manifest import Epoch, Point
from tubeulator.models.config import TrainConfig
from tubeulator.models.randomness import RandomStream
from tubeulator.training.optimisers import rate_factor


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


def weights_of(model: nn.Module) -> dict[str, Tensor]:
    return {name: tensor.detach().cpu().contiguous().clone() for name, tensor in model.state_dict().items()}


def load_weights(model: nn.Module, tensors: dict[str, Tensor]) -> None:
    """It takes the tensors that it has a place for."""
    model.load_state_dict({name: tensors[name] for name in model.state_dict()})


class Task(ABC):
    """A model, what it learns from, and how it is judged."""

    config: TrainConfig
    model: nn.Module
    device = "cpu"
    steps_per_epoch: int
    routes_per_step: int
    routes_per_epoch: int
    first_loss: float  # before any training
    keeps_last_epoch = False  # and not the best

    @abstractmethod
    def optimisers(self) -> list[torch.optim.Optimizer]: ...

    @abstractmethod
    def batches(self, steps: range, random: np.random.Generator) -> Iterator[Any]:
        """One for each of an epoch's `steps`, which count from the start of the run."""

    @abstractmethod
    def loss(self, batch: Any, random: np.random.Generator) -> Tensor: ...

    def penalty(self) -> Tensor | float:
        """On the weights. It is minimised too, but is no part of the loss that is recorded."""
        return 0.0

    @abstractmethod
    def figures(self) -> dict[str, Any]:
        """The fields of an `Epoch` that validation gives."""

    def weights(self) -> dict[str, Tensor]:
        """A copy of all that a search needs."""
        return weights_of(self.model)

    def load_weights(self, tensors: dict[str, Tensor]) -> None:
        load_weights(self.model, tensors)

    def progress(self) -> dict[str, np.ndarray]:
        """What else it needs in order to resume. The arrays are filled in place."""
        return {}


class Trainer:
    """Each epoch reseeds from (seed, epoch), so resuming needs no random state."""

    def __init__(self, task: Task) -> None:
        self.task, self.config = task, task.config
        self.curve_steps = curve_steps(self.config, task.steps_per_epoch)
        self.steps_taken = 0
        self.optimisers = task.optimisers()
        self.scaler = torch.amp.GradScaler(task.device, enabled=task.device == "cuda")
        self.numbers = RandomStream(self.config.seed, task.device)
        for optimiser in self.optimisers if task.device == "cpu" else ():
            # At each step it asks the GPU whether a graph is being captured, which opens the GPU.
            optimiser._accelerator_graph_capture_health_check = lambda: None  # type: ignore[method-assign]

    def run_epoch(
        self,
        epoch: int,
        seconds_before: float = 0,
        on_step: Callable[[], None] = lambda: None,
        on_point: Callable[[Point], None] = lambda point: None,
    ) -> Epoch:
        """`epoch` counts from 1. `on_point` gets each point of the curve, while the model is as it describes."""
        config, began, per_epoch = self.config, time.perf_counter(), self.task.steps_per_epoch
        random = np.random.default_rng([config.seed, epoch])
        losses: list[float] = []
        rates: list[float] = []

        def validated(latest: slice) -> dict[str, Any]:
            return self.figures() | {
                "epoch": epoch,
                "learning_rate": float(np.mean(rates[latest] or 0)),
                "train_loss": float(np.mean(losses[latest])) if losses else None,
                "seconds": seconds_before + time.perf_counter() - began,
            }

        if epoch == 1 and self.curve_steps:
            on_point(Point(routes=0, **validated(slice(0))))
        steps = range((epoch - 1) * per_epoch, epoch * per_epoch)
        with self.numbers.in_use():
            batches = self.task.batches(steps, random)
        for step, batch in enumerate(batches, steps.start):
            rates.append(config.learning_rate * rate_factor(step, config.epochs * per_epoch, config.warmup))
            losses.append(self.take_step(batch, rates[-1], random))
            self.steps_taken = step + 1
            if not math.isfinite(losses[-1]):
                raise DivergedError(f"became {losses[-1]} in epoch {epoch}")
            if step + 1 in self.curve_steps:
                on_point(Point(routes=self.routes_after(step + 1), **validated(slice(-1 - step // 10, None))))
            on_step()
        return Epoch(**validated(slice(None)))

    def figures(self) -> dict[str, Any]:
        with self.numbers.in_use(advancing=False):  # a decoder may draw numbers even as it is measured
            return self.task.figures()

    def routes_after(self, steps: int) -> int:
        epochs, further = divmod(steps, self.task.steps_per_epoch)
        return epochs * self.task.routes_per_epoch + further * self.task.routes_per_step

    @_denormals_flushed()
    def take_step(self, batch: Any, rate: float, random: np.random.Generator) -> float:
        model = self.task.model
        if not model.training:  # measuring or saving it leaves it so
            model.train()
        with self.numbers.in_use():
            loss = self.task.loss(batch, random)
        model.zero_grad()
        self.scaler.scale(loss + self.task.penalty()).backward()
        for optimiser in self.optimisers:
            self.scaler.unscale_(optimiser)
        # Clipping spreads an overflow to every gradient, after the scaler has looked. So none may step then.
        if torch.nn.utils.clip_grad_norm_(model.parameters(), self.config.clip, foreach=True).isfinite():
            for optimiser in self.optimisers:
                (group,) = optimiser.param_groups
                group["lr"] = rate * group.get("factor", 1)
                self.scaler.step(optimiser)
        self.scaler.update()
        return loss.item()

    def state(self) -> dict[str, Tensor]:
        """All that `restore` needs."""
        tensors = self.task.weights() | {name: torch.tensor(each) for name, each in self.task.progress().items()}
        for number, optimiser in enumerate(self.optimisers):
            for index, state in optimiser.state_dict()["state"].items():
                tensors |= {f"optimiser/{number}/{index}/{name}": value.cpu() for name, value in state.items()}
        return tensors | {f"scaler/{name}": torch.tensor(value) for name, value in self.scaler.state_dict().items()}

    def restore(self, tensors: dict[str, Tensor]) -> None:
        self.task.load_weights(tensors)
        for name, array in self.task.progress().items():
            array[:] = tensors[name].numpy()
        states, scaler = [optimiser.state_dict() for optimiser in self.optimisers], {}
        for key, value in tensors.items():
            match key.split("/"):
                case ["optimiser", number, index, name]:
                    states[int(number)]["state"].setdefault(int(index), {})[name] = value
                case ["scaler", name]:
                    scaler[name] = value.item()
        for optimiser, state in zip(self.optimisers, states):
            optimiser.load_state_dict(state)
        if scaler:
            self.scaler.load_state_dict(scaler)

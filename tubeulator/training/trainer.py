"""The training loop, one epoch at a time. It writes no files."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor

from tubeulator.errors import ConfigError
from tubeulator.evaluation.measure import free_running, greedy_hits
from tubeulator.evaluation.split import Splits
from tubeulator.models.build import Policy
from tubeulator.models.model import RouteModel
from tubeulator.search.beam import Settings
from tubeulator.store.manifest import Epoch
from tubeulator.store.settings import TrainConfig
from tubeulator.teaching.examples import Batch, Examples
from tubeulator.teaching.forcing import teacher_force
from tubeulator.teaching.losses import batch_loss, wrong_choices
from tubeulator.training.optimisers import build_optimisers, rate_factor


class DivergedError(ConfigError):
    """The loss stopped being a number."""


def pick_device(wanted: str) -> str:
    if wanted == "cuda" and not torch.cuda.is_available():
        raise ConfigError("device=cuda was asked for, but this PyTorch finds no CUDA device.")
    return "cuda" if wanted != "cpu" and torch.cuda.is_available() else "cpu"


@contextlib.contextmanager
def _denormals_flushed() -> Iterator[None]:
    """Confident softmaxes are full of denormals, which are slow. The switch affects all arithmetic on the thread."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


class Trainer:
    """Each epoch reseeds from (seed, epoch), so weights and optimiser state are all that resuming needs."""

    def __init__(self, config: TrainConfig, splits: Splits) -> None:
        self.config, self.device = config, pick_device(config.device)
        torch.manual_seed(config.seed)
        self.model = RouteModel(config, splits.automaton, self.device)
        if config.compile:  # the encoder is the one part whose shapes never change
            self.model.encoder.compile()
        self.examples = Examples(splits.train, self.model.rules, config)
        self.validation = splits.validation.take(slice(config.validation_pairs))
        self.validation_examples = Examples(self.validation, self.model.rules, config)
        self.steps_per_epoch = math.ceil(self.examples.routes_per_epoch / config.batch)
        self.optimisers = build_optimisers(self.model, config)
        self.scaler = torch.amp.GradScaler(self.device, enabled=self.device == "cuda")

    def run_epoch(self, epoch: int, seconds_before: float = 0, on_step: Callable[[], None] = lambda: None) -> Epoch:
        """`epoch` counts from 1."""
        config, began = self.config, time.perf_counter()
        random = np.random.default_rng([config.seed, epoch])
        torch.manual_seed(int(random.integers(2**62)))
        self.model.train()
        losses, rates = [], []
        for step, batch in enumerate(self.examples.epoch(random), (epoch - 1) * self.steps_per_epoch):
            rates.append(config.learning_rate * rate_factor(step, config.epochs * self.steps_per_epoch, config.warmup))
            losses.append(self.take_step(batch, rates[-1], random))
            if not math.isfinite(losses[-1]):
                raise DivergedError(f"The loss became {losses[-1]} in epoch {epoch}. Try a lower learning_rate.")
            on_step()

        policy = self.model.policy()
        validation_loss, token_accuracy = self._teacher_forced_figures(policy)
        sample = self.validation.take(slice(config.validation_beam_pairs))
        beam = free_running(policy, sample, Settings(config.default_beam))
        return Epoch(
            epoch=epoch,
            learning_rate=float(np.mean(rates)),
            train_loss=float(np.mean(losses)),
            validation_loss=validation_loss,
            token_accuracy=token_accuracy,
            greedy=float(greedy_hits(policy, self.validation).mean()),
            top1=float(beam["top1"].mean()),
            top1_within_1min=float(beam["top1_within_1min"].mean()),
            any_in_beam=float(beam["any_in_beam"].mean()),
            beam_gap=float(beam["any_in_beam"].mean() - beam["greedy"].mean()),
            seconds=seconds_before + time.perf_counter() - began,
        )

    @_denormals_flushed()
    def take_step(self, batch: Batch, rate: float, random: np.random.Generator) -> float:
        model = self.model
        with torch.autocast(self.device, torch.float16, enabled=self.device == "cuda", cache_enabled=False):
            forced = teacher_force(model.decoder, model.rules, model.memory(), batch, self.config, random)
        loss = batch_loss(forced, batch, self.config)
        model.zero_grad()
        self.scaler.scale(loss).backward()
        for optimiser in self.optimisers:
            self.scaler.unscale_(optimiser)
        torch.nn.utils.clip_grad_norm_(model.parameters(), self.config.clip, foreach=True)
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
        for optimiser, state in zip(self.optimisers, states):
            optimiser.load_state_dict(state)
        if scaler:
            self.scaler.load_state_dict(scaler)

    @torch.no_grad()
    def _teacher_forced_figures(self, policy: Policy) -> tuple[float, float]:
        examples, random = self.validation_examples, np.random.default_rng(0)  # the same routes every epoch
        loss = wrong = steps = 0.0
        for start in range(0, len(examples.usable), self.config.batch):
            batch = examples.draw(examples.usable[start : start + self.config.batch], random)
            forced = teacher_force(policy.decoder, policy.rules, policy.memory, batch, self.config)
            loss += batch_loss(forced, batch, self.config).item() * forced.steps
            wrong += wrong_choices(forced).sum()
            steps += forced.steps
        return loss / steps, 1 - wrong / steps

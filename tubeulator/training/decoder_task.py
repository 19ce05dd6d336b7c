"""What every way of training a decoder on one network shares."""

from typing import Any

import torch
from torch import Tensor

from tubeulator.errors import ConfigError
from tubeulator.models.config import TrainConfig
from tubeulator.models.randomness import seed_numbers
from tubeulator.models.resizing import new_rows
from tubeulator.routing.automaton import Automaton
from tubeulator.training.optimisers import build_optimisers, scale_steps
from tubeulator.training.trainable import TrainableModel
from tubeulator.training.trainer import Task, pick_device
from tubeulator.training.validation import Validation


class DecoderTask(Task):
    model: TrainableModel
    validation: Validation

    def __init__(self, config: TrainConfig, automaton: Automaton) -> None:
        self.config, self.device = config, pick_device(config.device)
        seed_numbers(config.seed, self.device)
        self.model = TrainableModel(config, automaton, self.device)
        if config.compile:  # the encoder is the one part whose shapes never change
            self._compile_encoder()

    def optimisers(self) -> list[torch.optim.Optimizer]:
        optimisers, topology = build_optimisers(self.model, self.config), self.model.rules.topology
        for optimiser in optimisers if self.config.new_rate_factor != 1 else ():
            scale_steps(optimiser, [*new_rows(self.model, topology.root, topology)], self.config.new_rate_factor)
        return optimisers

    def figures(self) -> dict[str, Any]:
        return self.validation.figures(self.model.policy())

    def weights(self) -> dict[str, Tensor]:
        return super().weights() | self.model.encoded()

    def _compile_encoder(self) -> None:
        self.model.encoder.compile()
        try:
            self.model.eval().memory()  # its first run is what compiles it
        except RuntimeError as error:
            cause = str(error).partition("\n")[0]
            raise ConfigError(f"compile=true needs a working C++ compiler, and failed: {cause}") from error

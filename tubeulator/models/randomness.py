"""Drawing torch's random numbers without disturbing anyone else's.

Layers draw from generators that every thread shares. So work takes its turn with them, and puts back what it found.
"""

import contextlib
import threading
from collections.abc import Iterator

import torch

from tubeulator.progress import Report

_turn = threading.RLock()


def seed_numbers(seed: int, device: str = "cpu") -> None:
    """`torch.manual_seed` would seed every GPU too, even for work that keeps off them."""
    for generator in _generators(device):
        generator.manual_seed(seed)


@contextlib.contextmanager
def numbers_restored(device: str = "cpu") -> Iterator[None]:
    with _turn, torch.random.fork_rng(devices=[torch.cuda.current_device()] if device == "cuda" else []):
        yield


class RandomStream:
    """One run's numbers. They go on from where they left off, whatever was drawn in between."""

    def __init__(self, seed: int, device: str) -> None:
        self.device = device
        self._states = [torch.Generator(each.device).manual_seed(seed).get_state() for each in _generators(device)]

    @contextlib.contextmanager
    def in_use(self, advancing: bool = True) -> Iterator[None]:
        with numbers_restored(self.device):
            for generator, state in zip(_generators(self.device), self._states):
                generator.set_state(state)
            yield
            if advancing:
                self._states = [generator.get_state() for generator in _generators(self.device)]

    @contextlib.contextmanager
    def in_use_between(self, report: Report) -> Iterator[Report]:
        """`in_use` for long work that reports. The turn is given up for each report, which may wait for anything."""

        def between_turns(share: float, text: str) -> None:
            turn.close()
            report(share, text)
            turn.enter_context(self.in_use())

        with contextlib.ExitStack() as turn:
            turn.enter_context(self.in_use())
            yield between_turns


def _generators(device: str) -> list[torch.Generator]:
    if device != "cuda":
        return [torch.default_generator]
    index = torch.cuda.current_device()  # first, since it is what makes the GPUs' generators
    return [torch.default_generator, torch.cuda.default_generators[index]]

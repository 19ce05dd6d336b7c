"""A decoder that reads a route a token at a time, which is what the trainer can teach."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tubeulator.models.rules.base import Progress
from tubeulator.models.scoring import Memory, Scorer, Scores, Searchable
from tubeulator.routing.disruptions import Disruptions
from tubeulator.routing.journey import Journey

MEMORY = "memory"  # the part that a recurrent decoder can run without: its state is then zero before every step


class DecoderState:
    """What a decoder carries from step to step: `DecoderState(a, b)`, read back as `a, b = state.parts`.

    Each part is a tensor with one row per hypothesis. Never change one in place: hypotheses share their parents'.
    """

    __slots__ = ("parts",)

    def __init__(self, *parts: Tensor) -> None:
        self.parts = parts

    def __getitem__(self, rows: Tensor | slice) -> "DecoderState":
        if isinstance(rows, slice):
            return DecoderState(*(part[rows] for part in self.parts))
        return DecoderState(*[part.index_select(0, rows) for part in self.parts])


class Context(NamedTuple):
    """What a decoder knows of each journey before it sets off. `Decoder.encode_journeys` makes it."""

    origin: Tensor  # [journeys]
    destination: Tensor  # [journeys]
    disruptions: Tensor | None = None  # [journeys, slots, any width]: a vector per disruption. None if it knows of none
    present: Tensor | None = None  # [journeys, slots]
    bonuses: Tensor | None = None  # [1, stations], for a lone journey: the arrival bonus on offer at each

    def take(self, rows: Tensor) -> "Context":
        return Context._make(None if part is None else part.index_select(0, rows) for part in self)


class Packed(NamedTuple):
    """Routes sorted longest first and laid out step by step, with no padding."""

    origin: Tensor  # [routes]
    destination: Tensor  # [routes]
    sizes: list[int]  # how many routes are still going at each step
    fed: Tensor  # [sum(sizes)]: the token fed in
    at: Tensor  # [sum(sizes)]: the teacher's position
    context: Context | None = None  # None: only the two ends

    def routes_and_steps(self) -> tuple[Tensor, Tensor]:
        """The route and the step of each packed position."""
        sizes = torch.tensor(self.sizes, device=self.fed.device)
        steps, routes = (torch.arange(self.sizes[0], device=sizes.device) < sizes[:, None]).nonzero().unbind(1)
        return routes, steps


class StepDecoder(Searchable):
    """What the trainer and the search call. A step is `advance` then `score_in_context`.

    They are separate because most steps offer no choice to score. Stations are indices, and `memory` is what
    `project_stations` returned.
    """

    def encode_journeys(
        self, memory: Memory, origin: Tensor, destination: Tensor, told: Sequence[Disruptions]
    ) -> Context:
        """Override this to read disruptions. `start_in_context` and `score_in_context` are given its result.

        `told` holds the disruptions of each journey, or is empty.
        """
        return Context(origin, destination)

    @abstractmethod
    def start_in_context(self, memory: Memory, context: Context) -> DecoderState:
        """The state before the first step, with a row for each journey of `context`."""

    @abstractmethod
    def advance(self, memory: Memory, state: DecoderState, token: Tensor, at: Tensor) -> tuple[Tensor, DecoderState]:
        """Read the last `token`, standing `at` a station, both [rows]. Returns features [rows, any] and a new state."""

    @abstractmethod
    def score_in_context(
        self, memory: Memory, features: Tensor, at: Tensor, context: Context, journey: Tensor, inspect: bool = False
    ) -> Scores:
        """Return logits [rows, stations] for some rows of `features`. `journey` is each row's place in `context`."""

    def scorer(self, memory: Memory, journeys: Sequence[Journey], device: torch.device, rounds: int | None) -> Scorer:
        return _DecoderScorer(self, memory, journeys, device)

    def advance_along(self, memory: Memory, batch: Packed) -> Tensor:
        """Return the features at every step of known routes. Decoders override this where they can go faster."""
        state = self.start_in_context(memory, batch.context or Context(batch.origin, batch.destination))
        features = []
        for token, at in zip(batch.fed.split(batch.sizes), batch.at.split(batch.sizes)):
            step_features, state = self.advance(memory, state[: len(token)], token, at)
            features.append(step_features)
        return torch.cat(features)


class Decoder(StepDecoder):
    """The base of a new decoder. Write `project_stations`, `start`, `advance` and `score`, and register it."""

    @abstractmethod
    def start(self, memory: Memory, origin: Tensor, destination: Tensor) -> DecoderState:
        """The state before the first step. `origin` and `destination` are [rows]."""

    @abstractmethod
    def score(self, memory: Memory, features: Tensor, at: Tensor, inspect: bool = False) -> Scores:
        """Return logits [rows, stations] for some rows of `features`. With `inspect`, add any attention weights."""

    def start_in_context(self, memory: Memory, context: Context) -> DecoderState:
        return self.start(memory, context.origin, context.destination)

    def score_in_context(
        self, memory: Memory, features: Tensor, at: Tensor, context: Context, journey: Tensor, inspect: bool = False
    ) -> Scores:
        return self.score(memory, features, at, inspect)


class _DecoderScorer(Scorer):
    """A decoder learned only journeys with two ends, so it starts afresh at each waypoint."""

    def __init__(self, decoder: StepDecoder, memory: Memory, journeys: Sequence[Journey], device: torch.device) -> None:
        self.decoder, self.memory, self.journeys, self.device = decoder, memory, journeys, device
        self._on_cpu = device.type == "cpu"

    def start(self, stage: int, progress: Progress) -> None:
        ends = np.array([(journey.origin, *journey.targets)[stage : stage + 2] for journey in self.journeys]).T.copy()
        told = [journey.disruptions for journey in self.journeys]
        self.context = self.decoder.encode_journeys(self.memory, self._tensor(ends[0]), self._tensor(ends[1]), told)
        self.state = self.decoder.start_in_context(self.memory, self.context.take(self._tensor(progress.stage)))

    def advance(self, token: np.ndarray, progress: Progress) -> None:
        inputs = self._tensor(token), self._tensor(progress.at)
        self.features, self.state = self.decoder.advance(self.memory, self.state, *inputs)

    def score(self, progress: Progress, rows: np.ndarray, inspect: bool) -> Scores:
        features = self.features
        if len(rows) < len(progress.at):
            features = features.index_select(0, self._tensor(rows))
        at, journey = self._tensor(progress.at[rows]), self._tensor(progress.stage[rows])
        scores = self.decoder.score_in_context(self.memory, features, at, self.context, journey, inspect)
        return scores._replace(states=features) if inspect and scores.states is None else scores

    def keep(self, parent: np.ndarray) -> None:
        self.state = self.state[self._tensor(parent)]

    def _tensor(self, array: np.ndarray) -> Tensor:
        tensor = torch.from_numpy(array)
        return tensor if self._on_cpu else tensor.to(self.device)

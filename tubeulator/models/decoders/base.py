"""What every decoder offers to the search and to the trainer."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from tubeulator.models.rules.base import Progress
from tubeulator.routing.disruptions import Disruptions

Memory = dict[str, Tensor]  # all that depends on the stations alone, computed once


class DecoderState:
    """Tensors with one row per hypothesis. Never changed in place, so beams can share a parent."""

    __slots__ = ("parts",)

    def __init__(self, *parts: Tensor) -> None:
        self.parts = parts

    def __getitem__(self, rows: Tensor | slice) -> "DecoderState":
        if isinstance(rows, slice):
            return DecoderState(*(part[rows] for part in self.parts))
        return DecoderState(*[part.index_select(0, rows) for part in self.parts])


class Scores(NamedTuple):
    logits: Tensor  # [rows, tokens], before any mask
    attention: Tensor | None = None  # [rows, heads, stations]
    disruption_attention: Tensor | None = None  # [rows, heads, disruptions]; the rest goes to "none of them"
    states: Tensor | None = None  # [rows, width], where `advance` does not give them


class Briefing(NamedTuple):
    """What a decoder knows of each journey before it sets off."""

    origin: Tensor  # [journeys]
    destination: Tensor  # [journeys]
    notices: Tensor | None = None  # [journeys, slots, any width]: a vector per disruption. None if it knows of none
    present: Tensor | None = None  # [journeys, slots]
    bonuses: Tensor | None = None  # [1, stations], for a lone journey: the arrival bonus on offer at each

    def take(self, rows: Tensor) -> "Briefing":
        return Briefing._make(None if part is None else part.index_select(0, rows) for part in self)


class Packed(NamedTuple):
    """Routes sorted longest first and laid out step by step, with no padding."""

    origin: Tensor  # [routes]
    destination: Tensor  # [routes]
    sizes: list[int]  # how many routes are still going at each step
    fed: Tensor  # [sum(sizes)]: the token fed in
    at: Tensor  # [sum(sizes)]: the teacher's position
    briefing: Briefing | None = None  # None: only the two ends

    def routes_and_steps(self) -> tuple[Tensor, Tensor]:
        """The route and the step of each packed position."""
        sizes = torch.tensor(self.sizes, device=self.fed.device)
        steps, routes = (torch.arange(self.sizes[0], device=sizes.device) < sizes[:, None]).nonzero().unbind(1)
        return routes, steps


class Decoder(nn.Module, ABC):
    """A step is `advance` then `score`. They are separate because most steps offer no choice to score.

    A decoder keeps nothing between calls: one instance serves many threads.
    """

    reads_frontiers = False  # True: it is asked `score_frontiers`, and its rules follow each hypothesis's trains

    @abstractmethod
    def project_stations(self, stations: Tensor) -> Memory:
        """Project the encoder's output, [stations, width]."""

    @abstractmethod
    def start(self, memory: Memory, origin: Tensor, destination: Tensor) -> DecoderState: ...

    @abstractmethod
    def advance(self, memory: Memory, state: DecoderState, token: Tensor, at: Tensor) -> tuple[Tensor, DecoderState]:
        """Read the last token. Returns features [rows, width] and the new state."""

    @abstractmethod
    def score(self, memory: Memory, features: Tensor, at: Tensor, inspect: bool = False) -> Scores: ...

    def brief(self, memory: Memory, origin: Tensor, destination: Tensor, told: Sequence[Disruptions]) -> Briefing:
        """A decoder that reads disruptions overrides this and the two methods below. The others are blind."""
        return Briefing(origin, destination)

    def start_briefed(self, memory: Memory, briefing: Briefing) -> DecoderState:
        return self.start(memory, briefing.origin, briefing.destination)

    def score_briefed(
        self, memory: Memory, features: Tensor, at: Tensor, briefing: Briefing, journey: Tensor, inspect: bool = False
    ) -> Scores:
        """`journey` is each row's place in the briefing."""
        return self.score(memory, features, at, inspect)

    def score_frontiers(self, memory: Memory, briefing: Briefing, progress: Progress) -> Scores:
        raise NotImplementedError

    def advance_along(self, memory: Memory, batch: Packed) -> Tensor:
        """Features at every position of known routes. Decoders override this where they can go faster."""
        state = self.start_briefed(memory, batch.briefing or Briefing(batch.origin, batch.destination))
        features = []
        for token, at in zip(batch.fed.split(batch.sizes), batch.at.split(batch.sizes)):
            step_features, state = self.advance(memory, state[: len(token)], token, at)
            features.append(step_features)
        return torch.cat(features)

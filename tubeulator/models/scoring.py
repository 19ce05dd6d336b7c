"""What a search asks of any model: to score the next token of each of its hypotheses, under a mask."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from tubeulator.models.rules.base import Progress
from tubeulator.models.wave_graph import WaveRecord
from tubeulator.routing.journey import Journey

# Finite in float16, unlike -inf or -1e9, and still exactly zero after a softmax.
MASKED_LOGIT = -1e4


def masked_log_probs(logits: Tensor, allowed: Tensor, temperature: float = 1.0) -> Tensor:
    if temperature != 1.0:
        logits = logits / temperature
    return torch.log_softmax(torch.where(allowed, logits, MASKED_LOGIT), dim=-1)


Memory = dict[str, Tensor]  # tensors that depend on the weights and the stations alone, computed once
# What the rows of a weight stand for. A heading is a line and a direction, and a track one line's hop, either way.
Axis = Literal["stations", "lines", "headings", "tracks"]


class Scores(NamedTuple):
    """A model's scores for each row's next token. Only `logits` is required, and the rest is for inspection."""

    logits: Tensor  # [rows, tokens], before any mask
    attention: Tensor | None = None  # [rows, heads, stations]
    disruption_attention: Tensor | None = None  # [rows, heads, disruptions]; the rest goes to "none of them"
    states: Tensor | None = None  # [rows, width], where `advance` does not give them


class Scorer(ABC):
    """A model at work on one search. It has a row for each live hypothesis; `Progress.stage` is the row's journey."""

    @abstractmethod
    def start(self, stage: int, progress: Progress) -> None:
        """Set off towards `journey.targets[stage]`."""

    def advance(self, token: np.ndarray, progress: Progress) -> None:  # noqa: B027 (a model may keep no state)
        """Read each row's last token."""

    @abstractmethod
    def score(self, progress: Progress, rows: np.ndarray, inspect: bool) -> Scores:
        """Only `rows` are scored, since most have no choice to make."""

    def keep(self, parent: np.ndarray) -> None:  # noqa: B027
        """The new rows continue these."""

    def waves(self) -> list[WaveRecord]:
        return []


class Searchable(nn.Module, ABC):
    """Any model that a search can follow. It keeps nothing between calls: one instance serves many threads."""

    works_by_destination = False  # True: journeys to one destination share its work, so a batch groups them
    switched_off: frozenset[str] = frozenset()  # of its `parts`. Only ever set on a copy
    # The layers whose rows stand for the network's parts. Without this, it opens only on its own numbering of them.
    axes: ClassVar[Mapping[str, Axis] | None] = None

    @abstractmethod
    def project_stations(self, stations: Tensor) -> Memory:
        """From the encoder's output [stations, width], compute a dict of the tensors that all journeys share."""

    @abstractmethod
    def scorer(self, memory: Memory, journeys: Sequence[Journey], device: torch.device, rounds: int | None) -> Scorer:
        """`journeys` hold only the disruptions that it is told of. `rounds` is for a model that thinks in them."""

    def remembering(self, memory: Memory) -> "Searchable":
        """A twin for one task that searches the same journeys several times. It may keep its work between them."""
        return self

    def parts(self) -> list[str]:
        """The names of what `without` can switch off."""
        return []

    def without(self, memory: Memory, part: str) -> Memory:
        """The memory with which it runs without one of its `parts`. Never change the weights, or `memory` itself."""
        return memory

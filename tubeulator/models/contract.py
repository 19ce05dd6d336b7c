"""Trying a user's decoder on a few rows, so that a mistake in it is named before any training or search."""

import contextlib
import inspect
import traceback
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from tubeulator.errors import ConfigError, TubeulatorError
from tubeulator.models.config import ModelConfig
from tubeulator.models.decoders.base import Context, Decoder, DecoderState
from tubeulator.models.randomness import numbers_restored
from tubeulator.models.scoring import Scores, Searchable
from tubeulator.models.specs import DecoderSpec
from tubeulator.network.topology import Topology
from tubeulator.routing.disruptions import Disruptions, closure

ROWS = 3  # not a width, nor a likely number of stations, so that a transposed shape shows


def built(spec: DecoderSpec, config: ModelConfig, network: Any) -> Searchable:
    if spec.built_in:
        return spec.builder(config, network)
    if inspect.isabstract(spec.builder):
        lacking = ", ".join(sorted(spec.builder.__abstractmethods__))  # type: ignore[attr-defined]
        raise ConfigError(f"The decoder {spec.name} must define {lacking}.")
    with _blaming(spec.name, "__init__(self, config, topology)"):
        decoder = spec.builder(config, network)
    if not isinstance(decoder, Searchable):
        raise ConfigError(f"The decoder {spec.name} must be a subclass of tubeulator.Decoder, not {_kind(decoder)}.")
    return decoder


@torch.no_grad()
def check_decoder(decoder: Decoder, config: ModelConfig, topology: Topology) -> None:
    """It leaves the weights and the random state as they were."""
    with numbers_restored():
        trial = _Trial(decoder.eval(), config, topology)
        trial.run([()] * ROWS)
        if config.reads_disruptions:
            trial.run([(), (closure(topology, *topology.hops[0]),), ()])
    decoder.train()


class _Trial:
    def __init__(self, decoder: Decoder, config: ModelConfig, topology: Topology) -> None:
        self.decoder, self.name, self.width, self.stations = decoder, config.decoder, config.width, topology.size

    def run(self, told: list[Disruptions]) -> None:
        memory = self._call("project_stations", torch.randn(self.stations, self.width))
        tensors = isinstance(memory, dict) and all(isinstance(part, Tensor) for part in memory.values())
        self._expect(tensors, "project_stations", "a dict of tensors", memory)

        rows = torch.arange(ROWS)
        at = rows % self.stations
        context = self._call("encode_journeys", memory, at, (at + 1) % self.stations, told)
        whole = isinstance(context, Context) and all(part is None or _has_rows(part) for part in context)
        self._expect(whole, "encode_journeys", f"a Context of tensors with a row per journey ({ROWS})", context)

        state = self._call("start_in_context", memory, context, blame="start")
        self._expect(_is_state(state), "start", f"a DecoderState of tensors with {ROWS} rows, as `origin` has", state)
        for _ in range(2):  # the second step reads the state that the first returned
            stepped = self._call("advance", memory, state, at, at)
            pair = isinstance(stepped, tuple) and len(stepped) == 2 and _has_rows(stepped[0]) and _is_state(stepped[1])
            self._expect(pair, "advance", f"(features, DecoderState), each with {ROWS} rows, as `token` has", stepped)
            features, state = stepped

        for some in (rows, rows[1:]):  # a search scores only the rows that have a choice
            arguments = memory, features[some], at[some], context, some, True
            self._check_scores(self._call("score_in_context", *arguments, blame="score"), len(some))

    def _check_scores(self, scores: Any, rows: int) -> None:
        self._expect(isinstance(scores, Scores), "score", "tubeulator.Scores(logits)", scores)
        logits, attention = scores.logits, scores.attention
        wanted = f"logits of shape [rows, stations], here [{rows}, {self.stations}]"
        self._expect(isinstance(logits, Tensor) and logits.shape == (rows, self.stations), "score", wanted, logits)
        if not logits.is_floating_point() or logits.isnan().any():
            raise ConfigError(f"The decoder {self.name}: `score` must return floating-point logits, with no NaN.")
        if attention is not None:
            fits = isinstance(attention, Tensor) and attention.ndim == 3 and attention.shape[::2] == logits.shape
            self._expect(fits, "score", "attention of shape [rows, heads, stations], or none", attention)

    def _call(self, method: str, *arguments: Any, blame: str = "") -> Any:
        with _blaming(self.name, blame or method):
            return getattr(self.decoder, method)(*arguments)

    def _expect(self, holds: bool, method: str, wanted: str, found: Any) -> None:
        if not holds:
            raise ConfigError(f"The decoder {self.name}: `{method}` must return {wanted}, not {_kind(found)}.")


@contextlib.contextmanager
def _blaming(name: str, method: str) -> Iterator[None]:
    try:
        yield
    except TubeulatorError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if frame.name == method.partition("(")[0]][:1]
        where = "".join(f" ({frame.filename}, line {frame.lineno})" for frame in own)
        raise ConfigError(f"The decoder {name} failed in `{method}`{where}: {type(error).__name__}: {error}") from error


def _has_rows(value: Any) -> bool:
    return isinstance(value, Tensor) and value.shape[:1] == (ROWS,)


def _is_state(value: Any) -> bool:
    return isinstance(value, DecoderState) and all(map(_has_rows, value.parts))


def _kind(value: Any) -> str:
    if isinstance(value, Tensor):
        return f"a tensor of shape {list(value.shape)}"
    if isinstance(value, DecoderState):
        return f"DecoderState({', '.join(map(_kind, value.parts))})"
    if isinstance(value, tuple | list):
        return f"({', '.join(map(_kind, value))})"
    return "None" if value is None else f"a value of type {type(value).__name__}"

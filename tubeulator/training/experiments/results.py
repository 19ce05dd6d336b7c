"""Stored experiment results."""

import json
from pathlib import Path
from statistics import fmean
from typing import Any, Self, get_args

import numpy as np
from pydantic import Field, ValidationError, model_validator

from tubeulator.errors import ConfigError
from tubeulator.files.storage import check_output, first_problem, format_header, read_document, write_atomically
from tubeulator.models.checkpoints.manifest import Diversity, Metrics, NetworkStamp, Part
from tubeulator.network.files import earlier_fingerprints
from tubeulator.paths import user_folder
from tubeulator.training.evaluation.comparing import CHEAPEST
from tubeulator.training.experiments.declared import BUNDLED_RESULTS, OURS
from tubeulator.training.experiments.design import Experiment, Metric

# Version 1 has one seed, and no `seeds`, `hits` or `spread`; 2 has no `lengths` or `probes`; 3 has no `design`;
# 4 has no stress tests, costs or `init`.
FORMAT_VERSION = 5
EXPLODED_LOSS = 50  # nats a step; guessing among every station costs under 10
PAIRED_METRICS: tuple[Metric, ...] = get_args(Metric)


class Figures(Part):
    routes: int  # seen in training
    seconds: float
    train_loss: float | None  # of the last epoch; None if it stopped being a number
    kept_epoch: int
    metrics: Metrics | None = None
    beam_gap: float = 0.0  # the share of pairs that the beam gets and greedy misses
    fork_entropy_bits: float = 0.0  # wherever the mask leaves a choice
    by_width: dict[int, float] = Field(default_factory=dict)  # any_in_beam
    spread: Diversity | None = None
    cases: dict[str, int] = Field(default_factory=dict)  # in each stress test that was measured
    mean_cost: float | None = None  # of the first route, where an arm has a cost

    def count(self, measure: str) -> int:
        """Of the pairs or the cases on which it is taken."""
        test = measure.rpartition(":")[0]
        return self.cases.get(test, 0) if test else self.metrics.pairs if self.metrics else 0

    @property
    def exploded(self) -> bool:
        return self.train_loss is None or self.train_loss > EXPLODED_LOSS


class SeedResult(Figures):
    hits: dict[str, str] = Field(default_factory=dict)  # by `measure_name`: a bit for each pair, in hexadecimal

    @model_validator(mode="after")
    def _check_hits(self) -> Self:
        are_whole = [len(bytes.fromhex(bits)) == -(-self.count(name) // 8) for name, bits in self.hits.items()]
        if self.metrics and (not all(are_whole) or set(PAIRED_METRICS) - set(self.hits)):
            raise ValueError("hits must have a bit for each metric and pair")
        return self


class ArmResult(Figures):
    """Its figures are the means of its seeds'."""

    label: str
    seeds: list[SeedResult] = Field(default_factory=list)
    changed: dict[str, Any] = Field(default_factory=dict)  # the settings in which a rerun left the design

    @classmethod
    def of(cls, label: str, seeds: list[SeedResult], changed: dict[str, Any] | None = None) -> Self:
        means = _mean([seed.model_dump(exclude={"hits"}) for seed in seeds])
        return cls(label=label, seeds=seeds, changed=changed or {}, **means)

    @property
    def measures(self) -> list[str]:
        """Those for which every seed has hits."""
        first = self.seeds[0].hits if self.seeds and self.metrics else {}
        return [name for name in first if all(name in seed.hits for seed in self.seeds)]

    def hit_table(self, metric: str) -> np.ndarray:
        """[seeds, pairs], of 0 and 1."""
        bits = np.array([list(bytes.fromhex(seed.hits[metric])) for seed in self.seeds], dtype=np.uint8)
        return np.unpackbits(bits, axis=1, count=self.count(metric)).astype(float)

    def share(self, metric: str) -> float | None:
        if metric in self.measures:
            return float(self.hit_table(metric).mean())
        return getattr(self.metrics, metric, None)


def packed(hits: np.ndarray) -> str:
    return np.packbits(hits.astype(bool)).tobytes().hex()


def _mean(values: list[Any]) -> Any:
    """Field by field. A figure that one seed lacks has no mean."""
    if None in values:
        return None
    if isinstance(values[0], dict):
        return {key: _mean([value[key] for value in values]) for key in values[0] if all(key in v for v in values)}
    return round(fmean(values)) if isinstance(values[0], int) else fmean(values)


class Probe(Part):
    """A row of `Router.probe`."""

    checkpoint: str
    target: str
    measure: str
    model: float
    untrained: float
    station_alone: float


class ExperimentResult(Part):
    name: str
    network: NetworkStamp
    device: str
    arms: list[ArmResult]
    lengths: str = ""  # the stations on each pair's fastest route, in the order of the hits, with spaces between
    probes: list[Probe] = Field(default_factory=list)
    design: Experiment | None = None  # of a user's own

    @property
    def by_cost(self) -> bool:
        return all(CHEAPEST in arm.measures for arm in self.arms)

    def pairs_of_length(self, least: float, most: float) -> np.ndarray:
        lengths = np.array(self.lengths.split(), dtype=int)
        return np.flatnonzero((least <= lengths) & (lengths <= most))


def user_results() -> Path:
    return user_folder() / "experiments"


def checked_result_path(name: str, folder: Path) -> Path:
    check_output(path := folder / f"{name}.json", b"tubeulator-experiment", "an experiment's result")
    return path


def save_result(result: ExperimentResult, folder: Path) -> Path:
    path = checked_result_path(result.name, folder)
    document = format_header("experiment", FORMAT_VERSION) | result.model_dump()
    write_atomically(path, json.dumps(document, indent=1).encode() + b"\n")
    return path


def result_path(name: str, fingerprint: str) -> Path | None:
    """The user's own rerun on this network if there is one, else the bundled result."""
    folders = [user_results() / each for each in (fingerprint, *earlier_fingerprints(fingerprint))]
    paths = (folder / f"{name}.json" for folder in (*folders, BUNDLED_RESULTS))
    return next((path for path in paths if path.is_file()), None)


def own_experiments(fingerprint: str) -> list[str]:
    """The names of a user's results on this network."""
    return sorted(path.stem for path in (user_results() / fingerprint).glob("*.json") if path.stem not in OURS)


def load_result(path: Path) -> ExperimentResult:
    try:
        return ExperimentResult.model_validate(read_document(path, "experiment", FORMAT_VERSION, ConfigError))
    except ValidationError as error:
        raise ConfigError(f"{path} is damaged: {first_problem(error)}.") from error

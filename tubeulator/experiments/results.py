"""Stored experiment results."""

import json
from pathlib import Path

from pydantic import Field, ValidationError

from tubeulator.errors import ConfigError
from tubeulator.network.files import earlier_fingerprints
from tubeulator.paths import DATA, user_folder
from tubeulator.storage import first_problem, format_header, may_replace, read_document, write_atomically
from tubeulator.store.manifest import Metrics, NetworkStamp, Part

FORMAT_VERSION = 1
BUNDLED_RESULTS = DATA / "experiments"
EXPLODED_LOSS = 50  # nats a step; guessing among every station costs under 10


class ArmResult(Part):
    label: str
    routes: int  # seen in training
    seconds: float
    train_loss: float | None  # of the last epoch; None if it stopped being a number
    kept_epoch: int
    metrics: Metrics | None = None
    beam_gap: float = 0  # the share of pairs that the beam gets and greedy misses
    fork_entropy_bits: float = 0
    by_width: dict[int, float] = Field(default_factory=dict)  # any_in_beam

    @property
    def exploded(self) -> bool:
        return self.train_loss is None or self.train_loss > EXPLODED_LOSS


class ExperimentResult(Part):
    name: str
    network: NetworkStamp
    device: str
    arms: list[ArmResult]


def user_results() -> Path:
    return user_folder() / "experiments"


def save_result(result: ExperimentResult, folder: Path) -> Path:
    path = folder / f"{result.name}.json"
    if not may_replace(path, b"tubeulator-experiment"):
        raise ConfigError(f"{path} exists, and is not an experiment's result. Choose another --out.")
    document = format_header("experiment", FORMAT_VERSION) | result.model_dump()
    write_atomically(path, json.dumps(document, indent=1).encode() + b"\n")
    return path


def result_path(name: str, fingerprint: str) -> Path | None:
    """The user's own rerun on this network if there is one, else the bundled result."""
    folders = [user_results() / each for each in (fingerprint, *earlier_fingerprints(fingerprint))]
    paths = (folder / f"{name}.json" for folder in (*folders, BUNDLED_RESULTS))
    return next((path for path in paths if path.is_file()), None)


def load_result(path: Path) -> ExperimentResult:
    try:
        return ExperimentResult.model_validate(read_document(path, "experiment", FORMAT_VERSION, ConfigError))
    except ValidationError as error:
        raise ConfigError(f"{path} is damaged: {first_problem(error)}.") from error

"""A checkpoint folder's JSON and the files that it names. No torch: the charts read only this.

Data files are named after their content and written first. Replacing `checkpoint.json` then commits
them all at once, so a run killed at any moment leaves a whole checkpoint.
"""

import hashlib
import io
import json
import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from tubeulator.errors import CheckpointError
from tubeulator.files.storage import first_problem, format_header, read_document, write_atomically
from tubeulator.models.config import TrainConfig
from tubeulator.network.topology import Topology

# Each version added fields, with defaults that describe the earlier files. 3 and 4 renamed layers: see `loading`.
FORMAT_VERSION = 5
MANIFEST = "checkpoint.json"
LOCK = ".lock"
OWN_LOOP = "own-loop"  # the profile of a model that a user trained by themselves
SNAPSHOTS = "snapshots"
SUFFIXES = {
    "weights": "safetensors",
    "resume": "safetensors",
    "pairs": "csv.gz",
    "stress": "csv.gz",
    "network": "json",
    "routes": "csv.gz",
    "fit": "json",
}
DATA_FILE = re.compile(rf"^({'|'.join(SUFFIXES)})-[0-9a-f]{{12}}\.[a-z.]+$")


class Part(BaseModel):
    model_config = ConfigDict(frozen=True)


class Epoch(Part):
    """Accuracies are on validation pairs. Only `token_accuracy` and the losses are teacher-forced."""

    epoch: int
    seconds: float  # since the run began
    learning_rate: float
    train_loss: float | None  # None before the first step, or in a user's loop. Under a reward, the draws' mean regret
    validation_loss: float
    token_accuracy: float
    greedy: float
    top1: float
    top1_within_1min: float
    any_in_beam: float
    beam_gap: float  # any_in_beam minus greedy, on the same pairs
    disrupted: float | None = None  # greedy routes within a minute of the fastest, over all five disruption tests
    log_likelihood: float | None = None  # these two as in RouteFit, for a run that learns from a file of routes
    first_is_commonest: float | None = None
    proposal: dict[str, float | None] | None = None  # on one: top1_within_1min, by what it does to the pair
    first_probability: float | None = None  # the mean that it gives its first route. Near 1, its beam has collapsed
    cost: float | None = None  # these two as `mean` and `top1_within_1min` of a CostResult
    cost_within_1min: float | None = None


class Point(Epoch):
    """The same figures, in the course of an epoch."""

    routes: int  # seen so far


class Metrics(Part):
    pairs: int
    greedy: float
    top1: float
    top1_within_1min: float
    any_in_beam: float
    recall: float
    arrived: float


class Diversity(Part):
    """How a model shares its probability among a pair's reference routes."""

    pairs: int
    first_probability: float
    entropy_bits: float  # where those routes part


class TeacherForced(Part):
    step_accuracy: float
    fork_accuracy: float
    fork_entropy_bits: float
    heads: dict[str, float] | None = None


class StressResult(Part):
    """One stress test."""

    pairs: int
    arrived: float
    greedy_within_1min: float | None = None
    top1_within_1min: float
    any_within_1min: float
    retried: float


class RouteFit(Part):
    """A model against counted routes. Shares are of journeys, and likelihoods are in nats a journey."""

    pairs: int
    routes: int  # distinct
    journeys: float
    first_is_commonest: float
    track_in_common: float  # the share of a journey's hops that the model's first route also makes
    best_log_likelihood: float  # of the counts' own shares, which no model can beat
    log_likelihood: float | None = None  # over the possible ones. None for the exact router
    impossible: float = 0.0  # to which the model gives no probability at all


class CostResult(Part):
    """A model's first routes, by the cost that it was taught."""

    mean: float | None  # None if it found no route
    fastest_mean: float | None  # what the fastest routes of the same journeys cost
    top1_within_1min: float | None  # of the cheapest. None under a function, for which that is not known
    stress: dict[str, float] = {}  # the same share, by test


class Evaluation(Metrics):
    by_length: dict[str, Metrics]
    beam: int
    teacher_forced: TeacherForced
    stress: dict[str, StressResult] = {}  # by test
    fingerprint: str | None = None  # of the network on which it was measured, if not the one trained on
    proposal: dict[str, float | None] | None = None  # as in an Epoch
    routes: RouteFit | None = None  # on the held-out pairs of the routes that it learned from
    cost: CostResult | None = None


Role = Literal["weights", "resume", "pairs", "stress", "network", "routes", "fit"]
Files = dict[Role, Annotated[str, Field(pattern=DATA_FILE)]]


class Snapshot(Part):
    """The decoder part-way through training. Its files are in the `snapshots` folder."""

    routes: int
    evaluation: Evaluation | None = None
    files: Files


class NetworkStamp(Part):
    name: str
    title: str
    fingerprint: str
    parent: str | None = None  # its fingerprint, if this is a proposal

    @classmethod
    def of(cls, topology: Topology) -> "NetworkStamp":
        parent = topology.parent.fingerprint if topology.parent else None
        return cls(
            name=topology.network.name, title=topology.network.title, fingerprint=topology.fingerprint, parent=parent
        )


ANY_NETWORK = NetworkStamp(name="invented", title="Invented metros", fingerprint="any")


class RoutesStamp(Part):
    """The file of routes that a run learns from. It keeps a copy until it has finished."""

    digest: str
    pairs: int
    journeys: float


class Origin(Part):
    """The checkpoint that a run started from."""

    name: str
    routes: int  # that it had seen


class Manifest(Part):
    profile: str
    config: TrainConfig
    network: NetworkStamp
    parameters: int
    device: str
    threads: int
    saved_epoch: int = 0
    history: list[Epoch] = []
    evaluation: Evaluation | None = None  # written last: a run that has one is finished
    files: Files = {}
    curve: list[Point] = []
    snapshots: list[Snapshot] = []
    epoch_routes: int | None = None  # as `config.epoch_routes` may leave it to the network
    routes: RoutesStamp | None = None  # None: the exact router was its teacher
    init: Origin | None = None
    held_out_pairs: int = 0  # that a user's own loop trained it on, or trained the model that it started from
    diverged: str = ""  # how, if it did. Such a run cannot be resumed, and a new one may take its folder
    snapshot: Annotated[int | None, Field(exclude=True)] = None  # set by `at`

    @property
    def fits_any_network(self) -> bool:
        """A fit of the passengers model belongs to the network of its counts."""
        return self.config.fits_any_network and "fit" not in self.files

    @property
    def trained(self) -> bool:
        """The navigator is trained without being evaluated, since it has no network of its own."""
        if self.config.abilities.learns_from == "counts":
            return True
        return self.evaluation is not None or (self.config.fits_any_network and self.files.keys() == {"weights"})

    def at(self, routes: float) -> "Manifest":
        """As if training had ended at the snapshot nearest to `routes` seen."""
        nearest = min(self.snapshots, key=lambda snapshot: abs(snapshot.routes - routes))
        files = {role: name for role, name in self.files.items() if role == "network"} | nearest.files
        return self.model_copy(update={"snapshot": nearest.routes, "evaluation": nearest.evaluation, "files": files})


def read_manifest(folder: Path) -> Manifest:
    try:
        status = (folder / MANIFEST).stat()
    except (FileNotFoundError, NotADirectoryError):
        raise CheckpointError(f"{folder} is not a checkpoint: it has no {MANIFEST}.") from None
    except OSError as cause:
        raise CheckpointError(f"Cannot read {folder / MANIFEST}: {cause.strerror}.") from cause
    return _read_manifest(folder, (status.st_ino, status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=256)  # every page run lists every checkpoint
def _read_manifest(folder: Path, version: tuple[int, int, int]) -> Manifest:
    document = read_document(folder / MANIFEST, "checkpoint", FORMAT_VERSION, CheckpointError, {4: _to_version_4})
    try:
        return Manifest.model_validate(document)
    except ValidationError as error:
        raise CheckpointError(f"{folder / MANIFEST} is damaged: {first_problem(error)}.") from error


def _to_version_4(document: dict[str, Any]) -> None:
    """The `closed` test was also, or only, stored as `detour`. The leg models recorded `feedback`, but ignored it."""
    if isinstance(evaluation := document.get("evaluation"), dict) and (closed := evaluation.pop("detour", None)):
        evaluation["stress"] = evaluation.get("stress") or {"closed": closed}
    if isinstance(config := document.get("config"), dict) and config.get("decoder") in ("change", "line"):
        config["feedback"] = "input"


def commit(folder: Path, manifest: Manifest, contents: Mapping[str, bytes | None]) -> Manifest:
    """Write `contents` by role (None removes one), then the manifest, then tidy up."""
    files: dict[str, str] = {role: name for role, name in manifest.files.items() if role not in contents}
    for role, content in contents.items():
        if content is not None:
            files[role] = write_content(folder, role, content)
    manifest = manifest.model_copy(update={"files": files})
    document = format_header("checkpoint", FORMAT_VERSION) | manifest.model_dump()
    write_atomically(folder / MANIFEST, json.dumps(document, indent=1).encode() + b"\n")
    kept = {LOCK, *files.values(), *(name for snapshot in manifest.snapshots for name in snapshot.files.values())}
    for path in [*folder.iterdir(), *(folder / SNAPSHOTS).glob("*")]:
        if is_working_file(path) and path.name not in kept:
            path.unlink()
    return manifest


def write_content(folder: Path, role: str, content: bytes) -> str:
    """Returns the file's name."""
    write_atomically(folder / (name := _file_name(role, content)), content)
    return name


def is_working_file(path: Path) -> bool:
    """Whether a run could have left this file behind."""
    return bool(DATA_FILE.match(path.name) or re.fullmatch(r"\.[0-9a-f]{32}\.partial", path.name)) or path.name == LOCK


def read_content(folder: Path, manifest: Manifest, role: str) -> bytes:
    name = next((name for key, name in manifest.files.items() if key == role), None)
    if name is None:
        raise CheckpointError(f"{folder} has no {role} file yet: its training has not finished.")
    try:
        content = (folder / (SNAPSHOTS if manifest.snapshot is not None else "") / name).read_bytes()
    except OSError as error:
        raise CheckpointError(f"{folder} is damaged: cannot read {name} ({error.strerror}).") from error
    if _file_name(role, content) != name:
        raise CheckpointError(f"{folder} is damaged: {name} is truncated or altered.")
    return content


def pairs_content(table: pd.DataFrame) -> bytes:
    buffer = io.BytesIO()
    flags = dict.fromkeys(table.select_dtypes(bool), int)
    table.astype(flags).to_csv(buffer, index=False, float_format="%.6g", compression={"method": "gzip", "mtime": 0})
    return buffer.getvalue()


def read_pairs(folder: Path, manifest: Manifest, role: str = "pairs") -> pd.DataFrame:
    """With the role "stress", the cases of the disruption tests."""
    return pd.read_csv(io.BytesIO(read_content(folder, manifest, role)), compression="gzip")


def _file_name(role: str, content: bytes) -> str:
    return f"{role}-{hashlib.sha256(content).hexdigest()[:12]}.{SUFFIXES[role]}"

"""Finding checkpoints: the bundled ones, and the user's own runs wherever they were written."""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from tubeulator.errors import CheckpointError
from tubeulator.models.config import DECODERS
from tubeulator.network.files import BUNDLED
from tubeulator.network.topology import Topology
from tubeulator.paths import CHECKPOINTS, user_folder
from tubeulator.storage import write_atomically
from tubeulator.store.manifest import LOCK, MANIFEST, Manifest, NetworkStamp, read_manifest

EXACT = "exact"


@dataclass(frozen=True)
class Entry:
    name: str
    folder: Path
    manifest: Manifest | None
    problem: str = ""  # why there is no manifest

    @property
    def bundled(self) -> bool:
        return self.folder.is_relative_to(CHECKPOINTS)

    @property
    def finished(self) -> bool:
        return self.manifest is not None and self.manifest.evaluation is not None


def runs_folder(topology: Topology) -> Path:
    return user_folder() / "runs" / topology.fingerprint


def default_folder(topology: Topology, name: str, resume: bool) -> Path:
    """The first free `name`, `name-2`, ... in the user folder or, to resume, the last used one."""
    runs = runs_folder(topology)
    previous = runs / name
    for copy in count(1):
        folder = runs / (name if copy == 1 else f"{name}-{copy}")
        if not folder.exists():
            break
        previous = folder
    return previous if resume else folder


def register(folder: Path, topology: Topology) -> None:
    """Leave a pointer to a run outside the user folder, so that the app finds it."""
    path, runs = folder.resolve(), runs_folder(topology)
    if path.parent != runs.resolve() and not path.is_relative_to(CHECKPOINTS):
        write_atomically(runs / f"{hashlib.sha256(bytes(path)).hexdigest()[:12]}.link", bytes(path))


def checkpoints_for(topology: Topology) -> dict[str, Entry]:
    """By name: the bundled ones first, then the user's, oldest first."""
    entries: dict[str, Entry] = {}
    for folder in [*_bundled_folders(topology), *_run_folders(runs_folder(topology))]:
        name, copy = folder.name, 1
        while name in entries or name == EXACT:
            copy += 1
            name = f"{folder.name}-{copy}"
        try:
            manifest = read_manifest(folder)
        except CheckpointError as error:
            entries[name] = Entry(name, folder, None, str(error))
        else:
            if manifest.network.fingerprint == topology.fingerprint:
                entries[name] = Entry(name, folder, manifest)
    return entries


def trained_networks() -> Iterator[tuple[NetworkStamp, Path]]:
    """The copies of users' networks that their runs carry."""
    for runs in sorted((user_folder() / "runs").glob("*")):
        for folder in _run_folders(runs):
            with contextlib.suppress(CheckpointError):
                manifest = read_manifest(folder)
                if "network" in manifest.files:
                    yield manifest.network, folder / manifest.files["network"]


def find_checkpoint(model: str | Path, topology: Topology) -> Path:
    """A checkpoint's name, a folder, or a decoder's name for its newest finished run."""
    entries = checkpoints_for(topology)
    if isinstance(model, str) and model in entries:
        return entries[model].folder
    folder = os.path.expanduser(model)
    runs = [e.folder for e in entries.values() if e.finished and e.manifest and e.manifest.config.decoder == model]
    if os.path.isdir(folder) and (not runs or os.path.isfile(os.path.join(folder, MANIFEST))):
        return Path(folder)
    if runs:
        return runs[-1]
    choices = ", ".join([EXACT, *(name for name, entry in entries.items() if entry.finished)])
    raise CheckpointError(
        f"There is no model called {str(model)!r} for {topology.network.title}, and no such folder. "
        f"Choose one of {choices}, or make one with `{train_command(str(model), topology)}`."
    )


def train_command(model: str, topology: Topology) -> str:
    decoder = next((name for name in DECODERS if model.startswith(name)), DECODERS[0])
    profile = "published-dev" if "published" in model else "quick"
    network = topology.network.name if topology.network.name in BUNDLED else "FILE"
    return f"tubeulator train --model {decoder} --profile {profile} --network {network}"


def require_network(folder: Path, manifest: Manifest, topology: Topology) -> None:
    if manifest.network.fingerprint != topology.fingerprint:
        raise CheckpointError(
            f"{folder} was trained on another network ({manifest.network.title}, fingerprint "
            f"{manifest.network.fingerprint}), not on {topology.network.title} ({topology.fingerprint}). "
            "Choose its own network, or train a model on this one."
        )


def is_running(folder: Path) -> bool:
    if not (folder / LOCK).exists():
        return False
    try:
        with FileLock(folder / LOCK, timeout=0):
            return False
    except Timeout:
        return True
    except OSError:
        return False


def _bundled_folders(topology: Topology) -> list[Path]:
    name = topology.network.name
    if name not in BUNDLED:
        return []
    parent = CHECKPOINTS if name == BUNDLED[0] else CHECKPOINTS / name
    folders = [folder for folder in parent.glob("*") if folder.is_dir() and folder.name not in BUNDLED]
    return sorted(folders, key=lambda f: (DECODERS.index(f.name) if f.name in DECODERS else len(DECODERS), f.name))


def _run_folders(runs: Path) -> list[Path]:
    folders = [*runs.glob("*"), *(Path(os.fsdecode(link.read_bytes())) for link in runs.glob("*.link"))]
    return sorted((f for f in folders if (f / MANIFEST).is_file()), key=lambda f: (f / MANIFEST).stat().st_mtime)

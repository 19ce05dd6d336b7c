"""Finding checkpoints: the bundled ones, and the user's own runs wherever they were written."""

import contextlib
import hashlib
import os
import shlex
import warnings
from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from tubeulator.errors import CheckpointError, TubeulatorError
from tubeulator.files.storage import write_atomically
from tubeulator.models.checkpoints.manifest import LOCK, MANIFEST, Manifest, NetworkStamp, read_manifest
from tubeulator.models.checkpoints.networks import trained_topology
from tubeulator.models.config import NAVIGATOR, PASSENGERS
from tubeulator.models.registry import decoder_specs
from tubeulator.network.files import BUNDLED, earlier_fingerprints, is_bundled, released_network, user_networks
from tubeulator.network.topology import Topology
from tubeulator.paths import CHECKPOINTS, DATA, user_folder
from tubeulator.text.wording import split_snapshot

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
    def usable(self) -> bool:
        return self.manifest is not None and self.manifest.trained

    @property
    def finished(self) -> bool:
        """It has test results on this network."""
        return self.manifest is not None and self.manifest.evaluation is not None


def runs_folder(topology: Topology) -> Path:
    return user_folder() / "runs" / topology.fingerprint


def default_folder(topology: Topology, name: str, resume: bool, reserved: Container[str] = ()) -> Path:
    """The first free `name`, `name-2`, ... in the user folder or, to resume, the last used one."""
    runs, earlier = runs_folder(topology), _earlier_run_folders(topology)
    previous = runs / name
    for copy in count(1):
        folder = runs / (name if copy == 1 else f"{name}-{copy}")
        taken = [place / folder.name for place in (runs, *earlier) if os.path.exists(place / folder.name)]
        if not taken and folder.name not in reserved:
            break
        previous = next((each for each in taken if (each / MANIFEST).exists()), previous)
    return previous if resume else folder


def folder_for(name: str | os.PathLike[str], topology: Topology) -> Path:
    """A plain name means a new folder among the user's runs. Anything else is a path."""
    if not isinstance(name, str | os.PathLike) or not os.fspath(name).strip():
        raise CheckpointError(f'A run is saved under a name, such as "mine", or in a folder, not {name!r}.')
    if not isinstance(name, str) or os.path.basename(name) != name or name.startswith((".", "~")):
        return Path(name).expanduser()
    return default_folder(topology, name, resume=False, reserved={EXACT, *checkpoints_for(topology)})


def register(folder: Path, topology: Topology) -> None:
    """Leave a pointer to a run outside the user folder, so that the app finds it."""
    path, runs = folder.resolve(), runs_folder(topology)
    if path.parent != runs.resolve() and not path.is_relative_to(CHECKPOINTS):
        try:
            write_atomically(runs / f"{hashlib.sha256(bytes(path)).hexdigest()[:12]}.link", bytes(path))
        except TubeulatorError as error:  # the run itself is unharmed
            warnings.warn(f"The app will not list this run; give its folder as the model. {error}", stacklevel=1)


def checkpoints_for(topology: Topology) -> dict[str, Entry]:
    """By name: the bundled ones, the user's own, then those trained on other timetables. Each group oldest first."""
    own = [
        runs
        for each in dict.fromkeys([topology.root, topology])
        for runs in (*_earlier_run_folders(each), runs_folder(each))
    ]
    others = [runs for runs in sorted((user_folder() / "runs").glob("*")) if runs not in own]
    expected = [*_bundled_folders(topology), *(folder for runs in own for folder in _run_folders(runs))]
    entries: dict[str, Entry] = {}
    for folder in dict.fromkeys([*expected, *(folder for runs in others for folder in _run_folders(runs))]):
        name, copy = folder.name, 1
        while name in entries or name == EXACT:
            copy += 1
            name = f"{folder.name}-{copy}"
        try:
            manifest = read_manifest(folder)
        except CheckpointError as error:
            if folder in expected:
                entries[name] = Entry(name, folder, None, str(error))
        else:
            if trained_topology(folder, manifest, topology):
                entries[name] = Entry(name, *as_evaluated(folder, manifest, topology))
    # A fit that no longer opens keeps the name, so that its fault is reported and no other model passes for it.
    fits = [e for e in entries.values() if e.folder in expected and any(e.folder.glob("fit-*.json"))]
    # Only London has a fit of ours. Elsewhere the user's newest serves.
    if fits and topology.root.network.name != BUNDLED[0]:
        entries[PASSENGERS] = replace(fits[-1], name=PASSENGERS)
    return entries


def snapshots_of(entry: Entry) -> dict[str, Entry]:
    """By name, such as `hybrid@4608`."""
    views = [entry.manifest.at(snapshot.routes) for snapshot in entry.manifest.snapshots] if entry.manifest else []
    return {(name := f"{entry.name}@{view.snapshot}"): Entry(name, entry.folder, view) for view in views}


def named_entry(entries: dict[str, Entry], name: str) -> Entry | None:
    """`name@routes` means the nearest snapshot."""
    model, routes = split_snapshot(name)
    if name in entries or routes is None or model not in entries:
        return entries.get(name)
    snapshots = {
        entry.manifest.snapshot or 0: entry for entry in snapshots_of(entries[model]).values() if entry.manifest
    }
    return snapshots.get(min(snapshots, key=lambda seen: abs(seen - routes), default=-1))


def find_model(model: str | Path, topology: Topology) -> tuple[Path, Manifest]:
    """As `find_checkpoint`, where `name@routes` means the snapshot nearest to that many routes seen."""
    name, routes = split_snapshot(model) if isinstance(model, str) else (model, None)
    if routes is not None and (model in checkpoints_for(topology) or os.path.isdir(os.path.expanduser(model))):
        name, routes = model, None
    folder = find_checkpoint(name, topology)
    folder, manifest = as_evaluated(folder, read_manifest(folder), topology)
    if routes is not None and not manifest.snapshots:
        raise CheckpointError(f"{name} has no snapshots. To keep some, train with --set snapshots=0,5000,50000.")
    return folder, manifest if routes is None else manifest.at(routes)


def every_run() -> Iterator[Entry]:
    """The user's, on any network, but for those that are damaged."""
    for runs in sorted((user_folder() / "runs").glob("*")):
        for folder in _run_folders(runs):
            with contextlib.suppress(CheckpointError):
                yield Entry(folder.name, folder, read_manifest(folder))


def trained_networks() -> Iterator[tuple[NetworkStamp, Path]]:
    """The copies of users' networks that their runs carry."""
    for run in every_run():
        if run.manifest and "network" in run.manifest.files:
            yield run.manifest.network, run.folder / run.manifest.files["network"]


def find_checkpoint(model: str | Path, topology: Topology) -> Path:
    """A checkpoint's name, a folder, or a decoder's name for its newest finished run."""
    entries = checkpoints_for(topology)
    if isinstance(model, str) and model in entries:
        return entries[model].folder
    folder = os.path.expanduser(model)
    finished = {e.folder: e.manifest for e in entries.values() if e.usable and e.manifest}
    runs = [folder for folder, manifest in finished.items() if manifest.config.decoder == model]
    runs.sort(key=lambda folder: _nearness(finished[folder].network, topology))
    if os.path.isdir(folder) and (not runs or os.path.isfile(os.path.join(folder, MANIFEST))):
        return Path(folder)
    if runs:
        return runs[-1]
    if elsewhere := _networks_with(str(model), topology):
        raise CheckpointError(
            f"There is no model called {str(model)!r} for {topology.network.title}, but you have a run of that name on "
            f"another network. Add {' or '.join(elsewhere)}."
        )
    choices = ", ".join([EXACT, *(name for name, entry in entries.items() if entry.usable)])
    raise CheckpointError(
        f"There is no model called {str(model)!r} for {topology.network.title}, and no such folder. "
        f"Choose one of {choices}, or make one with `{train_command(str(model), topology)}`."
    )


def _networks_with(name: str, topology: Topology) -> list[str]:
    """The --network flags that would find a user's runs of this name."""
    flags = []
    for run in every_run():
        if run.name == name and (found := run.manifest) and not trained_topology(run.folder, found, topology):
            is_named = found.network.name in (*BUNDLED, *user_networks()) and not found.network.parent
            copy = run.folder / found.files.get("network", "")
            flags.append(f"--network {shlex.quote(found.network.name if is_named else str(copy))}")
    return list(dict.fromkeys(flags))


def _nearness(trained: NetworkStamp, topology: Topology) -> tuple[bool, bool]:
    return trained.fingerprint == topology.fingerprint, bool(trained.parent)


def train_command(model: str, topology: Topology) -> str:
    if model.startswith(PASSENGERS):
        return "tubeulator fit-passengers --demand FILE --counts FILE --network FILE"
    decoder = next((name for name in decoder_specs() if model.startswith(name)), "gru")
    profile = "published-dev" if "published" in model else "quick"
    if topology.parent:
        return f"tubeulator train --init {decoder} --network FILE"
    network = topology.network.name if is_bundled(topology.network) else "FILE"
    return f"tubeulator train --model {decoder} --profile {profile} --network {network}"


def can_resume(folder: Path) -> bool:
    return (folder / MANIFEST).is_file() and not read_manifest(folder).diverged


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
    name = topology.root.network.name
    anywhere = [CHECKPOINTS / NAVIGATOR, CHECKPOINTS / PASSENGERS]
    if not is_bundled(topology.root.network):
        return anywhere
    parent = CHECKPOINTS if name == BUNDLED[0] else CHECKPOINTS / name
    folders = {*anywhere, *(f for f in parent.glob("*") if f.is_dir() and f.name not in BUNDLED)}
    order = {name: place for place, name in enumerate(decoder_specs())}
    return sorted(folders, key=lambda folder: (order.get(folder.name, len(order)), folder.name))


def _earlier_run_folders(topology: Topology) -> list[Path]:
    return [user_folder() / "runs" / fingerprint for fingerprint in earlier_fingerprints(topology.fingerprint)]


def _run_folders(runs: Path) -> list[Path]:
    links = filter(Path.is_file, runs.glob("*.link"))  # a run may have such a name too
    folders = [*runs.glob("*"), *(Path(os.fsdecode(link.read_bytes())) for link in links)]
    saved = {}
    for folder in folders:
        with contextlib.suppress(OSError, ValueError):  # it is no run, or has just been deleted
            saved[folder] = (folder / MANIFEST).stat().st_mtime
    return sorted(saved, key=saved.__getitem__)


def evaluation_folder(folder: Path, manifest: Manifest, topology: Topology) -> Path:
    """Where the model in `folder` keeps its results on this network."""
    if (
        folder.is_relative_to(CHECKPOINTS)
        and released_network(topology.fingerprint) == DATA / f"{topology.network.name}.json"
    ):
        return CHECKPOINTS / manifest.config.decoder / topology.network.name
    return (
        user_folder()
        / "evaluations"
        / Path(manifest.files.get("weights", manifest.config.decoder)).stem
        / topology.fingerprint
    )


def as_evaluated(folder: Path, manifest: Manifest, topology: Topology) -> tuple[Path, Manifest]:
    """A checkpoint, with the results that it has for this network and no others."""
    if not manifest.fits_any_network or not manifest.trained:
        return folder, manifest
    if ((evaluated := evaluation_folder(folder, manifest, topology)) / MANIFEST).is_file():
        with contextlib.suppress(CheckpointError):  # a damaged one is made again
            return evaluated, read_manifest(evaluated)
    weights = {role: name for role, name in manifest.files.items() if role == "weights"}
    return folder, manifest.model_copy(update={"evaluation": None, "files": weights})

"""Holding a run's folder, so that two runs never write into one."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from tubeulator.errors import CheckpointError
from tubeulator.models.checkpoints.catalogue import default_folder
from tubeulator.models.checkpoints.manifest import LOCK, MANIFEST, is_working_file, read_manifest
from tubeulator.network.topology import Topology


@contextlib.contextmanager
def claim(folder: Path, resume: bool = False) -> Iterator[Path]:
    """Hold the folder's lock. It must be new, or hold only what a killed run left, or the checkpoint to `resume`.

    If the work fails before it has saved anything, the folders that were made for it go again.
    """
    made = []
    try:
        made = [each for each in (folder, *folder.parents) if not each.exists()]
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / LOCK, timeout=2)
        lock.acquire()
    except Timeout as error:
        raise CheckpointError(f"Another run is writing into {folder} now.") from error
    except OSError as error:
        raise CheckpointError(f"Cannot write into {folder}: {error.strerror}.") from error
    try:
        if (folder / MANIFEST).exists():
            if not resume and not _has_diverged(folder):
                raise CheckpointError(
                    f"{folder} already holds a checkpoint. Choose another --out, or continue a training with --resume."
                )
        elif not all(map(is_working_file, folder.iterdir())):
            raise CheckpointError(f"{folder} is not empty. Choose a new or empty folder for --out.")
        yield folder
    finally:
        # Deleted while still held: once released, the file may be another run's.
        with contextlib.suppress(OSError):
            (folder / LOCK).unlink()
        lock.release()
        with contextlib.suppress(OSError):
            for each in made:
                each.rmdir()


@contextlib.contextmanager
def claim_new(topology: Topology, name: str) -> Iterator[Path]:
    """The first free `name`, `name-2`, ... in the user folder. Making it is what takes it."""
    while True:
        try:
            (folder := default_folder(topology, name, resume=False)).mkdir(parents=True)
            break
        except FileExistsError:
            continue
        except OSError as error:
            raise CheckpointError(f"Cannot write into {folder}: {error.strerror}.") from error
    try:
        with claim(folder):
            yield folder
    finally:
        with contextlib.suppress(OSError):
            folder.rmdir()


def _has_diverged(folder: Path) -> bool:
    with contextlib.suppress(CheckpointError):
        return bool(read_manifest(folder).diverged)
    return False

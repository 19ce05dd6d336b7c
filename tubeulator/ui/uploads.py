"""Importing and training on an uploaded feed. Both run as low-priority processes, so no page waits on them.

An upload is named after its content. Only a visitor who uploaded it, or has that name in a link, can see it.
"""

import contextlib
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tubeulator.errors import FeedError, RouteTypeError, TubeulatorError
from tubeulator.files.storage import write_atomically
from tubeulator.network.files import user_networks
from tubeulator.network.gtfs.options import DEFAULT_WALK_METRES
from tubeulator.paths import PACKAGE, user_folder
from tubeulator.store.leftovers import left_behind
from tubeulator.ui.hosting import require_writing
from tubeulator.ui.worker import Status

MAX_TRAININGS = 2
STOPPED = "The work was interrupted, or ran out of memory."

_USUAL = {"walk_metres": DEFAULT_WALK_METRES}
_trainings: dict[Path, subprocess.Popen] = {}
_lock = threading.Lock()


def is_upload(name: str) -> bool:
    return bool(re.fullmatch(r"upload-[0-9a-f]{20}", name))


def upload_path(name: str) -> Path:
    return user_folder() / "uploads" / f"{name}.json"


def import_feed(file_name: str, content: bytes, options: Mapping[str, Any] | list[str]) -> str:
    """The new network's name. `options` are those of `GtfsOptions.as_typed`, or flags such as `--day=2026-01-05`."""
    require_writing()
    if not isinstance(options, Mapping):
        flags = (flag.removeprefix("--").partition("=") for flag in options)
        options = {name.replace("-", "_"): value for name, _, value in flags}
    digest = hashlib.sha256(content)
    digest.update(json.dumps(options, sort_keys=True).encode())
    name = f"upload-{digest.hexdigest()[:20]}"
    with tempfile.TemporaryDirectory() as folder:
        feed, status_file = Path(folder) / "feed.zip", Path(folder) / "status.json"
        feed.write_bytes(content)
        job = {"job": "import", "feed": str(feed), "out": str(upload_path(name)), "options": {**options, "name": name}}
        failed, status = (
            _start(status_file, job | {"title": Path(file_name).stem or name}).wait(),
            Status.read(status_file),
        )
    if failed:
        message = status.error.replace(str(feed), file_name).replace(feed.name, file_name) or STOPPED
        raise RouteTypeError(message, status.route_types) if status.route_types else FeedError(message)
    write_atomically(upload_path(name).with_suffix(".txt"), "\n".join(status.report).encode())
    changed = [f"{key.replace('_', ' ')} {value}" for key, value in options.items() if value != _USUAL.get(key)]
    write_atomically(upload_path(name).with_suffix(".label"), ", ".join([file_name, *changed]).encode())
    return name


def copy_words(name: str) -> str:
    """What tells a network from another of the same title: for an upload, its file and its options."""
    if not is_upload(name):
        return name
    if (label := upload_path(name).with_suffix(".label")).is_file():
        return label.read_text("utf-8")
    return time.strftime("uploaded %d %b %Y, %H:%M", time.localtime(upload_path(name).stat().st_mtime))


def import_report(name: str) -> list[str]:
    path = upload_path(name).with_suffix(".txt")
    return path.read_text("utf-8").splitlines() if is_upload(name) and path.is_file() else []


def owned_by(visitor: str) -> list[str]:
    """Oldest first."""
    return [mark.name for mark in sorted(_shelf(visitor).glob("upload-*"), key=lambda mark: mark.stat().st_mtime)]


def claim(visitor: str, name: str) -> None:
    require_writing()
    write_atomically(_shelf(visitor) / name, b"")


def remove(visitor: str, name: str) -> None:
    """With its models and results, unless someone else has uploaded the same feed, or another network uses them."""
    require_writing()
    (_shelf(visitor) / name).unlink(missing_ok=True)
    if any(_shelf(visitor).parent.glob(f"*/{name}")):
        return
    for folder in left_behind(upload_path(name), _other_networks(name), is_upload):
        if process := _trainings.pop(folder, None):
            process.kill()
            process.wait()
        shutil.rmtree(folder, ignore_errors=True)
        folder.with_suffix(".status").unlink(missing_ok=True)
    for suffix in (".json", ".txt", ".label"):
        upload_path(name).with_suffix(suffix).unlink(missing_ok=True)


def _other_networks(name: str) -> list[Path]:
    uploaded = (path for path in upload_path(name).parent.glob("upload-*.json") if path.stem != name)
    return [*uploaded, *user_networks().values()]


def start_training(network: Path, decoder: str, folder: Path) -> None:
    _start_once(folder, {"job": "train", "network": str(network), "decoder": decoder, "folder": str(folder)})


def start_evaluation(network: Path, model: Path, folder: Path) -> None:
    """`folder` is where the results will be."""
    _start_once(folder, {"job": "evaluate", "network": str(network), "model": str(model)})


def is_training(folder: Path) -> bool:
    return folder in _trainings and _trainings[folder].poll() is None


def training_status(folder: Path) -> Status:
    return Status.read(folder.with_suffix(".status"))


def last_words(folder: Path) -> str:
    """Of a training that this server started: its progress, or why it failed."""
    if folder not in _trainings:
        return ""
    status = training_status(folder)
    return status.error or (STOPPED if _trainings[folder].poll() else status.activity)


def _shelf(visitor: str) -> Path:
    return user_folder() / "uploads" / "visitors" / hashlib.sha256(visitor.encode()).hexdigest()[:32]


def _start_once(folder: Path, job: dict[str, Any]) -> None:
    require_writing()
    with _lock:
        if is_training(folder):
            return
        if sum(map(is_training, _trainings)) >= MAX_TRAININGS:
            raise TubeulatorError(f"{MAX_TRAININGS} models are being trained or tested already. Try again in a minute.")
        Status().write(status_file := folder.with_suffix(".status"))
        _trainings[folder] = _start(status_file, job)


def _start(status_file: Path, job: dict[str, Any]) -> subprocess.Popen:
    search_path = os.pathsep.join(filter(None, [str(PACKAGE.parent), os.environ.get("PYTHONPATH")]))
    process = subprocess.Popen(
        [sys.executable, "-m", "tubeulator.ui.worker", str(status_file), json.dumps(job)],
        stdin=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": search_path, "OMP_NUM_THREADS": "1"},
    )
    with contextlib.suppress(AttributeError, OSError):  # Windows has no such call
        os.setpriority(os.PRIO_PROCESS, process.pid, 5)
    return process

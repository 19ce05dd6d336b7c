"""Importing and training on an uploaded feed. Both run as low-priority processes, so no page waits on them.

An upload is named after its content, and only someone who has that name in their URL can see it.
"""

import contextlib
import hashlib
import os
import re
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from tubeulator.errors import FeedError, TubeulatorError
from tubeulator.paths import PACKAGE, user_folder
from tubeulator.storage import write_atomically

MAX_TRAININGS = 2

_trainings: dict[Path, subprocess.Popen] = {}
_lock = threading.Lock()


def is_upload(name: str) -> bool:
    return bool(re.fullmatch(r"upload-[0-9a-f]{20}", name))


def upload_path(name: str) -> Path:
    return user_folder() / "uploads" / f"{name}.json"


def import_feed(file_name: str, content: bytes, options: list[str]) -> str:
    """The new network's name. `options` are `import-gtfs` flags."""
    digest = hashlib.sha256(content)
    digest.update(repr(options).encode())
    name = f"upload-{digest.hexdigest()[:20]}"
    with tempfile.TemporaryDirectory() as folder:
        feed = Path(folder) / "feed.zip"
        feed.write_bytes(content)
        arguments = ["import-gtfs", str(feed), f"--name={name}", f"--out={upload_path(name)}", *options]
        process = _start(arguments, subprocess.PIPE)
        output = process.communicate()[0].decode(errors="replace").replace(str(feed), file_name)
    if process.returncode:
        raise FeedError(output.replace(feed.name, file_name).strip() or "The import ran out of memory.")
    report = [line for line in output.splitlines() if not line.startswith("Wrote ")]
    write_atomically(upload_path(name).with_suffix(".txt"), "\n".join(report).encode())
    return name


def import_report(name: str) -> list[str]:
    path = upload_path(name).with_suffix(".txt")
    return path.read_text("utf-8").splitlines() if is_upload(name) and path.is_file() else []


def start_training(network: Path, decoder: str, folder: Path) -> None:
    with _lock:
        if is_training(folder):
            return
        if sum(map(is_training, _trainings)) >= MAX_TRAININGS:
            raise TubeulatorError(f"{MAX_TRAININGS} models are training already. Try again in a minute.")
        folder.parent.mkdir(parents=True, exist_ok=True)
        with folder.with_suffix(".log").open("wb") as log:
            arguments = ["train", f"--model={decoder}", "--profile=quick", f"--network={network}", f"--out={folder}"]
            _trainings[folder] = _start([*arguments, "--resume"], log.fileno())


def is_training(folder: Path) -> bool:
    return folder in _trainings and _trainings[folder].poll() is None


def last_words(folder: Path) -> str:
    """What a training that this server started printed last: its progress, or why it failed."""
    log = folder.with_suffix(".log")
    lines = log.read_text("utf-8", "replace").splitlines() if folder in _trainings and log.is_file() else []
    return lines[-1] if lines else ""


def _start(arguments: list[str], output: int) -> subprocess.Popen:
    search_path = os.pathsep.join(filter(None, [str(PACKAGE.parent), os.environ.get("PYTHONPATH")]))
    process = subprocess.Popen(
        [sys.executable, "-m", "tubeulator", *arguments],
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=subprocess.STDOUT,
        env=os.environ | {"PYTHONPATH": search_path, "PYTHONIOENCODING": "utf-8"},
    )
    with contextlib.suppress(AttributeError, OSError):  # Windows has no such call
        os.setpriority(os.PRIO_PROCESS, process.pid, 5)
    return process

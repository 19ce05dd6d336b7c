"""Importing and training on an uploaded feed. Both run as low-priority processes, so no page waits on them.

An upload is named after its content. Only a visitor who uploaded it, or has that name in a link, can see it.
"""

import contextlib
import hashlib
import json
import re
import shutil
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tubeulator.drawing.layout.store import kept_at
from tubeulator.errors import CheckpointError, FeedError, RouteTypeError, TubeulatorError
from tubeulator.files.storage import scratch_folder, write_atomically, writing
from tubeulator.jobs import Job
from tubeulator.models.checkpoints.catalogue import is_running
from tubeulator.models.checkpoints.leftovers import left_behind, proposals_left, topologies_of, unfinished_and_results
from tubeulator.models.checkpoints.manifest import MANIFEST, read_manifest
from tubeulator.network.files import user_networks
from tubeulator.paths import user_folder
from tubeulator.ui.hosting import require_writing

MAX_JOBS = 2

_starting = threading.Lock()


def is_upload(name: str) -> bool:
    return bool(re.fullmatch(r"upload-[0-9a-f]{20}", name))


def upload_path(name: str) -> Path:
    return user_folder() / "uploads" / f"{name}.json"


def import_feed(file_name: str, content: bytes, options: Mapping[str, Any]) -> str:
    """The new network's name. `options` are those of `GtfsOptions.as_typed`."""
    from tubeulator.network.gtfs import DEFAULT_WALK_METRES  # the other pages need not load the importer

    require_writing()
    digest = hashlib.sha256(content)
    digest.update(json.dumps(options, sort_keys=True).encode())
    name = f"upload-{digest.hexdigest()[:20]}"
    with scratch_folder() as folder:
        write_atomically(feed := Path(folder) / "feed.zip", content)
        job, title = Job.making(upload_path(name), Path(folder)), Path(file_name).stem or name
        job.start(
            "import", feed=str(feed), out=str(upload_path(name)), options={**options, "name": name}, title=title
        ).wait()
        failure, status = job.failure, job.status
    if failure:
        message = failure.replace(str(feed), file_name).replace(feed.name, file_name)
        raise RouteTypeError(message, status.route_types) if status.route_types else FeedError(message)
    write_atomically(upload_path(name).with_suffix(".txt"), "\n".join(status.report).encode())
    usual = {"walk_metres": DEFAULT_WALK_METRES}
    changed = [f"{key.replace('_', ' ')} {value}" for key, value in options.items() if value != usual.get(key)]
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


def owned_by(visitors: Sequence[str]) -> list[str]:
    """Oldest first. One browser may stand for several visitors."""
    marks = (mark for visitor in visitors for mark in _visitor_folder(visitor).glob("upload-*"))
    return list(dict.fromkeys(mark.name for mark in sorted(marks, key=lambda mark: mark.stat().st_mtime)))


def claim(visitor: str, name: str) -> None:
    require_writing()
    write_atomically(_visitor_folder(visitor) / name, b"")


def remove(visitors: Sequence[str], name: str) -> None:
    """With its and its proposals' models and results, unless someone else has it or another network uses them."""
    require_writing()
    for visitor in visitors:
        (_visitor_folder(visitor) / name).unlink(missing_ok=True)
    if any(_visitor_folder("").parent.glob(f"*/{name}")):
        return
    path, others = upload_path(name), _other_networks(name)
    proposals = proposals_left(path, others, (user_folder() / "jobs").glob("*.proposal"))  # named by fingerprint
    for job in Job.every():  # first, or one could write what is about to go
        if job.request.get("arguments", {}).get("network") in map(str, (path, *proposals)):
            job.forget()
    on_proposals = [folder for proposal in proposals for folder in unfinished_and_results(proposal.stem)]
    for folder in (*left_behind(path, others, is_upload), *on_proposals):
        Job.making(folder).forget()
        shutil.rmtree(folder, ignore_errors=True)
    diagrams = set(map(kept_at, topologies_of([path]))) - set(map(kept_at, topologies_of(others)))
    for file in (*proposals, *diagrams, *map(path.with_suffix, (".json", ".txt", ".label"))):
        file.unlink(missing_ok=True)


def _other_networks(name: str) -> list[Path]:
    uploaded = (path for path in upload_path(name).parent.glob("upload-*.json") if path.stem != name)
    return [*uploaded, *user_networks().values()]


def start_training(network: Path, decoder: str | None, folder: Path, **options: object) -> None:
    """`options` are `tb.train`'s."""
    _start_once("train", network, folder, decoder=decoder, **options)
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)  # which takes its name at once, while the worker is still starting


def stop_training(folder: Path) -> None:
    """It keeps its model as it is, if it has one yet."""
    require_writing()
    (job := Job.making(folder)).ask_to_stop()
    if not (folder / MANIFEST).exists():
        job.stop()


def delete_training(folder: Path) -> None:
    """Unless it has finished, or a command has taken it over, since the page offered this."""
    require_writing()
    (job := Job.making(folder)).stop()
    with contextlib.suppress(CheckpointError):
        if is_running(folder) or read_manifest(folder).trained:
            return
    job.forget()
    shutil.rmtree(folder, ignore_errors=True)


def start_evaluation(network: Path, model: Path, folder: Path) -> None:
    """`folder` is where the results will be."""
    _start_once("evaluate", network, folder, model=str(model))


def _visitor_folder(visitor: str) -> Path:
    return user_folder() / "uploads" / "visitors" / hashlib.sha256(visitor.encode()).hexdigest()[:32]


def _start_once(task: str, network: Path, out: Path, **arguments: object) -> None:
    require_writing()
    with _starting:
        if (job := Job.making(out)).is_running:
            return
        if sum(each.is_running for each in Job.every()) >= MAX_JOBS:
            raise TubeulatorError(f"{MAX_JOBS} models are being trained or tested already. Try again in a minute.")
        job.start(task, network=str(network), out=str(out), **arguments)

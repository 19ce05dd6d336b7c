"""Atomic writes and versioned JSON documents, shared by every file format."""

import contextlib
import gc
import json
import os
import re
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from tubeulator.errors import ConfigError, TubeulatorError
from tubeulator.text.validation import first_fault, place_words

Migration = Callable[[dict[str, Any]], None]

MAX_DOCUMENT_BYTES = 200 * 2**20
SIGNATURE_BYTES = 4096
REPLACE_PAUSES = (0.01, 0.05, 0.2, 0.5, 1)  # seconds


@contextlib.contextmanager
def writing(what: Path | str) -> Iterator[None]:
    """A full disk, or any other refusal to write, becomes a message."""
    try:
        yield
    except OSError as error:
        raise TubeulatorError(f"Cannot write {what}: {error.strerror}.") from error


def write_atomically(path: Path, content: bytes) -> None:
    """Replace `path` in one step, so that a crash leaves the old file or the new one."""
    partial = path.parent / f".{uuid.uuid4().hex}.partial"
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            _replace(partial, path)
        finally:
            partial.unlink(missing_ok=True)


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    with writing("a temporary folder"):
        return tempfile.TemporaryDirectory(prefix="tubeulator-", ignore_cleanup_errors=True)


def _replace(partial: Path, path: Path) -> None:
    """Windows refuses while another process is reading the file, which a page does only for a moment."""
    for pause in REPLACE_PAUSES:
        try:
            partial.replace(path)
        except PermissionError:
            time.sleep(pause)
        else:
            return
    partial.replace(path)


def check_output(path: Path, signature: bytes | re.Pattern[bytes], kind: str) -> None:
    """Call it before the work, so that none is wasted. A file may be replaced only if it is empty or of this `kind`.

    Files of the kind have `signature` near their start or end.
    """
    if os.path.isdir(path):
        raise ConfigError(f"{path} is a folder. Choose a file's name.")
    with contextlib.suppress(OSError), path.open("rb") as file:  # absent; or unreadable, which the last check explains
        start = file.read(SIGNATURE_BYTES)
        file.seek(max(0, path.stat().st_size - SIGNATURE_BYTES))
        if start and not re.search(
            re.escape(signature) if isinstance(signature, bytes) else signature, start + file.read()
        ):
            raise ConfigError(f"{path} exists, and is not {kind}. Choose another name, or remove it first.")
    check_writable(path)


def check_writable(path: Path) -> None:
    """That a file or a folder could be made there. Nothing is left behind."""
    try:
        with contextlib.suppress(FileNotFoundError):
            path.stat()  # which finds a name that is too long, or a file in a folder's place
        nearest = next(folder for folder in (path, *path.absolute().parents) if folder.is_dir())
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise ConfigError(f"Cannot write {path}: {error.strerror}.") from error


def read_document(
    path: Path,
    kind: str,
    newest: int,
    error: type[TubeulatorError],
    migrations: Mapping[int, Migration] | None = None,
    content: bytes | None = None,
) -> dict[str, Any]:
    """Read a `tubeulator-<kind>` JSON file, without its two format keys. Migrations go by the version made.

    With its `content`, the `path` only names it in messages.
    """
    try:
        if content is None and path.stat().st_size > MAX_DOCUMENT_BYTES:
            raise error(f"{path} is over {MAX_DOCUMENT_BYTES // 2**20} MB, too large for a {kind} file.")
        document = _parsed(path.read_bytes() if content is None else content)
    except OSError as cause:
        raise error(f"Cannot read {path}: {cause.strerror}.") from cause
    except (ValueError, RecursionError) as cause:
        where = f" ({cause.msg.lower()}, at line {cause.lineno})" if isinstance(cause, json.JSONDecodeError) else ""
        raise error(f"{path} is damaged or is not a Tubeulator {kind}: it is not complete JSON{where}.") from cause
    if not isinstance(document, dict) or document.pop("format", None) != f"tubeulator-{kind}":
        raise error(f"{path} is not a Tubeulator {kind}.")
    version = document.pop("format_version", None)
    if type(version) is not int or version < 1:
        raise error(f"{path} is damaged: it has no valid format version.")
    if version > newest:
        raise error(
            f"{path} has format version {version}, newer than this release reads ({newest}). "
            "Upgrade Tubeulator to open it."
        )
    for made, migrate in (migrations or {}).items():
        if version < made:
            migrate(document)
    return document


def _parsed(content: bytes) -> Any:
    """JSON has no cycles, and looking for them among millions of new lists takes longer than the parsing."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        return json.loads(content)
    finally:
        if collecting:
            gc.enable()


def format_header(kind: str, version: int) -> dict[str, Any]:
    return {"format": f"tubeulator-{kind}", "format_version": version}


def first_problem(error: ValidationError) -> str:
    """One line that says where the first fault is, and what it is."""
    place, fault = first_fault(error)
    return f"{place_words(place)}: {fault}" if place else fault

"""Finding a feed's files in a zip or a folder."""

import io
import lzma
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from tubeulator.errors import FeedError
from tubeulator.network.gtfs.report import examples

MAX_UNPACKED_BYTES = 4 * 2**30
REQUIRED_FILES = ("routes.txt", "stop_times.txt", "stops.txt", "trips.txt")
# zipfile passes on whatever its decompressors raise, and RuntimeError for a password.
_READ_ERRORS = (OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


@dataclass(frozen=True)
class FeedFile:
    path: PurePosixPath
    size: int
    opener: Callable[[], IO[bytes]]

    @property
    def name(self) -> str:
        """As the GTFS reference spells it, although a spreadsheet may have saved Stops.csv."""
        return f"{self.path.stem.lower()}.txt"

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with self.opener() as stream:
                yield stream
        except _READ_ERRORS as error:
            if "encrypted" in str(error):
                raise FeedError(f"{self.name} is protected by a password. Unzip the feed first.") from error
            raise FeedError(f"{self.name} is damaged or cannot be read: {error}.") from error


@contextmanager
def open_feed(feed: Path) -> Iterator[dict[str, FeedFile]]:
    """The feed's files by name. Nothing is unpacked to disk."""
    with ExitStack() as stack:
        try:
            if feed.is_dir():
                files = _in_folder(feed)
            elif feed.is_file():
                files = _in_zip(stack.enter_context(zipfile.ZipFile(feed)))
            else:
                raise FeedError(f"There is no zip file or folder at {feed}.")
        except PermissionError as error:
            raise FeedError(f"Cannot read {feed}: {error.strerror}.") from error
        except _READ_ERRORS as error:
            raise FeedError(
                f"{feed.name} is not a zip file, or is damaged. Give the whole feed, as a zip or a folder."
            ) from error
        yield _one_feed(files, feed.name or str(feed))


def _in_folder(folder: Path) -> list[FeedFile]:
    # Two levels down is enough for an unzipped download, and spares a search of a whole home folder.
    paths = [path for pattern in ("*", "*/*", "*/*/*") for path in folder.glob(pattern) if path.is_file()]
    return [
        FeedFile(PurePosixPath(path.relative_to(folder).as_posix()), path.stat().st_size, partial(io.FileIO, path))
        for path in paths
    ]


def _in_zip(archive: zipfile.ZipFile) -> list[FeedFile]:
    # zipfile never yields more than the declared size, so the limit holds for a forged one too.
    return [
        FeedFile(PurePosixPath(item.filename.replace("\\", "/")), item.file_size, partial(archive.open, item))
        for item in archive.infolist()
    ]


def _one_feed(files: list[FeedFile], label: str) -> dict[str, FeedFile]:
    folders: dict[PurePosixPath, dict[str, FeedFile]] = defaultdict(dict)
    for file in sorted(files, key=lambda file: file.path.suffix.lower()):  # so that .txt replaces .csv
        if file.path.suffix.lower() in (".csv", ".txt") and "__MACOSX" not in file.path.parts:
            folders[file.path.parent][file.name] = file
    feeds = [folder for folder, found in folders.items() if found.keys() & REQUIRED_FILES]
    if not feeds:
        zips = examples(str(file.path) for file in files if file.path.suffix.lower() == ".zip")
        hint = f" It holds zip files ({zips}): import one of those." if zips else ""
        raise FeedError(f"{label} is not a GTFS feed: it has none of {', '.join(REQUIRED_FILES)}.{hint}")

    feeds = [folder for folder in feeds if folders[folder].keys() >= set(REQUIRED_FILES)] or feeds[:1]
    feeds = [folder for folder in feeds if not any(other in folder.parents for other in feeds)]
    if len(feeds) > 1:
        raise FeedError(f"{label} holds several feeds ({examples(map(str, feeds))}). Import one at a time.")
    found = folders[feeds[0]]
    size = sum(file.size for file in found.values())
    if size > MAX_UNPACKED_BYTES:
        raise FeedError(
            f"{label} is {size / 2**30:.1f} GB unpacked, over the limit of {MAX_UNPACKED_BYTES / 2**30:g} GB."
        )
    if missing := [name for name in REQUIRED_FILES if name not in found]:
        raise FeedError(f"{label} has no {' and no '.join(missing)}, which every GTFS feed needs.")
    return found

"""Writing a figure in the format that its file's name asks for."""

from collections.abc import Callable, Mapping
from pathlib import Path

from tubeulator.errors import ConfigError
from tubeulator.files.storage import write_atomically


def save_as(path: str | Path, writers: Mapping[str, Callable[[], str]]) -> None:
    """`writers` make the file's text, by its suffix."""
    write_atomically(Path(path).expanduser(), writers[format_of(path, *writers)]().encode())


def format_of(path: str | Path, *suffixes: str) -> str:
    if not isinstance(path, str | Path) or Path(path).suffix.lower() not in suffixes:
        raise ConfigError(f"Cannot save as {str(path)!r}: the file's name must end in {' or '.join(suffixes)}.")
    return Path(path).suffix.lower()

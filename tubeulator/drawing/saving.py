"""Writing a figure in the format that its file's name asks for."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path

from tubeulator.drawing.layout.files import SIGNATURE as DIAGRAM_SIGNATURE
from tubeulator.drawing.layout.lettering import FONT
from tubeulator.errors import ConfigError
from tubeulator.files.storage import check_output, write_atomically

# How our own files begin. One that an editor has saved again begins otherwise, and holds someone's work.
_SIGNATURES: dict[str, tuple[bytes | re.Pattern[bytes], str]] = {
    ".svg": (
        re.compile(rb'\A<svg [^<\n]* font-family="%b">\r?\n<title>' % re.escape(FONT.encode())),
        "one of our maps",
    ),
    ".html": (re.compile(rb'\A<!doctype html>\s+<html lang="en" style="--st-text-color:'), "one of our players"),
    ".json": (DIAGRAM_SIGNATURE, "a diagram"),
}


def save_as(path: str | Path, writers: Mapping[str, Callable[[], str]]) -> None:
    """`writers` make the file's text, by its suffix."""
    text = writers[checked_format(path, *writers)]()
    write_atomically(Path(path).expanduser(), text.encode())


def checked_format(path: str | Path, *suffixes: str) -> str:
    """The path's suffix, if it is one of these and a figure may be written there."""
    if not isinstance(path, str | Path) or (suffix := Path(path).suffix.lower()) not in suffixes:
        raise ConfigError(f"Cannot save as {str(path)!r}: the file's name must end in {' or '.join(suffixes)}.")
    check_output(Path(path).expanduser(), *_SIGNATURES[suffix])
    return suffix

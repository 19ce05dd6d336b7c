"""Writing a figure in the format that its file's name asks for."""

import re
from collections.abc import Callable
from pathlib import Path

from tubeulator.drawing.layout.lettering import FONT
from tubeulator.errors import ConfigError
from tubeulator.files.storage import check_output, write_atomically

PICTURES = (".svg", ".png", ".pdf")
# How our own files begin or end. One that an editor has saved again does so otherwise, and holds someone's work.
_SIGNATURES: dict[str, tuple[re.Pattern[bytes], str]] = {
    ".svg": (
        re.compile(rb'\A<svg [^<\n]* font-family="%b">\r?\n<title>' % re.escape(FONT.encode())),
        "one of our maps",
    ),
    ".html": (re.compile(rb'\A<!doctype html>\s+<html lang="en" style="--st-text-color:'), "one of our players"),
    ".png": (re.compile(rb"tEXtSoftware\x00Tubeulator.{8}IEND.{4}\Z", re.DOTALL), "one of our maps"),
    ".pdf": (re.compile(rb"% Tubeulator\nstartxref\s+\d+\s+%%EOF\s*\Z"), "one of our maps"),
}


def save_picture(path: str | Path, svg: Callable[[], str]) -> None:
    """The figure is drawn only once the name is known to be good."""
    suffix = checked_format(path, *PICTURES)
    write_atomically(Path(path).expanduser(), picture(svg(), suffix))


def picture(svg: str, suffix: str) -> bytes:
    """One of our SVG figures, in the format of one of `PICTURES`."""
    if suffix == ".svg":
        return svg.encode()
    from tubeulator.drawing.printing import printed  # Typst is large, and seldom wanted

    return printed(svg, "png" if suffix == ".png" else "pdf")


def checked_format(path: str | Path, *suffixes: str) -> str:
    """The path's suffix, if it is one of these and a figure may be written there."""
    suffix = checked_suffix(path, *suffixes)
    check_output(Path(path).expanduser(), *_SIGNATURES[suffix])
    return suffix


def checked_suffix(path: str | Path, *suffixes: str) -> str:
    if not isinstance(path, str | Path) or (suffix := Path(path).suffix.lower()) not in suffixes:
        choice = " or ".join(filter(None, [", ".join(suffixes[:-1]), suffixes[-1]]))
        raise ConfigError(f"Cannot save as {str(path)!r}: the file's name must end in {choice}.")
    return suffix

"""Choosing the text encoding of each file."""

import codecs
import json

from charset_normalizer import from_bytes

from tubeulator.errors import FeedError
from tubeulator.network.gtfs.report import ImportReport
from tubeulator.network.gtfs.source import FeedFile

_SAMPLE_BYTES = 16 * 2**20
_NAME_FILES = ("agency.txt", "routes.txt", "stops.txt")
_WESTERN = "cp1252"
_WINDOWS_CODE_PAGES = [*(f"cp{page}" for page in (*range(1250, 1259), 874, 932, 949, 950)), "gb18030"]


def choose_encodings(files: dict[str, FeedFile], given: str | None, report: ImportReport) -> dict[str, str]:
    """A file that is plainly Unicode is read as such, since a feed is often edited one file at a time."""
    unicode: dict[str, str] = {}
    legacy_samples = {}
    for name, file in sorted(files.items()):
        with file.open() as stream:
            sample = stream.read(_SAMPLE_BYTES)
        if len(sample) == _SAMPLE_BYTES:
            sample = sample[: sample.rfind(b"\n") + 1]
        if (marked := json.detect_encoding(sample)) != "utf-8":  # by a byte-order mark or zero bytes
            unicode[name] = marked
        elif not _decodes(sample, "utf-8"):
            legacy_samples[name] = sample
        elif not sample.isascii():
            unicode[name] = "utf-8"

    # Other files hold ids and numbers: a stray byte in a headsign is no reason to refuse a feed.
    with_names = {name: sample for name, sample in legacy_samples.items() if name in _NAME_FILES}
    for name, sample in with_names.items():
        if given and not _decodes(sample, given):
            raise FeedError(f"{name} is not {given} text. Give another --encoding, or none.")
    legacy = given or (_guess(with_names, report) if with_names else "utf-8")
    return {name: unicode.get(name, legacy) for name in files}


def _decodes(sample: bytes, encoding: str) -> bool:
    try:
        codecs.decode(sample, encoding)
    except ValueError:
        return False
    return True


def _guess(samples: dict[str, bytes], report: ImportReport) -> str:
    rows = [row for sample in samples.values() for row in sample.splitlines() if not row.isascii()]
    matches = from_bytes(b"\n".join(sorted(rows)), cp_isolation=_WINDOWS_CODE_PAGES, threshold=0.25)
    # A few accents fit many code pages equally well, and the Western one is by far the most used.
    if any(_WESTERN in match.could_be_from_charset for match in matches):
        encoding = _WESTERN
    elif len(matches) == 1:
        encoding = matches[0].encoding
    else:
        options = ", ".join(match.encoding for match in list(matches)[:4]) or _WESTERN
        raise FeedError(
            f"{max(samples)} is not UTF-8, and its encoding is unclear. "
            f"Save it as UTF-8, or name the encoding with --encoding (perhaps {options})."
        )
    report.warnings.append(
        f"Read {', '.join(samples)} as {encoding}, since the text is not UTF-8. "
        "If names look wrong, give the right --encoding."
    )
    return encoding

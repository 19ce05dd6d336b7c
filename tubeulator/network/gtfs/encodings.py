"""Choosing the text encoding of each file."""

from tubeulator.files.encodings import UNICODE, detected_encoding
from tubeulator.network.gtfs.report import ImportReport
from tubeulator.network.gtfs.source import FeedFile

NAME_FILES = ("stops.txt", "routes.txt", "agency.txt")
_SAMPLE_BYTES = 16 * 2**20


def choose_encodings(files: dict[str, FeedFile], given: str | None, report: ImportReport) -> dict[str, str]:
    """A Unicode file is read as such, since a feed is often edited one file at a time. The rest share one encoding."""
    detected = {}
    for name, file in files.items():
        with file.open() as stream:
            detected[name] = detected_encoding(stream.read(_SAMPLE_BYTES))
    legacy = [name for name in NAME_FILES if detected.get(name, "ascii") not in ("ascii", *UNICODE)]
    shared = given or (detected[legacy[0]] if legacy else "utf-8")
    if legacy and not given:
        report.warnings.append(
            f"Read {', '.join(sorted(legacy))} as {shared}, since the text is not UTF-8. "
            "If names look wrong, give the right --encoding."
        )
    return {name: encoding if encoding in UNICODE else shared for name, encoding in detected.items()}

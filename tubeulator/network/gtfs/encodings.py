"""Choosing the text encoding of each file."""

from tubeulator.errors import FeedError
from tubeulator.files.encodings import UNICODE, encoding_of
from tubeulator.network.gtfs.report import ImportReport
from tubeulator.network.gtfs.source import FeedFile

NAME_FILES = ("stops.txt", "routes.txt", "agency.txt")
_SAMPLE_BYTES = 16 * 2**20


def choose_encodings(files: dict[str, FeedFile], given: str | None, report: ImportReport) -> dict[str, str]:
    """A feed has one code page, which its names show best. Any of its files may be Unicode all the same."""
    encodings, page = {}, given
    for name in sorted(files, key=lambda name: (name != NAME_FILES[0], name not in NAME_FILES)):
        with files[name].open() as stream:
            sample = stream.read(_SAMPLE_BYTES)
        try:
            encoding = encoding_of(sample, page)
        except ValueError as error:
            raise FeedError(f"--encoding {given!r} is unknown. Try utf-8 or cp1252.") from error
        if encoding is None:
            raise FeedError(f"{name} is damaged or is not a CSV file: it is not text.")
        encodings[name] = (page or "utf-8") if encoding == "ascii" else encoding  # for what lies past the sample
        page = page or (None if encoding in UNICODE else encoding)
    if not given and (legacy := sorted(name for name in NAME_FILES if page and encodings.get(name) == page)):
        report.warnings.append(
            f"Read {', '.join(legacy)} as {page}, since the text is not UTF-8. "
            "If names look wrong, give the right --encoding."
        )
    return encodings

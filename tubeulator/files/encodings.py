"""The encoding of a text file that a user brings."""

import codecs
import re
from itertools import islice

import chardet

UTF8 = "utf-8-sig"  # with a byte-order mark or without
_SAMPLE_LINES = 5000


def encoding_of(content: bytes, given: str | None = None) -> str | None:
    """None if it is not text. Unicode is always read as such, and `given` takes the place of a guess at the rest.

    UTF-8 with bad bytes in it is still UTF-8, so that decoding it finds the damage.
    """
    # Numbers and plain rows say nothing about a code page, and would outweigh the names. UTF-16 is left whole.
    if not (content.isascii() or b"\0" in content):
        telling = (line for i, line in enumerate(content.splitlines()) if i == 0 or not line.isascii())
        content = re.sub(rb"[\d.]+", b"", b"\n".join(islice(telling, _SAMPLE_LINES)))
    content = content[: chardet.DEFAULT_MAX_BYTES]
    found = chardet.detect(
        content, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True, compat_names=False
    )["encoding"]
    if found is None or found.startswith(("utf-16", "utf-32")):
        return found
    if found == "utf-8" or content.isascii() or content.startswith(codecs.BOM_UTF8):
        return UTF8
    return given or (UTF8 if _is_damaged_utf8(content) else found)


def is_unicode(encoding: str) -> bool:
    return codecs.lookup(encoding).name.startswith("utf")


def require_known(encoding: str | None, error: type[Exception]) -> None:
    try:
        b"text".decode("utf-8" if encoding is None else encoding, errors="replace")
    except (LookupError, ValueError) as cause:
        raise error(f"--encoding {encoding!r} is unknown. Try utf-8 or cp1252.") from cause


def undecodable_words(encoding: str, given: str | None, where: str) -> str:
    """To follow the file's name."""
    if encoding == given:
        return f"is damaged, or is not {given} text ({where}). Give another --encoding, or none."
    name = encoding.removesuffix("-sig").upper()
    return f"is damaged: it is {name} text with bad bytes ({where}). Mend it there, or give its --encoding."


def _is_damaged_utf8(content: bytes) -> bool:
    """Letters in a code page seldom make valid UTF-8 by chance."""
    runs = [run.decode(errors="replace") for run in re.findall(rb"[\x80-\xff]+", content)]
    has_cut_punctuation = re.search(rb"\xe2\x80(?![\x80-\xff])", content)
    return bool(has_cut_punctuation) or 4 * sum(2 * run.count("\ufffd") < len(run) for run in runs) >= len(runs)

"""The encoding of a text file that a user brings."""

import chardet

UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
# A few accents fit every Latin code page, so only the most used one is offered. The others need --encoding.
_CODE_PAGES = ("cp1252", "cp1251", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "cp949", "big5", "gb18030")


def encoding_of(content: bytes, given: str | None = None) -> str | None:
    """None if it is not text. `given` takes the place of the code pages, and raises ValueError if it is unknown."""
    pages = (given,) if given else _CODE_PAGES
    return chardet.detect(
        content,
        max_bytes=len(content) + 1,
        include_encodings=(*UNICODE, *pages),
        no_match_encoding=pages[0],
        compat_names=False,
    )["encoding"]

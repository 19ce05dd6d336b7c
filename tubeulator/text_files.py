"""The encoding of a text file that a user brings."""

import re

import chardet

UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
# A few accents fit every Latin code page, so only the most used one is offered. The others need --encoding.
_CODE_PAGES = ("cp1252", "cp1251", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "cp949", "big5", "gb18030")
_PLAIN_ROWS = re.compile(rb"^[\t\r -~]*\n", re.MULTILINE)  # they would drown the evidence


def detected_encoding(content: bytes) -> str:
    choices = ("ascii", *UNICODE, *_CODE_PAGES)
    found = chardet.detect(_PLAIN_ROWS.sub(b"", content) or b" ", include_encodings=choices, compat_names=False)
    return found["encoding"] or "ascii"

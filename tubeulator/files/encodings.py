"""The encoding of a text file that a user brings."""

import codecs
import re

import chardet

UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
# A few accents fit every Latin code page, so only the most used one is offered. The others need --encoding.
_CODE_PAGES = ("cp1252", "cp1251", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "cp949", "big5", "gb18030")
_MIN_CONFIDENCE = 0.05  # a stray accent scores less in any script
_PLAIN_CELLS = re.compile(rb"(?<![^,;\t\n])[\t\n\r -~]*[,;\t\n]")  # ids and numbers would drown the evidence


def detected_encoding(content: bytes) -> str:
    if content.startswith(codecs.BOM_UTF8):  # the mark holds even if a later byte is damaged
        return "utf-8-sig"
    sample = _PLAIN_CELLS.sub(b"", content) or b" "
    found = chardet.detect(sample, include_encodings=("ascii", *UNICODE, *_CODE_PAGES), compat_names=False)
    return found["encoding"] if found["encoding"] and found["confidence"] >= _MIN_CONFIDENCE else "cp1252"

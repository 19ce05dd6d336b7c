"""Typed columns of a table, as the GTFS reference and spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Collection

import numpy as np

from tubeulator.network.gtfs.options import to_date
from tubeulator.network.gtfs.tables import Table

_WHOLE_NUMBER = re.compile(r"\+?(\d{1,15})(?:[.,]0*)?")
_TIME = re.compile(r"(\d{1,3}):([0-5]?\d)(?::([0-5]?\d|60)(?:[.,]0+)?)?\s*([AP]M)?", re.IGNORECASE)


def whole_numbers(table: Table, column: str, blank: int | None = None, least: int = 0) -> np.ndarray:
    def convert(text: str) -> int:
        if not text and blank is not None:
            return blank
        if (number := _whole_number(text)) < least:
            raise ValueError(text)
        return number

    return table.parse(column, convert, f"a whole number of {least} or more", np.int64)


def codes(table: Table, column: str, allowed: Collection[int], blank: int | None = None) -> np.ndarray:
    def convert(text: str) -> int:
        code = _whole_number(text) if text else blank
        if code is None or code not in allowed:
            raise ValueError(text)
        return code

    return table.parse(column, convert, f"one of {', '.join(map(str, allowed))}", np.int8)


def seconds(table: Table, column: str, may_be_blank: bool = False) -> np.ndarray:
    """Times of day, which may pass 24:00. A blank is NaN."""

    def convert(text: str) -> float:
        if not text and may_be_blank:
            return math.nan
        if not (match := _TIME.fullmatch(text)):
            raise ValueError(text)
        hours = int(match[1])
        if match[4]:
            hours = hours % 12 + (12 if match[4].upper() == "PM" else 0)
        return hours * 3600 + int(match[2]) * 60 + int(match[3] or 0)

    return table.parse(column, convert, "a time such as 08:05:00", np.float32)


def ordinals(table: Table, column: str) -> np.ndarray:
    expected = "a date with the year first, such as 20240305"
    return table.parse(column, lambda text: to_date(text).toordinal(), expected, np.int64)


def degrees(text: str, limit: float) -> float | None:
    """No coordinate has a thousands separator, so a comma can only be a decimal one."""
    try:
        value = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        return None
    return value if abs(value) <= limit else None


def one_line(name: str) -> str:
    """A name as it looks: composed accents, and plain spaces for line breaks and control characters."""
    return re.sub(r"[\x00-\x1f\x7f-\xa0]+", " ", unicodedata.normalize("NFC", name)).strip()


def _whole_number(text: str) -> int:
    # "1.000" is one or a thousand, depending on the country.
    if not (match := _WHOLE_NUMBER.fullmatch(text)) or re.search(r"[.,]000$", text):
        raise ValueError(text)
    return int(match[1])

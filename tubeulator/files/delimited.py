"""Lines of text as rows of cells, for users' tables and for feeds alike."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

HeaderScore = Callable[[list[str]], int]  # how many wanted columns a row names; 0 if it is no header

MAX_TITLE_ROWS = 50
_SEPARATORS = "\t;|,"  # in a tie the comma loses, since numbers and names hold commas too
_NO_SEPARATOR = "\x1f"
_SEPARATOR_HINT = re.compile(r'"?sep=[,;\t|]"?[,;\t|]*\n', re.IGNORECASE)


class Row(NamedTuple):
    number: int  # as the spreadsheet shows it, however many lines its cells take
    cells: list[str]
    lines_read: int  # up to its end


class Dialect(NamedTuple):
    separator: str
    header: Row | None


class UnclosedQuote(Exception):
    def __init__(self, row: int) -> None:
        super().__init__(f"row {row}: a quotation mark is never closed. Close it, or remove it.")


def sniff(lines: list[str], header_score: HeaderScore) -> Dialect:
    """The separator that reveals the best header or, with none, cuts the most rows into the same number of cells."""

    def fit(separator: str) -> tuple[tuple[int, ...], Dialect]:
        rows = _first_rows(lines, separator)
        header = max(rows, key=lambda row: header_score(row.cells), default=None)
        if header and (score := header_score(header.cells)):
            width = len(header.cells)
            return (score, -header.number, width), Dialect(separator if width > 1 else _NO_SEPARATOR, header)
        agreeing = max(Counter(len(row.cells) for row in rows if len(row.cells) > 1).values(), default=0)
        return (0, agreeing), Dialect(separator if agreeing else ",", None)

    return max(map(fit, _SEPARATORS), key=lambda each: each[0])[1]


def read_rows(lines: list[str], separator: str) -> Iterator[Row]:
    """Those that are not empty. A first line such as “sep=;” is no row, as in Excel."""
    csv.field_size_limit(2**31 - 1)
    hidden = int(bool(lines and _SEPARATOR_HINT.fullmatch(lines[0])))
    lines = [*lines[hidden:], "\n"]  # so that a quote left open on the last line runs on, like any other
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    start = 0
    for number, cells in enumerate(reader, 1):
        if reader.line_num > start + 1 and _runs_on(lines[start : reader.line_num], separator, len(cells)):
            raise UnclosedQuote(number)
        start = reader.line_num
        if any(cells := [cell.strip() for cell in cells]):
            yield Row(number, cells, hidden + start)


def _runs_on(lines: list[str], separator: str, width: int) -> bool:
    """Whether one row takes these lines because of a stray quotation mark, and not a line break in a cell."""
    mark = re.escape(separator)
    unpadded = [re.sub(rf'" +(?={mark}|$)', '"', line) for line in lines]
    try:
        list(csv.reader(unpadded, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    # Two stray marks, such as dittos, close each other. Every line is then a whole row, which prose is not.
    return width > 1 and all(len(re.split(rf"{mark}(?! )", line)) == width for line in lines if line.strip())


def _first_rows(lines: list[str], separator: str) -> list[Row]:
    """As many as can be read: the wrong separator can make a sound file's quotes look stray."""
    rows = []
    with suppress(UnclosedQuote):
        for row in islice(read_rows(lines, separator), MAX_TITLE_ROWS + 1):
            rows.append(row)
    return rows

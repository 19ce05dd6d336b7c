"""A user's table, read from a CSV file as a spreadsheet saves it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from tubeulator.errors import TubeulatorError
from tubeulator.files.encodings import UNICODE, detected_encoding

MAX_TITLE_ROWS = 50
MAX_CELLS = 50_000_000
SEPARATORS = "\t;|,"  # in a tie the comma loses, since numbers and names hold commas too
_NO_SEPARATOR = "\x1f"
_SEPARATOR_HINT = re.compile(r'"?sep=(.)"?[,;\t|]*\n', re.IGNORECASE)
_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

Columns = Mapping[str, Sequence[str]]


class _Row(NamedTuple):
    number: int  # as the spreadsheet shows it, however many lines its cells take
    cells: list[str]


class _UnclosedQuote(Exception):
    def __init__(self, row: int) -> None:
        super().__init__(f"row {row}: a quotation mark is never closed. Close it, or remove it.")


def read_table(
    path: Path,
    columns: Columns,
    *,
    optional: Columns | None = None,
    ignored_words: Collection[str] = (),
    encoding: str | None = None,
    error: type[TubeulatorError] = TubeulatorError,
) -> pd.DataFrame:
    """The rows under the header that are not empty, as text, indexed by their row numbers.

    `columns` gives each column that is needed with its other names, as in `{"from": ["origin"]}`, and `optional`
    those that may be absent. A heading matches whatever its case, punctuation and `ignored_words`, and takes the
    column's own name. Other columns are kept. `encoding` is for a file that is not Unicode. Faults raise `error`.
    """
    lines, separators = _read_lines(path, encoding, error)
    headings = _Headings({**columns, **(optional or {})}, ignored_words)
    try:
        found = _find_header(lines, separators, headings, columns)
        if found is None:
            list(islice(_rows(lines, _likeliest(lines, separators)), MAX_TITLE_ROWS))  # a quote may hide the header
            needed = " and ".join(filter(None, ", ".join(columns).rpartition(", ")[::2]))
            raise error(
                f"{path} has no header with the column{'s' * (len(columns) > 1)} {needed}. "
                f"Make its first row: {','.join(columns)}"
            )
        separator, header = found
        names = list(map(headings.name, header.cells))
        if twice := [name for name in headings.columns if names.count(name) > 1]:
            raise error(f"{path}, row {header.number}: the header has two columns that mean “{twice[0]}”.")
        rows = [row for row in _rows(lines, separator) if row.number > header.number]
        _check_unbroken(rows, [names.index(name) for name in columns], separator)
    except _UnclosedQuote as cause:
        raise error(f"{path}, {cause}") from cause
    table = _frame(path, rows, len(names), error)
    names += [""] * (table.shape[1] - len(names))
    used = [bool(name) or filled for name, filled in zip(names, table.ne("").any())]
    table = table.set_axis(_distinct(names), axis="columns").loc[:, used]
    table.attrs["separator"] = separator
    return table


def read_grid(
    path: Path, *, encoding: str | None = None, error: type[TubeulatorError] = TubeulatorError
) -> pd.DataFrame:
    """Every cell as text, titles included, for a file such as a matrix that has no fixed header.

    Rows and columns are numbered from 1 as in the spreadsheet, and the empty ones are left out.
    """
    lines, separators = _read_lines(path, encoding, error)
    separator = _likeliest(lines, separators)
    try:
        grid = _frame(path, list(_rows(lines, separator)), 0, error)
    except _UnclosedQuote as cause:
        raise error(f"{path}, {cause}") from cause
    grid = grid.loc[:, grid.ne("").any().to_numpy(bool)]
    grid.attrs["separator"] = separator
    return grid


class _Headings:
    def __init__(self, columns: Columns, ignored_words: Collection[str]) -> None:
        self.columns = columns
        self._ignored_words = ignored_words
        self._names = {self._key(other): name for name, others in columns.items() for other in (name, *others)}

    def name(self, heading: str) -> str:
        return self._names.get(self._key(heading), heading)

    def _key(self, heading: str) -> str:
        words = re.findall(r"[^\W_]+", heading.casefold())
        return " ".join([word for word in words if word not in self._ignored_words] or words)


def _read_lines(path: Path, given: str | None, error: type[TubeulatorError]) -> tuple[list[str], str]:
    """The file's lines, and the separators that it may use."""
    try:
        content = path.read_bytes()
        if content.startswith(_WORKBOOK_MARKS):
            raise error(f"{path} is a workbook. Save its sheet as CSV.")
        detected = detected_encoding(content)
        text = content.decode(detected if detected in UNICODE else given or detected)
    except OSError as cause:
        raise error(f"Cannot read {path}: {cause.strerror}.") from cause
    except UnicodeDecodeError as cause:
        raise error(f"{path} is not {cause.encoding} text. Save it as UTF-8, or give its --encoding.") from cause
    except LookupError as cause:
        raise error(f"--encoding {given!r} is unknown. Try utf-8 or cp1252.") from cause
    csv.field_size_limit(max(csv.field_size_limit(), min(len(text) + 2, 2**31 - 1)))
    lines = io.StringIO(text, newline=None).readlines()
    if lines and (hint := _SEPARATOR_HINT.fullmatch(lines[0])) and hint[1] in SEPARATORS:
        return lines[1:], hint[1]
    return lines, SEPARATORS


def _rows(lines: list[str], separator: str) -> Iterator[_Row]:
    """Those that are not empty."""
    lines = [*lines, "\n"]  # so that a quote left open on the last line runs on, like any other
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    start = 0
    for number, cells in enumerate(reader, 1):
        if reader.line_num > start + 1 and _runs_on(lines[start : reader.line_num], separator, len(cells)):
            raise _UnclosedQuote(number)
        start = reader.line_num
        if any(cells := [cell.strip() for cell in cells]):
            yield _Row(number, cells)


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


def _check_unbroken(rows: list[_Row], needed: list[int], separator: str) -> None:
    for number, cells in rows:
        if any("\n" in cells[i] and separator in cells[i] for i in needed if i < len(cells)):
            raise _UnclosedQuote(number)


def _first_rows(lines: list[str], separator: str) -> list[_Row]:
    """As many as can be read: the wrong separator can make a sound file's quotes look stray."""
    rows = []
    with suppress(_UnclosedQuote):
        for row in islice(_rows(lines, separator), MAX_TITLE_ROWS + 1):
            rows.append(row)
    return rows


def _find_header(
    lines: list[str], separators: str, headings: _Headings, needed: Iterable[str]
) -> tuple[str, _Row] | None:
    """The first of the rows that name the most columns, with its separator."""
    candidates = []
    for separator in separators:
        for row in _first_rows(lines, separator):
            named = headings.columns.keys() & map(headings.name, row.cells)
            if named.issuperset(needed):
                candidates.append(((-len(named), row.number, -len(row.cells)), separator, row))
    if not candidates:
        return None
    _, separator, header = min(candidates)
    return separator if len(header.cells) > 1 else _NO_SEPARATOR, header


def _likeliest(lines: list[str], separators: str) -> str:
    """The separator that cuts the most rows into the same number of cells."""

    def agreeing_rows(separator: str) -> int:
        widths = Counter(len(row.cells) for row in _first_rows(lines, separator) if len(row.cells) > 1)
        return max(widths.values(), default=0)

    best = max(separators, key=agreeing_rows)
    return best if agreeing_rows(best) else separators[-1]


def _frame(path: Path, rows: list[_Row], least_width: int, error: type[TubeulatorError]) -> pd.DataFrame:
    width = max([least_width, *(len(row.cells) for row in rows)])
    if width * len(rows) > MAX_CELLS:
        raise error(f"{path} has {len(rows):,} rows of up to {width:,} cells, which is over {MAX_CELLS:,} in all.")
    return pd.DataFrame(
        [row.cells + [""] * (width - len(row.cells)) for row in rows],
        index=pd.Index([row.number for row in rows], dtype=int, name="row"),
        columns=range(1, width + 1),
        dtype=object,
    )


def _distinct(headings: list[str]) -> list[str]:
    """A blank or repeated heading gets a name that no other column has."""
    taken = set(headings)
    names: dict[str, None] = {}
    for number, heading in enumerate(headings, 1):
        name = heading
        if not heading or heading in names:
            name = f"{heading} (column {number})" if heading else f"column {number}"
            while name in taken:
                name += " (unnamed)"
            taken.add(name)
        names[name] = None
    return list(names)

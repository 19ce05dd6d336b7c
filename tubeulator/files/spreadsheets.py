"""A user's file or DataFrame as the cells that a spreadsheet would show. `tables` finds their meaning."""

import io
import os
import re
import zipfile
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from tubeulator.errors import JourneyError
from tubeulator.files.delimited import MAX_TITLE_ROWS, HeaderScore, UnclosedQuote, read_rows, sniff
from tubeulator.files.encodings import encoding_of, is_unicode, require_known, undecodable_words
from tubeulator.files.sheets import MAX_BYTES, check_bytes, check_cells, read_sheets

Source: TypeAlias = pd.DataFrame | str | os.PathLike[str]

SUFFIXES = ("csv", "tsv", "txt", "gz", "xlsx", "parquet")
_SHEET = re.compile(r"(.+\.xls[xm])#(.+)", re.IGNORECASE)
_ERROR = re.compile(r"#(N/A|NAME\?|[A-Z/0]+!)|Err:\d{3}")


@dataclass(frozen=True, eq=False)
class Grid:
    """Rows and columns are numbered as in the spreadsheet, and empty rows are left out.

    A cell is None past the end of a short row. It is text, unless the source stores numbers as such.
    """

    source: str  # for messages
    cells: pd.DataFrame
    separator: str = ""
    encoding: str = ""  # if it had to be guessed
    sheet: str = ""
    is_hidden: bool = False
    merged: frozenset[tuple[int, int]] = frozenset()  # as a `Sheet` has them

    def first_rows(self) -> pd.DataFrame:
        """As text: the titles, if any, and a header."""
        return self.cells.head(MAX_TITLE_ROWS + 1).map(cell_text)


def lost_value_words(text: str) -> str:
    """Empty, unless the cell shows a formula or its error in place of a value."""
    if _ERROR.fullmatch(text):
        return f"“{text}” is the error of a formula. Mend the formula, or type the value."
    if text.startswith("="):
        return f"the formula “{text[:40]}” has no stored value. Open the file in a spreadsheet, and save it again."
    return ""


def cell_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.strip()
    if pd.isna(cell) is True:
        return ""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)  # an id, in a column with gaps


def read_grids(source: Source, what: str, encoding: str | None, header_score: HeaderScore) -> list[Grid]:
    """One for each sheet. `book.xlsx#Name` is that sheet alone. `what` says what a DataFrame holds."""
    if isinstance(source, pd.DataFrame):
        return [_frame_grid(f"The table of {what}", source)]
    if not isinstance(source, str | os.PathLike):
        raise JourneyError(f"A table of {what} is a DataFrame or a file's path, not a {type(source).__name__}.")
    named = _SHEET.fullmatch(os.fspath(source))
    path, sheet = (Path(named[1]), named[2]) if named else (Path(source), None)
    try:
        with path.expanduser().open("rb") as file:
            match path.suffix.lower():
                case ".xlsx" | ".xlsm":
                    return _sheet_grids(path, file, sheet)
                case ".parquet":
                    return [_frame_grid(str(path), pd.read_parquet(file))]
                case suffix:
                    content = pa.input_stream(file, "gzip" if suffix == ".gz" else None).read(MAX_BYTES + 1)
    except (OSError, ValueError, KeyError, SyntaxError, zipfile.BadZipFile, zlib.error) as cause:
        reason = getattr(cause, "strerror", None) or f"it is damaged, or is not a {path.suffix} file"
        raise JourneyError(f"Cannot read {path}: {reason}.") from cause
    check_bytes(str(path), len(content))
    try:
        return [_text_grid(path, content, encoding, header_score)]
    except UnclosedQuote as cause:
        raise JourneyError(f"{path}, {cause}") from cause


def _frame_grid(source: str, table: pd.DataFrame) -> Grid:
    """Its index is the first column, and its header row 0. A name for its columns stands above that."""
    across = cell_text(table.columns.name)
    names = [cell_text(name) for name in (*table.index.names, *table.columns)]
    cells = np.hstack([table.index.to_frame().to_numpy(object), table.to_numpy(object)])
    above = [[*[""] * (len(names) - 1), f"{across} →"]] if across else []
    return _typed_grid(source, np.vstack([np.array([*above, names], dtype=object), cells]), -len(above))


def _sheet_grids(path: Path, file: io.BufferedReader, chosen: str | None) -> list[Grid]:
    sheets = read_sheets(file, str(path))
    if chosen not in (None, *(names := [sheet.name for sheet in sheets])):
        raise JourneyError(f"{path} has no sheet called {chosen!r}. It has: {'; '.join(names)}.")
    return [
        replace(
            _typed_grid(f"{path}#{sheet.name}" if len(sheets) > 1 else str(path), sheet.cells, 1),
            sheet=sheet.name,
            is_hidden=sheet.is_hidden,
            merged=sheet.merged,
        )
        for sheet in sheets
        if chosen in (None, sheet.name)
    ]


def _typed_grid(source: str, cells: np.ndarray, first_row: int) -> Grid:
    check_cells(source, *cells.shape)
    cells = np.where(pd.isna(cells), "", cells)
    rows, columns = range(first_row, first_row + len(cells)), range(1, cells.shape[1] + 1)
    table = pd.DataFrame(cells, rows, columns, dtype=object)
    filled = [any(not isinstance(cell, str) or cell.strip() for cell in row) for row in cells.tolist()]
    return Grid(source, table.loc[filled])


def _text_grid(path: Path, content: bytes, given: str | None, header_score: HeaderScore) -> Grid:
    require_known(given, JourneyError)
    if (encoding := encoding_of(content, given)) is None:
        raise JourneyError(f"{path} is not text. Save it as .csv, .csv.gz, .xlsx or .parquet, and name it so.")
    try:
        lines = io.StringIO(content.decode(encoding), newline=None).readlines()
    except UnicodeDecodeError as cause:
        line = len(f"{cause.object[: cause.start].decode(encoding, 'replace')}.".splitlines())
        raise JourneyError(f"{path} {undecodable_words(encoding, given, f'line {line}')}") from cause
    separator = sniff(lines, header_score).separator
    rows = list(read_rows(lines, separator))
    width = max((len(row.cells) for row in rows), default=0)
    check_cells(str(path), len(rows), width)
    cells = [[*row.cells, *[None] * (width - len(row.cells))] for row in rows]
    table = pd.DataFrame(cells, [row.number for row in rows], range(1, width + 1), dtype=object)
    return Grid(str(path), table, separator, "" if given or is_unicode(encoding) else encoding)

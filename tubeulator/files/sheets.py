"""The cells of a user's Excel file, as Excel shows them."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

import numpy as np

from tubeulator.errors import JourneyError

Values = dict[tuple[int, int], Any]  # by row and column, from 1

MAX_CELLS = 50_000_000
MAX_BYTES = 2**30  # unpacked
_FORMULA = re.compile(rb"<(\w+:)?f[ >/]")
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')


class Sheet(NamedTuple):
    name: str
    cells: np.ndarray  # an error is its text, such as "#REF!", and so is a formula with no stored value
    is_hidden: bool
    merged: frozenset[tuple[int, int]]  # cells that only repeat the one that they are merged with


def read_sheets(file: IO[bytes], source: str) -> list[Sheet]:
    from openpyxl import load_workbook  # slow to import

    with zipfile.ZipFile(file) as archive:
        check_bytes(source, sum(part.file_size for part in archive.infolist()))
        # Some programs store 0 for every formula, and ask Excel to work them out on opening.
        is_pending = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
    with warnings.catch_warnings(action="ignore"):  # of styles and macros, which we do not read
        sheets = []
        for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
            with sheet._get_source() as stream:  # the streaming reader has no call for merged cells
                xml = stream.read()
            values = _values(sheet)
            if _FORMULA.search(xml):
                values |= _unworked(load_workbook(file, read_only=True)[sheet.title], values, is_pending)
            cells = _as_array(values, source)
            merged = _fill_merged(cells, [each.decode() for each in _MERGED.findall(xml)])
            sheets.append(Sheet(sheet.title, cells, sheet.sheet_state != "visible", merged))
        return sheets


def check_bytes(source: str, size: int) -> None:
    if size > MAX_BYTES:
        raise JourneyError(f"{source} holds over {MAX_BYTES // 2**30} GB of text. Add up its rows for each pair first.")


def check_cells(source: str, rows: int, width: int) -> None:
    if rows * width > MAX_CELLS:
        raise JourneyError(f"{source} has {rows:,} rows of up to {width:,} cells, which is over {MAX_CELLS:,} in all.")


def _cells(sheet: Any) -> Iterator[Any]:
    sheet.reset_dimensions()  # which some programs state wrongly
    return (cell for row in sheet.rows for cell in row)


def _values(sheet: Any) -> Values:
    """Those that are stored. A formula that gave empty text has stored that."""
    return {
        (cell.row, cell.column): "" if cell.value is None else cell.value
        for cell in _cells(sheet)
        if cell.value is not None or cell.data_type == "str"
    }


def _unworked(sheet: Any, stored: Values, is_pending: bool) -> Values:
    """The formulas that have no value yet, as text."""
    formulas = {
        (cell.row, cell.column): str(getattr(cell.value, "text", cell.value))
        for cell in _cells(sheet)
        if cell.data_type == "f"
    }
    if is_pending and all(stored.get(place) == 0 for place in formulas):
        return formulas
    return {place: formula for place, formula in formulas.items() if place not in stored}


def _as_array(values: Values, source: str) -> np.ndarray:
    places = np.array(list(values), dtype=int).reshape(-1, 2)
    height, width = places.max(axis=0, initial=0).tolist()
    check_cells(source, height, width)
    cells = np.full((height, width), "", dtype=object)
    cells[*(places - 1).T] = np.array(list(values.values()), dtype=object)
    return cells


def _fill_merged(cells: np.ndarray, ranges: list[str]) -> frozenset[tuple[int, int]]:
    """A merged cell labels each row and column that it spans, but not those that are only there for the layout.

    One that is alone in its row is a title or a note, and is not spread across.
    """
    from openpyxl.utils import range_boundaries

    filled = cells != ""
    in_row, in_column = filled.sum(axis=1), filled.sum(axis=0)
    copies = set()
    for left, top, right, bottom in map(range_boundaries, ranges):
        if filled[top - 1 : top, left - 1 : left].any():
            rows = np.flatnonzero(in_row[top - 1 : bottom]) + top
            columns = np.flatnonzero(in_column[left - 1 : right if in_row[top - 1] > 1 else left]) + left
            cells[np.ix_(rows - 1, columns - 1)] = cells[top - 1, left - 1]
            copies |= {(row, column) for row in rows.tolist() for column in columns.tolist()} - {(top, left)}
    return frozenset(copies)

"""A user's table of an amount for each pair of names, long or as a matrix, from a CSV file or a DataFrame."""

import re
from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from tubeulator.errors import JourneyError
from tubeulator.files.counts import read_counts
from tubeulator.files.spreadsheets import MAX_TITLE_ROWS, read_grid

Table: TypeAlias = pd.DataFrame | str | PathLike[str]

_ENDS = {"from": ("from", "origin", "start", "entry"), "to": ("to", "destination", "dest", "end", "exit")}
_AMOUNTS = ("journeys", "passengers", "trips", "count", "counts", "demand", "flow", "load", "volume", "total")
_IGNORED_WORDS = {"station", "stop", "name", "id", "of", "number", "no", "daily"}
_TOTAL = re.compile(
    r"\W*((grand|sub|row|column)\W?)?(totals?|sum|all)(\W+(stations|origins|destinations|journeys))?\W*", re.I
)
_SUBTOTAL = re.compile(r"(.*\W)?(sub)?total(\W.*)?", re.I)
_NONE = re.compile(r"[-–—]?")


def read_pair_table(
    table: Table, amount: str, is_known: Callable[[str], bool], encoding: str | None = None
) -> pd.DataFrame:
    """`from` and `to` as text, and `amount` as a number, without titles, notes and totals.

    `is_known` says whether a name is a station's, which tells a matrix's header from its titles.
    """
    source = source_name(table, amount)
    grid = _grid_of(table) if isinstance(table, pd.DataFrame) else _read(table, amount, encoding)

    def is_total(name: str) -> bool:
        return bool(_TOTAL.fullmatch(name) or _SUBTOTAL.fullmatch(name)) and not is_known(name)

    first_rows = grid.iloc[: MAX_TITLE_ROWS + 1].map(_text)
    for position, headings in enumerate(first_rows.to_numpy().tolist()):
        if columns := _long_columns(headings, amount, source, is_known):
            return _long(grid.iloc[position + 1 :, columns], amount, source, is_total)
    known = first_rows.map(is_known).to_numpy(bool).reshape(first_rows.shape)
    # A matrix's header is the first row with a station, and has none in the column where the other rows do.
    if len(named := np.flatnonzero(known.any(axis=1))) > 1:
        header = named[known[named].sum(axis=1).argmax()]
        names = known[header + 1 :].sum(axis=0)
        if names.any() and not known[header, names.argmax()]:
            columns = _names_first(first_rows.iloc[header].tolist(), int(names.argmax()), is_known)
            return _matrix(grid.iloc[header:, columns], amount, source, is_total, is_known)
    raise JourneyError(
        f"{source} has no header with the columns from, to and {amount}, and is not a matrix with this network's "
        f"stations along its top and down its side. Make its first row: from,to,{amount}"
    )


def source_name(table: Table, amount: str) -> str:
    return f"The table of {amount}" if isinstance(table, pd.DataFrame) else str(table)


def _read(path: Any, amount: str, encoding: str | None) -> pd.DataFrame:
    if not isinstance(path, str | PathLike):
        raise JourneyError(f"A table of {amount} is a DataFrame or a CSV file's path, not a {type(path).__name__}.")
    return read_grid(Path(path), encoding=encoding, error=JourneyError)


def _grid_of(table: pd.DataFrame) -> pd.DataFrame:
    """As a spreadsheet would show it: its index is the first column, and its header row 0."""
    table = table.rename_axis(columns=None).reset_index(allow_duplicates=True)
    cells = np.vstack([np.array(list(map(_text, table.columns)), dtype=object), table.to_numpy(object)])
    return pd.DataFrame(cells, dtype=object)


def _text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.strip()
    if pd.isna(cell) is True:
        return ""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)  # an id, in a column with gaps


def _long_columns(headings: list[str], amount: str, source: str, is_known: Callable[[str], bool]) -> list[int]:
    """The positions of from, to and the amount, or nothing if this is no such header."""
    words = [
        [word for word in re.findall(r"[^\W_]+", text.casefold()) if word not in _IGNORED_WORDS] for text in headings
    ]

    def matching(names: Sequence[str]) -> list[int]:
        return [i for i, heading in enumerate(words) if len(heading) == 1 and heading[0] in names]

    starts, ends = map(matching, _ENDS.values())
    if not starts or not ends or sum(map(is_known, headings)) > len(headings) / 3 + 1:
        return []
    others = [i for i, text in enumerate(headings) if text and text != "index" and i not in starts + ends]
    amounts = matching([amount]) or matching(_AMOUNTS[:-1]) or matching(_AMOUNTS) or others
    if len(amounts) != 1:
        found = f"several that could be: {'; '.join(headings[i] for i in amounts[:10])}" if amounts else "none"
        raise JourneyError(f"{source} needs one column called {amount}, and has {found}.")
    if len({headings[i].casefold() for i in starts + ends}) < len(starts + ends):
        raise JourneyError(f"{source} has the same heading for two columns of stations. Remove or rename one.")
    return [starts[0], ends[0], amounts[0]]  # of an id and a name, either will do


def _long(rows: pd.DataFrame, amount: str, source: str, is_total: Callable[[str], bool]) -> pd.DataFrame:
    starts, ends, amounts = (rows.iloc[:, i].map(_text).astype(object) for i in range(3))
    totals = [name for name in {*starts, *ends} if is_total(name)]
    nameless = starts.eq("") & ends.eq("")  # a sum under its column
    is_note = (starts.eq("") | ends.eq("")) & amounts.eq("")
    is_header = amounts.map(lambda text: text.casefold() in _AMOUNTS).astype(bool)  # again, above another page
    kept = ~(starts.isin(totals) | ends.isin(totals) | nameless | is_note | is_header)
    if len(half_named := rows.index[kept & (starts.eq("") | ends.eq(""))]):
        raise JourneyError(f"{source}, row {half_named[0]}: a station is missing. Give every row its from and its to.")
    numbers = _numbers(rows.iloc[:, [2]].loc[kept], source)[:, 0]
    return pd.DataFrame({"from": starts[kept], "to": ends[kept], amount: numbers})


def _names_first(headings: list[str], names: int, is_known: Callable[[str], bool]) -> list[int]:
    """A matrix's columns. Those left of the names only describe the rows, unless a station heads one of them."""
    left = [i for i in range(names) if headings[i] != "index"] if any(map(is_known, headings[:names])) else []
    return [names, *left, *range(names + 1, len(headings))]


def _matrix(
    block: pd.DataFrame, amount: str, source: str, is_total: Callable[[str], bool], is_known: Callable[[str], bool]
) -> pd.DataFrame:
    """Origins are down the side, unless the corner says otherwise."""
    across = np.array([_text(cell) for cell in block.iloc[0, 1:]], dtype=object)
    down = np.array([_text(cell) for cell in block.iloc[1:, 0]], dtype=object)
    cells = block.iloc[1:, 1:]
    filled = cells.map(_text).ne("").to_numpy(bool)
    # A last row or column with no name holds sums. One among the others has lost its name.
    for names, has_cells, labels, kind in (
        (down, filled.any(axis=1), cells.index, "row"),
        (across, filled.any(axis=0), cells.columns, "column"),
    ):
        named = np.flatnonzero((names != "") & has_cells)
        if len(
            lost := [i for i in np.flatnonzero((names == "") & has_cells) if len(named) and named[0] < i < named[-1]]
        ):
            raise JourneyError(f"{source}, {kind} {labels[lost[0]]}: the station's name is missing.")
    rows = np.array([bool(name) and not is_total(name) for name in down], bool) & filled.any(axis=1)
    columns = np.array([bool(name) and not is_total(name) for name in across], bool)
    for i in np.flatnonzero(columns):  # one with neither a station's name nor a digit holds remarks
        columns[i] = is_known(across[i]) or any(map(str.isdigit, "".join(map(_text, cells.iloc[rows, i]))))
    numbers = _numbers(cells.loc[rows, columns], source)
    row, column = numbers.nonzero()
    starts, ends = down[rows][row], across[columns][column]
    corner = re.findall(r"[^\W_]+", _text(block.iloc[0, 0]).casefold())
    if corner and corner[0] in _ENDS["to"]:
        starts, ends = ends, starts
    return pd.DataFrame({"from": starts, "to": ends, amount: numbers[row, column]})


def _numbers(cells: pd.DataFrame, source: str) -> np.ndarray:
    """An empty cell or a dash is none."""
    if cells.empty:
        return np.zeros(cells.shape)
    blanked = cells.map(lambda cell: "" if isinstance(cell, str) and _NONE.fullmatch(cell.strip()) else cell)
    blanked.attrs = cells.attrs
    return read_counts(blanked, source, blank=0.0, error=JourneyError).to_numpy()

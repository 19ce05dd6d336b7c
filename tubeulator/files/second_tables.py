"""Telling one table from two on a sheet, whose rows must not be added up."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from tubeulator.files.headings import Columns, column_named, header_score
from tubeulator.files.other_columns import dates_of
from tubeulator.files.spreadsheets import Grid, cell_text
from tubeulator.files.tables import Meaning, Table, names_stations, two_tables


def repeated_headers(table: Table, needed: Columns, meaning: Meaning) -> list[int]:
    """The rows that only repeat the header, as where files were joined end to end. Any other header raises."""
    grid, repeats = table.grid, []

    def is_data(row: int) -> bool:
        return row in grid.cells.index and names_stations(_text(grid, row), needed, meaning)

    for row in _header_rows(grid, needed, meaning):
        first, last = sorted((row, table.header))
        carries_on = row > table.header and _text(grid, row) == _text(grid, table.header) and is_data(row - 1)
        if first < last and not carries_on and any(map(is_data, grid.cells.loc[first:last].index)):
            raise two_tables(grid, f"with headers in rows {first} and {last}")
        if row > table.header:
            repeats.append(row)
    return repeats


def _header_rows(grid: Grid, needed: Columns, meaning: Meaning) -> list[int]:
    """Those that name every needed column, over stations. A word such as “Exit” may be data too."""
    cells, width = grid.cells.to_numpy().ravel().tolist(), grid.cells.shape[1]
    texts = {cell for cell in cells if isinstance(cell, str) and not cell[:1].isdigit() and len(cell) < 60}
    headings = {text for text in texts if column_named(text, needed)}
    rows = {
        grid.cells.index[i // width]
        for i, cell in enumerate(cells)
        if isinstance(cell, str) and cell in headings
        if any(text and meaning(text) for text in map(cell_text, cells[i + width : i + 5 * width : width]))
    }
    return [row for row in sorted(rows) if header_score(_text(grid, row), needed)]


def check_parts(grid: Grid, keys: pd.DataFrame, others: pd.DataFrame, breaks: Collection[int]) -> None:
    """Titles and headers may break a table up, but if they part two rows for the same stations, there are two."""
    part = pd.Series(np.searchsorted(sorted(breaks), keys.index), keys.index)
    if part.nunique() > 1:
        first = part.groupby([*(keys[column] for column in keys), *dates_of(others)]).transform("idxmin")
        for row in keys.index[part.to_numpy() != part[first].to_numpy()][:1]:
            raise two_tables(grid, f"which give the same stations in rows {first[row]} and {row}")


def _text(grid: Grid, row: int) -> list[str]:
    return list(map(cell_text, grid.cells.loc[row]))

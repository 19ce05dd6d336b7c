"""An amount for each pair of names, in long rows or as a matrix, without its titles, notes and totals."""

from dataclasses import replace

import pandas as pd

from tubeulator.errors import JourneyError
from tubeulator.files.delimited import MAX_TITLE_ROWS
from tubeulator.files.headings import Columns
from tubeulator.files.matrices import Matrix, find_matrix
from tubeulator.files.pair_rows import Pairs, added_up, check_worked_out
from tubeulator.files.second_tables import repeated_headers
from tubeulator.files.spreadsheets import Grid, Source, cell_text
from tubeulator.files.tables import (
    ENDS,
    Meaning,
    Table,
    blank_words,
    is_total,
    no_header,
    read_source,
    source_words,
    two_tables,
)


def read_pairs(
    source: Source, amount: str, meaning: Meaning, encoding: str | None = None, optional: Columns | None = None
) -> Pairs:
    """`meaning` tells stations from titles and totals. `amount` is what the amounts are."""

    def read(grid: Grid) -> Pairs:
        table = Table.find(grid, ENDS, meaning, optional)
        if table and sum(map(bool, map(meaning, table.headings.values()))) > len(table.headings) / 3 + 1:
            table = None  # a matrix's header, with "from" and "to" in its corner
        is_headed = bool(table and table.named_amounts(amount))
        is_long = table and is_headed and _has_pairs(table, meaning)
        if not is_long and (corner := find_matrix(grid, meaning, fewest_stations=2 if is_headed else 1)):
            return Matrix(grid, *corner, meaning).pairs()
        if table is None:
            raise no_header(grid, [*ENDS, amount], meaning, ", and is no matrix with stations along its top and side")
        above = replace(grid, cells=grid.cells.loc[: table.header].iloc[:-1])
        if corner := find_matrix(above, meaning, fewest_stations=2):
            raise two_tables(grid, f"with headers in rows {corner[0]} and {table.header}")
        return _long(table, amount, meaning)

    return read_source(source, amount, encoding, ENDS, read, meaning)


def _has_pairs(table: Table, meaning: Meaning) -> bool:
    """A matrix's title can look like a header, as “Exit stations, Entry stations, TOTAL” does."""
    ends = table.rows[[table.columns[end] for end in ENDS]].head(MAX_TITLE_ROWS).map(cell_text)
    return any(all(name and meaning(name) for name in pair) for pair in ends.to_numpy().tolist())


def _long(table: Table, amount: str, meaning: Meaning) -> Pairs:
    grid, headers = table.grid, repeated_headers(table, ENDS, meaning)
    column = table.amount_column(amount)
    text = pd.DataFrame({name: table.text(own) for name, own in table.columns.items()})
    starts, ends = text["from"], text["to"]
    totals = [name for name in {*starts, *ends} if is_total(name, meaning)]
    is_half_named = starts.eq("") | ends.eq("")
    is_sum = starts.eq("") & ends.eq("")  # under its column
    is_note = is_half_named & (table.text(column).eq("") if column else ends.eq("") & starts.str.contains(":"))
    is_header = starts.eq(table.headings[table.columns["from"]]) & ends.eq(table.headings[table.columns["to"]])
    is_header |= text.index.isin(headers)
    kept = ~(starts.isin(totals) | ends.isin(totals) | is_sum | is_note | is_header)
    for row in text.index[kept & is_half_named][:1]:
        raise JourneyError(f"{grid.source}, row {row}: a station is missing. Give every row its from and its to.")
    for end in ENDS:
        check_worked_out(grid, "row", text[end][kept], meaning)
    keys, amounts = text[kept], table.amounts(column, kept)
    others = table.others(column)[kept]
    added = added_up(grid, keys, amounts, others, text.index[is_note | is_header])
    rows = keys.assign(amount=amounts)[added.kept]
    words = f"{source_words(grid)}: {table.column_words(amount, column)}.{added.words}"
    remarks = (*blank_words(grid.source, "row", rows.index[rows["amount"].isna()]), *added.remarks)
    return Pairs(grid.source, rows, words, remarks, others[added.kept], column is not None)

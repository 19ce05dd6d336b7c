"""An amount for each pair of names, in long rows or as a matrix, without its titles, notes and totals."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from tubeulator.errors import JourneyError
from tubeulator.files.amounts import is_amount, read_amounts
from tubeulator.files.spreadsheets import Grid, Source, cell_text
from tubeulator.files.tables import (
    ENDS,
    Columns,
    Meaning,
    Table,
    column_named,
    no_header,
    read_source,
    source_words,
    words_of,
)

_TOTAL = re.compile(
    r"\W*((grand|sub|row|column)\W?)?(totals?|sum|all)(\W+(stations|origins|destinations|journeys))?\W*", re.I
)
_SUBTOTAL = re.compile(r"(.*\W)?(sub)?total(\W.*)?", re.I)
# Columns beside a matrix that describe its rows.
_DESCRIPTIONS = {"zone": ("zones", "fare zone"), "line": ("lines",), "place": ("lat", "lon", "latitude", "longitude")}
_DESCRIPTIONS |= {"label": ("id", "code", "nlc", "station id", "station code", "stop id", "index", "rank", "notes")}
_DOWN, _ACROSS = re.compile(r"([^\W_][\w ]*?)\s*[↓⇓▼]"), re.compile(r"([^\W_][\w ]*?)\s*(?:-*>|[→⇒▶►])\W*$")
_OTHER_END = {"from": "to", "to": "from"}


class Pairs(NamedTuple):
    source: str
    rows: pd.DataFrame  # `from` and `to` as text, `amount`, and the optional columns that it has
    words: str  # how it was read
    is_counted: bool = True  # False: it has no amounts, and each row stands for one


def read_pairs(
    source: Source, amount: str, meaning: Meaning, encoding: str | None = None, optional: Columns | None = None
) -> Pairs:
    """`meaning` tells stations from titles and totals. `amount` is what the amounts are."""

    def is_total(name: str) -> bool:
        return bool(_TOTAL.fullmatch(name) or _SUBTOTAL.fullmatch(name)) and not meaning(name)

    def read(grid: Grid) -> Pairs:
        table = Table.find(grid, ENDS, meaning, optional)
        if table and sum(map(bool, map(meaning, table.headings.values()))) > len(table.headings) / 3 + 1:
            table = None  # a matrix's header, with "from" and "to" in its corner
        if not (table and table.named_amounts(amount)) and (corner := _find_matrix(grid, meaning)):
            return _Matrix(grid, *corner, meaning, is_total).pairs()
        if table is None:
            raise no_header(grid, [*ENDS, amount], meaning, ", and is no matrix with stations along its top and side")
        return _long(table, amount, is_total)

    return read_source(source, amount, encoding, ENDS, read)


def _long(table: Table, amount: str, is_total: Callable[[str], bool]) -> Pairs:
    column = table.amount_column(amount)
    text = pd.DataFrame({name: table.text(own) for name, own in table.columns.items()})
    starts, ends = text["from"], text["to"]
    totals = [name for name in {*starts, *ends} if is_total(name)]
    is_half_named = starts.eq("") | ends.eq("")
    is_sum = starts.eq("") & ends.eq("")  # under its column
    is_note = is_half_named & (table.text(column).eq("") if column else ends.eq("") & starts.str.contains(":"))
    is_header = starts.eq(table.headings[table.columns["from"]]) & ends.eq(table.headings[table.columns["to"]])
    kept = ~(starts.isin(totals) | ends.isin(totals) | is_sum | is_note | is_header)
    for row in text.index[kept & is_half_named][:1]:
        raise JourneyError(f"{table.grid.source}, row {row}: a station is missing. Give every row its from and its to.")
    rows = text[kept].assign(amount=table.amounts(column, kept, blank=0.0))
    words = f"{source_words(table.grid)}: {table.column_words(amount, column)}."
    return Pairs(table.grid.source, rows, words, column is not None)


def _find_matrix(grid: Grid, meaning: Meaning) -> tuple[int, int] | None:
    """Its header's row, and the column of its rows' names. Failing stations, its labels may be an operator's codes."""
    cells = grid.first_rows()
    seen = pd.Series(cells.to_numpy().ravel()).value_counts()
    repeated = {text for text in seen.index[seen > 1] if text and not is_amount(text)}
    for is_label, fewest in ((meaning, 1), (repeated.__contains__, 3)):
        labels = cells.map(lambda text, is_label=is_label: bool(text and is_label(text))).to_numpy(bool)
        if not labels.size:
            continue
        # The header is the first row with the most labels, and has none in the column where the later rows do.
        header = int(labels.sum(axis=1).argmax())
        below = labels[header + 1 :].sum(axis=0)
        if labels[header].sum() >= fewest and below.any() and not labels[header, below.argmax()]:
            return cells.index[header], cells.columns[below.argmax()]
    return None


class _Matrix:
    def __init__(self, grid: Grid, header: int, names: int, meaning: Meaning, is_total: Callable[[str], bool]) -> None:
        self.grid, self.header, self.names, self.meaning, self.is_total = grid, header, names, meaning, is_total
        across = grid.cells.loc[header].map(cell_text).drop(names)
        # Columns left of the names only describe the rows, unless a station heads one of them.
        left = across.index < names
        self.across = across if any(map(meaning, across[left])) else across[~left]
        self.body = grid.cells.loc[header:].iloc[1:]
        self.down = self.body[names].map(cell_text)
        self.filled = self.body[self.across.index].map(cell_text).ne("")

    def pairs(self) -> Pairs:
        self._check_names()
        rows = [
            row for row, name in self.down.items() if name and not self.is_total(name) and self.filled.loc[row].any()
        ]
        rows = [row for row in rows if self.meaning(self.down[row]) or not column_named(self.down[row], ENDS)]
        columns = [
            column for column, name in self.across.items() if self._may_be_station(name, self.body.loc[rows, column])
        ]
        self._check_widths(rows, columns)
        amounts = pd.DataFrame(read_amounts(self.grid, self.body.loc[rows, columns], blank=0.0), rows, columns)
        amounts = self._without_sums(self._without_sums(amounts, self.across).T, self.down).T

        row, column = amounts.to_numpy().nonzero()
        down = self._down_the_side()
        ends = {
            down: self.down[amounts.index].to_numpy()[row],
            _OTHER_END[down]: self.across[amounts.columns].to_numpy()[column],
        }
        table = pd.DataFrame({name: ends[name] for name in ENDS} | {"amount": amounts.to_numpy()[row, column]})
        side = "origins" if down == "from" else "destinations"
        ignored = [name for name in self.across.drop(amounts.columns) if name]
        words = f"{source_words(self.grid)}: a matrix with {side} down the side"
        return Pairs(self.grid.source, table, f"{words}, less {'; '.join(ignored[:10])}." if ignored else f"{words}.")

    def _may_be_station(self, name: str, cells: pd.Series) -> bool:
        """An unknown one is listed, but a column of totals, zones or remarks is none."""
        if not name or self.meaning(name):
            return bool(name)
        describes = self.is_total(name) or column_named(name, ENDS | _DESCRIPTIONS)
        return not describes and any(map(str.isdigit, "".join(map(cell_text, cells))))

    def _without_sums(self, amounts: pd.DataFrame, names: pd.Series) -> pd.DataFrame:
        """A first or last column that names no station and adds up the others holds totals, whatever it is called."""
        for column in amounts.columns[[-1, 0]] if amounts.shape[1] > 2 else ():
            others = amounts.drop(columns=column)
            if not self.meaning(names[column]) and np.allclose(amounts[column], others.sum(axis=1), rtol=0.02):
                return others
        return amounts

    def _check_names(self) -> None:
        """A last row or column with no name holds sums. One among the others has lost its name."""
        for kind, names, has_cells in (
            ("row", self.down, self.filled.any(axis=1)),
            ("column", self.across, self.filled.any(axis=0)),
        ):
            named = names.index[names.ne("") & has_cells]
            for lost in names.index[names.eq("") & has_cells]:
                if len(named) and named[0] < lost < named[-1]:
                    raise JourneyError(f"{self.grid.source}, {kind} {lost}: the station's name is missing.")

    def _check_widths(self, rows: list[int], columns: list[int]) -> None:
        """A cell too few or too many moves all those after it to other stations."""
        if not rows or not columns:
            return
        last = max(*columns, self.names)
        widths = self.body.loc[rows].notna().sum(axis=1)
        for row in widths.index[widths < last][:1]:
            raise JourneyError(
                f"{self.grid.source}, row {row} is too short: it has {widths[row]} cells, and the header {last}. Any "
                "of them could be the one that is missing. Write 0, or an empty cell, for a pair with no journeys."
            )
        header = self.grid.cells.loc[self.header].notna().sum()
        overflows = self.body.loc[rows, header + 1 :].map(is_amount).any(axis=1)
        is_ragged = not overflows.all() or widths.nunique() > 1
        if overflows.any() and not is_ragged:  # unless they are unnamed sums, which leave the rest in place
            extra = read_amounts(self.grid, self.body.loc[rows, [*columns, header + 1]], blank=0.0)
            is_ragged = not np.allclose(extra[:, -1], extra[:, :-1].sum(axis=1), rtol=0.02)
        for row in overflows.index[overflows & is_ragged][:1]:
            raise JourneyError(
                f"{self.grid.source}, row {row} has more cells than the header. If a number has a comma in it, as "
                "1,200 does, put it in quotation marks."
            )

    def _down_the_side(self) -> str:
        """Origins, unless the labels round the corner say otherwise."""
        top = self.grid.first_rows().loc[: self.header]
        said: dict[str, str] = {}  # by label: the end that it puts down the side

        def note(label: str, is_across: bool) -> None:
            if end := column_named(label, ENDS):
                said[label] = _OTHER_END[end] if is_across else end

        beneath = self.down.iloc[0] if not self.filled.iloc[0].any() else ""  # as pandas writes two axes' names
        note(beneath, is_across=False)
        corner = top.at[self.header, self.names]
        if arrow := _DOWN.search(corner) or _ACROSS.search(corner):
            note(arrow[1].split()[-1] if len(words_of(corner)) > 2 else arrow[1], is_across=arrow.re is _ACROSS)
        elif ends := [word for word in words_of(corner) if column_named(word, ENDS)]:
            note(ends[0], is_across=bool(said))
        for (_, column), label in top.iloc[:-1].tail(2).stack().items():
            note(label, is_across=column > self.names or bool(_ACROSS.search(label)))
        for label in self.across:  # over the sums of the rows
            note("" if self.meaning(label) or len(words_of(label)) > 1 else label, is_across=label.casefold() in ENDS)
        if len(set(said.values())) > 1:
            either, other = ({end: label for label, end in said.items()}[end] for end in ENDS)
            raise JourneyError(
                f"{self.grid.source} could have origins down the side, as “{either}” suggests, or destinations, as "
                f"“{other}” does. Remove those labels, and write “from” or “to” above the names at the side."
            )
        return next(iter(said.values()), "from")

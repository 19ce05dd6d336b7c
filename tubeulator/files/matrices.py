"""A matrix of amounts, with stations along its top and down its side."""

import re

import numpy as np
import pandas as pd

from tubeulator.errors import JourneyError
from tubeulator.files.amounts import is_amount, read_amounts
from tubeulator.files.headings import column_named, words_of
from tubeulator.files.other_columns import Sum, changes_meaning
from tubeulator.files.pair_rows import Pairs, added_up, check_worked_out
from tubeulator.files.spreadsheets import Grid, cell_text
from tubeulator.files.tables import (
    ENDS,
    Meaning,
    blank_words,
    is_total,
    source_words,
    two_tables,
)

# Columns beside a matrix that describe its rows.
_DESCRIPTIONS = {"zone": ("zones", "fare zone"), "line": ("lines",), "place": ("lat", "lon", "latitude", "longitude")}
_DESCRIPTIONS |= {"label": ("id", "code", "nlc", "station id", "station code", "stop id", "index", "rank", "notes")}
_DOWN, _ACROSS = re.compile(r"([^\W_][\w ]*?)\s*[↓⇓▼]"), re.compile(r"([^\W_][\w ]*?)\s*(?:-*>|[→⇒▶►])\W*$")
_OTHER_END = {"from": "to", "to": "from"}


def find_matrix(grid: Grid, meaning: Meaning, fewest_stations: int) -> tuple[int, int] | None:
    """Its header's row, and the column of its rows' names. Failing stations, its labels may be an operator's codes."""
    cells = grid.first_rows()
    seen = pd.Series(cells.to_numpy().ravel()).value_counts()
    repeated = {text for text in seen.index[seen > 1] if text and not is_amount(text)}
    for is_label, fewest in ((meaning, fewest_stations), (repeated.__contains__, 3)):
        labels = cells.map(lambda text, is_label=is_label: bool(text and is_label(text))).to_numpy(bool)
        if not labels.size:
            continue
        # The header is the first row with the most labels, and has none in the column where the later rows do.
        header = int(labels.sum(axis=1).argmax())
        below = labels[header + 1 :].sum(axis=0)
        if labels[header].sum() >= fewest and below.any() and not labels[header, below.argmax()]:
            return cells.index[header], cells.columns[below.argmax()]
    return None


class Matrix:
    def __init__(self, grid: Grid, header: int, names: int, meaning: Meaning) -> None:
        self.grid, self.header, self.names, self.meaning = grid, header, names, meaning
        across = grid.cells.loc[header].map(cell_text).drop(names)
        # Columns left of the names only describe the rows, unless a station heads one of them.
        left = across.index < names
        self.across = across if any(map(meaning, across[left])) else across[~left]
        self.body = grid.cells.loc[header:].iloc[1:]
        self.down = self.body[names].map(cell_text)
        self.filled = self.body[self.across.index].map(cell_text).ne("")

    def pairs(self) -> Pairs:
        self._check_single()
        self._check_names()
        rows = [
            row
            for row, name in self.down.items()
            if name and not is_total(name, self.meaning) and self.filled.loc[row].any()
        ]
        rows = [row for row in rows if self.meaning(self.down[row]) or not column_named(self.down[row], ENDS)]
        columns = [
            column for column, name in self.across.items() if self._may_be_station(name, self.body.loc[rows, column])
        ]
        self._check_widths(rows, columns)
        amounts = pd.DataFrame(read_amounts(self.grid, self.body.loc[rows, columns], blank=0.0), rows, columns)
        amounts = self._without_sums(self._without_sums(amounts, self.across).T, self.down).T
        added = self._added_up(amounts, others := self._others(amounts))
        amounts = amounts[added.kept]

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
        words += f", less {'; '.join(ignored[:10])}." if ignored else "."
        remarks = (*self._blank_words(amounts.columns), *added.remarks)
        return Pairs(self.grid.source, table, words + added.words, remarks, others[added.kept].iloc[row])

    def _others(self, amounts: pd.DataFrame) -> pd.DataFrame:
        headings = self.grid.cells.loc[self.header].map(cell_text).drop([self.names, *amounts.columns])
        headings = headings[~(headings.index.isin(self.across.index) & headings.map(self._is_sum).astype(bool))]
        return self.body.loc[amounts.index, headings.index].set_axis(list(headings), axis="columns")

    def _added_up(self, amounts: pd.DataFrame, others: pd.DataFrame) -> Sum:
        """A station may have several rows, such as one for each hour."""
        is_title = ~self.filled.any(axis=1) & ~self._are_stations(self.down)
        keys = self.down[amounts.index].to_frame("name")
        return added_up(self.grid, keys, amounts.sum(axis=1).to_numpy(), others, self.body.index[is_title])

    def _is_sum(self, heading: str) -> bool:
        return is_total(heading, self.meaning) or bool(column_named(heading, ENDS))

    def _blank_words(self, columns: pd.Index) -> tuple[str, ...]:
        rows = self.down.index[self._are_stations(self.down)]
        is_pair = self.down[rows].to_numpy()[:, None] != self.across[columns].to_numpy()
        is_blank = is_pair & ~self.filled.loc[rows, columns].to_numpy(bool)
        return blank_words(self.grid.source, "pair", rows[is_blank.nonzero()[0]])

    def _are_stations(self, names: pd.Series) -> np.ndarray:
        return np.array([bool(name and self.meaning(name)) for name in names], dtype=bool)

    def _check_single(self) -> None:
        """A second matrix shows as stations where counts should be: a row of them, or a column."""
        columns = self.across.index[self._are_stations(self.across)]
        if columns.empty:
            return
        cells = self.body.loc[:, columns[0] : columns[-1]]
        names = [cell for cell in set(cells.to_numpy().ravel()) if isinstance(cell, str) and not is_amount(cell)]
        named = cells.isin([name for name in names if name and self.meaning(name)])
        named = named.drop(columns=self.names, errors="ignore")
        for row in named.index[named.sum(axis=1) > 1][:1]:
            raise two_tables(self.grid, f"with headers in rows {self.header} and {row}")
        for column in named.columns[named.sum(axis=0) > 1][:1]:
            if abs(column - self.names) > 1:  # or else it holds their ids
                raise two_tables(self.grid, f"side by side from columns {self.names} and {column}")
        for column in (column for column in columns if (self.header, column) in self.grid.merged):
            raise JourneyError(
                f"{self.grid.source}, column {column}: “{self.across[column]}” is merged over several columns, which "
                "could be parts or alternatives. Give each station one column."
            )

    def _may_be_station(self, name: str, cells: pd.Series) -> bool:
        """An unknown one is listed, but a column of totals, zones or remarks is none."""
        if not name or self.meaning(name):
            return bool(name)
        describes = self._is_sum(name) or column_named(name, _DESCRIPTIONS) or changes_meaning(name)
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
            check_worked_out(self.grid, kind, names, self.meaning)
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

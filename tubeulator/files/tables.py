"""The one reader of users' tables: pairs, routes, demand and counts. It decides only what a file makes plain."""

import logging
import re
import warnings
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from tubeulator.errors import JourneyError
from tubeulator.files.amounts import is_amount, read_amounts
from tubeulator.files.spreadsheets import Grid, Source, cell_text, read_grids, unclosed_quote_words

Result = TypeVar("Result")
Columns = Mapping[str, Sequence[str]]  # each with its other names
Meaning = Callable[[str], Hashable]  # of a cell that names stations; false if it names none

ENDS = {
    "from": ("origin", "origins", "start", "entry", "entries"),
    "to": ("destination", "destinations", "dest", "end", "exit", "exits"),
}
_IDS = {"id", "ids", "code", "nlc", "naptan"}
_FILLERS = {"station", "stations", "stop", "stops", "complex", "name", "of", "number", "no", *_IDS}
# A heading is the amount's if it has one of these words, and none that makes it a label or a rate.
_AMOUNTS = (
    {"journeys", "passengers", "trips", "riders", "ridership", "pax", "people", "persons", "travellers", "customers"}
    | {"count", "counts", "demand", "flow", "flows", "load", "volume", "weight", "share", "users", "taps"},
    {"total", "sum", "amount", "quantity", "value", "number", "frequency", "freq", "n"},
)
_NOT_AMOUNTS = {*_IDS, "minutes", "time", "km", "distance", "fare", "factor", "rank", "percent", "stop", "stops"}


@dataclass(frozen=True)
class Reading:
    """What was made of a table, for whoever gave it."""

    summary: str = ""  # its columns, and its size
    remarks: tuple[str, ...] = ()  # on what they might not expect
    left_out: tuple[tuple[str, float], ...] = ()  # names that match nothing here, each with the amount that it holds

    def announce(self) -> None:
        logging.getLogger("tubeulator").info(self.summary)
        for remark in self.remarks:
            warnings.warn(remark, stacklevel=4)


def words_of(heading: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).casefold())


def column_named(heading: str, columns: Columns) -> str | None:
    """Whatever its case and punctuation, and words such as "station" or "id"."""
    words = words_of(heading)
    key = " ".join([word for word in words if word not in _FILLERS] or words)
    return next((name for name, others in columns.items() if key == name or key in others), None)


def read_source(
    source: Source, what: str, encoding: str | None, needed: Columns, read: Callable[[Grid], Result]
) -> Result:
    """What `read` makes of the table, or of the one sheet of a workbook that it can read."""
    results, faults = {}, []
    grids = read_grids(source, what, encoding, lambda headings: _header_score(headings, needed))
    for grid in sorted(grids, key=lambda grid: -grid.cells.size):
        try:
            results[grid.sheet] = read(grid)
        except JourneyError as fault:
            faults.append(fault)
    if len(results) > 1:
        sheets = [grid.sheet for grid in grids if grid.sheet in results]
        raise JourneyError(
            f"{source} has {len(sheets)} sheets of {what}: {'; '.join(sheets)}. Save one by itself, or name it, as in "
            f"“{source}#{sheets[0]}”."
        )
    if not results:
        raise faults[0]
    return results.popitem()[1]


@dataclass(frozen=True, eq=False)
class Table:
    """The rows under a header. Columns go by their numbers in the grid."""

    grid: Grid
    header: int  # its row
    headings: dict[int, str]
    rows: pd.DataFrame
    columns: dict[str, int] = field(default_factory=dict)  # those that were asked for, and found

    @classmethod
    def find(cls, grid: Grid, needed: Columns, meaning: Meaning, optional: Columns | None = None) -> "Table | None":
        """Under the first row that names every needed column and, of such rows, the most."""
        first_rows = grid.first_rows()
        scores = [_header_score(headings, needed) for headings in first_rows.to_numpy().tolist()]
        if not any(scores):
            return None
        at = int(np.argmax(scores))
        table = cls(grid, first_rows.index[at], first_rows.iloc[at].to_dict(), grid.cells.iloc[at + 1 :])
        wanted = {**needed, **(optional or {})}
        for name in wanted:
            if candidates := [i for i, heading in table.headings.items() if column_named(heading, wanted) == name]:
                table.columns[name] = table._choose(name, candidates, meaning)
        table._check_unbroken()
        return table

    def text(self, column: int) -> pd.Series:
        return self.rows[column].map(cell_text).astype(object)

    def as_text(self) -> pd.DataFrame:
        """Every column that has a heading or a cell. Those that were asked for have their own names."""
        own = {column: name for name, column in self.columns.items()}
        names = _distinct([own.get(column, heading) for column, heading in self.headings.items()], own)
        table = self.rows.map(cell_text).astype(object)
        used = [bool(heading) or filled for heading, filled in zip(self.headings.values(), table.ne("").any())]
        return table.set_axis(names, axis="columns").loc[:, used]

    def named_amounts(self, name: str) -> list[int]:
        """The columns whose headings say best that they hold the amount."""
        free = {i: set(words_of(heading)) for i, heading in self.headings.items() if i not in self.columns.values()}
        free = {i: words for i, words in free.items() if words and words.isdisjoint(_NOT_AMOUNTS)}
        tiers = (
            [i for i, words in free.items() if words - _FILLERS == {name}],
            [i for i, words in free.items() if len(words - _FILLERS) == 1 and words & _AMOUNTS[0]],
            [i for i, words in free.items() if words & _AMOUNTS[0]],
            [i for i, words in free.items() if words <= _AMOUNTS[1]],
        )
        return next(filter(None, tiers), [])

    def amount_column(self, name: str, others: Collection[int] = ()) -> int | None:
        """None if each row can only be one journey. `others` are columns that are known to hold something else."""
        if len(named := self.named_amounts(name)) == 1:
            self._check_unsplit(named[0])
            return named[0]
        numeric = [
            column
            for column, heading in self.headings.items()
            if column not in (*self.columns.values(), *others) and not self._labels_rows(column)
            if len(cells := set(self.text(column)) - {""}) and 2 * sum(map(is_amount, cells)) >= len(cells)
        ]
        if not (unclear := [self.headings[i] or f"column {i}" for i in named or numeric]):
            return None
        if len(unclear) > 1:
            raise JourneyError(
                f"{self.grid.source} needs one column called {name}, and has several that could be: "
                f"{'; '.join(unclear[:10])}. Rename the right one or, if each row is one journey, remove them."
            )
        raise JourneyError(
            f"{self.grid.source} has no column called {name}. Either “{unclear[0]}” says how many, or each row is one "
            f"journey. Rename that column to {name}, or remove it."
        )

    def amounts(self, column: int | None, kept: Any = slice(None), blank: float | None = None) -> np.ndarray:
        rows = self.rows.loc[kept]
        return np.ones(len(rows)) if column is None else read_amounts(self.grid, rows[[column]], blank)[:, 0]

    def column_words(self, name: str, amount: int | None) -> str:
        """For a `Reading`."""
        parts = [f"{own} in “{self.headings[column]}”" for own, column in self.columns.items()]
        return ", ".join([*parts, "each row one journey" if amount is None else f"{name} in “{self.headings[amount]}”"])

    def _labels_rows(self, column: int) -> bool:
        """An id, or the numbers that pandas writes before a table's columns."""
        words = words_of(self.headings[column])
        is_index = column < min(self.columns.values()) and words[:1] in ([], ["index"], ["unnamed"])
        return is_index or not _IDS.isdisjoint(words)

    def _choose(self, name: str, candidates: list[int], meaning: Meaning) -> int:
        """Of an id and a name, the one that finds more stations. An operator's ids may be another's by chance."""
        if len(candidates) == 1:
            return candidates[0]
        cells = pd.DataFrame({column: self.text(column) for column in candidates}).drop_duplicates()
        meant = {column: [text and meaning(text) for text in cells[column]] for column in candidates}
        useful = [column for column in candidates if any(meant[column])] or candidates[:1]
        if all(a == b for x, y in combinations(useful, 2) for a, b in zip(meant[x], meant[y]) if a and b):
            return max(useful, key=lambda column: sum(map(bool, meant[column])))
        if len(names := [column for column in useful if _IDS.isdisjoint(words_of(self.headings[column]))]) == 1:
            return names[0]
        both = " and ".join(f"“{self.headings[column]}”" for column in useful[:2])
        raise JourneyError(
            f"{self.grid.source}, row {self.header}: the header has two columns that mean “{name}”, {both}, and they "
            "differ. Remove or rename one."
        )

    def _check_unbroken(self) -> None:
        for column in self.columns.values() if self.grid.separator else ():
            for row, cell in self.rows[column].items():
                if cell and "\n" in cell and self.grid.separator in cell:
                    raise JourneyError(f"{self.grid.source}, {unclosed_quote_words(row)}")

    def _check_unsplit(self, column: int) -> None:
        """A comma in an unquoted number cuts it in two, and pushes its end under the next heading or past the last."""
        if self.grid.separator != "," or column + 1 not in self.headings:
            return
        number, following = self.text(column), self.text(column + 1)
        is_split = following.str.fullmatch(r"\d+|\d{3}\.\d+") & number.str.fullmatch(r"[\d.]+")
        if self.headings[column + 1]:
            too_long = self.rows.notna().sum(axis=1) > self.grid.cells.loc[self.header].notna().sum()
            is_split &= too_long & following.str.fullmatch(r"\d{3}(\.\d+)?")
        for row in self.rows.index[is_split.to_numpy(bool)][:1]:
            whole = f"{number[row]},{following[row]}"
            raise JourneyError(
                f"{self.grid.source}, row {row} has more cells than the header has names. “{whole}” could be one "
                f'number, or {number[row]} and a stray {following[row]}. Write it as "{whole}", in quotation marks, '
                "or give the extra column a heading."
            )


def no_header(grid: Grid, names: Sequence[str], meaning: Meaning, also: str = "") -> JourneyError:
    """The cause, for a grid in which no table was found."""
    needed = " and ".join(filter(None, ", ".join(names).rpartition(", ")[::2]))
    first = [cell for cell in grid.first_rows().to_numpy()[:1].ravel().tolist() if cell]
    shown = ", ".join(first)[:80]
    if any(map(meaning, first)) or any(map(is_amount, first)):
        cause = f": its first row, “{shown}”, looks like data. Put a row above it that names each column, as in"
    else:
        cause = f"{also}." + (f" Its first row is “{shown}”. Make it" if first else " Make its first row")
    columns = "columns" if len(names) > 1 else "column"
    return JourneyError(f"{grid.source} has no header with the {columns} {needed}{cause}: {','.join(names)}")


def source_words(grid: Grid) -> str:
    name = grid.source[0].lower() + grid.source[1:] if grid.source.startswith("The table") else grid.source
    return f"Read {name}, as {grid.encoding} text" if grid.encoding else f"Read {name}"


def _header_score(headings: list[str], needed: Columns) -> int:
    names = {column_named(heading, needed) for heading in headings if len(heading) < 200}
    amounts = any(_AMOUNTS[0].intersection(words_of(heading[:200])) for heading in headings)
    return len(needed) + amounts + (len(headings) > 1 and all(headings[:2])) if names >= needed.keys() else 0


def _distinct(headings: list[str], first: Collection[int]) -> list[str]:
    """A blank or repeated heading gets a name that no other column has. The columns `first` keep theirs."""
    taken = set(headings)
    names: dict[str, None] = {}
    for number, heading in enumerate(headings, 1):
        name = heading
        is_taken = heading in names or any(headings[i - 1] == heading for i in first)
        if number not in first and (not heading or is_taken):
            name = f"{heading} (column {number})" if heading else f"column {number}"
            while name in taken:
                name += " (unnamed)"
            taken.add(name)
        names[name] = None
    return list(names)

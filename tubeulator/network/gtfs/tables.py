"""Reading a feed's files as tables of text, indexed by row number."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TextIO

import numpy as np
import pandas as pd

from tubeulator.errors import FeedError
from tubeulator.network.gtfs.encodings import NAME_FILES, choose_encodings
from tubeulator.network.gtfs.report import ImportReport
from tubeulator.network.gtfs.source import FeedFile

CHUNK_ROWS = 200_000
_MAX_TITLE_ROWS = 50
_MAX_HEADER_LENGTH = 10_000
_SURPLUS = "(surplus)"


@dataclass(frozen=True)
class Layout:
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    # An unquoted comma shifts the values after it. In most files that shows as a bad value.
    refuse_long_rows: bool = False


WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
ON_DEMAND = ("location_id", "location_group_id", "start_pickup_drop_off_window")  # the marks of a GTFS-Flex row
LAYOUTS = {
    "agency.txt": Layout((), ("agency_id", "agency_name")),
    "calendar.txt": Layout(("service_id", *WEEKDAYS, "start_date", "end_date")),
    "calendar_dates.txt": Layout(("service_id", "date", "exception_type")),
    "frequencies.txt": Layout(("trip_id", "start_time", "end_time", "headway_secs")),
    "pathways.txt": Layout(
        ("from_stop_id", "to_stop_id"), ("is_bidirectional", "traversal_time", "length", "stair_count", "pathway_mode")
    ),
    "routes.txt": Layout(
        ("route_id", "route_type"), ("agency_id", "route_short_name", "route_long_name", "route_color")
    ),
    "stop_times.txt": Layout(
        ("trip_id", "stop_id", "stop_sequence"),
        ("arrival_time", "departure_time", "pickup_type", "drop_off_type", *ON_DEMAND),
    ),
    "stops.txt": Layout(
        ("stop_id", "stop_name", "stop_lat", "stop_lon"),
        ("location_type", "parent_station", "stop_code"),
        refuse_long_rows=True,
    ),
    "transfers.txt": Layout(
        ("transfer_type",),
        (
            *("from_stop_id", "to_stop_id", "from_route_id", "to_route_id"),
            *("from_trip_id", "to_trip_id", "min_transfer_time"),
        ),
    ),
    "trips.txt": Layout(("route_id", "service_id", "trip_id"), ("block_id",)),
}


def fault(file: str, row: Any, column: str, problem: str) -> str:
    """Rows are numbered as in a spreadsheet, where the header is row 1."""
    return f"{file}, row {row}, column {column}: {problem}."


def quoted(value: str) -> str:
    return repr(value[:60]) if value else "a blank"


@dataclass(frozen=True)
class Table:
    file: str
    rows: pd.DataFrame

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, column: str) -> pd.Series:
        return self.rows[column]

    def where(self, keep: pd.Series | np.ndarray) -> "Table":
        return Table(self.file, self.rows[keep])

    def first_fault(self, column: str, problem: str) -> str:
        """Blame the first row. The problem continues a sentence that starts with the value."""
        return fault(self.file, self.rows.index[0], column, f"{quoted(self[column].iloc[0])} {problem}")

    def parse(self, column: str, convert: Callable[[str], Any], expected: str, dtype: type) -> np.ndarray:
        """Convert each distinct value once: a timetable repeats the same few thousand."""
        codes, texts = pd.factorize(self[column])
        values = []
        for code, text in enumerate(texts.tolist()):
            try:
                values.append(convert(text))
            except ValueError as error:
                raise FeedError(self.where(codes == code).first_fault(column, f"is not {expected}")) from error
        return np.array(values, dtype=dtype)[codes]

    def keyed_by(self, column: str) -> "Table":
        """Exactly one row for each id. A row may be repeated, but not contradicted."""
        table = Table(self.file, self.rows.drop_duplicates())
        if blank := table.where(table[column] == ""):
            raise FeedError(blank.first_fault(column, "is not an id"))
        if repeated := table.where(table[column].duplicated()):
            raise FeedError(repeated.first_fault(column, "is already the id of another row"))
        return table


class Feed:
    def __init__(self, files: dict[str, FeedFile], encoding: str | None, report: ImportReport) -> None:
        self._files = {name: file for name, file in files.items() if name in LAYOUTS}
        self._encodings = choose_encodings(self._files, encoding, report)
        self._given_encoding, self._report = encoding, report

    def table(self, name: str, may_be_empty: bool = True) -> Table:
        """A whole file. One that is absent has no rows."""
        if chunks := [chunk.rows for chunk in self.chunks(name)]:
            return Table(name, pd.concat(chunks))
        if not may_be_empty:
            raise FeedError(f"{name} has no rows.")
        return Table(name, pd.DataFrame(columns=[*LAYOUTS[name].required, *LAYOUTS[name].optional], dtype=str))

    def chunks(self, name: str, only: Sequence[str] = ()) -> Iterator[Table]:
        """The columns of the file's layout, or `only` some of them, without padding or empty rows."""
        if name not in self._files:
            return
        with self._files[name].open() as stream:
            text = io.TextIOWrapper(stream, self._encodings[name], errors="replace")
            if header := _find_header(name, text):
                for table in filter(None, _read_rows(name, text, header, only)):
                    self._account_for_replaced_bytes(table)
                    yield table

    def _account_for_replaced_bytes(self, table: Table) -> None:
        """Only in the columns that are read: a stray byte in a headsign changes nothing."""
        encoding = self._encodings[table.file]
        for column in table.rows:
            if damaged := table.where(table[column].str.contains("\ufffd", regex=False)):
                where = f"row {damaged.rows.index[0]}, column {column}"
                if encoding == self._given_encoding and table.file in NAME_FILES:
                    raise FeedError(f"{table.file} is not {encoding} text ({where}). Give another --encoding, or none.")
                warning = f"{table.file} has bytes that are not {encoding} text ({where}). They are shown as \ufffd."
                if warning not in self._report.warnings:
                    self._report.warnings.append(warning)


@dataclass(frozen=True)
class _Header:
    row: int
    separator: str
    columns: Sequence[str]


def _find_header(name: str, text: TextIO) -> _Header | None:
    """The first row that names a known column, with the separator that reveals the most of them."""
    layout = LAYOUTS[name]
    known = {*layout.required, *layout.optional}
    first_text = 0
    row = 0
    while row < first_text + _MAX_TITLE_ROWS and (line := text.readline(_MAX_HEADER_LENGTH)):
        row += 1
        readings = [_Header(row, separator, _column_names(line, separator)) for separator in ",;\t|"]
        header = max(readings, key=lambda reading: len(known.intersection(reading.columns)))
        if known.intersection(header.columns):
            if missing := [column for column in layout.required if column not in header.columns]:
                read = "" if line.isascii() else f" As {text.encoding} text, it begins {quoted(line.strip()[:30])}."
                raise FeedError(f"{name}, row {row}: the header has no column {', '.join(missing)}.{read}")
            if twice := sorted(column for column in known if header.columns.count(column) > 1):
                raise FeedError(f"{name}, row {row}: the header has the column {twice[0]} twice.")
            return header
        if not first_text and re.search(r"\w", line):
            first_text = row
    if first_text or text.read(1):
        columns = ", ".join(layout.required or layout.optional)
        raise FeedError(f"{name}, row {first_text or 1}: expected a header with the columns {columns}.")
    return None


def _column_names(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return ["_".join(re.findall(r"[^\W_]+", cell.lower())) for cell in cells]


class _WithFirstLine(io.TextIOBase):
    """Lets pandas see our own header, which is one column wider than the file's."""

    def __init__(self, line: str, rest: TextIO) -> None:
        self._line, self._rest = line, rest

    def read(self, size: int | None = -1, /) -> str:
        line, self._line = self._line, ""
        return line or self._rest.read(size or -1)


def _read_rows(name: str, text: TextIO, header: _Header, only: Sequence[str]) -> Iterator[Table]:
    layout = LAYOUTS[name]
    wanted = list(only) or [*layout.required, *layout.optional]
    labels = [column if column in wanted else f"unused{i}" for i, column in enumerate(header.columns)]
    source: Any = _WithFirstLine(header.separator.join([*labels, _SURPLUS]) + "\n", text)
    try:
        with pd.read_csv(
            source,
            sep=header.separator,
            usecols=lambda label: label in wanted or (label == _SURPLUS and layout.refuse_long_rows),
            dtype=str,
            na_filter=False,  # "NA" is an id
            index_col=False,
            skipinitialspace=True,
            skip_blank_lines=False,  # keeps the row numbers true
            chunksize=CHUNK_ROWS,
        ) as reader:
            for rows in reader:
                rows = pd.DataFrame({column: rows[column].str.strip() for column in rows.columns})
                rows.index += header.row + 1
                table = Table(name, rows[(rows != "").any(axis="columns")])
                if layout.refuse_long_rows and (long := table.where(table[_SURPLUS] != "")):
                    problem = f"the row goes on past the last column. Quote values with a {header.separator!r}"
                    raise FeedError(fault(name, long.rows.index[0], header.columns[-1], problem))
                yield Table(name, table.rows.reindex(columns=wanted, fill_value=""))
    except pd.errors.ParserError as error:
        if unclosed := re.search(r"EOF inside string starting at row (\d+)", str(error)):
            row = header.row + int(unclosed[1])
            raise FeedError(f"{name}, row {row}: a quotation mark is never closed.") from error
        raise FeedError(f"{name} is damaged or is not a CSV file: {str(error).strip()}") from error

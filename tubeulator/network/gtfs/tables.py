"""Reading a feed's files as tables of text, indexed by row number."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tubeulator.errors import FeedError
from tubeulator.files.delimited import MAX_TITLE_ROWS, sniff
from tubeulator.files.encodings import encoding_of, is_unicode, undecodable_words
from tubeulator.network.gtfs.report import ImportReport
from tubeulator.network.gtfs.source import FeedFile

CHUNK_ROWS = 200_000
_SAMPLE_BYTES = 16 * 2**20
_NAME_FILES = ("stops.txt", "routes.txt", "agency.txt")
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
        rows = np.flatnonzero(keep)
        if len(rows) == len(self):
            return self
        return Table(self.file, self.rows.take(rows) if len(rows) else self.rows[:0])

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
        self._given_encoding = encoding
        # A feed has one code page, which its stops' names show best. Any of its files may be Unicode all the same.
        self._encodings: dict[str, str] = {}
        page = encoding
        for name in dict.fromkeys(name for name in (*_NAME_FILES, *LAYOUTS) if name in self._files):
            with self._files[name].open() as stream:
                sample = stream.read(_SAMPLE_BYTES)
            says_nothing = len(sample) == _SAMPLE_BYTES and sample.isascii()  # of what lies past it
            if (found := page if page and says_nothing else encoding_of(sample, page)) is None:
                raise FeedError(f"{name} is damaged or is not a CSV file: it is not text.")
            self._encodings[name], page = found, page if is_unicode(found) else found
        if not encoding and (legacy := [name for name in _NAME_FILES if page and self._encodings.get(name) == page]):
            report.warnings.append(
                f"Read {', '.join(legacy)} as {page}, since the text is not UTF-8. "
                "If names look wrong, give the right --encoding."
            )

    def table(self, name: str, may_be_empty: bool = True) -> Table:
        """A whole file. One that is absent has no rows."""
        if chunks := [chunk.rows for chunk in self.chunks(name)]:
            return Table(name, pd.concat(chunks) if len(chunks) > 1 else chunks[0])
        if not may_be_empty:
            raise FeedError(f"{name} has no rows.")
        return Table(name, pd.DataFrame(columns=[*LAYOUTS[name].required, *LAYOUTS[name].optional], dtype=str))

    def chunks(self, name: str, only: Sequence[str] = ()) -> Iterator[Table]:
        """The columns of the file's layout, or `only` some of them, without padding or empty rows."""
        if name not in self._files:
            return
        with self._files[name].open() as stream:
            text = io.TextIOWrapper(stream, self._encodings[name], errors="backslashreplace")
            if header := _find_header(name, text):
                for table, has_backslash in _read_rows(name, text, header, only):
                    if has_backslash:
                        self._check_decoded(table)
                    yield table

    def _check_decoded(self, table: Table) -> None:
        """Only in the columns that are read: a stray byte in a headsign changes nothing."""
        for column in table.rows:
            if (is_damaged := table[column].str.contains(r"\\x[89a-f][0-9a-f]")).any():
                where = f"row {is_damaged.idxmax()}, column {column}"
                words = undecodable_words(self._encodings[table.file], self._given_encoding, where)
                raise FeedError(f"{table.file} {words}")


@dataclass(frozen=True)
class _Header:
    row: int
    separator: str
    columns: Sequence[str]
    after: str  # what was read past it


def _find_header(name: str, text: TextIO) -> _Header | None:
    """None if the file is empty."""
    layout = LAYOUTS[name]
    known = {*layout.required, *layout.optional}
    lines = [line for _ in range(2 * MAX_TITLE_ROWS) if (line := text.readline(_MAX_HEADER_LENGTH))]
    separator, header = sniff(lines, lambda cells: len(known.intersection(_column_names(cells))))
    if header is None:
        written = [row for row, line in enumerate(lines, 1) if re.search(r"\w", line)]
        if written or text.read(1):
            expected = ", ".join(layout.required or layout.optional)
            raise FeedError(f"{name}, row {min(written, default=1)}: expected a header with the columns {expected}.")
        return None
    columns = _column_names(header.cells)
    if missing := [column for column in layout.required if column not in columns]:
        raise FeedError(f"{name}, row {header.number}: the header has no column {', '.join(missing)}.")
    if twice := sorted(column for column in known if columns.count(column) > 1):
        raise FeedError(f"{name}, row {header.number}: the header has the column {twice[0]} twice.")
    return _Header(header.number, separator, columns, "".join(lines[header.lines_read :]))


def _column_names(cells: list[str]) -> list[str]:
    return ["_".join(re.findall(r"[^\W_]+", cell.lower())) for cell in cells]


class _WithStart(io.TextIOBase):
    """Lets pandas see our own header, which is one column wider than the file's."""

    def __init__(self, start: str, rest: TextIO) -> None:
        self._start, self._rest = start, rest
        self.has_backslash = False  # so far. A byte that cannot be decoded leaves one

    def read(self, size: int | None = -1, /) -> str:
        start, self._start = self._start, ""
        text = start or self._rest.read(size or -1)
        self.has_backslash |= "\\" in text
        return text


def _read_rows(name: str, text: TextIO, header: _Header, only: Sequence[str]) -> Iterator[tuple[Table, bool]]:
    layout = LAYOUTS[name]
    wanted = list(only) or [*layout.required, *layout.optional]
    labels = [column if column in wanted else f"unused{i}" for i, column in enumerate(header.columns)]
    source: Any = _WithStart(header.separator.join([*labels, _SURPLUS]) + "\n" + header.after, text)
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
                table = _trimmed(name, rows, wanted, header.row + 1)
                if layout.refuse_long_rows and (long := table.where(table[_SURPLUS] != "")):
                    problem = f"the row goes on past the last column. Quote values with a {header.separator!r}"
                    raise FeedError(fault(name, long.rows.index[0], header.columns[-1], problem))
                if table:
                    yield Table(name, table.rows[wanted]) if layout.refuse_long_rows else table, source.has_backslash
    except pd.errors.ParserError as error:
        if unclosed := re.search(r"EOF inside string starting at row (\d+)", str(error)):
            row = header.row + int(unclosed[1])
            raise FeedError(f"{name}, row {row}: a quotation mark is never closed.") from error
        raise FeedError(f"{name} is damaged or is not a CSV file: {str(error).strip()}") from error


def _trimmed(name: str, rows: pd.DataFrame, wanted: Sequence[str], first_row: int) -> Table:
    """Without padding or empty rows, and with a blank column for each that the file lacks."""
    columns = {column: pc.utf8_trim_whitespace(pa.array(values)) for column, values in rows.items()}
    is_written = np.any([np.asarray(pc.binary_length(values)) for values in columns.values()], axis=0)
    columns = dict.fromkeys(wanted, pa.repeat("", len(rows))) | columns
    arrays = {column: pd.array(values, dtype="str") for column, values in columns.items()}
    return Table(name, pd.DataFrame(arrays, rows.index + first_row, copy=False)).where(is_written)

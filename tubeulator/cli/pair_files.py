"""The files of `route-many`: pairs as a spreadsheet saves them, and a row of results for each."""

import csv
import io
import json
import re
import sys
from pathlib import Path

import pandas as pd

from tubeulator.errors import JourneyError
from tubeulator.files.encodings import UNICODE, detected_encoding
from tubeulator.files.storage import may_replace, write_atomically
from tubeulator.network.topology import Topology
from tubeulator.text.markup import csv_bytes

ENDS = ("from", "to")
MAX_TITLE_ROWS = 50
_OTHER_NAMES = {"origin": "from", "destination": "to"}
_RESULTS = ["minutes", "changes", "probability", "stations", "error"]


def read_pair_file(path: Path, encoding: str | None = None) -> pd.DataFrame:
    """Every row that is not empty, as text. Other columns are kept, so that results can be joined to them."""
    text = _read_text(path, encoding)
    for skipped, line in enumerate(lines := io.StringIO(text, newline="").readlines()):
        for separator in ",;\t|" if skipped < MAX_TITLE_ROWS else "":
            header = [_column_name(cell) for cell in next(csv.reader([line], delimiter=separator), [])]
            if set(ENDS) <= set(header):
                return _table(path, header, lines, skipped + 1, separator)
    raise JourneyError(f"{path} has no header with the columns from and to. Make its first row: from,to")


def check_output(out: Path | None, pairs: Path) -> None:
    """Before the work, so that none is wasted."""
    if out is None or not out.exists():
        return
    if out.is_dir() or out.samefile(pairs):
        raise JourneyError(f"{out} is {'a folder' if out.is_dir() else 'the file of pairs'}. Choose another --out.")
    if not any(may_replace(out, mark) for mark in (",".join(_RESULTS).encode(), b'"probability": ')):
        raise JourneyError(f"{out} exists, and does not hold the results of route-many. Choose another --out.")


def results_content(pairs: pd.DataFrame, results: pd.DataFrame, topology: Topology, as_json: bool) -> bytes:
    """Stations are ids in JSON, and names in CSV."""
    table = pairs.drop(columns=_RESULTS, errors="ignore").join(results[_RESULTS])
    if as_json:
        return json.dumps(table.astype(object).where(table.notna(), None).to_dict("records")).encode() + b"\n"
    names = {station.id: station.name for station in topology.stations}
    stations = table["stations"].map(lambda ids: " > ".join(map(names.__getitem__, ids)), na_action="ignore")
    content = csv_bytes(table.assign(stations=stations, changes=table["changes"].astype(object)))
    # Excel needs the byte-order mark only for accents, and other programs are better without it.
    return plain if (plain := content.removeprefix(b"\xef\xbb\xbf")).isascii() else content


def write_results(content: bytes, out: Path | None) -> None:
    if out:
        write_atomically(out, content)
    else:
        sys.stdout.buffer.write(content)


def _read_text(path: Path, given: str | None) -> str:
    try:
        content = path.read_bytes()
        if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            raise JourneyError(f"{path} is a workbook. Save its sheet as CSV.")
        detected = detected_encoding(content)
        return content.decode(detected if detected in UNICODE else given or detected)
    except OSError as error:
        raise JourneyError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise JourneyError(f"{path} is not {error.encoding} text. Save it as UTF-8, or give its --encoding.") from error
    except LookupError as error:
        raise JourneyError(f"--encoding {given!r} is unknown. Try utf-8 or cp1252.") from error


def _column_name(cell: str) -> str:
    words = [word for word in re.findall(r"[^\W_]+", cell.lower()) if word != "station"]
    return (
        _OTHER_NAMES.get(words[0], words[0]) if len(words) == 1 and words[0] in (*ENDS, *_OTHER_NAMES) else cell.strip()
    )


def _table(path: Path, header: list[str], lines: list[str], start: int, separator: str) -> pd.DataFrame:
    if twice := [end for end in ENDS if header.count(end) > 1]:
        raise JourneyError(f"{path}, row {start}: the header has two columns that mean “{twice[0]}”.")
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    rows: list[list[str]] = []
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                if any(
                    len(cell.splitlines()) > 1 and separator in cell
                    for cell, name in zip(cells, header)
                    if name in ENDS
                ):
                    raise csv.Error("a quotation mark is never closed")
                rows.append(cells)
    except csv.Error as error:
        raise JourneyError(f"{path}, after {len(rows)} pairs: {error}.") from error
    table = pd.DataFrame(rows, dtype=object).reindex(columns=range(max(map(len, [header, *rows])))).fillna("")
    names = [*header, *[""] * (table.shape[1] - len(header))]
    table.columns = [name if name and name not in names[:i] else f"column {i + 1}" for i, name in enumerate(names)]
    return table.loc[:, [bool(name) or table.iloc[:, i].ne("").any() for i, name in enumerate(names)]]

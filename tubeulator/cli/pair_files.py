"""The files of `route-many`: pairs as a spreadsheet saves them, and a row of results for each."""

import json
import os
import re
import sys
from functools import cache
from pathlib import Path

import pandas as pd

from tubeulator.errors import JourneyError
from tubeulator.files.other_columns import check_plain_pairs, columns_called
from tubeulator.files.second_tables import repeated_headers
from tubeulator.files.spreadsheets import Grid
from tubeulator.files.storage import check_output, write_atomically
from tubeulator.files.tables import ENDS, Table, no_header, read_source
from tubeulator.library.batch import VIA
from tubeulator.network.names import StationFinder
from tubeulator.network.topology import Topology
from tubeulator.routing.disruption_text import COLUMN
from tubeulator.search.notes import TOOK, WALKING
from tubeulator.text.markup import csv_bytes
from tubeulator.text.wording import JOINER, joined_stations

_RESULTS = ["minutes", "changes", "probability", "stations", "error"]
_PREFIX = "route_"  # for a result whose name one of the user's columns has
_RESULT_NAMES = [f"(?:{_PREFIX})*{name}" for name in _RESULTS]
_SIGNATURE = re.compile(f'{",".join(_RESULT_NAMES)}|"(?:{_PREFIX})*probability": '.encode())


def read_pair_file(path: Path, topology: Topology, encoding: str | None = None) -> pd.DataFrame:
    """Every row that is not empty, as text. Other columns are kept, so that results can be joined to them."""
    meaning = cache(StationFinder(topology.stations, topology.old_size).meaning)

    def read(grid: Grid) -> pd.DataFrame:
        if (table := Table.find(grid, ENDS, meaning)) is None:
            raise no_header(grid, list(ENDS), meaning)
        headers = repeated_headers(table, ENDS, meaning)
        check_plain_pairs(grid.source, table.others().drop(headers))
        return table.as_text().drop(headers)

    return read_source(path, "pairs", encoding, ENDS, read, meaning)


def check_results_output(out: Path | None, pairs: Path) -> None:
    if out and os.path.exists(out) and os.path.exists(pairs) and out.samefile(pairs):
        raise JourneyError(f"{out} is the file of pairs. Choose another --out.")
    if out:
        check_output(out, _SIGNATURE, "the results of route-many")


def results_content(pairs: pd.DataFrame, results: pd.DataFrame, topology: Topology, as_json: bool) -> bytes:
    """The user's columns and then the results, which replace an earlier run's. Stations are ids only in JSON."""
    own = pairs.drop(columns=_earlier_results(pairs))
    results = results.drop(columns=list(ENDS))
    for name, heading in columns_called(own, *results.filter([COLUMN, VIA])).items():  # now with what the flags add
        own[heading] = results.pop(name)
    if not as_json:
        names = {station.id: station.id if JOINER in station.name else station.name for station in topology.stations}
        stations = results["stations"].map(lambda ids: joined_stations(map(names.__getitem__, ids)), na_action="ignore")
        results = results.assign(stations=stations, changes=results["changes"].astype(object))
    renamed = {name: _free_name(name, own.columns) for name in results.columns if name in own.columns}
    if renamed:
        print(
            f"The file already has its own {', '.join(renamed)}, so the results are in {', '.join(renamed.values())}.",
            file=sys.stderr,
        )
    table = own.join(results.rename(columns=renamed))
    if as_json:
        return json.dumps(table.astype(object).where(table.notna(), None).to_dict("records")).encode() + b"\n"
    content = csv_bytes(table)
    # Excel needs the byte-order mark only for accents, and other programs are better without it.
    return plain if (plain := content.removeprefix(b"\xef\xbb\xbf")).isascii() else content


def write_results(content: bytes, out: Path | None) -> None:
    if out:
        write_atomically(out, content)
    else:
        sys.stdout.buffer.write(content)


def _free_name(name: str, taken: pd.Index) -> str:
    return _free_name(_PREFIX + name, taken) if name in taken else name


def _earlier_results(pairs: pd.DataFrame) -> list[str]:
    """The columns that `route-many` wrote, if the file is its output: all five in order, holding what it writes."""
    for start in reversed(range(pairs.shape[1] - len(_RESULTS) + 1)):
        names = list(pairs.columns[start : start + len(_RESULTS)])
        if all(map(re.fullmatch, _RESULT_NAMES, names)) and all(_is_result(*row) for row in pairs[names].to_numpy()):
            return names + [name for name in pairs.columns[start + len(_RESULTS) :][:1] if _is_notes(name, pairs[name])]
    return []


def _is_notes(name: str, cells: pd.Series) -> bool:
    ours = all(not cell or cell.startswith((TOOK, WALKING)) for cell in cells)
    return ours and bool(re.fullmatch(f"(?:{_PREFIX})*notes", name))


def _is_result(minutes: str, changes: str, probability: str, stations: str, error: str) -> bool:
    routed = re.fullmatch(r"[\d.,]+", minutes) and changes.isdigit() and stations and not error
    return bool(routed) or not any([minutes, changes, probability, stations])

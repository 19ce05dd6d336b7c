"""A user's routes: a table of station sequences, with how many journeys took each."""

import os
import warnings
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from tubeulator.errors import JourneyError, TubeulatorError
from tubeulator.files.counts import read_counts
from tubeulator.files.spreadsheets import read_table
from tubeulator.network.topology import Topology
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.refusals import require_rideable
from tubeulator.routing.requests import RequestReader
from tubeulator.teaching.route_sets import RouteSet, Stations
from tubeulator.text.wording import JOINER, counted, joined_stations

FAULTS_SHOWN = 10
_COLUMNS = {"stations": ["route", "path", "stops"]}
_OPTIONAL = {"count": ["counts", "journeys", "passengers", "trips", "weight"]}

Routes: TypeAlias = str | os.PathLike[str] | pd.DataFrame


def read_routes(source: Routes, automaton: Automaton, encoding: str | None = None) -> RouteSet:
    """Rows with the same stations add up. Any that cannot be ridden raise one error, which names them."""
    name, table = _table(source, encoding)
    counts = read_counts(table["count"], name, error=JourneyError) if "count" in table else pd.Series(1.0, table.index)
    find = cache(RequestReader(automaton.topology).station)
    totals: dict[Stations, float] = defaultdict(float)
    faults, empty = [], []
    for row, cell, count in zip(table.index, table["stations"], counts):
        try:
            if len(stations := tuple(map(find, _names(cell)))) < 2:
                empty.append(row)
            elif count:
                if stations not in totals:
                    _check(automaton, stations)
                totals[stations] += count
        except TubeulatorError as error:
            faults.append(f"{name}, row {row}: {error}")
    if faults:
        more = [f"And {counted(len(faults) - FAULTS_SHOWN, 'more row')}."] * (len(faults) > FAULTS_SHOWN)
        raise JourneyError("\n".join([*faults[:FAULTS_SHOWN], *more]))
    if not totals:
        raise JourneyError(f"{name} holds no route with a count above 0. Write each as: Angel > Old Street > Moorgate")
    if empty:
        left_out = f"Left out {counted(len(empty), 'row')} of {name} with fewer than two stations"
        warnings.warn(f"{left_out}, the first at row {empty[0]}.", stacklevel=3)
    return RouteSet.of_counts(totals)


def routes_table(routes: RouteSet, topology: Topology) -> pd.DataFrame:
    """As `read_routes` takes it, by id."""
    ids = [station.id for station in topology.stations]
    stations = [joined_stations(ids[station] for station in route) for route in routes.stations()]
    return pd.DataFrame({"stations": stations, "count": routes.weights})


def _table(source: Routes, encoding: str | None) -> tuple[str, pd.DataFrame]:
    if isinstance(source, str | os.PathLike):
        return str(source), read_table(
            Path(source), _COLUMNS, optional=_OPTIONAL, encoding=encoding, error=JourneyError
        )
    if not isinstance(source, pd.DataFrame) or "stations" not in source:
        raise JourneyError("`routes` is a CSV file's path, or a table with the column “stations” and perhaps “count”.")
    return "The table of routes", source


def _names(cell: Any) -> list[Any]:
    if isinstance(cell, str):
        return [name.strip() for name in cell.split(JOINER)] if cell.strip() else []
    return [getattr(station, "id", station) for station in cell] if isinstance(cell, Iterable) else []


def _check(automaton: Automaton, stations: Stations) -> None:
    name = automaton.topology.name
    for step, (start, end) in enumerate(pairwise(stations), 1):
        if end in stations[:step]:
            raise JourneyError(f"{name(start)} to {name(end)} passes {name(end)} a second time, which no model does.")
    if not ((frontier := automaton.follow(stations)) and automaton.best_ending(frontier)):
        require_rideable(automaton, stations)

"""Many pairs in, one table out."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import pandas as pd

from tubeulator.errors import JourneyError, StationError, TubeulatorError
from tubeulator.files.headings import column_named
from tubeulator.files.other_columns import check_plain_pairs, columns_called, says_nothing
from tubeulator.files.tables import ENDS
from tubeulator.library.backends import Backend
from tubeulator.progress import Progress
from tubeulator.routing.disruption_text import COLUMN, disruptions_text
from tubeulator.routing.disruptions import Disruptions, combined
from tubeulator.routing.exact import best_journey, fastest_route
from tubeulator.routing.journey import Journey
from tubeulator.routing.requests import RequestReader
from tubeulator.search.notes import taken_words, walk_words
from tubeulator.search.options import SearchOptions
from tubeulator.search.route import Route, Routes
from tubeulator.text.wording import joined_stations

COLUMNS = ["from", "to", "minutes", "changes", "probability", "stations", "error"]
VIA = "via"


@dataclass(frozen=True)
class PairBatch:
    """What every pair shares."""

    backend: Backend
    reader: RequestReader
    waypoints: tuple[int, ...]
    disruptions: Disruptions
    options: SearchOptions

    def _asked(self, own: dict[str, Any]) -> tuple[tuple[int, ...], Disruptions]:
        """A row's waypoints and disruptions, from its `own` cells and from what every pair shares."""
        cell = own.get(VIA)
        is_blank = says_nothing(cell) and not (isinstance(cell, str) and cell in self.reader.topology.index)
        via = () if is_blank else self.reader.waypoints(cell)
        if via and self.waypoints and via != self.waypoints:
            raise JourneyError(
                "This row has its own waypoints, and others were given for every pair. Give only one or the other."
            )
        return via or self.waypoints, combined([*self.disruptions, *self.reader.in_words(own.get(COLUMN))])

    def _journey(self, ends: list[str], via: tuple[int, ...], disruptions: Disruptions) -> Journey:
        origins, destinations = map(self.reader.end, ends)
        return best_journey(self.backend.automaton, origins, destinations, via, disruptions)

    def _routes(self, journeys: list[Journey]) -> Iterator[Route | JourneyError]:
        firsts = self.backend.first_routes(journeys, self.options)
        for journey in journeys:
            try:
                yield next(firsts, None) or self._alone(journey)
            except JourneyError as error:
                yield error

    def _alone(self, journey: Journey) -> Route:
        """A lone search, which is retried."""
        automaton = self.backend.automaton
        searched = self.backend.search(journey, self.options, ()).routes if fastest_route(automaton, journey) else []
        if not (routes := Routes.of(searched, automaton, journey)):
            raise JourneyError(routes.message)
        return routes[0]

    def table(self, pairs: Any, notes: bool, progress: Progress) -> pd.DataFrame:
        """A pair with the same two ends takes no time, unless waypoints make it a round trip."""
        reader = self.reader
        rows: list[dict[str, Any]] = []
        wanted: dict[Journey, list[dict[str, Any]]] = {}
        for pair, own in zip(_pairs(pairs), _own_cells(pairs)):
            rows.append(row := dict(own))
            try:
                via, disruptions = self._asked(own)
                row[VIA] = joined_stations(map(reader.topology.name, via))
                row[COLUMN] = disruptions_text(reader.topology, disruptions)
                if isinstance(pair, str) or not isinstance(pair, Iterable) or len(ends := list(pair)) != 2:
                    raise JourneyError(f"Each pair is two stations, not {pair!r}.")
                row["from"], row["to"] = ends
                for column, end in zip(COLUMNS, ends):
                    if pd.isna(end) is True or not str(end).strip():
                        raise JourneyError(f"The “{column}” station is blank.")
                if not via and (shared := _meanings(ends[0], reader) & _meanings(ends[1], reader)):
                    with suppress(JourneyError):  # it is no journey, but a name that is too vague still raises
                        self._journey(ends, via, disruptions)
                    row |= {"minutes": 0.0, "changes": 0, "stations": [reader.topology.stations[min(shared)].id]}
                else:
                    wanted.setdefault(self._journey(ends, via, disruptions), []).append(row)
            except TubeulatorError as error:
                row["error"] = str(error)

        done = len(rows) - sum(map(len, wanted.values()))
        for same, found in zip(wanted.values(), self._routes(list(wanted))):
            for row in same:
                row |= _figures(found) if isinstance(found, Route) else {"error": str(found)}
                if notes and isinstance(found, Route):
                    row["notes"] = _notes(reader, (row["from"], row["to"]), found)
            progress(done := done + len(same), len(rows))
        index = pairs.index if isinstance(pairs, pd.DataFrame) else None
        asked = [column for column in (COLUMN, VIA) if not all(says_nothing(row.get(column)) for row in rows)]
        table = pd.DataFrame(rows, columns=[*COLUMNS, *["notes"] * bool(notes), *asked], index=index)
        types = {"minutes": float, "changes": "Int64", "probability": float}
        return table.astype(types | {"notes": object} if notes else types)


def _notes(reader: RequestReader, typed: tuple[str, str], route: Route) -> str | None:
    stations = route.itinerary.stations
    walk = walk_words(route.quicker_walk)
    return " ".join([*taken_words(reader, typed, (stations[0], stations[-1])), walk]).strip() or None


def _meanings(name: str, reader: RequestReader) -> set[int]:
    try:
        return set(reader.end(name))
    except StationError as error:
        return set(map(reader.station, error.suggestions))


def _figures(route: Route) -> dict[str, Any]:
    stations = [station.id for station in route.stations]
    return {"minutes": route.minutes, "changes": route.changes, "probability": route.probability, "stations": stations}


def _own_cells(pairs: Any) -> Iterable[dict[str, Any]]:
    """Each row's `disruptions` and `via`, where a table has those columns."""
    if not isinstance(pairs, pd.DataFrame) or not (headings := columns_called(pairs, COLUMN, VIA)):
        return repeat({})
    columns = (pairs.iloc[:, list(pairs.columns).index(heading)] for heading in headings.values())
    return (dict(zip(headings, cells)) for cells in zip(*columns))


def _pairs(pairs: Any) -> Iterable[Any]:
    if isinstance(pairs, pd.DataFrame):
        check_plain_pairs("The table of pairs", pairs)
        if {"from", "to"} <= set(pairs.columns):
            return zip(pairs["from"], pairs["to"])
        named = {column_named(str(heading), ENDS): heading for heading in reversed(pairs.columns)}
        if named.keys() >= ENDS.keys():
            return zip(*(pairs[named[end]] for end in ENDS))
        if len(pairs.columns) == 2:
            return pairs.itertuples(index=False)
        raise JourneyError("A table of pairs needs the columns “from” and “to”.")
    if isinstance(pairs, str) or not isinstance(pairs, Iterable):
        raise JourneyError(f"`pairs` takes a list of (from, to), or a table with those columns, not {pairs!r}.")
    return pairs

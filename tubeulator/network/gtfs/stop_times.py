"""Reading stop_times.txt, the bulk of a feed, into compact arrays."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tubeulator.errors import FeedError
from tubeulator.network.gtfs.report import ImportReport
from tubeulator.network.gtfs.stations import check_station_count
from tubeulator.network.gtfs.stops import Stops, matching_name
from tubeulator.network.gtfs.tables import ON_DEMAND, Feed, Table
from tubeulator.network.gtfs.trips import Trips
from tubeulator.network.gtfs.values import codes, seconds, whole_numbers
from tubeulator.text.wording import counted

BOARD, ALIGHT = 1, 2  # the bits of a call's `access`
_BARRED = 1
CALL = np.dtype(
    [
        ("trip", np.int32),  # index into Trips.ids
        ("sequence", np.int64),
        ("stop", np.int32),  # index into Stops.ids
        ("arrival", np.float32),
        ("departure", np.float32),
        ("access", np.int8),
        ("row", np.uint32),
    ]
)


def calls_by_trip(feed: Feed, trips: Trips, stops: Stops, report: ImportReport) -> Iterator[np.ndarray]:
    """Each trip's calls in order. Rows may come in any order, so the day's calls are all held at once."""
    chunks = list(_read_calls(feed, trips, stops, report))
    if not chunks:
        raise FeedError(f"stop_times.txt has no rows for any trip_id that runs on {trips.day}.")
    calls = np.concatenate(chunks)
    del chunks
    order = np.lexsort((calls["sequence"], calls["trip"]))
    for rows in np.split(order, np.flatnonzero(np.diff(calls["trip"][order])) + 1):
        yield calls[rows]


@dataclass
class _Strays:
    """Rows whose `column` holds an id that `file` lacks."""

    column: str
    file: str
    total: int = 0
    faulty: int = 0
    first_fault: str = ""

    def count(self, table: Table, numbers: np.ndarray) -> None:
        self.total += len(table)
        if unknown := table.where(numbers < 0):
            self.faulty += len(unknown)
            self.first_fault = self.first_fault or unknown.first_fault(self.column, f"is not in {self.file}")


def _read_calls(feed: Feed, trips: Trips, stops: Stops, report: ImportReport) -> Iterator[np.ndarray]:
    trip_numbers = {trip: number for number, trip in enumerate([*trips.ids, *trips.other_ids])}
    stop_numbers = {stop: number for number, stop in enumerate(stops.ids)}
    seen_stops: set[int] = set()
    seen_stations: set[str] = set()
    unknown_trips, unknown_stops = _Strays("trip_id", "trips.txt"), _Strays("stop_id", "stops.txt")
    on_demand = 0
    for table in feed.chunks("stop_times.txt"):
        trip = _look_up(table["trip_id"], trip_numbers)
        unknown_trips.count(table, trip)
        today = (trip >= 0) & (trip < len(trips.ids))
        flexible = today & (table.rows[list(ON_DEMAND)] != "").any(axis="columns").to_numpy()
        on_demand, today = on_demand + int(flexible.sum()), today & ~flexible
        table, trip = table.where(today), trip[today]
        stop = _look_up(table["stop_id"], stop_numbers)
        unknown_stops.count(table, stop)
        if not (known := stop >= 0).any():
            continue
        calls = _to_calls(table.where(known), trip[known], stop[known])

        # Stations are at least as many as distinct names, so a huge network is refused before the end.
        new_stops = set(np.unique(calls["stop"][calls["access"] > 0]).tolist()) - seen_stops
        seen_stops |= new_stops
        seen_stations |= {matching_name(stops.place(stops.ids[stop]).name) for stop in sorted(new_stops)}
        check_station_count(len(seen_stations))
        yield calls
    for strays in (unknown_trips, unknown_stops):
        report.tolerate(strays.faulty, strays.total, "stop time", strays.first_fault)
    if on_demand:
        report.dropped.append(f"Skipped {counted(on_demand, 'on-demand (Flex) row')} of stop_times.txt.")


def _look_up(ids: pd.Series, numbers: dict[str, int]) -> np.ndarray:
    positions, distinct = pd.factorize(ids)
    return np.array([numbers.get(text, -1) for text in distinct.tolist()], dtype=np.int32)[positions]


def _to_calls(table: Table, trip: np.ndarray, stop: np.ndarray) -> np.ndarray:
    calls = np.empty(len(table), dtype=CALL)
    calls["trip"], calls["row"] = trip, table.rows.index
    calls["stop"] = stop
    calls["sequence"] = whole_numbers(table, "stop_sequence")
    arrival = seconds(table, "arrival_time", may_be_blank=True)
    departure = seconds(table, "departure_time", may_be_blank=True)
    calls["arrival"] = np.where(np.isnan(arrival), departure, arrival)
    calls["departure"] = np.where(np.isnan(departure), arrival, departure)
    can_board = codes(table, "pickup_type", range(4), blank=0) != _BARRED
    can_alight = codes(table, "drop_off_type", range(4), blank=0) != _BARRED
    calls["access"] = BOARD * can_board + ALIGHT * can_alight
    return calls

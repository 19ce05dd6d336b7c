"""The trips that run on the service day, and how often each one runs."""

import datetime
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from tubeulator.errors import FeedError
from tubeulator.network.gtfs.calendar import Calendar
from tubeulator.network.gtfs.default_day import default_day
from tubeulator.network.gtfs.options import DAY_SECONDS
from tubeulator.network.gtfs.report import ImportReport
from tubeulator.network.gtfs.stops import Stops
from tubeulator.network.gtfs.tables import Feed, Table
from tubeulator.network.gtfs.values import seconds, whole_numbers
from tubeulator.text.wording import counted


@dataclass(frozen=True)
class Trips:
    """The day's trips, sorted by id so that the order of rows changes nothing."""

    day: datetime.date
    ids: list[str]
    routes: list[str]
    runs: list[int]
    other_ids: list[str]  # of other days and route types
    blocks: list[str] = field(default_factory=list)
    departures: dict[str, np.ndarray] = field(default_factory=dict)  # when each template sets off, in seconds


def read_trips(
    feed: Feed,
    chosen: Collection[str],
    all_routes: set[str],
    day: datetime.date | None,
    report: ImportReport,
    stops: Stops | None = None,
) -> Trips:
    table = feed.table("trips.txt", may_be_empty=False).keyed_by("trip_id")
    if strays := table.where(~table["route_id"].isin(all_routes)):
        report.tolerate(len(strays), len(table), "trip", strays.first_fault("route_id", "is not in routes.txt"))
    trips = table.where(table["route_id"].isin(list(chosen)))
    if not trips:
        raise FeedError("No route_id in trips.txt is a route of the chosen types. Try other --route-types.")

    calendar = Calendar(feed)
    if undated := trips.where(~trips["service_id"].isin(calendar.services)):
        # Agencies often remove an expired service from the calendar and leave its trips.
        problem = undated.first_fault("service_id", "has no days in calendar.txt or calendar_dates.txt")
        if len(undated) == len(trips):
            raise FeedError(problem)
        report.warnings.append(f"Found no service days for {counted(len(undated), 'trip')}. The first: {problem}")

    departures = _departures(feed, trips)
    template_runs = pd.Series({trip: len(starts) for trip, starts in departures.items()}, dtype=np.int64)
    rows = trips.rows.assign(runs=template_runs.reindex(trips["trip_id"], fill_value=1).to_numpy())
    runs_by_day = calendar.runs_by_day(rows.groupby("service_id")["runs"].sum())
    if runs_by_day.empty:
        raise FeedError("calendar.txt and calendar_dates.txt give the chosen routes no day of service.")
    if day is None:
        day = default_day(feed, rows, stops or Stops(feed), calendar, runs_by_day)
    elif day.toordinal() not in runs_by_day.index:
        first, last = (datetime.date.fromordinal(runs_by_day.index[end]) for end in (0, -1))
        raise FeedError(
            f"The chosen routes do not run on {day}. The feed's calendar covers {first} to {last}: "
            f"try --day {default_day(feed, rows, stops or Stops(feed), calendar, runs_by_day)}."
        )

    running = rows[rows["service_id"].isin(calendar.services_on(day))].sort_values("trip_id")
    if resting := len(rows) - len(running):
        report.dropped.append(f"Dropped {counted(resting, 'trip')} of other days; --day chooses another day.")
    others = table["trip_id"].drop(running.index).tolist()
    ids, routes, runs, blocks = (running[column].tolist() for column in ("trip_id", "route_id", "runs", "block_id"))
    return Trips(day, ids, routes, runs, others, blocks, departures)


def _departures(feed: Feed, trips: Table) -> dict[str, np.ndarray]:
    """In order. One that two bands share is one train."""
    table = feed.table("frequencies.txt")
    table = table.where(table["trip_id"].isin(trips["trip_id"]))
    starts = seconds(table, "start_time").astype(np.int64)
    spans = seconds(table, "end_time").astype(np.int64) - starts
    spans = np.where(spans < 0, spans % DAY_SECONDS, spans).clip(min=1)  # 23:00 to 01:00
    bands: dict[str, list[np.ndarray]] = {}
    for trip, start, span, gap in zip(table["trip_id"], starts, spans, whole_numbers(table, "headway_secs", least=1)):
        bands.setdefault(trip, []).append(np.arange(start, start + span, gap))
    return {trip: np.unique(np.concatenate(each)) for trip, each in bands.items()}

"""Which services run on which days, and the choice of an ordinary day."""

import datetime
from collections import defaultdict

import numpy as np
import pandas as pd

from tubeulator.errors import FeedError
from tubeulator.network.gtfs.tables import WEEKDAYS, Feed
from tubeulator.network.gtfs.values import codes, ordinals

MIDWEEK = (1, 2, 3)  # Tuesday to Thursday
_ADDED, _REMOVED = 1, 2
_BUSIEST_DAYS = 9


class Calendar:
    """Days are ordinals, in which day 1 is a Monday."""

    def __init__(self, feed: Feed) -> None:
        weeks = feed.table("calendar.txt").keyed_by("service_id")
        dates = feed.table("calendar_dates.txt")
        if not weeks and not dates:
            raise FeedError("The feed has no service days: it needs rows in calendar.txt or calendar_dates.txt.")
        self._weekly = pd.Index(weeks["service_id"])
        self._start, self._end = ordinals(weeks, "start_date"), ordinals(weeks, "end_date")
        self._on_weekday = np.column_stack([codes(weeks, day, (0, 1), blank=0) == 1 for day in WEEKDAYS])
        exceptions = pd.DataFrame(
            {
                "service": dates["service_id"],
                "day": ordinals(dates, "date"),
                "added": codes(dates, "exception_type", (_ADDED, _REMOVED)) == _ADDED,
            }
        )
        self._exceptions = exceptions.sort_values("added").drop_duplicates(["service", "day"])
        self.services = {*self._weekly, *exceptions["service"][exceptions["added"]].unique()}

    def services_on(self, date: datetime.date) -> set[str]:
        day = date.toordinal()
        weekly = self._weekly[(self._start <= day) & (day <= self._end) & self._on_weekday[:, date.weekday()]]
        today = self._exceptions[self._exceptions["day"] == day]
        return (set(weekly) - set(today["service"])) | set(today["service"][today["added"]])

    def timetables(self, days: np.ndarray, services: set[str]) -> dict[frozenset[str], np.ndarray]:
        """The days, grouped by which of the services run."""
        exceptions = self._exceptions["day"].to_numpy()
        changes = np.unique(np.concatenate([self._start, self._end + 1, exceptions, exceptions + 1]))
        alike = defaultdict(list)
        # Between two changes, every week is the same.
        for _, group in pd.Series(days).groupby(7 * changes.searchsorted(days, side="right") + days % 7):
            running = self.services_on(datetime.date.fromordinal(group.iloc[0]))
            alike[frozenset(running & services)].append(group.to_numpy())
        return {running: np.concatenate(groups) for running, groups in alike.items()}

    def runs_by_day(self, runs: pd.Series) -> pd.Series:
        """Given each service's runs, the total on every day that has any."""
        exception_days = self._exceptions["day"].to_numpy()
        limits = np.concatenate([self._start, self._end, exception_days])
        monday = limits.min() - (limits.min() - 1) % 7
        # [weeks, 7]: a service enters each weekday's running total once and leaves it once.
        steps = np.zeros(((limits.max() - monday) // 7 + 2, 7), dtype=np.int64)
        weekly_runs = runs.reindex(self._weekly, fill_value=0).to_numpy() * (self._start <= self._end)
        for weekday in range(7):
            amounts = weekly_runs * self._on_weekday[:, weekday]
            np.add.at(steps[:, weekday], (self._start - monday - weekday + 6) // 7, amounts)
            np.add.at(steps[:, weekday], (self._end - monday - weekday + 7) // 7, -amounts)
        totals = steps.cumsum(axis=0).ravel()

        rows = self._weekly.get_indexer(pd.Index(self._exceptions["service"]))
        listed = rows >= 0
        row, day = rows[listed], exception_days[listed]
        usual = np.zeros(len(rows), dtype=np.int64)
        usual[listed] = (self._start[row] <= day) & (day <= self._end[row]) & self._on_weekday[row, (day - 1) % 7]
        exception_runs = runs.reindex(self._exceptions["service"], fill_value=0).to_numpy()
        np.add.at(totals, exception_days - monday, (self._exceptions["added"].to_numpy() - usual) * exception_runs)
        running = np.flatnonzero(totals)
        return pd.Series(totals[running], index=running + monday)


def weekdays_of(runs_by_day: pd.Series) -> pd.Series:
    """Monday to Friday, unless trains run only at weekends."""
    weekdays = runs_by_day[(runs_by_day.index - 1) % 7 < 5]
    return runs_by_day if weekdays.empty else weekdays


def ordinary_day(runs_by_day: pd.Series) -> datetime.date:
    """The first midweek day with the median number of runs, which is neither a holiday nor a festival."""
    days = weekdays_of(runs_by_day)
    # One minor service that is dated years ahead must not outvote the real timetable.
    days = days[days > days.nlargest(_BUSIEST_DAYS).median() / 2]
    typical = days.index[days == days.quantile(0.5, interpolation="higher")]
    midweek = typical[((typical - 1) % 7).isin(MIDWEEK)]
    return datetime.date.fromordinal((typical if midweek.empty else midweek)[0])

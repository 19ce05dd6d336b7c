"""Days and hours, as people type them and as they are said."""

import re
from typing import Literal, NamedTuple

from tubeulator.errors import ConfigError

Day = Literal["weekday", "saturday", "sunday"]
DAYS: tuple[Day, ...] = ("weekday", "saturday")  # on which flows can be asked for
HOURS = 24
DAYTIME_HOURS = range(7, 21)
MORNING_FIRST = (*range(4, HOURS), *range(4))  # the hours as a railway's day has them
_TIME = r"([0-3]?\d)(?:[:.]([0-5]\d)(?::00)?|([0-5]\d))?"  # a timetable's day runs on past 24:00


class When(NamedTuple):
    """Some whole hours in a row, each by the hour at which it starts. With none, it is the day as a whole."""

    day: Day = "weekday"
    hours: tuple[int, ...] = ()

    @classmethod
    def as_typed(cls, hours: str | None = None, day: str | None = None) -> "When":
        named = "weekday" if day is None else next((d for d in DAYS if d == str(day).strip().lower()), None)
        if named is None:
            raise ConfigError(f"The day is {' or '.join(DAYS)}, not {day!r}.")
        if hours is None:
            return cls(named)
        if not (isinstance(hours, str) and (span := span_of(hours))):
            raise ConfigError(f'The hours are a range, such as "08:00-09:00" or "22:00-01:00", not {hours!r}.')
        if any(minutes % 60 for minutes in span):
            raise ConfigError(f'Flows are for whole hours, such as "08:00-09:00", and {hours!r} has part of one.')
        start, length = (minutes // 60 for minutes in span)
        return cls(named, tuple(hour % HOURS for hour in range(start, start + length)))

    def words(self) -> str:
        """To follow other words."""
        hours = f"from {self.hours[0]:02}:00 to {self.hours[-1] + 1:02}:00 " if self.hours else ""
        return f"{hours}on a {day_words(self.day)}"


WHOLE_WEEKDAY = When()


def day_words(day: Day) -> str:
    return day if day == "weekday" else day.title()


def hour_text(hour: int) -> str:
    """As `hours` takes it."""
    return f"{hour:02}:00-{(hour + 1) % HOURS:02}:00"


def span_of(text: str) -> tuple[int, int] | None:
    """Its start and its length in minutes, for "07:00-09:30", "0700-0930", "23-5" or "all"."""
    day = 60 * HOURS
    if text.strip().lower() == "all":
        return 0, day
    times = [time_of(part) for part in re.split("-|–|—|to", text)]
    if len(times) != 2 or times[0] is None or times[1] is None:
        return None
    start, end = times[0], times[1]
    return start % day, (min(end - start, day) if end > start else (end - start) % day) or day


def time_of(text: str) -> int | None:
    """In minutes after midnight."""
    match = re.fullmatch(_TIME, text.strip())
    return match and 60 * int(match[1]) + int(match[2] or match[3] or 0)

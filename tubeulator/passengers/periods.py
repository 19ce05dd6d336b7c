"""The column of a user's table that says when its journeys set off, or its passengers pass."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from tubeulator.errors import JourneyError
from tubeulator.files.headings import column_named
from tubeulator.files.pair_rows import Pairs
from tubeulator.files.spreadsheets import cell_text
from tubeulator.network.clock import HOURS, span_of, time_of
from tubeulator.passengers.demand import Period

_HEADINGS = {"hours": ("hour", "hour day", "time day", "period", "time period", "time band", "timeband", "time slot")}
DAY = 60 * HOURS


def spans_of(pairs: Pairs) -> pd.DataFrame | None:
    """Each row's `start` and length in `minutes`, if the table has such a column.

    A time by itself starts a period that lasts until the table's next time, and at most an hour.
    """
    headings = list(pairs.others)
    named = [i for i, heading in enumerate(headings) if column_named(heading, _HEADINGS)]
    if not (columns := [i for i in named if headings[i].strip().lower() == "hours"] or named):
        return None
    cells = pairs.others.iloc[:, columns[0]].astype(object)
    codes, distinct = pd.factorize(cells.where(cells.notna(), ""))
    texts = list(map(cell_text, distinct))
    times = {text: time % DAY for text in texts if (time := time_of(text)) is not None}
    length = int(np.diff(sorted({*times.values()})).min(initial=60))
    spans = [(times[text], length) if text in times else span_of(text) for text in texts]
    for code in (code for code, span in enumerate(spans) if span is None):
        cell, heading = f"“{texts[code][:60]}”" if texts[code] else "the blank", headings[columns[0]]
        raise JourneyError(
            f"{pairs.source}, row {cells.index[codes == code][0]}: {cell} in the column “{heading}” is not a range "
            "of hours, such as 07:00-10:00. Write one on every row, or remove the column to use a typical day's."
        )
    return pd.DataFrame(np.array(spans, int).reshape(-1, 2)[codes], pairs.rows.index, ["start", "minutes"])


def periods_of(pairs: Pairs, spans: pd.DataFrame, number: Callable[[str], int | None]) -> tuple[Period, ...]:
    """`number` gives the place that a name means, or None if it is left out."""
    ends = {
        end: pairs.rows[end].map({name: number(name) for name in pairs.rows[end].unique()}) for end in ("from", "to")
    }
    totals = spans.assign(**ends, amount=pairs.rows["amount"]).dropna().groupby([*spans, *ends])["amount"].sum()
    periods = []
    for (start, minutes), own in totals[totals > 0].groupby(level=list(spans)):
        origin, destination = (own.index.get_level_values(end).to_numpy(int) for end in ends)
        periods.append(Period(start, minutes, origin, destination, own.to_numpy()))
    return tuple(periods)


def within(pairs: Pairs, hours: Sequence[int]) -> Pairs:
    """The rows of these hours, which they must cover exactly. A table with no hours is taken to be of them."""
    if (spans := spans_of(pairs)) is None:
        return pairs
    start, length = (spans["start"] - 60 * hours[0]) % DAY, 60 * len(hours)
    inside = start + spans["minutes"] <= length if len(hours) < HOURS else start >= 0
    outside = (start >= length) & (start + spans["minutes"] <= DAY)
    if not (inside | outside).all() or not inside.any():
        raise JourneyError(
            f"{pairs.source} has periods that do not fit the hours of these flows. Choose hours that start and end "
            "where its periods do."
        )
    return pairs._replace(rows=pairs.rows[inside], others=pairs.others[inside.to_numpy()])

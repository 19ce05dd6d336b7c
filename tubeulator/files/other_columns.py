"""Columns that nobody asked for, but that change what a table's rows mean. None is passed over in silence."""

import re
from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from tubeulator.errors import JourneyError
from tubeulator.files.amounts import is_amount
from tubeulator.files.headings import FILLERS, IDS, words_of
from tubeulator.files.spreadsheets import cell_text
from tubeulator.text.wording import some_of

# Headings are matched whole, less these words, so "suspended_lines" counts and "booked via" does not.
_PADDING = FILLERS | {"is", "has", "line", "lines", "section", "sections", "track", "between", "at", "by", "service"}
_DISRUPTION = re.compile(
    r"suspend(ed)?|suspensions?|closed?|closures?|avoid(ed|ing)?|shut|delay(ed|s)?( factor)?|disrupt(ed|ions?)"
    r"|diver(ted|sions?)|detours?|incidents?|block(ed|ages?)"
)
_WAYPOINT = re.compile(r"vias?|way ?points?")
_BOTH_WAYS = re.compile(r"(both|two) (ways?|directions)|bidirectional|return( trip| journey)?|round ?trip|reversed?")
_DIRECTION = re.compile(r"dir(ection)?s?")
_FACTOR = re.compile(r"((expansion|scale|scaling|weighting|grossing|sample|survey) )?(factor|weight)|multiplier|units?")
_ALTERNATIVE = re.compile(r"scenario|option|variant|measure|metric")
_KIND_OF_DAY = re.compile(r"day ?type|type day|year")
_DATE = re.compile(r"(\w+ )?(date|day|month|week)( week)?|weekday|timestamp")
# Of cells
_NOTHING = re.compile(r"none|no|false|0|0\.0|n/?a|nan|null|nil|normal|usual|[-–—\[\](){}]*", re.I)
_ONE = re.compile(r"(1([.,]0*)?|journeys|trips|passengers|people)?", re.I)
_NOT_ONE_WAY = re.compile(r"(both|two|2)\W?(ways?|directions)|both|bi\W?directional|reversed?|return|<-+>|[↔⇄]", re.I)
_DAY = re.compile(r"(?P<typical>week ?day|weekend|midweek|mon\w*\W+(to\W)?(thu|fri))|\b(fri|sat|sun)", re.I)
_WHOLE = re.compile(
    r"\W*((grand|sub|daily)\W?)?(totals?|sum|all|(all|whole|full)\W(day|week|hours|periods|modes))\W*", re.I
)


class Sum(NamedTuple):
    """How the rows of one pair, or of one route, add up."""

    kept: np.ndarray  # False for a total of other rows
    words: str = ""  # for the summary
    remarks: tuple[str, ...] = ()


def check_usual(source: str, others: pd.DataFrame, advice: str) -> None:
    """That no row has a disruption or a waypoint of its own. `others` has the user's headings."""
    for pattern, what in ((_DISRUPTION, "a disruption"), (_WAYPOINT, "a waypoint")):
        for heading, cells in _headed(others, pattern):
            filled = cells[~_matching(cells, _NOTHING)]
            if _key(heading) in ("delay", "delays") and all(map(is_amount, filled)):  # minutes, as observed
                continue
            _refuse(source, heading, filled, f"gives the row {what} of its own. {advice}")


def check_plain_pairs(source: str, table: pd.DataFrame) -> None:
    """But for the columns `disruptions` and `via`, which are obeyed."""
    advice = "Write it in words in a column called disruptions, or give the station in one called via."
    check_usual(source, table.drop(columns=[*columns_called(table, "disruptions", "via").values()]), advice)


def columns_called(table: pd.DataFrame, *names: str) -> dict[str, Hashable]:
    """The first heading that is each of these names, in any case."""
    headings = {str(heading).strip().casefold(): heading for heading in reversed(table.columns)}
    return {name: headings[name] for name in names if name in headings}


def summed(source: str, keys: pd.DataFrame, amounts: np.ndarray, others: pd.DataFrame) -> Sum:
    """Raises if the rows with the same `keys` are not parts of one whole, or an amount is not what it seems."""
    _check_amounts(source, others)
    kept = np.ones(len(keys), bool)
    group = keys.groupby(list(keys), sort=False).ngroup()
    if group.is_unique:
        return Sum(kept)
    over, remarks = [], []
    is_log = any(_key(heading).endswith(("date", "month", "timestamp")) for heading in others)
    for heading, cells in _headed(others):
        if not (varies := cells.groupby(group).transform("nunique") > 1).any():
            continue
        values, key = list(cells[varies].unique()), _key(heading)
        is_kind = _KIND_OF_DAY.fullmatch(key) or _are_kinds_of_day(values)
        if _ALTERNATIVE.fullmatch(key) or _DIRECTION.fullmatch(key) or (is_kind and not is_log):
            raise JourneyError(
                f"{source} gives the same stations under more than one “{heading}” ({some_of(values, 4)}), and those "
                "rows would be added up. Keep the rows of one, or remove the column to add them up."
            )
        if (is_total := (varies & _matching(cells, _WHOLE)).to_numpy()).any():
            _check_totals(source, heading, cells[kept], group[kept], amounts[kept], is_total[kept])
            kept &= ~is_total
        if IDS.isdisjoint(words_of(heading)):
            over.append(f"“{heading}”")
        if _DATE.fullmatch(key):
            remarks.append(f"Added up the rows for every “{heading}” ({some_of(values, 3)}), as if of one day.")
    totals = "" if kept.all() else ", less their totals"
    return Sum(kept, f" Rows are added up over {some_of(over, 5)}{totals}." if over else "", tuple(remarks[:1]))


def says_nothing(cell: object) -> bool:
    """Whether it is blank, or holds a word such as "none"."""
    return bool(_NOTHING.fullmatch(cell_text(cell)))


def changes_meaning(heading: str) -> bool:
    patterns = (_DISRUPTION, _WAYPOINT, _BOTH_WAYS, _DIRECTION, _FACTOR, _ALTERNATIVE, _KIND_OF_DAY, _DATE)
    return any(pattern.fullmatch(_key(heading)) for pattern in patterns)


def dates_of(others: pd.DataFrame) -> list[pd.Series]:
    return [cells for _, cells in _headed(others, _DATE)]


def _check_amounts(source: str, others: pd.DataFrame) -> None:
    one_way = "says that the row is not just one way, as written. Give each way its own row, and remove the column."
    for heading, cells in _headed(others, _BOTH_WAYS):
        _refuse(source, heading, cells[~_matching(cells, _NOTHING)], one_way)
    for heading, cells in _headed(others, _DIRECTION):
        _refuse(source, heading, cells[_matching(cells, _NOT_ONE_WAY)], one_way)
    for heading, cells in _headed(others, _FACTOR):
        scales = cells[~_matching(cells, _ONE)]
        if _key(heading).startswith("unit"):  # or else it is a train's, or a turnstile's
            scales = scales[scales.str.contains("thousand|million|^'?1?,?000s?$|%|per ?cent", case=False)]
        _refuse(source, heading, scales, "may scale the row's count. Multiply the counts by it, or remove the column.")
    for heading, cells in _headed(others, re.compile("arrived")):
        failed = cells[cells.str.casefold().isin(["false", "no", "0"])]
        _refuse(source, heading, failed, "says that the journey was never finished. Keep only the rows that arrived.")


def _are_kinds_of_day(values: list[str]) -> bool:
    """As a weekday and a Sunday are, which make no whole."""
    days = [day for value in values if (day := _DAY.search(value))]
    return any(day["typical"] for day in days) and len({day[0].casefold() for day in days}) > 1


def _check_totals(
    source: str, heading: str, cells: pd.Series, group: pd.Series, amounts: np.ndarray, is_total: np.ndarray
) -> None:
    totals, parts = (np.bincount(group, np.nan_to_num(amounts) * each) for each in (is_total, ~is_total))
    differs = ~np.isclose(totals, parts, rtol=0.02, atol=1)[group] & is_total
    problem = "may be a total, but the other rows of those stations do not add up to it. Keep the totals, or the parts."
    _refuse(source, heading, cells[differs], problem)


def _refuse(source: str, heading: str, cells: pd.Series, problem: str) -> None:
    for row, cell in cells.head(1).items():
        raise JourneyError(f"{source}, row {row}: “{cell[:60]}” in the column “{heading}” {problem}")


def _key(heading: object) -> str:
    words = (word.rstrip("0123456789") for word in words_of(str(heading)))
    return " ".join(word for word in words if word and word not in _PADDING)


def _headed(others: pd.DataFrame, pattern: re.Pattern[str] | None = None) -> Iterator[tuple[str, pd.Series]]:
    for heading, cells in others.items():
        if pattern.fullmatch(_key(heading)) if pattern else heading:
            yield str(heading), cells.astype(object).map(cell_text).astype(object)


def _matching(cells: pd.Series, pattern: re.Pattern[str]) -> pd.Series:
    return cells.isin([cell for cell in cells.unique() if pattern.fullmatch(cell)])

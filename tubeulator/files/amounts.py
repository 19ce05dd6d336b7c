"""Counts as people and spreadsheets write them: 1,234.5, 1.234,5, 1 234,5 or 1'234.5."""

import math
import numbers
import re
from typing import Any

import numpy as np
import pandas as pd

from tubeulator.errors import JourneyError
from tubeulator.files.spreadsheets import Grid, cell_text, lost_value_words

MAX_AMOUNT = 1e15
_NONE = re.compile(r"[-–—]?")
_GROUP_MARKS = " \u00a0\u2009\u202f'’"
# By decimal mark. Groups are of three digits, or of two above the thousands, as in India.
_FORMS = {
    decimal: re.compile(
        rf"(?=.?\d)(\d*|[1-9]\d{{0,2}}(?P<mark>[{group}{_GROUP_MARKS}])((\d{{3}}(?P=mark))*|(\d\d(?P=mark))*)\d{{3}})"
        rf"([{decimal}]\d*)?([eE][+-]?\d+)?"
    )
    for decimal, group in {".": ",", ",": "."}.items()
}


def is_amount(cell: Any) -> bool:
    return any(_value(cell, decimal) is not None for decimal in _FORMS)


def read_amounts(grid: Grid, cells: pd.DataFrame, blank: float | None = None) -> np.ndarray:
    """Some of the grid's cells, as floats of 0 or more. An empty cell or a dash is `blank`, or a fault if that is None.

    All the cells share one decimal mark, so one "0,5" settles what "1,234" means. Where nothing does, it raises.
    """
    flat = cells.to_numpy(object).ravel()
    for row, column in sorted(grid.merged):
        if row in cells.index and column in cells.columns and is_amount(cells.at[row, column]):
            raise JourneyError(
                f"{grid.source}, row {row}, column {column}: the count is merged with another cell, so it could be "
                "for each or for both together. Unmerge them, and give each its own."
            )

    def refusal(cell: Any, problem: str) -> JourneyError:
        place = next(i for i, each in enumerate(flat) if each is cell)
        row, column = divmod(place, cells.shape[1])
        return JourneyError(f"{grid.source}, row {cells.index[row]}, column {cells.columns[column]}: {problem}")

    readings: dict[str, dict[Any, float]] = {".": {}, ",": {}}
    for cell in dict.fromkeys(flat):
        if _NONE.fullmatch(cell_text(cell)):
            if blank is None:
                raise refusal(cell, "the count is blank.")
            continue
        values = {decimal: value for decimal in _FORMS if (value := _value(cell, decimal)) is not None}
        if not values:
            raise refusal(cell, lost_value_words(str(cell)) or f"“{str(cell)[:40]}” is not a number of 0 or more.")
        if min(values.values()) > MAX_AMOUNT:
            raise refusal(cell, f"“{str(cell)[:40]}” is over {MAX_AMOUNT:.0e}, more than any railway carries.")
        readings = {decimal: reading for decimal, reading in readings.items() if decimal in values}
        if not readings:
            raise refusal(cell, f"“{cell}” uses points and commas differently from the counts before it.")
        for decimal, reading in readings.items():
            reading[cell] = values[decimal]

    chosen, *others = readings.values()
    if others and (unclear := [cell for cell in chosen if chosen[cell] != others[0][cell]]):
        likeliest = _decimal_mark(unclear, list(chosen), grid.separator)
        if likeliest is None:
            small, large = sorted(reading[unclear[0]] for reading in readings.values())
            raise refusal(
                unclear[0],
                f"“{unclear[0]}” could be {large:.0f} or about {small:.1f}. "
                "Save the counts without thousands separators, and with more or fewer than three decimal places.",
            )
        chosen = readings[likeliest]
    return np.array([chosen.get(cell, blank) for cell in flat], dtype=float).reshape(cells.shape)


def _value(cell: Any, decimal: str) -> float | None:
    if isinstance(cell, numbers.Real) and not isinstance(cell, bool):
        value = float(cell)
    elif form := _FORMS[decimal].fullmatch(str(cell).strip().removeprefix("+")):
        value = float(form[0].replace(form["mark"] or " ", "").replace(decimal, "."))
    else:
        return None
    return value if 0 <= value < math.inf else None


def _decimal_mark(unclear: list[str], every: list[Any], separator: str) -> str | None:
    """For counts such as 1,234 or 1.234, which both marks can read. None if the rest of the file does not tell."""
    marks = {cell.strip()[-4] for cell in unclear}
    if len(marks) > 1:
        return None
    mark = marks.pop()
    other = "." if mark == "," else ","
    # A format that pads decimals with zeros would have given every count some, though perhaps not a 0.
    plain = [cell for cell in every if str(cell).strip().lstrip("0").isdigit()]
    if plain and any(cell.strip().endswith("0") for cell in unclear):
        return other
    # Where commas part the cells, the decimal mark is a point.
    if separator == "," and (mark == "," or not plain):
        return "."
    return None

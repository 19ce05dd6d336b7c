"""What a long table of pairs and a matrix are both read into, and the checks that they share."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from tubeulator.errors import JourneyError
from tubeulator.files.other_columns import Sum, check_usual, summed
from tubeulator.files.second_tables import check_parts
from tubeulator.files.spreadsheets import Grid, lost_value_words
from tubeulator.files.tables import (
    Meaning,
)

_ADVICE = "Rows are read as the usual day's, by any route. Remove those rows, or remove the column to use them so."


class Pairs(NamedTuple):
    source: str
    rows: pd.DataFrame  # `from` and `to` as text, `amount` (NaN if blank), and the optional columns that it has
    words: str  # how it was read
    remarks: tuple[str, ...]
    others: pd.DataFrame  # beside `rows`: the columns that were not asked for
    is_counted: bool = True  # False: it has no amounts, and each row stands for one


def added_up(grid: Grid, keys: pd.DataFrame, amounts: np.ndarray, others: pd.DataFrame, breaks: pd.Index) -> Sum:
    check_usual(grid.source, others, _ADVICE)
    check_parts(grid, keys, others, breaks)
    return summed(grid.source, keys, amounts, others)


def check_worked_out(grid: Grid, kind: str, names: pd.Series, meaning: Meaning) -> None:
    for number, name in names.drop_duplicates().items():
        if (problem := lost_value_words(name)) and not meaning(name):
            raise JourneyError(f"{grid.source}, {kind} {number}: {problem}")

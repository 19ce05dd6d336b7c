"""The workbook that flows are saved as, read back by another library."""

import io
import sys

import numpy as np
import pandas as pd
from openpyxl import load_workbook

from tests.commands import run_apart
from tubeulator.files import workbooks


def test_every_kind_of_cell_comes_back_as_it_went_in(monkeypatch):
    monkeypatch.setattr(workbooks, "ROWS_AT_ONCE", 2)
    texts = ["=1+1", "#N/A", " <b>&Łódź\r\n", "_x0041_", "{0}"]
    table = pd.DataFrame({"text": texts, "real": [0.1, -1e-300, np.nan, np.inf, 2e20], "whole": range(5)})
    table = table.assign(flag=table["whole"] > 2, missing=["a\x00", None, "", "b", "b"])
    wide = pd.DataFrame([range(30)], columns=[f"c{number}" for number in range(30)])
    book = load_workbook(io.BytesIO(workbooks.workbook_bytes({"a & b": table, "wide": wide, "empty": table[:0]})))

    assert list(book["a & b"].iter_cols(min_row=2, values_only=True)) == [
        tuple(texts),
        (0.1, -1e-300, None, None, 2e20),
        (0, 1, 2, 3, 4),
        (False, False, False, True, True),
        ("a\ufffd", None, None, "b", "b"),
    ]
    assert {cell.data_type for cell in book["a & b"]["A"]} == {"s"} and book["a & b"].freeze_panes == "A2"
    assert book["wide"]["AD2"].value == 29 and list(book["empty"].values) == [tuple(table)]


def test_flows_by_passengers_never_load_torch(town_file):
    program = "import sys, tubeulator as tb; tb.Router.load('passengers', sys.argv[1]).flows(hours='8-9').summary()"
    done = run_apart("-c", f"{program}; print('torch' in sys.modules)", town_file, program=[sys.executable])
    assert done.stdout == "False\n", done.stderr

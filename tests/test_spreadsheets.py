"""Tables and counts as spreadsheets save them, and the CSV that we write."""

import csv
import io

import pandas as pd
import pytest

from tubeulator import TubeulatorError
from tubeulator.files.amounts import read_amounts
from tubeulator.files.spreadsheets import Grid, read_grids
from tubeulator.files.tables import ENDS, Table, no_header, read_source
from tubeulator.text.markup import csv_bytes


def open_table(path, columns=ENDS, optional=None):
    def read(grid):
        if table := Table.find(grid, columns, str.isupper, optional):
            return table
        raise no_header(grid, list(columns), str.isupper)

    return read_source(path, "pairs", None, columns, read)


def read_table(path, columns=ENDS, optional=None):
    return open_table(path, columns, optional).as_text()


def read_counts(cells):
    table = pd.Series(cells, dtype=object).to_frame(1)
    return read_amounts(Grid("counts", table), table)[:, 0].tolist()


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "table.csv").write_bytes(text.encode())
        return tmp_path / "table.csv"

    return save


@pytest.mark.parametrize("separator", ",;\t")
def test_rows_keep_their_spreadsheet_numbers_when_cells_wrap(saved, separator):
    text = '"Our\r\nsurvey"\r\n\r\n"Origin\r\nstop"|TO|"Seen\r\nby"\r\nA|B|"one, two\r\nthree, four, five"\r\n||\r\nC|D'
    table = read_table(saved(text.replace("|", separator)))
    assert table.to_dict("index") == {
        4: {"from": "A", "to": "B", "Seen\nby": "one, two\nthree, four, five"},
        6: {"from": "C", "to": "D", "Seen\nby": ""},
    }


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ('from,to,note\nA,B,"wide\nC,D,x\n', 2),
        ('from,to,note\nA,B,x\nC,D,"wide', 3),
        ('from,to,note\nA,B,"wide\nC,D,x\nE,F,"tall"\nG,H,y\n', 2),
        ('from,to,note\nA,B,x\nC,D,"\nE,F,"\n', 3),
        ('from,to,"note\nA,B,x\n', 1),
        ('"Title\nfrom,to\nA,B\n', 1),
        ('from,to,note\nA,B,"wide\n' + "C,D,x\n" * 40_000, 2),
    ],
    ids=["middle", "last", "closed by a later cell", "dittos", "header", "title", "long"],
)
def test_a_stray_quotation_mark_never_swallows_rows(saved, text, row):
    with pytest.raises(TubeulatorError, match=f"row {row}: a quotation mark"):
        read_table(saved(text), ENDS)


def test_very_long_lines_are_read_or_explained(saved):
    long = "x" * 300_000
    assert read_table(saved(f'{long}\nfrom,to,note\nA,5" B,{long}'), ENDS).loc[3].tolist() == ["A", '5" B', long]
    with pytest.raises(TubeulatorError, match="no header with the columns from and to"):
        read_table(saved(long), ENDS)


def test_one_column_is_never_cut_and_optional_ones_are_named(saved):
    columns = {"columns": {"stations": []}, "optional": {"count": ["n"]}}
    assert read_table(saved("Stations\nA, North > B\n"), **columns)["stations"].tolist() == ["A, North > B"]
    assert read_table(saved("Stations\nStations;N\nA > B;2\n"), **columns).to_dict("list") == {
        "stations": ["A > B"],
        "count": ["2"],
    }


def test_a_matrix_with_a_title_and_decimal_commas(saved):
    (grid,) = read_grids(saved("Demand, weekdays\n\n;;A;B\nA;;;1.200,5\nB;;3,5;0\n"), "demand", None, lambda row: 0)
    assert grid.cells.loc[3].tolist() == ["", "", "A", "B"]
    assert read_amounts(grid, grid.cells.loc[4:, 3:], blank=0).tolist() == [[0, 1200.5], [3.5, 0]]
    with pytest.raises(TubeulatorError, match=r"table\.csv, row 4, column 3: the count is blank"):
        read_amounts(grid, grid.cells.loc[4:, 3:])


@pytest.mark.parametrize(
    ("cells", "counts"),
    [
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1.234", "2,5"], [1234, 2.5]),
        (["0.125", "1.234"], [0.125, 1.234]),
        (["12.000", "40"], [12000, 40]),
        (["1\u202f234,5", "1'000", "1,5E+03"], [1234.5, 1000, 1500]),
        (["12,34,567", 2.5], [1234567, 2.5]),
    ],
)
def test_counts_share_one_decimal_mark(cells, counts):
    assert read_counts(cells) == counts


def test_a_count_that_could_be_either_needs_other_evidence(saved):
    def counts(text):
        table = open_table(saved(text), {"n": []})
        return table.amounts(table.columns["n"]).tolist()

    assert counts('n,x\n7\n"1,234"') == [7, 1234]
    assert counts("n;x\n7\n1.200") == [7, 1200]
    assert counts("n,x\n7.125\n1.234") == [7.125, 1.234]
    for text in "n;x\n7\n1.234", "n\tx\n7\n1,234", "n,x\n7\n1.234":
        with pytest.raises(TubeulatorError, match=r"row 3, column 1: .* could be 1234 or about 1\.2"):
            counts(text)


@pytest.mark.parametrize("cell", ["-3", "many", "nan", "1e999", "1,2,3", ".", "2,5", -1.0, None])
def test_a_bad_count_names_its_row(cell):
    with pytest.raises(TubeulatorError, match="counts, row 9, column 1: "):
        read_counts({8: "1.5", 9: cell})


def test_signed_numbers_are_written_as_they_are_and_formulas_as_text():
    numbers = ["-0.1276", "-7", "-0,5", "-1,234.50", "-1e-05", "-.5", "-3%", "+2", "-"]
    formulas = ["=2*3", "+2+3", "-2+3", "-A1", "@SUM(A1)", "-1-cmd|x", "\t-1"]
    rows = list(csv.reader(io.StringIO(csv_bytes(pd.DataFrame({"-1": numbers + formulas})).decode("utf-8-sig"))))
    assert [row[0] for row in rows] == ["-1", *numbers, *(f"'{formula}" for formula in formulas)]

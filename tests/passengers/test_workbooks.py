"""Demand as Excel stores it: formulas, merged cells and several sheets."""

import random
import zipfile

import openpyxl
import pytest

from tests.passengers.test_tables import by_name
from tubeulator.errors import JourneyError
from tubeulator.passengers.tables import read_demand

HEADER = ["from", "to", "journeys"]
WEEKDAY = [HEADER, ["Angel", "Oval", 9], ["Oval", "Epping", 4]]
READ = {("Angel", "Oval"): 9, ("Oval", "Epping"): 4}
SUNDAY = [HEADER, ["Angel", "Oval", 2]]
MATRIX = [[None, "Angel", "Oval", "Epping"], ["Angel", 0, 9, 0], ["Oval", 0, 0, 4], ["Epping", 0, 0, 0]]


@pytest.fixture
def read(london, tmp_path):
    def save_and_read(*sheets, merged=(), hidden=(), stored=None, named=""):
        """`stored` replaces text in the file, to give formulas the values that other programs store."""
        book, path = openpyxl.Workbook(), tmp_path / "book.xlsx"
        book.remove(book.active)
        for number, rows in enumerate(sheets, 1):
            sheet = book.create_sheet(f"S{number}")
            sheet.sheet_state = "hidden" if number in hidden else "visible"
            for row in rows:
                sheet.append(row)
        for cells in merged:
            book["S1"].merge_cells(cells)
        book.active = min({*range(len(sheets))} - {number - 1 for number in hidden})
        book.save(path)
        with zipfile.ZipFile(path) as archive:
            parts = {name: archive.read(name).decode() for name in archive.namelist()}
        with zipfile.ZipFile(path, "w") as archive:
            for name, text in parts.items():
                for old, new in (stored or {}).items():
                    text = text.replace(old, new)
                archive.writestr(name, text)
        return by_name(read_demand(f"{path}{named}", london.topology))

    return save_and_read


@pytest.mark.parametrize(
    ("cell", "cause"),
    [("#REF!", "“#REF!” is the error"), ("#N/A", "“#N/A” is the error"), ("=B9*2", "no stored value")],
)
@pytest.mark.parametrize(
    ("table", "row", "column"), [(WEEKDAY, 2, 2), (WEEKDAY, 2, 0), (MATRIX, 2, 3), (MATRIX, 2, 0), (MATRIX, 0, 2)]
)
def test_a_lost_value_is_named_wherever_it_is(read, cell, cause, table, row, column):
    rows = [list(each) for each in table]
    rows[row][column] = cell
    with pytest.raises(JourneyError, match=f"(row 3|column 3).*{cause}"):
        read(rows)


def test_a_formula_is_read_by_its_stored_value(read):
    rows, blank = [*WEEKDAY[:2], ["Oval", "Epping", "=2*2"]], '<c r="C3"><f>2*2</f><v></v>'
    same = {"<v />": "<v></v>"}
    assert read(rows, stored=same | {blank: '<c r="C3"><f>2*2</f><v>4</v>'}) == READ
    assert read(rows, stored=same | {blank: '<c r="C3" t="str"><f>""</f><v></v>'}) == {("Angel", "Oval"): 9}
    zero = same | {blank: '<c r="C3"><f>2*2</f><v>0</v>'}
    assert read(rows, stored=zero | {'fullCalcOnLoad="1"': ""}) == {("Angel", "Oval"): 9}
    with pytest.raises(JourneyError, match="no stored value"):
        read(rows, stored=zero)  # a stand-in, until Excel opens it
    assert read([*WEEKDAY, ["Total", None, "=SUM(C2:C3)"]]) == READ


def test_merged_cells_label_every_row_that_they_span(read):
    generator, names = random.Random(0), ["Angel", "Oval", "Epping", "Brixton", "Morden"]
    for _ in range(5):
        rows, wanted = [["Weekday journeys"], HEADER, []], {}
        merged = ["A1:C1", "A2:A3", "B2:B3", "C2:C3"]
        for origin in generator.sample(names, 3):
            ends = generator.sample([name for name in names if name != origin], generator.randint(2, 4))
            merged.append(f"A{len(rows) + 1}:A{len(rows) + len(ends)}")
            wanted |= {(origin, end): generator.randint(1, 99) for end in ends}
            rows += [[origin, end, wanted[origin, end]] for end in ends]
        rows += [["Total", None, sum(wanted.values())], ["Source: a survey"]]
        assert (
            read(rows, merged=[*merged, f"A{len(rows) - 1}:B{len(rows) - 1}", f"A{len(rows)}:C{len(rows)}"]) == wanted
        )


def test_cells_merged_for_the_layout_are_read_once(read):
    wide = [[each for cell in row for each in (cell, None)] for row in WEEKDAY]
    merged = [f"{a}{row}:{b}{row + 1}" for row in (1, 3, 5) for a, b in ("AB", "CD", "EF")]
    assert read([each for row in wide for each in (row, [])], merged=merged) == READ


def test_a_matrix_under_merged_labels(read):
    rows = [[None, None, "Origin"], *([None, *row] for row in MATRIX)]
    rows[2][0] = "Destination"
    assert read(rows, merged=["C1:E1", "A3:A5"]) == {(end, start): n for (start, end), n in READ.items()}


@pytest.mark.parametrize(
    ("rows", "merged", "cause"),
    [
        (WEEKDAY, ["C2:C3"], "row 3, column 3: the count is merged"),
        ([HEADER, [None, None, "AM", "PM"], ["Angel", "Oval", 1, 2]], ["C1:D1"], "several that could be"),
        ([HEADER, [None, None, "AM", "PM"], ["Angel", "Oval", 1, 2]], [], "divided into “AM” and “PM”"),
        ([[None, "Angel", None, "Oval"], ["Angel", 0, 0, 1], ["Oval", 2, 2, 0]], ["B1:C1"], "merged over several"),
    ],
)
def test_a_merge_that_could_mean_two_things_is_refused(read, rows, merged, cause):
    with pytest.raises(JourneyError, match=cause):
        read(rows, merged=merged)


@pytest.mark.parametrize("word", ["TOTAL", "Ridership", "WEEKDAY"])
def test_a_title_that_looks_like_a_header(read, word):
    assert read([["Entry stations", "Exit stations->", None, word], *MATRIX]) == READ


def test_a_hidden_sheet_is_read_only_by_name_or_for_want_of_another(read):
    assert read(WEEKDAY, SUNDAY, hidden=[2]) == read(SUNDAY, WEEKDAY, hidden=[1]) == READ
    assert read(SUNDAY, WEEKDAY, hidden=[2], named="#S2") == read([["A cover"]], WEEKDAY, hidden=[2]) == READ


@pytest.mark.parametrize("hidden", [[], [2]])
@pytest.mark.parametrize(
    ("faulty", "cause"),
    [
        ([*WEEKDAY, ["Oval", "Angel", "1O"]], "“1O” is not a number"),
        ([["form", "to", "journeys"], *WEEKDAY[1:]], "no header"),
        ([*MATRIX, ["Brixton", "x", 0, 0]], "“x” is not a number"),
    ],
)
def test_a_fault_on_one_sheet_never_leads_to_another(read, faulty, cause, hidden):
    with pytest.raises(JourneyError, match=f"#S1.*{cause}"):
        read(faulty, SUNDAY, hidden=hidden)


def test_covers_and_lists_of_stations_are_no_tables(read):
    cover = [["Survey of", "Angel"], ["From", "To"], ["1 March", None, 3]]
    stations = [["id", "name"], ["940GZZLUAGL", "Angel"], ["940GZZLUOVL", "Oval"]]
    assert read(cover[:1], cover[1:], [], WEEKDAY, stations) == READ

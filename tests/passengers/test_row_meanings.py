"""Second tables, blanks, and columns that change what a row means, in each kind of table that users bring."""

import pandas as pd
import pytest

from tests.passengers.test_tables import by_name, saved
from tubeulator.cli.pair_files import read_pair_file
from tubeulator.errors import JourneyError
from tubeulator.passengers.tables import read_counts, read_demand
from tubeulator.training.route_files import read_routes

ROWS = {
    "demand": ("from,to,journeys", "Angel,Old Street,{}"),
    "matrix": ("from,Moorgate,Old Street", "Angel,0,{}"),
    "counts": ("from,to,passengers", "Angel,Old Street,{}"),
    "routes": ("stations,count", "Angel > Old Street,{}"),
}


@pytest.fixture
def total(london, tmp_path):
    def read(kind, heading, cells, amounts=(10, 20, 30)):
        header, row = ROWS[kind]
        lines = [f"{heading},{header}", *(f"{cell},{row.format(n)}" for cell, n in zip(cells, amounts))]
        path = saved(tmp_path, "\n".join(lines))
        if kind == "routes":
            return read_routes(path, london.automaton).weights.sum()
        if kind == "counts":
            return read_counts(path, london.topology).passengers.sum()
        return read_demand(path, london.topology).total

    return read


@pytest.mark.parametrize("kind", ROWS)
@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("suspended", ["", "Victoria"]),
        ("Closed sections", ["", "Bank - Moorgate"]),
        ("incident", ["none", "Victoria suspended"]),
        ("delayed", ["{}", "{'Jubilee': 2}"]),
        ("shut", ["", "✓"]),
        ("is_disrupted", ["0", "1"]),
        ("via_1", ["", "Bank"]),
        ("scenario", ["Base", "Closure"]),
        ("Period", ["Weekday", "Sunday"]),
        ("year", ["2023", "2024"]),
        ("direction", ["Both", "Both"]),
        ("direction", ["NB", "SB"]),
        ("round trip", ["no", "yes"]),
        ("expansion factor", ["1", "12.5"]),
        ("unit", ["thousands", "thousands"]),
        ("period", ["AM", "All day"]),
        ("arrived", ["True", "False"]),
    ],
)
def test_a_column_that_changes_the_meaning_is_named(total, kind, heading, cells):
    with pytest.raises(JourneyError, match=f"“{heading}”"):
        total(kind, heading, cells)


@pytest.mark.parametrize("kind", ROWS)
@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("suspended", ["", "[]"]),
        ("booked via", ["web", "app"]),
        ("delay", ["3", "12"]),
        ("scenario", ["Base", "Base"]),
        ("period", ["Weekday AM", "Weekday PM"]),
        ("period", ["AM", "PM", "Total"]),
        ("ticket", ["Daily", "Return"]),
        ("direction", ["SB", "SB"]),
    ],
)
def test_other_columns_leave_the_sum_as_it_is(total, kind, heading, cells):
    assert total(kind, heading, cells) == 30


@pytest.mark.parametrize("kind", ["demand", "matrix", "counts"])
def test_only_routes_may_have_disruptions_in_words(total, kind):
    with pytest.raises(JourneyError, match="“disruptions”"):
        total(kind, "disruptions", ["none", "Victoria suspended"])
    assert total("routes", "disruptions", ["none", "Victoria suspended"]) == 30


def test_pairs_with_disruptions_of_their_own_are_not_routed_without_them(london, tmp_path):
    path = saved(tmp_path, "from,to,via,avoid\nAngel,Oval,,\nAngel,Oval,,Bank\n")
    with pytest.raises(JourneyError, match="row 3: “Bank” in the column “avoid”"):
        read_pair_file(path, london.topology)
    with pytest.raises(JourneyError, match="“avoid”"):
        london.route_many(pd.read_csv(path))
    assert london.route_many(pd.read_csv(path).drop(columns="avoid"))["error"].isna().all()


def test_several_dates_and_a_heading_in_thousands_are_said(london, tmp_path):
    text = "Date,from,to,Journeys (000s)\n2025-03-04,Angel,Oval,1.5\n2025-03-05,Angel,Oval,2\n"
    demand = read_demand(saved(tmp_path, text), london.topology)
    assert demand.total == 3500 and "thousands of journeys" in demand.reading.summary
    assert "every “Date” (2025-03-04; 2025-03-05)" in demand.reading.remarks[0]


LONG, MATRIX = "from,to,journeys\nAngel,Oval,9\n", ",Angel,Oval\nAngel,0,9\nOval,4,0\n"


@pytest.mark.parametrize(
    "text",
    [
        f"Weekday\n{LONG}\nSunday\nfrom,to,journeys\nOval,Epping,2",
        f"{LONG}\nfrom,to,journeys\nOval,Epping,2",
        f"{LONG}to,from,journeys\nOval,Epping,2",
        f"from,to,n\nOval,Epping,2\n{LONG}",
        f"{LONG},,,,from,to,journeys\n,,,,Oval,Epping,2",
        f"{LONG}{LONG}",
        f"{LONG}Sunday,,\nAngel,Oval,2",
        "from,to,journeys,,from,to,trips\nAngel,Oval,9,,Angel,Oval,2",
        f"{MATRIX}\n{MATRIX}",
        f"{MATRIX}Sunday,,\nAngel,0,1\nOval,1,0",
        "from,Angel,Oval,from,Angel,Oval\nAngel,0,9,Angel,0,1\nOval,4,0,Oval,1,0",
        ",Angel,Bank\nAngel,0,10\nBank,20,0\n\nfrom,to,journeys\nAngel,Bank,10\nOval,Bank,20",
    ],
)
def test_two_tables_are_never_added_up(london, tmp_path, text):
    with pytest.raises(JourneyError, match="holds two tables"):
        read_demand(saved(tmp_path, text), london.topology)


def test_a_cut_apostrophe_is_damage_and_true_is_no_count(london, tmp_path):
    (tmp_path / "cut.csv").write_bytes(b"from,to,journeys\nEarl\xe2\x80s Court,Bank,5")
    with pytest.raises(JourneyError, match="is damaged"):
        read_demand(tmp_path / "cut.csv", london.topology)
    with pytest.raises(JourneyError, match="is not a number"):
        read_demand(pd.DataFrame({"from": ["Oval"], "to": ["Bank"], "journeys": [True]}), london.topology)


@pytest.mark.parametrize("between", ["from,to,journeys", "Zone 2,,", ""])
def test_one_table_may_be_broken_up(london, tmp_path, between):
    demand = read_demand(saved(tmp_path, f"{LONG}{between}\nOval,Epping,2"), london.topology)
    assert by_name(demand) == {("Angel", "Oval"): 9, ("Oval", "Epping"): 2}


@pytest.mark.parametrize(
    "header", ["START_PLACE_NAME,END_PLACE_NAME,x", "ORIGIN_PT_CODE,DESTINATION_PT_CODE,x", "From zone,To zone,Start"]
)
def test_a_heading_over_stations_may_have_other_words(london, tmp_path, header):
    demand = read_demand(saved(tmp_path, f"{header},TRIPS\nAngel,Oval,08:00,9\n"), london.topology)
    assert by_name(demand) == {("Angel", "Oval"): 9}


def test_cells_that_look_like_headings_are_no_second_header(london, tmp_path):
    text = "from,first,to,last,journeys\nAngel,Entry,Oval,Exit,9\nOval,Entry,Epping,Exit,2\n"
    assert read_demand(saved(tmp_path, text), london.topology).total == 11


def test_the_total_under_a_table_of_routes_is_no_route(london, tmp_path):
    text = "stations,count\nAngel > Old Street,9\nBank > Moorgate,2\nTotal,11\n"
    assert read_routes(saved(tmp_path, text), london.automaton).weights.sum() == 11


def test_a_blank_count_is_skipped_and_said_but_a_zero_is_a_count(london, tmp_path):
    rows = "Angel,Old Street,am,5\nOld Street,Angel,am,\nBank,Moorgate,am,0\nMoorgate,Bank,am,7\nMoorgate,Bank,pm,\n"
    counts = read_counts(saved(tmp_path, f"from,to,period,passengers\n{rows}"), london.topology)
    assert sorted(counts.passengers) == [0, 5]
    assert "2 rows" in counts.reading.remarks[0] and "first at row 3" in counts.reading.remarks[0]
    demand = read_demand(saved(tmp_path, f"from,to,period,journeys\n{rows}"), london.topology)
    assert demand.total == 12 and "blank count" in demand.reading.remarks[0]
    matrix = read_demand(saved(tmp_path, ",Angel,Oval\nAngel,,9\nOval,,\n"), london.topology)
    assert "1 pair" in matrix.reading.remarks[0]
    with pytest.warns(UserWarning, match="1 row .* blank count"):
        routes = read_routes(
            saved(tmp_path, "stations,count\nAngel > Old Street,\nBank > Moorgate,2"), london.automaton
        )
    assert routes.weights.tolist() == [2]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_damaged_table_is_called_damaged(london, tmp_path, encoding):
    path = saved(tmp_path, "from,to,journeys\nEarl’s Court,Oval,9\nAn?el,Oval,2\n", encoding)
    path.write_bytes(path.read_bytes().replace(b"?", b"\xe9"))
    with pytest.raises(JourneyError, match=r"is damaged: it is UTF-8 .*line 3"):
        read_demand(path, london.topology)
    windows = saved(tmp_path, "from,to,journeys\nEarl’s Court,Oval,9\n", "cp1252")
    assert by_name(read_demand(windows, london.topology)) == {("Earl's Court", "Oval"): 9}

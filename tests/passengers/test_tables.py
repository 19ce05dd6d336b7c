import gzip

import pandas as pd
import pytest

from tests.networks import automaton_of, both_ways, build
from tubeulator.errors import JourneyError
from tubeulator.passengers.demand import place_name
from tubeulator.passengers.tables import read_counts, read_demand

EXPECTED = {("Angel", "Brixton"): 1200, ("Bank / Monument", "Angel"): 35, ("Brixton", "Bank / Monument"): 24000}
SAVED = {
    "clean": "from,to,journeys\nAngel,Brixton,1200\nBank / Monument,Angel,35\nBrixton,Bank / Monument,24000\n",
    "ids": "from,to,journeys\n940GZZLUAGL,940GZZLUBXN,1200\nMonument/Bank,Angel,35\nBrixton,Bank / Monument,24000",
    "titles and totals": (
        'Weekday survey,,\n,,\nOrigin station,Destination station,Trips\nangel,BRIXTON,"1,200"\nAngel Total,,"1,200"\n'
        'Bank / Monument,Angel,35\nBrixton,Bank / Monument,"24,000"\nTotal,,"25,235"\nSource: a survey,,\n'
    ),
    "european": "From;To;Trips\nAngel;Brixton;1.200\nBank / Monument;Angel;35,0\nBrixton;Bank / Monument;24.000",
    "a pair twice": (
        "to\tfrom\tperiod\tjourneys\nBrixton\tAngel\tam\t1 000\nBrixton\tAngel\tpm\t200\n"
        "Angel\tBank / Monument\tam\t35\nBank / Monument\tBrixton\tam\t24 000\n"
    ),
    "matrix": ",Angel,Bank / Monument,Brixton\nAngel,,0,1200\nBank / Monument,35,,\nBrixton,0,24000,\n",
    "matrix with titles and totals": (
        'Journeys a day\n\nFrom \\ To,Angel,Bank / Monument,Brixton,Total\nAngel,-,-,"1,200","1,200"\n'
        'Bank / Monument,35,-,-,35\nBrixton,-,"24,000",-,"24,000"\nTotal,35,"24,000","1,200","25,235"\n'
    ),
    "matrix with remarks": (
        ",Angel,Bank / Monument,Brixton,Notes\nAngel,,0,1200,checked\nBank / Monument,35,,,\nBrixton,0,24000,,a guess\n"
    ),
    "names after a zone": (
        "Zone,,Angel,Bank / Monument,Brixton\n1,Angel,,,1200\n1,Bank / Monument,35,,\n2,Brixton,,24000,"
    ),
    "a zone after the names": (
        ",Zone,Angel,Bank / Monument,Brixton\nAngel,1,,,1200\nBank / Monument,1,35,,\nBrixton,2,,24000,"
    ),
    "exits down the side, with their totals": (
        "Exit stations,Angel,Bank / Monument,Brixton,Exits\nAngel,0,35,0,35\nBank / Monument,0,0,24000,24000\n"
        "Brixton,1200,0,0,1200\nEntries,1200,35,24000,25235\n"
    ),
    "three decimals": (
        ",Angel,Bank / Monument,Brixton\nAngel,0.000,0.000,1200.000\nBank / Monument,35.000,0.000,0.000\n"
        "Brixton,0.000,24000.000,0.000\n"
    ),
    **{
        heading: f"Origin,Destination,Hour,{heading}\nAngel,Brixton,8,1200\nBank / Monument,Angel,8,35\n"
        "Brixton,Bank / Monument,9,24000\n"
        for heading in ("Trip Count", "Ridership", "Estimated Average Ridership")
    },
    "names in the middle": "Angel,From,Bank / Monument,Brixton\n,Angel,0,1200\n35,Bank / Monument,,\n0,Brixton,24000,",
    "names last": "Angel,Bank / Monument,Brixton,From\n,0,1200,Angel\n35,,,Bank / Monument\n0,24000,,Brixton\n",
    "transposed": "To \\ From,Angel,Bank / Monument,Brixton\nAngel,,35,\nBank / Monument,,,24000\nBrixton,1200,,",
}


def by_name(demand):
    names = [place_name(demand.topology, place) for place in demand.places]
    return {(names[i], names[j]): demand.journeys[i, j] for i, j in zip(*demand.journeys.nonzero())}


def saved(tmp_path, text, encoding="utf-8"):
    (tmp_path / "table.csv").write_bytes(text.encode(encoding))
    return tmp_path / "table.csv"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("form", SAVED)
def test_demand_opens_as_people_save_it(london, tmp_path, form, encoding):
    demand = read_demand(saved(tmp_path, SAVED[form], encoding), london.topology)
    assert (by_name(demand), demand.reading.left_out) == (EXPECTED, ())


def test_a_data_frame_is_read_long_or_as_a_matrix_and_so_is_a_demand_s_own_table(london):
    long = pd.DataFrame([(*pair, n) for pair, n in EXPECTED.items()], columns=["from", "to", "journeys"])
    matrix = long.pivot(index="from", columns="to", values="journeys")
    names_last = matrix.assign(origin=matrix.index).reset_index(drop=True)
    for table in (long, long.set_index(["from", "to"]), matrix, names_last, read_demand(long, london.topology).table()):
        demand = read_demand(table, london.topology)
        assert (by_name(demand), demand.reading.left_out) == (EXPECTED, ())


def test_an_unknown_station_left_of_a_matrix_s_names_is_listed(london, tmp_path):
    text = "Atlantis,Angel,Brixton,From\n9,,1200,Angel\n,35,,Brixton\n"
    assert read_demand(saved(tmp_path, text), london.topology).reading.left_out == (("Atlantis", 9),)


def test_unknown_stations_are_listed_with_their_journeys(london, tmp_path):
    text = SAVED["clean"] + "Atlantis,Angel,1500\nBrixton,Atlantis,500\n"
    demand = read_demand(saved(tmp_path, text), london.topology)
    assert by_name(demand) == EXPECTED
    assert demand.reading.left_out == (("Atlantis", 2000),)
    assert "Atlantis (2,000 journeys)" in demand.reading.remarks[-1]


def test_a_count_between_stations_that_are_not_neighbours_is_listed(london, tmp_path):
    counts = read_counts(saved(tmp_path, "from,to,passengers\nAngel,Old Street,5\nAngel,Brixton,9\n"), london.topology)
    assert (counts.passengers.tolist(), counts.reading.left_out) == ([5], (("Angel → Brixton", 9),))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("Angel,Brixton,12\nBank,Oval,4\n", "its first row, “Angel, Brixton, 12”, looks like data"),
        ("from,to,hour\nAngel,Brixton,8\n", "Either “hour” says how many, or each row is one journey"),
        ("from,to,journeys\nAngel,Bank,1,200\n", "row 2 has more cells.*“1,200” could be one number"),
        (",Angel,Bank,Oval\nAngel,0,1,2\nBank,3,4\nOval,5,6,0\n", "row 3 is too short"),
        ("from,to,journeys\nAngel,Bank,1e308\n", "more than any railway carries"),
        ("from,to,journeys\n501,513,4\n513,669,2\n", "an operator's own codes"),
        (",RM,EN,EP\nRM,0,1,2\nEN,3,0,4\nEP,5,6,0\n", "an operator's own codes"),
        ("from,to,am,pm\nAngel,Brixton,1,2\n", "several that could be: am; pm"),
        ("from,to,journeys\nAngel,Brixton,-4\n", "row 2.*not a number of 0 or more"),
        ("from,to,journeys\nAngel,Brixton,4\nAngel,Bank,many\n", "row 3.*many"),
        ("from,to,journeys\nAngel,,4\n", "row 2: a station is missing"),
        ("from,to,journeys\nHere,There,4\n", "no journeys on this network.*Here"),
    ],
)
def test_a_faulty_table_gets_its_cause(london, tmp_path, text, message):
    with pytest.raises(JourneyError, match=message):
        read_demand(saved(tmp_path, text), london.topology)


def test_small_values_with_three_decimals_are_not_thousands(london, tmp_path):
    demand = read_demand(saved(tmp_path, ",Angel,Oval\nAngel,0.000,12.340\nOval,1.250,0.000\n"), london.topology)
    assert by_name(demand) == {("Angel", "Oval"): 12.34, ("Oval", "Angel"): 1.25}


def test_an_id_is_never_added_up_as_journeys(london, tmp_path):
    text = "card_id,from,to\n1041,Angel,Brixton\n1042,Angel,Brixton\n1041,Oval,Bank\n"
    demand = read_demand(saved(tmp_path, text), london.topology)
    assert by_name(demand) == {("Angel", "Brixton"): 2, ("Oval", "Bank"): 1}
    assert "each row one journey" in demand.reading.summary


def test_ids_that_a_spreadsheet_took_for_numbers_are_found(tmp_path):
    topology = automaton_of(build({"1": "Ash", "2": "Birch"}, both_ways("Red", "12"))).topology
    assert by_name(read_demand(saved(tmp_path, "from,to,journeys\n1.0,2.0,5\n"), topology)) == {("Ash", "Birch"): 5}


def test_names_are_found_as_everywhere_else_and_what_was_read_is_said(london, tmp_path):
    text = "Origin,Destination,Trips\nKings Cross,Heathrow,90\nHammersmith,Walthamstow,7\nBank,Bank,500\n"
    demand = read_demand(saved(tmp_path, text), london.topology)
    (start, end), *_ = (pair for pair, journeys in by_name(demand).items() if journeys == 90)
    assert (start, end.count("Heathrow")) == ("King's Cross St. Pancras", 3)
    remarks = " ".join(demand.reading.remarks)
    assert "500 of the journeys end where they start (Bank)" in remarks
    assert "“Walthamstow” to mean Walthamstow Central" in remarks and not demand.reading.left_out
    assert "from in “Origin”, to in “Destination”, journeys in “Trips”" in demand.reading.summary
    assert "The largest is Bank → Bank, with 500." in demand.reading.summary


@pytest.mark.parametrize("suffix", ["csv.gz", "xlsx", "parquet"])
@pytest.mark.parametrize("as_matrix", [False, True])
def test_other_kinds_of_file_give_the_same_demand(london, tmp_path, suffix, as_matrix):
    table = pd.DataFrame([(*pair, n) for pair, n in EXPECTED.items()], columns=["from", "to", "journeys"])
    table = table.pivot(index="from", columns="to", values="journeys") if as_matrix else table
    write = {"csv.gz": table.to_csv, "xlsx": table.to_excel, "parquet": table.to_parquet}[suffix]
    write(path := tmp_path / f"demand.{suffix}")
    assert by_name(read_demand(path, london.topology)) == EXPECTED
    path.write_bytes(gzip.compress(b"from,to")[:12])
    with pytest.raises(JourneyError, match="damaged"):
        read_demand(path, london.topology)


def test_of_two_sheets_of_demand_the_user_chooses(london, tmp_path):
    with pd.ExcelWriter(book := tmp_path / "book.xlsx") as writer:
        pd.DataFrame({"About": ["A survey"]}).to_excel(writer, sheet_name="Cover")
        for name, journeys in (("Weekday", 9), ("Sunday", 2)):
            pd.DataFrame({"from": ["Angel"], "to": ["Oval"], "journeys": [journeys]}).to_excel(writer, sheet_name=name)
    with pytest.raises(JourneyError, match="2 sheets of journeys: Weekday; Sunday"):
        read_demand(book, london.topology)
    assert read_demand(f"{book}#Sunday", london.topology).total == 2


def test_counts_may_be_by_line(london, tmp_path):
    text = "from,to,line,passengers\nBarbican,Moorgate,Circle,5\nBarbican,Moorgate,Metropolitan line,7\n"
    counts = read_counts(saved(tmp_path, text + "Barbican,Moorgate,Victoria,1\n"), london.topology)
    lines = [london.topology.line_names[each.line] for each in counts.counted]
    assert dict(zip(lines, counts.passengers)) == {"Circle": 5, "Metropolitan": 7}
    assert counts.reading.left_out == (("Barbican → Moorgate on the Victoria", 1),)
    swapped = counts.passengers[::-1]
    assert (counts.error(swapped), counts.line_error(swapped)) == (0, pytest.approx(4 / 12))

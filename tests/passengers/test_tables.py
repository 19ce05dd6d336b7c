import pandas as pd
import pytest

from tubeulator.errors import JourneyError
from tubeulator.passengers.demand import place_name
from tubeulator.passengers.tables import left_out_words, read_counts, read_demand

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
    "names after a zone": "Zone,,Angel,Bank / Monument,Brixton\n1,Angel,,,1200\n1,Bank / Monument,35\n2,Brixton,,24000",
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
    assert (by_name(demand), demand.left_out) == (EXPECTED, ())


def test_a_data_frame_is_read_long_or_as_a_matrix_and_so_is_a_demand_s_own_table(london):
    long = pd.DataFrame([(*pair, n) for pair, n in EXPECTED.items()], columns=["from", "to", "journeys"])
    matrix = long.pivot(index="from", columns="to", values="journeys")
    names_last = matrix.assign(origin=matrix.index).reset_index(drop=True)
    for table in (long, long.set_index(["from", "to"]), matrix, names_last, read_demand(long, london.topology).table()):
        demand = read_demand(table, london.topology)
        assert (by_name(demand), demand.left_out) == (EXPECTED, ())


def test_an_unknown_station_left_of_a_matrix_s_names_is_listed(london, tmp_path):
    text = "Atlantis,Angel,Brixton,From\n9,,1200,Angel\n,35,,Brixton\n"
    assert read_demand(saved(tmp_path, text), london.topology).left_out == (("Atlantis", 9),)


def test_unknown_stations_are_listed_with_their_journeys(london, tmp_path):
    text = SAVED["clean"] + "Atlantis,Angel,1500\nBrixton,Atlantis,500\nAngel,Oxford,7\n"
    demand = read_demand(saved(tmp_path, text), london.topology)
    assert by_name(demand) == EXPECTED
    assert left_out_words(demand.left_out).endswith("Atlantis (2,000 journeys); Oxford (7 journeys).")


def test_a_count_between_stations_that_are_not_neighbours_is_listed(london, tmp_path):
    counts = read_counts(saved(tmp_path, "from,to,passengers\nAngel,Old Street,5\nAngel,Brixton,9\n"), london.topology)
    assert (counts.passengers.tolist(), counts.left_out) == ([5], (("Angel → Brixton", 9),))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("from,to\nAngel,Brixton\n", "one column called journeys"),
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

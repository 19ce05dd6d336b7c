"""Bad feeds and options get a plain message that says where to look."""

import copy
import datetime
import random
import re
import zipfile

import pytest

from tubeulator.errors import FeedError
from tubeulator.network.gtfs import (
    GtfsOptions,
    import_gtfs,
    interchanges,
    parse_day,
    parse_route_types,
    source,
    stations,
    tables,
)
from tubeulator.routing.automaton import load_automaton

from .feeds import services


@pytest.mark.parametrize(
    ("table", "row", "column", "value"),
    [
        ("stops", 5, "stop_lat", "NaN"),
        ("stops", 5, "stop_lat", "91"),
        ("stops", 5, "stop_lon", ""),
        ("stops", 5, "stop_name", ""),
        ("stops", 6, "stop_id", "A"),
        ("routes", 3, "route_type", "tube"),
        ("routes", 2, "route_id", ""),
        ("trips", 3, "route_id", "blue"),
        ("stop_times", 6, "stop_id", "nowhere"),
        ("stop_times", 6, "trip_id", "nothing"),
        ("stop_times", 6, "stop_sequence", "second"),
        ("stop_times", 6, "stop_sequence", "1"),
        ("stop_times", 6, "arrival_time", "8.12"),
        ("stop_times", 6, "departure_time", "08:61:00"),
        ("stop_times", 6, "departure_time", "07:00:00"),
        ("stop_times", 7, "arrival_time", "999:00:00"),
        ("stop_times", 6, "pickup_type", "9"),
        ("calendar", 2, "start_date", "01/02/2024"),
        ("calendar", 2, "monday", "2"),
        ("calendar_dates", 2, "date", "20240230"),
        ("frequencies", 2, "headway_secs", "0"),
        ("transfers", 2, "min_transfer_time", "-60"),
        ("transfers", 2, "min_transfer_time", "99999999"),
    ],
)
def test_a_bad_value_is_located(town, table, row, column, value):
    town.tables[table][row - 2][column] = value
    with pytest.raises(FeedError, match=rf"^{table}\.txt, row {row}, column {column}: "):
        town.load()


def test_row_numbers_count_empty_rows_across_chunks(town, monkeypatch):
    monkeypatch.setattr(tables, "CHUNK_ROWS", 2)
    town.tables["stop_times"][4]["stop_id"] = "nowhere"
    files = town.texts()
    files["stop_times.txt"] = "\n" + files["stop_times.txt"].replace("\n", "\n\n\n\n", 1)
    with pytest.raises(FeedError, match="row 10, column stop_id: 'nowhere'"):
        town.load(files)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("stop_lat", "latitude", "row 1: the header has no column stop_lat"),
        ("location_type", "stop_id", "row 1: the header has the column stop_id twice"),
        ("Opéra", '"Opéra', "row 7: a quotation mark is never closed"),
        ("20.5,1,", "20,5,1,x", "row 2, column parent_station: the row goes on past the last column"),
    ],
)
def test_a_malformed_file(town, old, new, message):
    files = town.texts()
    with pytest.raises(FeedError, match=re.escape(f"stops.txt, {message}")):
        town.load(files | {"stops.txt": files["stops.txt"].replace(old, new)})


@pytest.mark.parametrize("name", source.REQUIRED_FILES)
def test_a_required_file_is_missing_empty_or_foreign(town, name):
    files = town.texts()
    header = files.pop(name).partition("\n")[0]
    for extra in ({}, {name: ""}, {name: header}, {name: "<html>"}, {name: bytes(range(256))}):
        with pytest.raises(FeedError, match=name):
            town.load(files | extra)


def test_optional_files_may_be_empty(town):
    network = town.load(town.texts() | {"transfers.txt": "", "agency.txt": "", "frequencies.txt": "\n"})
    assert len(network.stations) == 5


def test_a_circle_of_parents(town):
    town.tables["stops"][0]["parent_station"] = "h2"
    with pytest.raises(FeedError, match=r"stops\.txt, row 4, column parent_station: .*circle"):
        town.load()


def test_no_trip_has_a_listed_service(town):
    town.tables["calendar"][0]["service_id"] = "Week"
    with pytest.raises(FeedError, match=r"trips\.txt, row 2, column service_id: 'week' has no days"):
        town.load()


def test_no_calendar(town):
    del town.tables["calendar"], town.tables["calendar_dates"]
    with pytest.raises(FeedError, match=r"calendar\.txt or calendar_dates\.txt"):
        town.load()


def test_a_few_faulty_trips_are_dropped_and_reported(feed):
    feed.trip("R", "A B", ["", 480])
    feed.trip("R", "A B", runs=60)
    assert services(feed.load()) == {"A B": (2,)}
    assert "1 faulty trip. The first: stop_times.txt, row 2, column departure_time" in feed.reported()


def test_one_station_is_no_network(feed):
    feed.trip("R", "A A")
    with pytest.raises(FeedError, match="two different stations"):
        feed.load()


def test_things_that_are_not_one_feed(town, tmp_path):
    with pytest.raises(FeedError, match="no zip file or folder"):
        import_gtfs(tmp_path / "absent.zip")
    with pytest.raises(FeedError, match="not a GTFS feed"):
        import_gtfs(tmp_path)
    with pytest.raises(FeedError, match=r"zip files \(rail\.zip\)"):
        town.load({"rail.zip": b""})
    with pytest.raises(FeedError, match=r"several feeds \(a; b\)"):
        town.load({f"{folder}/{name}": text for folder in "ab" for name, text in town.texts().items()})


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:200], "not a zip file"),
        (lambda data: data.replace(b"Quai", b"Quay"), r"stops\.txt is damaged"),
        (lambda data: re.sub(rb"(?s)(PK\x01\x02....)\0", b"\\1\x01", data), "password"),
    ],
)
def test_an_unreadable_zip(town, damage, message):
    path = town.zip()
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(FeedError, match=message):
        import_gtfs(path)


@pytest.mark.parametrize(
    ("module", "limit"),
    [(source, "MAX_UNPACKED_BYTES"), (stations, "MAX_STATIONS"), (interchanges, "MAX_WALKS")],
)
def test_limits(town, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 1)
    with pytest.raises(FeedError, match="the limit"):
        town.load()


def test_too_many_stations_are_refused_before_the_end_of_the_file(town, monkeypatch):
    monkeypatch.setattr(stations, "MAX_STATIONS", 2)
    monkeypatch.setattr(tables, "CHUNK_ROWS", 3)
    town.tables["stop_times"][-1]["stop_id"] = "never read"
    with pytest.raises(FeedError, match="more than 2 stations"):
        town.load()


def test_parsing_options():
    assert parse_route_types("0, 1,400 - 402") == {0, 1, 400, 401, 402}
    assert {3, 4, 700} <= parse_route_types("Bus ferry") <= parse_route_types("all")
    assert parse_day("2024-03-05") == parse_day(" 20240305") == datetime.date(2024, 3, 5)


@pytest.mark.parametrize("text", ["", "hovercraft", "5-2", "-1", "1-99999999999", "05/03/2024", "2024-02-30"])
@pytest.mark.parametrize("parse", [parse_day, parse_route_types])
def test_bad_option_text(parse, text):
    with pytest.raises(FeedError, match="--"):
        parse(text)


@pytest.mark.parametrize(
    ("option", "value"),
    [
        *(("walk_metres", metres) for metres in (-1, 1e9, float("nan"))),
        *(("encoding", encoding) for encoding in ("klingon", "hex", "")),
        ("route_types", frozenset()),
        ("name", "/"),
        ("day", "Tuesday"),
    ],
)
def test_bad_option_values(option, value):
    with pytest.raises(FeedError, match=f"--{option.replace('_', '-')}"):
        GtfsOptions(**{option: value})


ODD_VALUES = ["", "0", "1", "3", "-1", "1e999", "nan", "9" * 30, "hub", "h1", "A", "t0", "red", "Walk", "\0"]
ODD_VALUES += ["00010101", "99991231", "00:00:00", "47:59:59", "90", "a\nb", '"', "²", "٣"]


def fuzzed_feed(town, seed):
    """A zip with a few cells, rows or bytes changed."""
    rng = random.Random(seed)
    for _ in range(rng.randint(1, 3)):
        rows = rng.choice([rows for rows in town.tables.values() for _ in rows])
        row = rng.choice(rows)
        if rng.random() < 0.2:
            rows.remove(row)
        else:
            row[rng.choice(list(row))] = rng.choice(ODD_VALUES)

    def garble(content):
        at = rng.randrange(len(content))
        return content[:at] + rng.randbytes(rng.randint(0, 2)) + content[at + rng.randint(0, 2) :]

    files = {name: text.encode() for name, text in town.texts().items()}
    if seed % 3 == 1:
        name = rng.choice(list(files))
        files[name] = garble(files[name])
    path = town.zip(files, zipfile.ZIP_DEFLATED)
    if seed % 6 == 2:
        path.write_bytes(garble(path.read_bytes()))
    return path


def test_fuzz_gives_a_sound_network_or_a_message_that_names_a_file(town):
    clean, tables, outcomes = town.load(), copy.deepcopy(town.tables), []
    for seed in range(60):
        town.tables = copy.deepcopy(tables)
        try:
            network = import_gtfs(fuzzed_feed(town, seed))[0]
        except FeedError as error:
            assert re.search(r"\.(txt|zip)", str(error))
            outcomes.append("refused")
        else:
            assert 2 <= load_automaton(network).topology.size <= len(tables["stops"])
            outcomes.append("unchanged" if network == clean else "changed")
    assert 5 <= outcomes.count("refused") <= 55 and {"unchanged", "changed"} <= set(outcomes)

"""Twelve rules of GTFS that importers often get wrong."""

import datetime

import networkx as nx
import pytest

from tubeulator.errors import FeedError
from tubeulator.network.gtfs import import_gtfs, parse_hours
from tubeulator.network.topology import Topology

from .feeds import changes, names, services, walks


class TestRule1FileForms:
    def test_bom_crlf_padding_and_short_rows_in_a_sub_folder(self, feed):
        feed.trip("R", "A B")
        files = feed.texts() | {
            "stops.txt": "stop_id , stop_name,stop_lat,stop_lon,location_type,parent_station\n"
            ' A , "Ash, Upper" , 1.5 ,2.5\nB,Birch ,1.6,2.5,0\n'
        }
        packed = {f"city/{name}": "\ufeff" + text.replace("\n", "\r\n") for name, text in files.items()}
        network = feed.load(packed | {f"__MACOSX/city/{name}": b"\0\5\x16\7" for name in files})
        assert [(s.id, s.name, s.lat) for s in network.stations] == [
            ("A", "Ash, Upper", 1.5),
            ("B", "Birch", 1.6),
        ]

    @pytest.mark.parametrize("inner", [".", "unzipped"])
    def test_a_folder_is_a_feed(self, town, tmp_path, inner):
        folder = tmp_path / "feed" / inner
        folder.mkdir(parents=True)
        for name, text in town.texts().items():
            (folder / name).write_bytes(text.encode())
        assert import_gtfs(tmp_path / "feed")[0] == town.load()


class TestRule2IdsAndNames:
    def test_ids_are_text(self, feed):
        feed.trip("NA", "NA 007 7 null 1e3")
        network = feed.load()
        assert list(services(network)) == ["NA 007 7 null 1e3"]
        assert network.lines[0].id == "NA"

    def test_names_stay_as_written(self, feed):
        written = ["新宿", "محطة", "<b>", "*", ":red[x]", "=1+1", 'The "Angel"', "None"]
        for i, name in enumerate(written):
            feed.stop(str(i), name)
        feed.trip("R", "0 1 2 3 4 5 6 7")
        assert list(names(feed.load()).values()) == written


class TestRule3Times:
    @pytest.mark.parametrize(
        "times",
        [
            ["9:58:00", "10:01:00", "10:02:30"],
            ["23:58:00", "24:01:00", "24:02:30"],
            ["23:58:00", "00:01:00", "00:02:30"],
        ],
    )
    def test_short_hours_and_midnight(self, feed, times):
        feed.trip("R", "A B C", times)
        assert services(feed.load()) == {"A B C": (3, 1.5)}

    def test_blank_times_are_shared_by_distance(self, feed):
        for stop, north in zip("ABCD", (0, 1000, 4000, 5000)):
            feed.stop(stop, north=north)
        feed.trip("R", "A B C D", [480, "", "", 490])
        assert services(feed.load()) == {"A B C D": (2, 6, 2)}

    def test_equal_times_are_not_free(self, feed):
        feed.trip("R", "A B C", [480, 480, 482])
        assert services(feed.load()) == {"A B C": (0.5, 2)}

    def test_a_stand_is_kept_apart_and_a_layover_is_not_kept(self, feed):
        feed.trip("R", "A B C")
        _, middle, last = feed.tables["stop_times"]
        middle["departure_time"], last["departure_time"] = "08:03:00", "08:30:00"
        (service,) = feed.load().services
        assert (service.minutes, service.stands) == ((2, 1), (0, 1, 0))


def test_rule_4_stop_sequence_is_numeric(feed):
    feed.trip("R", "A B C D")
    for row, sequence in zip(feed.tables["stop_times"], (0, 9, 10, 100)):
        row["stop_sequence"] = sequence
    feed.tables["stop_times"].reverse()
    assert services(feed.load()) == {"A B C D": (2, 2, 2)}


class TestRule5BoardingAndAlighting:
    def test_bars(self, feed):
        feed.trip("R", "A B C D", no_pickup=["B"], no_drop_off=["C"])
        (service,) = feed.load().services
        assert (service.no_boarding, service.no_alighting) == ((1,), (2,))

    def test_with_both_the_train_passes(self, feed):
        feed.trip("R", "A B C", no_pickup=["B"], no_drop_off=["B"])
        network = feed.load()
        assert services(network) == {"A C": (4,)}
        assert "B" not in names(network)

    def test_request_stops_are_stops(self, feed):
        feed.trip("R", "A B C")
        feed.tables["stop_times"][1] |= {"pickup_type": 3, "drop_off_type": 2}
        (service,) = feed.load().services
        assert (service.stops, service.no_boarding, service.no_alighting) == (("A", "B", "C"), (), ())


class TestRule6Stations:
    def test_platforms_merge_and_entrances_vanish(self, feed):
        feed.stop("hub", "Central", north=0, location_type=1)
        feed.stop("p1", "Platform 1", north=0, parent_station="hub")
        feed.stop("p2", "Platform 2", north=600, parent_station="hub")
        feed.stop("door", "Way in", location_type=2, parent_station="hub", stop_lat="", stop_lon="")
        feed.stop("node", "", location_type=3, parent_station="hub", stop_lat="", stop_lon="")
        feed.trip("R", "A p1")
        feed.trip("S", "p2 B")
        network = feed.load()
        assert names(network) == {"A": "A", "B": "B", "hub": "Central"}
        assert network.stations[2].aliases == ("Platform 1", "Platform 2", "p1", "p2")

    def test_namesakes_merge_only_when_close(self, feed):
        for stop, north in (("m1", 0), ("m2", 80), ("m3", 9000)):
            feed.stop(stop, "Market", north=north)
        feed.trip("1", "A m1")
        feed.trip("2", "m2 B")
        feed.trip("3", "B m3")
        assert names(feed.load()) == {"A": "A", "B": "B", "m1": "Market (1, 2)", "m3": "Market (3)"}


class TestRule7Transfers:
    @pytest.fixture
    def two_lines(self, feed):
        feed.stop("B", north=0)
        feed.stop("C", north=160)
        feed.trip("R", "A X B")
        feed.trip("S", "C X D")
        return feed

    def test_walks_are_inferred(self, two_lines):
        assert walks(two_lines.load()) == {("B", "C"): 4.5, ("C", "B"): 4.5}
        assert walks(two_lines.load(walk_metres=100)) == {}

    def test_rows_are_directed_and_cover_the_whole_change(self, two_lines):
        two_lines.transfer("A", "D", seconds=300)
        network = two_lines.load(walk_metres=0)
        assert walks(network) == {("A", "D"): 5}
        assert changes(network, after_walk=True) == {("D", None, None): 0}

    def test_type_3_forbids(self, two_lines):
        two_lines.transfer("B", "C", kind=3)
        two_lines.transfer("X", "X", kind=3)
        network = two_lines.load()
        assert list(walks(network)) == [("C", "B")]
        assert changes(network) == {("X", None, None): None}

    def test_a_blank_time_is_unknown(self, two_lines):
        two_lines.transfer("X", "X")
        two_lines.transfer("B", "C", kind="")
        network = two_lines.load(walk_metres=0)
        assert network.changes == ()
        assert walks(network) == {("B", "C"): 4.5}


def test_rule_8_a_template_runs_by_its_headways(feed):
    template = feed.trip("R", "A B", [0, 2])
    feed.add("frequencies", trip_id=template, start_time="6:00:00", end_time="7:00:00", headway_secs=600)
    feed.add("frequencies", trip_id=template, start_time="7:00:00", end_time="8:00:00", headway_secs=1200)
    feed.trip("R", "A B", [600, 612])
    assert services(feed.load(hours=parse_hours("all"))) == {"A B": ((9 * 2 + 12) / 10,)}
    assert services(feed.load()) == {"A B": ((3 * 2 + 12) / 4,)}


class TestRule9ServiceDay:
    def test_calendar_alone(self, feed):
        feed.service("weekend", "0000011", "20240101", "20240331")
        feed.trip("R", "A B")
        feed.trip("R", "A C", service="weekend", runs=5)
        assert list(services(feed.load())) == ["A B"]
        assert feed.report.day == datetime.date(2024, 1, 2)
        assert list(services(feed.load(day=datetime.date(2024, 1, 6)))) == ["A C"]

    def test_calendar_dates_alone(self, feed):
        del feed.tables["calendar"]
        for date in ("19990306", "19990310"):
            feed.add("calendar_dates", service_id="week", date=date, exception_type=1)
        feed.trip("R", "A B")
        feed.load()
        assert feed.report.day == datetime.date(1999, 3, 10)

    def test_holidays_and_festivals_are_passed_over(self, feed):
        feed.add("calendar_dates", service_id="week", date="20240102", exception_type=2)
        feed.add("calendar_dates", service_id="holiday", date="20240102", exception_type=1)
        feed.add("calendar_dates", service_id="festival", date="20240103", exception_type=1)
        feed.trip("R", "A B", runs=4)
        feed.trip("R", "A C", service="holiday", runs=3)
        feed.trip("R", "A D", service="festival", runs=20)
        assert list(services(feed.load())) == ["A B"]
        assert feed.report.day == datetime.date(2024, 1, 4)

    def test_a_minor_service_without_end_does_not_set_the_day(self, feed):
        feed.service("forever", "1111111", "19000101", "99991231")
        feed.trip("R", "A B", runs=4)
        feed.trip("S", "B C", service="forever")
        assert list(services(feed.load())) == ["A B", "B C"]

    def test_a_weekend_railway(self, feed):
        feed.service("sundays", "0000001", "20240101", "20240107")
        feed.trip("R", "A B", service="sundays")
        feed.load()
        assert feed.report.day == datetime.date(2024, 1, 7)

    def test_a_day_without_service_names_the_range(self, town):
        with pytest.raises(FeedError, match=r"2030-01-01.*2024-01-01 to 2024-03-29"):
            town.load(day=datetime.date(2030, 1, 1))


def test_rule_10_branches_loops_and_repeated_stops(feed):
    for stops in ("A B C", "C B A", "A B D", "A B E F B A", "G H H I"):
        feed.trip("R", stops)
    network = feed.load()
    assert set(services(network)) == {"A B C", "C B A", "A B D", "A B E F B A", "G H I"}
    assert [(s.minutes, s.stands) for s in network.services if s.stops[0] == "G"] == [((2, 2), (0, 2, 0))]


class TestRule11Routes:
    def test_urban_rail_types(self, feed):
        rail = [0, 1, 2, 12, 100, 199, 300, 399, 400, 499, 500, 699, 900, 999]
        for kind in (*rail, 3, 4, 7, 11, 200, 299, 700, 1000):
            feed.route(str(kind), route_type=kind)
            feed.trip(str(kind), "A B")
        assert sorted(int(line.id) for line in feed.load().lines) == rail
        assert [line.id for line in feed.load(route_types=frozenset({3})).lines] == ["3"]

    def test_names_and_colours(self, feed):
        feed.route("a", "", route_long_name="Harbour Line", route_color="ff8800")
        feed.route("b", "7", route_long_name="")
        feed.route("c", "", route_color="reddish")
        for route in "abc":
            feed.trip(route, "A B")
        lines = feed.load().lines
        assert [line.name for line in lines] == ["Harbour Line", "7", "c"]
        assert lines[0].colour == "#FF8800"
        assert lines[1].colour != lines[2].colour


def test_rule_12_pieces_are_kept_and_reported(feed):
    feed.trip("R", "A B C")
    feed.trip("S", "X Y")
    topology = Topology(feed.load())
    assert feed.report.pieces == [3, 2]
    assert "in 2 pieces" in feed.reported()
    assert not nx.has_path(topology.station_graph(), topology.index["A"], topology.index["Y"])

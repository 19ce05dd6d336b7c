"""What a passenger experiences on an imported feed: staying aboard, hours, stands and changes."""

import pytest

from tubeulator import Router
from tubeulator.errors import FeedError
from tubeulator.network.files import load_network, save_network
from tubeulator.network.gtfs import parse_hours

from .feeds import clock, names


def journey(network, origin, destination, **disruptions):
    route = Router.load("exact", network).routes(origin, destination, **disruptions)[0]
    return route.minutes, route.changes


def hub(feed, *platforms):
    feed.stop("hub", "Hub", north=0, location_type=1)
    for platform in platforms:
        feed.stop(platform, "", north=0, parent_station="hub")


def test_a_ring_is_ridden_past_its_start(feed):
    template = feed.trip("O", "A B C D A", range(0, 10, 2))
    feed.add("frequencies", trip_id=template, start_time="6:00:00", end_time="22:00:00", headway_secs=300)
    assert journey(feed.load(), "D", "B") == (4, 0)


def test_a_train_that_runs_on_as_another_line(feed, tmp_path):
    for start in (480, 500):
        feed.trip("Red", "A B", [start, start + 2], block=f"b{start}")
        feed.trip("Blue", "B C", [start + 7, start + 9], block=f"b{start}")
    save_network(feed.load(), tmp_path / "saved.json")
    network = load_network(tmp_path / "saved.json")
    assert (
        journey(network, "A", "C")
        == journey(network, "A", "C", shut=["B"])
        == (
            9,
            0,
        )
    )
    router = Router.load("exact", network)
    assert router.routes("A", "C")[0].directions()[1].startswith("Stay on as it becomes the Blue line")
    assert router.routes("A", "C", suspended=["Blue"]) == []


@pytest.mark.parametrize(
    ("kind", "block", "gap", "changes"), [(4, "", 1, 0), (5, "b", 1, 1), (None, "b", 40, 1), (None, "", 1, 1)]
)
def test_the_feed_decides_who_stays_aboard(feed, kind, block, gap, changes):
    first, second = feed.trip("Red", "A B", block=block), feed.trip("Blue", "B C", [482 + gap, 484 + gap], block=block)
    if kind:
        feed.transfer("", "", kind, from_trip_id=first, to_trip_id=second)
    assert journey(feed.load(), "A", "C")[1] == changes


@pytest.mark.parametrize(("metres", "rides_on"), [(900, True), (9000, False)])
def test_a_block_goes_on_from_another_stop_only_if_it_is_near(feed, metres, rides_on):
    feed.stop("B", north=0)
    feed.stop("C", north=metres)
    feed.trip("Red", "A B", block="b", no_pickup=["B"])
    feed.trip("Red", "C D", [485, 487], block="b", no_drop_off=["C"])
    routes = Router.load("exact", feed.load()).routes("A", "D")
    assert [(route.minutes, route.changes) for route in routes] == [(7, 0)] * rides_on


def test_the_network_is_the_daytime_one(feed):
    feed.trip("Day", "A B C", [600, 605, 610])
    feed.trip("Night", "A C", [25 * 60, 25 * 60 + 3], runs=9)
    assert journey(feed.load(), "A", "C") == (10, 0) and "9 trips outside 07:00 to 21:00" in feed.reported()
    assert [line.name for line in feed.load(hours=parse_hours("23-5")).lines] == ["Night"]
    with pytest.raises(FeedError, match="no trip sets off from 12:00 to 13:30"):
        feed.load(hours=parse_hours("12:00 to 13:30"))


def test_only_those_who_stay_aboard_sit_through_a_stand(feed):
    feed.trip("R", "A B C", [480, 489, 491])
    feed.tables["stop_times"][1]["arrival_time"] = clock(482)
    network = feed.load()
    assert [journey(network, *ends) for ends in ("AB", "BC", "AC")] == [(2, 0), (2, 0), (11, 0)]


@pytest.mark.parametrize("quicker", ["B C D E F G H", "A B C D E F G"])
def test_nobody_leaves_a_through_train_to_save_seconds(feed, quicker):
    feed.trip("Slow", "A B C D E F G H")
    feed.trip("Quick", quicker, [480 + 1.7 * i for i in range(7)])
    for stop in "ABCDEFGH":
        feed.transfer(stop, stop, seconds=0)
    assert journey(feed.load(), "A", "H") == (14, 0)


def test_pathways_give_change_times_and_join_stations(feed):
    hub(feed, "p1", "p2")
    feed.stop("hall", "", location_type=3, parent_station="hub")
    feed.stop("front", "", location_type=4, parent_station="p2")
    for route, stops in {"R": "A p1", "S": "p2 B", "T": "Annex C"}.items():
        feed.trip(route, stops)
    feed.add("pathways", from_stop_id="p1", to_stop_id="hall", is_bidirectional=1, traversal_time=300)
    feed.add("pathways", from_stop_id="hall", to_stop_id="front", is_bidirectional=0, length=144)
    feed.add("pathways", from_stop_id="hall", to_stop_id="Annex", is_bidirectional=1, traversal_time=360)
    network = feed.load()
    assert (journey(network, "A", "B"), journey(network, "A", "C")) == ((11, 1), (15, 1))


@pytest.mark.parametrize(("round_about", "walks"), [(20, 2), (4, 0)])
def test_a_long_interchange_is_found_only_when_riding_round_is_absurd(feed, round_about, walks):
    feed.stop("B", north=0)
    feed.stop("C", north=400)
    feed.trip("R", "A B X", [480, 482, 482 + round_about])
    feed.trip("S", "X C D")
    assert len(feed.load().walks) == walks


def test_a_routes_own_timed_transfer_beats_a_general_row_in_its_direction_only(feed):
    hub(feed, "north", "south")
    for start in (480, 500):
        feed.trip("R", "A north B", [start, start + 2, start + 4])
        feed.trip("S", "C north D", [start + 1, start + 3.5, start + 5.5])
        feed.trip("S", "D south C", [start + 1, start + 3, start + 5])
    feed.transfer("hub", "hub", seconds=600)
    feed.transfer("north", "north", 1, from_route_id="R", to_route_id="S")
    network = feed.load()
    assert (journey(network, "A", "D"), journey(network, "A", "C")) == ((5.5, 1), (14, 1))


def test_one_platforms_free_change_is_not_the_whole_stations(feed):
    hub(feed, "p1", "p2")
    for route, stops in [("R", "A p1 B"), ("R", "B p2 A"), ("S", "C p1 D"), ("S", "D p2 C")]:
        feed.trip(route, stops)
    feed.transfer("p1", "p1", seconds=0)
    network = feed.load()
    assert [journey(network, *ends)[0] for ends in ("AD", "AC", "BC")] == [4.5, 8, 8]


def test_two_agencies_copies_of_a_station_merge_and_one_agencys_do_not(feed):
    feed.tables["agency"] = [{"agency_id": key, "agency_name": f"{key} Rail"} for key in "NS"]
    for copy, agency in enumerate("NSN"):
        feed.stop(f"hub{copy}", "Central", north=20 * copy, location_type=1)
        feed.stop(f"p{copy}", f"Mint {copy}", north=20 * copy, parent_station=f"hub{copy}")
        feed.route(f"r{copy}", agency_id=agency)
        feed.trip(f"r{copy}", f"end{copy} p{copy}")
    find = Router.load("exact", feed.load()).find
    assert find("Mint 0") == find("Mint 1") == find("hub1") != find("Mint 2")


def test_reverse_routes_are_one_line_whatever_their_names(feed):
    for route, stops in {"Up": "A B C D", "Home": "D C B A", "Branch": "D C X Y"}.items():
        feed.route(route, route_color="ffffff")
        feed.trip(route, stops)
    lines = feed.load().lines
    assert [line.name for line in lines] == ["Branch", "Home / Up"] and "#FFFFFF" not in {line.colour for line in lines}


def test_a_copy_number_is_dropped_but_still_finds_its_station(feed):
    feed.trip("R", "A Verdes_1")
    network = feed.load()
    assert names(network)["Verdes_1"] == "Verdes" and journey(network, "A", "verdes_1") == (2, 0)


def test_on_demand_rows_are_skipped_and_reported(feed):
    feed.trip("R", "A B C")
    feed.tables["stop_times"][2] |= {"stop_id": "", "location_id": "zone", "arrival_time": "", "departure_time": ""}
    assert set(names(feed.load())) == {"A", "B"} and "1 on-demand (Flex) row" in feed.reported()

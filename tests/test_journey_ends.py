"""A journey's two ends: places with several stations, round trips, and when to walk."""

import json
from itertools import product

import pytest

from tests.commands import run
from tests.networks import random_network
from tests.test_pages import button, maps, plain, rerun, visit
from tests.test_track import railway
from tubeulator import JourneyError, Router, StationError
from tubeulator.cli.pair_files import read_pair_file, results_content
from tubeulator.network.names import StationFinder
from tubeulator.network.schema import Station, Walk

HAMMERSMITHS = ["Hammersmith (District & Piccadilly)", "Hammersmith (H&C)"]
HEATHROWS = ["Heathrow Terminals 2 & 3", "Heathrow Terminal 4", "Heathrow Terminal 5"]
MODELS = ["exact", "gru", "hybrid", "transformer", "change", "line", "navigator"]


def ends(route):
    return route.stations[0].name, route.stations[-1].name


@pytest.mark.parametrize(
    ("km_north", "places"),
    [
        ({"Mill (A)": 0, "Mill (B)": 0.9, "Mill Road": 0.1}, {"Mill": (0, 1)}),
        ({"Mill (A)": 0, "Mill (B)": 1.5}, {}),
        ({"Mill (A)": 0, "Mill (B)": 0.2, "Mill (C)": 9}, {}),
        ({"Mill": 0, "Mill (B)": 0.2}, {}),
        ({"Air Terminal 1": 0, "Air - Terminals 2 & 3": 2, "Air North Terminal": 4}, {"Air": (0, 1, 2)}),
        ({"Air (Terminal 1)": 0, "Air (Terminal 2)": 3}, {"Air": (0, 1)}),
        ({"Air Terminal 1": 0, "Air Terminal 2": 7}, {}),
        ({"Terminal 1": 0, "Terminal 2": 1}, {}),
    ],
)
def test_namesakes_are_a_place_only_if_they_are_close(km_north, places):
    stations = [Station(id=name, name=name, lat=km / 111, lon=9) for name, km in km_north.items()]
    assert StationFinder(stations).places == places


@pytest.mark.parametrize(
    "limits",
    [
        {},
        {"suspended": ["Piccadilly"]},
        {"delayed": {"District": 5, "Piccadilly": 5}},
        {"via": ["Notting Hill Gate"]},
    ],
)
@pytest.mark.parametrize("other", ["Ladbroke Grove", "Victoria", "Baker Street"])
def test_a_place_means_its_fastest_station(london, other, limits):
    for way in (1, -1):
        each = [london.routes(*(name, other)[::way], **limits)[0] for name in HAMMERSMITHS]
        assert london.routes(*("hammersmith", other)[::way], **limits)[0].minutes == min(r.minutes for r in each)


def test_both_ends_may_be_places(london, shipped):
    fastest = min((london.routes(*pair)[0] for pair in product(HAMMERSMITHS, HEATHROWS)), key=lambda r: r.minutes)
    for model in ("exact", "hybrid"):
        assert ends(shipped(model).routes("Hammersmith", "Heathrow")[0]) == ends(fastest)
    assert ends(london.routes("Edgware Rd", "Queen's Park")[0])[0] == "Edgware Road (Bakerloo)"


def test_a_place_gives_a_station_that_is_open(london):
    shut = HEATHROWS[:2]
    assert ends(london.routes("Bank", "Heathrow", shut=shut)[0])[1] == "Heathrow Terminal 5"
    assert london.routes("Bank", "Heathrow", suspended=["Piccadilly"]) == []
    with pytest.raises(JourneyError, match="is shut"):
        london.routes("Bank", "Heathrow", shut=HEATHROWS)


def test_a_place_is_only_an_end(london):
    for call in (lambda: london.find("Heathrow"), lambda: london.routes("Bank", "Oval", via=["Hammersmith"])):
        with pytest.raises(StationError, match="could mean"):
            call()
    with pytest.raises(JourneyError, match="already at"):
        london.routes("Hammersmith", "Hammersmith")


@pytest.mark.parametrize("seed", range(10))
def test_a_round_trip_costs_at_least_the_way_out_and_the_way_back(seed):
    router = Router.load("exact", random_network(seed, restrictions=False))
    for waypoint in ("S1", "S2", "S3"):
        halves = router.routes("S0", waypoint)[:1] + router.routes(waypoint, "S0")[:1]
        trips = router.routes("S0", "S0", via=[waypoint])
        assert bool(trips) == (len(halves) == 2)
        if trips:
            assert 0 <= trips[0].minutes - sum(half.minutes for half in halves) <= 9  # the longest change


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("via", [["Victoria"], ["Victoria", "Bank"]])
def test_every_model_makes_a_round_trip(shipped, london, model, via):
    seen = shipped(model).explain("Brixton", "Brixton", via=via)
    names = [station.name for station in seen.routes[0].stations]
    assert names[0] == names[-1] == "Brixton" and set(via) <= set(names)
    assert seen.routes[0].minutes == pytest.approx(london.routes("Brixton", "Brixton", via=via)[0].minutes, abs=6)
    assert len(seen.options()) == 0 if model == "exact" else seen.options()["taken"].any() and seen.frames
    assert "Brixton to Brixton" in seen._repr_html_()


def test_a_forced_start_that_walls_off_the_way_home_has_no_route(london):
    out_and_back = ["Brixton", "Stockwell", "Vauxhall", "Stockwell"]
    assert len(london.routes("Brixton", "Brixton", via=["Vauxhall"], prefix=out_and_back)[0].stations) == 5
    assert london.routes("Brixton", "Brixton", via=["Vauxhall"], prefix=[*out_and_back, "Oval"]) == []


def test_a_round_trips_waypoints_are_other_stations(london):
    for via in (["Bank"], ["Oval", "Bank"]):
        with pytest.raises(JourneyError, match="already part"):
            london.routes("Bank", "Bank", via=via)


def test_a_sign_does_not_name_the_station_that_the_leg_ends_at(london):
    for origin, end in product(["Camden Town", "Stockwell"], ["Bank", "Charing Cross"]):
        (words,) = london.routes(origin, end, suspended=["Victoria"])[0].directions()
        assert f"bound to {end}" in words


def hairpin(**extra):
    """X is 400 m from A, and 18 minutes away by train."""
    return railway([("Out", "ABCD"), ("Back", "DZYX")], {"X": (0, 0.4), "Y": (1, 0.4), "Z": (2, 0.4)}, **extra)


def test_walking_is_offered_only_where_it_is_quicker_and_possible():
    def river(north_km):
        return [[(lon / 111, (north_km + bank) / 111) for lon, bank in [(-1, 0), (1, 0), (1, 0.1), (-1, 0.1)]]]

    def walk(router, *ends, **limits):
        return router.routes(*ends, **limits)[0].quicker_walk

    dry = hairpin(water=river(2))
    assert walk(dry, "A", "X") == 8.5
    assert walk(dry, "A", "B") is None
    assert walk(dry, "A", "X", via=["C"]) is None
    assert walk(hairpin(), "A", "X") is None
    assert walk(hairpin(water=river(0.2)), "A", "X") is None
    assert walk(hairpin(water=river(2), walks=[Walk(start="A", end="X", minutes=12)]), "A", "X") is None


@pytest.mark.parametrize("model", ["exact", "hybrid"])
def test_a_notebook_says_when_to_walk(shipped, model):
    for via in ([], ["Baker Street"]):
        seen = shipped(model).explain("Kenton", "Northwick Park", via=via)
        assert ["about 8 minutes" in each._repr_html_() for each in (seen, seen.routes[0])] == [not via] * 2


def test_nobody_is_sent_across_the_thames(london):
    assert london.routes("Canary Wharf", "North Greenwich", delayed={"Jubilee": 5})[0].quicker_walk is None
    route = london.routes("Pimlico", "Battersea Power Station", suspended=[("Victoria", "Pimlico", "Vauxhall")])[0]
    assert route.minutes > 25 and route.quicker_walk is None


def test_the_command_line_says_which_station_and_when_to_walk():
    assert "about 8 minutes" in run("route", "Kenton", "Northwick Park", "--model=exact").stdout
    done = run("route", "Ladbroke Grove", "Hammersmith", "--model=exact", "--json")
    assert json.loads(done.stdout)[0]["stations"][-1]["name"] == "Hammersmith (H&C)"
    assert "Took 'Hammersmith' to mean Hammersmith (H&C)" in done.stderr


def test_route_many_has_the_same_notes(tmp_path, london):
    pairs, out = tmp_path / "pairs.csv", tmp_path / "out.csv"
    pairs.write_text(
        "from,to,notes\nKenton,Northwick Park,mine\nLadbroke Grove,Hammersmith\nBank,Oval\nHeathrow,Heathrow\n"
    )
    done = run("route-many", pairs, "--model=exact")
    assert "quicker for 1 pair" in done.stderr and done.stdout.splitlines()[0].endswith("error")
    run("route-many", pairs, "--model=exact", "--notes", "--out", out)
    table = read_pair_file(out, london.topology)
    walk, taken, *others = table["route_notes"]
    assert "about 8 minutes" in walk and "mean Hammersmith (H&C)" in taken and others == ["", ""]
    assert table["notes"].iloc[0] == "mine" and float(table["minutes"].iloc[3]) == 0
    assert results_content(table, london.route_many(table, notes=True), london.topology, False) == out.read_bytes()


def test_the_app_offers_places_and_keeps_them_in_the_link():
    app = visit(**{"from": "Ladbroke Grove", "to": "hammersmith", "left": "exact", "right": "exact"})
    assert "to mean Hammersmith (H&C)" in plain(app.caption) and not app.warning
    assert "Heathrow (any station)" in app.selectbox(key="to").options
    app = rerun(button(app, "Swap").click())
    assert app.selectbox(key="from").value == "Hammersmith"
    app = rerun(app.selectbox(key="to").set_value("Victoria"))
    assert "to mean Hammersmith (District & Piccadilly)" in plain(app.caption)
    app = rerun(app.selectbox(key="network").set_value("london-rail"))
    assert app.selectbox(key="from").value == "Hammersmith"


def test_the_app_says_when_to_walk():
    app = visit(**{"from": "Kenton", "to": "Northwick Park", "left": "exact", "right": "exact"})
    assert "about 8 minutes" in plain(app.info)


@pytest.mark.parametrize("script", ["app.py", "pages/steps.py"])
def test_the_app_draws_a_round_trip_from_a_place(script):
    app = visit(script, **{"from": "Hammersmith", "to": "Hammersmith", "via": "Victoria"})
    assert maps(app) and not (app.info or app.error or app.warning)

"""Published feeds. They belong to their agencies, so they are kept outside the repository."""

import csv
from itertools import combinations
from pathlib import Path

import networkx as nx
import pytest

from tubeulator import Router
from tubeulator.errors import FeedError
from tubeulator.network.gtfs import GtfsOptions, import_gtfs, parse_hours, parse_route_types
from tubeulator.network.topology import Topology

from .feeds import names

FEEDS = Path(__file__).resolve().parents[2].parent / "shared" / "data" / "gtfs"
pytestmark = pytest.mark.skipif(not FEEDS.is_dir(), reason=f"the published feeds are not in {FEEDS}")


def load(name, **options):
    return import_gtfs(FEEDS / f"{name}.zip", GtfsOptions(**options))[0]


def connected(network):
    return nx.is_strongly_connected(Topology(network).station_graph())


def test_the_cases_from_bug_reports():
    for case in csv.DictReader((FEEDS / "cases/expected.csv").read_text().splitlines()):
        route = Router.load("exact", import_gtfs(FEEDS / "cases" / case["case"])[0]).routes(case["from"], case["to"])[0]
        assert float(case["least_minutes"]) <= route.minutes <= float(case["most_minutes"]), case
        assert route.changes == int(case["changes"]), case


def test_bart():
    network = load("bart_2023")
    assert len(network.stations) == 50
    assert connected(network)
    line = {line.name: line.id for line in network.lines}
    assert set(line) == {"Beige", "Blue", "Green", "Orange", "Red", "Yellow"}
    router = Router.load("exact", network)
    assert router.routes("Antioch", "Embarcadero")[0].changes == 0
    for service in network.services:
        for i, j in combinations(range(len(service.stops)), 2):
            staying = sum(service.minutes[i:j]) + sum(service.stands[i + 1 : j])
            route = router.routes(service.stops[i], service.stops[j])[0]
            assert route.changes == 0 or route.minutes <= staying - 1


def test_hyderabad():
    network = load("hyderabad_2026")
    name = names(network)
    assert len(name) == 57
    ends = ("Parade Ground", "JBS Parade Ground")
    assert {(name[walk.start], name[walk.end]) for walk in network.walks} == {ends, ends[::-1]}


def test_new_york():
    network = load("nyc_subway_2018", walk_metres=0)
    assert 390 <= len(network.stations) <= 405
    assert connected(network)
    namesakes = [name for name in names(network).values() if name.startswith("86 St")]
    assert len(set(namesakes)) == 5  # trains only pass the sixth
    assert "86 St (1)" in namesakes  # the 2 calls there only at night
    assert [leg["line"] for leg in Router.load("exact", network).routes("Woodlawn", "Astor Pl")[0].legs] == ["4", "6"]


def test_path():
    network = load("path_2025")
    assert (len(network.stations), len(network.lines)) == (13, 4)
    at_night = Router.load("exact", load("path_2025", hours=parse_hours("23-5"))).routes("Journal Square", "Hoboken")[0]
    assert (at_night.minutes, at_night.changes) == (pytest.approx(12, abs=0.5), 0)
    assert connected(network)


def test_mexico_city():
    network = load("mexico_city_2018", route_types=parse_route_types("metro"))
    assert len(network.lines) == 12
    assert connected(network)
    assert [name for name in names(network).values() if name.startswith("Pantitlán")] == ["Pantitlán"]


@pytest.mark.parametrize("name", ["porto_alegre_bus_blank_times", "google_sample_feed"])
def test_bus_feeds(name):
    with pytest.raises(FeedError, match=r"no rail routes.*--route-types 3"):
        load(name)
    network = load(name, route_types=parse_route_types("bus"))
    assert len(network.lines) == 4
    assert all(len(set(service.minutes)) > 1 for service in network.services if len(service.stops) > 9)

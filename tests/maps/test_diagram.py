"""The diagram's geometry, checked with shapely, and how it is kept."""

import json
import time
from itertools import combinations, pairwise

import numpy as np
import pytest
import shapely

import tubeulator as tb
from tests.commands import run
from tests.networks import both_ways, build, hops_of, random_network, town
from tubeulator.drawing.layout import generator, store
from tubeulator.drawing.layout.files import DiagramFile, diagram_key, read_diagram
from tubeulator.drawing.layout.lanes import lanes_with_fewest_crossings
from tubeulator.drawing.layout.plan import LANE
from tubeulator.network.files import LONDON, load_network, save_network
from tubeulator.network.topology import Topology


@pytest.fixture(scope="module", params=LONDON)
def plan(request):
    return tb.diagram(request.param)


@pytest.fixture
def forgetful():
    """As a new process would be."""
    store._scratch.cache_clear()


def check_geometry(plan, network):
    walks = {(walk.start, walk.end) for walk in network.walks}
    ridden = {hop for service in network.services for hop in pairwise(service.stops)}
    assert plan.kind == "diagram" and plan.tracks.keys() == ridden and ridden | walks == hops_of(network)
    assert list(plan.stations.index) == [station.id for station in network.stations]
    assert not plan.stations.duplicated().any()
    places = dict(zip(plan.stations.index, map(tuple, plan.stations.to_numpy())))
    for (start, end), track in plan.tracks.items():
        assert (track[0], track[-1]) == (places[start], places[end])
        x, y = np.diff(track, axis=0).T
        assert np.allclose(np.sin(4 * np.arctan2(y, x)), 0) and np.hypot(x, y).min() > 0


def test_the_londons_are_ready_made_and_run_at_multiples_of_45_degrees(plan, home):
    check_geometry(plan, plan.layout.topology.network)
    assert not home.exists()
    shipped = read_diagram(store.READY_MADE / f"{plan.layout.topology.network.name}.json")
    assert shipped.key == diagram_key(plan.layout.topology)


@pytest.mark.parametrize("seed", range(4))
def test_any_network_gets_one(seed):
    check_geometry(tb.diagram(network := random_network(seed)), network)


@pytest.mark.parametrize("stops", ["AB", "ABCA", "ABCDEB"])
def test_the_smallest_networks_and_stations_in_one_place(stops):
    network = build({key: key for key in sorted(set(stops))}, both_ways("X", stops))
    stacked = [station.model_copy(update={"lat": 51.0, "lon": 0.0}) for station in network.stations]
    check_geometry(tb.diagram(network.model_copy(update={"stations": tuple(stacked)})), network)


def test_no_track_runs_through_a_station_that_it_does_not_serve(plan):
    layout = plan.layout
    stations = shapely.points(plan.stations.to_numpy())
    for section, points in layout.tracks.items():
        distances = shapely.distance(stations, shapely.LineString(layout.points[list(points)]))
        assert np.delete(distances, section).min() > 0.9, list(map(layout.topology.name, section))


def test_a_londoner_finds_things_where_they_are(plan):
    stations = plan.layout.topology.stations
    true = plan.stations.assign(lon=[s.lon for s in stations], lat=[s.lat for s in stations])
    ranks = true.rank().corr()
    assert ranks.loc["x", "lon"] > 0.96 and ranks.loc["y", "lat"] > 0.93

    at = dict(zip((station.name for station in stations), plan.stations.to_numpy()))
    river = shapely.Polygon(plan.layout.water[0])

    def crosses(a, b):
        return river.intersects(shapely.LineString([at[a], at[b]]))

    assert crosses("Embankment", "Waterloo") and crosses("Pimlico", "Vauxhall") and crosses("Bank", "London Bridge")
    assert not crosses("Waterloo", "Southwark") and not crosses("Temple", "Blackfriars")
    assert not shapely.intersects(river, shapely.points(list(at.values()))).any()


def test_a_fast_train_follows_the_stopping_track(plan):
    ids = {station.name: station.id for station in plan.layout.topology.stations}
    track = shapely.LineString(plan.tracks[ids["Acton Town"], ids["Hammersmith (District & Piccadilly)"]])
    assert track.distance(shapely.Point(plan.stations.loc[ids["Chiswick Park"]])) < 1e-9


def test_plain_stops_are_evenly_spaced(plan):
    ids = {station.name: station.id for station in plan.layout.topology.stations}
    branch = ["Balham", "Tooting Bec", "Tooting Broadway", "Colliers Wood", "South Wimbledon", "Morden"]
    lengths = [shapely.LineString(plan.tracks[ids[a], ids[b]]).length for a, b in pairwise(branch)]
    assert max(lengths) < 1.25 * min(lengths)


def test_lines_that_share_track_lie_side_by_side(plan):
    layout = plan.layout
    for segment, lines in layout.lanes.items():
        assert np.allclose(np.diff([layout.offset(line, *segment) for line in lines]), -LANE)


@pytest.mark.parametrize("lines", [(0, 1), (1, 0)])
def test_lines_that_come_and_go_on_their_own_sides_do_not_cross(lines):
    points = np.array([(0, 1), (0, -1), (1, 0), (2, 0), (3, 0), (4, 1), (4, -1)])
    northern, southern = lines
    lanes = lanes_with_fewest_crossings([(northern, (0, 2, 3, 4, 5)), (southern, (6, 4, 3, 2, 1))], points)
    assert lanes[2, 3] == lanes[3, 4] == [northern, southern]


def test_pieces_that_are_not_connected_stay_near_each_other():
    network = build({key: key for key in "ABCDEF"}, [*both_ways("X", "ABC"), *both_ways("Y", "DEF")])
    far = [s.model_copy(update={"lon": s.lon + 5 * (s.id > "C")}) for s in network.stations]
    places = tb.diagram(network.model_copy(update={"stations": tuple(far)})).stations.to_numpy()
    assert max(np.linalg.norm(a - b) for a, b in combinations(places, 2)) < 80


def test_another_process_draws_the_same_diagram(town_file, tmp_path):
    assert run("diagram", "--network", town_file, "--out", tmp_path / "drawn.json", "--seed", 0).returncode == 0
    assert read_diagram(tmp_path / "drawn.json") == DiagramFile.of(generator.generate(Topology(town())))
    assert json.loads((tmp_path / "drawn.json").read_text())["format_version"] == 1

    before = town_file.read_bytes()
    refused = run("diagram", "--network", town_file, "--out", town_file)
    assert "is not a diagram" in refused.stderr and town_file.read_bytes() == before


def test_a_diagram_is_kept_and_a_damaged_one_is_drawn_again(town_file, home, forgetful, monkeypatch):
    fingerprint, first = load_network(town_file).fingerprint(), tb.diagram(town_file)
    (kept,) = (home / "diagrams").iterdir()
    assert load_network(town_file).fingerprint() == fingerprint
    with monkeypatch.context() as patch:
        patch.setattr(store, "drawn_or_refused", None)
        assert tb.diagram(town_file).tracks == first.tracks
    kept.write_text(kept.read_text()[:200])
    assert tb.diagram(town_file).tracks == first.tracks and read_diagram(kept)


def test_other_times_keep_the_diagram_and_other_track_does_not():
    slower = [service.model_copy(update={"minutes": tuple(9 for _ in service.minutes)}) for service in town().services]
    keys = [town(), town().model_copy(update={"services": tuple(slower)})]
    keys.append(town().model_copy(update={"services": town().services[2:]}))
    usual, retimed, cut = (diagram_key(Topology(network)) for network in keys)
    assert usual == retimed != cut


@pytest.mark.parametrize("keep", [True, False])
def test_a_citys_diagram_is_drawn_in_the_background(keep, home, forgetful, monkeypatch):
    monkeypatch.setattr(store, "AT_ONCE", 0)
    topology = Topology(town())
    offer = store.layout_to_show(topology, keep=keep)
    assert offer.drawing and offer.layout.kind == "magnified" and "being drawn" in offer.notice
    while (offer := store.layout_to_show(topology, keep=keep)).drawing:
        time.sleep(0.1)
    assert offer.layout.kind == "diagram" and not offer.notice and home.exists() == keep


def test_a_network_that_is_too_dense_falls_back_and_says_so(tmp_path):
    services = [service for line in range(12) for service in both_ways(f"Line {line}", "ABC")]
    save_network(build({key: key for key in "ABC"}, services), tmp_path / "dense.json")
    with pytest.warns(tb.DiagramWarning, match="too dense for a diagram: 12 lines.*magnified"):
        plan = tb.diagram(tmp_path / "dense.json")
    assert plan.kind == "magnified" and len(plan.stations) == 3 and len(plan.tracks) == 4

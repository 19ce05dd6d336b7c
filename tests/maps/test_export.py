"""Files that stand alone."""

import json
import re
from xml.etree import ElementTree

import pytest

import tubeulator as tb
from tests.commands import run
from tests.networks import town
from tests.test_map_markup import NAMES
from tubeulator.network.files import save_network
from tubeulator.search.outcomes import beam_geojson, beam_json

ENDS = ("Stanmore", "Morden")
SVG = "{http://www.w3.org/2000/svg}"


def words_in(path):
    root = ElementTree.parse(path).getroot()
    shapes = {"svg", "title", "g", "rect", "polygon", "polyline", "circle", "text", "tspan"}
    assert {element.tag.removeprefix(SVG) for element in root.iter()} <= shapes
    return ["".join(text.itertext()) for text in root.iter(f"{SVG}text")]


def data_in(path):
    return json.loads(re.search(r"mountPlayer\(\{ data: (.*), parentElement", path.read_text())[1])


def test_a_beam_as_svg_has_its_stations_a_legend_and_the_credit(shipped, tmp_path):
    seen = shipped("hybrid").explain(*ENDS, closed=[("Bond Street", "Green Park")])
    seen.save(tmp_path / "beam.svg")
    words = words_in(tmp_path / "beam.svg")
    assert {station.name for station in seen.routes[0].stations} <= set(words)
    assert {"Jubilee", "Northern", "100% of the probability", "Bond Street – Green Park closed"} <= set(words)
    assert "Hybrid, width 20: Stanmore to Morden" in words and "Powered by TfL Open Data" in " ".join(words)


def test_a_diagram_as_svg_names_every_station(london, tmp_path):
    assert run("diagram", "--out", tmp_path / "london.svg", "--dark").returncode == 0
    assert {station.name for station in london.topology.stations} <= set(words_in(tmp_path / "london.svg"))


def test_the_player_holds_both_searches_in_under_a_megabyte(shipped, tmp_path):
    sides = [shipped(model, "london-rail").explain("Reading", "Epping") for model in ("gru", "hybrid")]
    sides[0].save(out := tmp_path / "search.html", sides[1])
    assert out.stat().st_size < 1_000_000 and "Powered by TfL Open Data" in out.read_text()
    assert not re.search("https?:", out.read_text())
    assert [search["frames"] for search in data_in(out)["searches"]] == json.loads(
        json.dumps([s.frames for s in sides])
    )


@pytest.mark.parametrize("name", [*NAMES, "R&D ]]> \u202e"])
def test_names_stay_text(name, tmp_path):
    save_network(town({"A": name}, red=name).model_copy(update={"title": name, "credit": name}), tmp_path / "town.json")
    seen = tb.Router.load("exact", tmp_path / "town.json").explain("A", "Stop J")
    seen.save(tmp_path / "beam.svg")
    assert words_in(tmp_path / "beam.svg").count(name) == 2
    seen.save(tmp_path / "search.html")
    assert name in data_in(tmp_path / "search.html")["scene"]["names"]
    assert re.findall("</?script|<img|<!--", (tmp_path / "search.html").read_text()) == ["<script", "</script"]


@pytest.mark.parametrize("suffix", ["svg", "html"])
def test_a_journey_that_is_cut_off_says_so(shipped, tmp_path, suffix):
    shipped("gru").explain("Brixton", "Bank", avoid=["Stockwell"]).save(out := tmp_path / f"none.{suffix}")
    assert "the journey is cut off" in out.read_text()


def test_what_cannot_be_saved_is_refused_by_name(london, tmp_path):
    seen, out = london.explain(*ENDS), tmp_path / "out"
    for words, arguments, options in [
        (r"must end in \.html, \.svg, \.png or \.pdf", [out / "beam.jpg"], {}),
        ("one journey", [out / "a.html", london.explain("Bank", "Oval")], {}),
        ("no layout called 'tube'", [out / "a.svg"], {"layout": "tube"}),
        ("`rank` must be", [out / "a.svg"], {"rank": 9}),
    ]:
        with pytest.raises(tb.TubeulatorError, match=words):
            seen.save(*arguments, **options)
    assert not out.exists()


def test_the_export_command(shipped, tmp_path):
    flags = ["--model", "gru", "--model", "exact", "--beam", 3, "--suspend", "Victoria"]
    done = run("export", *ENDS, *flags, "--out", tmp_path / "search.html")
    assert done.returncode == 0, done.stderr
    gru, exact = data_in(tmp_path / "search.html")["searches"]
    route = shipped("gru").routes(*ENDS, 3, suspended=["Victoria"])[0]
    assert (gru["name"], exact["name"]) == ("GRU, width 3", "Exact router")
    assert tuple(gru["route"]) == route.itinerary.stations
    assert "two models" in run("export", *ENDS, *flags, "--model", "line", "--out", tmp_path / "a.svg").stderr


def test_json_holds_the_rows_that_are_no_routes(shipped):
    seen = shipped("gru").explain(*ENDS, mask=False).first_attempt
    table, topology = seen.table(), seen.automaton.topology
    rows = json.loads(beam_json(seen.outcomes, topology))
    assert not seen.routes and [row["fault"] for row in rows] == table["lines"].tolist() != []
    features = json.loads(beam_geojson(seen.outcomes, topology))["features"]
    assert [" › ".join(each["properties"]["stations"]) for each in features] == table["stations"].tolist()


def test_a_map_can_still_be_in_true_coordinates(london):
    seen = london.explain("Bank", "Oval")

    def start(**options):
        return next(layer for layer in seen.map(**options).layers if layer.id == "selected").data[0]["path"][0]

    bank = seen.routes[0].stations[0]
    assert start() == [bank.lon, bank.lat] != start(layout="diagram")
    assert start(layout="magnified") != start(layout="geography") == start()

"""Maps as PNG and PDF, and flows as GeoJSON."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import tubeulator as tb
from tests.networks import town
from tubeulator.network.files import save_network


@pytest.fixture
def flows(town_file):
    return tb.Router.load("passengers", town_file).flows(suspended=["Blue"])


def pixels(path):
    return np.array(Image.open(path).convert("RGB"), dtype=int)


@pytest.mark.parametrize("table", ["hops", "pairs", "stations", "lines"])
def test_geojson_has_every_row_and_column_in_its_true_place(flows, table, tmp_path):
    for _ in range(2):  # it may replace its own
        flows.save(tmp_path / "flows.geojson", table=table)
    features = json.loads((tmp_path / "flows.geojson").read_bytes(), parse_constant=pytest.fail)["features"]
    rows = pd.DataFrame([each["properties"] for each in features])
    pd.testing.assert_frame_equal(rows, pd.read_csv(io.BytesIO(flows.csv(table))), check_dtype=False, atol=1e-4)
    places = {station.id: [station.lon, station.lat] for station in town().stations}
    for row, feature in zip(rows.to_dict("records"), features):
        drawn = feature["geometry"]["coordinates"]
        if table == "lines":
            served = {stop for service in town().services if service.line == row["id"] for stop in service.stops}
            assert np.allclose(np.unique(np.reshape(drawn, (-1, 2)), axis=0), sorted(map(places.get, served)))
        else:
            assert np.allclose(drawn, [places[row[end]] for end in ("from", "to", "id") if end in row])


@pytest.mark.parametrize("name", ["flows.tsv", "flows.jpeg", "flows.shp", "flows.csv.gz", "flows.json"])
def test_a_name_that_says_another_format_is_refused(flows, name, tmp_path):
    with pytest.raises(tb.TubeulatorError, match=r"must end in \.svg, .* or \.geojson"):
        flows.save(tmp_path / name)
    assert not (tmp_path / name).exists()


@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_a_picture_replaces_only_one_of_ours(flows, tmp_path, suffix, start):
    for _ in range(2):
        flows.save(out := tmp_path / f"map.{suffix}", crop=True)
    assert out.read_bytes().startswith(start)
    Image.new("RGB", (4, 4)).save(out)
    with pytest.raises(tb.TubeulatorError, match="is not one of our maps"):
        flows.save(out)


def test_names_in_any_script_are_printed_as_letters(tmp_path):
    """A letter that no font has is a box, so two names of one length would then look alike."""
    pictures = []
    for names in (["新宿", "서울", "بل", "चक", "ไท", "అమ", "Ки"], ["渋谷", "부산", "من", "गट", "สม", "పట", "Да"]):
        for name in [*names, '#panic("x") ]$']:
            save_network(town().model_copy(update={"title": name}), tmp_path / "town.json")
            tb.diagram(tmp_path / "town.json").save(tmp_path / "town.png")
            pictures.append(pixels(tmp_path / "town.png")[:80].tobytes())
    assert len(set(pictures)) == 15

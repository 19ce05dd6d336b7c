"""The app's layouts, its Export menu, and serving it read-only."""

import json

import pytest
from streamlit.runtime.context import ContextProxy, StreamlitHeaders

from tests.networks import both_ways, build, town
from tests.test_pages import html, layers, maps, plain, rerun, visit
from tubeulator import TubeulatorError
from tubeulator.network.files import save_user_network
from tubeulator.ui import hosting, uploads
from tubeulator.ui.menu import PAGES

EXACT = {"left": "exact", "right": "exact"}


def test_the_diagram_is_the_default_and_street_tiles_need_true_geography():
    def places(**link):
        return layers(visit(**EXACT, **link))["stations"]

    diagram, magnified, true = (places(layout=kind) for kind in ("diagram", "magnified", "geography"))
    assert places() == diagram != magnified != true
    assert places(tiles="1") == true

    app = visit(**EXACT, layout="geography", tiles="1")
    app = rerun(app.segmented_control(key="layout").set_value("diagram"))
    assert layers(app)["stations"] == diagram and app.query_params.keys() == EXACT.keys()


def test_a_page_says_why_it_has_no_diagram():
    services = [service for line in range(12) for service in both_ways(f"Line {line}", "ABC")]
    save_user_network(build({key: key for key in "ABC"}, services))
    assert "too dense for a diagram" in plain(visit(network="test", **EXACT).caption)


def test_each_side_has_one_export_menu_and_names_its_model():
    app = visit()
    app.session_state["left-export"] = app.session_state["right-export"] = True
    rerun(app)
    labels = [button.proto.label for button in app.get("download_button")]
    assert labels[:11] == labels[11:] and len(set(labels)) == 11
    assert {"The map, as SVG", "The tree, as PDF", "The player, with both sides", "JSON"} < set(labels)
    assert "<b>GRU</b> · <b>#1" in html(app) and "<b>Hybrid</b> · <b>#1" in html(app)


@pytest.mark.parametrize("page", ["Step by step", "Stress test", "Training", "Failures", "Your city"])
def test_every_map_and_chart_can_be_saved(page):
    app = visit(PAGES[page])
    for key in [key for key in app.session_state.keys() if key.endswith("-export")]:  # noqa: SIM118
        app.session_state[key] = True
    labels = [button.proto.label for button in rerun(app).get("download_button")]
    assert [labels.count(kind) for kind in ("SVG", "PNG", "PDF")] == [len(maps(app))] * 3
    assert all(json.loads(chart.proto.config)["modeBarButtons"] == [["toImage"]] for chart in app.get("plotly_chart"))


def test_read_only_offers_no_upload_training_or_test_and_writes_nothing(home, monkeypatch):
    save_user_network(town())
    before = sorted(home.rglob("*"))
    monkeypatch.setenv("TUBEULATOR_READ_ONLY", "1")
    for script in PAGES.values():
        app = visit(script, network="test")
        assert not {"Train", "Test it now", "Import", "Remove"} & {button.label for button in app.button}
        assert not app.get("file_uploader")
    assert "read-only" in plain(visit(PAGES["Your city"]).info)
    for job in (
        lambda: uploads.import_feed("feed.zip", b"", {}),
        lambda: uploads.start_training(home / "networks" / "test.json", "gru", home / "run"),
        lambda: uploads.start_evaluation(home / "networks" / "test.json", home / "model", home / "results"),
    ):
        with pytest.raises(TubeulatorError, match="read-only"):
            job()
    assert sorted(home.rglob("*")) == before


@pytest.mark.parametrize(
    ("address", "said", "read_only"),
    [
        ("localhost", "", False),
        ("127.0.0.1", "", False),
        ("::1", "", False),
        ("0.0.0.0", "", True),
        ("a-name", "", True),
        (None, "", True),
        ("0.0.0.0", "0", False),
        ("localhost", "1", True),
    ],
)
def test_a_server_that_others_can_reach_is_read_only_unless_its_owner_says(monkeypatch, address, said, read_only):
    monkeypatch.setenv("TUBEULATOR_READ_ONLY", said)
    monkeypatch.setattr("streamlit.get_option", {"server.address": address}.get)
    assert hosting.read_only() == read_only


DIRECT = {"Host": "localhost:8501", "Origin": "http://localhost:8501", "User-Agent": "A browser"}


@pytest.mark.parametrize(
    ("headers", "forwarded"),
    [
        ({}, False),
        ({"Host": "127.0.0.1:8501", "Origin": "http://127.0.0.1:8501"}, False),
        ({"Host": "[::1]:8501", "Origin": "http://[::1]:8501"}, False),
        ({"X-Forwarded-For": "192.0.2.7"}, True),
        ({"x-forwarded-for": "127.0.0.1"}, True),
        ({"X-Forwarded-Proto": "https"}, True),
        ({"Forwarded": "for=192.0.2.7"}, True),
        ({"X-Real-IP": "192.0.2.7"}, True),
        ({"Via": "1.1 gateway"}, True),
        ({"Host": "metro.example"}, True),
        ({"Host": "localhost.example"}, True),
        ({"Origin": "https://metro.example"}, True),
        ({"Host": "[broken"}, True),
    ],
)
def test_a_forwarded_request_is_read_only_unless_the_owner_says(monkeypatch, headers, forwarded):
    monkeypatch.setattr("streamlit.get_option", {"server.address": "localhost"}.get)
    monkeypatch.setattr(ContextProxy, "headers", StreamlitHeaders((DIRECT | headers).items()))
    assert hosting.read_only() == forwarded
    monkeypatch.setenv("TUBEULATOR_READ_ONLY", "0")
    assert not hosting.read_only()

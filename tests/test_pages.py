import csv
import gc
import io
import json
import re
import shutil
import weakref

import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

from tests.conftest import DECODERS, ROOT, tiny_config
from tests.networks import automaton_of, town
from tubeulator import Router
from tubeulator.drawing.maps.ribbon import CORE
from tubeulator.models.checkpoints.catalogue import default_folder
from tubeulator.network.files import save_user_network
from tubeulator.search import outcomes as beams
from tubeulator.text.markup import csv_bytes
from tubeulator.training.experiments.declared import OURS, our_experiment
from tubeulator.training.run import train
from tubeulator.ui import cache
from tubeulator.ui.menu import PAGES

VIEWS = ["Options", "Beam tree", "Attention", "What if"]
BY_BOND_STREET = {"from": "Notting Hill Gate", "to": "London Bridge"}
AWKWARD = {"A": "<b>Bold</b>", "B": "*", "C": ":red[x]", "J": "=1+1"}


def visit(script="app.py", **parameters):
    app = AppTest.from_file(str(ROOT / "app.py"), default_timeout=120)
    if script != "app.py":
        app.switch_page(script)
    app.query_params.update(parameters)
    return rerun(app)


def rerun(element):
    app = element.run()
    assert not app.exception, app.exception[0].stack_trace
    return app


def plain(elements):
    return " ".join(re.sub(r"\\(.)", r"\1", element.value) for element in elements).replace("\u2060", "")


def html(app):
    return " ".join(element.proto.body for element in app.get("html"))


def components(app, name):
    return [each.proto for each in app.get("bidi_component") if each.proto.component_name == name]


def maps(app):
    """Each map's scene, with the rows that it shares put in."""
    shared = {key: rows for each in components(app, "map_rows") for key, rows in json.loads(each.bytes).items()}
    scenes = [json.loads(each.bytes) for each in components(app, "map")]
    for layer in (layer for scene in scenes for layer in scene["layers"] if "shared" in layer):
        layer["rows"] = shared[layer["shared"]]
    return scenes


def layers(app, which=0):
    return {layer["name"]: layer["rows"] for layer in maps(app)[which]["layers"]}


def tables(app):
    return [pd.DataFrame(json.loads(each.json)["rows"]) for each in components(app, "table")]


def button(app, label):
    return next(button for button in app.button if button.label == label)


@pytest.mark.parametrize("network", ["london", "london-rail", "toy"])
@pytest.mark.parametrize("script", PAGES.values())
def test_every_page_opens_without_complaint(script, network):
    app = visit(script, network=network)
    assert not app.error and not app.warning
    assert app.get("plotly_chart") or maps(app)


def test_the_explorer_shows_each_models_real_beam(shipped):
    app = visit(**{"from": "camden town", "to": "Brixton", "beam": "7", "right_route": "3", "layout": "geography"})
    for side, (model, selected) in enumerate([("gru", 0), ("hybrid", 2)]):
        routes = shipped(model).routes("Camden Town", "Brixton", 7)
        assert tables(app)[side]["probability"].tolist() == pytest.approx([r.probability for r in routes])
        drawn = layers(app, side)
        points = [point for leg in drawn["selected"] for point in leg["path"]]
        assert {tuple(point) for point in points} == {(s.lon, s.lat) for s in routes[selected].stations}
        assert sorted(row["rank"] for row in drawn["hypotheses"]) == list(range(1, 8))
        assert max(row["width"] for row in drawn["ribbon"]) == pytest.approx(
            CORE + sum(r.probability for r in routes), abs=1e-3
        )
        assert {"Camden Town", "Brixton"} <= {label["text"] for label in drawn["labels"]}


def test_controls_write_the_url():
    app = visit(left_route="2")
    app = rerun(app.selectbox(key="to").select("Epping"))
    app = rerun(button(app, "Swap").click())
    assert (app.selectbox(key="from").value, app.selectbox(key="to").value) == ("Epping", "Ealing Common")
    assert "left_route" not in app.query_params
    restored = visit(**app.query_params)
    pd.testing.assert_frame_equal(tables(restored)[0], tables(app)[0])


def test_the_sentence_says_where_routes_part(london):
    first, second = (
        london.routes("Notting Hill Gate", "London Bridge", via=[via])[0] for via in ("Green Park", "Bank")
    )
    assert beams.agreement(("A", "B"), first, second).startswith("They part at Bond Street: A goes on to Green Park")
    assert "agree: Central › Jubilee" in beams.agreement(("A", "B"), first, first)


def test_closures_are_drawn_obeyed_and_given_as_the_reason():
    journey = {"from": "Euston", "to": "Victoria", "close": ["Euston", "Warren Street"], "order": "minutes"}
    app = visit(**journey)
    assert layers(app)["closed"][0]["tip"] == "Closed\nEuston – Warren Street"
    assert tables(app)[0]["minutes"].is_monotonic_increasing
    options = tables(visit("pages/steps.py", **journey, step="1"))[0].set_index("option")
    assert options.loc["Warren Street", ["masked", "probability"]].tolist() == ["closed", 0]
    assert options["probability"].sum() == pytest.approx(1) and "not adjacent" in options["masked"].tolist()


def test_impossible_journeys_get_a_friendly_message():
    assert "already at Bank" in plain(visit(**{"from": "Bank", "to": "Bank"}).info)
    assert "cut off" in plain(visit(**{"from": "Brixton", "avoid": "Stockwell"}).warning)


@pytest.mark.parametrize(
    ("script", "key"),
    [("app.py", key) for key in ("from", "beam", "network", "close", "via", "order", "left_route", "exact", "lanes")]
    + [
        ("app.py", key)
        for key in ("suspend", "suspend_between", "shut", "delay", "left_beam", "right_mask", "play", "layout")
    ]
    + [("pages/stress.py", "colour"), ("pages/stress.py", "within"), ("pages/length.py", "test")]
    + [("pages/steps.py", key) for key in ("step", "temperature", "view", "side")]
    + [("pages/training.py", "models"), ("pages/length.py", "metric"), ("pages/failures.py", "kind")],
)
def test_a_nonsense_parameter_gets_a_message_and_the_page_goes_on(script, key):
    app = visit(script, **{key: "-999"})
    assert f"“{key}” was ignored" in plain(app.warning)
    assert tables(app)


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("model", DECODERS)
def test_every_decoder_works_in_every_view(model, view):
    app = visit("pages/steps.py", left=model, view=view, step="1", via="Baker Street")
    assert not app.error and not app.warning
    assert len(app.get("plotly_chart")) + len(maps(app)) >= 2


def test_stepping_runs_no_new_search(monkeypatch, london):
    app = visit("pages/steps.py", **BY_BOND_STREET, step="1")
    with monkeypatch.context() as patch:
        patch.setattr(Router, "search", lambda *arguments, **more: pytest.fail("searched again"))
        app = rerun(button(app, "Next fork").click())
    assert "Step 5 of 9: at Bond Street" in html(app)
    options = tables(app)[0].set_index("option")
    assert options.loc["Marble Arch", "masked"] == "already visited"
    by_bank, fastest = (
        london.routes("Notting Hill Gate", "London Bridge", via=via)[0] for via in (["Oxford Circus"], [])
    )
    assert options.loc["Oxford Circus", "extra_minutes"] == pytest.approx(by_bank.minutes - fastest.minutes)
    assert "Step 6 of 9" in html(rerun(app.slider(key="step").set_value(6)))


def test_what_if_continues_from_the_forced_station():
    app = visit("pages/steps.py", **BY_BOND_STREET, view="What if", step="5", force="Baker Street")
    for side in (0, 1):
        assert "forced: Baker Street" in {label["text"] for label in layers(app, side)["labels"]}
        assert any("Baker Street" in leg["tip"] for leg in layers(app, side)["selected"])


def test_stored_pages_never_search(monkeypatch, shipped):
    stored = shipped("gru").manifest.evaluation
    monkeypatch.setattr("tubeulator.search.beam._Search", None)
    assert tables(visit("pages/length.py"))[0]["greedy"][0] == pytest.approx(100 * stored.greedy)
    misses = tables(visit("pages/failures.py"))[0]
    assert len(misses) == round((1 - stored.greedy) * stored.pairs)
    assert misses["minutes_lost"].replace("No route", float("inf")).is_monotonic_decreasing


@pytest.mark.parametrize("name", OURS)
def test_every_claim_has_a_verdict(name):
    verdicts = visit("pages/experiments.py", experiment=name).table[0].value["Verdict"]
    assert len(verdicts) == len(our_experiment(name).claims) and not verdicts.str.contains("Not measured").any()


def test_a_damaged_or_missing_model_leaves_the_other_working(london):
    folder = shutil.copytree(ROOT / "checkpoints/gru", default_folder(london.topology, "mine", resume=False))
    next(folder.glob("weights*")).write_bytes(b"")
    for model, fault in [("mine", "truncated"), ("absent", "no model called")]:
        app = visit(left=model)
        assert fault in plain(app.error) and "tubeulator train" in plain(app.error)
        assert len(tables(app)) == 1


def test_a_run_appears_while_it_trains_and_in_the_pickers_afterwards(tmp_path):
    name, seen = save_user_network(town()).stem, []

    def look(share, text):
        if text.startswith("Epoch 2") and not seen:
            seen.append(tables(visit("pages/training.py", network=name))[0]["Epochs"].tolist())
            seen.append(visit(network=name).selectbox(key="left").options)

    train(automaton_of(town()), tiny_config(), "quick", tmp_path / "mine", report=look)
    always = [
        "Navigator · adds up minutes, on any city",
        "Passengers · fitted to counts",
        "Exact router · always the fastest",
    ]
    assert seen == [["14 of 14", "1 of 2"], ["Navigator", *always[1:]]]  # brief while chosen, beside its slider
    assert visit(network=name).selectbox(key="left").options == [*always, "mine"]
    assert all("published" in option for option in visit().selectbox(key="left").options[-2:])


def test_users_text_stays_text(tmp_path):
    network = town(AWKWARD, red="<i>Red")
    train(automaton_of(network), tiny_config("hybrid"), "quick", tmp_path / "mine")
    journey = {"network": f"test-{network.fingerprint()[:6]}", "from": "=1+1", "to": "<b>Bold</b>"}
    for script in PAGES.values():
        assert not re.search("<b>Bold|<i>Red", html(visit(script, **journey)))
    app = visit(**journey)
    assert "to &lt;b&gt;Bold&lt;/b&gt;" in html(app)
    for view in VIEWS:
        charts = visit("pages/steps.py", **journey, view=view).get("plotly_chart")
        assert "<b>Bold" not in str([json.loads(chart.proto.spec) for chart in charts])


def test_downloads(shipped):
    table = pd.DataFrame({"name": ["=1+1", "@x", "-2", "Bank", "新宿"], "lost": [-1.5] * 5})
    rows = list(csv.reader(io.StringIO(csv_bytes(table).decode("utf-8-sig"))))
    assert rows[1:] == [[name, "-1.5"] for name in ("'=1+1", "'@x", "-2", "Bank", "新宿")]
    routes = shipped("gru").routes("Bank", "Oval", 2)
    assert json.loads(beams.beam_json(routes)) == [route.to_dict() for route in routes]
    longitude, latitude = json.loads(beams.beam_geojson(routes))["features"][1]["geometry"]["coordinates"][0]
    assert (longitude, latitude) == pytest.approx((-0.089, 51.513), abs=2e-3)


def test_the_search_cache_lets_old_beams_go(shipped):
    router = shipped("gru")
    journeys = [router.journey("Bank", station.id) for station in router.topology.stations[20:140]]
    held = [weakref.ref(cache.explain(router, journey, router.search_options(1))) for journey in journeys]
    gc.collect()
    assert [beam() is not None for beam in held] == [False] * 24 + [True] * 96


@pytest.mark.parametrize("network", ["london", "london-rail"])
def test_the_first_page_opens_on_a_held_out_journey_where_the_models_part(network, shipped):
    app = visit(network=network)
    assert shipped("gru", network).split_of(*cache.OPENING_JOURNEYS[network]) == "validation"
    assert "They part at" in html(app) and layers(app, 0)["parting"] and layers(app, 1)["parting"]


def test_beams_whose_first_routes_agree_are_still_compared():
    app = visit(**{"from": "Hornchurch", "to": "Baker Street", "left": "passengers"})
    assert "agree" in html(app) and "The beams part at West Ham" in html(app)
    assert tables(app)[0]["feels"].head(3).is_monotonic_increasing and "generalised minutes" in plain(app.caption)


def test_the_second_route_is_numbered_before_lesser_ones():
    app = visit(**{"from": "Stanmore", "to": "Morden"})
    assert all(layers(app, side)["tags"][0]["text"].startswith("#2") for side in (0, 1))


def test_journey_length_opens_on_a_finding_with_no_point_of_a_few_pairs():
    app = visit("pages/length.py")
    assert " falls from " in html(app)
    hovers = [
        text
        for trace in json.loads(app.get("plotly_chart")[0].proto.spec)["data"]
        for text in trace.get("hovertext", [])
    ]
    assert min(int(count.replace(",", "")) for count in re.findall(r"([\d,]+) journeys", " ".join(hovers))) >= 100

"""Each side's settings, disruptions in links, and choices that must stay put."""

import gc
import json

import numpy as np
import pytest

from tests.conftest import DECODERS
from tests.networks import automaton_of, both_ways, build
from tests.test_pages import VIEWS, button, html, layers, plain, rerun, tables, visit
from tubeulator.drawing.charts.tree_plan import FUTURE
from tubeulator.drawing.layout.plan import GEOGRAPHY, LANE, MAGNIFIED, geographic_layout
from tubeulator.drawing.maps.backdrop import track_rows
from tubeulator.library.explanation import Explanation
from tubeulator.models.checkpoints.catalogue import find_model
from tubeulator.models.checkpoints.networks import stored_table
from tubeulator.routing.journey import Journey
from tubeulator.routing.split import Splits
from tubeulator.search.fates import MEANINGS
from tubeulator.training.evaluation import failures
from tubeulator.training.evaluation.cases import case_disruptions
from tubeulator.ui import cache, links

JOURNEY = {"from": "Stanmore", "to": "Morden"}
DISRUPTED = JOURNEY | {
    "suspend": "victoria",
    "suspend_between": ["Jubilee", "Baker Street", "Green Park"],
    "shut": "Bank",
    "delay": ["Bakerloo", "2"],
    "avoid": "Holborn",
    "close": ["Victoria", "Sloane Square"],
}
AS_ARGUMENTS = {
    "suspended": ["Victoria", ("Jubilee", "Baker Street", "Green Park")],
    "shut": ["Bank"],
    "delayed": {"Bakerloo": 2},
    "avoid": ["Holborn"],
    "closed": [("Victoria", "Sloane Square")],
}


def link(app):
    return {key: value if isinstance(value, list) else [value] for key, value in app.query_params.items()}


def opened(app, panel):
    app.session_state[panel] = True
    return rerun(app)


def chances(app, side):
    return tables(app)[side]["probability"].tolist()


def test_a_link_gives_every_disruption_its_mark_and_its_chip(shipped):
    app = visit(**DISRUPTED, left_told="0")
    for side, (model, told) in enumerate([("gru", False), ("hybrid", True)]):
        routes = shipped(model).routes(*JOURNEY.values(), **AS_ARGUMENTS, told=told)
        assert chances(app, side) == pytest.approx([route.probability for route in routes], rel=1e-3, abs=1e-12)
    assert {"suspended", "shut", "delayed", "avoided", "closed"} <= layers(app).keys()
    assert sum(each.key.startswith("chip ") for each in app.button if each.key) == 6
    app = rerun(app.button(key="chip Bank shut").click())
    assert "shut" not in link(app) and link(app)["suspend"] == ["Victoria"] and "shut" not in layers(app)


def test_disruptions_survive_the_trip_through_a_link(london):
    disruptions = london.reader.disruptions(**AS_ARGUMENTS)
    assert (
        links.read_disruptions(london.reader, links.disruption_parameters(london.topology, disruptions)) == disruptions
    )


def test_a_closed_panel_holds_no_widget():
    assert {widget.key for widget in visit(**DISRUPTED).selectbox} == {"network", "from", "to", "left", "right"}
    assert not visit(**DISRUPTED).number_input and not visit().radio and not visit().multiselect


def test_the_page_says_when_a_model_is_blind_or_far_slower():
    link = {"from": "Ealing Broadway", "to": "Mile End", "left": "transformer", "delay": ["Central", "5"]}
    assert "takes only" not in html(visit(**link, right="exact"))  # the headline has that time already
    app = visit(**link, right="change")
    assert "is not given the disruptions as an input" in plain(app.caption)
    assert "minutes slower than the fastest" in plain(app.warning) and "The fastest route takes only" in html(app)


def test_each_side_has_its_own_settings(shipped):
    app = visit(**JOURNEY, left="hybrid", beam="5", left_beam="2", right_temperature="3")
    assert chances(app, 0) == pytest.approx([r.probability for r in shipped("hybrid").routes(*JOURNEY.values(), 2)])
    warm = shipped("hybrid").routes(*JOURNEY.values(), 5, temperature=3)
    assert chances(app, 1) == pytest.approx([route.probability for route in warm])
    assert "Hybrid (width 2)" in html(app)
    assert opened(visit(left="line"), "left-settings").number_input(key="left_beam").value == 5


def test_with_the_mask_off_jumps_are_drawn_and_marked():
    app = visit(**JOURNEY, left_mask="0")
    assert layers(app)["jumps"] and "GRU fails" in html(app) and "jump" in tables(app)[0]["lines"][0]
    assert "never corrected" in plain(app.caption)
    for view in ("Options", "Beam tree", "What if"):
        assert not visit("pages/steps.py", **JOURNEY, left_mask="0", view=view).error


def test_a_failed_search_is_shown_as_one_and_its_retry_as_a_retry(shipped):
    router = shipped("gru@0")
    origin = next(s.name for s in router.topology.stations if router.explain(s.name, "Morden", 1).retried)
    app = visit(left="gru@0", left_beam="1", to="Morden", **{"from": origin})
    assert "fails (dead end at" in html(app) and "attempt" in layers(app) and "selected" not in layers(app)
    app = rerun(button(app, "Retry, with dead ends masked").click())
    assert "on a retry" in html(app) and "selected" in layers(app)


@pytest.mark.parametrize("model", ["gru", "hybrid"])
def test_every_stored_failure_opens_showing_its_miss(shipped, model):
    router = shipped(model)
    topology, found = router.topology, find_model(model, router.topology)
    pairs, cases = (stored_table(*found, topology, role) for role in ("pairs", "stress"))
    lists = [
        (failures.failure_table(topology, pairs, pairs, kind), 1 if kind == "greedy" else 20)
        for kind in ("greedy", "top1", "slow")
    ]
    for table, width in [*lists, (failures.stress_failures(topology, cases, cases, "three")[:15], 20)]:
        for row in table.to_dict("records"):
            disruptions = case_disruptions(topology, row["case"]) if "case" in row else ()
            journey = Journey(router.find(row["from"]), router.find(row["to"]), disruptions=disruptions)
            first = router.explain_journey(journey, router.search_options(width)).first_attempt.outcomes[0]
            lost = first.route.minutes - row["fastest_minutes"] if first.route else np.nan
            assert lost == pytest.approx(row["minutes_lost"], abs=0.02, nan_ok=True)


def test_temperature_keeps_the_route_and_the_step():
    app = opened(visit("pages/steps.py", **JOURNEY, left_route="3"), "left-settings")
    before = layers(app)["ahead"], layers(app)["behind"]
    app.number_input(key="left_temperature").set_value(2.0)
    app = opened(app, "left-settings")
    assert link(app)["left_temperature"] == ["2"] and (layers(app)["ahead"], layers(app)["behind"]) == before


def test_switching_network_keeps_what_exists_there():
    app = visit(**DISRUPTED, left="transformer", right="gru", via="Waterloo")
    kept = link(rerun(app.selectbox(key="network").select("london-rail")))
    assert (kept["from"], kept["via"], kept["right"], kept["shut"]) == (["Stanmore"], ["Waterloo"], ["gru"], ["Bank"])
    assert "left" not in kept
    app = visit(network="london-rail", to="Abbey Wood", suspend=["DLR", "Victoria"], **{"from": "Bank"})
    app = rerun(app.selectbox(key="network").select("london"))
    assert link(app) == {"network": ["london"], "from": ["Bank"], "suspend": ["Victoria"]} and not app.warning


def test_step_by_step_opens_the_route_that_was_selected_under_any_order():
    journey = {"from": "Ealing Broadway", "to": "Mile End", "left": "transformer", "delay": ["Central", "5"]}
    table = tables(visit(**journey, order="minutes"))[0]
    assert (
        visit("pages/steps.py", **journey, order="minutes").selectbox(key="left_route").value
        == table["rank"].iloc[0]
        > 1
    )


def test_the_tree_gives_true_reasons_and_grows(shipped):
    seen = shipped("line").explain("Ruislip", "Highgate")
    table = seen.hypotheses()
    assert set(table["fate"]) <= MEANINGS.keys()
    assert (table[table["fate"] == "outranked"]["probability"] <= seen.routes[-1].probability).all()
    seen = shipped("gru").explain(*JOURNEY.values(), beam=4)
    grown = [
        sum(str(FUTURE[1]) not in t.line.color for t in seen.tree(step=step).data if t.mode == "lines")
        for step in (1, 14, 40)
    ]
    assert grown[0] == 1 < grown[1] <= grown[2] and "Jubilee › Victoria › Northern" in str(seen.tree().data)


def test_the_line_models_step_names_no_station():
    words = html(visit("pages/steps.py", left="line", right="line", step="2", **JOURNEY))
    assert "next line is" in words and ": at " not in words


@pytest.mark.parametrize("model", DECODERS)
def test_playback_is_the_trace(shipped, model):
    seen = shipped(model).explain(*JOURNEY.values(), beam=6)
    candidates, stations, arrived = seen.candidates(), {-1: [seen.journey.origin]}, {}
    for step, frame in enumerate(json.loads(json.dumps(seen.frames)), 1):
        ranked = candidates[candidates["step"] == step]
        assert (
            frame["total"] == len(ranked) and sum(c["node"] >= 0 for c in frame["candidates"]) == ranked["kept"].sum()
        )
        assert [c["p"] for c in frame["candidates"]] == pytest.approx(
            ranked["probability"][: len(frame["candidates"])].tolist(), rel=0.01
        )
        for each in (each for each in frame["candidates"] if each["node"] >= 0):
            stations[each["node"]] = stations[each["parent"]][: each["shared"]] + each["more"]
            arrived |= {each["rank"]: tuple(stations[each["node"]])} if each.get("rank") else {}
    assert arrived == {rank: route.itinerary.stations for rank, route in enumerate(seen.routes, 1)}


def test_the_stress_map_shows_the_exact_routers_minutes(london):
    app = visit("pages/stress.py", to="Green Park", suspend="Victoria")
    tips = dict(dot["tip"].split("\n") for dot in layers(app)["minutes"])
    usual, now = (
        london.routes("Finsbury Park", "Green Park", suspended=lines)[0].minutes for lines in ([], ["Victoria"])
    )
    assert (tips["Finsbury Park"], tips["Brixton"], tips["Hyde Park Corner"]) == (
        f"{now - usual:+.1f} min",
        "Cut off",
        "+0.0 min",
    )


def test_failures_compares_with_the_exact_router():
    for sides in ({"right": "exact"}, {"left": "exact"}):
        for kind in ("greedy", "disagree", "shut"):
            app = visit("pages/failures.py", kind=kind, **sides)
            assert not app.error and (tables(app)[0]["other_model_lost"] == 0).all()


@pytest.mark.parametrize("script", ["pages/length.py", "pages/training.py", "pages/stress.py", "pages/experiments.py"])
def test_no_accuracy_axis_passes_100_per_cent(script):
    layouts = [json.loads(chart.proto.spec)["layout"] for chart in visit(script).get("plotly_chart")]
    ranges = [
        a["range"]
        for each in layouts
        for a in (each["xaxis"], each["yaxis"])
        if "%" in a.get("tickformat", "") and "range" in a
    ]
    assert ranges and all(low >= 0 and high == 1 for low, high in ranges)


def test_magnifying_enlarges_the_centre(london):
    true, magnified = (geographic_layout(london.topology, kind).world for kind in (GEOGRAPHY, MAGNIFIED))

    def gap(world, a, b):
        return np.linalg.norm(world[london.find(a)] - world[london.find(b)])

    shares = [gap(world, "Bond Street", "Waterloo") / gap(world, "Stanmore", "Morden") for world in (true, magnified)]
    assert shares[1] > 2.5 * shares[0]
    assert (
        layers(visit(tiles="1"))["stations"]
        == layers(visit(layout="geography"))["stations"]
        != layers(visit())["stations"]
    )


def test_lines_that_share_track_get_their_own_lanes_and_white_shows():
    network = build(
        {key: key for key in "ABC"}, [*both_ways("X", "ABC"), *both_ways("Y", "CBA"), *both_ways("Z", "AB")]
    )
    white = network.model_copy(
        update={"lines": [line.model_copy(update={"colour": "#FFFFFF"}) for line in network.lines]}
    )
    layout = geographic_layout(automaton_of(white).topology, GEOGRAPHY)
    assert sorted(layout.offset(line, 0, 1) / LANE for line in range(3)) == [-1, 0, 1]
    assert all(max(row["colour"][:3]) < 200 for row in track_rows(layout, False, 1))


@pytest.mark.parametrize(
    ("part", "words"), [("train", "A training"), ("validation", "Not a training"), ("test", "Not a training")]
)
def test_explore_says_whether_a_journey_was_trained_on(shipped, part, words):
    router = shipped("gru")
    ends = [router.topology.stations[end].id for end in getattr(Splits(router.automaton), f"_{part}")[5]]
    link = dict(zip(("from", "to"), ends))
    assert router.split_of(*ends) == part and f"{words} journey" in plain(visit(**link).markdown)
    assert "training journey" not in plain(visit(**link, left="navigator", right="exact").markdown)


def test_labels_that_may_be_left_out_are_drawn_where_there_is_room():
    hot_spots = [row["text"] for row in layers(visit("pages/failures.py", left="gru-published"))["labels"]]
    assert len(hot_spots) >= 3 and all(" · " in text for text in hot_spots)
    worst = [row["text"] for row in layers(visit("pages/stress.py", to="Bank", suspend="Central"))["labels"]]
    assert any(text.startswith("White City +") for text in worst)


@pytest.mark.parametrize(
    ("script", "link"),
    [
        ("app.py", {}),
        ("app.py", {"play": "1", "left": "navigator"}),
        *(("pages/steps.py", {"view": view}) for view in VIEWS),
    ],
)
def test_a_session_lets_go_of_the_beams_that_it_has_left(script, link):
    gc.freeze()  # what earlier tests left need not be searched
    app, held = visit(script, **link), []
    for destination, shut in (("Epping", "Bank"), ("Oval", "Angel"), ("Brixton", "Holborn")):
        app.query_params.update({"to": destination, "shut": shut})
        rerun(app)
        cache._searches.cache_clear()
        cache._large_searches.cache_clear()
        gc.collect()
        held.append(sum(type(each) is Explanation for each in gc.get_objects()))
    assert held[2] <= held[0]


def test_a_place_on_the_stress_page_says_which_of_its_stations_was_taken():
    assert "Heathrow is several" in plain(visit("pages/stress.py", to="Heathrow", suspend="Victoria").info)


def test_a_delay_beyond_the_limit_is_explained_and_never_replaced_by_another():
    app = visit()
    app.session_state["limits"] = True
    rerun(app).selectbox(key="line").set_value("Central")
    app.session_state["limits"] = True
    rerun(app).number_input(key="factor").set_value(10)
    button(app, "Delay").click()
    app.session_state["limits"] = True
    assert "1 to 5" in plain(rerun(app).error) and "delay" not in app.query_params

"""Each side's strategy and parts, from the link and from its settings."""

import pytest

from tests.test_pages import VIEWS, html, plain, rerun, tables, visit

JOURNEY = {"from": "Harrow-on-the-Hill", "to": "Holland Park", "left": "hybrid", "right": "hybrid"}
ENDS = JOURNEY["from"], JOURNEY["to"]


@pytest.mark.parametrize(
    ("link", "parts", "how", "named"),
    [
        (
            {"strategy": "sample", "top_p": "0.9", "seed": "3"},
            [],
            {"strategy": "sample", "top_p": 0.9, "seed": 3},
            "5 draws",
        ),
        ({"top_p": "0.6"}, [], {"top_p": 0.6}, "top-p 0.6"),
        ({"strategy": "diverse"}, [], {"strategy": "diverse"}, "diverse"),
        ({"length_penalty": "2"}, [], {"length_penalty": 2}, "length penalty 2"),
        ({"without": ["memory", "head 2"]}, ["memory", "head 2"], {}, "without head 2, memory"),
    ],
)
def test_a_side_shows_the_librarys_search(shipped, link, parts, how, named):
    app = visit(**JOURNEY, beam="5", **{f"left_{key}": value for key, value in link.items()})
    wanted = shipped("hybrid").without(*parts).routes(*ENDS, 5, **how)
    assert tables(app)[0]["minutes"].tolist() == [route.minutes for route in wanted]
    assert named in html(app) and "ignored" not in plain(app.warning)


def test_the_settings_write_the_link():
    app = visit(**JOURNEY, left_length_penalty="1")
    for kind, key, value in (
        ("segmented_control", "left_strategy", "sample"),
        ("multiselect", "left_without", ["memory"]),
    ):
        app.session_state["left-settings"] = True
        app = rerun(app)
        app.session_state["left-settings"] = True
        app = rerun(getattr(app, kind)(key=key).set_value(value))
    assert {"left_strategy", "left_without"} <= set(app.query_params) and "left_length_penalty" not in app.query_params


def test_a_part_that_the_model_lacks_is_ignored_with_a_message():
    app = visit(left="gru", left_without="attention")
    assert "has no part called" in plain(app.warning) and len(tables(app)) == 2


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("link", [{"left_without": "attention"}, {"left_told": "0", "delay": ["Jubilee", "3"]}])
def test_step_by_step_shows_one_model_run_in_two_ways(view, link):
    app = visit("pages/steps.py", **JOURNEY, **link, view=view)
    assert not app.error
    if view == "Options":
        assert len(tables(app)) == 2 and ("(without attention)" in html(app) or "(sees only the mask)" in html(app))


def test_step_by_step_shows_a_limit_on_rounds_and_what_a_lifted_mask_means():
    assert visit("pages/steps.py", left="navigator", left_rounds="3").slider(key="left_rounds").value == 3
    jumping = {"from": "Wimbledon", "to": "Camden Town", "left_mask": "0", "step": "2"}
    assert "mask removes impossible moves, and the chances" not in plain(visit("pages/steps.py", **jumping).caption)
    assert "jumped from Wimbledon" in plain(visit("pages/steps.py", **jumping, view="What if").info)


def test_switching_network_says_which_model_it_lacks():
    app = rerun(visit(left="transformer").selectbox(key="network").set_value("london-rail"))
    assert "has no Transformer" in plain(app.info)


@pytest.mark.parametrize(
    ("script", "link"),
    [("pages/steps.py", {"view": view}) for view in VIEWS] + [("app.py", {"play": "1", "left_strategy": "sample"})],
)
def test_the_passengers_model_is_a_side_like_any_other(script, link):
    app = visit(script, **JOURNEY | {"left": "passengers"}, **link, shut="Baker Street", delay=["Central", "2"])
    assert not app.error and "ignored" not in plain(app.warning)


def test_step_by_step_says_why_the_other_model_does_not_follow_a_jump():
    link = {"from": "Wimbledon", "to": "Camden Town", "left_mask": "0", "right": "gru-unmasked"}
    assert "the other model is not shown following it" in plain(visit("pages/steps.py", **link).caption)

"""Training in the app, and how the pages show a model that learned from a reward, a cost or a user's own loop."""

import json
import os
from unittest import mock
from urllib.parse import parse_qs

import pytest

import tubeulator as tb
from tests.conftest import TINY
from tests.networks import brute_price, town
from tests.test_pages import button, html, layers, plain, rerun, tables, visit
from tests.test_reward import ladder
from tubeulator import worker
from tubeulator.jobs import Job
from tubeulator.network.drafts import Draft
from tubeulator.network.files import save_user_network
from tubeulator.network.proposed import NewLine
from tubeulator.search.outcomes import Outcome, headline
from tubeulator.training.evaluation.tables import history_table
from tubeulator.ui import uploads
from tubeulator.ui.menu import PAGES

BRIEF = {"epochs": 2, "epoch_routes": 64, "stress_pairs": 1, "test_pairs": 20, "batch": 32}
JOURNEY = {"from": "Stop A", "to": "Stop J"}


@pytest.fixture
def training_page():
    network = save_user_network(town()).stem
    return lambda **link: visit(PAGES["Training"], network=network, **link)


@pytest.fixture
def stops(monkeypatch):
    """Trainings run at once, in this process, with a tiny model. Each presses Stop at the next of these routes seen."""
    stops, start, record = [], Job.start, Job.record

    def at_once(job, task, **arguments):
        if task != "train":  # a page may ask for its diagram
            return start(job, task, **arguments)
        with monkeypatch.context() as patched:
            patched.setattr("psutil.Popen", lambda *_, **__: mock.Mock(pid=os.getpid()))
            start(job, task, **arguments)
        return worker.run(job, task, job.request["arguments"] | ({} if "init" in arguments else TINY) | BRIEF)

    def record_and_stop(job, points):
        record(job, points)
        if stops and points and points[-1]["routes"] == stops[0]:
            stops.pop(0)
            job.ask_to_stop()

    monkeypatch.setattr(Job, "start", at_once)
    monkeypatch.setattr(Job, "record", record_and_stop)
    return stops


def side_by_side(app):
    (link,) = (each.proto for each in app.get("page_link") if "side by side" in each.proto.label)
    return {key: values[0] for key, values in parse_qs(link.query_string).items()}


def first_chart(app):
    return {trace["name"]: trace for trace in json.loads(app.get("plotly_chart")[0].proto.spec)["data"]}


def test_what_the_form_shows_is_what_is_trained_and_its_beam_is_the_models_own(training_page, stops, monkeypatch):
    app = training_page(**JOURNEY)
    assert not app.number_input and "Train" not in [each.label for each in app.button]
    app = rerun(button(app, "Train a model").click())
    app = rerun(rerun(app.number_input(key="entropy").set_value(0)).number_input(key="change").set_value(7))
    app = rerun(rerun(app.multiselect(key="lines").select("Ring")).number_input(key="factor-Ring").set_value(2))
    app = rerun(button(rerun(app.selectbox(key="model").select("hybrid")), "Train").click())

    model = tb.Router.load("hybrid-reward-quick", town())
    assert (model.cost, model.manifest.config.entropy) == (tb.Cost(7, {"Ring": 2}), 0)
    with monkeypatch.context() as patched:
        patched.setattr(Job, "is_running", True)  # as its worker still is, for a moment
        app = visit(PAGES["Training"], **app.query_params)  # as after a reload, or a restart
    assert "is ready" in plain(app.success) and "cheapest" in plain(app.success) and not app.warning
    routes = model.routes("Stop A", "Stop J", 5)
    assert tables(app)[0]["probability"].tolist() == pytest.approx([route.probability for route in routes], abs=1e-4)
    assert len(layers(app)["hypotheses"]) == len(routes)
    assert {"Within a minute of the cheapest", "First route's probability"} == first_chart(app).keys()
    untrained = rerun(app.select_slider(key="seen").set_value(0))
    assert "before training" in html(untrained)
    assert side_by_side(untrained) == {"network": "test", **JOURNEY, "left": "navigator", "right": model.name}

    app = rerun(training_page(train="1", model="hybrid").selectbox(key="start").select(model.name))
    assert app.number_input(key="factor-Ring").value == 2
    rerun(button(rerun(app.segmented_control(key="objective").set_value("imitation")), "Train").click())
    copy = tb.Router.load("hybrid-reward-quick-taught", town())
    assert (copy.cost, copy.manifest.config.objective, copy.manifest.init.name) == (None, "imitation", model.name)


def test_a_stopped_run_can_be_compared_resumed_or_deleted(training_page, stops, home, monkeypatch):
    proposal = Draft(edits=(NewLine(name="Link", stops=("Stop A", "Stop J")),)).link()
    stops += [32, 32]  # within the first epoch
    for _ in range(2):
        app = rerun(button(training_page(train="1", proposal=proposal, **JOURNEY), "Train").click())
    assert plain(app.info).count("was stopped. Its model after 32 routes is kept") == 2 and not app.error
    with monkeypatch.context() as patched:
        patched.setenv("TUBEULATOR_READ_ONLY", "1")
        labels = {each.label for each in training_page(train="1", proposal=proposal).button}
        assert not labels & {"Train", "Resume", "Delete"}
        for act in (uploads.stop_training, uploads.delete_training):
            with pytest.raises(tb.TubeulatorError, match="read-only"):
                act(home / "run")

    app = rerun(button(rerun(app.button(key="delete-gru-reward-quick-2").click()), "Delete it").click())
    assert not list(home.glob("runs/*/*-2")) and len(Job.every()) == 1 and not app.warning
    link, watched = side_by_side(app), tables(rerun(button(app, "Show its curve").click()))[0]
    explored = visit(**link, beam="5")
    assert link["right"] == "gru-reward-quick@32" and not explored.error
    assert tables(explored)[1]["probability"].tolist() == pytest.approx(watched["probability"].tolist(), abs=0.01)

    app = rerun(button(app, "Resume").click())
    assert "gru-reward-quick is ready" in plain(app.success) and first_chart(app)["Made quicker"]
    (job,) = Job.every()
    assert [point["routes"] for point in job.points] == [0, 32, 64, 128]


@pytest.mark.parametrize(
    ("link", "words"),
    [
        ({"entropy": "-1"}, "entropy"),
        ({"change": "1e6"}, "from 0 to 1000"),
        ({"factor": ["Red", "0"]}, "The factor for Red"),
        ({"from": "Stop A", "to": "Stop Z"}, "cut off"),
    ],
)
def test_what_cannot_be_trained_is_explained_before_it_starts(training_page, link, words):
    app = training_page(train="1", **link)
    assert words in plain([*app.error, *app.warning]) and button(app, "Train").disabled


def test_nonsense_in_the_forms_link_is_ignored_with_a_message(training_page):
    keys = ("model", "start", "objective", "entropy", "change", "factor", "run")
    app = training_page(train="1", **dict.fromkeys(keys, "nan"))
    assert all(f"“{key}” was ignored" in plain(app.warning) for key in keys) and not button(app, "Train").disabled
    assert training_page(train="1", model="line").segmented_control(key="objective").value == "imitation"


def test_a_model_is_judged_by_the_cost_that_it_was_taught():
    network, journey = save_user_network(ladder()).stem, {"from": "Stop A", "to": "Stop H"}
    learns = TINY | BRIEF | {"width": 32, "batch": 256, "epochs": 1, "epoch_routes": 6000, "curve_points": 0}
    model = tb.train("gru", ladder(), cost=tb.Cost(change=10), learning_rate=0.02, **learns)
    far = {"delay": ["Slow", "2"]}  # so that staying on the slow line loses over five minutes
    app = visit(network=network, left="exact", right=model.name, **journey, **far)
    own = tables(app)[1]
    assert own["changes"][0] == 0 and own["minutes_lost"][0] > 5 and not app.warning
    assert own["cost"].tolist() == pytest.approx((own["minutes"] + 10 * own["changes"]).tolist())
    assert f"the two routes cost {own['cost'][1]:.1f} and {own['cost'][0]:.1f}" in html(app)
    assert "10 extra minutes for each change" in plain(app.caption)
    app = visit(network=network, left="exact", right=model.name, **journey, delay=["Slow", "5"])
    assert "more than the cheapest" in plain(app.warning) and "slower" not in plain(app.warning)

    steps = visit(PAGES["Step by step"], network=network, left=model.name, **journey)
    assert f"costs {brute_price(ladder(), tuple('ABCDEFGH'))[0]:.1f}" in steps.selectbox(key="left_route").options[0]
    assert "10 extra minutes" in plain(steps.caption)
    titles = [each.value for each in visit(PAGES["Training"], network=network, models=model.name).subheader]
    assert titles[0] == "Within a minute of the cheapest" and not {"Greedy accuracy", "Loss"} & set(titles)

    slow = Outcome.of(model.routes(*journey.values())[0])
    assert "fastest" in headline(("A", "B"), slow, slow, 1, (False, True))
    assert "fastest" not in headline(("A", "B"), slow, slow, 1, (True, True))


def test_every_page_opens_a_model_from_a_loop_of_ones_own(training_page):
    net = tb.train("gru", town(), **TINY | BRIEF).trainable()
    net.save("untouched")
    net.log_probability(net.sample(net.pairs("train").head(1), draws=2))
    net.save("mine", cost=lambda routes: routes.minutes)
    for script in PAGES.values():
        app = visit(script, network="test", left="mine", right="untouched", models=["mine", "untouched"], **JOURNEY)
        assert not app.error and "ignored" not in plain(app.warning)
    for x in ("routes", "epoch"):
        app = training_page(models="untouched", x=x)
        assert "loop of your own" in plain(app.caption) and "Learning rate" not in plain(app.subheader)
        assert tables(app)[0]["Learned from"].tolist() == ["your own loop"]


def test_regret_is_kept_apart_from_the_loss_in_nats_and_does_not_leap_at_the_end_of_an_epoch(shipped):
    history = history_table({name: shipped(name).manifest for name in ("gru", "gru-reward")}).set_index("model")
    assert history.loc["gru", "regret"].isna().all() and history.loc["gru-reward", "train_loss"].isna().all()
    regret = history.loc["gru-reward", "regret"].dropna()
    assert regret.iloc[0] > 10 and regret.iloc[-1] < 1 and regret.diff().max() < 1

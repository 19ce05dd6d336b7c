"""Taking things out of a drawing, and keeping it through other changes."""

import json
import random

import pytest

import tubeulator as tb
from tests.networks import town
from tests.proposals.test_page import CROSSRAIL, PAGE, draft_of, with_stops
from tests.test_pages import button, plain, rerun, visit
from tubeulator.errors import TubeulatorError
from tubeulator.network.drafts import Draft
from tubeulator.network.files import proposal_text, save_user_network
from tubeulator.network.proposed import Extension, Frequency, NewLine, NewStation, NewStop

ORBITAL = NewLine(name="New line", stops=("Brixton", "Bank", "Angel"))
DEPENDENT = (
    NewStop(line="New line", station="Oval", between=("Bank", "Brixton")),
    Extension(line="New line", stops=("Angel", "Archway")),
    Frequency(line="New line", factor=2),
)
OTHER = NewLine(name="New line 2", stops=("Angel", "Brixton", "Bank"))


def link(*edits):
    return Draft(edits=edits).link()


def stop_row(app):
    return [each.key.partition("-")[2] for each in app.button if (each.key or "").startswith(("stop-", "again-"))]


def test_an_added_stop_is_in_its_lines_row_and_outlasts_its_neighbour():
    app = visit(PAGE, proposal=link(ORBITAL, DEPENDENT[0]))
    assert stop_row(app) == ["Brixton", "Oval", "Bank", "Angel"]
    app = rerun(app.button(key="stop-Bank").click())
    assert stop_row(app) == ["Brixton", "Oval", "Angel"] and not app.error and not app.info


def test_what_depends_on_a_stop_goes_with_it_and_can_be_brought_back():
    app = visit(PAGE, proposal=link(ORBITAL, *DEPENDENT), drawing=1)
    app = rerun(app.button(key="stop-Angel").click())
    assert "New line, extended from Angel" in plain(app.info) and not app.error
    assert [edit.kind for edit in draft_of(app).edits] == ["line", "frequency"]
    assert draft_of(rerun(button(app, "Bring it back").click())).edits == (ORBITAL, *DEPENDENT)


def test_a_removed_lines_edits_do_not_pass_to_one_with_a_like_name(london):
    before = Draft(edits=(OTHER, ORBITAL, *DEPENDENT))
    after, lost = before.without(ORBITAL).without_orphans(before, london.topology.network)
    assert (after.edits, lost) == ((OTHER,), list(DEPENDENT))


@pytest.mark.parametrize("seed", range(8))
def test_any_stop_or_edit_can_be_removed_and_the_rest_still_builds(seed):
    parent, choices = town(), random.Random(seed)
    first = parent.stations[0]
    draft = Draft(edits=(NewStation(name="Quay", lat=first.lat + 0.002, lon=first.lon),))
    names = ["Quay", *(station.name for station in parent.stations)]
    for number in range(60):
        line = choices.choice([each.name for each in (draft.on(parent) or parent).lines][-3:])
        a, b, c = choices.sample(names, 3)
        edit = choices.choice(
            [
                NewLine(name=f"Line {number}", stops=(a, b, c)),
                Extension(line=line, stops=(a, b)),
                Frequency(line=line, factor=1.1),
                *(NewStop(line=line, station=a, between=each.stops[:2]) for each in draft.drawn),
            ]
        )
        try:
            draft.adding(edit).on(parent)
        except TubeulatorError:
            continue
        draft = draft.adding(edit)
    assert len(draft.drawn) > 1
    while built := [line for line in draft.drawn if len(line.stops) > 1]:
        line = choices.choice(built)
        position = choices.randrange(1, len(draft.calls(line)))
        changed = draft.without(line) if choices.random() < 0.3 else draft.without_stop(line, position)
        draft, _ = changed.without_orphans(draft, parent)
        if network := draft.on(parent):
            assert draft.names_only_what_is_in(parent) and set(network.edits) <= set(changed.edits)


def test_a_drawing_goes_to_a_network_that_it_fits_and_can_be_brought_back_from_another():
    elsewhere = save_user_network(town()).stem
    app = rerun(visit(PAGE, proposal=link(ORBITAL)).selectbox(key="network").select("london-rail"))
    assert stop_row(app) == list(ORBITAL.stops) and not app.warning and not app.info
    app = rerun(app.selectbox(key="network").select(elsewhere))
    assert "is not applied here" in plain(app.info) and not stop_row(app)
    app = rerun(button(app, "Undo").click())
    assert stop_row(app) == list(ORBITAL.stops) and app.selectbox(key="network").value == "london-rail"


def test_an_edited_scheme_is_replaced_only_with_a_notice():
    app = rerun(visit(PAGE, proposal=CROSSRAIL).pills(key="scheme").set_value(None))
    assert app.pills(key="scheme").value == "crossrail-2"
    app = with_stops(app, "Epping")
    assert app.pills(key="scheme").value is None
    app = rerun(app.pills(key="scheme").set_value("crossrail-2"))
    assert "replaced your drawing" in plain(app.info)
    assert stop_row(rerun(button(app, "Bring it back").click()))[-1] == "Epping"


def test_a_faulty_file_leaves_the_drawing_and_its_refusal_stays(monkeypatch):
    monkeypatch.setenv("TUBEULATOR_READ_ONLY", "1")
    faulty = json.loads(proposal_text(tb.Proposal("london").line("Short", ["Oval", "Bank"])))
    faulty["edits"][0]["stops"][1] = "Atlantis"
    app = visit(PAGE, proposal=link(ORBITAL))
    app.session_state["build-open"] = True
    app = rerun(app)
    app.session_state["build-open"] = True
    app = rerun(rerun(app.text_area[0].set_value(json.dumps(faulty))))
    assert "Atlantis" in plain(app.error) and stop_row(app) == list(ORBITAL.stops)
    assert not with_stops(app, "Euston").error


def test_an_extensions_side_follows_a_new_name_and_is_forgotten_when_its_station_goes(london):
    quay = NewStation(name="Quay", lat=51.5, lon=-0.09)
    line = NewLine(name="Short", stops=("Quay", "Bank", "Angel"))
    draft = Draft(edits=(quay, line, Extension(line="Short", stops=("Bank", "Oval"), after="Quay")))
    assert draft.changing(quay, name="Wharf").edits[2].after == "Wharf"
    after, lost = draft.without_stop(line, 0).without_orphans(draft, london.topology.network)
    assert after.edits[-1] == Extension(line="Short", stops=("Bank", "Oval")) and not lost

"""What a user saved with the fourth release: a proposal, its link and a model taught it. Never regenerate these."""

import json
import shutil

import pytest

import tubeulator as tb
from tests.conftest import ROOT
from tubeulator.models.checkpoints.catalogue import checkpoints_for
from tubeulator.models.decoders.disruptions import tracks_of
from tubeulator.network.drafts import Draft
from tubeulator.network.files import earlier_fingerprints, load_network

FIXTURES = ROOT / "tests" / "fixtures" / "v4"
SAVED = json.loads((FIXTURES / "home-results.json").read_text())


@pytest.fixture
def branch(home):
    return tb.Proposal(shutil.copytree(FIXTURES / "home", home) / "branch.json")


def test_a_file_and_its_link_open_under_the_present_rules(branch):
    assert Draft.from_link(SAVED["link"]).on(branch.parent).services == branch.services
    assert tb.Router.load("exact", branch).routes("Annex", "H")[0].to_dict()["legs"][0]["line"] == "Walk"


def test_its_taught_model_is_found_and_each_track_keeps_its_weights(branch):
    with pytest.warns(tb.TimetableWarning, match="other times or services"):
        router = tb.Router.load("gru-taught", branch)
    topology, rows = router.topology, router.policy.decoder.disruption_embedding.track.weight[:, 0].tolist()
    names = [
        f"{topology.line_names[n]} {topology.stations[a].id} {topology.stations[b].id}"
        for n, a, b in tracks_of(topology)
    ]
    assert dict(zip(names, rows)) == pytest.approx(SAVED["first_of_each_track_row"] | {"Walk H new-2": 0}, abs=1e-5)
    assert router.routes("A", "Quay") and checkpoints_for(topology)["gru-taught"].finished


def test_a_proposal_on_an_earlier_timetable_moves_to_the_present_one_and_says_so(tmp_path):
    tb.Proposal.named("dlr-thamesmead").save(file := tmp_path / "dlr.json")
    present, fields = load_network("london-rail"), json.loads(file.read_text())
    assert not load_network(file).is_retimed and not tb.Proposal.named("dlr-thamesmead").is_retimed
    for earlier in earlier_fingerprints(present.fingerprint()):
        file.write_text(json.dumps(fields | {"format_version": 1, "parent_fingerprint": earlier}))
        assert (opened := load_network(file)).parent == present and "earlier timetable" in opened.edit_notes[0]

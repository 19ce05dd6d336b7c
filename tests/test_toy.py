"""The toy network: it can be worked by hand, and it is not taken for London or for a user's own."""

from itertools import permutations

import pytest

import tubeulator as tb
from tests.conftest import ROOT
from tests.maps.test_diagram import check_geometry
from tests.test_pages import visit
from tubeulator.network.files import load_network, save_network, save_user_network


def initials(routes):
    return ["".join(station["id"] for station in route.to_dict()["stations"]) for route in routes]


@pytest.mark.parametrize("model", ["gru", "hybrid"])
def test_the_beam_finds_the_fastest_route_that_greedy_misses(shipped, model):
    router = shipped(model, "toy")
    assert router.folder == ROOT / "checkpoints/toy" / model
    assert initials(router.routes("Abbey", "Harbour", beam=1)) == ["ABCH"]
    assert initials(router.routes("Abbey", "Harbour", beam=2)) == ["AEGH", "ABCH"]
    assert [route.minutes for route in router.routes("Abbey", "Harbour", beam=3)] == [8, 9, 10]
    assert router.options(["Abbey", "Elm", "Forest"], "Harbour").empty
    assert router.route_many(list(permutations("ABCDEFGH", 2)), beam=2)["minutes"].notna().all()


def test_its_diagram_is_ready_made(home):
    check_geometry(tb.diagram("toy"), load_network("toy"))
    assert not home.exists()


def test_londons_schemes_are_not_offered_on_it():
    assert "scheme" not in visit("pages/build.py", network="toy").session_state


def test_a_users_network_of_the_same_name_still_opens(home, town_file):
    own = load_network(town_file).model_copy(update={"name": "toy"})
    assert save_user_network(own).name == "toy-2.json" and load_network("toy").title == "Toy Town"
    save_network(own, home / "networks/toy.json")  # as an earlier release did
    assert load_network("toy") == own
    assert not visit(network="toy").error
    with pytest.raises(tb.CheckpointError, match="--network FILE"):
        tb.Router.load("gru", "toy")

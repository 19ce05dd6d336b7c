import gc
import os
from functools import cache
from pathlib import Path
from unittest import mock

import pytest
import torch
from cachetools import LRUCache, cached
from streamlit.testing.v1 import local_script_runner

from tests.networks import automaton_of, town
from tubeulator import Router
from tubeulator.drawing.layout import store
from tubeulator.drawing.layout.files import diagram_key
from tubeulator.network.files import content_digest, save_network
from tubeulator.network.gtfs import import_gtfs
from tubeulator.routing.bulk import all_references
from tubeulator.training.profiles import make_config
from tubeulator.training.run import train

ROOT = Path(__file__).parent.parent
DECODERS = ("gru", "hybrid", "transformer", "change", "line")
LEG_DECODERS = ("change", "line")
MANY_PAIRS = 2000
TINY = {"width": 16, "encoder_heads": 2, "encoder_layers": 1, "batch": 32, "device": "cpu"}

torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("TUBEULATOR_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(autouse=True, scope="session")
def no_packaged_components():
    """Ours are inline, and every new `AppTest` would read all installed packages' metadata in search of others."""
    with mock.patch("streamlit.components.v2.manifest_scanner.scan_component_manifests", list):
        yield


@pytest.fixture(autouse=True, scope="session")
def pages_awaited_quietly():
    """`AppTest` looks a thousand times a second, and interrupts the page each time."""
    look = local_script_runner.require_widgets_deltas

    def wait(runner, timeout):
        runner._script_thread.join(timeout)
        look(runner, timeout)

    with mock.patch.object(local_script_runner, "require_widgets_deltas", wait):
        yield


@pytest.fixture(autouse=True, scope="session")
def diagrams_drawn_once():
    """Every test has a new user folder, so each would draw its town afresh."""
    with mock.patch.object(store, "drawn_or_refused", cached({}, diagram_key)(store.drawn_or_refused)):
        yield


@pytest.fixture(autouse=True, scope="session")
def imports_never_collected():
    """Each full collection, and pytest's own at the end, would walk all of torch, pandas and Streamlit."""
    gc.freeze()
    yield
    gc.freeze()


@pytest.fixture(autouse=True, scope="session")
def references_found_once():
    """Every router has its own automaton, so each would find the routes of London's splits afresh."""

    def question(automaton, pairs):
        network = content_digest(automaton.topology.network)
        return network, automaton.conditions.disruptions, repr(automaton.cost), pairs.tobytes()

    def find(automaton, pairs):
        return (once if len(pairs) > MANY_PAIRS else all_references)(automaton, pairs)

    once = cached(LRUCache(12), question)(all_references)
    with mock.patch("tubeulator.routing.split.all_references", find):
        yield


@pytest.fixture(scope="session")
def london():
    return Router.load("exact")


@pytest.fixture(scope="session")
def shipped():
    routers = {}

    def load(model, network="london"):
        if (model, network) not in routers:
            routers[model, network] = Router.load(model, network)
        return routers[model, network]

    return load


@pytest.fixture(scope="session")
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the source data is not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def shared_city(shared_data):
    return cache(lambda name: import_gtfs(shared_data / f"gtfs/{name}.zip")[0])


@pytest.fixture
def town_file(tmp_path):
    save_network(town(), tmp_path / "town.json")
    return tmp_path / "town.json"


@pytest.fixture
def town_run(tmp_path):
    folder = tmp_path / "run"
    train(automaton_of(town()), tiny_config(), "quick", folder)
    return folder


def tiny_config(decoder="gru", **settings):
    short = {"attention_heads": 2, "epochs": 2, "epoch_routes": 200, "stress_pairs": 5}
    return make_config(decoder, "quick", TINY | short | settings)


def needs(available, what):
    """Skips a test for want of a tool, except in CI, where it must run."""
    return pytest.mark.skipif(not available and not os.environ.get("CI"), reason=f"{what} is not installed")

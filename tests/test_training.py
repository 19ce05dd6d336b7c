import json
import shutil
from itertools import count
from pathlib import Path

import numpy as np
import pytest
import torch
from filelock import FileLock
from scipy.stats import binomtest

from tests.conftest import DECODERS, ROOT, tiny_config
from tests.networks import automaton_of, of_size, town
from tubeulator import CheckpointError, ConfigError, Router
from tubeulator.models.checkpoints import manifest as files
from tubeulator.models.checkpoints.catalogue import checkpoints_for, runs_folder
from tubeulator.models.checkpoints.loading import read_tensors
from tubeulator.models.encoder import RouteModel
from tubeulator.routing.bulk import all_references
from tubeulator.routing.split import Splits, split_pairs
from tubeulator.search.options import SearchOptions
from tubeulator.training.evaluation.judging import judge_routes
from tubeulator.training.evaluation.measure import free_running, measure
from tubeulator.training.evaluation.metrics import summarise, wilson_interval
from tubeulator.training.experiments.verdicts import difference_interval
from tubeulator.training.profiles import make_config, parse_settings
from tubeulator.training.run import train

FIXTURES = ROOT / "tests" / "fixtures" / "v1"


def weights(folder):
    return files.read_content(folder, files.read_manifest(folder), "weights")


def test_the_split_is_by_unordered_pair_and_fixed():
    parts = [set(map(tuple, part.tolist())) for part in split_pairs(of_size(272))]
    assert [len(part) for part in parts] == [58_968, 7372, 7372] and len(set.union(*parts)) == 73_712
    assert all((b, a) in part for part in parts for a, b in part)
    stored = files.read_pairs(ROOT / "checkpoints/gru", files.read_manifest(ROOT / "checkpoints/gru"))
    assert set(zip(stored["origin"], stored["destination"])) == parts[2]


def test_large_networks_are_sampled():
    assert sum(map(len, split_pairs(of_size(2000)))) == 60_000


def test_metrics_on_a_worked_example():
    automaton = automaton_of(town())
    references = all_references(automaton, np.array([[0, 4], [0, 3], [0, 2]]))
    a_to_e, a_to_d = references.of(0), references.of(1)
    assert a_to_d == [(0, 1, 2, 3), (0, 1, 7, 3), (0, 1, 10, 8, 3)]
    silly = (0, 1, 10, 8, 2, 7, 3)
    table = judge_routes(
        automaton, references, [a_to_e[:1], [silly], [(0, 1, 10, 8, 9)]], [a_to_e, [a_to_d[1], silly], [(0, 2)]]
    )
    thirds = {"greedy": 1, "top1": 2, "top1_within_1min": 1, "any_in_beam": 2, "recall": 4 / 3, "arrived": 2}
    assert {key: 3 * summarise(table)[key] for key in thirds} == pytest.approx(thirds)
    assert table["greedy_wrong_turn"].tolist() == [-1, 8, 1]


def test_an_evaluation_reports_as_it_goes_and_keeps_the_pairs_in_order(shipped):
    router, shares = shipped("gru"), []
    test = Splits(router.automaton).test.take(slice(1100))
    measured = measure(router.policy, router.manifest.config, test, 0, lambda share, text: shares.append(share))
    stored = files.read_pairs(ROOT / "checkpoints/gru", router.manifest)[:1100]
    assert len(shares) > 3 and shares == sorted(set(shares))
    for column in ("origin", "destination", "top1_route", "steps"):
        assert measured.pairs[column].tolist() == stored[column].tolist()


def test_intervals_match_published_values():
    assert wilson_interval(0.97, 200) == pytest.approx(
        tuple(binomtest(194, 200).proportion_ci(method="wilson")), abs=1e-6
    )
    assert difference_interval(1, 0, 10) == pytest.approx((0.6075, 1), abs=1e-4)  # Newcombe (1998), table II


@pytest.mark.parametrize("decoder", DECODERS)
def test_every_decoder_learns_a_small_network(tmp_path, decoder):
    config = tiny_config(decoder, width=32, epochs=3, epoch_routes=1500)
    manifest = train(automaton_of(town()), config, "quick", tmp_path / "run")
    merits = [epoch.greedy + (epoch.disrupted or 0) / 4 for epoch in manifest.history]
    assert merits[manifest.saved_epoch - 1] == max(merits)
    router = Router.load(tmp_path / "run", town())
    seen = free_running(router.policy, Splits(router.automaton).train, SearchOptions(5))
    assert seen["greedy"].mean() > 0.9


def test_a_run_that_is_deleted_while_the_runs_are_listed_does_no_harm(town_run, monkeypatch):
    """Whichever look at its manifest is the last to find it."""
    topology, stat = automaton_of(town()).topology, Path.stat
    for looks in range(1, 4):
        doomed, seen = shutil.copytree(town_run, runs_folder(topology) / "doomed"), count(1)

        def vanishing(path, looks=looks, doomed=doomed, seen=seen, **more):
            status = stat(path, **more)
            if path == doomed / files.MANIFEST and next(seen) == looks:
                shutil.rmtree(doomed)
            return status

        monkeypatch.setattr(Path, "stat", vanishing)
        entries = checkpoints_for(topology)
        assert entries["navigator"].usable
        assert looks > 1 or "doomed" not in entries or not entries["doomed"].usable
        shutil.rmtree(doomed, ignore_errors=True)


def test_a_manifest_that_links_to_itself_is_explained(tmp_path):
    (tmp_path / files.MANIFEST).symlink_to(files.MANIFEST)
    with pytest.raises(CheckpointError, match="Cannot read"):
        files.read_manifest(tmp_path)


def test_the_same_seed_gives_the_same_model(tmp_path, town_run):
    for seed in (0, 1):
        train(automaton_of(town()), tiny_config(seed=seed), "quick", tmp_path / str(seed))
    assert weights(town_run) == weights(tmp_path / "0") != weights(tmp_path / "1")


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    config = tiny_config(dropout=0.1, sampling=0.5)
    return train(automaton_of(town()), config, "quick", tmp_path_factory.mktemp("runs") / "unbroken")


@pytest.mark.parametrize("killed_at", range(9))
def test_a_run_killed_before_any_write_resumes_to_the_same_weights(tmp_path, monkeypatch, unbroken, killed_at):
    automaton, config = automaton_of(town()), unbroken.config
    writes, write = count(), files.write_atomically

    def dying_write(path, content):
        if next(writes) == killed_at:
            (path.parent / f".{'0' * 32}.partial").write_bytes(content[:10])
            raise KeyboardInterrupt
        write(path, content)

    monkeypatch.setattr(files, "write_atomically", dying_write)
    folder = tmp_path / "broken"
    with pytest.raises(KeyboardInterrupt):
        train(automaton, config, "quick", folder)
    if killed_at > 4:  # the first epoch was committed
        assert Router(automaton, folder).routes("A", "E")
    resumed = train(automaton, config, "quick", folder, resume=True)
    assert resumed.files == unbroken.files and resumed.history[-1].train_loss == unbroken.history[-1].train_loss
    assert {path.name for path in folder.iterdir()} == {"checkpoint.json", *resumed.files.values()}


def test_a_run_that_takes_the_lock_as_another_ends_holds_it_alone(tmp_path, monkeypatch):
    folder, release = tmp_path / "run", FileLock.release
    successor = FileLock(folder / files.LOCK, timeout=0)

    def hand_over(lock, force=False):
        was_held = lock.is_locked
        release(lock, force)
        if was_held and lock is not successor:
            successor.acquire()

    with monkeypatch.context() as patch:
        patch.setattr(FileLock, "release", hand_over)
        train(automaton_of(town()), tiny_config(), "quick", folder)
    with pytest.raises(CheckpointError, match="Another run is writing"):
        train(automaton_of(town()), tiny_config(), "quick", folder, resume=True)
    successor.release()


def test_a_run_written_elsewhere_needs_no_user_folder(tmp_path, monkeypatch):
    (tmp_path / "file").touch()  # nothing can be written under a file, even by root
    monkeypatch.setenv("TUBEULATOR_HOME", str(tmp_path / "file" / "home"))
    automaton = automaton_of(town())
    with pytest.warns(UserWarning, match="will not list this run"):
        assert train(automaton, tiny_config(), "quick", tmp_path / "run").trained
    assert Router(automaton, tmp_path / "run").routes("A", "E")


def test_training_never_overwrites(tmp_path, town_run):
    automaton, before = automaton_of(town()), weights(town_run)
    with pytest.raises(CheckpointError, match="already holds a checkpoint"):
        train(automaton, tiny_config(), "quick", town_run)
    with pytest.raises(CheckpointError, match="seed=0, not 1"):
        train(automaton, tiny_config(seed=1), "quick", town_run, resume=True)
    with pytest.raises(CheckpointError, match="not empty"):
        train(automaton, tiny_config(), "quick", tmp_path, resume=True)
    assert weights(town_run) == before


@pytest.mark.parametrize(
    ("pattern", "damage", "message"),
    [
        ("weights*", lambda content: content[:100], "truncated or altered"),
        ("checkpoint.json", lambda content: content[:100], "not complete JSON"),
        ("checkpoint.json", lambda content: b'{"architectures": []}', "not a Tubeulator checkpoint"),
        ("checkpoint.json", lambda content: content.replace(b'version": 1', b'version": 9'), "format version 9"),
        ("checkpoint.json", lambda content: content.replace(b'"width": 8', b'"width": 32'), "do not fit"),
        ("checkpoint.json", lambda content: content.replace(b'"weights-', b'"../weights-'), "is damaged"),
    ],
)
def test_a_bad_checkpoint_names_its_fault(tmp_path, pattern, damage, message):
    folder = shutil.copytree(FIXTURES / "gru", tmp_path / "copy")
    path = next(folder.glob(pattern))
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(CheckpointError, match=message):
        Router.load(folder, FIXTURES / "town.json")


def test_a_checkpoint_is_refused_on_another_network():
    with pytest.raises(CheckpointError, match="another network"):
        Router.load(ROOT / "checkpoints/gru", "london-rail")


@pytest.mark.parametrize("decoder", DECODERS)
def test_format_version_1_opens_whole(decoder):
    """Never regenerate these fixtures: they stand for files that users have saved."""
    router = Router.load(FIXTURES / decoder, FIXTURES / "town.json")
    expected = json.loads((FIXTURES / "routes.json").read_text())[decoder]
    routes = router.routes("Stop A", "Stop J", beam=3)
    assert ["".join(s.id for s in route.stations) for route in routes] == list(expected)
    assert [route.probability for route in routes] == pytest.approx(list(expected.values()), abs=1e-4)
    assert len(router.manifest.history) == router.manifest.config.epochs
    assert len(files.read_pairs(FIXTURES / decoder, router.manifest)) == router.manifest.evaluation.pairs


def test_the_stored_encoding_is_the_encoders_output(shipped):
    router = shipped("hybrid")
    tensors = read_tensors(router.folder, router.manifest, "weights")
    model, stored = RouteModel(router.manifest.config, router.automaton), tensors.pop("encoded_stations")
    model.load_state_dict(tensors)
    torch.testing.assert_close(model.encoded_stations(), stored, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(
    ("assignments", "message"),
    [(["epoch=3"], "Nearest: epochs"), (["epochs=0"], "epochs"), (["width=30"], "multiple"), (["epochs"], "KEY=VALUE")],
)
def test_bad_settings_are_explained(assignments, message):
    with pytest.raises(ConfigError, match=message):
        make_config("gru", "quick", parse_settings(assignments))

"""The short cuts of batch work give what the long way does: floors, guards, kept cases, and every core."""

import io
import os
import subprocess
import sys
import threading
from functools import partial

import numpy as np
import pytest
import torch

import tubeulator as tb
from tests.networks import automaton_of, random_network, town
from tests.test_disruptions import random_journeys
from tests.test_search import untrained
from tubeulator import cores
from tubeulator.routing import guards
from tubeulator.routing.journey import Journey
from tubeulator.routing.split import Splits
from tubeulator.search.beam import beam_search, decode, search_many
from tubeulator.search.floors import decode_until
from tubeulator.search.options import SearchOptions
from tubeulator.text import progress_display as progress
from tubeulator.training.evaluation import cases


@pytest.fixture
def two_cores(monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda process: {0, 1})


@pytest.mark.parametrize("decoder", ["gru", "change"])
@pytest.mark.parametrize("width", [1, 3, 20])
def test_a_search_that_stops_early_gives_the_head_of_the_whole_beam(decoder, width):
    policy, options = untrained(decoder), SearchOptions(width, temperature=0.1)
    journeys = list(random_journeys(policy.rules.topology, 0, 30))
    whole, greedy = list(decode(policy, journeys, options)), list(search_many(policy, journeys, options.greedy()))
    for wanted in (1, 2, 99):
        heads = decode_until(policy, journeys, options, partial(lambda n, _, beam: len(beam) >= n, wanted), greedy)
        assert all(head == beam[: max(wanted, len(head))] for head, beam in zip(heads, whole))
        assert wanted > 1 or width == 1 or heads != whole


def test_a_journey_is_searched_in_a_batch_as_it_is_alone(shipped):
    router = shipped("gru")
    journeys = [router.journey("Angel", "Oval", via=[via]) for via in ("Stratford", "Morden", "Waterloo", "Epping")]
    assert {journey.doubles_back for journey in journeys} == {False, True}
    for journey, beam in zip(journeys, beam_search(router.policy, journeys, SearchOptions(5)).beams):
        (alone,) = beam_search(router.policy, [journey], SearchOptions(5)).beams
        assert [each.score for each in beam] == pytest.approx([each.score for each in alone], abs=1e-3)


@pytest.mark.parametrize("seed", range(12))
def test_few_guards_are_laid_out_as_many_are(seed, monkeypatch):
    automaton, random = automaton_of(random_network(seed)), np.random.default_rng(seed)
    costs = np.where(automaton.turns_back, np.inf, automaton.costs)
    reach = {at: random.choice([np.inf, 4 * costs.min(), 0]) for at in random.permutation(8)[: 1 + seed % 3].tolist()}
    quick = guards.GuardedStates(automaton.graph, costs, reach)
    monkeypatch.setattr(guards, "FEW_GUARDS", 0)
    plain = guards.GuardedStates(automaton.graph, costs, reach)
    for name in ("edge", "source", "target", "state"):
        assert getattr(quick, name).tolist() == getattr(plain, name).tolist()
    behind, states = np.indices((8, len(automaton.states))).reshape(2, -1)
    assert quick.nodes(behind, states).tolist() == plain.nodes(behind, states).tolist()


def test_stress_cases_are_kept_and_a_damaged_file_is_drawn_again(home, monkeypatch):
    monkeypatch.setattr(cases, "WORTH_KEEPING", 1)
    monkeypatch.setattr(cases, "_recent", recent := {})
    automaton = automaton_of(town())
    draw = partial(cases.stress_cases, automaton, Splits(automaton).train, 6)
    drawn = draw()
    assert {case.test for case in drawn} == set(cases.SLOWEST_FIRST)
    recent.clear()
    next((home / "stress-cases").glob("three-*")).write_bytes(b"\x1f\x8b cut short")
    assert draw() == drawn
    recent.clear()
    monkeypatch.setattr(cases, "_drawn", None)
    assert draw() == drawn


def test_every_core_takes_a_lambda_and_keeps_the_order(two_cores):
    journeys = [Journey(origin, 9) for origin in range(6)]
    found = list(cores.on_every_core(lambda journey: (journey.origin, os.getpid()), journeys))
    assert [origin for origin, _ in found] == list(range(6))
    assert (os.getpid() in {process for _, process in found}) == (cores.usable_cores() == 1)


def test_a_models_figures_are_the_same_on_one_core_and_on_two(town_run, town_file, monkeypatch):
    for name in ("search.beam.WORTH_SHARING", "training.evaluation.cases.WORTH_SHARING"):
        monkeypatch.setattr(f"tubeulator.{name}", 1)
    for name in ("search.all_pairs.PAIRS_AT_ONCE", "training.evaluation.measure.PAIRS_AT_ONCE"):
        monkeypatch.setattr(f"tubeulator.{name}", 40)
    router, found = tb.Router.load(town_run, town_file), []
    for count in (1, 2):
        monkeypatch.setattr("os.sched_getaffinity", lambda process, count=count: set(range(count)))
        monkeypatch.setattr(cases, "_recent", {})
        found.append((tb.evaluate(router, split="train", stress_pairs=4), router.matrix().to_csv()))
    assert found[0] == found[1]


def test_a_part_that_fails_or_draws_random_numbers_behaves_as_on_one_core(two_cores):
    def draws(shared):
        torch.manual_seed(0)
        return list(cores.on_every_core(lambda _: torch.rand(1).item(), range(4), shared))

    assert draws(True) == draws(False) and len(set(draws(False))) == 4
    with pytest.raises(ZeroDivisionError):
        list(cores.on_every_core(lambda number: 1 / number, [1, 0, 2]))
    parent = os.getpid()
    assert list(cores.on_every_core(lambda n: n if os.getpid() == parent else os._exit(1), [1, 2])) == [1, 2]


def test_a_log_hears_of_long_work_and_not_of_quick_work(monkeypatch):
    monkeypatch.setattr("sys.stderr", log := io.StringIO())
    with progress.progress("Quick"):
        pass
    monkeypatch.setattr(progress, "PATIENCE", 0.001)
    with progress.progress("Long") as report:
        while "\n" not in log.getvalue():  # busy, as the work would be
            pass
        report(0.02, "Measured")
        monkeypatch.setattr(progress, "PATIENCE", -1)
        report(0.03, "Measured")
        report(0.5, "Measured")
    lines = ["Long", "Measured (2% of the whole)", "Measured (50% of the whole)"]
    assert log.getvalue().splitlines() == lines


def test_a_slow_call_shows_its_progress_unless_it_is_given_a_callback(monkeypatch, capsys):
    measure, heard = partial(tb.outcomes, "gru", "toy", split="validation"), []
    monkeypatch.setattr(progress, "PATIENCE", 1e6)
    measure()
    monkeypatch.setattr(progress, "PATIENCE", -1)
    measure(progress=lambda share, text: heard.append(text))
    assert heard and capsys.readouterr() == ("", "")
    measure()
    out, err = capsys.readouterr()
    assert not out and heard[0] in err


def test_counted_work_shows_its_progress_too_and_leaves_no_display_open(monkeypatch, capsys):
    router, heard, threads = tb.Router.load("gru", "toy"), [], threading.active_count()
    monkeypatch.setattr(progress, "PATIENCE", -1)
    flows = router.flows(suspended=["Red"])
    assert "Routing: 100% done" in capsys.readouterr().err
    flows.impact()  # which routes the usual day, with the callback that it kept
    flows.rank_closures(lambda done, total: heard.append(done))
    assert heard and not capsys.readouterr().err and threading.active_count() <= threads
    assert router.route_many([]).empty


def test_the_app_leaves_no_blas_threads_to_spin():
    code = (
        "import numpy, tubeulator.ui, scipy.linalg, threadpoolctl\n"  # one copy is loaded before it, and one after
        "print({pool['num_threads'] for pool in threadpoolctl.threadpool_info()})"
    )
    two_threads = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    assert subprocess.check_output([sys.executable, "-c", code], env=two_threads, text=True) in ("{1}\n", "set()\n")

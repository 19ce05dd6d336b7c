"""Flows and the matrix against their baselines, and on large networks. Times are processor time, on one thread."""

import json
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from itertools import permutations
from pathlib import Path

import numpy as np

from benchmarks.earlier import COMMIT, ROOT, beside, earlier_release
from benchmarks.hourly_flows import hourly_rows
from benchmarks.scaling import SIZES, synthetic_network
from tubeulator import Router
from tubeulator.library.flows import TABLES
from tubeulator.network.schema import USUAL_TRAINS
from tubeulator.passengers.choice import RouteChoice
from tubeulator.passengers.defaults import default_demand
from tubeulator.passengers.frequencies import Frequencies
from tubeulator.passengers.loads import links_of
from tubeulator.routing.journey import Journey

BASELINE_PYTHON = Path(__file__).parent.parent / "build" / "aequilibrae" / "bin" / "python"  # made by `make bench`
REPEATS = 9
LEAST_COST = 1e-3
LOOPED_PAIRS = 3000
TIMED_MATRIX = """
import time, torch, tubeulator
torch.set_num_threads(1)
people, began = tubeulator.Router.load("passengers"), time.process_time()
people.matrix()
print(time.process_time() - began)
"""

Row = tuple[str, ...]


def seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def in_words(taken: float) -> str:
    return f"{taken:.1f} s" if taken >= 1 else f"{1e3 * taken:.0f} ms"


def compared(work: str, ours: float, baseline: float, target: int) -> Row:
    verdict = "met" if baseline / ours >= target else "missed"
    return (
        work,
        in_words(ours),
        in_words(baseline),
        f"{baseline / ours:.{int(baseline < 20 * ours)}f}× faster",
        f"≥ {target}×: {verdict}",
    )


def matrix_row() -> Row:
    """The loop is timed on a sample of the pairs."""
    exact = Router.load("exact")
    pairs = list(permutations(range(exact.topology.size), 2))
    sample = [Journey(*pairs[i]) for i in np.random.default_rng(0).choice(len(pairs), LOOPED_PAIRS, replace=False)]
    loop = seconds(lambda: list(exact.first_routes(sample))) * len(pairs) / len(sample)
    ours = float(np.median([seconds(exact.matrix) for _ in range(REPEATS)]))
    return compared("The exact router's matrix", ours, loop, 20)


def passengers_matrix_row() -> Row:
    ours, earlier = (
        float(subprocess.check_output([sys.executable, "-c", TIMED_MATRIX], cwd=folder))
        for folder in (ROOT, earlier_release())
    )
    return beside(f"The matrix of `passengers`, against {COMMIT}", ours, earlier, "s", 0.1)


def tables_row() -> Row:
    people = Router.load("passengers")

    def made(*tables: str) -> float:
        def work() -> object:
            flows = people.flows(suspended=["Victoria"])
            return [getattr(flows, table) for table in tables]

        return float(np.median([seconds(work) for _ in range(REPEATS)]))

    return beside(
        "The four tables under a disruption, against the loads alone", 1e3 * made(*TABLES), 1e3 * made("hops"), "ms", 2
    )


def flows_rows() -> Iterator[Row]:
    """All get the same moves, perceived costs and trains per hour. Each of our runs weighs and solves afresh."""
    people = Router.load("passengers")
    demand, choice = default_demand(people.automaton), people.backend.solver()
    assert isinstance(choice, RouteChoice)

    def send() -> object:
        choice.weighted.cache_clear()
        return people.flows().hops

    ours = float(np.median([seconds(send) for _ in range(REPEATS)]))
    logit = choice.logit((), demand.places)
    graph, frequencies = logit.graph, Frequencies(people.automaton)
    log_trains, boards = frequencies.log_weights(choice.sensitivity)[graph.move], frequencies.boards[graph.move]
    place, last_node = graph.endings.nonzero()  # each destination gets a node of its own
    origin, destination = demand.journeys.nonzero()

    def with_endings(values: np.ndarray, ending: float) -> np.ndarray:
        return np.append(values, np.full(len(place), ending))

    with tempfile.TemporaryDirectory() as folder:
        np.savez(
            saved := Path(folder) / "problem.npz",
            source=np.append(graph.source, last_node),
            target=np.append(graph.target, graph.size + place),
            cost=with_endings(-logit.log_weights, LEAST_COST).clip(min=LEAST_COST),
            minutes=with_endings((log_trains - logit.log_weights) / choice.sensitivity, LEAST_COST),
            trains_per_minute=with_endings(np.where(boards, USUAL_TRAINS / 60 * np.exp(log_trains), np.inf), np.inf),
            pairs=np.column_stack([origin, graph.size + destination]),
            journeys=demand.journeys[origin, destination],
        )
        script = Path(__file__).with_name("aequilibrae_flows.py")
        baselines = json.loads(subprocess.check_output([BASELINE_PYTHON, script, saved]).splitlines()[-1])

    link = links_of(people.topology).of_moves(people.automaton)[graph.move]
    own = people.flows().loads.passengers
    listed = f"listed routes, {baselines['listed']['routes']:.1f} a pair"
    for method, words, target in (("hyperpaths", "hyperpaths", 5), ("listed", listed, 50)):
        yield compared(f"London's {len(origin):,} pairs, against {words}", ours, baselines[method]["seconds"], target)
        theirs = np.bincount(link, baselines[method]["loads"][: len(link)], len(own))
        yield "How far those loads are from ours", f"{np.abs(own - theirs).sum() / own.sum():.1%}", "", "", "none"


def large_network(size: int) -> dict[str, str]:
    """With every pair alike. Memory is traced in a second run, since tracing slows it."""
    exact = Router.load("exact", synthetic_network(size))
    people = Router(exact.automaton, "passengers")
    stations = exact.topology.size
    states = len(exact.automaton.states)
    figures = {"Stations": f"{stations:,}", "States": f"{states:,}"}
    figures["The exact router's matrix"] = in_words(seconds(exact.matrix))
    figures["Flows by `passengers`"] = in_words(seconds(lambda: people.flows().hops))
    tracemalloc.start()
    answer = people.flows().loads.minutes.nbytes  # the demand is still there from the first run
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak > answer
    return figures | {
        "Their minutes for every pair, as large as the demand": f"{answer / 1e6:,.0f} MB",
        "Their peak memory besides those two": f"{(peak - answer) / 1e6:,.0f} MB",
        "One array of states × destinations would take": f"{8 * states * stations / 1e6:,.0f} MB",
    }


def rows() -> Iterator[Row]:
    yield "Work", "Ours", "Baseline", "Ratio", "Target"
    yield ("---",) * 5
    yield matrix_row()
    yield passengers_matrix_row()
    yield tables_row()
    yield from hourly_rows()
    yield from flows_rows()
    yield ()
    columns = list(map(large_network, SIZES))
    for i, name in enumerate(columns[0]):
        yield name, *(column[name] for column in columns)
        if not i:
            yield ("---",) * (1 + len(SIZES))

"""Each fast path against its baseline, on one thread, in processor time.

The two take turns on the same inputs, so a busy machine slows both alike.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice, permutations
from typing import Any

import networkx as nx
import numpy as np
import psutil
import torch

from benchmarks import plain
from tubeulator import Router
from tubeulator.models.decoders.base import Packed
from tubeulator.models.decoders.gru import RecurrentDecoder
from tubeulator.models.decoders.hybrid import HybridDecoder
from tubeulator.models.decoders.transformer import TransformerDecoder
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.bulk import all_references
from tubeulator.routing.journey import Journey
from tubeulator.routing.split import Splits
from tubeulator.search.beam import beam_search
from tubeulator.search.options import SearchOptions
from tubeulator.training.evaluation.measure import free_running
from tubeulator.training.profiles import make_config
from tubeulator.training.route_task import RouteTask
from tubeulator.training.trainer import Trainer

PADDED_STEPS = 40
PLAIN_BATCH = 64  # the plain form keeps about 15 MB a route for its backward pass

Row = tuple[str, ...]


def seconds(work: Callable[..., object], *arguments: Any) -> float:
    began = time.process_time()
    work(*arguments)
    return time.process_time() - began


def in_turns(ours: Callable[[Any], object], baseline: Callable[[Any], object], inputs: Iterable[Any]) -> np.ndarray:
    return np.mean([(seconds(ours, each), seconds(baseline, each)) for each in inputs], axis=0)


def rows() -> Iterator[Row]:
    torch.set_num_threads(1)
    splits = Splits(Router.load("exact").automaton)
    yield "Work", "Ours", "Baseline", "Ratio", "Target"
    yield ("---",) * 5
    yield memory_growth(splits)  # first, before other work leaves freed memory for it to reuse
    yield one_query(splits, "gru", 0.5)
    yield one_query(splits, "hybrid", 0.7)
    yield navigator_query(splits)
    yield reference_routes(splits)
    yield hybrid_training(splits)
    yield from transformer_search(splits)
    yield batched_evaluation(splits)
    yield many_routes(splits)
    yield recurrence(splits)


def shortest_paths(splits: Splits, count: int) -> Callable[[list[int]], object]:
    graph = splits.automaton.topology.station_graph()
    return lambda pair: list(islice(nx.shortest_simple_paths(graph, *pair, weight="weight"), count))


def faster(work: str, ours: str, baseline: str, ratio: float, target: float) -> Row:
    return work, ours, baseline, f"{ratio:.1f}× faster", f"≥ {target:g}×: {'met' if ratio >= target else 'MISSED'}"


def one_query(splits: Splits, model: str, target: float) -> Row:
    router = Router.load(model)
    ids = [station.id for station in router.topology.stations]
    pairs = splits.test.pairs[:400:2].tolist()
    ours, baseline = in_turns(
        lambda pair: router.routes(ids[pair[0]], ids[pair[1]], 20), shortest_paths(splits, 20), pairs
    )
    verdict = f"≤ {target:g}×: {'met' if ours / baseline <= target else 'MISSED'}"
    return (
        f"One beam-20 query, {model}",
        f"{1e3 * ours:.1f} ms",
        f"{1e3 * baseline:.1f} ms",
        f"{ours / baseline:.2f}× its time",
        verdict,
    )


def navigator_query(splits: Splits) -> Row:
    navigator, hybrid = Router.load("navigator"), Router.load("hybrid")
    pairs = [[navigator.topology.stations[end].id for end in pair] for pair in splits.test.pairs[:400:2].tolist()]
    ours, baseline = 1e3 * in_turns(lambda pair: navigator.routes(*pair), lambda pair: hybrid.routes(*pair), pairs)
    ratio, verdict = f"{ours / baseline:.2f}× its time", f"≤ 3×: {'met' if ours <= 3 * baseline else 'MISSED'}"
    return "One beam-20 query, navigator", f"{ours:.1f} ms", f"{baseline:.1f} ms", ratio, verdict


def reference_routes(splits: Splits) -> Row:
    topology, first_three = splits.automaton.topology, shortest_paths(splits, 3)
    pairs = np.array(list(permutations(range(topology.size), 2)))
    ours = seconds(lambda: all_references(Automaton(topology), pairs))
    baseline = len(pairs) * float(np.mean([seconds(first_three, pair) for pair in splits.test.pairs[:500].tolist()]))
    return faster("Reference routes, all pairs", f"{ours:.1f} s", f"{baseline:.0f} s", baseline / ours, 20)


def hybrid_training(splits: Splits) -> Row:
    # The baseline reads no disruptions, so neither does ours here.
    config, random = make_config("hybrid", "standard", {"reads_disruptions": False}), np.random.default_rng(0)
    trainer = Trainer(task := RouteTask(config, splits))
    model, batches = task.model, task.examples.epoch(random)
    adjacency = torch.tensor(splits.automaton.topology.adjacency_mask())
    optimiser = torch.optim.AdamW(model.parameters())

    def ours(_: int) -> None:
        for batch in islice(batches, 10):
            trainer.take_step(batch, 1e-3, random)

    def baseline(turn: int) -> None:
        assert isinstance(model.decoder, HybridDecoder)
        sample = splits.train.take(slice(turn * PLAIN_BATCH, (turn + 1) * PLAIN_BATCH))
        routes = torch.tensor(sample.routes[:, 0, : PADDED_STEPS + 1], dtype=torch.long)
        optimiser.zero_grad()
        plain.hybrid_loss(
            model.decoder, model.encoder(model.graph), routes, torch.tensor(sample.pairs[:, 1]), adjacency
        ).backward()
        optimiser.step()

    ours(0)
    fast, slow = np.array([10 * config.batch, PLAIN_BATCH]) / in_turns(ours, baseline, range(3))
    return faster("Hybrid training", f"{fast:,.0f} routes/s", f"{slow:.1f} routes/s", fast / slow, 100)


def transformer_search(splits: Splits) -> Iterator[Row]:
    policy = Router.load("transformer").policy
    assert policy is not None and isinstance(policy.decoder, TransformerDecoder)
    forms = [policy, *(replace(policy, decoder=plain.Recomputing(policy.decoder, cut)) for cut in (False, True))]
    journeys = [[Journey(*pair)] for pair in splits.test.pairs[:60:2].tolist()]
    times = [[seconds(beam_search, form, journey, SearchOptions(20)) for form in forms] for journey in journeys]
    ours, baseline, shortcut = 1e3 * np.mean(times, axis=0)
    yield faster("Transformer beam search", f"{ours:.0f} ms", f"{baseline:.0f} ms", baseline / ours, 4)
    work = "The same, if the baseline finishes its last layer at the last position only"
    yield work, f"{ours:.0f} ms", f"{shortcut:.0f} ms", f"{shortcut / ours:.1f}× faster", "none"


def batched_evaluation(splits: Splits) -> Row:
    policy, count = Router.load("hybrid").policy, 200
    assert policy is not None
    ours, baseline = in_turns(
        lambda pairs: free_running(policy, pairs, SearchOptions(20)),
        lambda pairs: [free_running(policy, pairs.take(slice(i, i + 1)), SearchOptions(20)) for i in range(count)],
        [splits.test.take(slice(start, start + count)) for start in (0, count)],
    )
    per_pair = [f"{1e3 * total / count:.1f} ms a pair" for total in (ours, baseline)]
    return faster("Batched evaluation, hybrid", per_pair[0], per_pair[1], baseline / ours, 5)


def many_routes(splits: Splits) -> Row:
    router, count = Router.load("hybrid"), 300
    ids = [station.id for station in router.topology.stations]
    pairs = [(ids[a], ids[b]) for a, b in splits.test.pairs[: 2 * count].tolist()]
    ours, baseline = in_turns(
        router.route_many, lambda some: [router.routes(*pair) for pair in some], [pairs[:count], pairs[count:]]
    )
    per_pair = [f"{1e3 * total / count:.1f} ms a pair" for total in (ours, baseline)]
    return faster("`route_many`, hybrid", per_pair[0], per_pair[1], baseline / ours, 5)


def recurrence(splits: Splits) -> Row:
    """The hand-derived backward pass stays only while it is clearly faster."""
    task = RouteTask(make_config("gru", "standard", {"reads_disruptions": False}), splits)
    decoder, stations, packs = task.model.decoder, task.model.encoded_stations(), []
    assert isinstance(decoder, RecurrentDecoder)
    for batch in islice(task.examples.epoch(np.random.default_rng(0)), 30):
        step, route = (batch.tokens.T >= 0).nonzero()
        fed, ends = torch.tensor(batch.tokens[route, step]), torch.tensor(batch.pairs)
        packs.append(Packed(ends[:, 0], ends[:, 1], np.bincount(step).tolist(), fed, fed))
    gru = plain.packed_gru(decoder)
    ours, baseline = 1e3 * in_turns(
        lambda pack: decoder.advance_along(decoder.project_stations(stations), pack).square().mean().backward(),
        lambda pack: plain.packed_states(decoder, gru, stations, pack).square().mean().backward(),
        packs,
    )
    return faster("The GRU, forwards and back", f"{ours:.0f} ms", f"{baseline:.0f} ms", baseline / ours, 1.3)


def memory_growth(splits: Splits) -> Row:
    router, sizes = Router.load("gru"), []
    ids = [station.id for station in router.topology.stations]
    for pairs in (splits.test.pairs[:100], splits.test.pairs[100:1100]):
        for origin, destination in pairs.tolist():
            router.routes(ids[origin], ids[destination])
        sizes.append(psutil.Process().memory_info().rss / 1e6)
    return (
        "Memory after 1,000 more queries",
        f"{sizes[1]:.0f} MB",
        f"{sizes[0]:.0f} MB",
        f"{sizes[1] / sizes[0]:.2f}×",
        "flat",
    )

"""Time and memory on synthetic networks from London's size to the largest allowed, each in a process of its own."""

import json
import math
import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import islice

import numpy as np

from tubeulator.network.schema import Line, Network, Service, Station
from tubeulator.training.route_task import RouteTask

SIZES = (272, 2720, 4970)


def synthetic_network(stations: int) -> Network:
    """A grid of crossing lines, with three plain stations between interchanges."""
    side = round(math.sqrt(stations / 7) + 0.43)
    random, services = np.random.default_rng(0), []
    places: dict[str, tuple[float, float]] = {}
    for line in range(2 * side):
        cells = [(4 * (line // 2), i) if line % 2 else (i, 4 * (line // 2)) for i in range(4 * side - 3)]
        places |= {f"{x}-{y}": (51 + y / 100, x / 60) for x, y in cells}
        stops, minutes = tuple(f"{x}-{y}" for x, y in cells), tuple(random.uniform(1, 4, len(cells) - 1).round(1))
        services += [Service(line=f"L{line}", stops=stops[::way], minutes=minutes[::way]) for way in (1, -1)]
    return Network(
        name="grid",
        title="Grid",
        stations=tuple(Station(id=key, name=key, lat=lat, lon=lon) for key, (lat, lon) in places.items()),
        lines=tuple(Line(id=f"L{line}", name=f"L{line}", colour="#3366CC") for line in range(2 * side)),
        services=tuple(services),
    )


def measure(size: int) -> dict[str, str]:
    import torch

    from tubeulator import Router
    from tubeulator.routing.exact import reference_routes
    from tubeulator.routing.journey import Journey
    from tubeulator.routing.split import Splits
    from tubeulator.search.beam import beam_search
    from tubeulator.search.options import SearchOptions
    from tubeulator.training.profiles import make_config
    from tubeulator.training.trainer import Trainer

    torch.set_num_threads(1)
    network, clock = synthetic_network(size), time.process_time()
    figures = {"Stations": f"{len(network.stations):,}"}

    def lap(name: str, repeats: int = 1) -> None:
        nonlocal clock
        taken, clock = (time.process_time() - clock) / repeats, time.process_time()
        figures[name] = f"{taken:.1f} s" if taken >= 1 else f"{1e3 * taken:.0f} ms"

    automaton = Router.load("exact", network).automaton
    lap("Loading")
    random = np.random.default_rng(0)
    journeys = [Journey(*random.choice(len(network.stations), 2, replace=False).tolist()) for _ in range(20)]
    for journey in journeys:
        reference_routes(automaton, journey)
    lap("One exact query", len(journeys))
    navigator = Router(automaton, "navigator")
    figures["The navigator's edges"], clock = f"{len(automaton.sources):,}", time.process_time()
    rounds = [navigator.explain_journey(journey, navigator.search_options()).rounds or 0 for journey in journeys]
    lap("One beam-20 query, navigator", len(journeys))
    figures |= {"Its rounds": f"{np.mean(rounds):.0f}", "Peak memory so far": peak_memory()}
    trainer = Trainer(
        task := RouteTask(make_config("gru", "quick", {"epochs": 1, "epoch_routes": 2560}), Splits(automaton))
    )
    lap("Preparing to train on 2,560 routes")
    for batch in islice(task.examples.epoch(random), 10):
        trainer.take_step(batch, 1e-3, random)
    lap("One GRU training step", 10)
    policy = task.model.policy()
    for journey in journeys:
        beam_search(policy, [journey], SearchOptions(20))
    lap("One beam-20 search, barely trained", len(journeys))
    return figures | {"Peak memory": peak_memory()}


def peak_memory() -> str:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return f"{peak / 1e6:,.0f} MB"


def rows() -> Iterator[tuple[str, ...]]:
    columns = [json.loads(subprocess.check_output([sys.executable, "-m", __name__, str(size)])) for size in SIZES]
    for i, name in enumerate(columns[0]):
        yield name, *(column[name] for column in columns)
        if not i:
            yield ("---",) * (1 + len(SIZES))


if __name__ == "__main__":
    print(json.dumps(measure(int(sys.argv[1]))))

"""What became of every hypothesis of a search, and of every extension that it weighed."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from tubeulator.routing.journey import Journey
from tubeulator.search.growth import Growth, Stations
from tubeulator.search.options import SAMPLE
from tubeulator.search.route import Route
from tubeulator.search.steps import Reading
from tubeulator.search.trace import ROOT, Dropped, Trace

FINISHED, OUTRANKED, PRUNED, STUCK = "finished", "outranked", "pruned", "dead end"
IMPOSSIBLE, UNFINISHED = "impossible", "out of steps"
NOT_DRAWN, RULED_OUT = "not drawn", "ruled out"
MEANINGS = {
    FINISHED: "arrived, and is one of the routes",
    OUTRANKED: "arrived, but the beam was full of better routes",
    PRUNED: "lost its place to better hypotheses, or could no longer beat those that had arrived",
    NOT_DRAWN: "was allowed, but no sample took it",
    RULED_OUT: "was ruled out by top-p or top-k, by a hook, or as a dead end in a retry",
    STUCK: "had no move left that the mask allows",
    IMPOSSIBLE: "arrived by a jump between stations that no line joins",
    UNFINISHED: "was still wandering when the search ran out of steps",
    Dropped.DUPLICATE.value: "names the same stations as a more probable route",
    Dropped.UNRIDEABLE.value: "arrived, but no trains make that journey without going back",
}


class Ending(NamedTuple):
    """How one hypothesis ended."""

    fate: str
    probability: float
    stations: Stations
    rank: int | None  # among the routes
    last_choice: str
    path: tuple[int, ...]  # its nodes. A pruned extension has none, so it gets a number of its own below ROOT


def leaves(growth: Growth, routes: list[Route]) -> list[Ending]:
    """The hypotheses that were never pruned, most probable first."""
    trace = growth.trace
    ranks = {route.decoding.hypothesis.nodes[-1]: rank for rank, route in enumerate(routes, 1) if route.decoding}
    weighed = {node for frame in trace.frames for node in frame.nodes.tolist()}
    found = []
    for node in set(range(len(trace.nodes.parent))) - set(growth.extensions["parent"].unique().tolist()):
        stations = routes[ranks[node] - 1].itinerary.stations if node in ranks else growth.stations(node)
        if node in ranks:
            fate = FINISHED
        elif trace.nodes.finished[node] and node not in weighed:
            fate = IMPOSSIBLE if growth.jumps(stations) else str(trace.dropped.get(node, OUTRANKED))
        else:
            fate = STUCK if node in weighed else UNFINISHED
        probability = math.exp(trace.nodes.score[node])
        found.append(Ending(fate, probability, stations, ranks.get(node), growth.words(node), growth.paths[node]))
    return sorted(found, key=lambda ending: (-ending.probability, ending.rank or math.inf))


def pruned(growth: Growth, most: int | None = None) -> Iterator[Ending]:
    """Most probable first."""
    lost = growth.extensions[growth.extensions["node"] < 0].sort_values("score", ascending=False, kind="stable")[:most]
    columns = (lost[name].tolist() for name in ("parent", "at", "token", "score", "ruled_out"))
    for i, (parent, at, token, score, ruled_out) in enumerate(zip(*columns)):
        words, path = growth.rules.token_words(at, token), (*growth.paths[parent], ROOT - 1 - i)
        fate = RULED_OUT if ruled_out else NOT_DRAWN if growth.trace.options.strategy == SAMPLE else PRUNED
        yield Ending(fate, math.exp(score), growth.stations_after(parent, token), None, words, path)


def fate_table(growth: Growth, routes: list[Route], most_pruned: int | None = None) -> pd.DataFrame:
    """A row per hypothesis, most probable first. With every pruned one, the probabilities sum to 1."""
    never_left = Ending(STUCK, 1.0, (growth.journey.origin,), None, "", ())
    table = pd.DataFrame(
        [*leaves(growth, routes), *pruned(growth, most_pruned)] or [never_left], columns=Ending._fields
    )
    table = table.assign(step=table["path"].map(len), jumps=table["stations"].map(lambda s: len(growth.jumps(s))))
    return table.astype({"rank": "Int64"}).sort_values("probability", ascending=False, kind="stable", ignore_index=True)


def endings(trace: Trace, routes: list[Route], reading: Reading) -> pd.DataFrame:
    """`fate_table` for a journey with no waypoints, with the routes first."""
    table = fate_table(Growth(trace, reading.rules, Journey(reading.stations[0], reading.stations[-1])), routes)
    return table.sort_values("rank", kind="stable", ignore_index=True)


def candidate_table(growth: Growth) -> pd.DataFrame:
    """Every extension at every step, best first within the step."""
    rules, every = growth.rules, growth.extensions
    options = list(zip(every["at"], every["token"]))
    return pd.DataFrame(
        {
            "step": every["frame"] + 1,
            "prefix": [growth.stations(parent) for parent in every["parent"].tolist()],
            "id": [rules.token_id(*option) for option in options],
            "option": [rules.token_words(*option) for option in options],
            "step_probability": np.exp(every["step_score"]),
            "score": every["score"],
            "probability": np.exp(every["score"]),
            "kept": every["node"] >= 0,
        }
    )

"""What one route feels like to the passengers model, and why."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tubeulator.passengers.choice import RouteChoice
from tubeulator.passengers.perception import FOUR_NUMBERS
from tubeulator.routing.disruptions import Disruptions

_WHY = {
    "changes": "its changes and walks are fewer or easier",
    "waits": "its trains come more often",
    "lines": "people favour its lines",
}


class Feeling(NamedTuple):
    """Perceived minutes. The four parts add up to the total, and a route's share falls as that rises."""

    total: float
    aboard: float
    changes: float  # with walks
    waits: float  # against a train every three minutes, counting all the trains that would do
    lines: float  # the fitted terms for its lines and its track


def feeling_of(choice: RouteChoice, stations: Sequence[int], disruptions: Disruptions = ()) -> Feeling | None:
    """Over every way to ride these stations, each by its weight."""
    graph, log_weights = choice.weighted(disruptions, None)
    perception, vector = choice.perception_under(disruptions)
    of_changes = np.array([True] * len(FOUR_NUMBERS) + [key[0] in ("stations", "changes") for key in perception.keys])
    terms = [perception.features @ (vector * kept) for kept in (of_changes, ~of_changes)]
    parts = np.column_stack([np.ones(len(perception.aboard)), perception.aboard, *terms])
    reaches = graph.automaton.station[graph.automaton.graph.move_table.target]

    # By node: the weight of the ways there, and then each part times that weight.
    ways, log_scale = {stations[0]: np.array([1.0, 0, 0, 0])}, 0.0
    for station in stations[1:]:
        edges = [(node, e) for node in ways for e in range(*graph.first_edge[node : node + 2])]
        if not (edges := [(node, e) for node, e in edges if reaches[graph.move[e]] == station]):
            return None
        log_scale += (best := max(log_weights[e] for _, e in edges))
        onward: dict[int, np.ndarray] = defaultdict(lambda: np.zeros(4))
        for node, e in edges:
            step = np.r_[0, parts[graph.move[e], 1:]] * ways[node][0]
            onward[graph.target.item(e)] += (ways[node] + step) * np.exp(log_weights[e] - best)
        ways = onward
    ends = set(graph.endings[[stations[-1]]].indices.tolist())
    weight, *sums = sum((each for node, each in ways.items() if node in ends), np.zeros(4)).tolist()
    if not weight:
        return None
    total, (aboard, changes, lines) = -(np.log(weight) + log_scale) / choice.sensitivity, np.divide(sums, weight)
    return Feeling(*map(float, (total, aboard, changes, total - aboard - changes - lines, lines)))


def feeling_words(minutes: Sequence[float], feelings: Sequence[Feeling | None], selected: int) -> str:
    """Of a beam's selected row; and, if the first is not the quickest by the clock, why it is preferred."""
    if (own := feelings[selected]) is None:
        return ""
    words = (
        f"#{selected + 1} costs {own.total:.1f} generalised minutes: {own.aboard:.1f} on trains, {own.changes:+z.1f} "
        f"for changes and walks, {own.waits:+z.1f} for how often trains come, and {own.lines:+z.1f} for its lines."
    )
    quickest = int(np.nanargmin(minutes))
    if (first := feelings[0]) is None or (other := feelings[quickest]) is None or minutes[0] - minutes[quickest] < 0.05:
        return words
    why = _WHY[max(_WHY, key=lambda part: getattr(other, part) - getattr(first, part))]
    return (
        f"#1 takes {minutes[0] - minutes[quickest]:.1f} minutes longer than #{quickest + 1}, but costs "
        f"{other.total - first.total:.1f} fewer generalised minutes, mostly because {why}. {words}"
    )

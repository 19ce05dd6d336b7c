"""Answering a question about a wide beam without searching all of it.

A hypothesis can lose its place only to a more probable one. So a search that drops whatever falls below some
probability finds exactly the head of the full beam, and most questions are settled by that.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from tubeulator.models.policy import Policy
from tubeulator.routing.journey import Journey
from tubeulator.search.beam import search_many
from tubeulator.search.options import SearchOptions
from tubeulator.search.trace import Hypothesis

FLOORS = (0.02, 0.001)  # on London, a tenth and a third of the work of a beam of 20
SURELY_FIRST = math.log(0.5) + 1e-4

Routes = list[tuple[int, ...]]


def decode_until(
    policy: Policy,
    journeys: Sequence[Journey],
    options: SearchOptions,
    settles: Callable[[int, Routes], bool],
    greedy: Sequence[list[Hypothesis]] = (),
) -> list[Routes]:
    """Each journey's beam, or a head of it for which `settles(the journey's number, those routes)` is true.

    `greedy` has their beams of width 1, if they are known: a route with over half the probability heads every beam.
    """
    beams: list[Routes] = [[] for _ in journeys]
    for number, found in enumerate(greedy):
        beams[number] = [each.stations for each in found if each.score > SURELY_FIRST or options.width == 1]
    waiting = list(range(len(journeys)))
    for floor in (*FLOORS, 0.0) if options.ranks_by_probability else (0.0,):
        if options.ranks_by_probability:
            waiting = [number for number in waiting if not (beams[number] and settles(number, beams[number]))]
        searched = search_many(policy, [journeys[number] for number in waiting], replace(options, floor=floor))
        for number, beam in zip(waiting, searched):
            beams[number] = [hypothesis.stations for hypothesis in beam]
    return beams

"""Accuracy against the width of the beam: of its first route, and of its fastest by the timetable."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tubeulator.cores import in_slices, on_every_core
from tubeulator.models.policy import Policy
from tubeulator.progress import Report
from tubeulator.routing.journey import Journey
from tubeulator.routing.pricing import minutes_of
from tubeulator.search.beam import search_many, worth_sharing
from tubeulator.search.floors import Routes, decode_until
from tubeulator.search.options import SearchOptions
from tubeulator.training.evaluation.stress import batch_size


def shares_by_width(
    policy: Policy,
    journeys: Sequence[Journey],
    fastest: Sequence[float],
    options: SearchOptions,
    widths: Sequence[int],
    report: Report,
) -> np.ndarray:
    """[widths, 2]: how often the first route, and how often any route, is within a minute of the `fastest` minutes."""
    policy = policy.with_mask(options.mask).remembering()

    def hits_of(rows: slice) -> np.ndarray:
        some, least = journeys[rows], fastest[rows]
        automata = [policy.rules.automaton.under(journey.disruptions) for journey in some]

        def right(number: int, beam: Routes) -> list[bool]:
            minutes = (minutes_of(automata[number], route) for route in beam)
            return [round(each - least[number], 2) <= 1 for each in minutes if each < np.inf]

        greedy, hits = list(search_many(policy, some, options.greedy())), []
        for width in widths:
            beams = decode_until(policy, some, replace(options, width=width), lambda *each: any(right(*each)), greedy)
            hits.append([(any(own[:1]), any(own)) for own in map(right, range(len(some)), beams)])
        return np.sum(hits, axis=1)

    parts, total = in_slices(len(journeys), batch_size(policy)), np.zeros((len(widths), 2))
    for done, hits in enumerate(on_every_core(hits_of, parts, worth_sharing(policy, options, len(journeys))), 1):
        total += hits
        report(done / len(parts), f"Searching {len(journeys):,} journeys at each width")
    return total / len(journeys)

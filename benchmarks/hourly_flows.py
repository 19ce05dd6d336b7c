"""Flows by the hour against a day's plain flows, and the equilibrium against successive averages, by processor time."""

import time
import tracemalloc
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np

from benchmarks.earlier import beside
from tubeulator import Router
from tubeulator.passengers.assignment import ChosenLoads
from tubeulator.passengers.crowding import GAP, Crowding
from tubeulator.passengers.defaults import default_demand
from tubeulator.passengers.hourly import HourlyLoads

PEAK, DAY = "08:00-09:00", "05:00-01:00"
LINES = ("Victoria", "Central", "Jubilee")
BEFORE_THE_PANDEMIC = 4 / 3  # times 2022's journeys
REPEATS = 5

Row = tuple[str, ...]


def milliseconds(work: Callable[[], object], repeats: int = REPEATS) -> float:
    taken = []
    for _ in range(repeats):
        began = time.process_time()
        work()
        taken.append(time.process_time() - began)
    return 1e3 * float(np.median(taken))


def successive_averages(crowding: Crowding) -> tuple[ChosenLoads, int, int]:
    """With the same solver, until the loads that people expect, which are the mean of all so far, are those they make.

    It returns its solves, and how many it took to get there on the links where people stand. Only those have a cost.
    """
    change, expected, sooner = np.zeros(len(crowding.links)), np.zeros(crowding.plain.links.size), 0
    for solves in count(1):
        loads = crowding.respond(change)
        sooner = sooner or solves * (crowding.gap(change, loads.passengers) <= GAP)
        if np.abs(loads.passengers - expected).sum() <= GAP * loads.passengers.sum():
            break
        expected += (loads.passengers - expected) / solves
        change = np.maximum(crowding.change_of(expected), crowding.lowest)
    return loads, solves, sooner


def equilibrium_row(people: Router, line: str, scale: float) -> Row:
    demand = default_demand(people.automaton)
    demand = replace(demand, journeys=scale * demand.journeys)
    usual, loads = (people.flows(demand, hours=PEAK, suspended=lines).loads for lines in ([], [line]))
    assert isinstance(usual, HourlyLoads) and isinstance(loads, HourlyLoads)
    last = loads.at(0)
    assert isinstance(last, ChosenLoads)
    crowding = Crowding(ChosenLoads(last.choice, last.demand, last.disruptions), loads.trains[0], usual.per_train[0])
    ours, began = milliseconds(crowding.settle, 3), time.process_time()
    averaged, solves, sooner = successive_averages(crowding)
    theirs = 1e3 * (time.process_time() - began)
    apart = np.abs(averaged.passengers - loads.passengers).sum() / loads.passengers.sum()
    assert apart < 5 * GAP, f"The two equilibria are {apart:.3%} apart."
    work = (
        f"The equilibrium with the {line} suspended{'' if scale == 1 else ' and a third more journeys'}: "
        f"{loads.solves} solves, against {solves} of successive averages ({sooner} on the crowded hops alone)"
    )
    return beside(work, ours, theirs, "ms", 0.2)


def memory_row(people: Router) -> Row:
    peaks = []
    people.flows(hours=DAY, suspended=["Victoria"])  # what is kept for each timetable is made once
    for hours in (DAY, "05:00-11:00"):
        tracemalloc.start()
        people.flows(hours=hours, suspended=["Victoria"]).impact()
        peaks.append(tracemalloc.get_traced_memory()[1] / 1e6)
        tracemalloc.stop()
    return "Peak memory of 20 disrupted hours, against 6", *(f"{each:.0f} MB" for each in peaks), "", "none"


def hourly_rows() -> Iterator[Row]:
    people = Router.load("passengers")

    def peak_hops(line: str) -> object:
        return people.flows(hours=PEAK, suspended=[line]).hops

    plain = milliseconds(lambda: people.flows().hops, 3 * REPEATS)
    day = milliseconds(lambda: people.flows(hours=DAY).hourly)
    yield beside("The usual day hour by hour, against a day's plain flows", day, plain, "ms", 12)
    for line in LINES:
        hour = milliseconds(partial(peak_hops, line))
        yield beside(f"The peak hour with the {line} suspended, against the same", hour, plain, "ms", 12)
    yield from (equilibrium_row(people, line, scale) for scale in (1, BEFORE_THE_PANDEMIC) for line in LINES)
    yield memory_row(people)


if __name__ == "__main__":
    for row in hourly_rows():
        print("|", " | ".join(row), "|", flush=True)

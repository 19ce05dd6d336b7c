"""Minutes and moves for many routes at once. The same few steps recur, so each is taken only once.

It stays beside `routing.pricing.price`, which builds one route's legs, because it is many times quicker in bulk.
Both only add up `Automaton.step`, where the rules of pricing live.
"""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from scipy.sparse import csr_array

from tubeulator.routing.automaton import Automaton, Frontier, Step
from tubeulator.routing.costs import CHANGE_SLOTS
from tubeulator.routing.states import NOWHERE

_DEAD: Frontier = ()


def price_routes(automaton: Automaton, routes: Sequence[Sequence[int]]) -> tuple[np.ndarray, csr_array]:
    """Each route's minutes (NaN if it cannot be ridden), and [routes, moves]: those that its cheapest reading uses."""
    lengths = np.fromiter(map(len, routes), int, len(routes))
    stations = np.fromiter(chain.from_iterable(routes), int, lengths.sum())
    first = np.cumsum(lengths) - lengths
    table = _StepTable(automaton)
    frontier = stations[first]
    cost = np.zeros(len(routes))
    taken = []  # for each hop: the routes that are so long, and their steps
    for hop in range(1, lengths.max(initial=0)):
        route = np.flatnonzero(lengths > hop)
        step, frontier[route], step_cost = table.forwards(frontier[route], stations[first[route] + hop])
        cost[route] += step_cost
        taken.append((route, step))

    endings = np.array([automaton.best_ending(each) or (NOWHERE, 0) for each in table.frontiers])
    state, extra = endings[frontier].T
    ridden = (state != NOWHERE) & (lengths > 1) & ~automaton.conditions.avoided[stations[first]]
    rows = [np.zeros(0, int)]
    moves = [np.zeros(0, int)]
    for route, step in reversed(taken):
        rows.append(route[ridden[route]])
        state[rows[-1]], move = table.backwards(step[ridden[route]], state[rows[-1]])
        moves.append(move)
    used, shape = np.concatenate(moves), (len(routes), len(automaton.hop_costs))
    uses = csr_array((np.ones(len(used)), (np.concatenate(rows), used)), shape)
    return np.where(ridden, (cost + extra) // CHANGE_SLOTS / 100, np.nan), uses


class _StepTable:
    """Frontiers and steps, by number. Frontier i is the start from station i."""

    def __init__(self, automaton: Automaton) -> None:
        self.automaton = automaton
        starts: list[Frontier] = [((station, 0),) for station in range(automaton.topology.size)]
        self.frontiers = [*starts, _DEAD]
        self._numbers = {frontier: i for i, frontier in enumerate(self.frontiers)}
        self._steps: list[Step] = []

    def forwards(self, frontier: np.ndarray, station: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each step's number, frontier and cost."""
        size = self.automaton.topology.size
        distinct, which = np.unique(frontier * size + station, return_inverse=True)
        rows = []
        for key in distinct.tolist():
            step = self.automaton.step(self.frontiers[key // size], key % size) or Step(_DEAD, 0, {})
            if step.frontier not in self._numbers:
                self._numbers[step.frontier] = len(self.frontiers)
                self.frontiers.append(step.frontier)
            rows.append((len(self._steps), self._numbers[step.frontier], step.cost))
            self._steps.append(step)
        number, reached, cost = np.array(rows).T
        return number[which], reached[which], cost[which]

    def backwards(self, step: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The state before each, and the move between."""
        size = len(self.automaton.states)
        distinct, which = np.unique(step * size + state, return_inverse=True)
        ways = [self._steps[key // size].ways[key % size] for key in distinct.tolist()]
        before, move = np.array([(before, move.number) for before, move in ways], int).reshape(-1, 2).T
        return before[which], move[which]

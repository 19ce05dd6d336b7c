"""Every leg that one train, or one walk, can make."""

from itertools import pairwise

import numpy as np

from tubeulator.network.topology import Topology
from tubeulator.routing.automaton import to_cost
from tubeulator.routing.bitsets import station_bits


class Rides:
    """Parallel arrays, one entry per distinct (heading, stations). A heading is `2 * line + direction`."""

    def __init__(self, topology: Topology) -> None:
        costs = {(2 * topology.walk_line, hop): to_cost(minutes) for hop, minutes in topology.walks.items()}
        for run in topology.runs:
            for i in range(len(run.stops) - 1):
                cost = 0
                for j in range(i + 1, len(run.stops)):
                    if not run.can_board[i] or run.stops[j] in run.stops[i:j]:
                        break
                    cost += to_cost(run.minutes[j - 1])
                    if run.can_alight[j]:
                        key = (2 * run.line + run.direction, run.stops[i : j + 1])
                        costs[key] = min(cost, costs.get(key, cost))  # type: ignore[index, arg-type]
        # Among rides with the same start, heading and exit, a single hop comes first, then the fastest.
        keys = sorted(costs, key=lambda k: (k[1][0], k[0], k[1][-1], len(k[1]) > 2, costs[k], k[1]))
        self.headings = 2 * (topology.walk_line + 1)
        self.number: dict[tuple[int, tuple[int, ...]], int] = {key: i for i, key in enumerate(keys)}
        self.paths: list[tuple[int, ...]] = [path for _, path in keys]
        self.heading = np.array([heading for heading, _ in keys], dtype=np.int64)
        self.start = np.array([path[0] for path in self.paths], dtype=np.int64)
        self.exit = np.array([path[-1] for path in self.paths], dtype=np.int64)
        self.cost = np.array([costs[key] for key in keys], dtype=float)

        self._hops = np.array([topology.hop_index[hop] for path in self.paths for hop in pairwise(path)], int)
        self._first_hop = np.cumsum([0, *(len(path) - 1 for path in self.paths)])[:-1]
        hop_ends = np.array([end for _, end in topology.hops])
        words = station_bits(topology.size)[hop_ends].T
        self.passed = np.stack([self.over_hops(word, np.bitwise_or) for word in words], axis=1)  # all but the start

    def over_hops(self, values: np.ndarray, combine: np.ufunc) -> np.ndarray:
        """Reduce one value per hop to one per ride."""
        return combine.reduceat(values[self._hops], self._first_hop)

    def heading_of(self, line: int, stations: tuple[int, ...]) -> int:
        return 2 * line + ((2 * line, stations) not in self.number)

"""Every leg that one train, or one walk, can make."""

from collections.abc import Container
from itertools import pairwise

import numpy as np

from tubeulator.errors import NetworkError
from tubeulator.network.topology import Topology
from tubeulator.routing.bitsets import station_bits
from tubeulator.routing.conditions import Conditions
from tubeulator.routing.costs import to_cost


class Rides:
    """Parallel arrays, one entry per distinct (heading, stations). A heading is `2 * line + direction`."""

    def __init__(self, topology: Topology) -> None:
        hop_costs = _every_ride(topology)
        if not hop_costs:
            raise NetworkError(
                f"No journey is possible on {topology.network.title}: no train lets passengers board at one station "
                "and alight at another."
            )
        costs = {key: sum(each) for key, each in hop_costs.items()}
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
        self._hop_lines = np.repeat(self.heading // 2, [len(path) - 1 for path in self.paths])
        self._hop_costs = np.array([cost for key in keys for cost in hop_costs[key]], dtype=float)
        words = station_bits(topology.size)[topology.hop_ends[:, 1]].T
        self.passed = np.stack([self.over_hops(word, np.bitwise_or) for word in words], axis=1)  # all but the start

    def over_hops(self, values: np.ndarray, combine: np.ufunc) -> np.ndarray:
        """Reduce one value per hop to one per ride."""
        return combine.reduceat(values[self._hops], self._first_hop)

    def costs_under(self, conditions: Conditions) -> np.ndarray:
        """Infinite for the rides that cannot be made."""
        costs = np.add.reduceat(conditions.hop_costs(self._hop_lines, self._hops, self._hop_costs), self._first_hop)
        return np.where(conditions.shut[self.start] | conditions.shut[self.exit], np.inf, costs)

    def cover(self, line: int, stations: tuple[int, ...], usable: Container[int]) -> list[int]:
        """The fewest rides that make up a leg, longest first. It takes several where the train runs on as another."""
        heading, rides = self.heading_of(line, stations), []
        headings = [heading] if (heading, stations) in self.number else [2 * line, 2 * line + 1]
        while len(stations) > 1:
            starts = (self.number.get((h, stations[:end]), -1) for end in range(len(stations), 1, -1) for h in headings)
            if (ride := next((ride for ride in starts if ride in usable), None)) is None:
                return []
            rides.append(ride)
            stations = stations[len(self.paths[ride]) - 1 :]
        return rides

    def heading_of(self, line: int, stations: tuple[int, ...]) -> int:
        return 2 * line + ((2 * line, stations) not in self.number)


def _every_ride(topology: Topology) -> dict[tuple[int, tuple[int, ...]], list[int]]:
    """(heading, stations) -> the cost of each hop, on the fastest service."""
    rides: dict[tuple[int, tuple[int, ...]], list[int]] = {
        (2 * topology.walk_line, hop): [to_cost(minutes)] for hop, minutes in topology.walks.items()
    }
    for run in topology.runs:
        costs = [to_cost(minutes) for minutes in run.minutes]
        staying = [cost + to_cost(stand) for cost, stand in zip(costs, run.stands)] or costs
        for i in range(len(run.stops) - 1):
            for j in range(i + 1, len(run.stops)):
                if not run.can_board[i] or run.stops[j] in run.stops[i:j]:
                    break
                if run.can_alight[j]:
                    key = (2 * run.line + run.direction, run.stops[i : j + 1])
                    ride = [costs[i], *staying[i + 1 : j]]
                    rides[key] = min(ride, rides.get(key, ride), key=sum)
    return rides

"""What trains per hour do to route choice: the weight of a boarding, and the long wait for a rare train."""

import numpy as np

from tubeulator.network.schema import USUAL_TRAINS
from tubeulator.passengers.loads import links_of
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.move_graph import MoveGraph, Place, ranges

USUAL_WAIT = 5  # minutes. Change times already hold a wait, so only what is over this is added
WAIT_FELT = 1.9  # times as long as a ride (Yap, Wong and Cats, 2023)
HALF_HOUR = 30  # minutes: over the trains an hour, it gives the mean wait


class Frequencies:
    """Arrays are [moves]. Unless `counted`, every line has the usual number of trains.

    Boarding so frequent a line is neither favoured nor shunned, or changes would be.
    """

    def __init__(self, automaton: Automaton, counted: bool = True, factors: np.ndarray | None = None) -> None:
        """`factors` is [links], on the services' own trains."""
        topology, graph, moves = automaton.topology, automaton.graph, automaton.graph.move_table
        self._moves, self._counted = moves, counted
        self._rides = moves.line != topology.walk_line
        self.boards = moves.starts_leg & self._rides
        self._trains = np.zeros(len(graph.states))
        self._trains[list(graph.trains_per_hour)] = list(graph.trains_per_hour.values())
        if factors is not None:
            self._trains[moves.target] *= factors[links_of(topology).of_moves(automaton)]
        link = moves.hop * topology.walk_line + moves.line
        if counted:
            self._on_line = self._trains_by(link, self._rides)[self.boards]
            self._shares = self._trains[moves.target[self.boards]] / self._on_line
        else:  # a line's patterns that leave the same way share its trains, or many would be favoured
            ways = np.column_stack([moves.source, link])[self.boards]
            _, way, patterns = np.unique(ways, axis=0, return_inverse=True, return_counts=True)
            self._on_line, self._shares = np.full(len(way), USUAL_TRAINS), 1 / patterns[way]

    def log_weights(self, sensitivity: float) -> np.ndarray:
        """In proportion to a line's trains, up to where more would be worth more than the wait that they save."""
        enough = self._enough(sensitivity)
        worth = np.log(enough / USUAL_TRAINS) + 1 - enough / self._on_line
        return self._of_boardings(np.log(self._shares) + worth)

    def slopes(self, sensitivity: float) -> np.ndarray:
        """Of `log_weights`, against the sensitivity."""
        return self._of_boardings((1 - self._enough(sensitivity) / self._on_line) / sensitivity)

    def long_waits(self, running: np.ndarray) -> np.ndarray:
        """Minutes beyond the usual wait for any line's train on a move's hop, when only those `running` can be made."""
        rides = running & self._rides & self._counted
        trains = self._trains_by(self._moves.hop, rides)
        return np.maximum(np.divide(HALF_HOUR, trains, out=np.zeros(len(trains)), where=rides) - USUAL_WAIT, 0)

    def _enough(self, sensitivity: float) -> np.ndarray:
        return np.minimum(self._on_line, HALF_HOUR * WAIT_FELT * sensitivity if self._counted else np.inf)

    def _of_boardings(self, values: np.ndarray) -> np.ndarray:
        every = np.zeros(len(self.boards))
        every[self.boards] = values
        return every

    def _trains_by(self, group: np.ndarray, running: np.ndarray) -> np.ndarray:
        """Those of all the running moves in each move's group."""
        states, first = np.unique(self._moves.target[running], return_index=True)
        return np.bincount(group[running][first], self._trains[states], group.max(initial=0) + 1)[group]


class WaitingGraph(MoveGraph):
    """Its `waits` [edges] add up, along each ride, to the longest wait for any of that ride's hops.

    Whoever rides on to thinner track has waited for a train that goes there. Where the track thins twice, nodes in
    between are copied, so that those who have paid for the wait do not pay again.
    """

    def __init__(self, automaton: Automaton, frequencies: Frequencies, places: tuple[Place, ...] | None = None) -> None:
        super().__init__(automaton, places)
        waits = frequencies.long_waits(np.isfinite(automaton.hop_costs))[self.move]
        rides_on = ~automaton.graph.move_table.starts_leg[self.move]
        paid = np.zeros(self.size)
        paid[self.target] = waits
        copies, onward = self._copies(paid, np.flatnonzero(rides_on))

        original = np.array([*range(self.size), *(node for node, _ in copies)])
        paid = np.append(paid, [amount for _, amount in copies])
        self.source, edge = ranges(self.first_edge[original], np.diff(self.first_edge)[original])
        first_edge = self.source.searchsorted(np.arange(len(original) + 1))
        self.target = self.target[edge]
        for (source, old_edge), target in onward.items():
            self.target[first_edge[source] + old_edge - self.first_edge[original[source]]] = target
        self.size, self.first_edge = len(original), first_edge
        self.state, self.station, self.endings = self.state[original], self.station[original], self.endings[:, original]
        self.move, self.cost, self.minutes = self.move[edge], self.cost[edge], self.minutes[edge]
        self.waits = np.maximum(waits[edge] - paid[self.source] * rides_on[edge], 0)

    def _copies(
        self, waits: np.ndarray, rides: np.ndarray
    ) -> tuple[list[tuple[int, float]], dict[tuple[int, int], int]]:
        """Each copy's node and what its passengers have paid; and the copy that a node's edge now leads to."""
        source, target, ahead = self.source[rides], self.target[rides], np.zeros(self.size)
        while (longer := np.maximum(waits, ahead)[target] > ahead[source]).any():
            np.maximum.at(ahead, source[longer], np.maximum(waits, ahead)[target[longer]])
        leads_on: dict[int, list[int]] = {}
        for edge in rides[ahead[target] > waits[target]].tolist():
            leads_on.setdefault(self.source.item(edge), []).append(edge)
        pending = [(node, node, waits.item(node)) for node in leads_on]
        copies: dict[tuple[int, float], int] = {}
        onward = {}
        for number, node, paid in pending:
            for edge in leads_on.get(node, ()):
                reached = self.target.item(edge)
                if (copy := (reached, min(paid, ahead.item(reached))))[1] > waits.item(reached):
                    if copy not in copies:
                        copies[copy] = self.size + len(copies)
                        pending.append((copies[copy], *copy))
                    onward[number, edge] = copies[copy]
        return list(copies), onward

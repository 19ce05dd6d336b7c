"""The one place where disruptions become costs. The automaton, the masks and the leg models all read it."""

import numpy as np

from tubeulator.network.topology import Topology
from tubeulator.routing.costs import CHANGE_SLOTS
from tubeulator.routing.disruptions import Disruptions, Kind


class Conditions:
    def __init__(self, topology: Topology, disruptions: Disruptions = ()) -> None:
        self.disruptions = disruptions
        hops, lines = len(topology.hops), topology.walk_line + 1
        self.closed = np.zeros(hops, dtype=bool)  # nothing makes it, and a closure is why
        stopped = np.zeros((lines, hops), dtype=bool)
        self.avoided = np.zeros(topology.size, dtype=bool)
        self.shut = np.zeros(topology.size, dtype=bool)  # nobody boards, alights or sets off on foot
        self.delay = np.ones(lines)
        for disruption in disruptions:
            for line, hop in disruption.links(topology):
                stopped[line, topology.hop_index[hop]] = True
                self.closed[topology.hop_index[hop]] |= disruption.kind == Kind.CLOSED
            match disruption.kind:
                case Kind.AVOID:
                    self.avoided[disruption.stations] = True
                case Kind.SHUT:
                    self.shut[disruption.stations] = True
                case Kind.DELAYED:
                    self.delay[disruption.line] = max(disruption.factor, self.delay[disruption.line])
        # [lines, hops], with walking as the last line
        self.running = topology.hop_lines & ~(stopped | self.avoided[topology.hop_ends[:, 1]])
        self.closed &= ~self.running.any(axis=0)

    def hop_costs(self, line: np.ndarray, hop: np.ndarray, usual: np.ndarray) -> np.ndarray:
        """What each line now costs over each hop, given its usual cost. Infinite where it does not run."""
        if self.delay.max() > 1:
            usual = np.rint(usual / CHANGE_SLOTS * self.delay.take(line)) * CHANGE_SLOTS
        return np.where(self.running.take(line * self.running.shape[1] + hop), usual, np.inf)

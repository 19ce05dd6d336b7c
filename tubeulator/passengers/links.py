"""A link is one line's use of one hop, with walking as a line. Loads are held by link."""

from functools import lru_cache

import numpy as np

from tubeulator.network.topology import Topology
from tubeulator.routing.automaton import Automaton


class Links:
    """In order of hop, then of line."""

    def __init__(self, topology: Topology) -> None:
        self.hop, self.line = np.nonzero(topology.hop_lines.T)
        self.ends = topology.hop_ends[self.hop]  # [links, 2]
        self.size = len(self.hop)
        self._lines = topology.walk_line + 1

    def of_moves(self, automaton: Automaton) -> np.ndarray:
        """[moves]: each one's link."""
        moves = automaton.graph.move_table
        return np.searchsorted(self.hop * self._lines + self.line, moves.hop * self._lines + moves.line)


@lru_cache(maxsize=8)
def links_of(topology: Topology) -> Links:
    return Links(topology)

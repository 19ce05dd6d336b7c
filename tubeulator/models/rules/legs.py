"""What the rules of the two leg decoders share: their moves are rides, not hops."""

from abc import abstractmethod

import numpy as np

from tubeulator.models.rules.base import PAD, Reason, Rules, Stage, padded
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.bitsets import station_bits
from tubeulator.routing.conditions import Conditions
from tubeulator.routing.directions import heading_names
from tubeulator.routing.pricing import Itinerary, price
from tubeulator.routing.rides import Rides


class LegRules(Rules):
    def __init__(self, automaton: Automaton) -> None:
        super().__init__(automaton)
        self.rides = Rides(self.topology)
        self.bits = station_bits(self.topology.size)
        self.direction_names = heading_names(self.topology)

    @abstractmethod
    def label(self, itinerary: Itinerary) -> list[int]:
        """The tokens for a priced route, or none if they cannot express it."""

    def encode(self, routes: np.ndarray) -> np.ndarray:
        priced = (price(self.automaton, route[route != PAD].tolist()) for route in routes)
        return padded([self.label(itinerary) if itinerary else [] for itinerary in priced])

    def _by_move(self, by_hop: np.ndarray) -> np.ndarray:
        return self.rides.over_hops(by_hop, np.maximum)

    def _barred_moves(self, stage: Stage, conditions: Conditions) -> np.ndarray:
        rides = self.rides
        for_every_line = self._by_move(self._barred_hops(stage, conditions))
        own = np.where(conditions.shut[rides.start] | conditions.shut[rides.exit], Reason.SHUT, Reason.SUSPENDED)
        return np.where(for_every_line, for_every_line, own * np.isinf(rides.costs_under(conditions))).astype(np.int8)

    def heading_words(self, heading: int) -> tuple[str, str]:
        return self.topology.line_names[heading // 2], self.direction_names[heading]

    def heading_id(self, heading: int) -> str:
        lines = self.topology.network.lines
        return f"{lines[heading // 2].id}/{heading % 2}" if heading // 2 < len(lines) else "walk/0"

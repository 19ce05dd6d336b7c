"""What the rules of the two leg decoders share: their moves are rides, not hops."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from tubeulator.models.rules.base import PAD, Rules, Stage, StageMasks, padded
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.bitsets import station_bits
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

    def stage_masks(self, stages: Sequence[Stage]) -> StageMasks:
        """By ride. One extra column stands for the rides that do not exist."""

        def by_ride(by_hop: np.ndarray | None) -> np.ndarray | None:
            if by_hop is None:
                return None
            return np.pad([self.rides.over_hops(row, np.maximum) for row in by_hop], ((0, 0), (0, 1)))

        masks = super().stage_masks(stages)
        return masks._replace(barred=by_ride(masks.barred), off_prefix=by_ride(masks.off_prefix))

    def heading_words(self, heading: int) -> tuple[str, str]:
        return self.topology.line_names[heading // 2], self.direction_names[heading]

    def heading_id(self, heading: int) -> str:
        lines = self.topology.network.lines
        return f"{lines[heading // 2].id}/{heading % 2}" if heading // 2 < len(lines) else "walk/0"

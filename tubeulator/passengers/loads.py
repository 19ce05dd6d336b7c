"""Where a demand's journeys go, whichever router carried them."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np
import pandas as pd

from tubeulator.network.clock import WHOLE_WEEKDAY
from tubeulator.network.topology import Hop, Topology
from tubeulator.passengers.counterparts import Ids
from tubeulator.passengers.demand import Demand
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.matrix import minutes_matrix
from tubeulator.routing.track import stopping_path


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


class Loads(ABC):
    """A demand on one router's routes, under the automaton's disruptions. Matrices are [origins, destinations]."""

    may_fail = False  # to find a route that exists
    is_perceived = False  # whether its `perceived_minutes` are a logsum
    when = WHOLE_WEEKDAY

    def __init__(self, automaton: Automaton, demand: Demand) -> None:
        self.automaton, self.demand = automaton, demand
        self.topology, self.disruptions = automaton.topology, automaton.conditions.disruptions
        self.links = links_of(self.topology)
        self.link_of_move = self.links.of_moves(automaton)

    @cached_property
    def moves(self) -> np.ndarray:
        """[moves]: the passengers on each of the automaton's."""
        return self.carry(self.demand.journeys)

    def carrying(self, demand: Demand) -> "Loads":
        """The same routes, with a part of the journeys."""
        if demand is self.demand:
            return self
        other = copy.copy(self)
        other.__dict__ = {name: value for name, value in vars(self).items() if name not in ("moves", "passengers")}
        other.demand = demand
        return other

    def carrying_each(self, demands: Iterable[Demand], count: int) -> Iterator["Loads"]:
        """For `count` such parts, which may share some of the work."""
        return map(self.carrying, demands)

    @cached_property
    def passengers(self) -> np.ndarray:
        """[links]"""
        return self.by_link(self.moves)

    def by_link(self, moves: np.ndarray) -> np.ndarray:
        return np.bincount(self.link_of_move, moves, self.links.size)

    @property
    @abstractmethod
    def minutes(self) -> np.ndarray:
        """The timetable's, on average. NaN with no route. They mean nothing for a pair that has no journeys."""

    @property
    def perceived_minutes(self) -> np.ndarray:
        """A router that knows only the timetable perceives its minutes."""
        return self.minutes

    @property
    def crowding_minutes(self) -> np.ndarray:
        """The part of `perceived_minutes` that is due to a change in crowding."""
        return np.zeros(self.demand.journeys.shape)

    @cached_property
    def between_stations(self) -> np.ndarray:
        """[stations, stations]: the perceived minutes on this day's network, whether or not anyone travels."""
        return minutes_matrix(self.automaton)

    @abstractmethod
    def carry(self, journeys: np.ndarray) -> np.ndarray:
        """[moves]: the load that a part of the demand makes."""

    @abstractmethod
    def route_totals(self, values: np.ndarray) -> np.ndarray:
        """The mean sum of `values` [moves] along each pair's routes."""

    @cached_property
    def arrives(self) -> np.ndarray:
        return ~np.isnan(self.minutes)

    @cached_property
    def has_route(self) -> np.ndarray:
        """Whether the network has one, found or not."""
        return self.arrives

    @property
    def arrived(self) -> float:
        return float(self.demand.journeys[self.arrives].sum())

    @property
    def cut_off(self) -> float:
        """The journeys for which the network has no route."""
        return float(self.demand.journeys[~self.has_route].sum())

    @property
    def unrouted(self) -> float:
        """The journeys for which the model found no route, though there is one."""
        return float(self.demand.journeys[self.has_route & ~self.arrives].sum())

    def users(self, stretch: Hop, both_ways: bool = False, limit: int = 20, ids: Ids | None = None) -> pd.DataFrame:
        """The pairs that put most passengers on a stretch, including those aboard trains that pass it non-stop.

        Columns are `from`, `to`, `passengers`, and `of_pair`: their share of its journeys.
        """
        topology, links = self.topology, self.links
        wanted = {stretch, stretch[::-1]} if both_ways else {stretch}
        passes = np.zeros(links.size)
        for i, (line, hop) in enumerate(zip(links.line.tolist(), links.hop.tolist())):
            ridden = {topology.hops[hop], *pairwise(stopping_path(topology, line, topology.hops[hop]))}
            passes[i] = not wanted.isdisjoint(ridden)
        shares = self.route_totals(passes[self.link_of_move])
        passengers = self.demand.journeys * shares
        used = np.flatnonzero(passengers)
        top = np.unravel_index(used[np.argsort(-passengers.flat[used], kind="stable")[:limit]], passengers.shape)
        origins, destinations = (
            [(ids or Ids.of(topology)).of_place(self.demand.places[i]) for i in places] for places in top
        )
        return pd.DataFrame(
            {"from": origins, "to": destinations, "passengers": passengers[top], "of_pair": shares[top]}
        )

"""Carrying a demand between a proposal and its parent. Nobody new travels, but from and to the new stations."""

import heapq
from dataclasses import replace

import numpy as np

from tubeulator.network.geometry import distance_metres
from tubeulator.network.topology import Topology
from tubeulator.passengers.demand import Basis, Demand, Follows, Period

NEIGHBOURS = 3


def on_proposal(demand: Demand, topology: Topology) -> Demand:
    """With the journeys that the proposal gives each new station, unless the demand has its own for it.

    Where every pair is alike there are only shares, so a station with any journeys counts as one more alike.
    """
    demand = demand if demand.topology is topology else replace(demand, topology=topology)
    if not (network := topology.proposal):
        return demand
    named = {station for place in demand.places for station in place}
    new = {s: count for s, count in enumerate(network.journeys, topology.old_size) if count and s not in named}
    if not new or not demand.total:
        return demand
    old, journeys = len(demand.places), np.pad(demand.journeys, (0, len(new)))
    follows = list(demand.follows)
    for place, (station, count) in enumerate(new.items(), old):
        near = [_neighbours(demand, station, demand.journeys.sum(axis=axis) > 0) for axis in (1, 0)]
        follows.append(Follows(place, *near))
        for matrix, neighbours in zip((journeys, journeys.T), near):
            spread = matrix[neighbours, :old].sum(axis=0)
            matrix[place, :old] = spread / spread.sum() * (1 / old if demand.basis == Basis.EVEN else count)
    places = (*demand.places, *((station,) for station in new))
    return replace(demand, places=places, journeys=journeys, follows=tuple(follows))


def on_parent(demand: Demand) -> Demand:
    topology = demand.topology
    kept = [number for number, place in enumerate(demand.places) if max(place) < topology.old_size]
    places, journeys = tuple(demand.places[number] for number in kept), demand.journeys[np.ix_(kept, kept)]
    periods = tuple(_among(period, kept) for period in demand.periods)
    return replace(demand, topology=topology.root, places=places, journeys=journeys, periods=periods, follows=())


def _among(period: Period, places: list[int]) -> Period:
    """Numbered by their order in `places`, which is sorted."""
    kept = np.isin(period.origin, places) & np.isin(period.destination, places)
    origin, destination = (np.searchsorted(places, ends[kept]) for ends in (period.origin, period.destination))
    return period._replace(origin=origin, destination=destination, journeys=period.journeys[kept])


def _neighbours(demand: Demand, station: int, is_used: np.ndarray) -> list[int]:
    """The nearest places that have journeys. Lines play no part, so two schemes give one station the same journeys."""
    stations = demand.topology.stations
    old = [place for place in np.flatnonzero(is_used).tolist() if max(demand.places[place]) < demand.topology.old_size]
    return heapq.nsmallest(
        NEIGHBOURS,
        old or np.flatnonzero(is_used).tolist(),
        key=lambda place: min(distance_metres(stations[station], stations[each]) for each in demand.places[place]),
    )

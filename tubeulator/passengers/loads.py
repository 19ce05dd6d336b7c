"""Where a demand's journeys go, whichever router carried them."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from tubeulator.network.topology import Hop
from tubeulator.passengers.demand import Demand, place_id
from tubeulator.passengers.links import links_of
from tubeulator.routing.disruptions import Disruptions
from tubeulator.routing.track import stopping_path

# A logit gives every route some share, so nearly every pair is slowed by a hair. Less than this is not counted.
SLOWED_MINUTES = 0.5
_ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class Loads:
    demand: Demand
    disruptions: Disruptions
    passengers: np.ndarray  # [links]
    minutes: (
        np.ndarray
    )  # [origins, destinations]: the timetable's, on average. NaN if cut off. Only for pairs in demand
    route_totals: Callable[[np.ndarray], np.ndarray]  # values [links] -> their mean sum along each pair's routes

    @property
    def cut_off(self) -> float:
        """The journeys that have no route."""
        return float(self.demand.journeys[np.isnan(self.minutes)].sum())

    @property
    def arrived(self) -> float:
        return float(self.demand.journeys[~np.isnan(self.minutes)].sum())

    def hops(self) -> pd.DataFrame:
        """`from` and `to` (ids), `line` (its name) and `passengers`, for every hop of every line, and every walk."""
        topology = self.demand.topology
        links = links_of(topology)
        ids = np.array([station.id for station in topology.stations], dtype=object)
        lines = np.array(topology.line_names, dtype=object)[links.line]
        starts, ends = ids[links.ends.T]
        return pd.DataFrame({"from": starts, "to": ends, "line": lines, "passengers": self.passengers})

    def pairs(self) -> pd.DataFrame:
        """`from`, `to`, `journeys` and `minutes` (NaN if cut off), for each pair that has any journeys."""
        return self.demand.table().assign(minutes=self.minutes[self.demand.journeys.nonzero()])

    def impact(self, usual: "Loads") -> dict[str, float]:
        """Against the same demand on the usual day. See `impact`."""
        return impact(self.demand, usual.minutes, self.minutes)

    def users(self, stretch: Hop, both_ways: bool = False, limit: int = 20) -> pd.DataFrame:
        """The pairs that put most passengers on a stretch, including those aboard trains that pass it non-stop.

        Columns are `from`, `to`, `passengers`, and `of_pair`: their share of its journeys.
        """
        topology = self.demand.topology
        links = links_of(topology)
        wanted = {stretch, stretch[::-1]} if both_ways else {stretch}
        passes = np.zeros(links.size)
        for i, (line, hop) in enumerate(zip(links.line.tolist(), links.hop.tolist())):
            ridden = {topology.hops[hop], *pairwise(stopping_path(topology, line, topology.hops[hop]))}
            passes[i] = not wanted.isdisjoint(ridden)
        shares = self.route_totals(passes)
        passengers = self.demand.journeys * shares
        used = np.flatnonzero(passengers)
        top = np.unravel_index(used[np.argsort(-passengers.flat[used], kind="stable")[:limit]], passengers.shape)
        origins, destinations = ([place_id(topology, self.demand.places[i]) for i in places] for places in top)
        return pd.DataFrame(
            {"from": origins, "to": destinations, "passengers": passengers[top], "of_pair": shares[top]}
        )


def impact(demand: Demand, usual_minutes: np.ndarray, minutes: np.ndarray) -> dict[str, float]:
    """What a disruption costs.

    `slowed` is the journeys of pairs that lose half a minute or more, `cut_off` those that usually have a route and
    now have none, and `extra_minutes` the net loss of all that still arrive.
    """
    lost = np.nan_to_num(minutes - usual_minutes)
    return {
        "slowed": float(demand.journeys[lost > SLOWED_MINUTES - _ROUNDING].sum()),
        "cut_off": float(demand.journeys[np.isnan(minutes) & ~np.isnan(usual_minutes)].sum()),
        "extra_minutes": float(np.vdot(demand.journeys, lost)),
    }

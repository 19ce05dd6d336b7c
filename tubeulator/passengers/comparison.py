"""One set of loads against another: a disruption against the usual day, or any two on any networks."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd

from tubeulator.errors import JourneyError
from tubeulator.passengers.assignment import ChosenLoads
from tubeulator.passengers.demand import Demand, place_name
from tubeulator.passengers.loads import Loads

# A logit gives every route some share, so nearly every pair changes by a hair. Less than this is not counted.
NOTICED_MINUTES = 0.5
NOISE, _FLOAT_ERROR = 1e-9, 1e-13  # of the demand
_ROUNDING = 1e-6


class Comparison:
    """Places and hops are joined by their ids. Matrices are [origins, destinations] of `loads`."""

    def __init__(self, loads: Loads, usual: Loads) -> None:
        self.loads, self.usual = loads, usual
        self._in_usual = _matched_places(loads.demand, usual.demand)
        self._in_loads = _matched_places(usual.demand, loads.demand)
        if loads.demand is not usual.demand:
            _require_same_journeys(loads.demand, usual.demand, self._in_usual)
            _require_same_journeys(usual.demand, loads.demand, self._in_loads)

    @property
    def is_perceived(self) -> bool:
        """Whether `extra_minutes` are the logsum's, and not the clock's."""
        return isinstance(self.loads, ChosenLoads) and isinstance(self.usual, ChosenLoads)

    @cached_property
    def usual_minutes(self) -> np.ndarray:
        return _taken(self.usual.minutes, self._in_usual, np.nan)

    @cached_property
    def extra_minutes(self) -> np.ndarray:
        """NaN unless the pair arrives on both sides."""
        if not (isinstance(self.loads, ChosenLoads) and isinstance(self.usual, ChosenLoads)):
            return self.loads.minutes - self.usual_minutes
        sensitivity = max(self.loads.choice.sensitivity, self.usual.choice.sensitivity)
        now, usual = (_perceived_minutes(side, sensitivity) for side in (self.loads, self.usual))
        extra = now - _taken(usual, self._in_usual, np.nan)
        return np.where(np.abs(extra) < _ROUNDING, 0, extra)

    @cached_property
    def impact(self) -> dict[str, float]:
        """See `Flows.impact`."""
        journeys, extra = self.loads.demand.journeys, np.nan_to_num(self.extra_minutes)
        return {
            "slowed": float(journeys[extra > NOTICED_MINUTES - _ROUNDING].sum()),
            "quickened": float(journeys[-extra > NOTICED_MINUTES - _ROUNDING].sum()),
            "cut_off": float(self.usual.demand.journeys[self.is_cut_off].sum()),
            "unrouted": self.loads.unrouted,
            "extra_minutes": float(np.vdot(journeys, extra)),
        }

    def parts(self, tally: Callable[[Loads, np.ndarray], pd.DataFrame]) -> dict[str, pd.DataFrame]:
        """A tally's figures, joined by id, such that now = usual + gain − cut_off − unrouted.

        `gain` is made by the journeys that arrive, `cut_off` is the usual load of those that no longer can, and
        `unrouted` is the net load lost to a model's failures.
        """
        tallied = [self.without_noise(tally(side, moves)) for side, moves in self._moves]
        rows = tallied[0].index.union(tallied[1].index, sort=False)
        now, usual, cut_off, lost, found_again = (each.reindex(rows, fill_value=0.0) for each in tallied)
        parts = {"now": now, "usual": usual, "cut_off": cut_off, "unrouted": lost - found_again}
        return parts | {"gain": self.without_noise(now - usual + cut_off + parts["unrouted"], _FLOAT_ERROR)}

    def without_noise(self, figures: pd.DataFrame, share: float = NOISE) -> pd.DataFrame:
        """A logit leaves a trace on every route, which is no load."""
        values = figures.to_numpy()
        return pd.DataFrame(
            np.where(abs(values) < share * self.loads.demand.total, 0, values), figures.index, figures.columns
        )

    @cached_property
    def _moves(self) -> list[tuple[Loads, np.ndarray]]:
        loads, usual = self.loads, self.usual
        lost = _taken(loads.has_route & ~loads.arrives, self._in_loads, False)
        found_again = _taken(usual.has_route & ~usual.arrives, self._in_usual, False)
        some = [(usual, self.is_cut_off), (usual, lost), (loads, found_again)]
        return [(loads, loads.moves), (usual, usual.moves), *((side, _load_of(side, pairs)) for side, pairs in some)]

    def stranded(self) -> list[int]:
        """The stations of `loads` that have lost most of the journeys that they had, to and from them."""
        demand = self.usual.demand
        lost, made = (demand.journeys * pairs for pairs in (self.is_cut_off, self.usual.has_route))
        is_stranded = 2 * (lost.sum(axis=0) + lost.sum(axis=1)) > made.sum(axis=0) + made.sum(axis=1)
        places = self._in_loads[is_stranded & (self._in_loads >= 0)]
        return sorted({station for place in places.tolist() for station in self.loads.demand.places[place]})

    @cached_property
    def is_cut_off(self) -> np.ndarray:
        """By the baseline's pairs."""
        return self.usual.has_route & ~_taken(self.loads.has_route, self._in_loads, False)


def _perceived_minutes(loads: ChosenLoads, sensitivity: float) -> np.ndarray:
    """Loops may have raised the sensitivity on one network only, and two logsums compare only at the same one."""
    if loads.choice.sensitivity != sensitivity:
        loads = ChosenLoads(loads.choice.with_sensitivity(sensitivity), loads.demand, loads.disruptions)
    return loads.perceived_minutes


def _load_of(loads: Loads, pairs: np.ndarray) -> np.ndarray:
    journeys = loads.demand.journeys * pairs
    return loads.carry(journeys) if journeys.any() else np.zeros(len(loads.moves))


def _place_ids(demand: Demand) -> list[frozenset[str]]:
    return [frozenset(demand.topology.stations[station].id for station in place) for place in demand.places]


def _matched_places(demand: Demand, other: Demand) -> np.ndarray:
    """[places]: each one's number in the other demand, or −1."""
    numbers = {ids: number for number, ids in enumerate(_place_ids(other))}
    return np.array([numbers.get(ids, -1) for ids in _place_ids(demand)])


def _taken(matrix: np.ndarray, places: np.ndarray, missing: float | bool) -> np.ndarray:
    """The other side's matrix, by this side's places."""
    if np.array_equal(places, np.arange(len(matrix))):
        return matrix
    return np.pad(matrix, (0, 1), constant_values=missing)[np.ix_(places, places)]


def _require_same_journeys(demand: Demand, other: Demand, places: np.ndarray) -> None:
    """Between the stations that both networks have."""
    shared = np.array([ids <= other.topology.index.keys() for ids in _place_ids(demand)])
    theirs = _taken(other.journeys, places, 0)
    if len(differing := np.argwhere(~np.isclose(demand.journeys, theirs, atol=0) & np.outer(shared, shared))):
        pair = tuple(differing[0])
        ends = " to ".join(place_name(demand.topology, demand.places[end]) for end in pair)
        raise JourneyError(
            f"These flows carry different demands: from {ends}, one has {demand.journeys[pair]:,.6g} journeys and "
            f"the other {theirs[pair]:,.6g}. Give both the same demand."
        )

"""How full the trains are: in each hour, over a range of hours, and on the hops where it matters most."""

from functools import cached_property

import numpy as np
import pandas as pd

from tubeulator.network.clock import hour_text
from tubeulator.passengers.comparison import NOISE
from tubeulator.passengers.crowding import MOST_DENSITY, RATED_DENSITY
from tubeulator.passengers.demand import Basis
from tubeulator.passengers.hourly import HourlyLoads
from tubeulator.passengers.stretches import section_numbers
from tubeulator.passengers.trains import NEW, trains_of

SEATS_FREE, STANDING, PACKED, OVERFULL = CROWDING = "seats free", "standing", "packed", "overfull"
PACKED_FROM = 0.75  # of its capacity, if people stand
NOTICED = 0.01  # of a train's capacity


class Fullness:
    """Of the loads' own links. Arrays are [hours, links], and NaN where there is no train or no known capacity."""

    def __init__(self, loads: HourlyLoads, usual: tuple[HourlyLoads, np.ndarray] | None = None) -> None:
        """A baseline comes with the number that each of these links has there, or `NEW`."""
        self.loads, self._usual = loads, usual
        trains = trains_of(loads.topology)
        self.seats, self.standing = trains.seats, trains.standing
        self.per_train = np.where(loads.by_hour < NOISE * loads.demand.total, 0, 1) * loads.per_train
        self.fullness = self.per_train / (self.seats + self.standing)
        most = self.seats + self.standing * MOST_DENSITY / RATED_DENSITY
        self.over_capacity = (loads.by_hour - most * loads.trains).clip(min=0)
        if loads.demand.basis == Basis.EVEN:
            self.over_capacity[:] = np.nan

    @cached_property
    def usual_per_train(self) -> np.ndarray:
        assert self._usual
        usual, links = self._usual
        return np.where(links == NEW, np.nan, usual.per_train[:, links])

    @cached_property
    def usual_fullness(self) -> np.ndarray:
        """A baseline that lacks a line's capacity is taken to have the same trains."""
        assert self._usual
        usual, links = self._usual
        trains = trains_of(usual.topology)
        capacity = (trains.seats + trains.standing)[links]
        capacity = np.where(np.isnan(capacity), self.seats + self.standing, capacity)
        return self.usual_per_train / capacity

    @cached_property
    def over_range(self) -> pd.DataFrame:
        """[links]. Trains and people are added up over the hours, and a train's figures are of the fullest hour."""
        trains, per_train = self.loads.trains.sum(axis=0), np.fmax.reduce(self.per_train)
        usual = {"usual_fullness": np.fmax.reduce(self.usual_fullness)} if self._usual else {}
        return pd.DataFrame(self._figures(trains, per_train, self.over_capacity.sum(axis=0)) | usual)

    def by_hour(self) -> pd.DataFrame:
        """A row for each hour and link, in that order, with the link's number as its index."""
        loads, links = self.loads, np.arange(self.loads.links.size)
        figures = {"passengers": loads.by_hour * (loads.by_hour >= NOISE * loads.demand.total)}
        if self._usual:
            usual, numbers = self._usual
            figures["usual"] = np.where(numbers == NEW, 0, usual.by_hour[:, numbers])
        figures |= self._figures(loads.trains, self.per_train, self.over_capacity)
        figures |= (
            {"usual_fullness": self.usual_fullness, "usual_per_train": self.usual_per_train} if self._usual else {}
        )
        hours = {"hours": np.repeat(list(map(hour_text, loads.when.hours)), len(links))}
        rows = np.tile(links, len(loads.when.hours))
        return pd.DataFrame(hours | {name: values.ravel() for name, values in figures.items()}, rows)

    def leading(self, measure: np.ndarray, limit: int) -> pd.DataFrame:
        """Rows of `by_hour` with the most of a measure above 0: one for each line between two junctions."""
        links, section = self.loads.links, section_numbers(self.loads.topology)
        measure = np.nan_to_num(measure)
        hour, most = measure.argmax(axis=0), measure.max(axis=0)
        order = np.argsort(-most, kind="stable")[: np.count_nonzero(most > 0)]
        keys = pd.Series([(section[min(a, b), max(a, b)], links.line[i]) for i in order for a, b in [links.ends[i]]])
        kept = order[~keys.duplicated().to_numpy(bool)][:limit]
        return self.by_hour().iloc[hour[kept] * links.size + kept]

    def fullest(self, limit: int) -> pd.DataFrame:
        """Where no line has a capacity, they are the trains with most passengers."""
        return self.leading(self.per_train if np.isnan(self.fullness).all() else self.fullness, limit)

    def changed(self, limit: int, relieved: bool = False, if_standing: bool = False) -> pd.DataFrame:
        """A change counts for more on a fuller train, since there it is felt.

        Where no line has a capacity, the change is in the passengers on each train.
        """
        now, usual = self.fullness, self.usual_fullness
        if np.isnan(now).all() and (most := np.fmax.reduce(self.per_train, axis=None, initial=0)):
            now, usual = self.per_train / most, self.usual_per_train / most
        change = (usual - now) if relieved else (now - usual)
        counts = (change >= NOTICED) & ~((self.per_train <= self.seats) & if_standing)
        return self.leading(change * (now + usual) * counts, limit)

    def _figures(self, trains: np.ndarray, per_train: np.ndarray, over: np.ndarray) -> dict[str, np.ndarray]:
        capacity = self.seats + self.standing
        is_packed = per_train > np.maximum(PACKED_FROM * capacity, self.seats)
        bands = [np.isnan(per_train / capacity), over > 0, is_packed, per_train > self.seats]
        return {
            "trains": trains,
            "seats": trains * self.seats,
            "capacity": trains * capacity,
            "per_train": per_train,
            "fullness": per_train / capacity,
            "crowding": np.select(bands, np.array([None, OVERFULL, PACKED, STANDING]), np.array(SEATS_FREE, object)),
            "over_capacity": over,
        }

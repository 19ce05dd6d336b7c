"""Two sets of loads over the same hours. Each hour is compared by itself, and the results are added up."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tubeulator.errors import JourneyError
from tubeulator.passengers.comparison import Comparison
from tubeulator.passengers.hourly import HourlyLoads, PairMean
from tubeulator.passengers.loads import Loads


def compare(loads: Loads, usual: Loads) -> Comparison:
    if loads.when != usual.when:
        times = (each.words() if each.hours else f"all day {each.words()}" for each in (loads.when, usual.when))
        raise JourneyError(
            f"These flows are of different times ({', and '.join(times)}). Give both the same hours and day."
        )
    if isinstance(loads, HourlyLoads) and isinstance(usual, HourlyLoads):
        return HourlyComparison(loads, usual)
    return Comparison(loads, usual)


@dataclass
class _Sums:
    extra_minutes: PairMean
    moves: list[np.ndarray]
    cut_off: PairMean
    impact: dict[str, float]
    gains: np.ndarray = field(default_factory=lambda: np.zeros((2, 2)))
    reconnected: float = 0.0


class HourlyComparison(Comparison):
    loads: HourlyLoads
    usual: HourlyLoads

    @cached_property
    def extra_minutes(self) -> np.ndarray:
        return self._sums.extra_minutes.figures

    @cached_property
    def impact(self) -> dict[str, float]:
        return self._sums.impact

    @cached_property
    def new_station_gains(self) -> list[tuple[float, float]]:
        return [(journeys, saved) for journeys, saved in self._sums.gains.tolist()]

    @property
    def reconnected(self) -> float:
        return self._sums.reconnected

    @property
    def cut_off_share(self) -> np.ndarray:
        return np.nan_to_num(self._sums.cut_off.figures)

    @cached_property
    def partial_moves(self) -> list[np.ndarray]:
        return self._sums.moves

    @cached_property
    def _sums(self) -> _Sums:
        loads, usual = self.loads, self.usual
        names = ["slowed", "quickened", "cut_off", "unrouted", "extra_minutes"]
        names += ["new_journeys", "new_minutes_saved"] * self.counts_new_journeys
        names += ["crowding_minutes"] * bool(loads.when.hours)
        moves = [np.zeros(len(side.moves)) for side in self.partial_sides]
        extra_minutes, cut_off = (PairMean(side.demand.journeys.shape) for side in (loads, usual))
        sums = _Sums(extra_minutes, moves, cut_off, dict.fromkeys(names, 0.0))
        if loads is usual:
            sums.impact["unrouted"] = loads.unrouted
            return sums
        for part in sorted({*loads.busy_parts, *usual.busy_parts}):
            hour = Comparison(loads.at(part), usual.at(part))
            figures = hour.impact | {"crowding_minutes": hour.crowding_minutes}
            sums.impact = {name: total + figures[name] for name, total in sums.impact.items()}
            sums.extra_minutes.add(hour.extra_minutes, hour.kept)
            sums.moves = [total + some for total, some in zip(sums.moves, hour.partial_moves)]
            sums.cut_off.add(hour.is_cut_off, hour.usual.demand.journeys)
            sums.gains += hour.new_station_gains if self.counts_new_journeys else 0
            sums.reconnected += hour.reconnected
        return sums

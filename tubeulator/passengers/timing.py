"""A day's journeys, hour by hour. A journey belongs to the hour in which it is half made.

People are counted where they set off, and trains fill where they pass, so that is the hour which suits its hops best.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tubeulator.network.clock import HOURS
from tubeulator.passengers.demand import Demand, Period

STEEPEST = 1.5  # change in the log of the journeys, within an hour
QUARTERS = 4
SMOOTHINGS = 8


class Profile(NamedTuple):
    """When people are aboard. A pair's journeys in each hour are in proportion to the product of the three."""

    overall: np.ndarray  # [hours]
    leaving: np.ndarray  # [hours, places]
    arriving: np.ndarray


class _Timed(NamedTuple):
    """A period's pairs, each with the times between which it is half made, in hours."""

    period: Period
    first: np.ndarray
    last: np.ndarray
    scale: np.ndarray  # journeys for each unit of weight
    even: np.ndarray  # journeys an hour, for a pair to which the profile gives none in this period


class Timing:
    """`minutes` is [origins, destinations], and is needed only if the demand has periods."""

    def __init__(self, demand: Demand, profile: Profile, minutes: np.ndarray | None = None) -> None:
        self.demand, self._minutes = demand, minutes
        self._overall, self._arriving = profile.overall, profile.arriving
        self._leaving = self._overall[:, None] * profile.leaving

    def journeys(self, hour: int) -> np.ndarray:
        """[origins, destinations]"""
        if not self.demand.periods:
            journeys = self._per_weight * self._leaving[hour, :, None] * self._arriving[hour]
        else:
            journeys = np.zeros(self.demand.journeys.shape)
            for each in self._timed:
                for _, inside in _overlaps(each.first, each.last, hour):
                    weights = self._weights(each.period, hour)
                    journeys[each.period.origin, each.period.destination] += inside * (weights * each.scale + each.even)
        for place, *neighbours in self.demand.follows:
            for now, day, like in zip(
                (journeys, journeys.T), (self.demand.journeys, self.demand.journeys.T), neighbours
            ):
                some, total = (np.take(matrix, like, axis=0).sum(axis=0) for matrix in (now, day))
                now[place] = day[place] * np.divide(some, total, out=np.zeros(len(total)), where=total > 0)
        return journeys

    def during(self, hours: Sequence[int]) -> Demand:
        """With no hours, the whole day's."""
        if not hours:
            return self.demand
        journeys = sum(map(self.journeys, hours[1:]), self.journeys(hours[0]))
        return replace(self.demand, journeys=journeys, periods=(), follows=(), whole_day=self.demand)

    @cached_property
    def busiest_hour(self) -> float:
        """Its journeys."""
        return max(float(self.journeys(hour).sum()) for hour in range(HOURS))

    @cached_property
    def _per_weight(self) -> np.ndarray:
        return self.demand.journeys / (self._leaving.T @ self._arriving)

    @cached_property
    def _timed(self) -> list[_Timed]:
        assert self._minutes is not None
        timed = []
        for period in self.demand.periods:
            minutes = np.nan_to_num(self._minutes[period.origin, period.destination])
            first, last = _half_made(self._overall, period, minutes)
            weight = sum(inside * self._weights(period, hour) for hour, inside in _overlaps(first, last))
            scale = np.divide(period.journeys, weight, out=np.zeros(len(first)), where=weight > 0)
            timed.append(_Timed(period, first, last, scale, period.journeys / (last - first) * (weight == 0)))
        return timed

    def _weights(self, period: Period, hour: int) -> np.ndarray:
        return self._leaving[hour, period.origin] * self._arriving[hour, period.destination]


def tilted(overall: np.ndarray, demand: Demand, minutes: np.ndarray) -> np.ndarray:
    """The profile times a smooth factor that brings it near the totals of a table's periods, as for a busier evening.

    Only old stations count, so that a proposal's is its parent's.
    """
    is_old = np.array([max(place) < demand.topology.old_size for place in demand.places])
    totals, inside = np.zeros(len(demand.periods)), np.zeros((len(demand.periods), HOURS))
    for number, each in enumerate(demand.periods):
        journeys = each.journeys * is_old[each.origin] * is_old[each.destination]
        if total := journeys.sum():
            mean = journeys @ np.nan_to_num(minutes[each.origin, each.destination]) / total
            totals[number], (first, last) = total, _half_made(overall, each, np.array([mean]))
            for hour, part in _overlaps(first, last):
                inside[number, hour] += part.item() * (overall[hour] > 0)
    totals, inside = totals[inside.any(axis=1)], inside[inside.any(axis=1)]
    covered, logs = inside.sum(axis=0).clip(max=1), np.zeros(HOURS)

    def around(values: np.ndarray) -> np.ndarray:
        return np.roll(values, 1) + 2 * values + np.roll(values, -1)

    for _ in range(SMOOTHINGS):
        factors = (totals / totals.sum() / (inside @ (overall * np.exp(logs)))) @ inside
        logs += np.log(np.divide(factors, covered, out=np.ones(HOURS), where=covered > 0))
        logs = np.divide(around(logs * covered), around(covered), out=np.zeros(HOURS), where=around(covered) > 0)
    return overall * np.exp(logs)


def _half_made(overall: np.ndarray, period: Period, minutes: np.ndarray) -> np.ndarray:
    """[2, journeys]: the hours between which journeys of so many minutes are half made.

    An hour's fraction is the share of its journeys that are past, since a peak builds within an hour.
    """
    logs = np.log(overall.clip(min=overall.max() / 1000))
    slopes = ((np.roll(logs, -1) - np.roll(logs, 1)) / 2).clip(-STEEPEST, STEEPEST)
    past = np.exp(slopes[:, None] * np.arange(QUARTERS) / QUARTERS).cumsum(axis=1)
    knots = np.append(0, np.arange(HOURS)[:, None] + past / past[:, -1:])
    days, within = np.divmod((period.start + np.array([[0], [period.minutes]]) + minutes / 2) / 60, HOURS)
    return HOURS * days + np.interp(within * QUARTERS, np.arange(len(knots)), knots)


def _overlaps(first: np.ndarray, last: np.ndarray, only: int | None = None) -> Iterator[tuple[int, np.ndarray]]:
    """Each hour of the clock that these spans reach, with how much of it lies in each."""
    for hour in range(int(first.min(initial=HOURS)), int(last.max(initial=0)) + 1):
        if only in (None, hour % HOURS):
            yield hour % HOURS, (np.minimum(last, hour + 1) - np.maximum(first, hour)).clip(min=0)

"""The trains on each line's hop, hour by hour, and how many people they hold."""

from collections import defaultdict
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tubeulator.network.clock import DAYTIME_HOURS, HOURS, Day
from tubeulator.network.topology import Topology
from tubeulator.passengers.loads import links_of
from tubeulator.routing.disruptions import Disruption, Disruptions, Kind

UNUSUAL = 2  # times the daytime's trains, or their half. Within that, the choice of route hardly depends on the hour
NEW = -1


class Timetable(NamedTuple):
    """The trains by which people choose their routes: those of one hour or, with none, of a day's daytime."""

    day: Day
    hour: int | None = None


class Trains:
    """Arrays are [links], or [hours, links]. Walks have NaN, as do the seats of a line that has no capacity."""

    def __init__(self, topology: Topology) -> None:
        self.topology, self.links = topology, links_of(topology)
        links = zip(self.links.line.tolist(), self.links.ends.tolist())
        self.number = {(line, *ends): number for number, (line, ends) in enumerate(links)}
        self.daytime = np.where(self.links.line == topology.walk_line, np.nan, 0)
        for run in topology.runs:
            for hop, trains in zip(pairwise(run.stops), run.trains_per_hour):
                self.daytime[self.number[run.line, *hop]] += trains
        sizes = [*((line.seats, line.standing) for line in topology.network.lines), (None, None)]
        self.seats, self.standing = np.array(sizes, float)[self.links.line].T
        self.days = list(dict.fromkeys(each.day for each in topology.root.network.hourly_trains))

    def counted_day(self, day: Day) -> Day:
        """A network that has the trains of one day runs them on every day."""
        return day if day in self.days else "weekday" if "weekday" in self.days or not self.days else self.days[0]

    def by_hour(self, day: Day) -> np.ndarray:
        return (self.daytime * self._factors[self.counted_day(day)]).round(6)

    def timetable(self, day: Day, hour: int | None) -> Timetable:
        daytime = Timetable(self.counted_day(day))
        if hour is None:
            return daytime
        own, usual = self._factors[daytime.day][hour], self.factors(daytime)
        return daytime._replace(hour=hour) if ((own > UNUSUAL * usual) | (UNUSUAL * own < usual)).any() else daytime

    def factors(self, timetable: Timetable) -> np.ndarray:
        """On the `daytime` trains, which are the services' own."""
        by_hour = self._factors[timetable.day]
        if timetable.hour is not None:
            return by_hour[timetable.hour]
        is_usual = timetable.day == self.counted_day("weekday")
        return np.ones(self.links.size) if is_usual else by_hour[DAYTIME_HOURS].mean(axis=0)

    def idle(self, timetable: Timetable) -> Disruptions:
        """The hops that have no train then, as suspensions, which every router heeds."""
        hops = defaultdict(set)
        for link in np.flatnonzero(self.factors(timetable) == 0).tolist():
            hops[self.links.line.item(link)].add(self.topology.hops[self.links.hop[link]])
        return tuple(Disruption(Kind.SUSPENDED, line=line, hops=frozenset(own)) for line, own in hops.items())

    @cached_property
    def in_parent(self) -> np.ndarray:
        """Each link's number in the parent, or that of the hop that a stop split to make it, or `NEW`."""
        topology, parents = self.topology, trains_of(self.topology.root).number
        split = topology.proposal.split_from if topology.proposal else {}
        wholes = {self.key(*part): self.key(*whole) for part, whole in split.items()}
        return np.array([parents.get(link, parents.get(wholes.get(link, link), NEW)) for link in self.number])

    def key(self, line: str, start: str, end: str) -> tuple[int, ...]:
        return self.topology.line_index[line], self.topology.index[start], self.topology.index[end]

    @cached_property
    def _factors(self) -> dict[Day, np.ndarray]:
        """A hop with no count of its own follows the day of its line. A line with none has the same trains all day."""
        root, factors = trains_of(self.topology.root), {}
        days: list[Day] = self.days or ["weekday"]
        for day in days:
            counts = np.full((HOURS, root.links.size), np.nan)
            for each in (each for each in root.topology.network.hourly_trains if each.day == day):
                keys = [root.key(each.line, *hop) for hop in pairwise(each.stops)]
                counts[:, [root.number[key] for key in keys if key in root.number]] = np.array(each.trains)[:, None]
            by_line = np.ones((HOURS, self.topology.walk_line + 1))
            for line in set(root.links.line[is_counted := ~np.isnan(counts[0])].tolist()):
                known = is_counted & (root.links.line == line)
                by_line[:, line] = counts[:, known].sum(axis=1) / root.daytime[known].sum()
            inherited = np.where(self.in_parent == NEW, np.nan, (counts / root.daytime)[:, self.in_parent])
            factors[day] = np.where(np.isnan(inherited), by_line[:, self.links.line], inherited)
        return factors


@lru_cache(maxsize=8)
def trains_of(topology: Topology) -> Trains:
    return Trains(topology)

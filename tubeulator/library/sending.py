"""Which demand is meant, and how a model sends it: over the whole day, or hour by hour."""

from collections.abc import Callable
from functools import cached_property

from tubeulator.files.spreadsheets import Source
from tubeulator.library.backends import Backend
from tubeulator.network.clock import WHOLE_WEEKDAY, Day, When
from tubeulator.passengers.choice import RouteChoice
from tubeulator.passengers.defaults import default_demand
from tubeulator.passengers.demand import Demand
from tubeulator.passengers.hourly import HourlyLoads
from tubeulator.passengers.loads import Loads
from tubeulator.passengers.new_stations import on_parent, on_proposal
from tubeulator.passengers.tables import read_demand
from tubeulator.progress import Progress, unreported
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.disruptions import Disruptions
from tubeulator.search.options import SearchOptions


def demand_from(
    table: Source | Demand | None, automaton: Automaton, encoding: str | None = None, day: Day = "weekday"
) -> Demand:
    """With no table, the network's default for that day. Unknown stations are named in a warning."""
    if table is None:
        return default_demand(automaton, day)
    if isinstance(table, Demand):
        return table
    demand = read_demand(table, automaton.topology, encoding)
    demand.reading.announce()
    return on_proposal(demand, automaton.topology)


Search = Callable[[Backend, Demand, Disruptions, SearchOptions, Progress], Loads]


def searched(
    model: Backend, demand: Demand, disruptions: Disruptions, options: SearchOptions, progress: Progress
) -> Loads:
    return model.loads(demand, disruptions, options, progress)


class Sender:
    """One model's, for one demand and one time. `search` finds routes that depend on neither the hour nor crowding."""

    def __init__(
        self,
        model: Backend,
        demand: Demand,
        options: SearchOptions,
        when: When,
        progress: Progress = unreported,
        search: Search = searched,
    ) -> None:
        demand = (demand.whole_day or demand) if when.hours else demand
        self.demand = demand if demand.day in (None, when.day) else default_demand(model.automaton, when.day)
        self.model, self.options, self.when, self.progress = model, options, when, progress
        self._search = search

    def under(self, disruptions: Disruptions, progress: Progress | None = None) -> Loads:
        if not (disruptions or self.demand.topology.parent):
            return self.usual
        usual = self.usual if self.when.hours and self._chooses(self.model) else None
        assert isinstance(usual, HourlyLoads | None)
        return self._sent(self.model, self.demand, disruptions, usual, progress or self.progress)

    @cached_property
    def usual(self) -> Loads:
        """Undisrupted and, for a proposal, on its parent."""
        if self.demand.topology.parent:
            return self._sent(self.model.on_parent(), on_parent(self.demand), (), None, self.progress)
        return self._sent(self.model, self.demand, (), None, self.progress)

    def _sent(
        self, model: Backend, demand: Demand, disruptions: Disruptions, usual: HourlyLoads | None, progress: Progress
    ) -> Loads:
        if self.when == WHOLE_WEEKDAY:
            return self._search(model, demand, disruptions, self.options, progress)
        if self._chooses(model) and isinstance(choice := model.solver(), RouteChoice):
            return HourlyLoads(model.automaton, choice, demand, self.when, disruptions, usual, progress)

        def carrier(some: Demand, stopped: Disruptions) -> Loads:
            return self._search(model, some, stopped, self.options, progress)

        return HourlyLoads(model.automaton, carrier, demand, self.when, disruptions)

    def _chooses(self, model: Backend) -> bool:
        return bool(model.fit and self.options.told)

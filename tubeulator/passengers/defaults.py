"""The fit, the demand and the shape of the day that a network has until a user gives their own."""

from functools import cache, lru_cache

import numpy as np

from tubeulator.errors import JourneyError
from tubeulator.network.clock import Day
from tubeulator.network.geometry import distance_metres
from tubeulator.network.topology import Topology
from tubeulator.passengers.demand import Demand, even_demand
from tubeulator.passengers.demand_model import DemandModel, load_demand_model
from tubeulator.passengers.fits import Fit, load_fit
from tubeulator.passengers.new_stations import on_proposal
from tubeulator.passengers.timing import Timing, tilted
from tubeulator.passengers.trains import trains_of
from tubeulator.paths import DATA
from tubeulator.routing.automaton import Automaton, parent_automaton
from tubeulator.routing.matrix import minutes_matrix

FOLDER = DATA / "passengers"
FIT_FILE = "london-fit.json"
# For a London that was saved by an earlier release. Their terms stand for the trains that it lacks.
UNCOUNTED_FIT_FILE, UNDERCOUNTED_FIT_FILE = "london-fit-uncounted.json", "london-fit-undercounted.json"
DEMAND_FILE = "london-demand-{day}.json"
QUIETEST = 0.01  # of the busiest hour: the least for one in which a user's journeys set off and trains run


def default_fit(topology: Topology) -> Fit:
    """London's on a network with London's stations. Elsewhere the four numbers, with a label that says so."""
    if not is_london(topology):
        return Fit()
    if (network := topology.root.network).hourly_trains:
        return _london_fit(FIT_FILE)
    return _london_fit(UNDERCOUNTED_FIT_FILE if network.counts_trains else UNCOUNTED_FIT_FILE)


def default_demand(automaton: Automaton, day: Day = "weekday") -> Demand:
    """London's modelled day on a network with London's stations. Elsewhere, every pair alike."""
    return _default_demand(automaton, day)


def timing_of(demand: Demand, automaton: Automaton, day: Day) -> Timing:
    """London's profile of that day, in the hours that have trains.

    It rests on the parent's usual day alone, so that no disruption or proposal moves a journey to another hour.
    """
    if demand.hours_fault:
        raise JourneyError(demand.hours_fault)
    if day not in demand.timings:
        topology = automaton.topology
        places = [tuple(_nearest_old(topology, station) for station in place) for place in demand.places]
        profile = _london_demand_model(day).profile([[topology.stations[s].id for s in place] for place in places])
        has_trains = np.nansum(trains_of(topology.root).by_hour(day), axis=1) > 0
        is_any_hour = demand.periods or not profile.overall[has_trains].any()
        overall = profile.overall.clip(min=QUIETEST * profile.overall.max()) if is_any_hour else profile.overall
        usual = parent_automaton(automaton) if topology.parent else automaton.under(())
        minutes = minutes_matrix(usual, places) if demand.periods else None
        overall = overall * has_trains if has_trains.any() else overall
        overall = overall if minutes is None else tilted(overall, demand, minutes)
        demand.timings[day] = Timing(demand, profile._replace(overall=overall), minutes)
    return demand.timings[day]


def is_london(topology: Topology) -> bool:
    return topology.root.index.keys() == _london_demand_model("weekday").station_ids


@lru_cache(maxsize=4)
def _default_demand(automaton: Automaton, day: Day) -> Demand:
    if (topology := automaton.topology).parent:  # from the parent's minutes, or a new line would make journeys
        return on_proposal(default_demand(parent_automaton(automaton), day), topology)
    return _london_demand_model(day).demand(automaton) if is_london(topology) else even_demand(topology)


def _nearest_old(topology: Topology, station: int) -> int:
    if station < topology.old_size:
        return station
    stations = topology.stations
    return min(range(topology.old_size), key=lambda old: distance_metres(stations[station], stations[old]))


@cache
def _london_fit(name: str) -> Fit:
    return load_fit(FOLDER / name)


@cache
def _london_demand_model(day: Day) -> DemandModel:
    return load_demand_model(FOLDER / DEMAND_FILE.format(day=day))

"""The fit and the demand that a network has until a user gives their own."""

from functools import cache, lru_cache

from tubeulator.network.topology import Topology
from tubeulator.passengers.demand import Demand, even_demand
from tubeulator.passengers.demand_model import DemandModel, load_demand_model
from tubeulator.passengers.fits import Fit, load_fit
from tubeulator.passengers.new_stations import on_proposal
from tubeulator.paths import DATA
from tubeulator.routing.automaton import Automaton, parent_automaton

FOLDER = DATA / "passengers"
FIT_FILE = "london-fit.json"
UNCOUNTED_FIT_FILE = "london-fit-uncounted.json"  # for a London saved without trains per hour: its terms stand for them
DEMAND_FILE = "london-demand.json"


def default_fit(topology: Topology) -> Fit:
    """London's on a network with London's stations. Elsewhere the four numbers, with a label that says so."""
    if not _is_london(topology := topology.root):
        return Fit()
    return _london_fit(FIT_FILE if topology.network.counts_trains else UNCOUNTED_FIT_FILE)


@lru_cache(maxsize=4)
def default_demand(automaton: Automaton) -> Demand:
    """London's modelled weekday on a network with London's stations. Elsewhere, every pair alike."""
    if (topology := automaton.topology).parent:  # from the parent's minutes, or a new line would make journeys
        return on_proposal(default_demand(parent_automaton(automaton)), topology)
    return _london_demand_model().demand(automaton) if _is_london(topology) else even_demand(topology)


def _is_london(topology: Topology) -> bool:
    return topology.index.keys() == _london_demand_model().station_ids


@cache
def _london_fit(name: str) -> Fit:
    return load_fit(FOLDER / name)


@cache
def _london_demand_model() -> DemandModel:
    return load_demand_model(FOLDER / DEMAND_FILE)

"""The passengers on each move, added up by hop, by station and by line.

Each tally is a table of figures alone, indexed by ids, so that two networks' tallies can be joined.
"""

from functools import lru_cache
from itertools import pairwise

import numpy as np
import pandas as pd

from tubeulator.network.geometry import distance_metres
from tubeulator.network.schema import WALK
from tubeulator.network.topology import Topology
from tubeulator.passengers.counterparts import Ids
from tubeulator.passengers.loads import Loads, links_of
from tubeulator.routing.automaton import on_new_track
from tubeulator.routing.costs import CHANGE_SLOTS
from tubeulator.routing.track import stopping_path


def by_hop(loads: Loads, ids: Ids, moves: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"passengers": loads.by_link(moves)}, link_ids(loads.topology, ids))


def by_station(loads: Loads, ids: Ids, moves: np.ndarray) -> pd.DataFrame:
    """A change counts where the next train is boarded."""
    table, topology = loads.automaton.graph.move_table, loads.topology
    start, end = topology.hop_ends[table.hop].T
    sets_off = table.source < topology.size

    def total(station: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        return np.bincount(station, amounts, topology.size)

    figures = {
        "entries": total(start, moves * sets_off),
        "exits": total(end, moves) - total(start, moves * ~sets_off),
        "changes": total(start, moves * (table.change_cost % CHANGE_SLOTS)),
    }
    return pd.DataFrame(figures, list(ids.stations))


def by_line(loads: Loads, ids: Ids, moves: np.ndarray) -> pd.DataFrame:
    """Whoever stays aboard a train that runs on as another line does not board again."""
    table, topology = loads.automaton.graph.move_table, loads.topology
    boardings = np.bincount(table.line, moves * table.starts_leg, topology.walk_line + 1)
    km = np.bincount(loads.links.line, loads.by_link(moves) * _kilometres(topology), topology.walk_line + 1)
    return pd.DataFrame({"boardings": boardings[:-1], "passenger_km": km[:-1]}, list(ids.lines))


def new_track_riders(loads: Loads) -> float:
    """Those who move onto a proposal's new track from anywhere else."""
    is_new, table = on_new_track(loads.automaton.under(())), loads.automaton.graph.move_table
    return float(loads.moves[is_new[table.target] & ~is_new[table.source]].sum())


@lru_cache(maxsize=8)
def link_ids(topology: Topology, ids: Ids) -> pd.MultiIndex:
    stations, links = list(ids.stations), links_of(topology)
    return pd.MultiIndex(
        [stations, stations, [*ids.lines, f" {WALK}"]], [*links.ends.T, links.line], verify_integrity=False
    )


@lru_cache(maxsize=8)
def _kilometres(topology: Topology) -> np.ndarray:
    """[links]: in straight lines between the stations that each passes."""
    links, stations = links_of(topology), topology.stations
    paths = (stopping_path(topology, line, topology.hops[hop]) for line, hop in zip(links.line.tolist(), links.hop))
    return np.array([sum(distance_metres(stations[a], stations[b]) for a, b in pairwise(path)) for path in paths]) / 1e3

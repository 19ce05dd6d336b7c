"""Loads by stretch and line, both ways together, for a table that a person reads."""

from functools import lru_cache

import networkx as nx
import numpy as np
import pandas as pd

from tubeulator.network.topology import Topology
from tubeulator.passengers.counts import sections
from tubeulator.passengers.loads import Loads

LISTED = 1e-4  # of the demand: less than this would only pad a list


def leading_stretches(loads: Loads, hops: pd.DataFrame, limit: int = 10, relieved: bool = False) -> pd.DataFrame:
    """The busiest of these hops or, if they have a `gain`, those that gain most or are most `relieved`.

    A line has one row for each section between junctions. Columns are `from` and `to` (ids), `line`, and the figures.
    """
    topology, links = loads.topology, loads.links
    ends = np.sort(links.ends)
    table = pd.DataFrame({"from": ends[:, 0], "to": ends[:, 1], "line": links.line}).join(hops)
    table = table.groupby(["from", "to", "line"], as_index=False).sum()
    measure = table["gain" if "gain" in table else "passengers"] * (-1 if relieved else 1)
    if relieved and "added" in table:
        measure *= is_emptier(table["gain"], table["added"])
    table = table.loc[measure[measure > LISTED * loads.demand.total].sort_values(ascending=False, kind="stable").index]
    section = section_numbers(topology)
    keys = pd.Series([(section[a, b], line) for a, b, line in zip(table["from"], table["to"], table["line"])])
    table = table[~keys.duplicated().to_numpy(bool)].head(limit).reset_index(drop=True)
    ids = np.array([station.id for station in topology.stations], dtype=object)
    lines = np.array(topology.line_names, dtype=object)
    return table.assign(**{"from": ids[table["from"]], "to": ids[table["to"]], "line": lines[table["line"]]})


def is_emptier(gain: pd.Series, added: pd.Series | float) -> pd.Series:
    """Today's passengers may leave only because those of new stations crowd them out, which is no relief."""
    return gain + added < 0


@lru_cache(maxsize=8)
def section_numbers(topology: Topology) -> dict[tuple[int, int], int]:
    return {edge: number for number, edges in enumerate(sections(nx.Graph(topology.hops))) for edge in edges}

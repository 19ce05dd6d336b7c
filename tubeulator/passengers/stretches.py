"""Loads by stretch and line, both ways together, for a table that a person reads."""

import networkx as nx
import numpy as np
import pandas as pd

from tubeulator.network.topology import Topology
from tubeulator.passengers.counts import sections
from tubeulator.passengers.links import links_of
from tubeulator.passengers.loads import Loads

NOISE = 1e-6  # of the demand


def leading_stretches(loads: Loads, usual: Loads | None = None, limit: int = 10) -> pd.DataFrame:
    """The busiest or, against `usual`, those that gain most. A line has one row for each section between junctions.

    Columns are `from` and `to` (ids), `line` and `passengers`; and with `usual`, that and `gain`.
    """
    topology = loads.demand.topology
    links = links_of(topology)
    ends = np.sort(links.ends)
    table = pd.DataFrame({"from": ends[:, 0], "to": ends[:, 1], "line": links.line, "passengers": loads.passengers})
    if usual is not None:
        table = table.assign(usual=usual.passengers, gain=loads.passengers - usual.passengers)
    table = table.groupby(["from", "to", "line"], as_index=False).sum()
    measure = table.columns[-1]
    table = table[table[measure] > NOISE * loads.demand.total].sort_values(measure, ascending=False, kind="stable")
    section = _section_numbers(topology)
    keys = pd.Series([(section[a, b], line) for a, b, line in zip(table["from"], table["to"], table["line"])])
    table = table[~keys.duplicated().to_numpy(bool)].head(limit).reset_index(drop=True)
    ids = np.array([station.id for station in topology.stations], dtype=object)
    lines = np.array(topology.line_names, dtype=object)
    return table.assign(**{"from": ids[table["from"]], "to": ids[table["to"]], "line": lines[table["line"]]})


def _section_numbers(topology: Topology) -> dict[tuple[int, int], int]:
    return {edge: number for number, edges in enumerate(sections(nx.Graph(topology.hops))) for edge in edges}

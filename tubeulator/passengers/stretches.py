"""Loads by stretch and line, both ways together, for a table that a person reads."""

from functools import lru_cache
from typing import Any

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
    either_way, link = np.unique(np.c_[np.sort(links.ends), links.line], axis=0, return_inverse=True)
    sums = {name: np.bincount(link, np.nan_to_num(column.to_numpy()[: links.size])) for name, column in hops.items()}
    measure = sums["gain" if "gain" in sums else "passengers"] * (-1 if relieved else 1)
    if relieved and "added" in sums:
        measure *= is_emptier(sums["gain"], sums["added"])
    order = np.argsort(-measure, kind="stable")[: np.count_nonzero(measure > LISTED * loads.demand.total)]
    section, leading = section_numbers(topology), dict[tuple[int, int], int]()
    for row, (a, b, line) in zip(order.tolist(), either_way[order].tolist()):
        leading.setdefault((section[a, b], line), row)
    rows = [*leading.values()][:limit]
    starts, ends, lines = either_way[rows].T
    ids = np.array([station.id for station in topology.stations], dtype=object)
    labels = {"from": ids[starts], "to": ids[ends], "line": np.array(topology.line_names, dtype=object)[lines]}
    return pd.DataFrame(labels | {name: column[rows] for name, column in sums.items()})


def is_emptier(gain: Any, added: Any) -> Any:
    """Today's passengers may leave only because those of new stations crowd them out, which is no relief."""
    return gain + added < 0


@lru_cache(maxsize=8)
def section_numbers(topology: Topology) -> dict[tuple[int, int], int]:
    return {edge: number for number, edges in enumerate(sections(nx.Graph(topology.hops))) for edge in edges}

"""AequilibraE's two assignments of a graph and a demand that `benchmarks.flows` saved. It prints seconds and loads.

It runs in an environment of its own, so it imports nothing of Tubeulator's.
"""

import json
import sys
import time
from typing import Any

import numpy as np
import pandas as pd
from aequilibrae.paths import Graph, HyperpathGenerating, RouteChoice

ROUTES = 5  # searches for a pair, which find fewer distinct routes. By default it makes up to a hundred
REPEATS = 9


def by_hyperpaths(saved: Any) -> dict[str, Any]:
    """Optimal strategies (Spiess and Florian), its fastest method."""
    edges = pd.DataFrame({"tail": saved["source"], "head": saved["target"]})
    edges = edges.assign(trav_time=saved["minutes"], freq=saved["trains_per_minute"])
    origins, destinations = np.ascontiguousarray(saved["pairs"].T, dtype=np.uint32)
    ends = {"o_vert_ids": np.unique(origins), "d_vert_ids": np.unique(destinations)}
    journeys, nodes, times = saved["journeys"], np.arange(edges[["tail", "head"]].max(axis=None) + 1), []
    for _ in range(REPEATS):
        began = time.process_time()
        hyperpaths = HyperpathGenerating(edges, nodes_to_indices=nodes, **ends)
        hyperpaths.assign(origins, destinations, journeys, threads=1)
        times.append(time.process_time() - began)
    return {"seconds": float(np.median(times)), "loads": hyperpaths._edges["volume"].tolist()}


def by_listed_routes(saved: Any) -> dict[str, Any]:
    """A path-size logit on routes found by link penalisation."""
    links = pd.DataFrame({"a_node": saved["source"] + 1, "b_node": saved["target"] + 1, "cost": saved["cost"]})
    graph = Graph()
    graph.network = links.assign(link_id=links.index + 1, direction=1)
    graph.prepare_graph(np.unique(saved["pairs"]) + 1)
    graph.set_graph("cost")
    graph.set_blocked_centroid_flows(False)
    pairs = pd.MultiIndex.from_arrays((saved["pairs"] + 1).T, names=["origin id", "destination id"])

    began = time.process_time()
    choice = RouteChoice(graph)
    choice.set_cores(1)
    choice.set_choice_set_generation("link-penalisation", max_routes=ROUTES, max_depth=ROUTES, penalty=1.1)
    choice.add_demand(pd.DataFrame({"journeys": saved["journeys"]}, index=pairs))
    choice.prepare()
    choice.execute(perform_assignment=True)
    loads = choice.get_load_results()["journeys_tot"].reindex(links.index + 1, fill_value=0)
    seconds = time.process_time() - began
    return {"seconds": seconds, "loads": loads.tolist(), "routes": len(choice.get_results()) / len(pairs)}


if __name__ == "__main__":
    problem = np.load(sys.argv[1])
    print(json.dumps({"hyperpaths": by_hyperpaths(problem), "listed": by_listed_routes(problem)}))

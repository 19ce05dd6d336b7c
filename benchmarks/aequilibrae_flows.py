"""AequilibraE's path-size logit on a graph and a demand that `benchmarks.flows` saved. It prints seconds and loads.

It runs in an environment of its own, so it imports nothing of Tubeulator's.
"""

import json
import sys
import time

import numpy as np
import pandas as pd
from aequilibrae.paths import Graph, RouteChoice

ROUTES = 5  # and no more searches than that for a pair: by default it makes up to a hundred, and takes far longer


def main(path: str) -> None:
    saved = np.load(path)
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
    print(json.dumps({"seconds": time.process_time() - began, "loads": loads.tolist()}))


if __name__ == "__main__":
    main(sys.argv[1])

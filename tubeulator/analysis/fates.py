"""What became of every hypothesis of a search."""

import math

import pandas as pd

from tubeulator.analysis.steps import Reading
from tubeulator.route import Route
from tubeulator.search.trace import ROOT, Trace

FINISHED, OUTRANKED, PRUNED, STUCK = "finished", "outranked", "pruned", "dead end"


def endings(trace: Trace, routes: list[Route], reading: Reading) -> pd.DataFrame:
    """How every hypothesis ended: the finished ones by rank, then the rest by probability.

    `path` lists its nodes. A pruned extension has no node, so it gets a number of its own below ROOT.
    """
    parents, scores = trace.nodes.parent.tolist(), trace.nodes.score.tolist()
    paths: list[tuple[int, ...]] = []
    for node, parent in enumerate(parents):
        paths.append((*(paths[parent] if parent != ROOT else ()), node))
    ranks = {route.decoding.hypothesis.nodes[-1]: rank for rank, route in enumerate(routes, 1) if route.decoding}
    pruned = list(trace.pruned())
    continued = {*parents, *(cut.parent for cut in pruned)}

    rows = []
    for node in set(range(len(parents))) - continued:
        fate = FINISHED if node in ranks else OUTRANKED if trace.nodes.finished[node] else STUCK
        at = int(trace.frames[trace.nodes.frame[node]].at[trace.nodes.row[node]])
        rows.append(
            (ranks.get(node), fate, scores[node], reading.token_words(at, trace.nodes.token[node]), paths[node])
        )
    for i, cut in enumerate(pruned):
        path = (*(paths[cut.parent] if cut.parent != ROOT else ()), ROOT - 1 - i)
        rows.append((None, PRUNED, cut.score, reading.token_words(cut.at, cut.token), path))
    table = pd.DataFrame(rows, columns=["rank", "fate", "score", "last_choice", "path"]).astype({"rank": "Int64"})
    table = table.assign(step=table["path"].map(len), probability=table["score"].map(math.exp))
    return table.sort_values(["rank", "score"], ascending=[True, False], ignore_index=True).drop(columns="score")

"""A search as frames to animate. Everything here is read from its trace."""

import math
from typing import Any

from tubeulator.analysis.fates import leaves
from tubeulator.analysis.growth import Growth
from tubeulator.results.route import Route
from tubeulator.results.words import lines_ridden

LOSERS_A_FRAME = 25


def playback(growth: Growth, routes: list[Route]) -> list[dict[str, Any]]:
    """Each frame ranks one step's extensions: all that were kept, and the most probable of the rest.

    An extension repeats its parent's first `shared` stations, and goes on through `more`.
    """
    ends = {ending.path[-1]: ending for ending in leaves(growth, routes)}
    frames = []
    for _, step in growth.extensions.groupby("frame"):
        rows, shown = [], step[: int((step["node"] >= 0).sum()) + LOSERS_A_FRAME]
        for parent, at, token, score, node in zip(
            *(shown[c].tolist() for c in ("parent", "at", "token", "score", "node"))
        ):
            before = growth.stations(parent)
            after = growth.stations(node) if node >= 0 else growth.stations_after(parent, token)
            shared = next((i for i, (a, b) in enumerate(zip(before, after)) if a != b), min(len(before), len(after)))
            row = {
                "parent": parent,
                "node": node,
                "shared": shared,
                "more": after[shared:],
                "p": float(f"{math.exp(score):.3g}"),
            }
            row["words"] = growth.rules.token_words(at, token)
            if ending := ends.get(node):
                row |= {"fate": ending.fate, "rank": ending.rank, "arrived": growth.arrived(node)}
                if ending.rank:
                    route = routes[ending.rank - 1]
                    row["name"] = f"{route.minutes:.1f} min · {lines_ridden(route)}"
            rows.append(row)
        frames.append({"candidates": rows, "total": len(step)})
    return frames

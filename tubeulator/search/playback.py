"""A search as frames to animate. Everything here is read from its trace."""

import math
from typing import Any

from tubeulator.search.fates import OUTRANKED, RULED_OUT, Ending, leaves
from tubeulator.search.growth import Growth
from tubeulator.search.options import SearchOptions
from tubeulator.search.route import Route
from tubeulator.search.trace import Dropped
from tubeulator.search.words import route_names, ways_apart

LOSERS_A_FRAME = 25


def playback(growth: Growth, routes: list[Route]) -> list[dict[str, Any]]:
    """Each frame ranks one step's extensions: all that were kept, and the most probable of the rest.

    An extension repeats its parent's first `shared` stations, and goes on through `more`. Its `way` tells it from
    others with the same `words`. Where the search drew its steps, a kept one has its `draws`. An arrival
    that is no route in the end keeps its place until the step `out_at`.
    """
    ends = {ending.path[-1]: ending for ending in leaves(growth, routes)}
    names = route_names(routes)
    arrivals, frames = [ending for node, ending in ends.items() if growth.arrived(node)], []
    for _, step in growth.extensions.groupby("frame"):
        rows, shown = [], step[: int((step["node"] >= 0).sum()) + LOSERS_A_FRAME]
        paths = []
        for parent, at, token, score, node, ruled_out in zip(
            *(shown[c].tolist() for c in ("parent", "at", "token", "score", "node", "ruled_out"))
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
            if draws := growth.trace.draws.get(node):
                row["draws"] = draws
            if ruled_out:
                row["fate"] = _closed_by(growth.trace.options)
            if ending := ends.get(node):
                row |= {"fate": ending.fate, "rank": ending.rank, "arrived": growth.arrived(node)}
                if ending.rank:
                    row["name"] = f"{routes[ending.rank - 1].minutes:.1f} min · {names[ending.rank - 1]}"
                elif row["arrived"]:
                    row["out_at"] = _out_at(growth, ending, arrivals)
            rows.append(row)
            paths.append(after)
        for row, way in zip(rows, ways_apart(growth.rules.topology, [row["words"] for row in rows], paths)):
            row |= {"way": way} if way else {}
        frames.append({"candidates": rows, "total": len(step)})
    return frames


def _closed_by(options: SearchOptions) -> str:
    limits = [name for name, is_set in (("top-k", options.top_k), ("top-p", options.top_p < 1)) if is_set]
    return f"outside {' or '.join(limits)}" if limits else RULED_OUT


def _out_at(growth: Growth, loser: Ending, arrivals: list[Ending]) -> int:
    """The step by which those that it lost to had arrived too."""
    options, needed = growth.trace.options, 1
    if loser.fate == Dropped.DUPLICATE.value:
        rivals = [each for each in arrivals if each.rank and each.stations == loser.stations]
    elif loser.fate != OUTRANKED:
        rivals = [loser]
    elif options.ranks_by_probability:
        rivals = [each for each in arrivals if each.rank or each.probability > loser.probability]
        needed = options.width
    else:  # any other rule has settled it once its routes are in
        rivals = [each for each in arrivals if each.rank]
        needed = len(rivals)
    own, *steps = (growth.trace.nodes.frame.item(each.path[-1]) + 1 for each in (loser, *rivals))
    return max([own, *sorted(steps)[:needed]])

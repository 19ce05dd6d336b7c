"""A search's trace as a tree of station sequences: where every hypothesis went, step by step."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from tubeulator.models.rules.base import Reason, Rules, Sketcher, StageMasks, stages_of
from tubeulator.network.topology import Hop
from tubeulator.routing.journey import Journey
from tubeulator.search.trace import ROOT, Trace

Stations = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Growth:
    """For a search of one journey."""

    trace: Trace
    rules: Rules
    journey: Journey

    @cached_property
    def paths(self) -> dict[int, tuple[int, ...]]:
        """Each node's line of descent, itself included."""
        paths: dict[int, tuple[int, ...]] = {ROOT: ()}
        for node, parent in enumerate(self.trace.nodes.parent.tolist()):
            paths[node] = (*paths[parent], node)
        return paths

    @cached_property
    def extensions(self) -> pd.DataFrame:
        """Every option that the mask allowed, by step and then best first. `node` is -1 if it was not kept."""
        nodes, parts = self.trace.nodes, []
        scores = np.append(nodes.score, 0)  # ROOT is the last
        for number, frame in enumerate(self.trace.frames):
            row, slot = np.nonzero(frame.reasons == Reason.ALLOWED if frame.eligible is None else frame.eligible)
            parent, token, step_score = frame.nodes[row], frame.tokens[row, slot], frame.log_probs[row, slot]
            won = np.full((len(frame.nodes), int(frame.tokens.max()) + 1), -1)
            mine = np.flatnonzero(nodes.frame == number)
            won[nodes.row[mine], nodes.token[mine]] = mine
            node, score = won[row, token], scores[parent] + step_score
            ruled_out = np.zeros(len(row), dtype=bool) if frame.ruled_out is None else frame.ruled_out[row, slot]
            columns = (np.full(len(row), number), parent, frame.at[row], token, step_score, score, node, ruled_out)
            order = np.lexsort((-score, node, node < 0))  # those kept lie in the order in which they won a place
            parts.append([column[order] for column in columns])
        names = ("frame", "parent", "at", "token", "step_score", "score", "node", "ruled_out")
        return pd.DataFrame(dict(zip(names, map(np.concatenate, zip(*parts)))))

    def stations(self, node: int) -> Stations:
        if node not in self._stations:
            for each in self.paths[node]:
                if each not in self._stations:
                    parent, token = self.trace.nodes.parent.item(each), self.trace.nodes.token.item(each)
                    self._stations[each] = self.stations_after(parent, token)
        return self._stations[node]

    def stations_after(self, parent: int, token: int) -> Stations:
        """The line model names no stations, so it is drawn as near to its target as its lines can go."""
        before = self.stations(parent)
        if "station" in self.rules.heads or "exit" in self.rules.heads:
            return before + self.rules.path(before[-1], token)[1:]
        nodes, path = self.trace.nodes, self.paths[parent]
        ends = [i for i, node in enumerate(path, 1) if nodes.finished[node]]
        done = self.stations(path[ends[-1] - 1] if ends else ROOT)
        tokens = [*nodes.token[list(path[ends[-1] if ends else 0 :])].tolist(), token]
        visited = done[-1:] if self.journey.doubles_back else done
        if (key := (len(ends), visited)) not in self._sketchers:
            self._sketchers[key] = self.rules.sketcher(self._stage_masks[len(ends)], visited)
        return done + self._sketchers[key](tuple(tokens))[1:]

    def arrived(self, node: int) -> bool:
        """At the destination, and not only at a waypoint."""
        finished = self.trace.nodes.finished
        return bool(finished[node]) and int(finished[list(self.paths[node])].sum()) == len(self.journey.targets)

    def jumps(self, stations: Stations) -> list[Hop]:
        return [hop for hop in pairwise(stations) if hop not in self.rules.topology.hop_index]

    def words(self, node: int) -> str:
        nodes = self.trace.nodes
        return self.rules.token_words(
            self.trace.frames[nodes.frame[node]].at.item(nodes.row[node]), nodes.token.item(node)
        )

    @cached_property
    def _stations(self) -> dict[int, Stations]:
        return {ROOT: (self.journey.origin,)}

    @cached_property
    def _sketchers(self) -> dict[tuple[int, Stations], Sketcher]:
        return {}

    @cached_property
    def _stage_masks(self) -> list[StageMasks]:
        return [self.rules.stage_masks([stage]) for stage in stages_of(self.journey)]

"""What a map shows of a network, wherever its stations are put: the track, and which lines run and stop on it."""

from collections import defaultdict
from functools import lru_cache
from itertools import pairwise

from tubeulator.network.topology import Hop, Topology
from tubeulator.routing.track import stopping_path

Stations = tuple[int, ...]


def section_of(a: int, b: int) -> Hop:
    return (a, b) if a < b else (b, a)


class Railway:
    """A section joins two neighbours on the stopping track, the lower first. Non-stop trains run over several."""

    def __init__(self, topology: Topology) -> None:
        self.topology = topology
        self._passed = {
            (line, hop): stopping_path(topology, line, hop)
            for hop, by_line in topology.hop_minutes.items()
            for line in by_line
        }
        # Each service's line and every station that it passes, in the line's first direction.
        courses = {
            (run.line, self.passed(run.stops, run.line)[:: 1 - 2 * run.direction]): None for run in topology.runs
        }
        self.courses: list[tuple[int, Stations]] = list(courses)
        lines = defaultdict(set)
        for line, stations in self.courses:
            for hop in pairwise(stations):
                lines[section_of(*hop)].add(line)
        self.sections: dict[Hop, list[int]] = {section: sorted(lines[section]) for section in sorted(lines)}
        self.walks: list[Hop] = sorted({section_of(*walk) for walk in topology.walks} - self.sections.keys())
        self.interchanges = self._interchanges()
        self.termini = {stations[end] for _, stations in self.courses for end in (0, -1)}

    def passed(self, stops: Stations, line: int | None = None) -> Stations:
        """The stops, with the stations passed between them. With no line, each hop takes its first."""
        stations = list(stops[:1])
        for hop in pairwise(stops):
            usual = min(self.topology.hop_minutes.get(hop, ()), default=-1)
            path = self._passed.get((usual if line is None else line, hop)) or self._passed.get((usual, hop), hop)
            stations += path[1:]
        return tuple(stations)

    def _interchanges(self) -> set[int]:
        """Where lines meet, part or branch, where one starts to run fast, and where a walk begins."""
        onward: list[dict[int, set[int]]] = [defaultdict(set) for _ in range(self.topology.size)]
        for (a, b), by_line in self.topology.hop_minutes.items():
            for line in by_line.keys() - {self.topology.walk_line}:
                onward[a][line].add(b)
                onward[b][line].add(a)
        degree = [0] * self.topology.size
        for section in self.sections:
            for station in section:
                degree[station] += 1
        differing = {s for s, by_line in enumerate(onward) if len(set(map(frozenset, by_line.values()))) > 1}
        return differing | {s for s, count in enumerate(degree) if count > 2} | {s for w in self.walks for s in w}


@lru_cache(maxsize=8)
def railway_of(topology: Topology) -> Railway:
    return Railway(topology)

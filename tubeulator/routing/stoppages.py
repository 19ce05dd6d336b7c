"""Which track two stations name, and whose hops stop with it. On a proposal they name what they do on its parent."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from tubeulator.errors import JourneyError
from tubeulator.network.topology import Link, Topology
from tubeulator.routing.overtaking import Stations
from tubeulator.routing.track import Piece, track_of, undirected


class _Stretch(NamedTuple):
    """In order of how well it answers to its two ends."""

    is_new: bool
    only_passes: bool
    length: int
    stations: Stations
    line: int


def closed_links(topology: Topology, a: int, b: int) -> frozenset[Link]:
    """Those shut by closing the track between two stations: both ways, for every train that runs over it.

    Neighbours close the track that joins them. Stations further apart close the shortest stretch that
    one train runs between them.
    """
    known, stretches = _named(topology, a, b)
    if not stretches:
        choices = "; ".join(topology.name(station) for station in topology.neighbours[a])
        raise JourneyError(
            f"No train runs between {topology.name(a)} and {topology.name(b)}, so that is not a section. "
            f"The neighbours of {topology.name(a)} are: {choices}."
        )
    pieces = {piece for stretch in stretches for piece in _pieces(known, stretch)}
    hops = {*pairwise(stretches[0].stations), *pairwise(stretches[0].stations[::-1])}
    walks = {(topology.walk_line, hop) for hop in hops.union(hop for _, hop in _over(known, known, pieces))}
    return frozenset(_over(topology, known, pieces) | {link for link in walks if link[1] in known.walks})


def suspended_links(topology: Topology, line: int, *ends: int) -> set[Link]:
    """A line's, between two stations or everywhere. A fast train stops running if any of its track does."""
    if not ends:
        return {link for link in track_of(topology).links if link[0] == line}
    known, stretches = _named(topology, ends[0], ends[1], line)
    if not stretches:
        name, (a, b) = topology.line_names[line], map(topology.name, ends)
        unserved = [topology.name(end) for end in ends if line not in topology.lines_at[end]]
        cause = f"It does not serve {unserved[0]}." if unserved else "Suspend each branch by itself."
        raise JourneyError(f"No {name} train runs between {a} and {b}. {cause}")
    track, inside = track_of(known), set(stretches[0].stations)
    within = [track.pieces[link] for link in track.links if link[0] == line and inside.issuperset(link[1])]
    return {link for link in _over(topology, known, _pieces(known, stretches[0]).union(*within)) if link[0] == line}


def _named(topology: Topology, a: int, b: int, line: int | None = None) -> tuple[Topology, list[_Stretch]]:
    """The oldest network on which they name a stretch, and that stretch on each line that makes it."""
    if a == b:
        raise JourneyError(f"A section needs two different stations, not {topology.name(a)} twice.")
    for known in dict.fromkeys([topology.root, topology]):
        if max(a, b) < known.size and (found := sorted(_stretches(known, a, b, line))):
            return known, [each for each in found if each[:-1] == found[0][:-1] or _is_back(each, found[0])]
    return topology, []


def _is_back(stretch: _Stretch, other: _Stretch) -> bool:
    return stretch[:3] == other[:3] and stretch.stations == other.stations[::-1]


def _stretches(topology: Topology, a: int, b: int, only: int | None) -> Iterator[_Stretch]:
    """By a walk, by a train that calls at both, and by one that passes them."""
    if only is None and {(a, b), (b, a)} & topology.walks.keys():
        yield _Stretch(max(a, b) in topology.new_stations, False, 2, (a, b), topology.walk_line)
    calls = ((run.line, run.stops) for run in topology.runs)
    for only_passes, courses in ((False, calls), (True, track_of(topology).courses)):
        for line, stops in courses:
            if only in (None, line) and a in stops and b in stops:
                ends = [i for i, stop in enumerate(stops) if stop in (a, b)]
                for stations in (stops[i : j + 1] for i, j in pairwise(ends) if stops[i] != stops[j]):
                    is_new = any((line, hop) in topology.own_track for hop in pairwise(stations))
                    yield _Stretch(is_new, only_passes, len(stations), stations, line)


def _pieces(topology: Topology, stretch: _Stretch) -> set[Piece]:
    track, line, hops = track_of(topology), stretch.line, set(map(undirected, pairwise(stretch.stations)))
    if stretch.only_passes:
        return {piece for link in track.links if link[0] == line for piece in track.pieces[link] if piece.ends in hops}
    links = {(line, way) for hop in hops for way in (hop, hop[::-1])} & track.links
    return {piece for link in links for piece in track.pieces[link]}


def _over(topology: Topology, known: Topology, pieces: set[Piece]) -> set[Link]:
    """The links over some pieces of `known`, which may be its parent, so that stops may have split them since."""
    users = track_of(topology).users
    if known is not topology:
        pieces = {piece for piece in users if piece._replace(ends=piece.laid_as) in pieces}
    return {link for piece in pieces for link in users[piece]}

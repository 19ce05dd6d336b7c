"""Invented metros, which are all that the navigator ever trains on."""

import math
from itertools import pairwise

import numpy as np

from tubeulator.network.schema import Change, Line, Network, Service, Station, Walk

KILOMETRES_PER_DEGREE = 111.0
SHARED_WITHIN, WALK_WITHIN = 0.7, 1.2  # kilometres


def invented_metro(random: np.random.Generator) -> Network:
    """Curved lines that share the stations they pass near, with express trains, varied change times and walks."""
    places: list[np.ndarray] = []
    services = []
    lines = [Line(id=f"L{i}", name=f"Line {i}", colour="#336699") for i in range(random.integers(3, 6))]
    for line in lines:
        stops = _lay_line(places, random)
        pace = math.exp(random.uniform(0, 2))  # minutes a kilometre: wide, so that a delayed line is nothing new
        patterns = [(stops, pace), *[(stops[::2], 0.7 * pace)] * (random.random() < 0.4)]
        for pattern, speed in ((way, speed) for each, speed in patterns if len(each) > 1 for way in (each, each[::-1])):
            minutes = [round(0.3 + speed * math.dist(places[a], places[b]), 1) for a, b in pairwise(pattern)]
            services.append(Service(line=line.id, stops=tuple(map(str, pattern)), minutes=tuple(minutes)))
    numbers = range(len(places))
    near = [(a, b) for a in numbers for b in numbers[:a] if math.dist(places[a], places[b]) < WALK_WITHIN]
    walks = [(a, b, round(random.uniform(2, 12), 1)) for a, b in near if random.random() < 0.15]
    return Network(
        name="invented",
        title="An invented metro",
        stations=tuple(
            Station(id=str(i), name=f"Stop {i}", lon=x / KILOMETRES_PER_DEGREE, lat=y / KILOMETRES_PER_DEGREE)
            for i, (x, y) in enumerate(places)
        ),
        lines=tuple(lines),
        services=tuple(services),
        changes=tuple(Change(station=str(i), minutes=round(random.uniform(0, 12), 1)) for i in numbers),
        walks=tuple(Walk(start=str(a), end=str(b), minutes=m) for i, j, m in walks for a, b in ((i, j), (j, i))),
    )


def _lay_line(places: list[np.ndarray], random: np.random.Generator) -> list[int]:
    """Outwards both ways from a station that is there already, so that the metro is in one piece."""
    if not places:
        places.append(np.zeros(2))
    stops, bearing = [int(random.integers(len(places)))], random.uniform(0, 2 * math.pi)
    for heading in (bearing, bearing + math.pi):
        at, bend = places[stops[-1]], random.normal(0, 0.3)
        for _ in range(random.integers(2, 9)):
            heading += bend + random.normal(0, 0.15)
            at = at + random.uniform(0.8, 2) * np.array([math.cos(heading), math.sin(heading)])
            nearest = min(range(len(places)), key=lambda i: math.dist(places[i], at))
            if math.dist(places[nearest], at) > SHARED_WITHIN:
                nearest = len(places)
                places.append(at)
            stops += [nearest] * (nearest not in stops)
        stops.reverse()
    return stops

"""How full the trains of some routes are, by the flows of an hour."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd

from tubeulator.errors import JourneyError
from tubeulator.passengers.fullness import Fullness
from tubeulator.passengers.route_pricing import price_routes
from tubeulator.passengers.trains import trains_of
from tubeulator.routing.requests import RequestReader
from tubeulator.search.route import Route
from tubeulator.text.wording import JOINER

LEG_FIGURES = ["per_train", "fullness", "crowding"]


def fullest_hops(fullness: Fullness, routes: Iterable[Route] | Route | pd.DataFrame) -> pd.Series:
    """See `Flows.fullness`."""
    loads = fullness.loads
    by_link = np.where(np.isnan(trains_of(loads.topology).daytime), 0, fullness.over_range["fullness"])
    if isinstance(routes, pd.DataFrame):
        if "stations" not in routes:
            raise JourneyError("A table of routes needs a column called `stations`.")
        ridden, index = _priced(fullness, routes["stations"]), routes.index
    else:
        listed = [routes] if isinstance(routes, Route) else list(routes) if isinstance(routes, Iterable) else [routes]
        ridden, index = [[link for leg in _legs(fullness, route) for link in leg] for route in listed], None
    # A walk is empty, but says nothing of a train whose capacity is not known.
    is_ride = loads.links.line != loads.topology.walk_line
    rides = ([link for link in links if is_ride[link]] or links for links in ridden)
    return pd.Series([np.fmax.reduce(by_link[links], initial=np.nan) for links in rides], index, float, "fullness")


def leg_fullness(fullness: Fullness, route: Route) -> pd.DataFrame:
    """See `Flows.legs`."""
    table, fullest = fullness.over_range, fullest_links(fullness, route)
    names = [[route.topology.name(leg.stations[end]) for leg in route.itinerary.legs] for end in (0, -1)]
    found = pd.DataFrame(route.legs)[["line", "from", "to"]].join(
        table.loc[fullest, LEG_FIGURES].reset_index(drop=True)
    )
    return found.assign(from_name=names[0], to_name=names[1])


def fullest_links(fullness: Fullness, route: Route) -> list[int]:
    """One for each leg."""
    per_train = np.nan_to_num(fullness.over_range["per_train"].to_numpy(), nan=-1)
    return [links[per_train[links].argmax()] for links in _legs(fullness, route)]


def _legs(fullness: Fullness, route: Route) -> list[list[int]]:
    if not isinstance(route, Route):
        raise JourneyError(f"Routes are what `routes` returns, or a table with `stations`, not {route!r}.")
    topology, number = fullness.loads.topology, trains_of(fullness.loads.topology).number
    lines = [*(topology.line_index.get(line.id, -1) for line in route.topology.network.lines), topology.walk_line]
    try:
        return [
            [number[lines[leg.line], *hop] for hop in pairwise(topology.index[stop.id] for stop in stops)]
            for leg in route.itinerary.legs
            for stops in [[route.topology.stations[station] for station in leg.stations]]
        ]
    except KeyError:
        raise JourneyError(f"This route is not on the network of these flows ({topology.network.title}).") from None


def _priced(fullness: Fullness, column: Iterable[object]) -> list[list[int]]:
    """The links of each route's fastest reading or, if these disruptions leave it none, of that on the usual day."""
    loads, find = fullness.loads, cache(RequestReader(fullness.loads.topology).station)

    def stations(cell: object) -> list[int]:
        names = [name.strip() for name in cell.split(JOINER)] if isinstance(cell, str) else cell
        return [find(name) for name in names if name] if isinstance(names, Sequence | np.ndarray) else []

    routes = list(map(stations, column))
    links: list[list[int]] = [[] for _ in routes]
    for automaton in dict.fromkeys([loads.automaton, loads.automaton.under(())]):
        if left := [number for number, route in enumerate(routes) if len(route) > 1 and not links[number]]:
            _, uses = price_routes(automaton, [routes[number] for number in left])
            for number, (first, last) in zip(left, pairwise(uses.indptr)):
                links[number] = loads.link_of_move[uses.indices[first:last]].tolist()
    return links

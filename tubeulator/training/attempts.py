"""A model's attempts at journeys as a table, each priced, and costed by a user's own measure. No torch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tubeulator.errors import ConfigError
from tubeulator.routing.automaton import Automaton, at_cost
from tubeulator.routing.costs import CHANGE_SLOTS, costs_minutes
from tubeulator.routing.disruption_text import disruptions_text
from tubeulator.routing.journey import Journey
from tubeulator.routing.own_cost import Cost, CostFunction, OwnCost
from tubeulator.routing.pricing import total_cost

Stations = tuple[int, ...]


def attempts_table(
    automaton: Automaton,
    journeys: Sequence[Journey],
    journey: Sequence[int],
    routes: Sequence[Stations],
    cost: OwnCost | None = None,
) -> pd.DataFrame:
    """A row for each route, begun on its `journey`, which is a place in `journeys`. Stations are given by id.

    One that did not arrive, or cannot be ridden, has no minutes, changes or cost.
    """
    return pd.DataFrame(_columns(automaton, journeys, journey, routes, cost)).astype({"stations": object})


def attempt_row(automaton: Automaton, journey: Journey, route: Stations, cost: OwnCost | None) -> dict[str, Any]:
    """One row of that table, without the time that making a table takes. A missing figure is None."""
    row = {name: column[0] for name, column in _columns(automaton, [journey], [0], [route], cost).items()}
    return row if row["arrived"] else row | dict.fromkeys(row.keys() & {"minutes", "changes", "cost"})


def _columns(
    automaton: Automaton,
    journeys: Sequence[Journey],
    journey: Sequence[int],
    routes: Sequence[Stations],
    cost: OwnCost | None,
) -> dict[str, Any]:
    ids, totals = list(automaton.topology.index), _totals(automaton, journeys, journey, routes)
    arrived = ~np.isnan(totals)
    words = [disruptions_text(automaton.topology, each.disruptions) for each in journeys]
    columns = {
        "from": [ids[journeys[each].origin] for each in journey],
        "to": [ids[journeys[each].destination] for each in journey],
        "stations": [[ids[station] for station in route] for route in routes],
        "arrived": arrived,
        "minutes": costs_minutes(totals),
        "changes": totals % CHANGE_SLOTS,
        "disruptions": [words[each] for each in journey],
    }
    if isinstance(cost, Cost):  # the cheapest way to ride some stations may not be the fastest way
        return columns | {"cost": costs_minutes(_totals(at_cost(automaton, cost), journeys, journey, routes))}
    if cost is None:
        return columns
    costs = np.full(len(routes), np.nan)
    if arrived.any():
        costs[arrived] = _called(cost, pd.DataFrame(columns)[arrived].astype({"changes": int}).reset_index(drop=True))
    return columns | {"cost": costs}


def _totals(
    automaton: Automaton, journeys: Sequence[Journey], journey: Sequence[int], routes: Sequence[Stations]
) -> np.ndarray:
    """NaN for a route that is no way to make its journey."""
    totals = {}
    for each, route in dict.fromkeys(zip(journey, routes)):
        wanted = journeys[each]
        arrives = len(route) > 1 and route[-1] == wanted.destination
        totals[each, route] = total_cost(automaton.under(wanted.disruptions), route) if arrives else None
    return np.array([totals[each] for each in zip(journey, routes)], dtype=float)


def _called(cost: CostFunction, arrivals: pd.DataFrame) -> np.ndarray:
    assert cost.call
    rows = arrivals.index
    answer: Any = cost.call(arrivals)
    wanted = f"The cost, {cost}, must return a number of minutes for each of the {len(rows):,} routes that it is given"
    try:
        minutes = np.asarray(answer.sort_index() if isinstance(answer, pd.Series) else answer, dtype=float)
    except (TypeError, ValueError) as error:
        raise ConfigError(f"{wanted}, but not all that it returned were numbers.") from error
    if minutes.shape != rows.shape:
        gave = f"values of shape {minutes.shape}" if minutes.shape else f"{answer!r}"
        raise ConfigError(f"{wanted}, but it returned {gave}.")
    if not np.isfinite(minutes).all():
        raise ConfigError(f"{wanted}, but it returned {minutes[~np.isfinite(minutes)][0]} for one. Use a large number.")
    return minutes

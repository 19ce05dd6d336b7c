"""Judging routes by a user's own cost."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tubeulator.cores import WORTH_SHARING, in_slices, on_every_core
from tubeulator.routing.automaton import Automaton, at_cost
from tubeulator.routing.bulk import all_references
from tubeulator.routing.exact import fastest_route
from tubeulator.routing.journey import Journey
from tubeulator.routing.own_cost import Cost, CostFunction, OwnCost
from tubeulator.training.attempts import Stations, attempts_table
from tubeulator.training.evaluation.cases import Case

CASES_AT_ONCE = 100


def route_costs(
    automaton: Automaton, journeys: Sequence[Journey], routes: Sequence[Stations], cost: OwnCost
) -> np.ndarray:
    """Of a route for each journey. NaN where it is empty."""
    return attempts_table(automaton, journeys, range(len(journeys)), routes, cost)["cost"].to_numpy()


def least_costs(automaton: Automaton, journeys: Sequence[Journey], cost: OwnCost) -> np.ndarray:
    """Of each journey's cheapest route. NaN under a function, for which no search can find that."""
    if not isinstance(cost, Cost):
        return np.full(len(journeys), np.nan)
    priced, pairs = at_cost(automaton, cost), np.array([(each.origin, each.destination) for each in journeys])
    if len({each.disruptions for each in journeys}) == 1 and not any(each.via for each in journeys):
        return all_references(priced.under(journeys[0].disruptions), pairs).minutes[:, 0]
    return np.array([found.minutes if (found := fastest_route(priced, each)) else np.nan for each in journeys])


def with_costs(table: pd.DataFrame, automaton: Automaton, journeys: Sequence[Journey], cost: OwnCost) -> pd.DataFrame:
    """Adds the `cost` of each row's `route`, that of its fastest route, and how far it is above the cheapest."""
    own, fastest = (route_costs(automaton, journeys, table[name].tolist(), cost) for name in ("route", "fastest_route"))
    return table.assign(
        cost=own, fastest_cost=fastest, cost_lost=(own - least_costs(automaton, journeys, cost)).round(2)
    )


def costed_cases(
    table: pd.DataFrame, automaton: Automaton, cases: Sequence[Case], cost: OwnCost | None
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """For a `Cost`: the stress tests' table `with_costs`, and each one's share within a minute of the cheapest."""
    if not (isinstance(cost, Cost) and cases):
        return table, {}
    journeys, parts = [case.journey for case in cases], in_slices(len(cases), CASES_AT_ONCE)
    costs = on_every_core(
        lambda rows: with_costs(table[rows], automaton, journeys[rows], cost), parts, len(cases) >= WORTH_SHARING
    )
    table = pd.concat(costs)
    return table, {"stress": (table["cost_lost"] <= 1).groupby(table["test"], sort=False).mean().to_dict()}


def costed(
    table: pd.DataFrame, automaton: Automaton, journeys: Sequence[Journey], cost: OwnCost | None
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The table `with_costs`, and its summary under the key "cost". With no cost that can be used, neither is made.

    The means are over the journeys for which the model found a route.
    """
    if cost is None or (isinstance(cost, CostFunction) and cost.call is None):
        return table, {}
    table = with_costs(table, automaton, journeys, cost)
    found = table[table["cost"].notna()]
    figures = {
        "mean": float(found["cost"].mean()) if len(found) else None,
        "fastest_mean": float(found["fastest_cost"].mean()) if len(found) else None,
        "top1_within_1min": float((table["cost_lost"] <= 1).mean()) if isinstance(cost, Cost) else None,
    }
    return table, {"cost": figures}

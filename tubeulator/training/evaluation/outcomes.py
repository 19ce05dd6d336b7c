"""A table with a row for each pair, as it is measured, in words that a person can read."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import pandas as pd

from tubeulator.network.topology import Topology
from tubeulator.routing.disruption_text import disruptions_text
from tubeulator.routing.disruptions import Disruptions
from tubeulator.text.wording import joined_stations
from tubeulator.training.evaluation.cases import case_disruptions
from tubeulator.training.evaluation.metrics import METRICS, STRESS_METRICS


def outcomes_table(
    topology: Topology, pairs: pd.DataFrame, via: Sequence[int] = (), disruptions: Disruptions = ()
) -> pd.DataFrame:
    """From `judge_routes`. Any waypoints and disruptions get a column, so that each row says all that was asked."""
    asked = {"disruptions": disruptions_text(topology, disruptions), "via": joined_stations(map(topology.name, via))}
    figures = {
        **{column: words for column, words in asked.items() if words},
        **_minutes(pairs),
        "fastest_changes": pairs["changes"],
        **{metric: pairs[metric] for metric in METRICS},
    }
    return _with_routes(topology, pairs, figures)


def cases_table(topology: Topology, cases: pd.DataFrame) -> pd.DataFrame:
    """From `judge_cases`. `Router.routes` takes a row's `via` and `disruptions` as they are."""
    words = cache(lambda stored: disruptions_text(topology, case_disruptions(topology, stored)))
    figures = {
        "test": cases["test"],
        "disruptions": cases["disruptions"].map(words),
        "via": [topology.name(station) if station >= 0 else "" for station in cases["via"]],
        **_minutes(cases),
        "best_minutes_lost": cases["best_lost"],
        **{metric: cases[column] <= 1 for metric, column in STRESS_METRICS.items()},
        "arrived": cases["arrived"],
    }
    return _with_routes(topology, cases, figures)


def _minutes(rows: pd.DataFrame) -> dict[str, pd.Series]:
    return {
        "stops": rows["length"] - 1,
        "length": rows["length"],
        "minutes": (rows["minutes"] + rows["top1_lost"]).round(2),
        "fastest_minutes": rows["minutes"],
        "minutes_lost": rows["top1_lost"],
        "greedy_minutes_lost": rows["greedy_lost"],
    }


def _with_routes(topology: Topology, rows: pd.DataFrame, figures: dict[str, Any]) -> pd.DataFrame:
    turns = [topology.name(station) if station >= 0 else None for station in rows["top1_wrong_turn"]]
    figures = {**figures, **rows.filter(["proposal", "cost", "fastest_cost", "cost_lost"]), "wrong_turn_at": turns}
    return in_words(topology, rows[["origin", "destination"]].assign(**figures, **rows[["route", "fastest_route"]]))


def in_words(topology: Topology, pairs: pd.DataFrame) -> pd.DataFrame:
    """`origin` and `destination` become ids and names. So do the stations of any column whose name ends in `route`."""

    def route(stations: Sequence[int]) -> str | None:
        return joined_stations(map(topology.name, stations)) or None

    ends = {"from": pairs["origin"], "to": pairs["destination"]}
    ids = {end: [topology.stations[station].id for station in stations] for end, stations in ends.items()}
    names = {f"{end}_name": list(map(topology.name, stations)) for end, stations in ends.items()}
    rest = pairs.drop(columns=["origin", "destination"]).reset_index(drop=True)
    rest = rest.assign(**{column: rest[column].map(route) for column in rest if column.endswith("route")})
    return pd.DataFrame(ids | names).join(rest)

"""A table with a row for each pair, as it is measured, in words that a person can read."""

from collections.abc import Sequence

import pandas as pd

from tubeulator.network.topology import Topology
from tubeulator.text.wording import joined_stations
from tubeulator.training.evaluation.metrics import METRICS


def outcomes_table(topology: Topology, pairs: pd.DataFrame) -> pd.DataFrame:
    """From `judge_routes`."""
    figures = {
        "stops": pairs["length"] - 1,
        "length": pairs["length"],
        "minutes": (pairs["minutes"] + pairs["top1_lost"]).round(2),
        "fastest_minutes": pairs["minutes"],
        "minutes_lost": pairs["top1_lost"],
        "greedy_minutes_lost": pairs["greedy_lost"],
        "fastest_changes": pairs["changes"],
        **{metric: pairs[metric] for metric in METRICS},
        **pairs.filter(["proposal", "cost", "fastest_cost", "cost_lost"]),
        "wrong_turn_at": [topology.name(station) if station >= 0 else None for station in pairs["top1_wrong_turn"]],
    }
    return in_words(topology, pairs[["origin", "destination"]].assign(**figures, **pairs[["route", "fastest_route"]]))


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

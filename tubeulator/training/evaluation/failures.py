"""The test journeys that models get wrong, from stored results."""

import numpy as np
import pandas as pd

from tubeulator.network.topology import Topology
from tubeulator.routing.disruption_text import disruptions_text
from tubeulator.training.evaluation.cases import case_disruptions
from tubeulator.training.evaluation.metrics import CASE_COLUMNS

KINDS = {
    "greedy": "Greedy misses",
    "top1": "First in beam misses",
    "slow": "Over a minute slow",
    "disagree": "The two disagree",
}


def failure_table(topology: Topology, ours: pd.DataFrame, theirs: pd.DataFrame, kind: str) -> pd.DataFrame:
    """Worst first: journeys with no route at all, then by minutes lost."""
    both = ours.merge(theirs, on=["origin", "destination"], how="left", suffixes=("", "_other"), indicator=True)
    prefix = "greedy" if kind == "greedy" else "top1"
    if kind == "disagree":
        differ = both["top1_route_other"].notna() & (both["top1_route"] != both["top1_route_other"])
        rows = both[differ & ((both["top1_route_other"] != -1) | (both["top1_lost"] != 0))]  # -1: any fastest route
    else:
        rows = both[both["top1_within_1min" if kind == "slow" else kind] == 0]
    lost, other_lost = rows[f"{prefix}_lost"], rows[f"{prefix}_lost_other"]
    badness = np.maximum(lost.fillna(np.inf), other_lost.fillna(np.inf)) if kind == "disagree" else lost.fillna(np.inf)
    table = _journeys(topology, rows, prefix).assign(badness=badness)
    return table.sort_values("badness", ascending=False, kind="stable", ignore_index=True).drop(columns="badness")


def stress_failures(topology: Topology, ours: pd.DataFrame, theirs: pd.DataFrame, test: str) -> pd.DataFrame:
    """The cases of one stress test whose first route is over a minute slow. `case` is for `case_disruptions`."""
    both = ours.merge(theirs, on=CASE_COLUMNS, how="left", suffixes=("", "_other"), indicator=True)
    rows = both[(both["test"] == test) & ~(both["top1_lost"] <= 1)]
    rows = rows.sort_values("top1_lost", ascending=False, na_position="first", kind="stable", ignore_index=True)

    def words(case: str) -> str:
        return disruptions_text(topology, case_disruptions(topology, case))

    table = _journeys(topology, rows, "top1").assign(case=rows["disruptions"])
    if (rows["via"] >= 0).any():
        table.insert(2, "via", rows["via"].map(topology.name))
    else:
        table["disruptions"] = rows["disruptions"].map(words)  # last, since it can be long
    return table


def _journeys(topology: Topology, rows: pd.DataFrame, prefix: str) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "from": rows["origin"].map(topology.name),
            "to": rows["destination"].map(topology.name),
            "stations": rows["length"],
            "fastest_minutes": rows["minutes"],
            "minutes_lost": rows[f"{prefix}_lost"],
            "other_model_lost": rows[f"{prefix}_lost_other"],
            "other_model_tried": rows["_merge"] == "both",
            "first_wrong_turn": rows[f"{prefix}_wrong_turn"].map(lambda s: topology.name(s) if s >= 0 else None),
        }
    )


def by_own_cost(table: pd.DataFrame) -> pd.DataFrame:
    """A stored table, with each first route judged by the cost that its model was taught, if there was one.

    It loses what it costs above the cheapest. Under a function none is known, so only a missing route counts.
    """
    if "cost_lost" not in table:
        return table
    lost = table["cost_lost"].fillna(0).where(table["top1_lost"].notna())
    return table.assign(top1_lost=lost, top1_within_1min=lost <= 1, top1_wrong_turn=-1)


def as_exact(table: pd.DataFrame) -> pd.DataFrame:
    """The same journeys, as the exact router would have them."""
    return table.assign(greedy_lost=0.0, top1_lost=0.0, top1_route=-1)


def wrong_turns(topology: Topology, table: pd.DataFrame) -> np.ndarray:
    """How many of the table's journeys first go wrong at each station."""
    counts = table["first_wrong_turn"].value_counts()
    return np.array([counts.get(station.name, 0) for station in topology.stations], dtype=float)


def worst_stations(turns: np.ndarray) -> list[int]:
    """The stations to frame: up to a dozen with most wrong turns, less any that are slight beside the worst."""
    worst = np.argsort(-turns, kind="stable")[:12].tolist()
    return [
        station
        for station in worst
        if turns[station] > (1 if turns.max() > 2 else 0) and turns[station] > turns.max() / 5
    ]

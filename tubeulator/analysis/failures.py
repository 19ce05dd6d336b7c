"""The test journeys that models get wrong, from stored results."""

import numpy as np
import pandas as pd

from tubeulator.network.topology import Topology

KINDS = {
    "greedy": "Greedy misses",
    "top1": "First in beam misses",
    "slow": "Over a minute slow",
    "disagree": "The two disagree",
}


def failure_table(topology: Topology, ours: pd.DataFrame, theirs: pd.DataFrame, kind: str) -> pd.DataFrame:
    """Worst first: journeys with no route at all, then by minutes lost."""
    both = ours.merge(theirs, on=["origin", "destination"], how="left", suffixes=("", "_other"))
    prefix = "greedy" if kind == "greedy" else "top1"
    if kind == "disagree":
        rows = both[both["top1_route_other"].notna() & (both["top1_route"] != both["top1_route_other"])]
    else:
        rows = both[both["top1_within_1min" if kind == "slow" else kind] == 0]
    lost, other_lost = rows[f"{prefix}_lost"], rows[f"{prefix}_lost_other"]
    badness = np.maximum(lost.fillna(np.inf), other_lost.fillna(np.inf)) if kind == "disagree" else lost.fillna(np.inf)
    table = pd.DataFrame(
        {
            "from": rows["origin"].map(topology.name),
            "to": rows["destination"].map(topology.name),
            "stations": rows["length"],
            "fastest_minutes": rows["minutes"],
            "minutes_lost": lost,
            "other_model_lost": other_lost,
            "first_wrong_turn": rows[f"{prefix}_wrong_turn"].map(lambda s: topology.name(s) if s >= 0 else None),
            "badness": badness,
        }
    )
    return table.sort_values("badness", ascending=False, kind="stable", ignore_index=True).drop(columns="badness")


def wrong_turns(topology: Topology, table: pd.DataFrame) -> np.ndarray:
    """How many of the table's journeys first go wrong at each station."""
    counts = table["first_wrong_turn"].value_counts()
    return np.array([counts.get(station.name, 0) for station in topology.stations], dtype=float)


def worst_stations(turns: np.ndarray) -> list[int]:
    """The stations to frame: the dozen with most wrong turns. Empty if there are too few to frame."""
    worst = [station for station in np.argsort(-turns)[:12].tolist() if turns[station]]
    return worst if len(worst) > 1 else []

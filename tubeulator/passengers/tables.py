"""A user's demand and counts, matched to a network. What matches nothing is listed, with what it holds."""

import contextlib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np

from tubeulator.errors import JourneyError, StationError
from tubeulator.network.names import StationFinder
from tubeulator.network.topology import Topology
from tubeulator.passengers.counts import Counts
from tubeulator.passengers.demand import Demand, place_name
from tubeulator.passengers.pair_tables import Table, read_pair_table, source_name
from tubeulator.routing.move_graph import Place

MAX_LISTED = 10

LeftOut = tuple[tuple[str, float], ...]


def read_demand(table: Table, topology: Topology, encoding: str | None = None) -> Demand:
    """From a DataFrame or a CSV file: `from`, `to` and `journeys`, or a matrix. Rows for one pair are added up.

    Unknown stations are in the result's `left_out`; show them, with `left_out_words`.
    """
    rows, left_out = _matched_rows(table, "journeys", topology, encoding)
    _require_some([journeys for *_, journeys in rows], table, "journeys", left_out)
    return replace(Demand.of(topology, rows), left_out=_largest_first(left_out))


def read_counts(table: Table, topology: Topology, encoding: str | None = None) -> Counts:
    """As `read_demand`, with `passengers`. Two stations that no train runs between are left out too."""
    rows, left_out = _matched_rows(table, "passengers", topology, encoding)
    by_train = {hop for hop, lines in topology.hop_minutes.items() if lines.keys() - {topology.walk_line}}
    totals: dict[tuple[Place, Place], float] = {}
    for start, end, passengers in rows:
        if not by_train.isdisjoint(product(start, end)) and start != end:
            totals[start, end] = totals.get((start, end), 0) + passengers
        elif passengers:
            left_out.update({f"{place_name(topology, start)} → {place_name(topology, end)}": passengers})
    _require_some(list(totals.values()), table, "passengers", left_out)
    hops = Counter(hop for ends in totals for hop in product(*ends) if hop in by_train)
    if twice := [hop for hop, count in hops.items() if count > 1]:
        stretch = " → ".join(map(topology.name, twice[0]))
        raise JourneyError(f"{source_name(table, 'passengers')} counts {stretch} under two different names. Keep one.")
    stretches = sorted(totals)
    return Counts(topology, tuple(stretches), np.array([totals[each] for each in stretches]), _largest_first(left_out))


def left_out_words(left_out: LeftOut, amount: str = "journeys", limit: int | None = None) -> str:
    """One sentence, or nothing if nothing was left out. A row with two unknown stations is listed under both."""
    if not left_out:
        return ""
    listed = [
        f"{name} ({held:,.{0 if held >= 10 or held % 1 == 0 else 2}f} {amount})" for name, held in left_out[:limit]
    ]
    more = f"; and {len(left_out) - len(listed):,} more" if len(listed) < len(left_out) else ""
    return f"Left out, as not on this network: {'; '.join(listed)}{more}."


def _matched_rows(
    table: Table, amount: str, topology: Topology, encoding: str | None
) -> tuple[list[tuple[Place, Place, float]], Counter[str]]:
    finder = StationFinder(topology.stations)

    def station(name: str) -> int | None:
        # Nobody checks a table's matches one by one, so part of a name is not enough.
        with contextlib.suppress(StationError):
            return None if finder.is_partial(name) else finder.find(name)
        return None

    @cache
    def place(name: str) -> Place:
        """Empty if it is unknown."""
        for parts in ([name], re.split(r"\s+/\s+", name), name.split("/")):
            stations = [found for part in parts if (found := station(part.strip())) is not None]
            if len(stations) == len(parts):
                return tuple(sorted(set(stations)))
        return ()

    rows = []
    left_out: Counter[str] = Counter()
    pairs = read_pair_table(table, amount, lambda name: bool(place(name)), encoding)
    for start, end, held in pairs.to_numpy(object).tolist():
        if place(start) and place(end):
            rows.append((place(start), place(end), held))
        else:
            left_out.update({name: held for name in (start, end) if not place(name)})
    return rows, left_out


def _require_some(amounts: Sequence[float], table: Table, amount: str, left_out: Counter[str]) -> None:
    if not any(amounts):
        unknown = left_out_words(_largest_first(left_out), amount, MAX_LISTED)
        raise JourneyError(f"{source_name(table, amount)} has no {amount} on this network. {unknown}".strip())


def _largest_first(left_out: Counter[str]) -> LeftOut:
    return tuple(left_out.most_common())

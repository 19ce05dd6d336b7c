"""Where the trains are fullest, what makes them fuller, and what those figures rest on, in sentences."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from tubeulator.network.clock import day_words
from tubeulator.passengers.crowding import GAP, MOST_DENSITY, RATED_DENSITY
from tubeulator.passengers.defaults import is_london
from tubeulator.passengers.demand import Basis, Demand
from tubeulator.passengers.fullness import OVERFULL, PACKED, SEATS_FREE, STANDING, Fullness
from tubeulator.passengers.hourly import HourlyLoads
from tubeulator.passengers.trains import trains_of
from tubeulator.passengers.words import rounded
from tubeulator.text.wording import counted, listed_words, some_of

NAMED_LINES = 3
_STATES = {
    SEATS_FREE: "with seats free",
    STANDING: "with people standing",
    PACKED: "which is packed",
    OVERFULL: "which is more than a train can hold",
}
HOURS_LIMITS = (
    "The model does not let people change their time of travel. The weight that they give to crowding comes from a "
    "published study (Yap, Wong and Cats, 2023). No result under a disruption or a proposal has been checked against "
    "counts."
)
NEW_RIDERS = (
    "The new stations' journeys all count as new to the trains, so the crowding that they add is too high if some of "
    "those people ride from an old station today."
)
LONDON_HOURS_LIMITS = (
    "London's hours are fitted to TfL's loads of 2022, which come from its own model, and the trains are those of 2018."
)


def crowding_words(fullness: Fullness, impact: Mapping[str, float] | None, is_scheme: bool) -> str:
    """To follow another sentence. With an `impact`, they are against the baseline."""
    sentences = list(_worth_sentences(impact)) if impact else []
    changes = dict(_change_sentences(fullness, is_scheme)) if impact else {}
    too_full = _too_full_sentences(fullness, changes)
    for link, row in () if changes or too_full else _rows(fullness.fullest(1)):
        if np.isnan(row["fullness"]):
            load = f"{rounded(row['per_train'])} passengers on each"
        else:
            load = f"{row['fullness']:.0%} full, {_STATES[row['crowding']]}"
        sentences.append(f"The fullest trains are on {_where(fullness, link, row)}: {load}.")
    return "".join(f" {each}" for each in [*sentences, *changes.values(), *too_full, *unsettled_words(fullness.loads)])


def unsettled_words(loads: HourlyLoads) -> list[str]:
    words = (
        f"The response to crowding did not converge: {loads.gap:.2%} of the load is still unsettled, where "
        f"{GAP:.2%} is allowed, so these figures are rough."
    )
    return [] if loads.has_settled else [words]


def hours_notes(loads: HourlyLoads, is_changed: bool) -> Iterator[str]:
    """`is_changed` says whether anything is disrupted or proposed."""
    demand, trains, day = loads.demand, trains_of(loads.topology), loads.when.day
    network = loads.topology.network
    if trains.days and (own := trains.counted_day(day)) != day:
        yield f"This network has no trains for a {day_words(day)}, so it runs those of a {day_words(own)}."
    for line in (network.lines[each.line] for each in trains.idle(trains.timetable(day, None))):
        if not np.nansum(trains.by_hour(day)[:, loads.links.line == loads.topology.line_index[line.id]]):
            yield f"The {line.name} has no trains on a {day_words(day)}."
    if not loads.when.hours:
        return
    yield _spread_words(demand.whole_day or demand, day_words(day))
    if loads.cut_off and (trains.by_hour(day)[list(loads.when.hours)] == 0).any():
        yield "Some hops have no train in some of these hours, and a journey that needs one then has no route."
    if not trains.days:
        yield "This network has no trains by the hour, so the same trains run all day."
    uncounted = {each.line for each in loads.topology.root.network.services if not each.trains_per_hour}
    if names := [line.name for line in network.lines if line.id in uncounted]:
        yield f"These lines' trains were never counted, and are assumed to be 20 an hour: {some_of(names, 8)}."
    if demand.basis == Basis.EVEN:
        yield (
            "This network has no demand, so its loads are only shares of journeys. Give a demand to see how full the "
            "trains are."
        )
        return
    if len(names := [line.name for line in network.lines if line.seats is None]) < len(network.lines):
        yield f"A train is 100% full when every seat is taken and {RATED_DENSITY} people stand on each square metre."
        if is_changed and not loads.is_perceived:
            yield "Only the passengers model responds to crowding, so these routes take no account of it."
        if loads.is_perceived and (demand.whole_day or demand).follows:
            yield NEW_RIDERS
    if names:
        whose = "No line has a capacity" if len(names) == len(network.lines) else "Some lines have no capacity"
        which = "" if len(names) == len(network.lines) else f" ({some_of(names, 8)})"
        yield (
            f"{whose}{which}, so the passengers on each train are shown, and crowding there does not affect anyone's "
            "route."
        )
    yield f"{HOURS_LIMITS} {LONDON_HOURS_LIMITS}" if is_london(loads.topology) and trains.days else HOURS_LIMITS


def _spread_words(demand: Demand, day: str) -> str:
    half = "A journey counts in the hour in which it reaches its midpoint."
    like = f"as the London Underground's journeys were on a {day} in 2022"
    if demand.periods:
        return (
            f"Within each of the table's {counted(len(demand.periods), 'period')}, journeys are spread {like}. {half}"
        )
    if demand.basis == Basis.MODELLED:
        return half
    return f"The demand has no hours, so it is taken as a whole day's, and is spread over the day {like}."


def _worth_sentences(impact: Mapping[str, float]) -> Iterator[str]:
    if abs(minutes := impact["crowding_minutes"]) >= 1:
        if minutes * impact["extra_minutes"] > 0 and abs(minutes) < 1.001 * abs(impact["extra_minutes"]):
            yield (
                f"{'Crowding' if minutes > 0 else 'Relief from crowding'} accounts for {rounded(abs(minutes))} of "
                + (f"the generalised minutes {'lost' if minutes > 0 else 'saved'}.")
            )
        else:
            what = "lost to more crowding" if minutes > 0 else "saved by relief from crowding"
            yield f"The total includes {rounded(abs(minutes))} generalised minutes {what}."


def _change_sentences(fullness: Fullness, is_scheme: bool) -> Iterator[tuple[int, str]]:
    """Each with its link. Any scheme fills some train, which matters only where people stand."""
    for relieved in (True, False) if is_scheme else (False,):
        for link, row in _rows(fullness.changed(1, relieved, if_standing=is_scheme and not relieved)):
            if np.isnan(row["fullness"]):
                change = f"from {rounded(row['usual_per_train'])} to {rounded(row['per_train'])} passengers on each"
            else:
                change = f"from {row['usual_fullness']:.0%} to {row['fullness']:.0%} full, {_STATES[row['crowding']]}"
            which, where = "are most relieved" if relieved else "fill most", _where(fullness, link, row)
            yield link, f"The trains that {which} are on {where}: {change}."


def _too_full_sentences(fullness: Fullness, said: Collection[int]) -> list[str]:
    """Of each line that is over its capacity, at its worst hop, unless that has been `said` and is possible."""
    table = fullness.over_range.assign(line=fullness.loads.links.line)
    table = table[(table["fullness"].round(2) > 1) | (table["over_capacity"] > 0)]
    worst = table.sort_values(["over_capacity", "fullness"], ascending=False, kind="stable").drop_duplicates("line")
    impossible, sentences = worst["over_capacity"] > 0, []

    def listed(rows: pd.DataFrame) -> str:
        named = [
            (f"{rounded(max(1, row['over_capacity']))} " if row["over_capacity"] else "")
            + f"on {_where(fullness, link)} ({row['fullness']:.0%} full)"
            for link, row in _rows(rows.head(NAMED_LINES))
        ]
        more = [f"some on {counted(len(rows) - NAMED_LINES, 'other line')}"] if len(rows) > NAMED_LINES else []
        return listed_words([*named, *more])

    if impossible.any():
        sentences.append(
            f"Some trains would be fuller than is possible, at over {MOST_DENSITY} people a square metre. The people "
            f"who would not fit are {listed(worst[impossible])}. They are still counted as arriving."
        )
    if len(others := worst[~impossible & ~worst.index.isin(said)]):
        sentences.append(f"Trains are {'also ' * bool(sentences)}over their capacity {listed(others)}.")
    return sentences


def _rows(table: pd.DataFrame) -> Iterator[tuple[int, Any]]:
    return zip(table.index, table.to_dict("records"))


def _where(fullness: Fullness, link: int, row: Mapping[str, Any] | None = None) -> str:
    loads = fullness.loads
    start, end = map(loads.topology.name, loads.links.ends[link])
    hour = f" at {row['hours'][:5]}" if row and len(loads.when.hours) > 1 else ""
    return f"the {loads.topology.line_names[loads.links.line[link]]} from {start} to {end}{hour}"

"""What a disruption costs, or what a scheme is worth, in a few sentences."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from tubeulator.passengers.comparison import Comparison, most_of
from tubeulator.passengers.demand import Basis, Demand, place_name
from tubeulator.passengers.new_journeys import BUS_KM_PER_HOUR, BUS_WAIT
from tubeulator.passengers.words import amount_words, minutes_unit, rounded
from tubeulator.text.wording import listed_words

MOST_NAMED = 8  # stations
MANY = 0.1  # of the journeys cut off
# By whether the minutes are generalised. Those move with crowding and waits, while the clock's may not move at all.
_NOTICED = {
    True: {"slowed": "worse off", "quickened": "better off"},
    False: {"slowed": "slowed", "quickened": "quicker"},
}
NO_FORECAST = (
    "The demand between today's stations is fixed, and a new station has only the journeys that you give it. The "
    "number of riders is therefore likely to be too low, and is not a forecast."
)
ROUGH_SAVING = (
    "The saving for a new station's journeys is a rough estimate, and is counted separately. It is half of what they "
    f"gain (the rule of a half) over going to an existing station on foot, or by a bus at {BUS_KM_PER_HOUR} km/h "
    f"after a wait of {BUS_WAIT} minutes."
)


def impact_words(demand: Demand, impact: Mapping[str, float], perceived: bool, reconnected: float = 0) -> str:
    """Of disruptions."""
    clauses = _change_clauses(demand, impact, perceived) or [f"no journeys are {_NOTICED[perceived]['slowed']}"]
    clauses += _route_clauses(demand, impact["cut_off"], reconnected)
    clauses += [] if impact["cut_off"] else ["no journeys are cut off"]
    return _sentence(clauses) + unrouted_words(demand, impact.get("unrouted", 0))


def scheme_words(comparison: Comparison, riders: float | None, relieved: pd.Series) -> str:
    """Of one network against another. `relieved` has the share of each line's passenger kilometres that it loses."""
    demand, impact, perceived = comparison.loads.demand, comparison.impact, comparison.is_perceived
    (new, saved), (theirs, they_save) = comparison.new_station_gains
    changes = _change_clauses(demand, impact, perceived, gains_first=True)
    changes += _route_clauses(demand, impact["cut_off"], comparison.reconnected)
    today = _sentence(changes) if changes else "Today's journeys are no better or worse off."
    sentences = [today]
    if new and changes and saved > -impact["extra_minutes"]:  # the larger gain leads
        sentences = [_new_words(demand, "The", new, saved, perceived), _sentence(changes, "Among the other journeys, ")]
    elif new:
        sentences.insert(len(changes) > 0, _new_words(demand, "The", new, saved, perceived))
    sentences += [_new_words(demand, "The baseline's own", theirs, they_save, perceived)] if theirs else []
    sentences += [_sentence([f"{amount_words(demand, riders, 'passengers')} ride the new track"])] if riders else []
    sentences += ["Nobody rides the new track."] if riders == 0 else []
    if lines := [f"the {name} (by {share:.{int(share < 0.0095)}%})" for name, share in relieved.items()]:
        sentences.append(f"It most relieves {listed_words(lines)}.")
    return " ".join([*sentences, *_idle_stations(comparison)]) + unrouted_words(demand, impact["unrouted"])


def stranded_words(demand: Demand, stations: Sequence[str], by_rail: float, cut_off: float) -> str:
    """To follow another sentence."""
    words = f" {_named(stations)} {'is' if len(stations) == 1 else 'are'} cut off." if stations else ""
    if by_rail > MANY * cut_off:
        words += (
            f" London's other railways (london-rail) would carry {amount_words(demand, by_rail)} of those journeys."
        )
    return words


def unrouted_words(demand: Demand, unrouted: float) -> str:
    """To follow another sentence."""
    return (
        f" The model finds no route for {amount_words(demand, unrouted, 'journeys')} that have one." if unrouted else ""
    )


def cost_words(demand: Demand, impact: Mapping[str, float], perceived: bool) -> str:
    """`impact_words` in brief, for a list."""
    minutes, unit = impact["extra_minutes"], "generalised min" if perceived else "min"
    lost = f"{minutes:+.2f} {unit} a journey" if demand.basis == Basis.EVEN else f"{rounded(minutes)} {unit} lost"
    cut_off = f"{amount_words(demand, impact['cut_off'])} cut off"
    matters = minutes > 0 and not _are_negligible(demand, minutes)
    return ", ".join(([lost] if matters or not impact["cut_off"] else []) + ([cut_off] if impact["cut_off"] else []))


def _change_clauses(
    demand: Demand, impact: Mapping[str, float], perceived: bool, gains_first: bool = False
) -> list[str]:
    """Of the journeys that arrive on both sides. There are none if nothing changes for them."""
    noticed = _NOTICED[perceived]
    clauses = [
        f"{amount_words(demand, impact[k], 'journeys')} are {how}" for k, how in noticed.items() if impact.get(k)
    ]
    if not clauses and _are_negligible(demand, impact["extra_minutes"]):
        return []
    minutes, unit = impact["extra_minutes"], minutes_unit(perceived)
    if demand.basis == Basis.EVEN:
        total = f"the average journey {'saves' if minutes < 0 else 'loses'} {_small(abs(minutes))} {unit}"
    else:
        total = f"{rounded(abs(minutes))} {unit} are {'saved' if minutes < 0 else 'lost'} in all"
    if not clauses:
        return [total if demand.basis == Basis.EVEN else f"{total} (under half a minute on any one journey)"]
    if not impact.get("slowed" if minutes > 0 else "quickened") and not _are_negligible(demand, minutes):
        total += f" (because many others each {'lose' if minutes > 0 else 'save'} a little, under half a minute)"
    return [*clauses[:: -1 if gains_first else 1], total]


def _route_clauses(demand: Demand, cut_off: float, reconnected: float) -> list[str]:
    amounts = {"gain a route that they lacked": reconnected, "are cut off": cut_off}
    return [f"{amount_words(demand, amount, 'journeys')} {what}" for what, amount in amounts.items() if amount]


def _new_words(demand: Demand, whose: str, journeys: float, saved: float, perceived: bool) -> str:
    unit = minutes_unit(perceived)
    if demand.basis == Basis.EVEN:
        amounts = f"{amount_words(demand, journeys)} more journeys", f"{saved / journeys:.1f} {unit} each"
    else:
        amounts = amount_words(demand, journeys, "journeys"), f"{rounded(float(f'{saved:.2g}'))} {unit}"
    gain = f"save roughly {amounts[1]}" if saved else "gain nothing over using an existing station"
    return f"{whose} new stations add {amounts[0]}, which {gain}."


def _idle_stations(comparison: Comparison) -> list[str]:
    """The new ones that can gain nothing as they stand, with what to do."""
    loads, topology, demand = comparison.loads, comparison.loads.topology, comparison.loads.demand
    is_lost, day = most_of(demand.journeys, ~loads.has_route), (demand.whole_day or demand).journeys
    used = {station for place in np.flatnonzero(day.any(axis=0) | day.any(axis=1)) for station in demand.places[place]}
    lost = [place for place, most in zip(demand.places, is_lost) if most and min(place) in topology.new_stations]
    sentences = []
    if names := [topology.name(station) for station in topology.new_stations if station not in used]:
        has, it = ("has", "it") if len(names) == 1 else ("have", "them")
        sentences.append(f"{_named(names)} {has} no journeys: give {it} some, to count what people gain there.")
    if names := [place_name(topology, place) for place in lost]:
        it = "it" if len(names) == 1 else "them"
        remedy = " under these disruptions" if loads.disruptions else f": join {it} to the network with a line"
        sentences.append(f"The journeys of {_named(names)} have no route{remedy}.")
    return sentences


def _named(stations: Sequence[str]) -> str:
    more = [f"{len(stations) - MOST_NAMED} more stations"] if len(stations) > MOST_NAMED + 1 else []
    return listed_words([*stations[: MOST_NAMED + (not more)], *more])


def _sentence(clauses: Sequence[str], opening: str = "") -> str:
    words = opening + (", and ".join([", ".join(clauses[:-1]), clauses[-1]]) if len(clauses) > 1 else clauses[0])
    return f"{words[0].upper()}{words[1:]}."


def _small(minutes: float) -> str:
    return f"{minutes:.2f}" if minutes >= 0.005 else "under 0.01"


def _are_negligible(demand: Demand, minutes: float) -> bool:
    """Even closing a dead end moves the total a little, by the rare routes that looped through it."""
    return abs(minutes) < (0.005 if demand.basis == Basis.EVEN else 1)

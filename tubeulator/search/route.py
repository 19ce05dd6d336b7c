"""A route as users see it: ids and names, not indices."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, repeat
from typing import TYPE_CHECKING, Any, Self

from tubeulator.network.schema import Station
from tubeulator.network.topology import Topology
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.directions import leg_words
from tubeulator.routing.exact import fastest_route, reference_routes
from tubeulator.routing.journey import Journey
from tubeulator.routing.pricing import Itinerary, price
from tubeulator.routing.walking import quicker_walk
from tubeulator.search.notes import walk_words
from tubeulator.text.markup import html_text
from tubeulator.text.wording import counted, percent

if TYPE_CHECKING:
    from tubeulator.models.rules.base import Rules
    from tubeulator.search.trace import Choice, Hypothesis, Trace

CUT_OFF, DEAD_END, MODEL_FAILED = "cut off", "dead end", "model failed"
LEGS_STYLE = (
    ".legs{max-width:40em;padding:0;list-style:none}.legs li{display:flex;gap:.6em;margin:.2em 0}"
    ".legs i{flex:none;width:.4em;outline:1px solid #8886}.legs span{margin-left:auto;opacity:.7}"
)


def itinerary_html(topology: Topology, itinerary: Itinerary, badges: Sequence[str] = ()) -> str:
    """`badges` are HTML, to follow each leg's words."""
    lines, items = topology.network.lines, []
    for leg, badge in zip(itinerary.legs, chain(badges, repeat(""))):
        colour = lines[leg.line].colour if leg.line < len(lines) else "transparent"
        change = f"{leg.change_minutes:g} to change + " if leg.change_minutes else ""
        words = html_text(leg_words(topology, leg))
        words = f"<div>{words} {badge}</div>" if badge else words
        items.append(f'<li><i style="background:{colour}"></i>{words}<span>{change}{leg.minutes:.1f} min</span></li>')
    return f'<ul class="legs">{"".join(items)}</ul>'


@dataclass(frozen=True, eq=False)
class Decoding:
    """Where in a search a route came from."""

    hypothesis: "Hypothesis"
    trace: "Trace"
    rules: "Rules"

    def choices(self) -> list["Choice"]:
        return [self.trace.choice(node) for node in self.hypothesis.nodes]


@dataclass(frozen=True, eq=False, repr=False)
class Route:
    """One way from an origin to a destination, priced by the timetable, with the probability that a model gave it."""

    topology: Topology
    itinerary: Itinerary
    decoding: Decoding | None = field(default=None)  # None for the exact router
    score: float | None = None  # the log-probability, where a batched search kept no trace
    via: tuple[int, ...] = field(default=(), kw_only=True)  # the waypoints that it was asked to pass

    @property
    def stations(self) -> list[Station]:
        """Every stop, each with its `id` and `name`."""
        return [self.topology.stations[station] for station in self.itinerary.stations]

    @property
    def minutes(self) -> float:
        """How long it takes by the timetable, with the time for changes included."""
        return self.itinerary.minutes

    @property
    def changes(self) -> int:
        """The number of changes of train."""
        return self.itinerary.changes

    @property
    def probability(self) -> float | None:
        """The product of the model's own probabilities along it. None for the exact router."""
        score = self.decoding.hypothesis.score if self.decoding else self.score
        return None if score is None else math.exp(score)

    @property
    def draws(self) -> int | None:
        """How many samples took this route, when the search's strategy is "sample"."""
        return (self.decoding.hypothesis.draws or None) if self.decoding else None

    @property
    def quicker_walk(self) -> float | None:
        """The estimated minutes to walk the whole way, where that is quicker and there are no waypoints."""
        return None if self.via else quicker_walk(self.topology, self.itinerary)

    @property
    def legs(self) -> list[dict[str, Any]]:
        """A leg for each train or walk, with its `line`, `from`, `to`, `minutes`, `change_minutes` and `also`."""
        names, stations = self.topology.line_names, self.topology.stations
        return [
            {
                "line": names[leg.line],
                "from": stations[leg.stations[0]].id,
                "to": stations[leg.stations[-1]].id,
                "minutes": leg.minutes,
                "change_minutes": leg.change_minutes,
                "also": [names[line] for line in leg.also],
            }
            for leg in self.itinerary.legs
        ]

    @property
    def steps(self) -> list[dict[str, Any]]:
        """The decoder's choice at each step, a station or a leg, with its candidates from the most probable down."""
        if self.decoding is None:
            return []
        hypothesis, token_id, steps = self.decoding.hypothesis, self.decoding.rules.token_id, []
        for start, choice in zip(hypothesis.step_starts, self.decoding.choices()):
            steps.append(
                {
                    "at": self.topology.stations[hypothesis.stations[start]].id,
                    "chosen": token_id(choice.at, choice.chosen),
                    "candidates": [
                        {"id": token_id(choice.at, token), "probability": probability}
                        for token, probability in choice.candidates()
                    ],
                }
            )
        return steps

    def directions(self) -> list[str]:
        """Directions for a passenger, leg by leg."""
        return [leg_words(self.topology, leg) for leg in self.itinerary.legs]

    def to_dict(self) -> dict[str, Any]:
        """What `route --json` prints."""
        return {
            "stations": [{"id": station.id, "name": station.name} for station in self.stations],
            "minutes": self.minutes,
            "changes": self.changes,
            "probability": self.probability,
            "legs": self.legs,
            "steps": self.steps,
        }

    def __repr__(self) -> str:
        return f"<Route, {self.minutes:g} min: {'; '.join(self.directions())}>"

    def _repr_html_(self) -> str:
        """Whole in itself, for a notebook."""
        ends = f"{self.stations[0].name} to {self.stations[-1].name}"
        chance = "" if self.probability is None else f" · probability {percent(self.probability)}"
        title = f"{ends} · {self.minutes:.1f} min · {counted(self.changes, 'change')}{chance}"
        legs = itinerary_html(self.topology, self.itinerary)
        walk = f"<p>{words}</p>" if (words := walk_words(self.quicker_walk)) else ""
        return f"<style>{LEGS_STYLE}</style><b>{html_text(title)}</b>{legs}{walk}"


class Routes(list[Route]):
    """A plain list, which says why if it is empty: `reason` for a program, and `message` for a person."""

    reason: str | None = None
    message: str = ""

    @classmethod
    def of(cls, found: Iterable[Route], automaton: Automaton, journey: Journey, prefix: tuple[int, ...] = ()) -> Self:
        if routes := cls(found):
            return routes
        ends = " to ".join(map(automaton.topology.name, (journey.origin, journey.destination)))
        if not fastest_route(automaton, journey):
            routes.reason, routes.message = CUT_OFF, f"There is no route from {ends}: the journey is cut off."
        elif prefix and not exact_routes(automaton, journey, prefix):
            routes.reason, routes.message = DEAD_END, f"No route from {ends} begins with those stations."
        else:
            routes.reason, routes.message = MODEL_FAILED, f"This model found no route from {ends}, but there is one."
        return routes


@dataclass(frozen=True, eq=False)
class Beam:
    routes: list[Route]
    trace: "Trace | None" = None
    retried: bool = False  # the plain search lost every hypothesis, so dead ends were masked
    first_attempt: "Trace | None" = None  # that search, if so
    rules: "Rules | None" = None  # what the trace's tokens mean


def exact_routes(automaton: Automaton, journey: Journey, prefix: tuple[int, ...] = ()) -> list[Route]:
    """The reference routes, fastest first."""
    automaton = automaton.under(journey.disruptions)
    priced = (price(automaton, stations) for stations in reference_routes(automaton, journey, prefix))
    return [Route(automaton.topology, itinerary, via=journey.via) for itinerary in priced if itinerary]

"""A demand sent over the network by one router, under some disruptions."""

import codecs
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from tubeulator.errors import JourneyError
from tubeulator.files.spreadsheets import Source
from tubeulator.library.backends import Backend
from tubeulator.models.labels import model_label
from tubeulator.network.names import StationFinder
from tubeulator.passengers.choice import RouteChoice
from tubeulator.passengers.closures import rank_closures
from tubeulator.passengers.comparison import Comparison
from tubeulator.passengers.defaults import default_demand
from tubeulator.passengers.demand import Basis, Demand, place_id, place_name
from tubeulator.passengers.drawing import EVEN_SHARE, draw_routes, routes_table
from tubeulator.passengers.loads import Loads, Progress, unreported
from tubeulator.passengers.stretches import leading_stretches
from tubeulator.passengers.tables import read_counts, read_demand
from tubeulator.passengers.words import amount_words, impact_words, minutes_words, unrouted_words
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.disruptions import Disruptions, disruption_words
from tubeulator.text.markup import csv_bytes

if TYPE_CHECKING:
    import pydeck

    from tubeulator.drawing.maps.canvas import Canvas


def demand_from(table: Source | None, automaton: Automaton, encoding: str | None = None) -> Demand:
    """With no table, the network's default. Unknown stations are named in a warning."""
    if table is None:
        return default_demand(automaton)
    demand = read_demand(table, automaton.topology, encoding)
    demand.reading.announce()
    return demand


def drawn_routes(model: Backend, count: int, table: Source | None, seed: int, even_share: float | None) -> pd.DataFrame:
    if not (model.fit and isinstance(choice := model.solver(), RouteChoice)):
        raise JourneyError(f"Only the passengers model draws routes in bulk, and not {model.name}.")
    if even_share is None:
        even_share = EVEN_SHARE if table is None else 0.0
    demand = demand_from(table, model.automaton)
    return routes_table(demand.topology, draw_routes(choice, demand, count, seed, even_share))


def _identity(model: Backend) -> object:
    """What stays the same when a model is opened on another network."""
    weights = model.manifest and model.manifest.files.get("weights")
    return model.fit.preferences if model.fit else (weights, set(model.switched_off))


class Flows:
    """What `Router.flows` returns. Where every pair is alike the journeys add up to 1, so each amount is a share."""

    def __init__(self, model: Backend, loads: Loads, baseline: Callable[[], Loads] | None = None) -> None:
        """The `baseline` is worked out when first needed. With none, these are the usual day."""
        self.model = model
        self.loads = loads
        self.demand = loads.demand
        self.disruptions = loads.disruptions
        self.baseline = baseline

    @classmethod
    def of(cls, model: Backend, loads_under: Callable[[Disruptions], Loads], disruptions: Disruptions) -> "Flows":
        """Under `disruptions`, against the usual day."""
        return cls(model, loads_under(disruptions), partial(loads_under, ()) if disruptions else None)

    def against(self, baseline: "Flows") -> "Flows":
        """The same flows, with every comparison made against `baseline` in place of the undisrupted day.

        Both must be of one model, with the same journeys between the stations that they share.
        """
        if not isinstance(baseline, Flows):
            raise JourneyError(f"A baseline is what `flows` returns, not a {type(baseline).__name__}.")
        if _identity(self.model) != _identity(baseline.model):
            names = f"{self.model.name} and {baseline.model.name}"
            raise JourneyError(f"These flows are of two different models or fits ({names}), so they do not compare.")
        compared = Flows(self.model, self.loads, lambda: baseline.loads)
        compared.comparison = Comparison(self.loads, baseline.loads)  # now, since it refuses different demands
        return compared

    @cached_property
    def comparison(self) -> Comparison:
        return Comparison(self.loads, self.baseline() if self.baseline else self.loads)

    @cached_property
    def hops(self) -> pd.DataFrame:
        """`from` and `to` (ids), `line`, `passengers` and the names: each line's hops, one way, and the walks.

        Against a baseline it also has the `usual` load, the `gain` made by journeys that still arrive, and the load
        lost with those that are `cut_off`.
        """
        return self._named(self.comparison.hops if self.baseline else self.loads.hops())

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """`from`, `to`, `journeys`, the names, and `minutes`: the timetable's mean, or NaN with no route.

        Against a baseline it also has `usual_minutes`, and `extra_minutes` as `impact` counts them.
        """
        return self._named(self.comparison.pairs() if self.baseline else self.loads.pairs())

    @property
    def left_out(self) -> dict[str, float]:
        """The demand's names that are no station here, with the journeys that each holds."""
        return dict(self.demand.reading.left_out)

    @property
    def is_perceived(self) -> bool:
        return self.comparison.is_perceived

    @property
    def are_shares(self) -> bool:
        return self.demand.basis == Basis.EVEN

    def impact(self) -> dict[str, float]:
        """Against the baseline.

        `extra_minutes` is the net loss of the journeys that arrive. For `passengers` they are perceived minutes, by
        the logsum, so that taking service away never helps. For other models they are the timetable's. `slowed` and
        `quickened` are the journeys of pairs that lose or gain half a minute or more. `cut_off` are those that have
        lost their every route, and `unrouted` those for which the model found none, though there is one.
        """
        return dict(self.comparison.impact)

    def summary(self) -> str:
        """The result, in a sentence."""
        if self.baseline:
            return impact_words(self.demand, self.impact(), self.is_perceived)
        topology = self.demand.topology
        total = amount_words(self.demand, self.demand.total, "journeys")
        clauses = ["Every pair of stations is alike" if self.are_shares else f"There are {total}"]
        if self.loads.cut_off:
            clauses.append(f"{amount_words(self.demand, self.loads.cut_off, 'journeys')} have no route")
        for start, end, line, load in self.stretches(1).itertuples(index=False):
            stretch = " – ".join(topology.name(topology.index[each]) for each in (start, end))
            carried = amount_words(self.demand, load, "passengers")
            clauses.append(f"and the busiest stretch is {stretch} ({line}), with {carried}")
        return f"{', '.join(clauses)}.{unrouted_words(self.demand, self.loads.unrouted)}"

    def notes(self) -> list[str]:
        """What the figures rest on."""
        fit = self.model.fit
        carrier = f"{model_label(self.model.name)}. {fit.label}" if fit else model_label(self.model.name)
        credits = dict.fromkeys(filter(None, [self.demand.credit, fit and fit.credit]))
        minutes = [minutes_words(self.is_perceived)] if self.baseline else []
        return [*minutes, f"{self.demand.label}.", f"Routes: {carrier}.", *(f"{credit}." for credit in credits)]

    def stretches(self, limit: int = 10) -> pd.DataFrame:
        """The `limit` busiest stretches or, against a baseline, those that gain most. Both ways are added together.

        Columns are `from`, `to`, `line` and `passengers`, and the other figures of `hops`. A line has at
        most one row between two junctions.
        """
        return leading_stretches(self.loads, self.hops, limit)

    def users(self, start: str, end: str, *, limit: int = 20) -> pd.DataFrame:
        """The `limit` pairs that put most passengers between two neighbouring stations, either way.

        Columns are `from`, `to`, `passengers`, and `of_pair`: their share of the pair's journeys.
        """
        find = StationFinder(self.demand.topology.stations).find
        stretch = find(start), find(end)
        return self.loads.users(stretch, both_ways=True, limit=limit)

    def error(self, counts: Source, *, encoding: str | None = None) -> float:
        """The sum of |load − count| over the sum of `counts`, on the stretches that have a way round.

        Args:
            counts: A table or a file, with `from`, `to` and `passengers` between neighbouring stations, one way, and
                perhaps their `line`.
            encoding: The file's, if it is not Unicode.
        """
        return self.errors(counts, encoding=encoding)["error"]

    def errors(self, counts: Source, *, encoding: str | None = None) -> dict[str, float]:
        """`error` and, if `counts` has shared track line by line, `line_error`. It takes the same `encoding`."""
        counted = read_counts(counts, self.demand.topology, encoding)
        counted.reading.announce()
        modelled = counted.modelled(self.loads)
        errors = {"error": counted.error(modelled), "line_error": counted.line_error(modelled)}
        return {name: error for name, error in errors.items() if error is not None}

    def rank_closures(self, progress: Progress = unreported) -> pd.DataFrame:
        """What it would cost to close each section at its busiest stretch, on top of these disruptions. Dearest first.

        A neural model would take hours over this, so the passengers model stands in for it. Columns are `from`, `to`,
        `passengers`, three figures of `impact`, and `cost`: the minutes lost, with 30 for each journey cut off.

        Args:
            progress: Called with (closures done, closures in all).
        """
        return rank_closures(self.model.solver(), self.demand, self.disruptions, progress)

    def with_names(self, table: pd.DataFrame) -> pd.DataFrame:
        """One of these tables for people: with `from_name` and `to_name`, and with shares called `share`."""
        named = self._named(table)
        return named.rename(columns={"passengers": "share"}) if self.are_shares else named

    def _named(self, table: pd.DataFrame) -> pd.DataFrame:
        names: dict[str, str] = {}
        for demand in dict.fromkeys([self.comparison.usual.demand if self.baseline else self.demand, self.demand]):
            names |= {place_id(demand.topology, place): place_name(demand.topology, place) for place in demand.places}
            names |= {station.id: station.name for station in demand.topology.stations}
        return table.assign(from_name=table["from"].map(names), to_name=table["to"].map(names))

    def csv(self, table: pd.DataFrame | None = None) -> bytes:
        """The loads, or another of these tables, as a file for a spreadsheet."""
        content = csv_bytes(self.with_names(self.hops if table is None else table))
        # Excel needs the byte-order mark only for accents, and other programs are better without it.
        return plain if (plain := content.removeprefix(codecs.BOM_UTF8)).isascii() else content

    def caption(self) -> str:
        return " ".join([self.summary(), *self.notes()])

    def title(self) -> str:
        topology = self.demand.topology
        return "; ".join(disruption_words(topology, each) for each in self.disruptions) or topology.network.title

    def map(self, *, change: bool = True, layout: str = "diagram", dark: bool = False) -> "pydeck.Deck":
        """Each line as wide as its load, to pan and zoom. Showing it needs the internet, from which pydeck loads.

        Args:
            change: Under disruptions, show where passengers leave and where they go. False shows the loads that result.
            layout: "diagram", "magnified" or "geography".
            dark: On a dark ground.
        """
        return self._canvas(change, layout, dark).deck()

    def save(self, path: str | Path, *, change: bool = True, layout: str = "diagram", dark: bool = False) -> None:
        """Write the `map` to an .svg file, with the result, a legend and the credits. It takes the same arguments."""
        self._canvas(change, layout, dark).save(path, self.title(), self.caption())

    def draw(self, canvas: "Canvas", *, change: bool = True) -> None:
        from tubeulator.drawing.maps.flows import draw_flows

        draw_flows(canvas, self.comparison, change and self.baseline is not None)

    def _canvas(self, change: bool, layout: str, dark: bool) -> "Canvas":
        from tubeulator.drawing.maps.canvas import Canvas
        from tubeulator.drawing.palette import Screen
        from tubeulator.library.diagrams import NOTEBOOK_SIZE, layout_for

        topology = self.demand.topology
        plan = layout_for(topology, layout)
        canvas = Canvas(topology, Screen(dark=dark), NOTEBOOK_SIZE, range(topology.size), layout=plan)
        self.draw(canvas, change=change)
        return canvas

    def __repr__(self) -> str:
        return f"<Flows, {self.title()}: {self.summary()}>"

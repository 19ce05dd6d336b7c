"""A demand sent over the network by one router, under some disruptions."""

import codecs
import warnings
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from tubeulator.errors import JourneyError
from tubeulator.library.all_pairs import route_shares
from tubeulator.models.labels import model_label
from tubeulator.passengers.assignment import chosen_loads, fastest_loads, route_loads
from tubeulator.passengers.choice import RouteChoice
from tubeulator.passengers.closures import rank_closures
from tubeulator.passengers.counts import error_against_counts
from tubeulator.passengers.defaults import default_demand, default_fit
from tubeulator.passengers.demand import Basis, Demand, place_id, place_name
from tubeulator.passengers.drawing import EVEN_SHARE, draw_routes, routes_table
from tubeulator.passengers.loads import Loads
from tubeulator.passengers.pair_tables import Table
from tubeulator.passengers.progress import Progress, unreported
from tubeulator.passengers.stretches import leading_stretches
from tubeulator.passengers.tables import LeftOut, left_out_words, read_counts, read_demand
from tubeulator.passengers.words import amount_words, impact_words
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.disruptions import Disruptions, disruption_words
from tubeulator.search.options import SearchOptions
from tubeulator.text.markup import csv_bytes

if TYPE_CHECKING:
    import pydeck

    from tubeulator.library.router import Router
    from tubeulator.plots.maps.canvas import Canvas


def demand_from(table: Table | None, automaton: Automaton, encoding: str | None = None) -> Demand:
    """With no table, the network's default. Unknown stations are named in a warning."""
    if table is None:
        return default_demand(automaton)
    demand = read_demand(table, automaton.topology, encoding)
    warn_of(demand.left_out, "journeys")
    return demand


def warn_of(left_out: LeftOut, amount: str) -> None:
    if left_out:
        warnings.warn(left_out_words(left_out, amount), stacklevel=4)


def send(
    router: "Router", demand: Demand, disruptions: Disruptions, options: SearchOptions, progress: Progress
) -> Loads:
    """Passengers and the exact router are solved for all routes at once. Any other model's beams are read as shares."""
    if router.policy is None:
        return fastest_loads(router.automaton, demand, disruptions, progress)
    if router.route_choice and options.told:
        return chosen_loads(router.route_choice, demand, disruptions, progress)
    routes = route_shares(router.automaton.under(disruptions), router.policy, demand.station_pairs(), options, progress)
    return route_loads(router.automaton, demand, routes, disruptions)


def drawn_routes(
    router: "Router", count: int, table: Table | None, seed: int, even_share: float | None
) -> pd.DataFrame:
    if router.route_choice is None:
        raise JourneyError(f"Only the passengers model draws routes in bulk, and not {router.name}.")
    if even_share is None:
        even_share = EVEN_SHARE if table is None else 0.0
    seed = router.search_options(seed=seed).seed
    demand = demand_from(table, router.automaton)
    return routes_table(router.topology, draw_routes(router.route_choice, demand, count, seed, even_share))


class Flows:
    """What `Router.flows` returns. Where every pair is alike the journeys add up to 1, so each amount is a share."""

    def __init__(self, router: "Router", loads: Loads, usual: Callable[[], Loads]) -> None:
        self.router = router
        self.loads = loads
        self.demand = loads.demand
        self.disruptions = loads.disruptions
        self._usual = usual

    @cached_property
    def usual(self) -> Loads:
        """The same demand by the same router, with no disruption. It is worked out when first needed."""
        return self._usual() if self.disruptions else self.loads

    @cached_property
    def hops(self) -> pd.DataFrame:
        """`from` and `to` (ids), `line` and `passengers`: a row for each line's hops, one way, and for each walk."""
        return self.loads.hops()

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """`from`, `to`, `journeys` and `minutes`, which is the mean over a pair's routes, or NaN if it is cut off."""
        return self.loads.pairs()

    @property
    def left_out(self) -> dict[str, float]:
        """The demand's names that are no station here, with the journeys that each holds."""
        return dict(self.demand.left_out)

    @property
    def are_shares(self) -> bool:
        return self.demand.basis == Basis.EVEN

    def impact(self) -> dict[str, float]:
        """Against the usual day.

        `slowed` is the journeys of pairs that lose half a minute or more, `cut_off` those that have lost their every
        route, and `extra_minutes` the net loss of all that still arrive.
        """
        return self.loads.impact(self.usual)

    def summary(self) -> str:
        """The result, in one sentence."""
        if self.disruptions:
            return impact_words(self.demand, self.impact())
        topology = self.demand.topology
        total = amount_words(self.demand, self.demand.total, "journeys")
        clauses = ["Every pair of stations is alike" if self.are_shares else f"There are {total}"]
        if self.loads.cut_off:
            clauses.append(f"{amount_words(self.demand, self.loads.cut_off, 'journeys')} have no route")
        for start, end, line, load in self.stretches(1).itertuples(index=False):
            stretch = " – ".join(topology.name(topology.index[each]) for each in (start, end))
            carried = amount_words(self.demand, load, "passengers")
            clauses.append(f"and the busiest stretch is {stretch} ({line}), with {carried}")
        return ", ".join(clauses) + "."

    def notes(self) -> list[str]:
        """What the figures rest on."""
        fit = self.router.fit
        carrier = f"{model_label(self.router.name)}. {fit.label}" if fit else model_label(self.router.name)
        credits = dict.fromkeys(filter(None, [self.demand.credit, fit and fit.credit]))
        return [f"{self.demand.label}.", f"Routes: {carrier}.", *(f"{credit}." for credit in credits)]

    def stretches(self, limit: int = 10) -> pd.DataFrame:
        """The `limit` busiest stretches or, under disruptions, those that gain most. Both ways are added together.

        Columns are `from`, `to`, `line` and `passengers`, and under disruptions `usual` and `gain`. A line has at
        most one row between two junctions.
        """
        return leading_stretches(self.loads, self.usual if self.disruptions else None, limit)

    def users(self, start: str, end: str, *, limit: int = 20) -> pd.DataFrame:
        """The `limit` pairs that put most passengers between two neighbouring stations, either way.

        Columns are `from`, `to`, `passengers`, and `of_pair`: their share of the pair's journeys.
        """
        stretch = self.router.find(start), self.router.find(end)
        return self.loads.users(stretch, both_ways=True, limit=limit)

    def error(self, counts: Table, *, encoding: str | None = None) -> float:
        """The sum of |load − count| over the sum of `counts`, on the stretches that have a way round.

        Args:
            counts: A table or a CSV file, with `from`, `to` and `passengers` between neighbouring stations, one way.
            encoding: The file's, if it is not Unicode.
        """
        counted = read_counts(counts, self.demand.topology, encoding)
        warn_of(counted.left_out, "passengers")
        return error_against_counts(self.loads, counted)

    def rank_closures(self, progress: Progress = unreported) -> pd.DataFrame:
        """What it would cost to close each section at its busiest stretch, on top of these disruptions. Dearest first.

        A neural model would take hours over this, so the passengers model stands in for it. Columns are `from`, `to`,
        `passengers`, the three figures of `impact`, and `cost`: the minutes lost, with 30 for each journey cut off.

        Args:
            progress: Called with (closures done, closures in all).
        """
        automaton = self.router.automaton
        choice = self.router.route_choice or RouteChoice(automaton, default_fit(automaton.topology).preferences)
        return rank_closures(choice if self.router.policy else automaton, self.demand, self.disruptions, progress)

    def compared(self) -> pd.DataFrame:
        """`hops` and, under disruptions, the `usual` load and the `gain`."""
        if not self.disruptions:
            return self.hops
        return self.hops.assign(usual=self.usual.passengers, gain=self.loads.passengers - self.usual.passengers)

    def with_names(self, table: pd.DataFrame) -> pd.DataFrame:
        """One of these tables for people: with `from_name` and `to_name`, and with shares called `share`."""
        topology = self.demand.topology
        names = {place_id(topology, place): place_name(topology, place) for place in self.demand.places}
        names |= {station.id: station.name for station in topology.stations}
        named = table.assign(from_name=table["from"].map(names), to_name=table["to"].map(names))
        return named.rename(columns={"passengers": "share"}) if self.are_shares else named

    def csv(self, table: pd.DataFrame | None = None) -> bytes:
        """The loads, or another of these tables, as a file for a spreadsheet."""
        content = csv_bytes(self.with_names(self.compared() if table is None else table))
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
        from tubeulator.plots.maps.flows import draw_flows

        draw_flows(canvas, self.loads, self.usual if change and self.disruptions else None)

    def _canvas(self, change: bool, layout: str, dark: bool) -> "Canvas":
        from tubeulator.library.diagrams import NOTEBOOK_SIZE, layout_for
        from tubeulator.plots.maps.canvas import Canvas
        from tubeulator.plots.palette import Screen

        topology = self.demand.topology
        plan = layout_for(topology, layout)
        canvas = Canvas(topology, Screen(dark=dark), NOTEBOOK_SIZE, range(topology.size), layout=plan)
        self.draw(canvas, change=change)
        return canvas

    def __repr__(self) -> str:
        return f"<Flows, {self.title()}: {self.summary()}>"

"""A demand sent over the network by one router, under some disruptions."""

import warnings
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tubeulator.errors import ConfigError, JourneyError
from tubeulator.files.spreadsheets import Source
from tubeulator.library import flow_files
from tubeulator.library.backends import Backend
from tubeulator.library.flow_files import HOURLY, TABLES, FlowView
from tubeulator.library.route_fullness import fullest_hops, leg_fullness
from tubeulator.library.sending import Sender, demand_from
from tubeulator.models.labels import model_label
from tubeulator.network.clock import WHOLE_WEEKDAY
from tubeulator.network.names import StationFinder
from tubeulator.network.topology import Hop
from tubeulator.passengers.choice import RouteChoice
from tubeulator.passengers.closures import rank_closures
from tubeulator.passengers.comparison import NOISE, Comparison
from tubeulator.passengers.counterparts import ids_beside
from tubeulator.passengers.crowding_words import crowding_words, hours_notes, unsettled_words
from tubeulator.passengers.demand import Basis
from tubeulator.passengers.drawing import EVEN_SHARE, draw_routes, routes_table
from tubeulator.passengers.flow_tables import FlowTables
from tubeulator.passengers.fullness import Fullness
from tubeulator.passengers.hourly import HourlyLoads
from tubeulator.passengers.hourly_comparison import compare
from tubeulator.passengers.impact_words import (
    NO_FORECAST,
    ROUGH_SAVING,
    impact_words,
    scheme_words,
    stranded_words,
    unrouted_words,
)
from tubeulator.passengers.loads import Loads
from tubeulator.passengers.other_railways import carried_by_rail
from tubeulator.passengers.stretches import LISTED, is_emptier, leading_stretches
from tubeulator.passengers.tables import read_counts
from tubeulator.passengers.tallies import new_track_riders
from tubeulator.passengers.words import amount_words, minutes_words
from tubeulator.progress import Progress, unreported
from tubeulator.routing.disruptions import Disruptions, disruption_words
from tubeulator.search.route import Route
from tubeulator.text.progress_display import showing_progress

if TYPE_CHECKING:
    import pydeck

    from tubeulator.drawing.maps.canvas import Canvas

NAMED_LINES = 3
LEAST_RELIEF = 0.002  # of a line's passenger kilometres


def drawn_routes(model: Backend, count: int, table: Source | None, seed: int, even_share: float | None) -> pd.DataFrame:
    if not (model.fit and isinstance(choice := model.solver(), RouteChoice)):
        raise JourneyError(f"Only the passengers model can draw routes in bulk, and {model.name} cannot.")
    if even_share is None:
        even_share = EVEN_SHARE if table is None else 0.0
    demand = demand_from(table, model.automaton)
    return routes_table(demand.topology, draw_routes(choice, demand, count, seed, even_share))


def _identity(model: Backend) -> object:
    """What stays the same when a model is opened on another network."""
    weights = model.manifest and model.manifest.files.get("weights")
    return model.fit.preferences if model.fit else (weights, set(model.switched_off))


class Flows:
    """The passenger loads from assigning a demand to a network, as `Router.flows` returns them.

    The baseline is what they are compared with, which by default is the usual day. On a network with no table of
    demand, every pair of stations has the same journeys and they add up to 1, so each amount is a share.
    """

    def __init__(
        self, model: Backend, loads: Loads, usual_day: Callable[[], Loads] | None = None, baseline: Loads | None = None
    ) -> None:
        """The `usual_day` is worked out when first needed, and is the baseline unless another is given."""
        self.model = model
        self.loads = loads
        self.demand = loads.demand
        self.disruptions, self.when = loads.disruptions, loads.when
        self.has_baseline = bool(usual_day or baseline)
        self._usual_day, self._baseline = cache(usual_day or (lambda: loads)), baseline

    @classmethod
    def of(cls, sender: Sender, disruptions: Disruptions = ()) -> "Flows":
        """Against the usual day or, for an undisrupted proposal, its parent's."""
        loads = sender.under(disruptions)
        for words in unsettled_words(loads) if isinstance(loads, HourlyLoads) else ():
            warnings.warn(words, stacklevel=3)
        if disruptions:
            return cls(sender.model, loads, lambda: sender.under(()))
        return cls(sender.model, loads, (lambda: sender.usual) if loads.topology.parent else None)

    def against(self, baseline: "Flows") -> "Flows":
        """The same flows, with every comparison made against `baseline` in place of the undisrupted day.

        Both must have the same model, city, day and hours, with the same journeys between the old stations that they
        share.
        """
        if not isinstance(baseline, Flows):
            raise JourneyError(f"A baseline is what `flows` returns, not a {type(baseline).__name__}.")
        if _identity(self.model) != _identity(baseline.model):
            names = f"{self.model.name} and {baseline.model.name}"
            raise JourneyError(
                f"These flows are of two different models or fits ({names}), so they cannot be compared."
            )
        compared = Flows(self.model, self.loads, self._usual_day, baseline.loads)
        compared.comparison = compare(self.loads, baseline.loads)  # now, since it refuses different demands
        return compared

    @cached_property
    def comparison(self) -> Comparison:
        return compare(self.loads, self._usual_day())

    @cached_property
    def tables(self) -> FlowTables:
        return FlowTables(self.comparison, self.has_baseline)

    @property
    def hops(self) -> pd.DataFrame:
        """A row for each line's hop, one way, and each walk: `from` and `to` (ids), their names, `line`, `passengers`.

        Against a baseline it also has the `usual` load, the `gain` made by journeys that still arrive, and the load
        lost with those that are `cut_off`. On a proposal, `added` is the load of the new stations' journeys.

        With `hours`, it also has the number of `trains`, their total `seats` and `capacity`, and the people who
        would not fit (`over_capacity`). `per_train`, `fullness`, `usual_fullness` and the word for its `crowding` are
        those of the hop's fullest hour.
        """
        return self.tables.hops.copy(deep=False)

    @property
    def hourly(self) -> pd.DataFrame:
        """A row for each hop in each of these flows' `hours`, with the figures of `hops` for that hour alone."""
        return self.tables.labelled(self._fullness("hourly").by_hour())

    def fullest(self, limit: int = 10) -> pd.DataFrame:
        """The `limit` rows of `hourly` with the fullest trains. A line has at most one between two junctions."""
        return self.tables.labelled(self._fullness("fullest").fullest(limit))

    def fuller(self, limit: int = 10, *, relieved: bool = False) -> pd.DataFrame:
        """Like `fullest`, for the `limit` hops whose trains fill most against the baseline, or are most `relieved`."""
        fullness = self._fullness("fuller")
        return self.tables.labelled(fullness.changed(limit, relieved) if self.has_baseline else fullness.fullest(0))

    def fullness(self, routes: Iterable[Route] | pd.DataFrame) -> pd.Series:
        """The fullness of the fullest hop on each of the `routes`, which are a list or a table with their `stations`.

        It is NaN for a route that is missing, or none of whose trains has a known capacity.
        """
        return fullest_hops(self._fullness("fullness"), routes)

    def legs(self, route: Route) -> pd.DataFrame:
        """Each leg of a `route`, with the `per_train`, `fullness` and `crowding` of its fullest hop."""
        return leg_fullness(self._fullness("legs"), route)

    def _fullness(self, wanted: str) -> Fullness:
        if not self.tables.fullness:
            raise JourneyError(f'`{wanted}` needs flows for some hours, such as flows(hours="08:00-09:00").')
        return self.tables.fullness

    @property
    def pairs(self) -> pd.DataFrame:
        """A row for each pair: `from`, `to`, their names, `journeys`, and the mean `minutes`, or NaN with no route.

        Against a baseline it also has `usual_minutes`, and `extra_minutes` as `impact` counts them. For the
        `passengers` model those are generalised minutes, so they are not the difference between `minutes` and
        `usual_minutes`, which are clock minutes.
        """
        return self.tables.pairs.copy(deep=False)

    @property
    def stations(self) -> pd.DataFrame:
        """A row for each station: `id`, `name`, and the `entries`, `exits` and `changes` of the journeys that arrive.

        Against a baseline it also has those three with the prefix `usual_`, the `extra_changes` of journeys that still
        arrive, and the journeys from there that are `cut_off`.
        """
        return self.tables.stations.copy(deep=False)

    @property
    def lines(self) -> pd.DataFrame:
        """A row for each line: `id`, `line`, `boardings`, and `passenger_km` in straight lines between stations.

        Against a baseline it also has both figures with the prefix `usual_`, and with `extra_` for the change made by
        journeys that still arrive. On a proposal, the prefix `added_` gives the part from new stations' journeys.
        """
        return self.tables.lines.copy(deep=False)

    @property
    def left_out(self) -> dict[str, float]:
        """The names in the demand that match no station of this network, each with its number of journeys."""
        return dict(self.demand.reading.left_out)

    @property
    def is_perceived(self) -> bool:
        return self.comparison.is_perceived

    @property
    def are_shares(self) -> bool:
        return self.demand.basis == Basis.EVEN

    @property
    def is_against_parent(self) -> bool:
        return (
            self.comparison.networks_differ
            and self.demand.topology.root.network == self.comparison.usual.topology.network
        )

    def riders(self) -> tuple[float | None, float]:
        """How many people ride a proposal's new track, if it has any, and how many use its new stations."""
        topology = self.demand.topology
        is_new = np.array([min(place) >= topology.old_size for place in self.demand.places])
        at_new = float(self.demand.journeys[(is_new[:, None] | is_new) & self.loads.arrives].sum())
        return new_track_riders(self.loads) if topology.own_track else None, at_new

    def impact(self) -> dict[str, float]:
        """The totals of what has changed for passengers, compared with the baseline.

        `extra_minutes` is the net loss of the journeys that arrive. For the `passengers` model they are generalised
        minutes, not clock minutes: they weight waiting, walking, changing and crowding as passengers do.
        They are measured by the logsum, so without crowding, taking service away never helps. For other models they are
        the timetable's minutes. `slowed` and `quickened` count the journeys that lose or gain at least half of one such
        minute, so a journey whose train is only less crowded can count as `quickened`. `cut_off` counts those that no
        longer have any route, and `unrouted` those for which the model found none, though there is one.

        On a proposal, `new_journeys` are those of its new stations, and `new_minutes_saved` is a rough figure for their
        gain, which is not included in `extra_minutes`. Against another proposal, that proposal's figures are subtracted
        from both.

        With `hours`, `crowding_minutes` is the part of `extra_minutes` that is due to the change in crowding, and
        `over_capacity` is how many would not fit on the worst hop. They stay in the loads, and count as arriving.
        """
        if not (fullness := self.tables.fullness):
            return dict(self.comparison.impact)
        worst = np.fmax.reduce(fullness.over_range["over_capacity"].to_numpy(), initial=0)
        return self.comparison.impact | {"over_capacity": float(worst)}

    def summary(self) -> str:
        """The result, in a few sentences."""
        if not self.demand.total:
            return f"Nobody travels {self.when.words()}."
        words = self._journey_words()
        if self.when != WHOLE_WEEKDAY:
            opening = self.when.words()
            words = f"{opening[0].upper()}{opening[1:]}, {words[0].lower()}{words[1:]}"
        if not (fullness := self.tables.fullness):
            return words
        impact = self.impact() if self.has_baseline else None
        return words + crowding_words(fullness, impact, self.comparison.networks_differ)

    def _journey_words(self) -> str:
        topology = self.demand.topology
        if self.has_baseline:
            comparison, impact = self.comparison, self.impact()
            if comparison.networks_differ:
                words = scheme_words(comparison, self.riders()[0], self.relieved_lines(NAMED_LINES))
            else:
                words = impact_words(self.demand, impact, self.is_perceived, comparison.reconnected)
            stranded = sorted(map(topology.name, comparison.stranded()))
            words += stranded_words(self.demand, stranded, self._carried_by_rail, impact["cut_off"])
            if comparison.usual.disruptions or (comparison.networks_differ and not self.is_against_parent):
                return f"Against the baseline ({self._day_words(comparison.usual)}), {words[0].lower()}{words[1:]}"
            return words
        total = amount_words(self.demand, self.demand.total, "journeys")
        clauses = ["Every pair of stations has the same demand" if self.are_shares else f"There are {total}"]
        if self.loads.cut_off:
            clauses.append(f"{amount_words(self.demand, self.loads.cut_off, 'journeys')} have no route")
        for row in self.stretches(1).to_dict("records"):
            stretch = f"{row['from_name']} – {row['to_name']} ({row['line']})"
            carried = amount_words(self.demand, row["passengers"], "passengers")
            clauses.append(f"and the busiest section is {stretch}, with {carried}")
        return f"{', '.join(clauses)}.{unrouted_words(self.demand, self.loads.unrouted)}"

    @cached_property
    def _carried_by_rail(self) -> float:
        return carried_by_rail(self.comparison)

    def notes(self) -> list[str]:
        """The assumptions and the data that the figures rest on, in sentences."""
        fit = self.model.fit
        carrier = f"{model_label(self.model.name)}. {fit.label}" if fit else model_label(self.model.name)
        credits = dict.fromkeys(filter(None, [self.demand.credit, fit and fit.credit]))
        minutes = [minutes_words(self.is_perceived)] if self.has_baseline else []
        if network := self.demand.topology.proposal:
            minutes = [*network.edit_notes, *minutes]
        if self.has_baseline and self.comparison.networks_differ:
            minutes += [NO_FORECAST, *([ROUGH_SAVING] if np.any(self.comparison.new_station_gains) else [])]
        is_changed = bool(self.disruptions or network)
        hours = hours_notes(self.loads, is_changed) if isinstance(self.loads, HourlyLoads) else ()
        return [*minutes, f"{self.demand.label}.", *hours, f"Routes: {carrier}.", *(f"{each}." for each in credits)]

    def stretches(self, limit: int = 10, *, relieved: bool = False) -> pd.DataFrame:
        """The `limit` busiest sections of track or, against a baseline, those that gain most passengers.

        A section, or stretch, is the track between two neighbouring stations. Both directions are added together. The
        columns are `from`, `to`, `line` and `passengers`, the other loads of `hops`, and the names. A line has at most
        one row between two junctions. With `relieved`, they are those that lose most.
        """
        hops = self.tables.on_track
        if relieved:
            hops = hops.mask(pd.Series(np.isin(self.loads.links.line, self.comparison.cut_lines)), 0, axis=0)
        return self.tables.named(leading_stretches(self.loads, hops, limit, relieved))

    def relieved_lines(self, limit: int = 10) -> pd.Series:
        """The `limit` lines that lose most passenger kilometres, by name, each with the share that it loses.

        A line whose own service is cut does not count as relieved. Nor does one that new stations' journeys fill again.
        """
        if not self.has_baseline:
            return pd.Series(dtype=float)
        lines = self.lines.iloc[: self.demand.topology.walk_line].drop(self.comparison.cut_lines).set_index("line")
        lines = lines[is_emptier(lines["extra_passenger_km"], lines.get("added_passenger_km", 0))]
        shares = -lines["extra_passenger_km"] / lines["usual_passenger_km"]
        return shares[lines["extra_passenger_km"][shares >= LEAST_RELIEF].nsmallest(limit).index]

    def leading_changes(self, limit: int) -> dict[str, pd.Series]:
        """Under a heading, the lines that gain most boardings, and the stations that gain most changes."""
        if not self.has_baseline:
            return {}
        gains = {
            "Lines with more boardings": self.lines.set_index("line")["extra_boardings"],
            "Stations with more changes": self.stations.set_index("name")["extra_changes"],
        }
        return {heading: each[each > LISTED * self.demand.total].nlargest(limit) for heading, each in gains.items()}

    def users(self, start: str, end: str, *, limit: int = 20) -> pd.DataFrame:
        """The `limit` pairs that put most passengers between two neighbouring stations, either way.

        Columns are `from`, `to`, `passengers`, `of_pair` (their share of the pair's journeys) and the names. For a
        section that is closed, they are those who used it in the baseline or, failing that, on the usual day.
        """
        find = StationFinder(self.demand.topology.stations, self.demand.topology.old_size).find
        return self.tables.named(self.loads_using((find(start), find(end)), limit)[1])

    def loads_using(self, stretch: Hop, limit: int) -> tuple[Loads, pd.DataFrame]:
        """The first in which anyone uses it, with its users."""
        ends = [self.demand.topology.stations[end].id for end in stretch]
        found = self.loads, self.loads.users(stretch, both_ways=True, limit=limit)
        for earlier in (lambda: self.comparison.usual, self._usual_day):
            if found[1].empty and {*ends} <= {*(ids := ids_beside(earlier().topology, self.loads.topology)).stations}:
                start, end = map(ids.stations.index, ends)
                found = earlier(), earlier().users((start, end), both_ways=True, limit=limit, ids=ids)
        return found

    def error(self, counts: Source, *, encoding: str | None = None) -> float:
        """The sum of |load − count| over the sum of `counts`, on the links that another route could avoid.

        Args:
            counts: A table or a file, with `from`, `to` and `passengers` between neighbouring stations, one way, and
                optionally their `line`. If it has `hours`, and so do these flows, only the rows of those hours count.
            encoding: The file's text encoding, if it is not Unicode.
        """
        return self.errors(counts, encoding=encoding)["error"]

    def errors(self, counts: Source, *, encoding: str | None = None) -> dict[str, float]:
        """A dict of `error` and, if `counts` gives each line on shared track, `line_error`. `encoding` is the same."""
        by_hour = self.loads.by_hour.sum(axis=1) if isinstance(self.loads, HourlyLoads) else ()
        counted = read_counts(counts, self.demand.topology, encoding, dict(zip(self.when.hours, by_hour)))
        counted.reading.announce()
        modelled = counted.modelled(self.loads)
        errors = {"error": counted.error(modelled), "line_error": counted.line_error(modelled)}
        return {name: error for name, error in errors.items() if error is not None}

    @showing_progress("Trying each closure")
    def rank_closures(self, progress: Progress = unreported) -> pd.DataFrame:
        """What it would cost to close each corridor (the track between two junctions), with the costliest first.

        Each is closed at its busiest section, on top of these disruptions.

        A neural model would take hours over this, so the passengers model stands in for it. Columns are `from`, `to`,
        `passengers`, three figures of `impact`, and `cost`: the minutes lost, with 30 for each journey cut off.

        Args:
            progress: Called with (closures done, closures in all).
        """
        demand = self.demand.whole_day or self.demand
        return rank_closures(self.model.solver(), demand, self.disruptions, progress, self.when)

    def for_people(self, table: str | pd.DataFrame = "hops") -> pd.DataFrame:
        """One of the tables by its name, or another of pairs, as files have it: shares are called `share`."""
        if isinstance(table, str) and table not in (*TABLES, HOURLY):
            raise ConfigError(f"There is no table called {table!r}. Choose one of {', '.join([*TABLES, HOURLY])}.")
        named = getattr(self, table) if isinstance(table, str) else self.tables.named(table)
        noise = NOISE * self.demand.total
        named = named.assign(
            **{c: named[c].mask(named[c].abs() < noise, 0) for c in named.filter(regex="^gain$|^added|^extra_[cbp]")}
        )
        return named.rename(columns=dict.fromkeys(["passengers", "journeys"], "share")) if self.are_shares else named

    def csv(self, table: str | pd.DataFrame = "hops") -> bytes:
        return flow_files.flows_csv(self, table)

    def workbook(self) -> bytes:
        return flow_files.flows_workbook(self)

    def title(self) -> str:
        """What is disrupted and, if it is not the usual day, what that is set against."""
        when = "" if self.when == WHOLE_WEEKDAY else f", {self.when.words()}"
        if self._baseline is None:
            return self._day_words(self.loads, self.demand.topology.network.title) + when
        return f"{self._day_words(self.loads, 'The usual day')}{when}, against: {self._day_words(self._baseline)}"

    def _day_words(self, loads: Loads, undisrupted: str = "the usual day") -> str:
        topology = loads.topology
        named = [topology.network.title] if topology.parent or self.comparison.networks_differ else []
        if loads is not self.loads and self.comparison.networks_differ and named == [self.loads.topology.network.title]:
            named = ["another of the same title"]
        return "; ".join([*named, *(disruption_words(topology, each) for each in loads.disruptions)]) or undisrupted

    def map(
        self,
        *,
        change: bool = True,
        layout: str = "diagram",
        dark: bool = False,
        crop: bool = False,
        scale: float | None = None,
    ) -> "pydeck.Deck":
        """An interactive map, each line as wide as its load. Showing it needs the internet, from which pydeck loads.

        Args:
            change: Against a baseline, show where passengers leave and where they go. False shows the loads and, with
                `hours`, how crowded the trains are each way.
            layout: "diagram", "magnified" or "geography".
            dark: Use a dark background.
            crop: Show only what changed, at a size that is legible on A4.
            scale: The load that is drawn at the full width, by default the largest. Maps with the same scale can be
                compared.
        """
        return flow_files.flows_canvas(self, FlowView(change, layout, dark, crop, scale)).deck()

    def save(
        self,
        path: str | Path,
        *,
        table: str | pd.DataFrame = "hops",
        title: str | None = None,
        change: bool = True,
        layout: str = "diagram",
        dark: bool = False,
        crop: bool = False,
        scale: float | None = None,
    ) -> None:
        """Write the `map` as .svg, .png or .pdf, all the tables as .xlsx, or one table as .csv or .geojson.

        Flows for two or more hours can also be written as .html: a player that goes through them, in one file.

        Args:
            table: For CSV and GeoJSON: "hops", "pairs", "stations", "lines" or, with `hours`, "hourly".
            title: A title to replace the default, which says what is disrupted or proposed. The other arguments are as
                for `map`.
        """
        flow_files.save_flows(self, path, table, FlowView(change, layout, dark, crop, scale), title)

    def draw(self, canvas: "Canvas", *, change: bool = True) -> None:
        flow_files.draw_on(canvas, self, change)

    def __repr__(self) -> str:
        return f"<Flows, {self.title()}: {self.summary()}>"

"""The library's front door. The exact router never imports torch."""

import copy
import numbers
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from tubeulator.errors import CheckpointError, JourneyError, NetworkError, TimetableWarning, TubeulatorError
from tubeulator.evaluation.split import Splits, split_of
from tubeulator.network.schema import Network
from tubeulator.passengers.progress import Progress, unreported
from tubeulator.results.route import Beam, Decoding, Route, exact_routes
from tubeulator.routing.automaton import Automaton, load_automaton
from tubeulator.routing.ends import best_journey
from tubeulator.routing.exact import fastest_route
from tubeulator.routing.journey import Journey
from tubeulator.routing.refusals import require_rideable
from tubeulator.routing.requests import RequestReader, as_list
from tubeulator.search.options import BEAM, DEFAULT_BEAM, Adjust, SearchOptions, is_whole
from tubeulator.store.catalogue import EXACT, find_model
from tubeulator.store.manifest import Manifest
from tubeulator.store.networks import require_network, timetable_notice

if TYPE_CHECKING:
    from tubeulator.files.spreadsheets import Source
    from tubeulator.library.explanation import Explanation
    from tubeulator.library.flows import Flows
    from tubeulator.models.build import Policy
    from tubeulator.passengers.choice import RouteChoice
    from tubeulator.passengers.fits import Fit

Names = Iterable[str]
Sections = Iterable[Sequence[str]]
Suspensions = Iterable[str | Sequence[str]]
Delays = Mapping[str, float] | None


class Router:
    """Routes on one network with one model. It is safe to share between threads."""

    def __init__(
        self, automaton: Automaton, model: str | Path = EXACT, *, manifest: Manifest | None = None, name: str = ""
    ) -> None:
        """With `manifest`, `model` is its folder: that picks a snapshot. `name` is what to call it."""
        if not isinstance(model, str | os.PathLike):
            raise CheckpointError(f'A model is a name, such as "hybrid", or a checkpoint folder, not {_kind(model)}.')
        self.automaton, self.topology = automaton, automaton.topology
        self.reader = RequestReader(self.topology)
        self.find = self.reader.station
        self.policy: Policy | None = None
        self.manifest: Manifest | None = None
        self.folder: Path | None = None
        self.switched_off: tuple[str, ...] = ()
        self.name, self.notice = name or os.path.basename(model), ""
        self._trained_on = self.topology  # the same stations, but perhaps in another order
        if model != EXACT:
            folder, manifest = (Path(model), manifest) if manifest else find_model(model, self.topology)
            from tubeulator.store.loading import load_policy

            self.policy, self.manifest = load_policy(folder, automaton, manifest)
            self.folder = folder
            self.notice = timetable_notice(self.name, self.manifest, self.topology)
            self._trained_on = require_network(folder, self.manifest, self.topology)

    @classmethod
    def load(cls, model: str | Path = "hybrid", network: str | Path | Network = "london") -> "Router":
        """Open a model on a network.

        Args:
            model: A model's name, `name@routes` for a snapshot, a checkpoint folder, or "exact".
            network: "london", "london-rail", an imported network's name, a network file, or a `Network`.
        """
        if not isinstance(network, str | os.PathLike | Network):
            raise NetworkError(f'A network is a name, such as "london", or a file, not {_kind(network)}.')
        router = cls(load_automaton(network), model)
        if router.notice:
            warnings.warn(router.notice, TimetableWarning, stacklevel=2)
        return router

    @property
    def default_beam(self) -> int:
        """The width of a search that is given none."""
        return self.manifest.config.default_beam if self.manifest else DEFAULT_BEAM

    @property
    def masked(self) -> bool:
        """Whether its searches keep to adjacent stations unless told otherwise."""
        return self.policy is None or self.policy.rules.masked

    @property
    def reads_disruptions(self) -> bool:
        """False for a model that meets a disruption only as a mask."""
        return self.manifest is None or self.manifest.config.sees_disruptions

    def split_of(self, origin: str, destination: str) -> str | None:
        """Where the pair of `origin` and `destination` fell when the model was trained.

        "train", "validation", "test" or "unused". None for a model that never trained on this network.
        """
        if self.manifest is None or self.manifest.config.fits_any_network:
            return None
        ends = (self._trained_on.index[self.topology.stations[self.find(name)].id] for name in (origin, destination))
        return split_of(self.topology.size, *ends)

    def routes(
        self,
        origin: str,
        destination: str,
        beam: int | None = None,
        via: Names = (),
        avoid: Names = (),
        closed: Sections = (),
        temperature: float = 1.0,
        *,
        suspended: Suspensions = (),
        shut: Names = (),
        delayed: Delays = None,
        told: bool = True,
        mask: bool | None = None,
        prefix: Names = (),
        rounds: int | None = None,
        strategy: str = BEAM,
        top_p: float = 1.0,
        seed: int = 0,
        length_penalty: float = 0.0,
        adjust: Adjust | None = None,
    ) -> list[Route]:
        """At most `beam` routes, best first. "exact" gives the reference routes, fastest first.

            router.routes("Stanmore", "Morden", beam=5, strategy="diverse", suspended=["Victoria"])

        Best means most probable, unless a hook, a length penalty or the diverse beam ranks them otherwise. A route's
        `probability` is always the model's own, at this temperature. No route is an empty list.

        Args:
            origin: A station's name or id, or a place such as "Heathrow" for whichever of its stations is fastest.
            destination: Likewise. With a waypoint, it may be the origin.
            beam: How many hypotheses the search keeps, or how many draws it makes: 1 to 200.
            via: Up to five waypoints, in order.
            avoid: Stations through which no line runs.
            closed: Pairs of stations between which no line runs.
            temperature: 0.1 to 10. It divides the logits.
            suspended: Lines, or (line, station, station) for part of one.
            shut: Stations at which nobody boards, alights or changes. Trains run through.
            delayed: {line: factor}. Minutes on board are multiplied, by 1 to 5.
            told: False hides the disruptions from the model. The mask still obeys them.
            mask: False lets a station model jump to any station. None is as it was trained.
            prefix: Stations that the route must begin with, from the origin.
            rounds: How long the navigator thinks. None is until its wave settles.
            strategy: "beam" keeps the most probable. "sample" draws, and merges repeats. "diverse" prefers routes
                that share little track with those that it has kept.
            top_p: At each fork, only the fewest options that together hold this much probability are open.
            seed: For "sample". The same seed and journey give the same draws.
            length_penalty: -3 to 3. Hypotheses rank by log-probability over steps to this power, so above 0 favours
                longer routes.
            adjust: A function (prefix ids, option ids, logits) -> logits, called at each fork with a numpy array.
                What it returns steers the search, and minus infinity rules an option out.
        """
        journey = self.journey(origin, destination, via, avoid, closed, suspended=suspended, shut=shut, delayed=delayed)
        options = self.search_options(
            beam,
            temperature,
            told=told,
            mask=mask,
            rounds=rounds,
            strategy=strategy,
            top_p=top_p,
            seed=seed,
            length_penalty=length_penalty,
            adjust=adjust,
        )
        return self.run(journey, options, as_list(prefix, "prefix")).routes

    def explain(
        self,
        origin: str,
        destination: str,
        beam: int | None = None,
        via: Names = (),
        avoid: Names = (),
        closed: Sections = (),
        temperature: float = 1.0,
        *,
        suspended: Suspensions = (),
        shut: Names = (),
        delayed: Delays = None,
        told: bool = True,
        mask: bool | None = None,
        prefix: Names = (),
        rounds: int | None = None,
        strategy: str = BEAM,
        top_p: float = 1.0,
        seed: int = 0,
        length_penalty: float = 0.0,
        adjust: Adjust | None = None,
    ) -> "Explanation":
        """The search that `routes` runs, with all that it saw. It takes the same arguments."""
        journey = self.journey(origin, destination, via, avoid, closed, suspended=suspended, shut=shut, delayed=delayed)
        options = self.search_options(
            beam,
            temperature,
            told=told,
            mask=mask,
            rounds=rounds,
            strategy=strategy,
            top_p=top_p,
            seed=seed,
            length_penalty=length_penalty,
            adjust=adjust,
        )
        return self.explained(journey, replace(options, inspect=True), as_list(prefix, "prefix"))

    def options(self, prefix: Names, destination: str, *, temperature: float = 1.0, **more: Any) -> pd.DataFrame:
        """The next step after `prefix`, most probable first: a table of `id`, `name` and `probability`.

        A leg model's options are legs. The exact router's are the next stations of its routes, with no probability.

        Args:
            prefix: The stations so far, from the origin.
            destination: Where the journey ends.
            temperature: As for `routes`.
            **more: The waypoints, the disruptions, `told`, `mask` and `rounds`, as for `routes`.
        """
        from tubeulator.library.next_step import next_step

        if not (stations := as_list(prefix, "prefix")):
            raise JourneyError("`options` needs the stations so far, beginning with the origin.")
        how = {key: more.pop(key) for key in ("told", "mask", "rounds") if key in more}
        journey = self.journey(stations[0], destination, **more)
        options = self.search_options(1, temperature, **how)
        return next_step(self.automaton, self.policy, journey, self._prefix(journey, stations), options)

    def score(
        self,
        stations: Names,
        *,
        avoid: Names = (),
        closed: Sections = (),
        suspended: Suspensions = (),
        shut: Names = (),
        delayed: Delays = None,
        temperature: float = 1.0,
        told: bool = True,
        rounds: int | None = None,
    ) -> Route:
        """Exactly these stations, priced, with the probability that the model gives them.

        Args:
            stations: At least two, each a hop from the last. The other arguments are as for `routes`.
        """
        route = self.reader.stations(stations, "stations")
        if len(route) < 2:
            raise JourneyError("A route to score is a list of at least two stations.")
        disruptions = self.reader.disruptions(avoid, closed, suspended, shut, delayed)
        journey = Journey(route[0], route[-1], disruptions=disruptions)
        itinerary = require_rideable(self.automaton.under(disruptions), route)
        if self.policy is None:
            return Route(self.topology, itinerary)
        if repeated := [station for station in route if route.count(station) > 1]:
            raise JourneyError(f"This route passes {self.topology.name(repeated[0])} twice, which no model does.")
        journey.check(self.topology)
        found = self.run(
            journey, self.search_options(DEFAULT_BEAM, temperature, told=told, rounds=rounds), route
        ).routes
        if not found or found[0].itinerary != itinerary:
            raise JourneyError(f"The {self.name} model has no way to name this route, so it has no probability.")
        return found[0]

    def route_many(
        self,
        pairs: Iterable[Sequence[str]] | pd.DataFrame,
        beam: int | None = None,
        via: Names = (),
        avoid: Names = (),
        closed: Sections = (),
        temperature: float = 1.0,
        *,
        suspended: Suspensions = (),
        shut: Names = (),
        delayed: Delays = None,
        told: bool = True,
        by_minutes: bool = False,
        notes: bool = False,
        rounds: int | None = None,
        progress: Callable[[int, int], None] = lambda done, total: None,
        strategy: str = BEAM,
        top_p: float = 1.0,
        seed: int = 0,
        length_penalty: float = 0.0,
        adjust: Adjust | None = None,
    ) -> pd.DataFrame:
        """A row per pair, with its first route. A bad pair gets a message in `error`, and does not stop the rest.

        Args:
            pairs: A list of (from, to), or a table with those columns.
            by_minutes: Take the beam's fastest route in place of its first.
            notes: Add a column that says which station a name was taken for, and when walking would be quicker.
            progress: Called with (pairs done, pairs in all). The other arguments are as for `routes`.
        """
        from tubeulator.library.batch import route_table

        disruptions = self.reader.disruptions(avoid, closed, suspended, shut, delayed)
        waypoints = self.reader.stations(via, "via")
        options = self.search_options(
            beam,
            temperature,
            told=told,
            rounds=rounds,
            strategy=strategy,
            top_p=top_p,
            seed=seed,
            length_penalty=length_penalty,
            adjust=adjust,
        )

        def journey(origin: str, destination: str) -> Journey:
            return best_journey(
                self.automaton, self.reader.end(origin), self.reader.end(destination), waypoints, disruptions
            )

        def best(journeys: list[Journey]) -> Iterator[Route | TubeulatorError]:
            firsts = self.firsts(journeys, options, by_minutes) if self.policy else repeat(None)
            for each, route in zip(journeys, firsts):
                try:
                    yield route or self._retried(each, options, by_minutes)
                except JourneyError as error:
                    yield error

        return route_table(pairs, journey, best, progress, self.reader, waypoints, notes)

    def matrix(
        self,
        *,
        avoid: Names = (),
        closed: Sections = (),
        suspended: Suspensions = (),
        shut: Names = (),
        delayed: Delays = None,
        beam: int | None = None,
        told: bool = True,
        progress: Progress = unreported,
    ) -> pd.DataFrame:
        """The minutes of the first route, from each station (rows) to each (columns), by id. NaN if there is none.

        Args:
            progress: Called with (pairs done, pairs in all). The other arguments are as for `routes`.
        """
        from tubeulator.library.all_pairs import minutes_table

        automaton = self.automaton.under(self.reader.disruptions(avoid, closed, suspended, shut, delayed))
        return minutes_table(automaton, self.policy, self.search_options(beam, told=told), progress)

    def flows(
        self,
        demand: "Source | None" = None,
        *,
        avoid: Names = (),
        closed: Sections = (),
        suspended: Suspensions = (),
        shut: Names = (),
        delayed: Delays = None,
        beam: int | None = None,
        told: bool = True,
        encoding: str | None = None,
        progress: Progress = unreported,
    ) -> "Flows":
        """Send a demand over the network. A pair's passengers share its routes by their probabilities.

            people.flows(suspended=["Victoria"]).impact()

        Args:
            demand: A table or a file with `from`, `to` and `journeys`, or a matrix. By default, London's modelled
                weekday, and on another network every pair alike. Unknown stations are named in a warning.
            encoding: The file's, if it is not Unicode.
            progress: Called with (work done, work in all). The other arguments are as for `routes`.
        """
        from tubeulator.library.flows import Flows, demand_from, send

        disruptions = self.reader.disruptions(avoid, closed, suspended, shut, delayed)
        options = self.search_options(beam, told=told)
        journeys = demand_from(demand, self.automaton, encoding)
        loads = send(self, journeys, disruptions, options, progress)
        return Flows(self, loads, (lambda: send(self, journeys, (), options, progress)) if disruptions else None)

    def draw_routes(
        self, count: int, demand: "Source | None" = None, seed: int = 0, *, even_share: float | None = None
    ) -> pd.DataFrame:
        """Routes drawn from the passengers model: a table of `stations` and `count`, which `train` takes as routes.

        Args:
            count: How many draws.
            demand: As for `flows`. Pairs are drawn in proportion to it.
            seed: The same seed gives the same table.
            even_share: The share of draws for which every pair is alike instead, so that a model learns rare journeys
                too. By default it is a sixth with the network's own demand, and none with yours.
        """
        from tubeulator.library.flows import drawn_routes

        return drawn_routes(self, count, demand, seed, even_share)

    @property
    def route_choice(self) -> "RouteChoice | None":
        """The passengers model's, which can be solved for every route at once. None for any other."""
        return getattr(self.policy and self.policy.decoder, "route_choice", None)

    @property
    def fit(self) -> "Fit | None":
        """The passengers model's `preferences`, with its `label` and its `errors`. None for any other."""
        return self.policy.decoder.fit if self.policy and self.route_choice else None  # type: ignore[return-value]

    @property
    def parts(self) -> list[str]:
        """What `without` can still switch off."""
        return [part for part in self.policy.parts if part not in self.switched_off] if self.policy else []

    def without(self, *parts: str) -> "Router":
        """The same model with some of its `parts` switched off. This router is unchanged.

        Args:
            *parts: "attention" and "head 1", ... attend to every station alike. "memory" wipes the recurrent state
                before each step. "arrival bonus" and "look-ahead" go, as do the navigator's "guards". Without
                "visited", a route may pass a station again.
        """
        reduced = copy.copy(self)
        for part in parts:
            if part in reduced.switched_off:
                continue
            if reduced.policy is None or part not in reduced.parts:
                has = f"Choose among {', '.join(self.parts)}" if self.parts else "It has none"
                raise JourneyError(f"The {self.name} model has no part called {part!r} to switch off. {has}.")
            reduced.policy, reduced.switched_off = reduced.policy.without(part), (*reduced.switched_off, part)
        return reduced

    def probe(self, pairs: int = 600) -> pd.DataFrame:
        """What a linear probe can read from the model's states, along the fastest routes of validation pairs.

        A row for each `target`, with its `measure` for the `model`, for the same model `untrained`, and from the
        `station_alone`. Only what beats both controls was learned. A model with no states gives no rows.

        Args:
            pairs: How many journeys to use. The probe is fitted on half of them.
        """
        from tubeulator.evaluation.probes import COLUMNS, probe_table

        if not is_whole(pairs, 1):
            raise JourneyError(f"`pairs` must be a whole number of 1 or more, not {pairs!r}.")
        if self.policy is None or self.manifest is None:
            return pd.DataFrame(columns=COLUMNS)
        return probe_table(self.policy, self.manifest.config, Splits(self.automaton).first("validation", pairs))

    def embeddings(self) -> pd.DataFrame:
        """The encoder's vector for each station, by id. The exact router and the navigator have none, so no columns."""
        vectors = None if self.policy is None or self.policy.stations is None else self.policy.stations.numpy().copy()
        return pd.DataFrame(vectors, index=pd.Index([station.id for station in self.topology.stations], name="id"))

    def journey(
        self,
        origin: str,
        destination: str,
        via: Names = (),
        avoid: Names = (),
        closed: Sections = (),
        *,
        suspended: Suspensions = (),
        shut: Names = (),
        delayed: Delays = None,
    ) -> Journey:
        """What `routes` is asked, checked and by station index. The arguments are as for `routes`."""
        ends = self.reader.end(origin), self.reader.end(destination)
        disruptions = self.reader.disruptions(avoid, closed, suspended, shut, delayed)
        return best_journey(self.automaton, *ends, self.reader.stations(via, "via"), disruptions)

    def unchecked_journey(self, origin: str, destination: str, via: Names, avoid: Names, closed: Sections) -> Journey:
        """Names as indices, whether or not they make a journey. The arguments are as for `routes`."""
        ends = self.find(origin), self.find(destination)
        return Journey(*ends, self.reader.stations(via, "via"), disruptions=self.reader.disruptions(avoid, closed))

    def search(
        self,
        journey: Journey,
        beam: int | None = None,
        temperature: float = 1.0,
        prefix: Sequence[int | str] = (),
        inspect: bool = False,
        *,
        told: bool = True,
        mask: bool | None = None,
        rounds: int | None = None,
    ) -> Beam:
        """`routes` for what `journey` returns, with the search's trace.

        With `inspect`, the trace holds logits, states and attention. The other arguments are as for `routes`.
        """
        options = self.search_options(beam, temperature, inspect=inspect, told=told, mask=mask, rounds=rounds)
        return self.run(journey, options, prefix)

    def explain_journey(
        self,
        journey: Journey,
        beam: int | None = None,
        temperature: float = 1.0,
        prefix: Sequence[int | str] = (),
        inspect: bool = True,
        *,
        told: bool = True,
        mask: bool | None = None,
        rounds: int | None = None,
    ) -> "Explanation":
        """`explain` for what `journey` returns.

        Without `inspect` it is quicker, and keeps no logits, states or attention. The rest are as for `routes`.
        """
        options = self.search_options(beam, temperature, inspect=inspect, told=told, mask=mask, rounds=rounds)
        return self.explained(journey, options, prefix)

    def first_routes(
        self,
        journeys: Sequence[Journey],
        beam: int | None = None,
        temperature: float = 1.0,
        told: bool = True,
        by_minutes: bool = False,
        rounds: int | None = None,
    ) -> Iterator[Route | None]:
        """The first route of each of `journeys`, or None. Batched, with no trace and no retry.

        The other arguments are as for `route_many`.
        """
        return self.firsts(journeys, self.search_options(beam, temperature, told=told, rounds=rounds), by_minutes)

    def search_options(self, beam: int | None = None, temperature: float = 1.0, **more: Any) -> SearchOptions:
        """How to search, checked, as the one value that `run`, `explained` and `firsts` take. As for `routes`."""
        options = SearchOptions(self.default_beam if beam is None else beam, temperature, **more).checked()
        if options.rounds is not None and not (self.manifest and self.manifest.config.abilities.thinks_in_rounds):
            raise JourneyError(f"`rounds` is for the navigator. The {self.name} model does not think in rounds.")
        if self.policy is None and not options.ranks_by_probability:
            raise JourneyError(
                "The exact router has no probabilities, so `strategy`, `top_p`, `length_penalty` and `adjust` do not "
                "apply to it. Choose a model."
            )
        return options

    def run(self, journey: Journey, options: SearchOptions, prefix: Sequence[int | str] = ()) -> Beam:
        """Search one `journey` by `options`, beginning with `prefix`. It is retried if it loses every hypothesis."""
        if not isinstance(journey, Journey):
            raise JourneyError(f"`search` takes what `journey` returns, not {_kind(journey)}. For names, use `routes`.")
        forced = self._prefix(journey, prefix)
        if self.policy is None:
            return Beam(exact_routes(self.automaton, journey, forced)[: options.width])

        from tubeulator.search.planner import plan

        policy = self.policy.with_mask(options.mask)
        found = plan(policy, journey, replace(options, record=True), forced)
        routes = [
            Route(self.topology, itinerary, Decoding(hypothesis, found.trace, policy.rules), via=journey.via)
            for hypothesis, itinerary in zip(found.hypotheses, found.itineraries)
        ]
        return Beam(routes, found.trace, found.retried, found.first_attempt, policy.rules)

    def explained(self, journey: Journey, options: SearchOptions, prefix: Sequence[int | str] = ()) -> "Explanation":
        """`run`, as an `Explanation`."""
        from tubeulator.library.explanation import Explanation

        return Explanation(self.name, self.automaton, journey, self.run(journey, options, prefix), options.width)

    def firsts(
        self, journeys: Sequence[Journey], options: SearchOptions, by_minutes: bool = False
    ) -> Iterator[Route | None]:
        """`first_routes`, by `options`."""
        if self.policy is None:
            priced = (fastest_route(self.automaton, journey) for journey in journeys)
            yield from (each and Route(self.topology, each, via=j.via) for j, each in zip(journeys, priced))
            return

        from tubeulator.search.planner import first_routes

        for journey, found in zip(journeys, first_routes(self.policy, journeys, options, by_minutes)):
            yield found and Route(self.topology, found[1], score=found[0].score, via=journey.via)

    def _retried(self, journey: Journey, options: SearchOptions, by_minutes: bool) -> Route:
        ends = f"{self.topology.name(journey.origin)} to {self.topology.name(journey.destination)}"
        if not (fastest := fastest_route(self.automaton, journey)):
            raise JourneyError(f"There is no route from {ends}: the journey is cut off.")
        if self.policy is None:
            return Route(self.topology, fastest, via=journey.via)
        if not (routes := self.run(journey, options).routes):
            raise JourneyError(f"This model found no route from {ends}, but there is one.")
        return min(routes, key=lambda route: route.minutes) if by_minutes else routes[0]

    def _prefix(self, journey: Journey, prefix: Any) -> tuple[int, ...]:
        def index(station: Any) -> int:
            known = isinstance(station, numbers.Integral) and 0 <= int(station) < self.topology.size
            return int(station) if known else self.find(station)

        stations = tuple(map(index, as_list(prefix, "prefix")))
        if stations and stations[0] != journey.origin:
            origin, first = self.topology.name(journey.origin), self.topology.name(stations[0])
            raise JourneyError(f"A prefix begins at the origin, {origin}, not at {first}.")
        require_rideable(self.automaton, stations, whole=False)
        return stations


def _kind(value: object) -> str:
    return "None" if value is None else f"a value of type {type(value).__name__}"

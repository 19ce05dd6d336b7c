"""The library's front door. The exact router never imports torch."""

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
from tubeulator.evaluation.split import split_of
from tubeulator.network.schema import Network
from tubeulator.results.route import Beam, Decoding, Route, exact_routes
from tubeulator.routing.automaton import Automaton, load_automaton
from tubeulator.routing.exact import fastest_route, settle_doubling_back
from tubeulator.routing.journey import Journey
from tubeulator.routing.refusals import require_rideable
from tubeulator.routing.requests import RequestReader, as_list
from tubeulator.store.catalogue import EXACT, find_model
from tubeulator.store.manifest import Manifest
from tubeulator.store.networks import require_network, timetable_notice

if TYPE_CHECKING:
    from tubeulator.library.explanation import Explanation
    from tubeulator.models.build import Policy
    from tubeulator.search.beam import Settings

DEFAULT_BEAM = 20
MAX_BEAM = 200
MIN_TEMPERATURE, MAX_TEMPERATURE = 0.1, 10.0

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
        self.name, self.notice = name or os.path.basename(model), ""
        self._trained_on = self.topology  # the same stations, but perhaps in another order
        if model != EXACT:
            folder, manifest = (Path(model), manifest) if manifest else find_model(model, self.topology)
            from tubeulator.store.loading import load_policy

            self.policy, self.manifest = load_policy(folder, automaton, manifest)
            self.notice = timetable_notice(self.name, self.manifest, self.topology)
            self._trained_on = require_network(folder, self.manifest, self.topology)

    @classmethod
    def load(cls, model: str | Path = "hybrid", network: str | Path | Network = "london") -> "Router":
        """`model` is a model's name, a checkpoint folder or "exact"; `network` is a name or a file."""
        if not isinstance(network, str | os.PathLike | Network):
            raise NetworkError(f'A network is a name, such as "london", or a file, not {_kind(network)}.')
        router = cls(load_automaton(network), model)
        if router.notice:
            warnings.warn(router.notice, TimetableWarning, stacklevel=2)
        return router

    @property
    def default_beam(self) -> int:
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
        """Where the pair fell when the model was trained. None for one that never trained on this network."""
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
    ) -> list[Route]:
        """At most `beam` routes, most probable first. "exact" gives the reference routes, fastest first."""
        journey = self.journey(origin, destination, via, avoid, closed, suspended=suspended, shut=shut, delayed=delayed)
        return self.search(
            journey, beam, temperature, as_list(prefix, "prefix"), told=told, mask=mask, rounds=rounds
        ).routes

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
    ) -> "Explanation":
        """The search that `routes` runs, with all that it saw."""
        journey = self.journey(origin, destination, via, avoid, closed, suspended=suspended, shut=shut, delayed=delayed)
        return self.explain_journey(
            journey, beam, temperature, as_list(prefix, "prefix"), told=told, mask=mask, rounds=rounds
        )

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
        """Exactly these stations, priced, with the probability that the model gives them."""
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
        found = self.search(journey, DEFAULT_BEAM, temperature, route, told=told, rounds=rounds).routes
        if not found or found[0].itinerary != itinerary:
            raise JourneyError(f"The {self.name} model has no way to spell this route, so it has no probability.")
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
        rounds: int | None = None,
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> pd.DataFrame:
        """A row per pair, with its first route. A bad pair gets a message in `error`, and does not stop the rest."""
        from tubeulator.library.batch import route_table

        disruptions = self.reader.disruptions(avoid, closed, suspended, shut, delayed)
        waypoints = self.reader.stations(via, "via")
        self._check_search(beam, temperature, told, rounds=rounds)
        settings = beam, temperature, told, by_minutes, rounds

        def journey(origin: str, destination: str) -> Journey:
            return self._settled(Journey(self.find(origin), self.find(destination), waypoints, disruptions=disruptions))

        def best(journeys: list[Journey]) -> Iterator[Route | TubeulatorError]:
            firsts = self.first_routes(journeys, *settings) if self.policy else repeat(None)
            for each, route in zip(journeys, firsts):
                try:
                    yield route or self._retried(each, *settings)
                except JourneyError as error:
                    yield error

        return route_table(pairs, journey, best, progress, self.reader, waypoints)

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
        more = self.reader.disruptions(suspended=suspended, shut=shut, delayed=delayed)
        journey = self.unchecked_journey(origin, destination, via, avoid, closed)
        return self._settled(replace(journey, disruptions=(*journey.disruptions, *more)))

    def unchecked_journey(self, origin: str, destination: str, via: Names, avoid: Names, closed: Sections) -> Journey:
        """Names as indices, whether or not they make a journey."""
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
        """`routes` for a `journey`, with the search's trace. `prefix` forces the first stations."""
        if not isinstance(journey, Journey):
            raise JourneyError(f"`search` takes what `journey` returns, not {_kind(journey)}. For names, use `routes`.")
        width, forced = self._check_search(beam, temperature, told, mask, rounds), self._prefix(journey, prefix)
        if self.policy is None:
            return Beam(exact_routes(self.automaton, journey, forced)[:width])

        from tubeulator.search.planner import plan

        policy = self.policy.with_mask(mask).with_rounds(rounds)
        found = plan(policy, journey, self._settings(width, temperature, told, record=True, inspect=inspect), forced)
        routes = [
            Route(self.topology, itinerary, Decoding(hypothesis, found.trace, policy.rules))
            for hypothesis, itinerary in zip(found.hypotheses, found.itineraries)
        ]
        return Beam(routes, found.trace, found.retried, found.first_attempt, policy.rules)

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
        """`explain` for a `journey`. Without `inspect` it is quicker, and keeps no logits, states or attention."""
        from tubeulator.library.explanation import Explanation

        found = self.search(journey, beam, temperature, prefix, inspect, told=told, mask=mask, rounds=rounds)
        return Explanation(self.name, self.automaton, journey, found, beam or self.default_beam)

    def first_routes(
        self,
        journeys: Sequence[Journey],
        beam: int | None = None,
        temperature: float = 1.0,
        told: bool = True,
        by_minutes: bool = False,
        rounds: int | None = None,
    ) -> Iterator[Route | None]:
        """Each journey's most probable route, or its beam's fastest. Batched, with no trace and no retry."""
        width = self._check_search(beam, temperature, told, rounds=rounds)
        if self.policy is None:
            priced = (fastest_route(self.automaton, journey) for journey in journeys)
            yield from (itinerary and Route(self.topology, itinerary) for itinerary in priced)
            return

        from tubeulator.search.planner import first_routes

        for found in first_routes(
            self.policy.with_rounds(rounds), journeys, self._settings(width, temperature, told), by_minutes
        ):
            yield found and Route(self.topology, found[1], score=found[0].score)

    def _retried(
        self, journey: Journey, beam: int | None, temperature: float, told: bool, by_minutes: bool, rounds: int | None
    ) -> Route:
        ends = f"{self.topology.name(journey.origin)} to {self.topology.name(journey.destination)}"
        if not (fastest := fastest_route(self.automaton, journey)):
            raise JourneyError(f"There is no route from {ends}: the journey is cut off.")
        if self.policy is None:
            return Route(self.topology, fastest)
        if not (routes := self.search(journey, beam, temperature, told=told, rounds=rounds).routes):
            raise JourneyError(f"This model found no route from {ends}, but there is one.")
        return min(routes, key=lambda route: route.minutes) if by_minutes else routes[0]

    def _settled(self, journey: Journey) -> Journey:
        journey.check(self.topology)
        return settle_doubling_back(self.automaton, journey)

    def _check_search(self, beam: Any, temperature: Any, told: Any = True, mask: Any = None, rounds: Any = None) -> int:
        """Returns the width."""
        width = self.default_beam if beam is None else beam
        if isinstance(width, bool) or not isinstance(width, numbers.Integral) or not 1 <= int(width) <= MAX_BEAM:
            raise JourneyError(f"The beam width must be a whole number from 1 to {MAX_BEAM}, not {beam!r}.")
        if not isinstance(temperature, numbers.Real) or not MIN_TEMPERATURE <= float(temperature) <= MAX_TEMPERATURE:
            raise JourneyError(
                f"The temperature must be from {MIN_TEMPERATURE:g} to {MAX_TEMPERATURE:g}, not {temperature!r}."
            )
        for name, value in {"told": told, "mask": True if mask is None else mask}.items():
            if value not in (True, False):
                raise JourneyError(f"`{name}` is True or False, not {value!r}.")
        if rounds is not None and not (self.manifest and self.manifest.config.fits_any_network):
            raise JourneyError(f"`rounds` is for the navigator. The {self.name} model does not think in rounds.")
        if rounds is not None and (isinstance(rounds, bool) or not isinstance(rounds, numbers.Integral) or rounds < 0):
            raise JourneyError(f"`rounds` must be a whole number of 0 or more, or None, not {rounds!r}.")
        return int(width)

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

    @staticmethod
    def _settings(width: int, temperature: float, told: bool, **more: bool) -> "Settings":
        from tubeulator.search.beam import Settings

        return Settings(width, float(temperature), told=bool(told), **more)


def _kind(value: object) -> str:
    return "None" if value is None else f"a value of type {type(value).__name__}"

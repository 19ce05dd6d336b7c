"""The back ends that search: a neural model's, and the passengers model's.

Searching needs torch, which is slow to import. The passengers model's flows do not, so it is imported where it is used.
"""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from tubeulator.errors import JourneyError
from tubeulator.library.backends import Backend
from tubeulator.models.checkpoints.catalogue import find_model
from tubeulator.models.checkpoints.fits import stored_fit
from tubeulator.models.checkpoints.manifest import Manifest
from tubeulator.models.checkpoints.networks import require_network
from tubeulator.models.config import PASSENGERS
from tubeulator.network.topology import Topology
from tubeulator.passengers.assignment import ChosenLoads, ListedLoads
from tubeulator.passengers.choice import RouteChoice
from tubeulator.passengers.defaults import default_fit
from tubeulator.passengers.demand import Demand
from tubeulator.passengers.feeling import Feeling, feeling_of
from tubeulator.passengers.likeliest import likeliest_minutes
from tubeulator.passengers.loads import Loads
from tubeulator.progress import Progress
from tubeulator.routing.automaton import Automaton, parent_automaton
from tubeulator.routing.disruptions import Disruptions
from tubeulator.routing.journey import Journey
from tubeulator.routing.pricing import Itinerary
from tubeulator.search.options import SearchOptions
from tubeulator.search.route import Beam, Decoding, Route

if TYPE_CHECKING:
    from tubeulator.models.policy import Policy


class NeuralBackend(Backend):
    folder: Path
    manifest: Manifest

    def __init__(self, name: str, folder: Path, manifest: Manifest, automaton: Automaton, trained: Topology) -> None:
        self.name, self.folder, self.manifest, self.automaton = name, folder, manifest, automaton
        self._trained = trained

    @cached_property
    def policy(self) -> "Policy":  # type: ignore[override]
        from tubeulator.models.checkpoints.loading import load_policy

        return load_policy(self.folder, self.automaton, self.manifest, self._trained)

    def check(self, options: SearchOptions) -> None:
        if options.rounds is not None and not self.manifest.config.abilities.thinks_in_rounds:
            raise JourneyError(
                f"`rounds` is for the navigator. The {self.name} model has no rounds of message passing."
            )

    def search(self, journey: Journey, options: SearchOptions, prefix: tuple[int, ...]) -> Beam:
        from tubeulator.search.planner import plan

        policy = self.policy.with_mask(options.mask)
        found = plan(policy, journey, replace(options, record=True), prefix)
        routes = [
            Route(self.automaton.topology, itinerary, Decoding(hypothesis, found.trace, policy.rules), via=journey.via)
            for hypothesis, itinerary in zip(found.hypotheses, found.itineraries)
        ]
        return Beam(routes, found.trace, found.retried, found.first_attempt, policy.rules)

    def first_routes(self, journeys: Sequence[Journey], options: SearchOptions) -> Iterator[Route | None]:
        from tubeulator.search.planner import first_routes

        for journey, found in zip(journeys, first_routes(self.policy, journeys, options)):
            yield found and Route(self.automaton.topology, found[1], score=found[0].score, via=journey.via)

    def score(self, journey: Journey, itinerary: Itinerary, options: SearchOptions) -> Route:
        topology, stations = self.automaton.topology, itinerary.stations
        for repeated in (station for station in stations if stations.count(station) > 1):
            raise JourneyError(f"This route passes {topology.name(repeated)} twice, which no model does.")
        journey.check(topology)
        found = self.search(journey, options, stations).routes
        if not found or found[0].itinerary != itinerary:
            raise JourneyError(
                f"The {self.name} model cannot express this route in its tokens, so it gives it no probability."
            )
        return found[0]

    def next_step(
        self, journey: Journey, prefix: tuple[int, ...], options: SearchOptions
    ) -> list[tuple[str, str, float]]:
        from tubeulator.search.next_step import next_step

        return next_step(self.policy, journey, prefix, options)

    def minutes(self, disruptions: Disruptions, options: SearchOptions, progress: Progress) -> np.ndarray:
        from tubeulator.search.all_pairs import first_minutes

        known = self._known_minutes(disruptions, options)
        return first_minutes(self.automaton.under(disruptions), self.policy, options, progress, known)

    def _known_minutes(self, disruptions: Disruptions, options: SearchOptions) -> np.ndarray | float:
        """Those that need no search, and NaN for the rest."""
        return np.nan

    def loads(self, demand: Demand, disruptions: Disruptions, options: SearchOptions, progress: Progress) -> Loads:
        """Its beams are read as shares."""
        from tubeulator.search.all_pairs import route_shares

        routes = route_shares(self.automaton.under(disruptions), self.policy, demand.station_pairs(), options, progress)
        return ListedLoads(self.automaton, demand, routes, disruptions)

    def solver(self) -> RouteChoice | Automaton:
        """It would take hours itself, so the passengers model stands in."""
        return open_backend(PASSENGERS, *find_model(PASSENGERS, self.automaton.topology), self.automaton).solver()

    def on_parent(self) -> Backend:
        parent, topology = parent_automaton(self.automaton), self.automaton.topology
        trained = None if self.manifest.fits_any_network else require_network(self.folder, self.manifest, topology)
        opened = open_backend(self.name, self.folder, self.manifest, parent, trained)
        return reduce(NeuralBackend.without, self.switched_off, opened)

    def parts(self) -> list[str]:
        return [part for part in self.policy.parts if part not in self.switched_off]

    def without(self, part: str) -> Self:
        reduced = copy.copy(self)
        reduced.policy, reduced.switched_off = self.policy.without(part), (*self.switched_off, part)
        return reduced


class PassengerBackend(NeuralBackend):
    """A search can follow it like any model, but all its routes can also be solved for at once."""

    def __init__(self, name: str, folder: Path, manifest: Manifest, automaton: Automaton, trained: Topology) -> None:
        super().__init__(name, folder, manifest, automaton, trained)
        self.fit = fit = stored_fit(folder, manifest) if "fit" in manifest.files else default_fit(automaton.topology)
        self.route_choice = RouteChoice(automaton, fit.preferences)

    def loads(self, demand: Demand, disruptions: Disruptions, options: SearchOptions, progress: Progress) -> Loads:
        if not options.told:
            return super().loads(demand, disruptions, options, progress)
        return ChosenLoads(self.route_choice, demand, disruptions).solved(progress)

    def _known_minutes(self, disruptions: Disruptions, options: SearchOptions) -> np.ndarray | float:
        if self.switched_off or options != SearchOptions(self.manifest.config.default_beam):
            return np.nan
        graph, log_weights = self.route_choice.weighted(disruptions, None)
        origins = graph.chunks(np.arange(self.automaton.topology.size))
        return np.concatenate([likeliest_minutes(graph, log_weights, some) for some in origins])

    def solver(self) -> RouteChoice:
        return self.route_choice

    def feeling(self, route: Route, disruptions: Disruptions) -> Feeling | None:
        return feeling_of(self.route_choice, route.itinerary.stations, disruptions)


def open_backend(
    name: str, folder: Path, manifest: Manifest, automaton: Automaton, trained: Topology | None = None
) -> NeuralBackend:
    trained = trained or require_network(folder, manifest, automaton.topology)
    if manifest.config.decoder == PASSENGERS:
        return PassengerBackend(name, folder, manifest, automaton, trained)
    backend = NeuralBackend(name, folder, manifest, automaton, trained)
    _ = backend.policy  # loaded now, so that a damaged checkpoint is refused as it is opened
    return backend

"""The back ends that search: a neural model's, and the passengers model's."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Self

import numpy as np

from tubeulator.errors import JourneyError
from tubeulator.library.backends import Backend
from tubeulator.models.checkpoints.catalogue import find_model
from tubeulator.models.checkpoints.loading import load_policy
from tubeulator.models.checkpoints.manifest import Manifest
from tubeulator.models.checkpoints.networks import require_network
from tubeulator.models.config import PASSENGERS
from tubeulator.models.passengers import Passengers
from tubeulator.models.policy import Policy
from tubeulator.network.topology import Topology
from tubeulator.passengers.assignment import ChosenLoads, ListedLoads
from tubeulator.passengers.choice import RouteChoice
from tubeulator.passengers.demand import Demand
from tubeulator.passengers.feeling import Feeling, feeling_of
from tubeulator.passengers.likeliest import likeliest_minutes
from tubeulator.passengers.loads import Loads
from tubeulator.progress import Progress
from tubeulator.routing.automaton import Automaton, parent_automaton
from tubeulator.routing.disruptions import Disruptions
from tubeulator.routing.journey import Journey
from tubeulator.routing.pricing import Itinerary
from tubeulator.search.all_pairs import first_minutes, route_shares
from tubeulator.search.next_step import next_step
from tubeulator.search.options import SearchOptions
from tubeulator.search.planner import first_routes, plan
from tubeulator.search.route import Beam, Decoding, Route


class NeuralBackend(Backend):
    folder: Path
    manifest: Manifest
    policy: Policy

    def __init__(self, name: str, folder: Path, manifest: Manifest, policy: Policy) -> None:
        self.name, self.folder, self.manifest, self.policy = name, folder, manifest, policy
        self.automaton = policy.rules.automaton

    def check(self, options: SearchOptions) -> None:
        if options.rounds is not None and not self.manifest.config.abilities.thinks_in_rounds:
            raise JourneyError(f"`rounds` is for the navigator. The {self.name} model does not think in rounds.")

    def search(self, journey: Journey, options: SearchOptions, prefix: tuple[int, ...]) -> Beam:
        policy = self.policy.with_mask(options.mask)
        found = plan(policy, journey, replace(options, record=True), prefix)
        routes = [
            Route(self.automaton.topology, itinerary, Decoding(hypothesis, found.trace, policy.rules), via=journey.via)
            for hypothesis, itinerary in zip(found.hypotheses, found.itineraries)
        ]
        return Beam(routes, found.trace, found.retried, found.first_attempt, policy.rules)

    def first_routes(self, journeys: Sequence[Journey], options: SearchOptions) -> Iterator[Route | None]:
        for journey, found in zip(journeys, first_routes(self.policy, journeys, options)):
            yield found and Route(self.automaton.topology, found[1], score=found[0].score, via=journey.via)

    def score(self, journey: Journey, itinerary: Itinerary, options: SearchOptions) -> Route:
        topology, stations = self.automaton.topology, itinerary.stations
        for repeated in (station for station in stations if stations.count(station) > 1):
            raise JourneyError(f"This route passes {topology.name(repeated)} twice, which no model does.")
        journey.check(topology)
        found = self.search(journey, options, stations).routes
        if not found or found[0].itinerary != itinerary:
            raise JourneyError(f"The {self.name} model has no way to name this route, so it has no probability.")
        return found[0]

    def next_step(
        self, journey: Journey, prefix: tuple[int, ...], options: SearchOptions
    ) -> list[tuple[str, str, float]]:
        return next_step(self.policy, journey, prefix, options)

    def minutes(self, disruptions: Disruptions, options: SearchOptions, progress: Progress) -> np.ndarray:
        return first_minutes(self.automaton.under(disruptions), self.policy, options, progress)

    def loads(self, demand: Demand, disruptions: Disruptions, options: SearchOptions, progress: Progress) -> Loads:
        """Its beams are read as shares."""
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

    def __init__(self, name: str, folder: Path, manifest: Manifest, policy: Policy, model: Passengers) -> None:
        super().__init__(name, folder, manifest, policy)
        self.fit, self.route_choice = model.fit, model.route_choice

    def loads(self, demand: Demand, disruptions: Disruptions, options: SearchOptions, progress: Progress) -> Loads:
        if not options.told:
            return super().loads(demand, disruptions, options, progress)
        return ChosenLoads(self.route_choice, demand, disruptions).solved(progress)

    def minutes(self, disruptions: Disruptions, options: SearchOptions, progress: Progress) -> np.ndarray:
        if self.switched_off or options != SearchOptions(self.manifest.config.default_beam):
            return super().minutes(disruptions, options, progress)
        graph, log_weights = self.route_choice.weighted(disruptions, None)
        origins = graph.chunks(np.arange(self.automaton.topology.size))
        known = np.concatenate([likeliest_minutes(graph, log_weights, some) for some in origins])
        return first_minutes(self.automaton.under(disruptions), self.policy, options, progress, known)

    def solver(self) -> RouteChoice:
        return self.route_choice

    def feeling(self, route: Route, disruptions: Disruptions) -> Feeling | None:
        return feeling_of(self.route_choice, route.itinerary.stations, disruptions)


def open_backend(
    name: str, folder: Path, manifest: Manifest, automaton: Automaton, trained: Topology | None = None
) -> NeuralBackend:
    policy = load_policy(folder, automaton, manifest, trained)
    if isinstance(policy.decoder, Passengers):
        return PassengerBackend(name, folder, manifest, policy, policy.decoder)
    return NeuralBackend(name, folder, manifest, policy)

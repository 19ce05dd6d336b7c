"""What a `Router` asks of a model, and the exact router's answers. The others are in `model_backends`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, Self

import numpy as np

from tubeulator.errors import JourneyError
from tubeulator.models.checkpoints.catalogue import EXACT
from tubeulator.models.checkpoints.manifest import Manifest
from tubeulator.passengers.assignment import FastestLoads
from tubeulator.passengers.choice import RouteChoice
from tubeulator.passengers.demand import Demand
from tubeulator.passengers.feeling import Feeling
from tubeulator.passengers.loads import Loads
from tubeulator.progress import Progress
from tubeulator.routing.automaton import Automaton, parent_automaton
from tubeulator.routing.disruptions import Disruptions
from tubeulator.routing.exact import fastest_route
from tubeulator.routing.journey import Journey
from tubeulator.routing.matrix import minutes_matrix
from tubeulator.routing.pricing import Itinerary
from tubeulator.search.options import SearchOptions
from tubeulator.search.route import Beam, Route, exact_routes

if TYPE_CHECKING:
    from tubeulator.models.policy import Policy
    from tubeulator.passengers.fits import Fit


class Backend(Protocol):
    """One model on one network. Stations are indices, and everything that it is given has been checked."""

    name: str
    automaton: Automaton
    # These describe a model that was loaded from a checkpoint.
    folder: Path | None = None
    manifest: Manifest | None = None
    policy: "Policy | None" = None
    fit: "Fit | None" = None
    switched_off: tuple[str, ...] = ()

    def check(self, options: SearchOptions) -> None:
        """Raises for those that do not apply to it."""

    def search(self, journey: Journey, options: SearchOptions, prefix: tuple[int, ...]) -> Beam: ...

    def first_routes(self, journeys: Sequence[Journey], options: SearchOptions) -> Iterator[Route | None]:
        """In batches, with no trace and no retry."""

    def score(self, journey: Journey, itinerary: Itinerary, options: SearchOptions) -> Route: ...

    def next_step(
        self, journey: Journey, prefix: tuple[int, ...], options: SearchOptions
    ) -> list[tuple[str, str, float]]: ...

    def minutes(self, disruptions: Disruptions, options: SearchOptions, progress: Progress) -> np.ndarray:
        """[origins, destinations], of the first route."""

    def loads(self, demand: Demand, disruptions: Disruptions, options: SearchOptions, progress: Progress) -> Loads: ...

    def solver(self) -> RouteChoice | Automaton:
        """What ranks closures for it: one that solves for every route at once."""

    def on_parent(self) -> "Backend":
        """The same model, on the parent of its proposal."""

    def feeling(self, route: Route, disruptions: Disruptions) -> Feeling | None:
        """Only the passengers model has one."""
        return None

    def parts(self) -> list[str]:
        return []

    def without(self, part: str) -> Self:
        return self


class ExactBackend(Backend):
    name = EXACT

    def __init__(self, automaton: Automaton) -> None:
        self.automaton = automaton

    def check(self, options: SearchOptions) -> None:
        if options.rounds is not None:
            raise JourneyError("`rounds` is for the navigator. The exact router has no rounds of message passing.")
        if not options.ranks_by_probability:
            raise JourneyError(
                "The exact router has no probabilities, so `strategy`, `top_p`, `top_k`, `length_penalty` and `adjust` "
                "do not apply to it. Choose a model."
            )

    def search(self, journey: Journey, options: SearchOptions, prefix: tuple[int, ...]) -> Beam:
        return Beam(exact_routes(self.automaton, journey, prefix)[: options.width])

    def first_routes(self, journeys: Sequence[Journey], options: SearchOptions) -> Iterator[Route | None]:
        for journey in journeys:
            fastest = fastest_route(self.automaton, journey)
            yield fastest and Route(self.automaton.topology, fastest, via=journey.via)

    def score(self, journey: Journey, itinerary: Itinerary, options: SearchOptions) -> Route:
        return Route(self.automaton.topology, itinerary)

    def next_step(
        self, journey: Journey, prefix: tuple[int, ...], options: SearchOptions
    ) -> list[tuple[str, str, float]]:
        onward = dict.fromkeys(route.stations[len(prefix)] for route in exact_routes(self.automaton, journey, prefix))
        return [(station.id, station.name, np.nan) for station in onward]

    def minutes(self, disruptions: Disruptions, options: SearchOptions, progress: Progress) -> np.ndarray:
        return minutes_matrix(self.automaton.under(disruptions))

    def loads(self, demand: Demand, disruptions: Disruptions, options: SearchOptions, progress: Progress) -> Loads:
        return FastestLoads(self.automaton, demand, disruptions, progress)

    def solver(self) -> Automaton:
        return self.automaton

    def on_parent(self) -> "Backend":
        return ExactBackend(parent_automaton(self.automaton))

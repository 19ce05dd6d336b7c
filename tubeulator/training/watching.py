"""Handing each point of a run's curve to the user."""

from collections.abc import Callable
from typing import Any

from tubeulator.errors import ConfigError
from tubeulator.models.checkpoints.manifest import Point
from tubeulator.models.config import TrainConfig
from tubeulator.models.policy import Policy
from tubeulator.models.randomness import numbers_restored
from tubeulator.routing.journey import Journey
from tubeulator.routing.pricing import price
from tubeulator.search.beam import search_many
from tubeulator.search.options import SearchOptions
from tubeulator.search.route import Route
from tubeulator.training.decoder_task import DecoderTask
from tubeulator.training.run import Watcher
from tubeulator.training.trainer import Task

WATCHED_BEAM = 5


def point_watcher(
    on_point: Callable[[dict[str, Any]], object] | None, journey: Journey | None, config: TrainConfig
) -> Watcher:
    if journey and not on_point:
        raise ConfigError("`watch` adds a beam to each point that `on_point` is given, so it needs `on_point`.")
    if journey and config.abilities.learns_from != "routes":
        raise ConfigError(f"The {config.decoder} model does not train on this network, so it has no beam to watch.")

    def watch(point: Point, task: Task) -> None:
        figures: dict[str, Any] = point_figures(point)
        if journey and isinstance(task, DecoderTask):
            with numbers_restored(task.device):
                figures["beam"] = _beam(task.model.policy(), journey)
        if on_point:
            on_point(figures)

    return watch


def point_figures(point: Point) -> dict[str, float]:
    """Flat, and only those that it has, so that any logger takes them."""
    groups = {f"proposal/{group}": share for group, share in (point.proposal or {}).items()}
    figures = {"routes": point.routes} | point.model_dump(exclude={"proposal"}) | groups
    return {name: value for name, value in figures.items() if value is not None}


def _beam(policy: Policy, journey: Journey) -> list[Route]:
    (found,) = search_many(policy, [journey], SearchOptions(WATCHED_BEAM))
    priced = ((price(policy.rules.automaton, each.stations), each.score) for each in found)
    return [Route(policy.rules.topology, itinerary, score=score) for itinerary, score in priced if itinerary]

"""What a run is: the facts that decide whether two may fairly be compared."""

from collections.abc import Iterator, Sequence
from typing import Any

from tubeulator.models.checkpoints.manifest import Manifest
from tubeulator.models.config import TrainConfig

FACTS = ("name", "model", "profile", "parameters", "routes_seen", "seconds")
UNEQUAL = 1.2  # times the routes
# These change what is recorded of a run, and not what it learns.
_OF_MEASURING = (
    "curve_points",
    "snapshots",
    "test_pairs",
    "stress_pairs",
    "validation_beam_pairs",
    "compile",
    "device",
)


def run_facts(name: str, manifest: Manifest) -> dict[str, Any]:
    """`routes_seen` is None where an old checkpoint does not say, and includes those of any that it started from.

    `seconds` are of its own training, by the wall clock.
    """
    per_epoch = manifest.epoch_routes or manifest.config.epoch_routes
    routes = per_epoch and per_epoch * len(manifest.history)
    seconds = manifest.history[-1].seconds if manifest.history else 0.0
    if manifest.snapshot is not None:
        routes = manifest.snapshot
        seconds = next((point.seconds for point in manifest.curve if point.routes == routes), 0.0)
    if manifest.init and routes is not None:
        routes += manifest.init.routes
    values = name, manifest.config.decoder, manifest.profile, manifest.parameters, routes, seconds
    return dict(zip(FACTS, values))


def differing_settings(manifests: Sequence[Manifest]) -> dict[str, list[Any]]:
    """Each one's value in every run."""
    settings = [_settings(each.config) for each in manifests]
    names = dict.fromkeys(name for each in settings for name in each)
    values = {name: [each.get(name) for each in settings] for name in names}
    return {name: own for name, own in values.items() if len(set(own)) > 1}


def _settings(config: TrainConfig) -> dict[str, Any]:
    ours, own = config.model_dump(exclude={"decoder", "own_settings", *_OF_MEASURING}), dict(config.own_settings)
    ours["cost"] = config.cost and str(config.cost)
    return {f"reward_{name}" if name in own else name: value for name, value in ours.items()} | own


def budget_words(runs: Sequence[dict[str, Any]]) -> Iterator[str]:
    known = sorted((run for run in runs if run["routes_seen"]), key=lambda run: run["routes_seen"])
    if known and (ratio := known[-1]["routes_seen"] / known[0]["routes_seen"]) > UNEQUAL:
        yield f"The budgets differ: {known[-1]['name']} saw {ratio:,.1f} times as many routes as {known[0]['name']}."

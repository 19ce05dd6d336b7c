"""Routes and evaluations as plain lines of text."""

from collections.abc import Iterator
from typing import Any

from tubeulator.evaluation.metrics import METRICS
from tubeulator.route import Route
from tubeulator.router import Router
from tubeulator.routing.exact import reference_routes
from tubeulator.routing.journey import Journey
from tubeulator.wording import counted, percent


def route_lines(router: Router, journey: Journey, routes: list[Route]) -> Iterator[str]:
    ends = f"{router.topology.name(journey.origin)} to {router.topology.name(journey.destination)}"
    if routes:
        yield ends
    elif reference_routes(router.automaton, journey):
        yield f"This model found no route from {ends}, but there is one. Try a wider --beam, or --model exact."
    else:
        yield f"There is no route from {ends}: the journey is cut off."
    for rank, route in enumerate(routes, 1):
        chance = "" if route.probability is None else f", probability {percent(route.probability)}"
        yield f"\n{rank:>2}. {route.minutes:.1f} min, {counted(route.changes, 'change')}{chance}"
        yield from (f"    {words}" for words in route.directions())


def evaluation_lines(summary: dict[str, Any]) -> Iterator[str]:
    yield f"{'stations':<9}{'pairs':>7}" + "".join(f"  {name:>7}" for name in METRICS)
    for label, row in [*summary["by_length"].items(), ("all", summary)]:
        yield f"{label:<9}{row['pairs']:>7}" + "".join(f"  {row[name]:>{max(7, len(name))}.2%}" for name in METRICS)
    if forced := summary.get("teacher_forced"):
        heads = "".join(f", {head} head {share:.2%}" for head, share in (forced.get("heads") or {}).items())
        yield f"Teacher-forced: {forced['step_accuracy']:.3%} of steps right{heads}"
    if detour := summary.get("detour"):
        yield (
            f"With one hop closed ({detour['pairs']} pairs): {detour['arrived']:.1%} arrive "
            f"({detour['retried']:.1%} on a retry); within a minute of the new fastest, "
            f"first route {detour['top1_within_1min']:.1%}, any route {detour['any_within_1min']:.1%}"
        )

"""Evaluations, comparisons and runs as plain lines of text."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from tubeulator.library.router import Router
from tubeulator.text.wording import counted, percent
from tubeulator.training.evaluation.comparing import CHEAPEST, MEAN_COST
from tubeulator.training.evaluation.metrics import METRICS, PROPOSAL_GROUPS, STRESS_METRICS

BY_LENGTH = ("greedy", "top1_within_1min")


def evaluation_lines(summary: dict[str, Any]) -> Iterator[str]:
    yield f"{'stations':<9}{'pairs':>7}" + "".join(f"  {name:>7}" for name in METRICS)
    for label, row in [*summary["by_length"].items(), ("all", summary)]:
        yield f"{label:<9}{row['pairs']:>7}" + "".join(f"  {row[name]:>{max(7, len(name))}.2%}" for name in METRICS)
    if groups := summary.get("proposal"):
        words = {
            group: "none among these pairs" if share is None else f"{share:.1%}" for group, share in groups.items()
        }
        shares = (f"{PROPOSAL_GROUPS[group].lower()}, {share}" for group, share in words.items())
        yield f"First route within a minute: {'; '.join(shares)}"
    if (cost := summary.get("cost")) and cost["mean"] is not None:
        yield f"Mean cost of the first route: {cost['mean']:.2f} (the fastest routes cost {cost['fastest_mean']:.2f})"
    if cost and cost["top1_within_1min"] is not None:
        yield f"First route within a minute of the cheapest: {cost['top1_within_1min']:.1%}"
    if forced := summary.get("teacher_forced"):
        heads = "".join(f", {head} head {share:.2%}" for head, share in (forced.get("heads") or {}).items())
        yield f"Teacher-forced: {forced['step_accuracy']:.3%} of steps right{heads}"
    if summary.get("stress"):
        yield from ["", *stress_lines(summary)]


def stress_lines(summary: dict[str, Any]) -> Iterator[str]:
    cheap = (summary.get("cost") or {}).get("stress")
    columns = [*STRESS_METRICS, "arrived", "retried", *([CHEAPEST] if cheap else [])]
    yield f"{'test':<11}{'pairs':>5}" + "".join(f"  {name}" for name in columns)
    for test, own in summary["stress"].items():
        row = own | {CHEAPEST: (cheap or {}).get(test)}
        cells = ["-" if row[name] is None else f"{row[name]:.1%}" for name in columns]
        yield f"{test:<11}{row['pairs']:>5}" + "".join(f"  {c:>{len(name)}}" for c, name in zip(cells, columns))


def route_fit_lines(fit: dict[str, Any], split: str) -> Iterator[str]:
    pairs = counted(fit["pairs"], "pair" if split == "all" else f"{split} pair")
    yield f"{fit['journeys']:,.0f} journeys by {counted(fit['routes'], 'route')}, between {pairs}"
    if fit["log_likelihood"] is not None:
        yield (
            f"Log-likelihood: {fit['log_likelihood']:.3f} per journey (the best possible is "
            f"{fit['best_log_likelihood']:.3f})"
        )
    if fit["impossible"]:
        yield f"That leaves out {percent(fit['impossible'])} of journeys, whose routes this model cannot produce"
    yield f"First route is the commonest: {fit['first_is_commonest']:.1%}"
    yield f"Track in common: {fit['track_in_common']:.1%}"


def training_lines(router: Router) -> Iterator[str]:
    manifest = router.manifest
    assert manifest
    yield f"Saved epoch {manifest.saved_epoch} of {manifest.config.epochs} in {router.folder}"
    if not manifest.evaluation:
        yield f"It works on any network. To test it: tubeulator evaluate --model {router.folder} --network NAME --save"
        return
    if router.lesson:
        yield router.lesson
    if manifest.evaluation.routes:
        yield from route_fit_lines(manifest.evaluation.routes.model_dump(), "test")
        yield "\nAgainst the exact router, which was not its teacher:"
    yield from evaluation_lines(manifest.evaluation.model_dump())


def diagnostic_lines(summary: dict[str, Any]) -> Iterator[str]:
    columns = ("greedy", "p^T", "any_in_beam", "beam_gap")
    yield f"{'stations':<9}{'pairs':>7}" + "".join(f"  {name:>11}" for name in columns)
    for length, row in summary["by_exact_length"].items():
        cells = ("-" if row[name] is None else f"{row[name]:.1%}" for name in columns)
        yield f"{length:<9}{row['pairs']:>7}" + "".join(f"  {cell:>11}" for cell in cells)
    yield "p^T is the accuracy to expect from T independent steps, each with the teacher-forced accuracy p."
    yield f"The beam gap, any_in_beam minus greedy, is {100 * summary['beam_gap']:.2f} points.\n"


def run_lines(runs: pd.DataFrame) -> list[str]:
    formats: dict[str, Any] = dict.fromkeys(["parameters", "routes_seen", "seconds"], "{:,.0f}".format)
    shown = runs.drop(columns="folder", errors="ignore").astype(dict.fromkeys(runs.filter([*formats, "greedy"]), float))
    return shown.to_string(index=False, na_rep="-", formatters=formats | {"greedy": "{:.1%}".format}).splitlines()


def comparison_lines(comparison: dict[str, Any], split: str) -> Iterator[str]:
    first, second = comparison["models"]
    yield f"{first} against {second}, on {counted(comparison['pairs'], f'shared {split} pair')}\n"
    yield from run_lines(pd.DataFrame(comparison["runs"]))
    yield "\nSettings that differ, run by run:" if comparison["settings"] else "\nNo setting differs."
    for name, values in comparison["settings"].items():
        yield f"  {name}: {', '.join('-' if value is None else str(value) for value in values)}"
    yield from ["", *comparison["notes"], ""]
    yield from difference_lines(comparison["metrics"] | comparison["stress"])
    if comparison["stress"]:
        yield "The stress tests are compared on top1_within_1min."
    if shares := {name: row for name, row in comparison["cost"].items() if name != MEAN_COST}:
        yield "\nFirst route within a minute of the cheapest, undisrupted and then in each stress test:"
        yield from difference_lines({name.removeprefix("cheapest_"): row for name, row in shares.items()})
    if mean := comparison["cost"].get(MEAN_COST):
        change = f"{mean['difference']:+.2f} ({mean['low']:+.2f} to {mean['high']:+.2f})"
        yield f"\nMean cost of the first route: {mean['first']:.2f} against {mean['second']:.2f}, {change}"
    for metric in BY_LENGTH:
        yield f"\n{metric}, by stations:"
        yield from difference_lines(comparison["by_length"][metric])


def difference_lines(rows: dict[str, dict[str, Any]]) -> Iterator[str]:
    yield f"{'':<18}{'pairs':>6}  {'first':>8}  {'second':>8}  difference in points (95% interval)"
    for name, row in rows.items():
        difference, low, high = (f"{100 * row[key]:+.2f}" for key in ("difference", "low", "high"))
        shares = f"{row['first']:>8.2%}  {row['second']:>8.2%}"
        yield f"{name:<18}{row['pairs']:>6}  {shares}  {difference} ({low} to {high})"

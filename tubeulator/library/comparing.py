"""Two models, or two sets of runs, on the same pairs."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from tubeulator.errors import ConfigError
from tubeulator.library.measuring import Model, router_of
from tubeulator.library.router import Router
from tubeulator.library.trials import Trial, check_limit
from tubeulator.models.checkpoints.catalogue import EXACT, find_model
from tubeulator.models.checkpoints.lessons import caveat_words
from tubeulator.models.checkpoints.manifest import Manifest
from tubeulator.models.registry import decoder_spec
from tubeulator.network.schema import Network
from tubeulator.network.topology import Topology
from tubeulator.progress import Report, in_parts, unreported, within
from tubeulator.routing.automaton import load_automaton
from tubeulator.routing.own_cost import Cost
from tubeulator.text.progress_display import showing_progress
from tubeulator.training.evaluation.comparing import ENOUGH_CASES, Results, comparison
from tubeulator.training.evaluation.metrics import STRESS_PAIRS
from tubeulator.training.evaluation.runs import budget_words, differing_settings, run_facts
from tubeulator.training.evaluation.stored import stored_results

PAIRS_TO_CHECK = 1000  # where it measures afresh unasked


@showing_progress()
def compare(
    first: Model | Sequence[Model],
    second: Model | Sequence[Model],
    network: str | Path | Network = "london",
    *,
    by: str | None = None,
    split: str | None = None,
    limit: int | None = None,
    beam: int | None = None,
    stress_pairs: int | None = None,
    progress: Report = unreported,
    **more: Any,
) -> pd.DataFrame:
    """Compare two models on the same pairs. The table has a row for each metric, then for each stress test.

    The columns are `pairs`, the `first` and `second` side's share, their `difference`, and its 95% interval from `low`
    to `high`. `table.attrs` holds what `compare --json` prints: read its `runs`, `settings` and `notes` first.

    It reads the stored test results. With any option, or a part switched off, it measures every run again. It also does
    so if a fine-tuned run stores too few results to show what it may have forgotten, or if a run was trained on a
    `Cost`. Both sides are then judged by that cost too.

    Args:
        first: A `Router`, or what `Router.load` takes, or a list of runs that differ in their seeds. The interval then
            includes the spread between them.
        second: The other side, given in the same way.
        network: For a model given by name, unless another is a `Router`, whose network is then used.
        by: "length" gives a row for each metric and bucket of journeys, with its `length` in stations.
        split: As for `evaluate`, as are `limit`, `beam`, `stress_pairs`, `progress`, `via`, `cost`, the disruptions and
            the search's options.
    """
    check_limit(limit)
    check_limit(stress_pairs, "stress_pairs")
    if by not in (None, "length"):
        raise ConfigError(f'A comparison can be broken down by "length", and not by {by!r}.')
    sides = [_runs_of(side) for side in (first, second)]
    models = [*sides[0], *sides[1]]
    given = [model for model in models if isinstance(model, Router)]
    if len({router.topology.fingerprint for router in given}) > 1:
        raise ConfigError("These routers are on different networks, so they share no pairs.")
    topology = given[0].topology if given else load_automaton(network).topology
    names, folders, manifests = zip(*(_found(model, topology) for model in models))
    for side in (manifests[: len(sides[0])], manifests[len(sides[0]) :]):
        if len({manifest.files.get("weights") for manifest in side}) < len(side):
            raise ConfigError("A side holds the same run twice, which would hide the spread between seeds.")

    # On a proposal, an untaught model's stored results are of the parent.
    is_changed = topology.parent or any(router.backend.switched_off for router in given)
    is_asked = bool(split or limit or beam or stress_pairs or more or is_changed)
    reason = "" if is_asked else _why_afresh(names, manifests)
    if reason:
        limit, stress_pairs = PAIRS_TO_CHECK, ENOUGH_CASES
    if is_asked or reason:
        more = {"cost": _taught_cost(manifests, topology), **more}
        trials = [Trial.of(router_of(model, topology.network), limit, beam, more) for model in models]
        results, cost = _fresh(trials, split, stress_pairs or STRESS_PAIRS, progress), trials[0].cost
    else:
        results, cost = [stored_results(*each, topology) for each in zip(names, folders, manifests)], None

    found = comparison(results[: len(sides[0])], results[len(sides[0]) :], cost)
    found["runs"] = [run_facts(each.name, manifest) for each, manifest in zip(results, manifests)]
    found["settings"] = differing_settings(manifests)
    lessons = [f"{name}: {words}" for name, words in zip(names, map(caveat_words, manifests)) if words]
    found["notes"] = [*budget_words(found["runs"]), *lessons, *filter(None, [reason]), *found["notes"]]
    rows = [{"metric": name, **row} for name, row in (found["metrics"] | found["stress"] | found["cost"]).items()]
    if by:
        rows = [{"metric": m, "length": at, **row} for m, own in found["by_length"].items() for at, row in own.items()]
    table = pd.DataFrame(rows).set_index("metric")
    table.attrs = found
    return table


def _runs_of(side: Model | Sequence[Model]) -> list[Model]:
    if not (models := list(side) if isinstance(side, list | tuple) else [side]):
        raise ConfigError("Each side of a comparison needs at least one model.")
    if any(getattr(model, "name", model) == EXACT for model in models if not isinstance(model, os.PathLike)):
        raise ConfigError(
            "The exact router is the reference that models are measured against. Compare two models, or evaluate one."
        )
    return models  # type: ignore[return-value]


def _found(model: Model, topology: Topology) -> tuple[str, Path, Manifest]:
    """A name needs neither torch nor a plugin."""
    if isinstance(model, Router):
        assert model.folder and model.manifest
        return model.name, model.folder, model.manifest
    if not isinstance(model, str | os.PathLike):
        raise ConfigError(f"Each side of a comparison is a Router, a model's name or a folder, not {model!r}.")
    return str(model), *find_model(model, topology)


def _taught_cost(manifests: Sequence[Manifest], topology: Topology) -> Cost | None:
    """The first, less any line that is not here."""
    for cost in (each.config.cost for each in manifests if isinstance(each.config.cost, Cost)):
        gone = cost.lacking(topology.network)
        return Cost(cost.change, {line: factor for line, factor in cost.lines.items() if line not in gone})
    return None


def _why_afresh(names: Sequence[str], manifests: Sequence[Manifest]) -> str:
    """Empty if the stored results will do, or if a run cannot be opened, for want of its plugin."""
    if not all(decoder_spec(each.config.decoder) for each in manifests):
        return ""
    for name, manifest in zip(names, manifests):
        if manifest.snapshot is not None and not manifest.evaluation:
            return f"{name} is from a run that has not finished, and so is untested. Every run was measured again."
    if not all(each.evaluation for each in manifests):
        return ""
    for name, manifest in zip(names, manifests):
        assert manifest.evaluation
        stored = max((test.pairs for test in manifest.evaluation.stress.values() if test), default=0)
        if manifest.init and stored == manifest.config.stress_pairs < ENOUGH_CASES:
            few = f"{name} stores only {stored} cases of each stress test, too few to show what it may have forgotten"
            return f"{few}. Every run was therefore measured again."
    has_cost = any(isinstance(each.config.cost, Cost) for each in manifests)
    return "Every run was measured again, so that all are judged by the same cost." if has_cost else ""


def _fresh(trials: list[Trial], split: str | None, stress_pairs: int, progress: Report) -> list[Results]:
    share = trials[0].references_share / len(trials)
    references, results = trials[0].references(split, within(progress, 0, share)), []
    for trial, report in zip(trials, in_parts(within(progress, share, 1), len(trials))):
        router = trial.router
        name = router.name + (f" without {', '.join(off)}" if (off := router.backend.switched_off) else "")
        _, pairs, cases = trial.measured(references, stress_pairs, within(report, 0, 1, f"{name}: "))
        results.append(Results(name, pairs, cases, router.notice))
    return results

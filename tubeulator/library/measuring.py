"""Measuring a model pair by pair, and the summary of that."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tubeulator.errors import ConfigError
from tubeulator.files.storage import check_output, write_atomically
from tubeulator.library.router import Router
from tubeulator.library.trials import ALL, Trial, check_limit, part_named
from tubeulator.models.checkpoints.catalogue import checkpoints_for, every_run
from tubeulator.models.checkpoints.lessons import caveat_words
from tubeulator.network.schema import Network
from tubeulator.paths import user_folder
from tubeulator.progress import Report, unreported, within
from tubeulator.routing.automaton import load_automaton
from tubeulator.routing.split import split_rows
from tubeulator.search.options import SearchOptions
from tubeulator.text.markup import csv_bytes
from tubeulator.text.progress_display import showing_progress
from tubeulator.training.evaluation.metrics import STRESS_PAIRS, diagnostics
from tubeulator.training.evaluation.outcomes import cases_table, in_words, outcomes_table
from tubeulator.training.evaluation.runs import FACTS, run_facts
from tubeulator.training.evaluation.stored import store_evaluation

if TYPE_CHECKING:
    from tubeulator.files.spreadsheets import Source

Model = Router | str | Path
Stress = str | Sequence[str] | None


@showing_progress()
def outcomes(
    model: Model = "hybrid",
    network: str | Path | Network = "london",
    *,
    split: str | None = None,
    limit: int | None = None,
    beam: int | None = None,
    routes: "Source | None" = None,
    encoding: str | None = None,
    stress: Stress = None,
    stress_pairs: int | None = None,
    progress: Report = unreported,
    **more: Any,
) -> pd.DataFrame:
    """A row for each pair, with the model's first route beside the fastest. `evaluate` is a summary of it.

        tubeulator.outcomes("gru", split="validation", limit=500, suspended=["Victoria"]).nlargest(5, "minutes_lost")

    With `stress`, the rows are the cases of a stress test, each with its `disruptions` in words and its `via`:

        case = tubeulator.outcomes("hybrid", split="validation", stress="three").iloc[0]
        router.routes(case["from"], case["to"], via=case["via"], disruptions=case["disruptions"])

    The arguments are as for `evaluate`.
    """
    check_limit(stress_pairs, "stress_pairs")
    trial = Trial.of(router_of(model, network), limit, beam, more)
    return _rows_and_summary(trial, split, routes, encoding, stress, 0 if stress is None else stress_pairs, progress)[0]


@showing_progress()
def evaluate(
    model: Model = "hybrid",
    network: str | Path | Network = "london",
    *,
    split: str | None = None,
    limit: int | None = None,
    beam: int | None = None,
    routes: "Source | None" = None,
    encoding: str | None = None,
    save: bool = False,
    out: str | Path | None = None,
    stress: Stress = None,
    stress_pairs: int | None = None,
    progress: Report = unreported,
    **more: Any,
) -> dict[str, Any]:
    """Measure a model against the exact router, or against counted routes. Returns what `evaluate --json` prints.

        tubeulator.evaluate("gru", split="validation", limit=200, beam=5)["greedy"]

    Args:
        model: A `Router`, or what `Router.load` takes.
        network: For a model given by name. A `Router` has its own.
        split: "train", "validation" or "test", the default. With `routes` it may also be "all", which is the default
            unless the model learned from a file of routes.
        limit: Use only this many pairs of the split. Those that have no route are skipped.
        beam: The search's width.
        routes: A file or a table with `stations` and optionally `count`. The result is then their likelihood, how
            often the first route is the commonest one, and the share of track in common.
        encoding: That file's text encoding, if it is not Unicode.
        save: Replace the results that a checkpoint stores. The model must be given by name, with no other option.
        out: Also write the `outcomes` to this CSV file.
        stress: Run only this stress test, or a list of them, or "all": "closed", "suspended", "delayed", "shut",
            "three" (disruptions at once) or "via". The undisrupted pairs are then left out.
        stress_pairs: The maximum number of cases in each stress test. The default is 1,000 or, with `stress`, any
            `limit`.
        progress: Called with (the share done, what is happening).
        **more: `via`, disruptions and the search's options, as for `Router.routes`. Waypoints and disruptions apply
            to every pair, and replace the stress tests.
            `cost=`, as for `train`, adds the figures under "cost". A model that was trained on a `Cost` always has
            them.
    """
    check_limit(stress_pairs, "stress_pairs")
    if save:
        others = split not in (None, "test") or more or routes is not None or beam or limit or out or stress
        if not isinstance(model, str) or others:
            raise ConfigError(
                "--save stores the plain search's results on the whole test split, so it takes no other option."
            )
        return store_evaluation(model, load_automaton(network), progress, stress_pairs)
    if out:
        check_output(out := Path(out).expanduser(), b"from,to,from_name,to_name,", "a table of outcomes")
    trial = Trial.of(router_of(model, network), limit, beam, more)
    rows, summary = _rows_and_summary(trial, split, routes, encoding, stress, stress_pairs, progress)
    if out:
        write_atomically(Path(out), csv_bytes(rows))
    return summary | ({"lesson": caveat} if (caveat := caveat_words(trial.router.manifest)) else {})


def runs(network: str | Path | Network | None = None) -> pd.DataFrame:
    """Your own runs, oldest first: what each is, what it cost, whether it finished, and its test `greedy`.

    Args:
        network: List only the runs that can be opened on this network.
    """
    entries = checkpoints_for(load_automaton(network).topology).values() if network else every_run()
    own = {entry.folder: entry for entry in reversed([*entries]) if not entry.bundled}  # a fit may have two names
    rows = [
        run_facts(entry.name, manifest)
        | {"seed": manifest.config.seed, "network": manifest.network.title, "finished": manifest.trained}
        | {"greedy": manifest.evaluation and manifest.evaluation.greedy, "folder": str(entry.folder)}
        for entry in reversed(own.values())
        if (manifest := entry.manifest) and not entry.folder.is_relative_to(user_folder() / "evaluations")
    ]
    return pd.DataFrame(rows, columns=[*FACTS, "seed", "network", "finished", "greedy", "folder"])


def _rows_and_summary(
    trial: Trial,
    split: str | None,
    routes: "Source | None",
    encoding: str | None,
    stress: Stress,
    stress_pairs: int | None,
    progress: Report,
) -> tuple[pd.DataFrame, dict[str, Any]]:
    topology = trial.router.topology
    if routes is not None:
        if trial.disruptions or trial.via or stress is not None:
            raise ConfigError(
                "A file of routes is measured as its journeys were made, under its own `disruptions` column if it has "
                "one. Give it no other disruptions, no waypoints and no stress test."
            )
        if trial.cost:
            raise ConfigError("A file of routes is measured by its likelihood. Give it no cost.")
        progress(0, "Measuring against the routes")
        return _against_routes(trial.router, routes, encoding, split, trial.limit, trial.options)
    if stress is not None:
        summary, _, cases = trial.stressed(split, stress, stress_pairs, progress)
        return cases_table(topology, cases), summary
    references = trial.references(split, within(progress, 0, trial.references_share))
    count = STRESS_PAIRS if stress_pairs is None else stress_pairs
    summary, pairs, _ = trial.measured(references, count, within(progress, trial.references_share, 1))
    rows = outcomes_table(topology, pairs, trial.via, trial.disruptions)
    return rows, summary | diagnostics(pairs, summary.get("teacher_forced"))


def _against_routes(
    router: Router, source: "Source", encoding: str | None, split: str | None, limit: int | None, options: SearchOptions
) -> tuple[pd.DataFrame, dict[str, Any]]:
    from tubeulator.training.evaluation.route_fit import route_outcomes, summarise_routes
    from tubeulator.training.route_files import read_routes

    split = split or ("test" if router.manifest and router.manifest.routes else ALL)
    routes = read_routes(source, router.automaton, encoding)
    parts = split_rows(router.topology, routes.pairs)
    rows = np.concatenate(list(parts.values())) if split == ALL else parts[part_named(split)]
    if not len(rows):
        raise ConfigError(f"None of these routes' pairs lies in the {split} split. To use them all: --split all")
    table = route_outcomes(router.automaton, router.policy, routes.take(rows[:limit]), options)
    return in_words(router.topology, table), {"split": split} | summarise_routes(table).model_dump()


def router_of(model: Model, network: str | Path | Network) -> Router:
    return model if isinstance(model, Router) else Router.load(model, network)

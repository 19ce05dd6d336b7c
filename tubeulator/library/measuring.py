"""Measuring a model, and comparing two."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tubeulator.errors import ConfigError, require_count
from tubeulator.library.router import Router
from tubeulator.models.checkpoints.catalogue import EXACT
from tubeulator.network.schema import Network
from tubeulator.routing.automaton import load_automaton
from tubeulator.routing.split import PARTS, Split, Splits, split_rows
from tubeulator.search.options import SearchOptions
from tubeulator.training.evaluation.comparing import Results, comparison
from tubeulator.training.evaluation.judging import evaluate_exact
from tubeulator.training.evaluation.stored import results_by_name, store_evaluation, stored_results

if TYPE_CHECKING:
    from tubeulator.files.spreadsheets import Source
    from tubeulator.training.evaluation.measure import Measured

Model = Router | str | Path
Progress = Callable[[float, str], None]
ALL = "all"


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
    stress_pairs: int | None = None,
    progress: Progress = lambda share, text: None,
    **search: Any,
) -> dict[str, Any]:
    """Measure a model against the exact router, or against counted routes. Returns what `evaluate --json` prints.

        tubeulator.evaluate("gru", split="validation", limit=200, beam=5)["greedy"]

    Args:
        model: A `Router`, or what `Router.load` takes.
        network: For a model given by name. A `Router` has its own.
        split: "train", "validation" or "test", the default. With `routes` it may also be "all", which is the default
            unless the model learned from a file of routes.
        limit: Use only this many pairs of the split.
        beam: The search's width.
        routes: A file or a table with `stations` and perhaps `count`. The result is then their likelihood, how
            often the first route is the commonest one, and the share of track in common.
        encoding: That file's, if it is not Unicode.
        save: Replace the results that a checkpoint stores. It takes a name, and no other option.
        stress_pairs: Use only this many in each stress test.
        progress: Called with (the share done, what is happening).
        **search: The search's options, as for `Router.routes`.
    """
    _check_limit(limit)
    _check_limit(stress_pairs, "stress_pairs")
    if save:
        if not isinstance(model, str) or split not in (None, "test") or search or routes is not None or beam or limit:
            raise ConfigError(
                "--save stores the plain search's results on the whole test split, so it takes no other option."
            )
        return store_evaluation(model, load_automaton(network), progress, stress_pairs)
    router = _router(model, network)
    options = router.search_options(beam, **search)
    if routes is not None:
        return _against_routes(router, routes, encoding, split, limit, options)
    if router.name == EXACT:
        return evaluate_exact(router.automaton, Splits(router.automaton).first(_part(split), limit))
    return _measured(router, _part(split), limit, options, progress, stress_pairs).summary


def compare(
    first: Model,
    second: Model,
    network: str | Path | Network = "london",
    *,
    split: str | None = None,
    limit: int | None = None,
    beam: int | None = None,
    **search: Any,
) -> pd.DataFrame:
    """Two models on the same pairs: a row for each metric, then for each stress test.

    The columns are `pairs`, the `first` and `second` model's share, their `difference`, and its 95% paired interval
    from `low` to `high`. `table.attrs` holds what `compare --json` prints.

    It reads the stored test results. With any option, or a part switched off, it measures both models afresh.

    Args:
        first: A `Router`, or what `Router.load` takes.
        second: The same.
        network: For a model given by name, unless the other is a `Router`, whose network is then used.
        split: As for `evaluate`, as are `limit`, `beam` and the search's options.
    """
    _check_limit(limit)
    given = [model for model in (first, second) if isinstance(model, Router)]
    if len({router.topology.fingerprint for router in given}) > 1:
        raise ConfigError("These two routers are on different networks, so they share no pairs.")
    network = given[0].topology.network if given else network
    if split or limit or beam or search or any(router.backend.switched_off for router in given):
        results = [_fresh(_router(model, network), split, limit, beam, search) for model in (first, second)]
    else:
        results = [_stored(model, network) for model in (first, second)]
    found = comparison(*results)
    table = pd.DataFrame.from_dict(found["metrics"] | found["stress"], orient="index").rename_axis("metric")
    table.attrs = found
    return table


def _stored(model: Model, network: str | Path | Network) -> Results:
    if isinstance(model, Router):
        checkpoint = (model.folder, model.manifest) if model.folder and model.manifest else None
        return stored_results(model.name, checkpoint, model.topology)
    return results_by_name(model, load_automaton(network).topology)  # which needs neither torch nor a plugin


def _fresh(router: Router, split: str | None, limit: int | None, beam: int | None, search: dict[str, Any]) -> Results:
    if router.name == EXACT:
        raise ConfigError("The exact router is the yardstick. Compare two models, or evaluate one.")
    measured = _measured(router, _part(split), limit, router.search_options(beam, **search), lambda share, text: None)
    name = router.name + (f" without {', '.join(router.backend.switched_off)}" if router.backend.switched_off else "")
    return Results(name, measured.pairs, measured.stress, router.notice)


def _measured(
    router: Router,
    part: Split,
    limit: int | None,
    options: SearchOptions,
    progress: Progress,
    stress_pairs: int | None = None,
) -> "Measured":
    from tubeulator.training.evaluation.measure import measure
    from tubeulator.training.evaluation.stress import STRESS_PAIRS

    assert router.policy and router.manifest
    references = Splits(router.automaton).first(part, limit)
    return measure(router.policy, router.manifest.config, references, stress_pairs or STRESS_PAIRS, progress, options)


def _against_routes(
    router: Router, source: "Source", encoding: str | None, split: str | None, limit: int | None, options: SearchOptions
) -> dict[str, Any]:
    from tubeulator.training.evaluation.route_fit import route_fit
    from tubeulator.training.route_files import read_routes

    split = split or ("test" if router.manifest and router.manifest.routes else ALL)
    routes = read_routes(source, router.automaton, encoding)
    parts = split_rows(router.topology.size, routes.pairs)
    rows = np.concatenate(list(parts.values())) if split == ALL else parts[_part(split)]
    if not len(rows):
        raise ConfigError(f"None of these routes' pairs lies in the {split} split. To use them all: --split all")
    return {"split": split} | route_fit(
        router.automaton, router.policy, routes.take(rows[:limit]), options
    ).model_dump()


def _router(model: Model, network: str | Path | Network) -> Router:
    return model if isinstance(model, Router) else Router.load(model, network)


def _part(split: str | None) -> Split:
    for part in PARTS:
        if part == (split or "test"):
            return part
    raise ConfigError(f"The split is {', '.join(PARTS)} or, for a file of routes, all. It cannot be {split!r}.")


def _check_limit(limit: Any, name: str = "limit") -> None:
    if limit is not None:
        require_count(limit, name, error=ConfigError)

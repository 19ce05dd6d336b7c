"""How a model's accuracy in a stress test grows with its beam, with and without the timetable's help."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from tubeulator.errors import ConfigError, require_count
from tubeulator.library.measuring import Model, router_of
from tubeulator.library.router import Router
from tubeulator.library.trials import Trial, tests_named
from tubeulator.models.checkpoints.networks import stored_table
from tubeulator.network.schema import Network
from tubeulator.progress import Report, unreported, within
from tubeulator.routing.exact import settle_doubling_back
from tubeulator.routing.journey import Journey
from tubeulator.routing.requests import as_list
from tubeulator.search.options import MAX_BEAM
from tubeulator.text.progress_display import showing_progress
from tubeulator.training.evaluation.cases import case_disruptions
from tubeulator.training.evaluation.stress_tables import width_table

WIDTHS = (1, 2, 3, 5, 10, 20)


@showing_progress()
def by_width(
    model: Model = "hybrid",
    network: str | Path | Network = "london",
    *,
    stress: str = "three",
    widths: Iterable[int] = WIDTHS,
    split: str | None = None,
    limit: int | None = None,
    progress: Report = unreported,
    **more: Any,
) -> pd.DataFrame:
    """A row for each `width` of the beam: how often its first route is within a minute of the fastest in a stress test.

    `by_probability` is the model's own first route. `by_minutes` is the first once the timetable has ranked the beam,
    so the difference between them, `timetable_adds`, is due to the timetable and not to the model.

    Args:
        model: As for `evaluate`, as are `network`, `split`, `limit`, `progress` and the search's options.
        stress: One stress test. By default its cases are those that the checkpoint stores.
        widths: Each from 1 to 200.
    """
    from tubeulator.training.evaluation.widths import shares_by_width

    trial, chosen = Trial.of(router := router_of(model, network), limit, None, more), as_list(widths, "widths")
    for width in chosen or [None]:
        require_count(width, "widths", MAX_BEAM, ConfigError)
    if not router.policy:
        raise ConfigError("The exact router has no beam to widen. Choose a model.")
    if len(tests := tests_named(stress)) > 1 or more.keys() & {"beam", "by_minutes", "cost"}:
        raise ConfigError("`by_width` takes one stress test, and no `beam`, `by_minutes` or `cost`.")
    if split or limit or trial.via or trial.disruptions or not (asked := _stored_cases(router, tests[0])):
        cases = trial.cases(split, tests, None, within(progress, 0, 0.5))
        asked, progress = [(case.journey, case.fastest.minutes) for case in cases], within(progress, 0.5, 1)
    journeys, fastest = zip(*asked)
    shares = shares_by_width(router.policy, journeys, fastest, trial.options, chosen, progress)
    return width_table(chosen, len(journeys), shares)


def _stored_cases(router: Router, test: str) -> list[tuple[Journey, float]]:
    """With their fastest minutes. Empty unless they were drawn on this very network."""
    topology, manifest = router.topology, router.manifest
    if not (router.folder and manifest and manifest.evaluation and "stress" in manifest.files):
        return []
    if (manifest.evaluation.fingerprint or manifest.network.fingerprint) != topology.fingerprint:
        return []
    table = stored_table(router.folder, manifest, topology, "stress")
    rows = table[table["test"] == test][["origin", "destination", "via", "disruptions", "minutes"]]

    def journey(origin: int, destination: int, via: int, stored: str) -> Journey:
        asked = Journey(origin, destination, (via,) if via >= 0 else (), disruptions=case_disruptions(topology, stored))
        return settle_doubling_back(router.automaton, asked)

    return [(journey(*row), minutes) for *row, minutes in rows.itertuples(index=False)]

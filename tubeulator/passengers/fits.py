"""A fit: preferences, with how well they match the counts that they were fitted to."""

from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from tubeulator.errors import CheckpointError
from tubeulator.files.storage import write_atomically
from tubeulator.network.schema import Record, Text
from tubeulator.passengers.assignment import ChosenLoads, FastestLoads
from tubeulator.passengers.choice import RouteChoice
from tubeulator.passengers.counts import FOLDS, Counts
from tubeulator.passengers.demand import Demand
from tubeulator.passengers.documents import load_record, record_content
from tubeulator.passengers.fitting import FOUR_NUMBER_STEPS, TERM_STEPS, Fitter
from tubeulator.passengers.perception import UNFITTED, Preferences
from tubeulator.progress import Progress, unreported
from tubeulator.routing.automaton import Automaton

KIND = "passengers"
FORMAT_VERSION = 3  # from which London's trains are corrected


class LineErrors(Record):
    """Each is a `Counts.line_error`. Those with sections left out are None unless they were measured."""

    fastest_route: float
    four_numbers: float
    with_terms: float
    four_numbers_left_out: float | None = None
    with_terms_left_out: float | None = None
    stretches: int  # that the errors are measured on
    sections: int


class Errors(LineErrors):
    """The same for `Counts.error`, with those by line if shared track was counted so."""

    by_line: LineErrors | None = None


class Fit(Record):
    """With no arguments, what a network that has no fit uses."""

    label: Text = "Not fitted to this network: it uses four parameters that suit London"
    credit: str = ""
    errors: Errors | None = None
    preferences: Preferences = UNFITTED


def fit_passengers(
    automaton: Automaton,
    demand: Demand,
    counts: Counts,
    leave_out: bool = False,
    label: str = "Fitted to counts",
    credit: str = "",
    progress: Progress = unreported,
) -> Fit:
    """Preferences under which the demand's loads match the counts.

    With `leave_out` it is fitted five more times, each without a fifth of the sections, to measure the error on
    counts that it has not seen. `progress` is told the optimiser's steps done, and how many there may be.
    """
    folds = counts.folds()
    rounds = [counts.informative]
    if leave_out and folds.max() == FOLDS - 1:
        rounds += [counts.informative & (folds != fold) for fold in range(FOLDS)]
    fitted: list[tuple[Preferences, Preferences]] = []
    each_round = FOUR_NUMBER_STEPS + TERM_STEPS
    total, steps = len(rounds) * each_round, count(1)
    fitter = Fitter(
        automaton, demand, counts, lambda: progress(min(next(steps), each_round * (len(fitted) + 1)), total)
    )
    progress(0, total)
    for used in rounds:
        four_numbers = fitter.four_numbers(used)
        fitted.append((four_numbers, fitter.with_terms(four_numbers, used)))
        steps = count(each_round * len(fitted))
    progress(total, total)

    modelled = {"fastest_route": counts.modelled(FastestLoads(automaton, demand))}
    for name, each in zip(("four_numbers", "with_terms"), zip(*fitted)):
        whole, *without = (counts.modelled(ChosenLoads(RouteChoice(automaton, minds), demand)) for minds in each)
        modelled[name] = whole
        if without:
            modelled[f"{name}_left_out"] = np.sum([loads * (folds == fold) for fold, loads in enumerate(without)], 0)

    def errors(error: Callable[[np.ndarray], float | None], judged: np.ndarray) -> dict[str, Any]:
        sizes = {"stretches": len(set(counts.stretch[judged])), "sections": len(set(counts.section[judged]))}
        return {name: error(loads) for name, loads in modelled.items()} | sizes

    shared = counts.shares_track
    by_line = LineErrors(**errors(counts.line_error, shared)) if counts.passengers[shared].any() else None
    found = Errors(**errors(counts.error, counts.judged), by_line=by_line)
    return Fit(label=label, credit=credit, errors=found, preferences=fitted[0][1])


def fit_content(fit: Fit) -> bytes:
    return record_content(fit, KIND, FORMAT_VERSION)


def save_fit(fit: Fit, path: Path) -> None:
    write_atomically(path, fit_content(fit))


def load_fit(path: Path) -> Fit:
    return load_record(Fit, path, KIND, FORMAT_VERSION, CheckpointError, {3: _to_version_3})


def _to_version_3(document: dict[str, Any]) -> None:
    if isinstance(preferences := document.get("preferences"), dict) and preferences.get("uses_frequencies"):
        preferences["saw_undercounts"] = True

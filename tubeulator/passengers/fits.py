"""A fit: preferences, with how well they match the counts that they were fitted to."""

from pathlib import Path

import numpy as np

from tubeulator.errors import CheckpointError
from tubeulator.files.storage import write_atomically
from tubeulator.network.schema import Record, Text
from tubeulator.passengers.assignment import chosen_loads, fastest_loads
from tubeulator.passengers.choice import RouteChoice
from tubeulator.passengers.counts import FOLDS, Counts, error_against_counts
from tubeulator.passengers.demand import Demand
from tubeulator.passengers.documents import load_record, record_content
from tubeulator.passengers.fitting import Fitter
from tubeulator.passengers.preferences import Preferences
from tubeulator.passengers.progress import Progress, unreported
from tubeulator.routing.automaton import Automaton

KIND = "passengers"
FORMAT_VERSION = 1


class Errors(Record):
    """Each is a `Counts.error`. Those with sections left out are None unless they were measured."""

    fastest_route: float
    four_numbers: float
    with_terms: float
    four_numbers_left_out: float | None = None
    with_terms_left_out: float | None = None
    stretches: int  # that the errors are measured on
    sections: int


class Fit(Record):
    """With no arguments, what a network that has no fit uses."""

    label: Text = "Not fitted to this network: four numbers that suit London"
    credit: str = ""
    errors: Errors | None = None
    preferences: Preferences = Preferences()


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
    counts that it has not seen. `progress` is told the stages done, and their number.
    """
    fitter = Fitter(automaton, demand, counts)
    folds = counts.folds()
    rounds = [counts.judged]
    if leave_out and folds.max() == FOLDS - 1:
        rounds += [counts.judged & (folds != fold) for fold in range(FOLDS)]
    fitted: list[tuple[Preferences, Preferences]] = []
    for used in rounds:
        four_numbers = fitter.four_numbers(used)
        progress(2 * len(fitted) + 1, 2 * len(rounds))
        fitted.append((four_numbers, fitter.with_terms(four_numbers, used)))
        progress(2 * len(fitted), 2 * len(rounds))

    def modelled(preferences: Preferences) -> np.ndarray:
        return counts.modelled(chosen_loads(RouteChoice(automaton, preferences), demand))

    def error_left_out(model: int) -> float | None:
        unseen = [modelled(both[model]) * (folds == fold) for fold, both in enumerate(fitted[1:])]
        return counts.error(np.sum(unseen, axis=0)) if unseen else None

    four_numbers, preferences = fitted[0]
    errors = Errors(
        fastest_route=error_against_counts(fastest_loads(automaton, demand), counts),
        four_numbers=counts.error(modelled(four_numbers)),
        with_terms=counts.error(modelled(preferences)),
        four_numbers_left_out=error_left_out(0),
        with_terms_left_out=error_left_out(1),
        stretches=int(counts.judged.sum()),
        sections=len(set(counts.section[counts.judged])),
    )
    return Fit(label=label, credit=credit, errors=errors, preferences=preferences)


def fit_content(fit: Fit) -> bytes:
    return record_content(fit, KIND, FORMAT_VERSION)


def save_fit(fit: Fit, path: Path) -> None:
    write_atomically(path, fit_content(fit))


def load_fit(path: Path) -> Fit:
    return load_record(Fit, path, KIND, FORMAT_VERSION, CheckpointError)

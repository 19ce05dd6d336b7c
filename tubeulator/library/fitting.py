"""Fitting the passengers model to a user's own demand and counts."""

import os
from pathlib import Path

from tubeulator.errors import JourneyError
from tubeulator.files.spreadsheets import Source
from tubeulator.library.router import Router
from tubeulator.library.sending import demand_from
from tubeulator.models.checkpoints.claims import claim, claim_new
from tubeulator.models.checkpoints.fits import RUN_NAME, save_fit_run
from tubeulator.network.schema import Network
from tubeulator.passengers import fits
from tubeulator.passengers.tables import read_counts
from tubeulator.progress import Progress, unreported
from tubeulator.text.progress_display import showing_progress


@showing_progress("Fitting")
def fit_passengers(
    network: str | Path | Network,
    demand: Source,
    counts: Source,
    *,
    out: str | os.PathLike[str] | None = None,
    leave_out: bool = False,
    encoding: str | None = None,
    progress: Progress = unreported,
) -> Router:
    """Calibrate the route choice model so that a demand's loads match the counts, and save it like a run.

        people = tubeulator.fit_passengers("london", "demand.csv", "counts.csv")
        people.fit.errors, people.folder

    Args:
        network: As for `Router.load`.
        demand: A table or a file, with `from`, `to` and `journeys`, or a matrix.
        counts: A table or a file, with the `passengers` between neighbouring stations, one way, and optionally their
            `line`.
        out: An empty or new folder. By default, a new one in the user folder.
        leave_out: Also cross-validate in five folds, holding out whole corridors (the track between two junctions). It
            takes six times as long.
        encoding: The files' text encoding, if it is not Unicode.
        progress: Called with (steps done, steps in all).
    """
    if demand is None:
        raise JourneyError("A fit needs the demand that goes with the counts: a table with from, to and journeys.")
    automaton = Router.load("exact", network).automaton
    journeys = demand_from(demand, automaton, encoding)
    counted = read_counts(counts, automaton.topology, encoding)
    counted.reading.announce()
    with claim_new(automaton.topology, RUN_NAME) if out is None else claim(Path(out).expanduser()) as folder:
        fit = fits.fit_passengers(automaton, journeys, counted, leave_out, progress=progress)
        save_fit_run(folder, automaton.topology, fit)
    return Router(automaton, folder)

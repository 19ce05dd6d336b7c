"""Makes London's shipped fit and demand: `python scripts/fit_london.py SURVEY_FOLDER [choice | demand]`.

The folder holds TfL's Rolling Origin and Destination Survey as demand_2014.csv and counts_by_line_2014.csv. Beside it,
a folder called numbat holds 2022's demand by period and its loads by the hour. Monday's loads are never fitted to.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from tubeulator.network.clock import Day
from tubeulator.passengers.choice import RouteChoice
from tubeulator.passengers.defaults import DEMAND_FILE, FIT_FILE, FOLDER
from tubeulator.passengers.demand_model import fit_demand_model, save_demand_model
from tubeulator.passengers.fits import fit_passengers, load_fit, save_fit
from tubeulator.passengers.hour_fitting import HourFitter
from tubeulator.passengers.tables import read_counts, read_demand
from tubeulator.passengers.timing import Timing
from tubeulator.routing.automaton import Automaton, load_automaton

CREDIT = "Powered by TfL Open Data"
SOURCES: dict[Day, tuple[str, str, str]] = {  # of the demand and of the loads, and the day in words
    "weekday": ("monday", "midweek", "a weekday's journeys (Tuesday to Thursday)"),
    "saturday": ("saturday", "saturday", "a Saturday's journeys"),
}


def fit_choice(automaton: Automaton, survey: Path) -> None:
    demand = read_demand(survey / "demand_2014.csv", automaton.topology)
    counts = read_counts(survey / "counts_by_line_2014.csv", automaton.topology)
    label = "Fitted to TfL's counts of 2014"
    fit = fit_passengers(automaton, demand, counts, leave_out=True, label=label, credit=CREDIT)
    save_fit(fit, FOLDER / FIT_FILE)
    print(fit.errors)


def fit_demand(automaton: Automaton, numbat: Path, day: Day) -> None:
    """It is also fitted without a fifth of the sections, for its error on those."""
    topology, (journeys, loads, words) = automaton.topology, SOURCES[day]
    table = read_demand(numbat / f"demand_2022_{journeys}.csv.gz", topology)
    by_hour = pd.read_csv(numbat / f"loads_2022_{loads}.csv.gz").drop(columns="line").groupby("hours")
    counts = {int(hours[:2]): read_counts(rows, topology) for hours, rows in by_hour}
    whole = fit_demand_model(automaton, table, f"Modelled: {words}, fitted to TfL's figures for autumn 2022", CREDIT)
    fitter = HourFitter(RouteChoice(automaton, load_fit(FOLDER / FIT_FILE).preferences), table, counts, day)
    left_out = counts[8].folds() == 0
    for name, used, judged in (("left out", ~left_out, left_out), ("as fitted", None, counts[8].judged)):
        model = fitter.fitted(whole, used)
        timing = Timing(model.demand(automaton), model.profile([place.stations for place in model.places]))
        misses = np.array([fitter.shares @ timing.journeys(hour).ravel() for hour in counts]) - fitter.counted
        print(f"{day}, sections {name}: {np.abs(misses)[:, judged].sum() / fitter.counted[:, judged].sum():.1%}")
    save_demand_model(model, FOLDER / DEMAND_FILE.format(day=day))


def main(survey: Path, parts: list[str]) -> None:
    automaton = load_automaton("london")
    if "choice" in parts:
        fit_choice(automaton, survey)
    for day in SOURCES if "demand" in parts else ():
        fit_demand(automaton, survey.resolve().parent / "numbat", day)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ["choice", "demand"])

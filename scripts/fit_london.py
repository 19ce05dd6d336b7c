"""Makes London's shipped fit and demand: `python scripts/fit_london.py SURVEY_FOLDER`.

The folder holds TfL's Rolling Origin and Destination Survey as demand_2014.csv, counts_by_line_2014.csv and
demand_2016.csv.
"""

import sys
from pathlib import Path

from tubeulator.passengers.defaults import DEMAND_FILE, FIT_FILE, FOLDER
from tubeulator.passengers.demand_model import fit_demand_model, save_demand_model
from tubeulator.passengers.fits import fit_passengers, save_fit
from tubeulator.passengers.tables import read_counts, read_demand
from tubeulator.routing.automaton import load_automaton

CREDIT = "Powered by TfL Open Data"


def main(survey: Path) -> None:
    automaton = load_automaton("london")
    demand = read_demand(survey / "demand_2016.csv", automaton.topology)
    label = "Modelled: a weekday's journeys, fitted to TfL's survey of 2016"
    save_demand_model(fit_demand_model(automaton, demand, label, CREDIT), FOLDER / DEMAND_FILE)

    demand = read_demand(survey / "demand_2014.csv", automaton.topology)
    counts = read_counts(survey / "counts_by_line_2014.csv", automaton.topology)
    label = "Fitted to TfL's counts of 2014"
    fit = fit_passengers(automaton, demand, counts, leave_out=True, label=label, credit=CREDIT)
    save_fit(fit, FOLDER / FIT_FILE)
    print(fit.errors)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""Teaching London's models a proposal, by the command and the wall clock, and what they then get right."""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from tubeulator import Proposal, Router, TimetableWarning
from tubeulator.paths import DATA
from tubeulator.routing.pricing import price
from tubeulator.routing.split import Splits
from tubeulator.search.beam import decode
from tubeulator.search.options import SearchOptions
from tubeulator.training.evaluation.metrics import PROPOSAL_GROUPS, proposal_scores
from tubeulator.training.evaluation.scoreboard import even_sample, judge_first_routes
from tubeulator.training.evaluation.stress import stress_cases

RUNS = (
    *(("crossrail-2", "hybrid"), ("crossrail-2", "gru"), ("orbital", "hybrid"), ("orbital", "gru")),
    *(("bakerloo-lewisham", "hybrid"), ("metropolitan-watford", "hybrid"), ("dlr-thamesmead", "hybrid")),
    *(("ring", "hybrid"), ("ring", "gru")),
)
PAIRS_A_GROUP, CLOSURES = 2000, 1000


def drawn_proposals() -> dict[str, Proposal]:
    """As a user might draw them."""
    stops = "Shepherd's Bush, Fulham Broadway, Clapham North, Camberwell, Canada Water, Mile End, Hackney"
    orbital = (
        Proposal("london", "An orbital")
        .station("Camberwell", 51.474, -0.093)
        .station("Hackney", 51.547, -0.056)
        .line("Orbital", [*stops.split(", "), "Finsbury Park", "Camden Town"])
    )
    ring = (
        Proposal("london", "A ring, and a stop")
        .line("Ring", ["Brixton", "Balham", "Putney Bridge", "Victoria", "Brixton"])
        .station("Shoreditch", 51.5233, -0.075)
        .stop("Central", "Shoreditch", between=("Liverpool Street", "Bethnal Green"))
    )
    return {"orbital": orbital, "ring": ring}


def figures(router: Router) -> list[str]:
    assert router.policy
    automaton = router.automaton
    validation = Splits(automaton).validation
    scores = proposal_scores(judge_first_routes(router.policy, even_sample(automaton, validation, PAIRS_A_GROUP), 20))
    cases = stress_cases(automaton, validation, CLOSURES, ["closed"])
    beams = decode(router.policy, [case.journey for case in cases], SearchOptions(20, first_only=True))
    firsts = (price(automaton.under(c.journey.disruptions), beam[0]) if beam else None for c, beam in zip(cases, beams))
    closed = np.mean(
        [bool(first and round(first.minutes - c.fastest.minutes, 2) <= 1) for c, first in zip(cases, firsts)]
    )
    return ["no pairs" if share is None else f"{share:.1%}" for share in (*scores.values(), closed)]


def rows() -> Iterator[tuple[str, ...]]:
    torch.set_num_threads(1)
    warnings.simplefilter("ignore", TimetableWarning)
    yield "Scheme", "Model", *PROPOSAL_GROUPS.values(), "With a closure", "Seconds"
    yield ("---",) * 7
    for scheme, model in RUNS:
        with tempfile.TemporaryDirectory() as home:
            file, out = Path(home) / "proposal.json", Path(home) / "taught"
            (drawn_proposals().get(scheme) or Proposal(DATA / "proposals" / f"{scheme}.json")).save(file)
            title = (untaught := Router.load(model, file)).topology.network.title
            yield title, f"`{model}`, untaught", *figures(untaught), ""
            flags = f"--init={model}", f"--network={file}", f"--out={out}"
            command, began = [sys.executable, "-m", "tubeulator", "train", *flags], time.perf_counter()
            subprocess.run(command, env=os.environ | {"TUBEULATOR_HOME": home}, capture_output=True, check=True)
            seconds = time.perf_counter() - began
            yield title, f"`{model}`, taught", *figures(Router.load(out, file)), f"{seconds:.0f}"

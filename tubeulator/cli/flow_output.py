"""What `flows` prints and writes."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from tubeulator.errors import JourneyError
from tubeulator.files.storage import may_replace, write_atomically
from tubeulator.library.flows import Flows
from tubeulator.passengers.closures import CUT_OFF_MINUTES
from tubeulator.passengers.words import amount_words, impact_words

SHOWN = 10
_SIGNATURE = re.compile(rb"from,to,(line,)?(passengers|share),(\w+,)*from_name,to_name|<svg ")


def check_output(out: Path | None) -> None:
    """Before the work, so that none is wasted."""
    if out and (out.is_dir() or not may_replace(out, _SIGNATURE)):
        raise JourneyError(f"{out} exists, and does not hold the results of flows. Choose another --out.")


def write_output(out: Path, flows: Flows, closures: pd.DataFrame | None) -> None:
    if out.suffix.lower() == ".svg":
        flows.save(out)
    else:
        write_atomically(out, flows.csv(closures))


def flow_document(flows: Flows, closures: pd.DataFrame | None, error: float | None) -> dict[str, Any]:
    document = {
        "model": flows.router.name,
        "summary": flows.summary(),
        "notes": flows.notes(),
        "shares": flows.are_shares,
        "journeys": flows.demand.total,
        "arrived": flows.loads.arrived,
        **flows.impact(),
        "no_route": flows.loads.cut_off,
        "left_out": flows.left_out,
        "hops": flows.with_names(flows.compared()).to_dict("records"),
    }
    if closures is not None:
        document["closures"] = flows.with_names(closures).to_dict("records")
    return document if error is None else document | {"error": error}


def flow_lines(flows: Flows, closures: pd.DataFrame | None, error: float | None) -> Iterator[str]:
    yield flows.title()
    yield flows.summary()
    if error is not None:
        yield f"Error against the counts: {error:.1%}"
    if closures is None:
        yield from _stretch_lines(flows)
    else:
        by = "fastest routes" if flows.router.policy is None else "the passengers model"
        yield f"\nThe closures that would cost most, by {by}. A journey cut off counts as {CUT_OFF_MINUTES} minutes."
        for rank, row in enumerate(flows.with_names(closures.head(SHOWN)).to_dict("records"), 1):
            yield f"{rank:>3}. {row['from_name']} – {row['to_name']}: {impact_words(flows.demand, row)}"
    yield "\n" + " ".join(flows.notes())


def _stretch_lines(flows: Flows) -> Iterator[str]:
    table = flows.stretches(SHOWN)
    if table.empty:
        return
    yield f"\nThe stretches that {'gain most' if flows.disruptions else 'are busiest'}, both ways together:"
    for row, named in zip(table.to_dict("records"), flows.with_names(table).to_dict("records")):
        gain = f"+{amount_words(flows.demand, row['gain'])}, to " if flows.disruptions else ""
        load = amount_words(flows.demand, row["passengers"], "passengers")
        yield f"  {named['from_name']} – {named['to_name']} ({row['line']}): {gain}{load}"

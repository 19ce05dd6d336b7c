"""What `flows` prints and writes."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from tubeulator.drawing.saving import checked_format
from tubeulator.files.storage import check_output, write_atomically
from tubeulator.library.flows import Flows
from tubeulator.models.checkpoints.catalogue import EXACT
from tubeulator.passengers.closures import CUT_OFF_MINUTES
from tubeulator.passengers.words import amount_words, impact_words, minutes_words

SHOWN = 10
_SIGNATURE = re.compile(rb"from,to,(line,)?(passengers|share),(\w+,)*from_name,to_name")


def check_flows_output(out: Path | None) -> None:
    if out and out.suffix.lower() == ".svg":
        checked_format(out, ".svg")
    elif out:
        check_output(out, _SIGNATURE, "the results of flows")


def write_output(out: Path, flows: Flows, closures: pd.DataFrame | None) -> None:
    if out.suffix.lower() == ".svg":
        flows.save(out)
    else:
        write_atomically(out, flows.csv(closures))


def flow_document(flows: Flows, closures: pd.DataFrame | None, errors: dict[str, float]) -> dict[str, Any]:
    document = {
        "model": flows.model.name,
        "summary": flows.summary(),
        "notes": flows.notes(),
        "shares": flows.are_shares,
        "journeys": flows.demand.total,
        "arrived": flows.loads.arrived,
        **flows.impact(),
        "minutes": minutes_words(flows.is_perceived),
        "no_route": flows.loads.cut_off,
        "left_out": flows.left_out,
        "read": flows.demand.reading.summary,
        "hops": flows.with_names(flows.hops).to_dict("records"),
    }
    if closures is not None:
        document["closures"] = flows.with_names(closures).to_dict("records")
    return document | errors


def flow_lines(flows: Flows, closures: pd.DataFrame | None, errors: dict[str, float]) -> Iterator[str]:
    yield flows.title()
    yield flows.summary()
    if errors:
        yield f"Error against the counts: {errors['error']:.1%}"
    if "line_error" in errors:
        yield f"Error on the lines of shared track: {errors['line_error']:.1%}"
    if closures is None:
        yield from _stretch_lines(flows)
    else:
        perceived = flows.model.name != EXACT
        by = "the passengers model" if perceived else "fastest routes"
        yield f"\nThe closures that would cost most, by {by}. A journey cut off counts as {CUT_OFF_MINUTES} minutes."
        for rank, row in enumerate(flows.with_names(closures.head(SHOWN)).to_dict("records"), 1):
            yield f"{rank:>3}. {row['from_name']} – {row['to_name']}: {impact_words(flows.demand, row, perceived)}"
        if not flows.baseline:
            yield minutes_words(perceived)
    yield "\n" + " ".join(flows.notes())


def _stretch_lines(flows: Flows) -> Iterator[str]:
    table = flows.stretches(SHOWN)
    if table.empty:
        return
    yield f"\nThe stretches that {'gain most' if flows.baseline else 'are busiest'}, both ways together:"
    for row, named in zip(table.to_dict("records"), flows.with_names(table).to_dict("records")):
        gain = f"+{amount_words(flows.demand, row['gain'])}, to " if flows.baseline else ""
        load = amount_words(flows.demand, row["passengers"], "passengers")
        yield f"  {named['from_name']} – {named['to_name']} ({row['line']}): {gain}{load}"

"""`flows` and `fit-passengers`."""

import json
from pathlib import Path
from typing import Any

import click

from tubeulator.cli.options import (
    baseline_options,
    disruption_arguments,
    disruption_options,
    encoding_option,
    json_option,
    network_option,
)
from tubeulator.text.progress_display import counting, progress


@click.command(epilog="Disruptions may be repeated.")
@click.option(
    "--model",
    default="passengers",
    show_default=True,
    help="The model that chooses the routes: any name or folder that `route` takes.",
)
@click.option(
    "--demand",
    type=Path,
    metavar="FILE",
    help="An origin-destination matrix, or a table with the columns from, to, journeys and optionally hours. "
    "Default: the network's own demand.",
)
@click.option(
    "--hours",
    metavar="FROM-TO",
    help="Model only these hours, such as 08:00-09:00, and report how full the trains are. Default: the whole day.",
)
@click.option(
    "--day", default="weekday", show_default=True, metavar="DAY", help="The day to model: weekday or saturday."
)
@click.option(
    "--counts",
    type=Path,
    metavar="FILE",
    help="Report the error against these passenger counts: a table with the columns from, to, passengers and "
    "optionally line.",
)
@click.option(
    "--out",
    type=Path,
    metavar="FILE",
    help="The file to write: one table as .csv or .geojson, every table as .xlsx, the map as .svg, .png or .pdf, "
    "or the day's player as .html.",
)
@click.option(
    "--table",
    type=click.Choice(["hops", "pairs", "stations", "lines", "hourly"]),
    default="hops",
    help="The table to write to a CSV or GeoJSON file.",
)
@click.option("--crop", is_flag=True, help="Crop the map to what changed, so that it is legible on A4.")
@click.option("--title", help="The map's title. Default: what is disrupted or proposed.")
@click.option(
    "--scale",
    type=float,
    metavar="LOAD",
    help="The load that is drawn at the full width. Give two maps the same value to make them comparable.",
)
@click.option(
    "--rank-closures", is_flag=True, help="Rank the closures that would cost most. --out then writes that ranking."
)
@disruption_options
@baseline_options
@click.option("--baseline-network", metavar="TEXT", help="The network or proposal to compare with.")
@encoding_option
@network_option
@json_option
def flows(
    model: str,
    demand: Path | None,
    hours: str | None,
    day: str,
    counts: Path | None,
    out: Path | None,
    table: str,
    crop: bool,
    title: str | None,
    scale: float | None,
    rank_closures: bool,
    encoding: str | None,
    network: str,
    baseline_network: str | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Assign a demand to the network, and report what disruptions cost and how full the trains are."""
    from tubeulator.cli.flow_output import flow_document, flow_lines
    from tubeulator.library.flow_files import PLAYER, check_flows_output, check_playable
    from tubeulator.library.router import Router
    from tubeulator.library.sending import demand_from
    from tubeulator.network.clock import When

    if out and check_flows_output(out) == PLAYER:
        check_playable(When.as_typed(hours := hours or "all"))
    when = When.as_typed(hours, day)
    with progress("Loading the model") as report:
        router = Router.load(model, network)
        other = Router.load(model, baseline_network) if baseline_network else router
        journeys, routing = demand_from(demand, router.automaton, encoding, when.day), counting(report, "Routing")
        found = router.flows(journeys, hours=hours, day=day, progress=routing, **disruption_arguments(flags))
        if (baseline := disruption_arguments(flags, "baseline_")) or baseline_network:
            theirs = journeys if other is router else demand_from(demand, other.automaton, encoding, when.day)
            routing = counting(report, "Routing the baseline")
            found = found.against(other.flows(theirs, hours=hours, day=day, progress=routing, **baseline))
        errors = found.errors(counts, encoding=encoding) if counts else {}
        found.impact()
        closures = found.rank_closures(counting(report, "Trying each closure")) if rank_closures else None
        if out:
            report(None, f"Writing {out}")
            found.save(out, table=table if closures is None else closures, crop=crop, title=title, scale=scale)
    if as_json:
        print(json.dumps(flow_document(found, closures, errors, table)))
    else:
        print("\n".join([*flow_lines(found, closures, errors), *([f"\nSaved {out}"] if out else [])]))


@click.command("fit-passengers")
@click.option(
    "--demand",
    type=Path,
    required=True,
    metavar="FILE",
    help="An origin-destination matrix, or a table with the columns from, to and journeys.",
)
@click.option(
    "--counts",
    type=Path,
    required=True,
    metavar="FILE",
    help="The passenger counts: a table with the columns from, to, passengers and optionally line.",
)
@click.option(
    "--leave-out",
    is_flag=True,
    help="Also cross-validate in five folds, holding out whole corridors (the track between two junctions). It takes "
    "six times as long.",
)
@click.option("--out", type=Path, metavar="DIR", help="The checkpoint folder. Default: a new one in the user folder.")
@encoding_option
@network_option
@json_option
def fit_passengers(
    demand: Path, counts: Path, leave_out: bool, out: Path | None, encoding: str | None, network: str, as_json: bool
) -> None:
    """Fit passengers' route choice to your own demand and counts."""
    from tubeulator.library import fitting
    from tubeulator.passengers.words import LIMITS, error_words, findings

    with progress() as report:
        router = fitting.fit_passengers(
            network,
            demand,
            counts,
            out=out,
            leave_out=leave_out,
            encoding=encoding,
            progress=counting(report, "Fitting"),
        )
    fit = router.fit
    assert fit is not None and fit.errors is not None
    if as_json:
        print(json.dumps({"folder": str(router.folder), **fit.model_dump(mode="json")}))
        return
    too_few = (
        ["There are too few corridors between junctions to hold any out."]
        if leave_out and fit.errors.with_terms_left_out is None
        else []
    )
    print(f"Saved in {router.folder}", *error_words(fit.errors), *too_few, sep="\n")
    print(*findings(fit, router.topology), LIMITS, sep="\n")

"""`route` and `route-many`."""

import json
import sys
from pathlib import Path
from typing import Any

import click

from tubeulator.cli.options import (
    encoding_option,
    journey_arguments,
    json_option,
    model_option,
    network_option,
    search_arguments,
    search_options,
)
from tubeulator.text.progress_display import counting, progress
from tubeulator.text.wording import counted


@click.command(epilog="Waypoints and disruptions may be repeated.")
@click.argument("origin", metavar="FROM")
@click.argument("destination", metavar="TO")
@model_option
@search_options
@network_option
@json_option
def route(origin: str, destination: str, model: str, network: str, as_json: bool, **flags: Any) -> None:
    """Find routes between two stations."""
    from tubeulator.cli.terminal import route_lines, route_notes, taken_names
    from tubeulator.library.router import Router

    with progress("Loading the model and searching"):
        router = Router.load(model, network).without(*flags["without"])
        journey = router.journey(origin, destination, **journey_arguments(flags))
        beam = router.search(journey, **search_arguments(flags))
    routes = beam.routes
    notes = [
        *taken_names(router, [origin, *flags["via"], destination], journey),
        *route_notes(router, journey, routes, beam.retried),
    ]
    if as_json:
        print(json.dumps([found.to_dict() for found in routes]))
        sys.stderr.writelines(f"{note}\n" for note in notes)
    else:
        print("\n".join(route_lines(router, journey, routes, notes)))


@click.command("route-many", epilog="Waypoints and disruptions may be repeated, and apply to every pair.")
@click.argument("pairs", metavar="PAIRS.csv", type=Path)
@click.option("--out", type=Path, metavar="FILE", help="The file to write. Default: standard output.")
@encoding_option
@click.option(
    "--notes",
    is_flag=True,
    help="Add a column that says which station each name was taken to mean, and when walking would be quicker.",
)
@model_option
@search_options
@network_option
@json_option
def route_many(
    pairs: Path, out: Path | None, encoding: str | None, model: str, network: str, as_json: bool, **flags: Any
) -> None:
    """Route every row of a table with the columns from and to."""
    from tubeulator.cli.pair_files import check_results_output, read_pair_file, results_content, write_results
    from tubeulator.cli.terminal import batch_notes, batch_summary
    from tubeulator.library.router import Router

    check_results_output(out, pairs)
    with progress("Loading the model") as report:
        router = Router.load(model, network).without(*flags["without"])
        report(None, f"Reading {pairs}")
        table = read_pair_file(pairs, router.topology, encoding)
        results = router.route_many(
            table,
            notes=True,
            progress=counting(report, f"Routing {counted(len(table), 'pair')}"),
            **journey_arguments(flags),
            **search_arguments(flags),
        )
    hints = [] if flags["notes"] else list(batch_notes(results.pop("notes")))
    write_results(results_content(table, results, router.topology, as_json), out)
    print(batch_summary(results), *hints, sep="\n", file=sys.stderr)

"""`evaluate` and `compare`."""

import json
from pathlib import Path
from typing import Any

import click

from tubeulator.cli.options import (
    decoding_options,
    encoding_option,
    json_option,
    model_option,
    network_option,
    routes_option,
    search_arguments,
    threads_option,
    use_threads,
)
from tubeulator.cli.progress import progress


@click.command()
@model_option
@network_option
@click.option("--split", help="train, validation or test (default). With --routes, also all.")
@click.option("--limit", type=click.IntRange(min=1), metavar="PAIRS", help="Use only this many pairs.")
@routes_option
@encoding_option
@decoding_options
@click.option("--save", is_flag=True, help="Replace the results that the checkpoint stores.")
@json_option
@threads_option
def evaluate(model: str, network: str, routes: Path | None, as_json: bool, threads: int, **flags: Any) -> None:
    """Measure a model against the exact router, or against a file of routes."""
    from tubeulator.cli.terminal import evaluation_lines, route_fit_lines
    from tubeulator.library import measuring
    from tubeulator.library.router import Router

    if model != "exact":
        use_threads(threads)
    measured = Router.load(model, network).without(*flags["without"]) if flags["without"] else model
    with progress() as report:
        report(None, "Evaluating")
        summary = measuring.evaluate(
            measured,
            network,
            routes=routes,
            progress=lambda share, text: report(None, text),
            **{key: flags[key] for key in ("split", "limit", "encoding", "save")},
            **search_arguments(flags),
        )
    lines = route_fit_lines(summary, summary["split"]) if routes else evaluation_lines(summary)
    print(json.dumps(summary) if as_json else "\n".join(lines))


@click.command()
@click.argument("first", metavar="MODEL")
@click.argument("second", metavar="MODEL")
@network_option
@json_option
def compare(first: str, second: str, network: str, as_json: bool) -> None:
    """Compare two checkpoints on the test pairs that they share."""
    from tubeulator.cli.terminal import comparison_lines
    from tubeulator.library import measuring

    comparison = measuring.compare(first, second, network).attrs
    print(json.dumps(comparison) if as_json else "\n".join(comparison_lines(comparison)))

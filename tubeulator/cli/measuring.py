"""`evaluate` and `compare`."""

import json

import click

from tubeulator.cli.options import json_option, model_option, network_option, threads_option, use_threads
from tubeulator.cli.progress import progress


@click.command()
@model_option
@network_option
@click.option("--limit", type=click.IntRange(min=1), metavar="PAIRS", help="Use only this many test pairs.")
@click.option("--save", is_flag=True, help="Replace the results that the checkpoint stores.")
@json_option
@threads_option
def evaluate(model: str, network: str, limit: int | None, save: bool, as_json: bool, threads: int) -> None:
    """Measure a model on the test split, and on the disruption tests."""
    from tubeulator.cli.terminal import evaluation_lines
    from tubeulator.evaluation.checkpoints import evaluate_model

    if model != "exact":
        use_threads(threads)
    with progress() as report:
        report(None, "Evaluating")
        summary = evaluate_model(model, network, limit, save, lambda share, text: report(None, text))
    print(json.dumps(summary) if as_json else "\n".join(evaluation_lines(summary)))


@click.command()
@click.argument("first", metavar="MODEL")
@click.argument("second", metavar="MODEL")
@network_option
@json_option
def compare(first: str, second: str, network: str, as_json: bool) -> None:
    """Compare two checkpoints on the test pairs that they share."""
    from tubeulator.cli.terminal import comparison_lines
    from tubeulator.evaluation.checkpoints import compare_models

    comparison = compare_models(first, second, network)
    print(json.dumps(comparison) if as_json else "\n".join(comparison_lines(comparison)))

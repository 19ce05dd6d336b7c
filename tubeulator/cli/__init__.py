"""The command line, a file per group of commands. Each imports what it needs, so that `--help` starts at once."""

import io
import logging
import sys
import warnings
from pathlib import Path

import click

from tubeulator.cli.drawing import diagram, export
from tubeulator.cli.importing import import_gtfs, import_tfl
from tubeulator.cli.measuring import compare, evaluate
from tubeulator.cli.passengers import fit_passengers, flows
from tubeulator.cli.routing import route, route_many
from tubeulator.cli.serving import serve
from tubeulator.cli.training import experiment, train
from tubeulator.errors import TubeulatorError


@click.group(
    commands=[
        route,
        route_many,
        export,
        diagram,
        flows,
        fit_passengers,
        train,
        evaluate,
        compare,
        experiment,
        import_gtfs,
        import_tfl,
        serve,
    ]
)
@click.option(
    "--plugin", "plugins", type=Path, multiple=True, metavar="FILE.py", help="Run a file that registers decoders."
)
def cli(plugins: tuple[Path, ...]) -> None:
    """See how neural networks find routes on the London Underground."""
    for plugin in plugins:
        from tubeulator.models.plugins import load_plugin

        load_plugin(plugin)


def main() -> None:
    warnings.formatwarning = lambda message, *where, **more: f"{message}\n"  # type: ignore[assignment]
    logger = logging.getLogger("tubeulator")  # which says what was read from a user's table
    logger.setLevel(logging.INFO)
    logger.addHandler(logging.StreamHandler())
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a name that the terminal's encoding lacks
    try:
        cli(prog_name="tubeulator")
    except TubeulatorError as error:
        sys.exit(str(error))

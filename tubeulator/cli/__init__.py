"""The command line, a file per group of commands. Each imports what it needs, so that `--help` starts at once."""

import atexit
import contextlib
import errno
import gc
import io
import logging
import os
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

import click

from tubeulator.cli.app import serve
from tubeulator.cli.drawing import diagram, export
from tubeulator.cli.importing import import_gtfs, import_tfl
from tubeulator.cli.measuring import compare, evaluate, runs
from tubeulator.cli.passengers import fit_passengers, flows
from tubeulator.cli.routing import route, route_many
from tubeulator.cli.training import experiment, train
from tubeulator.cores import keep_blas_to_one_thread
from tubeulator.errors import TubeulatorError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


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
        runs,
        experiment,
        import_gtfs,
        import_tfl,
        serve,
    ]
)
@click.option(
    "--plugin",
    "plugins",
    type=Path,
    multiple=True,
    metavar="FILE.py",
    help="Run this Python file first, to register the decoders that it defines.",
)
def cli(plugins: tuple[Path, ...]) -> None:
    """See how neural networks find routes on the London Underground."""
    click.get_current_context().with_resource(_plain_messages())
    for plugin in plugins:
        from tubeulator.models.registry import load_plugin

        load_plugin(plugin)


@contextlib.contextmanager
def _plain_messages() -> Iterator[None]:
    """Errors, warnings and what was read from a user's table go to standard error, as bare sentences."""
    logger, handler = logging.getLogger("tubeulator"), logging.StreamHandler()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        with warnings.catch_warnings(action="default", category=UserWarning):
            warnings.showwarning = lambda message, *where, **more: print(message, file=sys.stderr)
            yield
    except TubeulatorError as error:
        print(error, file=sys.stderr)
        sys.exit(1)
    finally:
        logger.removeHandler(handler)


def main() -> None:
    atexit.register(gc.freeze)  # or Python would look for garbage among all that it is about to free
    gc.set_threshold(100_000)  # batch work makes millions of small objects, and hardly any circles of them
    # Before PyTorch loads. Its threads otherwise spin as they wait, which doubles a search's time if a core is busy.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    keep_blas_to_one_thread()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a name that the terminal's encoding lacks
    try:
        try:
            cli(prog_name="tubeulator")
        finally:
            sys.stdout.flush()
    except OSError as error:  # of standard output, or of a library's own files
        if str(error.strerror).startswith("No usable temporary directory"):  # as tempfile reports a full disk
            sys.exit(f"Cannot write a temporary file, so the disk may be full. {error.strerror}.")
        if error.errno not in (*_NO_ROOM, errno.EPIPE):
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would try it again as it exits
        sys.exit(f"Cannot write {error.filename or 'the output'}: {error.strerror}." if error.errno in _NO_ROOM else 1)

"""`app`."""

import os
import runpy
import sys

import click


@click.command("app")
@click.option("--port", type=click.IntRange(1, 65535), help="Default: 8501, or the next free one.")
@click.option("--host", help="The address to listen on. Default: localhost.")
@click.option("--headless", is_flag=True, help="Do not open a browser.")
@click.option("--read-only", is_flag=True, help="Refuse uploads, trainings and tests, and write nothing.")
def serve(port: int | None, host: str | None, headless: bool, read_only: bool) -> None:
    """Open the explorer in a browser."""
    from tubeulator.paths import ASSETS, READ_ONLY_VARIABLE

    if read_only:
        os.environ[READ_ONLY_VARIABLE] = "1"
    # Streamlit finds the theme and the privacy settings in `.streamlit`, beside the script.
    sys.argv = ["streamlit", "run", str(ASSETS / "app.py"), *["--server.headless=true"] * headless]
    sys.argv += [f"--server.port={port}"] * bool(port) + [f"--server.address={host}"] * bool(host)
    runpy.run_module("streamlit", run_name="__main__")

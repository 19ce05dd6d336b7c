"""`app`."""

import gc
import importlib
import os
import runpy
import sys
import threading
import time

import click

FOR_THE_MAPS, FOR_THE_BEAMS = "tubeulator.drawing.maps.beams", "torch"
HEAD_START = 3  # seconds in which a visitor may come, and get the maps before PyTorch takes the processor


@click.command("app")
@click.option(
    "--port", type=click.IntRange(1, 65535), help="The port to listen on. Default: 8501, or the next free one."
)
@click.option("--host", help="The address to listen on. Default: localhost.")
@click.option("--headless", is_flag=True, help="Do not open a browser.")
@click.option(
    "--read-only/--writable",
    default=None,
    help="Whether visitors may upload, train and test. By default, only visitors on this machine may, and not "
    "through a proxy.",
)
def serve(port: int | None, host: str | None, headless: bool, read_only: bool | None) -> None:
    """Open the app in a browser."""
    from tubeulator.paths import ASSETS, READ_ONLY_VARIABLE

    if read_only is not None:
        os.environ[READ_ONLY_VARIABLE] = str(int(read_only))
    options = {"server.headless": headless and "true", "server.port": port, "server.address": host}
    options["browser.serverAddress"] = None if host in ("0.0.0.0", "::") else host
    # Streamlit finds the theme and the privacy settings in `.streamlit`, beside the script.
    sys.argv = [
        "streamlit",
        "run",
        str(ASSETS / "app.py"),
        *(f"--{key}={value}" for key, value in options.items() if value),
    ]
    threading.Thread(target=_warm_up, daemon=True).start()
    runpy.run_module("streamlit", run_name="__main__")


def _warm_up() -> None:
    """Once the server listens, import what the first page needs, while the browser is still fetching its scripts."""
    import psutil

    while not any(each.status == psutil.CONN_LISTEN for each in psutil.Process().net_connections("tcp")):
        time.sleep(0.02)
    _import(FOR_THE_MAPS)
    time.sleep(HEAD_START)
    if "tubeulator.ui" not in sys.modules:  # or a page has begun, and loads it once its maps are drawn
        _import(FOR_THE_BEAMS)


def _import(module: str) -> None:
    gc.disable()  # importing makes no garbage, and looking for some took a fifth of its time
    try:
        importlib.import_module(module)
    finally:
        gc.freeze()
        gc.enable()

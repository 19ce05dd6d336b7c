"""A real server and a real browser, for the benchmarks and the tests."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from urllib.parse import urlencode

from playwright.sync_api import Browser, Page, sync_playwright
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.Element_pb2 import Element
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect

# The headless shell has no window or address bar to start, which saves a second on every page.
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
CHROMIUM = next(filter(None, map(shutil.which, BROWSERS)), None)
PATIENCE_MS = 120_000


@contextlib.contextmanager
def server(
    home: Path,
    program: Sequence[str] = (sys.executable, "-m", "tubeulator"),
    folder: Path | None = None,
    flags: Sequence[str] = (),
) -> Iterator[tuple[str, int]]:
    """A freshly started app: its address and its process id."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address, environment = f"http://localhost:{port}", os.environ | {"TUBEULATOR_HOME": str(home)}
    command = [*program, "app", "--headless", f"--port={port}", *flags]
    process = subprocess.Popen(command, env=environment, cwd=folder, stdout=subprocess.DEVNULL)
    try:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for _ in range(PATIENCE_MS // 100):
            with contextlib.suppress(OSError), direct.open(f"{address}/_stcore/health"):
                break
            if process.poll() is not None:
                raise RuntimeError("The app exited before it answered.")
            time.sleep(0.1)
        yield address, process.pid
    finally:
        process.kill()
        process.wait()


@contextlib.contextmanager
def session(address: str) -> Iterator[Callable[[dict[str, str]], list[Element]]]:
    """One user, with no browser: a function that asks for Explore at a link, and returns what a browser would draw."""
    with connect(
        f"{address.replace('http', 'ws')}/_stcore/stream", max_size=None, proxy=None, ping_interval=None
    ) as stream:

        def explore(link: dict[str, str]) -> list[Element]:
            request, elements = BackMsg(), []
            request.rerun_script.query_string = urlencode(link)
            stream.send(request.SerializeToString())
            while not (reply := ForwardMsg.FromString(stream.recv(PATIENCE_MS / 1000, False))).HasField(
                "script_finished"
            ):
                elements.append(reply.delta.new_element)
            return elements

        yield explore


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM, args=["--disable-gpu", "--disable-background-networking"]
        )
        yield browser
        browser.close()


def new_page(browser: Browser) -> Page:
    page = browser.new_context(viewport={"width": 1440, "height": 1000}, reduced_motion="reduce").new_page()
    page.set_default_timeout(PATIENCE_MS)
    return page


def settled(page: Page) -> None:
    """Wait until the script has run to its footer, no input is waiting, and every lazy element has loaded."""
    page.get_by_text("Model Trains").or_(page.get_by_test_id("stException")).first.wait_for()
    page.locator('[data-test-script-state="notRunning"]:not([data-waiting])').wait_for()
    page.wait_for_function("!document.querySelector('[data-testid=stSkeleton]')")


def choose(page: Page, label: str, option: str) -> None:
    box = page.get_by_role("combobox", name=label)
    box.click()
    box.fill(option)
    page.get_by_role("option", name=option, exact=True).click()

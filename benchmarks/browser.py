"""The app as a user meets it, in headless Chromium, by the wall clock."""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import psutil
from playwright.sync_api import Page

from benchmarks.serving import choose, chromium, new_page, server, settled

STATIONS = ("Epping", "Brixton", "Wimbledon", "Stanmore", "Bank", "Oval", "Upminster")
OTHER_PAGES = ("stress", "training", "length", "failures", "experiments", "city")

# Timed inside the page: from a message to the server until its last reply.
WATCH_SOCKET = """
const send = WebSocket.prototype.send;
WebSocket.prototype.send = function (data) {
  window.asked ??= performance.now();
  if (!this.watched) this.addEventListener("message", (event) => (window.answered = event.timeStamp));
  this.watched = true;
  return send.call(this, data);
};
"""


def server_times(page: Page, process: psutil.Process, actions: list[Callable[[], object]]) -> str:
    waits, work = [], []
    for action in actions:
        page.evaluate("window.asked = window.answered = undefined")
        before = sum(process.cpu_times()[:2])
        action()
        page.wait_for_function("window.answered > window.asked && performance.now() - window.answered > 1000")
        settled(page)
        work.append(1e3 * (sum(process.cpu_times()[:2]) - before))
        waits.append(page.evaluate("window.answered - window.asked"))
    return f"{statistics.median(work):.0f} ms of server time; last reply after {statistics.median(waits):.0f} ms"


def rows() -> Iterator[tuple[str, ...]]:
    yield "What", "Measured"
    yield "---", "---"
    with tempfile.TemporaryDirectory() as home, chromium() as browser, server(Path(home)) as (address, pid):
        page, process = new_page(browser), psutil.Process(pid)
        page.add_init_script(WATCH_SOCKET)
        began = time.perf_counter()
        page.goto(address)
        page.get_by_role("link", name="Explore").or_(page.get_by_text("each propose a")).first.wait_for()
        yield "First paint, cold server", f"{time.perf_counter() - began:.1f} s"
        page.locator(".legs").nth(1).wait_for()
        yield "First routes, cold server", f"{time.perf_counter() - began:.1f} s"
        settled(page)
        changes: list[Callable[[], object]] = [partial(choose, page, "To", station) for station in STATIONS]
        yield "A change of station, median", server_times(page, process, changes)
        page.goto(f"{address}/steps?to=Epping&step=1")
        settled(page)
        press = partial(page.get_by_role("slider").press, "ArrowRight")
        yield "A step of the slider, median", server_times(page, process, [press] * 5)
        for name in OTHER_PAGES:
            page.goto(f"{address}/{name}")
            settled(page)
        status = Path(f"/proc/{pid}/status")
        if status.exists():
            peak = next(int(line.split()[1]) for line in status.read_text().splitlines() if line.startswith("VmHWM"))
            yield "Server's peak memory, after every page", f"{peak * 1024 / 1e6:.0f} MB"
        else:
            yield "Server's memory, after every page", f"{process.memory_info().rss / 1e6:.0f} MB"

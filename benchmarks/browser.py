"""The app as a user meets it, in headless Chromium, by the wall clock."""

import contextlib
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
from playwright.sync_api import Page

from benchmarks.earlier import COMMIT, ROOT, beside, earlier_release
from benchmarks.serving import choose, chromium, new_page, server, settled

TURNS = 3
LAST_RELEASE = "1fa9d37"
JOURNEY = "from=Notting+Hill+Gate&to=London+Bridge"
STATIONS = ("Epping", "Brixton", "Wimbledon", "Stanmore", "Bank", "Oval", "Upminster")
OTHER_PAGES = ("build", "stress", "training", "length", "failures", "experiments", "city")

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
# From the start of the visit until From, To, the two models' pickers and both maps are there.
WATCH_MAPS = """
const looking = setInterval(() => {
  const hosts = [...document.querySelectorAll(".stBidiComponent, .stBidiComponent *")];
  const maps = hosts.filter((each) => each.shadowRoot?.querySelector(".map[data-drawn]"));
  const hasPickers = ["from", "to", "left", "right"].every((key) => document.querySelector(`.st-key-${key} input`));
  if (maps.length > 1 && hasPickers) (window.firstMaps = performance.now()), clearInterval(looking);
}, 20);
"""


class Waits(NamedTuple):
    first_maps: float  # seconds
    first_routes: float
    last_reply: float  # milliseconds, for a stop added on Build
    server: float


class Times(NamedTuple):
    first_routes: float  # seconds
    last_reply: float  # milliseconds
    server: float


def reply_times(page: Page, process: psutil.Process, actions: Sequence[Callable[[], object]]) -> tuple[float, float]:
    """In milliseconds: the median to the last reply, and the mean of the server's time, which ticks only every 10."""
    waits, work = [], []
    for action in actions:
        page.evaluate("window.asked = window.answered = undefined")
        before = sum(process.cpu_times()[:2])
        action()
        page.wait_for_function("window.answered > window.asked && performance.now() - window.answered > 1000")
        settled(page)
        work.append(1e3 * (sum(process.cpu_times()[:2]) - before))
        waits.append(page.evaluate("window.answered - window.asked"))
    return statistics.median(waits), statistics.fmean(work)


@contextlib.contextmanager
def cold_visit(folder: Path) -> Iterator[tuple[Page, psutil.Process, str, float]]:
    """The page, the server, its address, and the seconds until both first routes were shown."""
    with tempfile.TemporaryDirectory() as home, chromium() as browser, server(Path(home), folder=folder) as started:
        (address, pid), page = started, new_page(browser)
        page.add_init_script(WATCH_SOCKET + WATCH_MAPS)
        began = time.perf_counter()
        page.goto(f"{address}/?{JOURNEY}")
        page.locator(".legs").nth(1).wait_for()
        first_routes = time.perf_counter() - began
        settled(page)
        yield page, psutil.Process(pid), address, first_routes


def explore_times(folder: Path) -> Times:
    with cold_visit(folder) as (page, process, _, first_routes):
        return Times(first_routes, *reply_times(page, process, [partial(choose, page, "To", to) for to in STATIONS]))


def build_times(folder: Path) -> Waits:
    with cold_visit(folder) as (page, process, address, first_routes):
        first_maps = page.evaluate("window.firstMaps ?? NaN") / 1e3
        page.goto(f"{address}/build")
        settled(page)
        choose(page, "First stop", STATIONS[0])
        page.get_by_role("combobox", name="Next stop").wait_for()
        stops = [partial(choose, page, "Next stop", stop) for stop in STATIONS[1:]]
        return Waits(first_maps, first_routes, *reply_times(page, process, stops))


def in_turn(measure: Callable[[Path], tuple[float, ...]], commit: str) -> np.ndarray:
    """The medians of ours, and of the commit's."""
    folders = ROOT, earlier_release(commit)
    for folder in folders:
        with cold_visit(folder):  # so that both are compiled, and in the disk's cache
            pass
    return np.median([list(map(measure, folders)) for _ in range(TURNS)], axis=0)


def waiting_rows() -> Iterator[tuple[str, ...]]:
    ours, last = map(Waits._make, in_turn(build_times, LAST_RELEASE))
    yield "Work", "Ours", LAST_RELEASE, "Ratio", "Target"
    yield ("---",) * 5
    maps = "The pickers and both maps on a cold server, against its first routes"
    yield beside(maps, ours.first_maps, last.first_routes, "s", 0.5)
    yield beside("First routes on a cold server", ours.first_routes, last.first_routes, "s", None)
    yield beside("A stop added on Build, to the last reply", ours.last_reply, last.last_reply, "ms", 0.5)
    yield beside("A stop added on Build, server time", ours.server, last.server, "ms", None)


def rows() -> Iterator[tuple[str, ...]]:
    yield from waiting_rows()
    yield ()
    ours, earlier = map(Times._make, in_turn(explore_times, COMMIT))
    yield "Work", "Ours", COMMIT, "Ratio", "Target"
    yield ("---",) * 5
    yield beside("First routes on a cold server", ours.first_routes, earlier.first_routes, "s", 0.65)
    yield beside("A change of station, to the last reply", ours.last_reply, earlier.last_reply, "ms", 0.4)
    yield beside("A change of station, server time", ours.server, earlier.server, "ms", 0.6)
    yield ()
    yield "What", "Measured"
    yield "---", "---"
    with cold_visit(ROOT) as (page, process, address, _):
        page.goto(f"{address}/steps?to=Epping&step=1")
        settled(page)
        reply, work = reply_times(page, process, [partial(page.get_by_role("slider").press, "ArrowRight")] * 5)
        yield "A step of the slider", f"{work:.0f} ms of server time; last reply after {reply:.0f} ms"
        for name in OTHER_PAGES:
            page.goto(f"{address}/{name}")
            settled(page)
        status = Path(f"/proc/{process.pid}/status")
        if status.exists():
            peak = next(int(line.split()[1]) for line in status.read_text().splitlines() if line.startswith("VmHWM"))
            yield "Server's peak memory, after every page", f"{peak * 1024 / 1e6:.0f} MB"
        else:
            yield "Server's memory, after every page", f"{process.memory_info().rss / 1e6:.0f} MB"

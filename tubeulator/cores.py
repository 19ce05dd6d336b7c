"""Sharing batch work between the processor's cores.

Workers are forked, so they inherit whatever the work needs: a lambda, or a decoder defined in a notebook, would not
survive being pickled. Only results travel. Forking is safe only on Linux, and elsewhere the parts are done in turn.
"""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

Part = TypeVar("Part")
Result = TypeVar("Result")

MOST_WORKERS = 8  # each comes to hold its own copy of whatever it touches
WORTH_SHARING = 1000  # journeys. Fewer are done before workers would have warmed their caches
LARGE_BLOCK = 30 * 2**20

_inherited: Callable[[int], Any] | None = None  # set only in a worker


def usable_cores() -> int:
    """One off the main thread, as in a server, whose other threads may hold locks that a fork would never release."""
    may_fork = sys.platform == "linux" and threading.current_thread() is threading.main_thread()
    is_worker = _inherited is not None or multiprocessing.current_process().daemon
    return min(len(os.sched_getaffinity(0)), MOST_WORKERS) if may_fork and not is_worker else 1


def on_every_core(work: Callable[[Part], Result], parts: Sequence[Part], shared: bool = True) -> Iterator[Result]:
    """`map`, for work that has no side effects. The parts are the caller's, so no result depends on the cores."""
    if not shared or (workers := min(usable_cores(), len(parts))) < 2:
        yield from map(work, parts)
        return
    context = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(workers, context, _start_worker, (lambda number: work(parts[number]),))
    try:
        with warnings.catch_warnings():  # about threads, of which the workers need none
            warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
            futures = [pool.submit(_do, number) for number in range(len(parts))]
        for part in parts:
            # A part that failed is done again here, where its error keeps its type and its traceback.
            yield work(part) if (future := futures.pop(0)).exception() else future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def keep_blas_to_one_thread() -> None:
    """For a process of our own. Our products are small, and BLAS's idle threads spin on a core that others need."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # NumPy and SciPy each bring a copy, which may not be loaded yet
    threadpool_limits(1, "blas")


def in_slices(count: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, count, size)]


def _start_worker(work: Callable[[int], Any]) -> None:
    global _inherited
    _inherited = work
    for stopping in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stopping, signal.SIG_DFL)  # the parent says what happened
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.freeze()  # or each collection would walk, and so copy, all of the parent's objects
    threadpool_limits(1)
    # Once glibc has freed a block so large, it keeps smaller ones for reuse, and does not map each tensor afresh.
    bytes(LARGE_BLOCK)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)  # its pool of threads was not forked, and it would wait for them for ever


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _do(number: int) -> Any:
    assert _inherited
    torch = sys.modules.get("torch")
    numbers = torch.get_rng_state() if torch else None
    result = _inherited(number)
    if torch and not torch.get_rng_state().equal(numbers):
        raise RuntimeError("Work that draws random numbers must be done in order, so it is left to the parent.")
    return result

"""Loads and rankings that all users share. They can take minutes, so they show their progress."""

import hashlib
import threading
import time
from collections.abc import Callable, Hashable
from operator import itemgetter
from typing import Any, TypeVar

import pandas as pd
import streamlit as st
from cachetools import LRUCache

from tubeulator.library.backends import Backend
from tubeulator.library.flows import Flows
from tubeulator.library.router import Router
from tubeulator.library.sending import Sender, searched
from tubeulator.network.clock import WHOLE_WEEKDAY, When
from tubeulator.passengers.demand import Basis, Demand
from tubeulator.passengers.loads import Loads
from tubeulator.passengers.london_results import london_results
from tubeulator.passengers.new_stations import on_parent
from tubeulator.progress import Progress
from tubeulator.routing.disruptions import Disruptions
from tubeulator.search.options import SearchOptions
from tubeulator.text.wording import time_left_words

Result = TypeVar("Result")

MOST_RESULTS = 16
MOST_PAIRS = 60_000_000  # in all the results kept, each of which has its minutes for every pair
PATIENCE = 0.7  # seconds, before a bar appears

_kept: LRUCache[Hashable, tuple[Any, int]] = LRUCache(MOST_PAIRS, getsizeof=itemgetter(1))
_lock = threading.Lock()


def flows(
    router: Router, demand: Demand, disruptions: Disruptions, baseline: Disruptions = (), when: When = WHOLE_WEEKDAY
) -> Flows:
    def loads(under: Disruptions, day: str) -> Loads:
        def work(progress: Progress) -> Loads:
            return Sender(router.backend, demand, router.search_options(), when, progress, _searched).under(under)

        return _remembered((router, demand, under, when), demand.journeys.size, f"Routing every journey{day}", work)

    def compared(progress: Progress) -> Flows:
        found = Flows(router.backend, now, lambda: loads((), " on the usual day"))
        return found.against(Flows(router.backend, before)) if baseline else found

    before = loads(baseline, " in the baseline" if baseline else " on the usual day" if disruptions else "")
    if router.topology.parent and not (disruptions or baseline):
        usual = _parents_loads(router, demand, when)
        return _remembered(before, 2 * demand.journeys.size, "", lambda _: Flows(router.backend, before, lambda: usual))
    if disruptions == baseline:
        return Flows(router.backend, before)
    now = loads(disruptions, " under the disruptions")
    return _remembered((now, before), 2 * demand.journeys.size, "", compared)


def _parents_loads(router: Router, demand: Demand, when: When) -> Loads:
    """Each edit of a proposal makes a new router and a new demand, so these are known by their content."""

    def work(progress: Progress) -> Loads:
        return Sender(router.backend, demand, router.search_options(), when, progress, _searched).usual

    old = on_parent(demand)
    content = old.topology, old.places, hashlib.sha256(old.journeys.tobytes()).digest()
    key = (
        _model_key(router.backend),
        when,
        content if when == WHOLE_WEEKDAY else demand,
    )  # the content says nothing of its hours
    return _remembered(key, demand.journeys.size, "Routing every journey without it", work)


def _searched(
    model: Backend, demand: Demand, disruptions: Disruptions, options: SearchOptions, progress: Progress
) -> Loads:
    """A neural model takes minutes, so one search of the day's pairs serves every hour."""
    if model.fit or not model.manifest:
        return searched(model, demand, disruptions, options, progress)
    day = demand.whole_day or demand
    pairs = day.topology, day.places, hashlib.sha256((day.journeys > 0).tobytes()).digest()
    key = _model_key(model), pairs, disruptions, options
    routes = _remembered(key, day.journeys.size, "", lambda _: searched(model, day, disruptions, options, progress))
    return routes.carrying(demand)


def _model_key(model: Backend) -> Hashable:
    return model.folder, model.manifest and tuple(model.manifest.files.values()), model.switched_off


def known_closures(router: Router, demand: Demand) -> pd.DataFrame | None:
    """The ranking on the usual day, if it needs no work."""
    stored = london_results(router.topology)
    shipped = router.folder is None or (router.manifest is not None and "fit" not in router.manifest.files)
    if stored and shipped and demand.basis == Basis.MODELLED:
        return pd.DataFrame(stored.closures[router.name])
    with _lock:
        return _kept.get((router, demand), (None,))[0]


def closures(router: Router, demand: Demand) -> pd.DataFrame:
    return _remembered((router, demand), 0, "Trying each closure", flows(router, demand, ()).rank_closures)


def _remembered(key: Hashable, pairs: int, activity: str, work: Callable[[Progress], Result]) -> Result:
    """A user who moves on stops the work, since the bar's next step ends their run."""
    with _lock:
        if key in _kept:
            return _kept[key][0]
    began = time.monotonic()
    bar: list[Any] = []

    def progress(done: int, total: int) -> None:
        if (seconds := time.monotonic() - began) > PATIENCE:
            bar[:] = bar or [st.empty()]
            bar[0].progress(done / total, f"{activity}: {done / total:.0%}{time_left_words(seconds, done, total)}")

    result = work(progress)
    for shown in bar:
        shown.empty()
    with _lock:
        _kept[key] = result, min(max(pairs, MOST_PAIRS // MOST_RESULTS), MOST_PAIRS)
    return result

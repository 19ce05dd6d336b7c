"""A visitor's own demand. The server keeps it in memory, never on disk, and the link holds a secret name for it."""

import re
import secrets
import threading
from dataclasses import replace
from functools import lru_cache
from operator import attrgetter
from pathlib import Path

import numpy as np
import streamlit as st
from cachetools import LRUCache

from tubeulator.errors import TubeulatorError
from tubeulator.files.spreadsheets import SUFFIXES
from tubeulator.files.storage import scratch_folder, write_atomically
from tubeulator.network.topology import Topology
from tubeulator.passengers.defaults import default_demand
from tubeulator.passengers.demand import Demand
from tubeulator.passengers.new_stations import on_proposal
from tubeulator.passengers.tables import MAX_LISTED, read_demand
from tubeulator.text.markup import markdown_text
from tubeulator.text.wording import counted
from tubeulator.ui import hosting, url
from tubeulator.ui.page import Page
from tubeulator.ui.widgets import csv_button

MAX_MEGABYTES = 50
MOST_DEMANDS, MOST_PAIRS = 100, 60_000_000  # kept, in all
HINT = (
    "Upload a table with the columns from, to and journeys, or a matrix with origins down the side. Give stations by "
    "name or id. “A / B” means either station."
)
GONE = "This link is to an uploaded demand that the server no longer has, perhaps because it was restarted."
INSTEAD = "These figures are for the default demand."

_kept: LRUCache[str, Demand] = LRUCache(
    MOST_PAIRS, lambda demand: max(demand.journeys.size, MOST_PAIRS // MOST_DEMANDS)
)
_lock = threading.Lock()


def demand_panel(page: Page) -> Demand:
    """For a horizontal container. Returns the demand in force."""
    if hosting.read_only():
        return _in_force(page)[0]
    key = f"demand-{st.session_state.get('demands-read', 0)}"
    own = _fits(_linked(), page.topology)

    def read() -> None:
        if (file := st.session_state[key]) is None:
            return
        st.session_state["demands-read"] = st.session_state.get("demands-read", 0) + 1  # which empties the uploader
        try:
            url.write({"demand": keep(_read(file.name, file.getvalue(), page.topology))})
        except TubeulatorError as error:
            st.session_state["demand-problem"] = str(error)
        st.session_state["demand-panel"] = False

    with url.panel("Your demand" if own else "Upload demand", "demand-panel", icon=":material/upload:") as is_open:
        if is_open:
            st.file_uploader("Demand", SUFFIXES, key=key, on_change=read, max_upload_size=MAX_MEGABYTES)
            st.caption(HINT)
        if is_open and "demand" in st.query_params:
            st.button("Go back to the default demand", on_click=url.write, args=({"demand": None},))
    return _in_force(page)[0]


def demand_in_force(page: Page) -> Demand:
    """With a warning, if that is not the whole of the one in the link."""
    demand, warning = _in_force(page)
    _warn(warning)
    return demand


def demand_notices(page: Page, demand: Demand) -> None:
    if problem := st.session_state.pop("demand-problem", ""):
        st.error(markdown_text(f"{problem} The demand has not been changed."))
    _warn(_in_force(page)[1])
    reading = demand.reading
    if reading.summary:
        st.caption(markdown_text(reading.summary))
    if reading.remarks:
        st.warning(markdown_text(" ".join(reading.remarks)), icon=":material/location_off:")
    if len(reading.left_out) > MAX_LISTED:
        csv_button([{"name": name, "journeys": held} for name, held in reading.left_out], "left-out")


def keep(demand: Demand) -> str:
    """Returns its name for a link. The longest unused make way."""
    with _lock:
        _kept[name := secrets.token_hex(10)] = demand
    return name


def _linked() -> Demand | None:
    with _lock:
        return _kept.get(st.query_params.get("demand", ""))


def _fits(demand: Demand | None, topology: Topology) -> bool:
    """It belongs to the parent, whichever proposal was open when it was read."""
    return demand is not None and demand.topology.root.fingerprint == topology.root.fingerprint


def _in_force(page: Page) -> tuple[Demand, str]:
    """And what to warn of."""
    if "demand" not in st.query_params:
        return default_demand(page.city.exact.automaton), ""
    if not (own := _linked()):
        warning = GONE + hosting.if_writable("Upload it again under Passengers.")
    elif not _fits(own, page.topology):
        warning = f"Your uploaded demand is for {own.topology.root.network.title}."
    else:
        carried, warning = _carried(own, page.topology)
        if carried.total:
            return carried, warning
    return default_demand(page.city.exact.automaton), f"{warning} {INSTEAD}"


@lru_cache(maxsize=4)  # loads are remembered by their demand
def _carried(demand: Demand, topology: Topology) -> tuple[Demand, str]:
    """Only the journeys of a new station that is no longer built are lost."""
    number = _numbers_in(topology, demand.topology)
    kept = [i for i, place in enumerate(demand.places) if number.keys() >= set(place)]
    places = tuple(tuple(sorted(number[station] for station in demand.places[i])) for i in kept)
    moved, warning = replace(demand, topology=topology, places=places), ""
    if gone := sorted({station for place in demand.places for station in place} - number.keys()):
        moved = replace(moved, journeys=demand.journeys[np.ix_(kept, kept)])
        lost, names = counted(round(demand.total - moved.total), "journey"), ", ".join(map(demand.topology.name, gone))
        warning = f"Your uploaded demand loses {lost}, to and from stations that are not on this network: {names}."
    return on_proposal(moved, topology), warning


def _numbers_in(topology: Topology, before: Topology) -> dict[int, int]:
    """For each station of `before` that it has. A new one is known by its name or, once renamed, by where it lies."""
    number = {station: station for station in range(topology.old_size)}
    for mark in (attrgetter("name"), attrgetter("lat", "lon")):
        taken = set(number.values())
        free = {mark(station): i for i, station in enumerate(topology.stations) if i not in taken}
        for i, station in enumerate(before.stations):
            if i not in number and mark(station) in free:
                number[i] = free.pop(mark(station))
    return number


def _warn(warning: str) -> None:
    if warning:
        st.warning(markdown_text(warning), icon=":material/link_off:")


def _read(file_name: str, content: bytes, topology: Topology) -> Demand:
    """Messages name the visitor's file, and offer nothing that only a command can do."""
    with scratch_folder() as folder:
        write_atomically(path := Path(folder) / f"demand{Path(file_name).suffix[:10]}", content)
        try:
            demand = read_demand(path, topology)
        except TubeulatorError as error:
            message = str(error).replace(str(path), file_name).replace(", or give its --encoding", "")
            raise TubeulatorError(re.sub(r", or name it, as in “.*”", "", message)) from error
    reading = replace(demand.reading, summary=demand.reading.summary.replace(str(path), file_name))
    return replace(demand, label=f"Demand from {file_name}", reading=reading)

"""A visitor's own demand. It stays in their session, one for each network, and is never saved."""

import tempfile
from dataclasses import replace
from pathlib import Path

import streamlit as st

from tubeulator.errors import TubeulatorError
from tubeulator.passengers.defaults import default_demand
from tubeulator.passengers.demand import Demand
from tubeulator.passengers.tables import MAX_LISTED, left_out_words, read_demand
from tubeulator.text.markup import markdown_text
from tubeulator.ui import hosting, url
from tubeulator.ui.page import Page
from tubeulator.ui.widgets import csv_button

MAX_MEGABYTES = 50
HINT = (
    "A CSV file with the columns from, to and journeys, or a matrix with origins down the side. Stations are names or "
    "ids, and “A / B” means either."
)


def demand_panel(page: Page) -> Demand:
    """For a horizontal container. Returns the demand in force."""
    own: dict[str, Demand] = st.session_state.setdefault("demands", {})
    network = page.topology.fingerprint
    key = f"demand-{st.session_state.get('demands-read', 0)}"

    def read() -> None:
        if (file := st.session_state[key]) is None or hosting.read_only():
            return
        st.session_state["demands-read"] = st.session_state.get("demands-read", 0) + 1  # which empties the uploader
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder) / "demand.csv").write_bytes(file.getvalue())
            try:
                own[network] = replace(read_demand(path, page.topology), label=f"Demand from {file.name}")
            except TubeulatorError as error:
                message = str(error).replace(str(path), file.name).replace(", or give its --encoding", "")
                st.session_state["demand-problem"] = message
        st.session_state["demand-panel"] = False

    def forget() -> None:
        own.pop(network, None)

    label = "Your demand" if network in own else "Upload demand"
    with url.panel(label, "demand-panel", icon=":material/upload:") as is_open:
        if is_open and hosting.read_only():
            st.caption(hosting.REFUSAL)
        elif is_open:
            st.file_uploader("Demand", ["csv", "tsv", "txt"], key=key, on_change=read, max_upload_size=MAX_MEGABYTES)
            st.caption(HINT)
            if network in own:
                st.button("Go back to the default demand", on_click=forget)
    return own.get(network) or default_demand(page.city.exact.automaton)


def demand_notices(demand: Demand) -> None:
    if problem := st.session_state.pop("demand-problem", ""):
        st.error(markdown_text(f"{problem} The demand is as it was."))
    if demand.left_out:
        st.warning(markdown_text(left_out_words(demand.left_out, limit=MAX_LISTED)), icon=":material/location_off:")
    if len(demand.left_out) > MAX_LISTED:
        csv_button([{"name": name, "journeys": held} for name, held in demand.left_out], "left-out")

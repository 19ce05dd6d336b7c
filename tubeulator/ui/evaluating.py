"""Offering to test the navigator on a network for which it has no results, and following a job's progress."""

from pathlib import Path

import streamlit as st

from tubeulator.models.labels import model_label
from tubeulator.store.evaluations import evaluation_folder
from tubeulator.text.markup import markdown_text
from tubeulator.ui import hosting, uploads
from tubeulator.ui.page import Page, explained


def offer_evaluations(page: Page) -> None:
    for name, entry in page.models.items():
        if not entry.manifest or entry.finished or not entry.usable:
            continue
        if entry.manifest.config.abilities.learns_from == "counts":  # its yardstick is not the fastest route
            continue
        folder = evaluation_folder(entry.folder, entry.manifest, page.topology)
        if uploads.is_training(folder):
            show_progress(folder)
            continue
        with st.container(horizontal=True, vertical_alignment="center"), explained():
            st.markdown(markdown_text(f"{model_label(name)} can route here, but has not been tested on this network."))
            hint = "Seconds for a small network, and a few minutes for hundreds of stations. You need not wait."
            if hosting.read_only():
                st.caption(hosting.REFUSAL)
            elif st.button("Test it now", key=f"evaluate-{name}", type="primary", help=hint):
                uploads.start_evaluation(page.network_file, entry.folder, folder)
                st.rerun()
        if words := uploads.last_words(folder):
            st.error(markdown_text(f"The test stopped. {words}"))


@st.fragment(run_every=1)
def show_progress(folder: Path) -> None:
    if not uploads.is_training(folder):
        st.rerun()
    status = uploads.training_status(folder)
    st.progress(float(status.share), markdown_text(status.activity))

"""Offering to test the navigator on a network for which it has no results, and following a job's progress."""

import streamlit as st

from tubeulator.jobs import Job
from tubeulator.models.checkpoints.catalogue import evaluation_folder
from tubeulator.models.labels import model_label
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
        if (job := Job.making(folder)).is_running:
            show_progress(job)
            continue
        with st.container(horizontal=True, vertical_alignment="center"), explained():
            st.markdown(markdown_text(f"{model_label(name)} can route here, but has not been tested on this network."))
            hint = (
                "The test takes seconds on a small network, and a few minutes on hundreds of stations. You need not "
                "wait."
            )
            if hosting.read_only():
                st.caption(hosting.REFUSAL)
            elif st.button("Test it now", key=f"evaluate-{name}", type="primary", help=hint):
                uploads.start_evaluation(page.network_file(), entry.folder, folder)
                st.rerun()
        if job.failure:
            st.error(markdown_text(f"The test stopped. {job.failure}"))


@st.fragment(run_every=1)
def show_progress(job: Job, name: str = "") -> None:
    if not job.is_running:
        st.rerun()
    status = job.status
    st.progress(float(status.share), markdown_text(f"{name}: {status.activity}" if name else status.activity))

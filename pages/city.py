"""Your city: import a GTFS feed, see it, and train on it."""

from pathlib import Path

import streamlit as st

from tubeulator.jobs import Job
from tubeulator.models.checkpoints.catalogue import checkpoints_for, runs_folder
from tubeulator.models.labels import model_label
from tubeulator.models.registry import trainable_decoders
from tubeulator.network.files import network_text, save_network
from tubeulator.paths import user_folder
from tubeulator.text.markup import markdown_text
from tubeulator.text.wording import counted
from tubeulator.ui import hosting, uploads, url
from tubeulator.ui.browser import visitors
from tubeulator.ui.evaluating import show_progress
from tubeulator.ui.map_key import map_key
from tubeulator.ui.maps import show_map
from tubeulator.ui.menu import PAGES
from tubeulator.ui.page import Page, explained, open_page
from tubeulator.ui.upload_form import in_page_terms, upload_form
from tubeulator.ui.widgets import download

INTRODUCTION = (
    "Most transit agencies publish their timetables as a GTFS feed. Upload one, and the navigator routes on it at "
    "once. It stays in this browser's list of networks, and in nobody else's."
)
HEIGHT = 540


@st.dialog("Remove this upload?")
def confirm_removal(page: Page) -> None:
    words = (
        f"{page.base.topology.network.title} will be deleted, with the models and results that no other network uses. "
        "So will the models that were taught its proposals."
    )
    if page.draft:
        words += " The proposal that is open will close. To keep it, first download it from Build."
    st.markdown(markdown_text(words))
    if st.button("Remove it", type="primary"):
        uploads.remove(visitors(), page.network)
        st.session_state["linked-uploads"].discard(page.network)
        url.write({}, list(st.query_params))
        st.rerun()


def city_file(page: Page) -> Path:
    """A proposal in the picker may hold the only copy of its parent."""
    if not page.base.topology.parent:
        return page.base_file
    save_network(page.base.root.network, path := user_folder() / "jobs" / f"{page.base.root.fingerprint}.network")
    return path


def training(page: Page) -> None:
    """On the city as it is, since Build teaches a proposal only to a model that knows the rest."""
    city = page.base.root
    folders = {decoder: runs_folder(city) / f"{decoder}-quick" for decoder in trainable_decoders()}
    jobs = {decoder: Job.making(folder) for decoder, folder in folders.items()}
    finished = {entry.folder: entry for entry in checkpoints_for(city).values() if entry.finished}
    unfinished = [decoder for decoder, job in jobs.items() if job.request and folders[decoder] not in finished]
    st.session_state.setdefault("quick-model", [*unfinished, *folders][0])
    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = st.selectbox("Quick model", list(folders), format_func=model_label, key="quick-model")
        busy = folders[chosen] in finished or jobs[chosen].is_running
        if st.button("Train", disabled=busy, help="A minute or two, on one processor core."):
            uploads.start_training(city_file(page), chosen, folders[chosen])
            st.rerun()
    if page.topology.parent:
        learns = f"The model learns {city.network.title} as it is today."
        st.caption(markdown_text(f"{learns} You can then teach it the proposal on Build."))

    for decoder, job in jobs.items():
        if job.is_running:
            show_progress(job, folders[decoder].name)
        elif (entry := finished.get(folders[decoder])) and entry.manifest and (scores := entry.manifest.evaluation):
            tested = counted(scores.pairs, "test journey")
            st.success(markdown_text(f"{entry.name} is ready: {scores.greedy:.1%} greedy on {tested}."))
        elif job.failure:
            advice = f"Choose {model_label(decoder)} and press Train to go on from the last whole epoch."
            st.error(markdown_text(f"Training of {folders[decoder].name} stopped. {job.failure} {advice}"))


with open_page("Your city", "This server's networks." if hosting.read_only() else INTRODUCTION) as page:
    topology, network = page.topology, page.topology.network
    controls, map_column = st.columns([2, 3], gap="medium")
    with map_column:
        canvas = page.canvas(range(topology.size), 0.6, HEIGHT)
        canvas.add_network(opacity=1)
        canvas.add_stations()
        show_map(canvas, "network-map", title=network.title)
        map_key(page)
    with controls:
        upload_form()
        title = f"{page.base.root.network.title}, with “{network.title}”" if topology.parent else network.title
        st.subheader(markdown_text(title), anchor=False)
        sizes = (
            counted(topology.size, "station"),
            counted(len(network.lines), "line"),
            counted(len(network.services), "service"),
        )
        st.text(", ".join(sizes))
        if report := [*uploads.import_report(page.network), *network.notes]:
            with st.expander("What was kept, merged and dropped"):
                st.text(in_page_terms("\n\n".join(report)))
        if not hosting.read_only():
            with explained():
                training(page)
        with st.container(horizontal=True, vertical_alignment="center"):
            st.page_link(
                PAGES["Explore"],
                label="Route on this network",
                icon=":material/arrow_forward:",
                query_params=url.shared_parameters(),
            )
            download("Network file", lambda: network_text(network), "network.json")
            removable = page.network in uploads.owned_by(visitors()) and not hosting.read_only()
            if removable and st.button("Remove", type="tertiary", icon=":material/delete:"):
                confirm_removal(page)

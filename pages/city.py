"""Your city: import a GTFS feed, see it, and train on it."""

from dataclasses import replace

import streamlit as st

from tubeulator.models.checkpoints.catalogue import checkpoints_for, runs_folder
from tubeulator.models.registry import trainable_decoders
from tubeulator.network.files import network_text, save_network
from tubeulator.paths import user_folder
from tubeulator.text.markup import markdown_text
from tubeulator.text.wording import counted
from tubeulator.ui import cache, hosting, uploads, url
from tubeulator.ui.browser import visitors
from tubeulator.ui.map_key import map_key
from tubeulator.ui.maps import show_map
from tubeulator.ui.menu import PAGES
from tubeulator.ui.page import Page, explained, open_page
from tubeulator.ui.recipes import Recipe, linked_model
from tubeulator.ui.training_form import brief_form, model_field
from tubeulator.ui.training_runs import Run, show_run
from tubeulator.ui.upload_form import in_page_terms, upload_form
from tubeulator.ui.widgets import download

INTRODUCTION = (
    "Most transit agencies publish their timetables as a GTFS feed. Upload one, and the navigator, a model that works "
    "on any city, routes on it at once. Only this browser lists the network that you upload."
)
HEIGHT = 540


@st.dialog("Remove this upload?")
def confirm_removal(page: Page) -> None:
    words = (
        f"{page.base.topology.network.title} will be deleted, with the models and results that no other network uses. "
        "So will the models that were fine-tuned on its proposals."
    )
    if page.draft:
        words += " The proposal that is open will close. To keep it, first download it from Build."
    st.markdown(markdown_text(words))
    if st.button("Remove it", type="primary"):
        uploads.remove(visitors(), page.network)
        st.session_state["linked-uploads"].discard(page.network)
        url.write({}, list(st.query_params))
        st.rerun()


def without_proposal(page: Page) -> Page:
    """A proposal in the picker may hold the only copy of its parent."""
    file, root = page.base_file, page.base.root
    if page.base.topology.parent:
        file = user_folder() / "jobs" / f"{root.fingerprint}.network"
        if not file.exists():
            save_network(root.network, file)
    city = cache.city(file)
    return replace(page, base_file=file, base=city, draft=None, city=city, models=checkpoints_for(root))


def training(page: Page) -> None:
    """On the city as it is, since Build teaches a proposal only to a model that knows the rest."""
    city, model = without_proposal(page) if page.topology.parent else page, linked_model()
    runs = {decoder: Run(city, runs_folder(city.topology) / f"{decoder}-quick") for decoder in trainable_decoders()}
    st.caption(markdown_text(f"Train a quick model on the routes of {city.topology.network.title}."))
    brief_form(city, Recipe(model), runs[model], lambda: model_field(model, hide_label=True))
    if page.topology.parent:
        learns = f"The model learns {city.topology.network.title} as it is today."
        st.caption(markdown_text(f"{learns} You can then fine-tune it on the proposal, on the Build page."))
    for run in runs.values():
        show_run(run)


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

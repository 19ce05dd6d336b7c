"""Your city: import a GTFS feed, see it, and train on it."""

import streamlit as st

from tubeulator.markup import markdown_text
from tubeulator.models.config import DECODERS
from tubeulator.network.gtfs import DEFAULT_WALK_METRES
from tubeulator.store.catalogue import runs_folder
from tubeulator.ui import uploads, url
from tubeulator.ui.beam_panel import map_key
from tubeulator.ui.page import PAGES, Page, download, explained, open_page
from tubeulator.wording import counted, model_label

INTRODUCTION = (
    "Most transit agencies publish their timetables as a GTFS feed. Upload one to see its map and route on it exactly, "
    "then train a model for every other page. An upload is in your link only: nobody else's list of networks changes."
)
HEIGHT = 540


def upload_form() -> None:
    with st.form("import"):
        feed = st.file_uploader("GTFS feed", type="zip")
        with st.expander("Options"):
            types = st.text_input("Route types", placeholder="Urban rail. Or: bus, tram, ferry, all, 0,1,400-499")
            day = st.text_input("Service day", placeholder="An ordinary weekday. Or: YYYY-MM-DD")
            encoding = st.text_input("Text encoding", placeholder="Detected. Or, for example: cp1250")
            metres = st.number_input("Join stations by a walk within (metres)", 0, 2000, int(DEFAULT_WALK_METRES), 50)
        submitted = st.form_submit_button("Import", type="primary")
    if submitted and feed is None:
        st.info("Choose a feed's zip file first.")
    elif submitted and feed:
        typed = {"route_types": types, "day": day, "encoding": encoding}
        with explained(), st.spinner("Reading the feed…"):
            options = {name: text.strip() for name, text in typed.items() if text.strip()} | {"walk_metres": metres}
            url.write({"network": uploads.import_feed(feed.name, feed.getvalue(), options)}, list(st.query_params))
            st.rerun()


def training(page: Page) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        decoder = st.selectbox("Quick model", DECODERS, format_func=model_label)
        folder = runs_folder(page.topology) / f"{decoder}-quick"
        done = any(entry.folder == folder and entry.finished for entry in page.models.values())
        if st.button(
            "Train", disabled=done or uploads.is_training(folder), help="A minute or two, on one processor core."
        ):
            uploads.start_training(page.network_file, decoder, folder)
            st.rerun()

    @st.fragment(run_every=1)
    def progress() -> None:
        if not uploads.is_training(folder):
            st.rerun()
        status = uploads.training_status(folder)
        st.progress(float(status.share), markdown_text(status.activity))

    if uploads.is_training(folder):
        progress()
    elif done:
        name, entry = next(item for item in page.models.items() if item[1].folder == folder)
        assert entry.manifest and entry.manifest.evaluation
        scores = entry.manifest.evaluation
        st.success(
            markdown_text(f"{name} is ready: {scores.greedy:.1%} greedy on {counted(scores.pairs, 'test journey')}.")
        )
    elif words := uploads.last_words(folder):
        st.error(markdown_text(f"Training stopped. {words}"))


with open_page("Your city", INTRODUCTION) as page:
    topology, network = page.topology, page.topology.network
    controls, map_column = st.columns([2, 3], gap="medium")
    with map_column:
        canvas = page.canvas(range(topology.size), 0.6, HEIGHT)
        canvas.add_network(opacity=0.95)
        canvas.add_stations()
        st.pydeck_chart(canvas.deck(), height=HEIGHT, key="network-map")
        map_key(page)
    with controls:
        upload_form()
        st.subheader(markdown_text(network.title), anchor=False)
        sizes = (
            counted(topology.size, "station"),
            counted(len(network.lines), "line"),
            counted(len(network.services), "service"),
        )
        st.text(", ".join(sizes))
        if report := [*uploads.import_report(page.network), *network.notes]:
            with st.expander("What was kept, merged and dropped"):
                st.text("\n\n".join(report))
        with explained():
            training(page)
        with st.container(horizontal=True, vertical_alignment="center"):
            st.page_link(
                PAGES["Explore"],
                label="Route on this network",
                icon=":material/arrow_forward:",
                query_params=url.shared_parameters(),
            )
            download("Network file", page.network_file.read_bytes, "network.json")

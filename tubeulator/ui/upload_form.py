"""Choosing a feed and its options, with messages in the page's own terms."""

import re
from typing import Any

import streamlit as st

from tubeulator.errors import RouteTypeError, TubeulatorError
from tubeulator.network.gtfs import DEFAULT_WALK_METRES
from tubeulator.network.gtfs.options import describe_route_types
from tubeulator.text.markup import markdown_text
from tubeulator.ui import history, hosting, uploads
from tubeulator.ui.browser import visitors

FIELDS = {
    "route_types": ("Route types", "Urban rail. Or: bus, tram, ferry, all, 0,1,400-499"),
    "day": ("Service day", "An ordinary weekday. Or: YYYY-MM-DD"),
    "hours": ("Hours", "07:00-21:00. Or: 23:00-05:00, all"),
    "encoding": ("Text encoding", "Detected. Or, for example: cp1250"),
}
WALK_FIELD = "Longest walk (metres)"
_ADVICE = {
    "Give the whole feed, as a zip or a folder.": "Upload the whole feed, as the zip that its publisher offers.",
    "Unzip the feed first.": "Unzip it, zip its files again with no password, and upload that.",
    "import one of those.": "unzip it, and upload one of those.",
    "Import one at a time.": "Zip one of those folders by itself, and upload that.",
}


def in_page_terms(message: str) -> str:
    """The importer names command-line flags, and takes folders, which this page cannot."""
    for theirs, ours in _ADVICE.items():
        message = message.replace(theirs, ours)
    labels = {name.replace("_", "-"): label for name, (label, _) in FIELDS.items()} | {"walk-metres": WALK_FIELD}
    return re.sub(rf"--({'|'.join(labels)})\b", lambda flag: f"“{labels[flag[1]]}” (under Options)", message)


def upload_form() -> None:
    """The options belong to one file: their keys hold its id, so that another file starts afresh."""
    if hosting.read_only():
        st.info(hosting.REFUSAL, icon=":material/lock:")
        return
    feed = st.file_uploader("GTFS feed", type="zip", key=f"feed-{st.session_state.get('imports', 0)}")
    if feed is None:
        return
    with st.expander("Options"):
        typed = {
            name: st.text_input(label, placeholder=hint, key=f"{name}-{feed.file_id}").strip()
            for name, (label, hint) in FIELDS.items()
        }
        # With limits, the field would show a number beyond them while Import took the one before.
        metres = st.number_input(WALK_FIELD, value=int(DEFAULT_WALK_METRES), step=50, key=f"walk-{feed.file_id}")
    options: dict[str, Any] = {name: text for name, text in typed.items() if text} | {"walk_metres": metres}

    if offered := st.session_state.get(offer := f"types-{feed.file_id}"):
        wanted = f"of the types “{typed['route_types']}”" if typed["route_types"] else "of urban rail"
        st.info(markdown_text(f"This feed has no routes {wanted}. Choose from those that it has, then press Import."))
        chosen = st.pills(
            "Route types in this feed",
            offered,
            selection_mode="multi",
            default=offered[:1],
            format_func=lambda number: describe_route_types([number]),
            key=f"chosen-{feed.file_id}",
            wrap=True,
        )
        options |= {"route_types": ",".join(map(str, chosen))} if chosen else {}
    if not st.button("Import", type="primary"):
        return
    try:
        with st.spinner("Reading the feed…"):
            name = uploads.import_feed(feed.name, feed.getvalue(), options)
        uploads.claim(visitors()[0], name)
    except RouteTypeError as error:
        st.session_state[offer] = error.available
    except TubeulatorError as error:
        st.error(
            markdown_text(f"{in_page_terms(str(error))} To try again, change the file or Options, and press Import.")
        )
        return
    else:
        st.session_state["imports"] = st.session_state.get("imports", 0) + 1
        loss = "Your proposal is not applied here, because it was drawn on another network." * (
            "proposal" in st.query_params
        )
        history.write({"network": name}, tuple(st.query_params), loss)
    st.rerun()

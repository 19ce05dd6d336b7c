"""The menu, and the picker of networks beside it."""

import contextlib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.errors import StreamlitAPIException

from tubeulator.errors import TubeulatorError
from tubeulator.models.checkpoints.catalogue import EXACT, checkpoints_for, named_entry
from tubeulator.models.labels import model_label
from tubeulator.network.drafts import Draft
from tubeulator.text.markup import markdown_text
from tubeulator.ui import cache, history, links, uploads, url

RESULTS = {
    "Training": "pages/training.py",
    "Journey length": "pages/length.py",
    "Stress test": "pages/stress.py",
    "Failures": "pages/failures.py",
    "Experiments": "pages/experiments.py",
}
MENU = {
    "Explore": "app.py",
    "Step by step": "pages/steps.py",
    "Passengers": "pages/passengers.py",
    "Build": "pages/build.py",
    "Results": RESULTS["Training"],
    "Your city": "pages/city.py",
}
PAGES = {label: script for label, script in MENU.items() if label != "Results"} | RESULTS
_SHOWN, _NOTICE = "models-shown", "switch-notice"


def draw_menu(title: str, network: str, files: dict[str, Path]) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="menu"):
        st.html('<span class="brand"><i></i>Tubeulator</span>', width="content")
        _links(MENU, "Results" if title in RESULTS else title, "current")
        st.space("stretch")
        _network_picker(network, files)
    if title in RESULTS:
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="submenu"):
            _links(RESULTS, title, "current-result")


def note_shown(models: Iterable[str]) -> None:
    """So that a switch of network can say which of them it lost, even if the link does not name them."""
    st.session_state.setdefault(_SHOWN, []).extend(models)


def say_what_a_switch_lost() -> None:
    st.session_state[_SHOWN] = []
    if notice := st.session_state.pop(_NOTICE, ""):
        st.info(markdown_text(notice), icon=":material/swap_horiz:")


def _links(pages: dict[str, str], current: str, key: str) -> None:
    shared_parameters = url.shared_parameters()
    for label, script in pages.items():
        # A page that is run as the main script has no siblings to link to.
        with (
            st.container(width="content", key=key) if label == current else contextlib.nullcontext(),
            contextlib.suppress(StreamlitAPIException),
        ):
            st.page_link(script, label=label, query_params=shared_parameters)


def _network_picker(network: str, files: dict[str, Path]) -> None:
    titles = {name: cache.network_title(path) for name, path in files.items()}

    def label(name: str) -> str:
        shared = list(titles.values()).count(titles[name]) > 1
        return f"{titles[name]} ({uploads.copy_words(name)})" if shared else titles[name]

    st.selectbox(
        "Network",
        list(files),
        format_func=label,
        label_visibility="collapsed",
        width=215 if label(network) == titles[network] else 340,
        **url.bound("network", network, on_change=lambda: _switch_network(files[network], files), among=files),
    )


def _switch_network(old_file: Path, files: dict[str, Path]) -> None:
    """Stations, disruptions, models and a proposal stay chosen if they exist there too."""
    name = st.session_state["network"]
    changes: dict[str, Any] = dict.fromkeys(
        ("proposal", "drawing", "from", "to", "via", *url.DISRUPTIONS, *url.BASELINE, *url.SIDES, "models")
    ) | dict.fromkeys(url.OF_A_NETWORK)
    with contextlib.suppress(TubeulatorError):  # the page explains a network that does not open
        new = cache.city(files[name])
        models = checkpoints_for(new.topology)

        def exists(model: str) -> bool:
            return model == EXACT or named_entry(models, model) is not None

        for key, names in url.parameters(*url.SIDES, "models").items():
            changes[key] = list(filter(exists, names))
        changes |= {f"{side}_without": None for side in url.SIDES if not changes[side]}
        if lost := dict.fromkeys(model_label(each) for each in st.session_state.get(_SHOWN, ()) if not exists(each)):
            title = new.topology.network.title
            st.session_state[_NOTICE] = f"{title} has no {' or '.join(lost)}, so another model is shown."
        changes |= links.carried_over(url.shared_parameters(), cache.city(old_file).exact.reader, new.exact.reader)
        changes |= _carried_proposal(new)
    left_out = "proposal" in st.query_params and not changes["proposal"]
    loss = "Your proposal does not fit this network, so it is not applied here." if left_out else ""
    history.write(changes | {"network": name}, url.SELECTION, loss)


def _carried_proposal(new: cache.LoadedNetwork) -> dict[str, Any]:
    """A network that is a proposal itself keeps its own edits."""
    if not (link := st.query_params.get("proposal")) or new.topology.parent:
        return {}
    draft = replace(Draft.from_link(link), parent_fingerprint=new.topology.fingerprint)
    if not draft.names_only_what_is_in(new.topology.network):
        return {}
    cache.proposed(new, draft)
    return {"proposal": draft.link(), "drawing": st.query_params.get("drawing")}

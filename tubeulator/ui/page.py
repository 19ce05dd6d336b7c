"""What every page starts with: the menu, the network, and the models on offer."""

import contextlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import streamlit as st
from streamlit.errors import StreamlitAPIException

from tubeulator.drawing.layout.plan import DIAGRAM, GEOGRAPHY, LAYOUTS, Layout
from tubeulator.drawing.layout.store import ShownLayout, layout_to_show
from tubeulator.drawing.maps.canvas import Canvas
from tubeulator.drawing.palette import Screen
from tubeulator.errors import TubeulatorError
from tubeulator.library.router import Router
from tubeulator.models.checkpoints.catalogue import (
    EXACT,
    Entry,
    checkpoints_for,
    named_entry,
    snapshots_of,
    train_command,
)
from tubeulator.models.checkpoints.networks import is_untaught, timetable_notice
from tubeulator.models.config import NAVIGATOR
from tubeulator.models.labels import listed, model_label, model_listing
from tubeulator.network import schemes
from tubeulator.network.drafts import Draft
from tubeulator.network.files import BUNDLED, is_bundled, save_network
from tubeulator.network.topology import Topology
from tubeulator.paths import user_folder
from tubeulator.text.markup import markdown_text
from tubeulator.ui import cache, history, hosting, uploads, url
from tubeulator.ui.browser import reported_screen, run_page_scripts, visitors
from tubeulator.ui.menu import PAGES, draw_menu, note_shown, say_what_a_switch_lost
from tubeulator.ui.model_lists import model_list

_OF_ONE_MODEL = ("route", "retry", "mask", "rounds", "without")  # a side's parameters that another model would misread
_HERE = Path(__file__).parent


@dataclass(frozen=True)
class Page:
    network: str  # its name in the URL
    base_file: Path
    base: cache.LoadedNetwork  # the one in the picker
    draft: Draft | None  # the link's proposal
    city: cache.LoadedNetwork  # with that built on it
    models: dict[str, Entry]
    screen: Screen
    layout_kind: str = DIAGRAM  # the one that was asked for

    @property
    def topology(self) -> Topology:
        return self.city.topology

    def network_file(self) -> Path:
        """For a background job. A proposal in a link is written down only now."""
        if self.city is self.base:
            return self.base_file
        hosting.require_writing()
        save_network(self.topology.network, path := user_folder() / "jobs" / f"{self.topology.fingerprint}.proposal")
        return path

    @property
    def finished(self) -> list[str]:
        return [name for name, entry in self.models.items() if entry.finished]

    @property
    def usable(self) -> list[str]:
        """Those that can route, though the navigator may have no results here."""
        return [name for name, entry in self.models.items() if entry.usable]

    @cached_property
    def shown_layout(self) -> ShownLayout:
        """Asked for once a run, so that all of a page's maps have one layout."""
        return self.layout_now()

    @property
    def layout(self) -> Layout:
        return self.shown_layout.layout

    def layout_now(self) -> ShownLayout:
        return layout_to_show(self.topology, self.layout_kind, keep=not hosting.read_only())

    @contextlib.contextmanager
    def laying_out(self) -> Iterator[None]:
        """A proposal's diagram is drawn on another core meanwhile. Any error comes again when `layout` is read."""
        with ThreadPoolExecutor(1) as other:
            other.submit(layout_to_show, self.topology, self.layout_kind, keep=not hosting.read_only())
            yield

    def router(self, name: str) -> Router:
        return cache.router(self.city, name, self.models)

    def entry(self, name: str) -> Entry | None:
        return named_entry(self.models, name)

    def with_snapshots(self, names: list[str]) -> list[str]:
        return [*names, *(snapshot for name in names for snapshot in snapshots_of(self.models[name]))]

    def canvas(self, framed: Iterable[int], share: float, height: int) -> Canvas:
        """`share` is of the page's width."""
        size = self.screen.column_width(share), height
        return Canvas(self.topology, self.screen, size, framed, layout=self.layout)

    def model_on(self, side: str) -> str:
        """The model named in the URL, which may not exist: whoever loads it explains that."""
        own = [
            n for n, e in self.models.items() if e.finished and e.manifest and not e.manifest.config.fits_any_network
        ]
        defaults = ["gru", "hybrid"] if is_bundled(self.base.root.network) else [*(own[-2:] or [NAVIGATOR]), EXACT]
        name = st.query_params.get(side, defaults[side == "right"])
        return entry.name if (entry := self.entry(name)) else name

    def model_words(self, name: str) -> str:
        """For a picker."""
        if self.is_untaught(name):
            return f"{model_listing(name, brief=True)}, not fine-tuned"
        return model_listing(name, brief=self.screen.narrow)

    def is_untaught(self, name: str) -> bool:
        entry = self.entry(name)
        return bool(entry and entry.manifest and is_untaught(entry.folder, entry.manifest, self.topology))

    def model_picker(
        self, side: str, label: str, exact: bool = True, hide_label: bool = False, brief: bool = False
    ) -> str:
        """With `brief`, the chosen model goes by its label alone."""
        name = self.model_on(side)
        note_shown([name])
        damaged = [name for name, entry in self.models.items() if entry.problem]
        options = [*self.usable, *damaged, *([EXACT] if exact else []), name]
        model_list(
            label,
            options,
            lambda option: model_label(option) if brief and option == name else self.model_words(option),
            label_visibility="collapsed" if hide_label else "visible",
            **url.bound(side, name, [*(f"{side}_{own}" for own in _OF_ONE_MODEL), "step", "force"], among=options),
        )
        return name

    def models_picker(self, names: list[str], default: list[str]) -> list[str]:
        for entry in self.models.values():
            if entry.problem:
                st.warning(
                    markdown_text(
                        entry.problem
                        + hosting.if_writable(f"To replace it, run: {train_command(entry.name, self.topology)}")
                    )
                )
        self.require_models(names)
        entries = ((name, self.entry(name)) for name in st.query_params.get_all("models"))
        asked = list(dict.fromkeys(entry.name if entry else name for name, entry in entries))
        if unknown := [name for name in asked if name not in names]:
            url.reject("models", f"There is no model called {unknown[0][:60]!r}.")
        chosen = (
            [name for name in asked if name in names] or [n for n in dict.fromkeys(default) if n in names] or names[:2]
        )
        note_shown(chosen)
        st.multiselect(
            "Models",
            listed(names),
            format_func=lambda name: model_label(name) if name in chosen else model_listing(name, brief=True),
            wrap=True,
            **url.bound("models", chosen, among=names),
        )
        return chosen

    def show_timetable_notice(self, entry: Entry) -> None:
        """For pages of stored figures: only where those were measured on other times than these."""
        manifest = entry.manifest
        measured_on = manifest and (
            (manifest.evaluation and manifest.evaluation.fingerprint) or manifest.network.fingerprint
        )
        if manifest and manifest.evaluation and measured_on != self.topology.fingerprint:
            st.caption(markdown_text(timetable_notice(entry.name, entry.folder, manifest, self.topology)))

    def require_models(self, names: list[str]) -> None:
        if not names:
            advice = hosting.if_writable(f"Train one under Your city, or run: {train_command('gru', self.topology)}")
            st.info(markdown_text(f"No model has results on this network yet.{advice}"))
            self.show_credit()
            st.stop()

    def show_credit(self) -> None:
        st.caption(markdown_text(f"{self.topology.network.credit} Method: Louis Maddox's “Model Trains” posts."))


@contextlib.contextmanager
def open_page(title: str, introduction: str) -> Iterator[Page]:
    st.set_page_config(f"{title} · Tubeulator", (_HERE / "icon.svg").read_text("utf-8"), layout="wide")
    st.html(_HERE / "style.css")
    run_page_scripts()
    hosting.configure_server()
    menu = None if hosting.embedded() else st.container(key="top")
    opening = st.container(horizontal=True, vertical_alignment="center", gap="small", key="opening-notices")
    if menu is not None:
        opening.caption(introduction)
    with st.container(key="notices"):
        files = cache.network_files()
        linked = st.session_state.setdefault("linked-uploads", set())
        linked.update(filter(uploads.is_upload, st.query_params.get_all("network")))
        names = dict.fromkeys([*uploads.owned_by(visitors()), *sorted(linked)])
        files |= {name: path for name in names if (path := uploads.upload_path(name)).is_file()}
        if uploads.is_upload(asked := st.query_params.get("network", "")) and asked not in files:
            st.info("That upload was removed, with its models. This is the London Underground instead.")
            url.write({}, ["network", "proposal", "from", "to", "via", *url.SIDES, *url.DISRUPTIONS])
        if asked in schemes.NAMES and asked not in files:
            scheme = schemes.scheme(asked)
            url.write(
                {"network": scheme.parent, "proposal": st.query_params.get("proposal") or Draft.of(scheme).link()}
            )
        network = url.choice("network", list(files), BUNDLED[0])
        say_what_a_switch_lost()
        layout = _layout_kind(url.flag("tiles"))
    if menu is not None:
        with menu:
            draw_menu(title, network, files)
    try:
        city = cache.city(files[network])
    except TubeulatorError as error:
        st.error(markdown_text(f"{error} Choose another network, top right."))
        st.stop()
    draft, built = None, city
    with st.container(key="proposal-notices"):
        try:
            draft, built = linked_proposal(city)
        except TubeulatorError as error:
            url.reject("proposal", str(error))
        if title != "Build":  # there it would move the map
            history.show_loss()
    if draft and built is not city and title != "Build":
        with opening:
            _proposal_bar(draft)
    with explained():
        models = checkpoints_for(built.topology)
        yield (page := Page(network, files[network], city, draft, built, models, reported_screen(), layout))
        page.show_credit()


def linked_proposal(base: cache.LoadedNetwork) -> tuple[Draft | None, cache.LoadedNetwork]:
    """The link's proposal, and the network with that built on it."""
    if not (link := st.query_params.get("proposal")):
        return None, base
    return (draft := Draft.from_link(link)), cache.proposed(base, draft)


@contextlib.contextmanager
def explained(model: Entry | str | None = None, topology: Topology | None = None) -> Iterator[None]:
    """Show bad input as a message where it happened, and let the rest of the page go on."""
    try:
        yield
    except TubeulatorError as error:
        name = model.name if isinstance(model, Entry) else model
        remedy = (
            hosting.if_writable(f"To make a model, run: {train_command(name, topology)}") if name and topology else ""
        )
        st.error(markdown_text(f"{error}{remedy}"))


def _proposal_bar(draft: Draft) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="small", width="content", key="proposal-bar"):
        label = markdown_text(f"With a proposal: {draft.title}")
        with contextlib.suppress(StreamlitAPIException):  # a page that is run as the main script has no siblings
            st.page_link(PAGES["Build"], label=label, icon=":material/edit_road:", query_params=url.shared_parameters())
        cleared = ("proposal", *url.SIDES, *url.SELECTION)
        st.button("Leave it out", type="tertiary", icon=":material/close:", on_click=history.write, args=({}, cleared))


def _layout_kind(tiles: bool) -> str:
    """Street tiles are in true geography."""
    chosen = url.choice("layout", LAYOUTS, DIAGRAM)
    return GEOGRAPHY if tiles else chosen

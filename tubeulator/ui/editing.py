"""The proposal on the Build page, and what each click does to it. The link holds it all."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import streamlit as st

from tubeulator.drawing.layout.geography import to_world
from tubeulator.drawing.layout.warping import Warp
from tubeulator.errors import NetworkError, TubeulatorError
from tubeulator.network.drafts import Draft, Drawn, free_name
from tubeulator.network.proposed import Extension, NewStation, Proposed, checked
from tubeulator.ui import cache, url
from tubeulator.ui.maps import Click
from tubeulator.ui.page import Page

HISTORY, PROBLEM, FRAMED = "build-history", "build-problem", "build-framed"
MOST_UNDONE = 100
_OF_A_JOURNEY = ("from", "to", "via", *url.DISRUPTIONS, *url.BASELINE, *url.SIDES, *url.SELECTION)


@dataclass(frozen=True)
class Editor:
    page: Page
    draft: Draft
    number: int  # which of the lines and extensions gets the next stop

    @classmethod
    def of(cls, page: Page) -> "Editor":
        network = page.base.topology.network
        own = Draft(network.title, network.edits) if isinstance(network, Proposed) else Draft()
        draft = page.draft or own
        last = max(0, len(draft.drawn) - 1)
        return cls(page, draft, url.number("drawing", int, 1, last + 1, last + 1) - 1)

    @property
    def current(self) -> Drawn | None:
        return self.draft.drawn[self.number] if self.draft.drawn else None

    def apply(self, change: Callable[[Draft], Draft], **link: Any) -> None:
        """A change that cannot be built is refused, with its reason, and the proposal stays as it was."""
        try:
            draft = replace(change(self.draft), parent_fingerprint=self.page.base.root.fingerprint)
            city = cache.proposed(self.page.base, draft)
        except TubeulatorError as error:
            st.session_state[PROBLEM] = str(error)
            return
        is_smaller = city.topology.size < self.page.topology.size
        self.go({"proposal": draft.link()} | link, _OF_A_JOURNEY if is_smaller else url.SIDES)

    def go(self, link: dict[str, Any], cleared: tuple[str, ...] = _OF_A_JOURNEY) -> None:
        before = {key: st.query_params.get(key) for key in ("network", "proposal", "drawing")}
        st.session_state[HISTORY] = [*st.session_state.get(HISTORY, ()), before][-MOST_UNDONE:]
        url.write(link, cleared)

    def open(self, draft: Draft | None, network: str | None = None) -> None:
        st.session_state.pop(FRAMED, None)
        self.go({"proposal": draft and draft.link(), "drawing": None} | ({"network": network} if network else {}))

    @property
    def can_undo(self) -> bool:
        return bool(st.session_state.get(HISTORY) or (self.current and self.current.stops))

    def undo(self) -> None:
        """After a reload there is no history, so it takes back the last stop."""
        if st.session_state.get(HISTORY):
            url.write(st.session_state[HISTORY].pop(), _OF_A_JOURNEY)
        elif self.current and self.current.stops:
            self.remove_stop(len(self.current.stops) - 1)
            st.session_state[HISTORY] = []

    def add_stop(self, name: str, new: NewStation | None = None) -> None:
        def change(draft: Draft) -> Draft:
            draft = draft if draft.drawn else draft.with_line()
            draft = draft.adding(new) if new else draft
            line = draft.drawn[self.number]
            if len(line.stops) > 1 and line.stops[0] == line.stops[-1]:
                raise NetworkError("This ring is closed. Remove its last stop to go on, or start another line.")
            if isinstance(line, Extension) and not line.stops:
                topology = self.page.topology
                if (
                    new
                    or topology.line_names.index(line.line) not in topology.lines_at[self.page.city.exact.find(name)]
                ):
                    raise NetworkError(f"An extension begins on its line, and the {line.line} does not serve {name}.")
            return draft.changing(line, stops=(*line.stops, name), minutes=None)

        self.apply(change)

    def choose_stop(self, name: str) -> None:
        """Unlike one that was clicked, it may be out of view, so the map widens to hold it."""
        view, stations = st.session_state.get(FRAMED, (None, []))
        st.session_state[FRAMED] = view, [*stations, self.page.city.exact.find(name)]
        self.add_stop(name)

    def add_station(self, lat: float, lon: float, name: str = "", journeys: float = 0) -> None:
        name = name.strip() or free_name("New station", [station.name for station in self.page.topology.stations])
        try:
            self.add_stop(name, checked(NewStation, name=name, lat=lat, lon=lon, journeys=journeys))
        except TubeulatorError as error:
            st.session_state[PROBLEM] = str(error)

    def remove_stop(self, position: int) -> None:
        line = self.draft.drawn[self.number]
        stops = [stop for i, stop in enumerate(line.stops) if i != position]
        stops = stops[:-1] if 1 < len(stops) < 4 and stops[0] == stops[-1] else stops  # too few for a ring
        self.apply(lambda draft: draft.changing(line, stops=tuple(stops), minutes=None))

    def click(self, click: Click) -> None:
        if "station" in click:
            self.add_stop(self.page.topology.name(click["station"]))
        elif "at" in click:
            layout = self.page.layout
            east, south = (to_world(np.array([click["at"]]))[0] - layout.origin) / layout.em
            self.add_station(*Warp(layout).located(complex(east, -south)))

"""The proposal on the Build page, and what each click does to it. The link holds it all."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import streamlit as st

from tubeulator.drawing.layout.geography import to_world
from tubeulator.drawing.layout.warping import Warp
from tubeulator.errors import NetworkError, TubeulatorError
from tubeulator.network import schemes
from tubeulator.network.drafts import Draft, Drawn, edit_words, free_name
from tubeulator.network.files import network_path
from tubeulator.network.proposed import Extension, NewStation, Proposed, checked
from tubeulator.network.topology import Topology
from tubeulator.ui import cache, history, url
from tubeulator.ui.maps import Click
from tubeulator.ui.page import Page, linked_proposal

FRAMED = "build-framed"


@contextlib.contextmanager
def refusing() -> Iterator[None]:
    """A change that cannot be built is refused, with its reason, and the proposal stays as it was."""
    try:
        yield
    except TubeulatorError as error:
        history.refuse(str(error))


@dataclass(frozen=True)
class Editor:
    """It reads the link afresh each time, since the page that was clicked may be a change behind."""

    page: Page

    @property
    def draft(self) -> Draft:
        network = self.page.base.topology.network
        return self._linked()[0] or (Draft(network.title, network.edits) if isinstance(network, Proposed) else Draft())

    @property
    def topology(self) -> Topology:
        return self._linked()[1].topology

    @property
    def number(self) -> int:
        """Which of the lines and extensions gets the next stop."""
        numbers = [str(number) for number in range(1, len(self.draft.drawn) + 1)]
        asked = st.query_params.get("drawing", "")
        return numbers.index(asked) if asked in numbers else max(0, len(numbers) - 1)

    @property
    def current(self) -> Drawn | None:
        return drawn[self.number] if (drawn := self.draft.drawn) else None

    @property
    def stops(self) -> tuple[str, ...]:
        return self.draft.calls(line) if (line := self.current) else ()

    @property
    def scheme(self) -> str | None:
        """The real scheme that this is, unedited."""
        draft = self.draft
        return next((name for name in schemes.NAMES if schemes.scheme(name).edits == draft.edits), None)

    def apply(self, change: Callable[[Draft], Draft], loss: str = "", **link: Any) -> None:
        with refusing():
            draft = replace(change(self.draft), parent_fingerprint=self.page.base.root.fingerprint)
            is_smaller = cache.proposed(self.page.base, draft).topology.size < self.topology.size
            history.write({"proposal": draft.link()} | link, history.OF_A_JOURNEY if is_smaller else url.SIDES, loss)

    def remove(self, change: Callable[[Draft], Draft], **link: Any) -> None:
        """Whatever depended on it goes too."""
        with refusing():
            draft, lost = change(self.draft).without_orphans(self.draft, self.page.base.root.network)
            loss = (
                f"These edits depended on it, and were removed too: {'; '.join(map(edit_words, lost))}." if lost else ""
            )
            self.apply(lambda _: draft, loss, **link)

    def open(self, draft: Draft | None, network: str | None = None) -> None:
        """On this page's network, or on a bundled one."""
        with refusing():
            if draft:
                cache.proposed(cache.city(network_path(network)) if network else self.page.base, draft)
            is_own_work = draft and self.draft.edits not in ((), draft.edits) and not self.scheme
            loss = f"{draft.title} has replaced your drawing." if draft and is_own_work else ""
            link = {"proposal": draft and draft.link(), "drawing": None} | ({"network": network} if network else {})
            st.session_state.pop(FRAMED, None)
            history.write(link, loss=loss)

    @property
    def can_undo(self) -> bool:
        return history.can_undo() or bool(self.stops)

    def undo(self) -> None:
        """After a reload there is no history, so it takes back the last stop."""
        if history.can_undo():
            history.undo()
        elif stops := self.stops:
            self.remove_stop(stops[-1], is_last=True)
            history.forget()

    def add_stop(self, name: str, new: NewStation | None = None) -> None:
        def change(draft: Draft) -> Draft:
            draft = draft if draft.drawn else draft.with_line()
            draft = draft.adding(new) if new else draft
            line = draft.drawn[self.number]
            if len(line.stops) > 1 and line.stops[0] == line.stops[-1]:
                raise NetworkError("This ring is closed. Remove its last stop to go on, or start another line.")
            if line.stops[-1:] == (name,):
                raise NetworkError(f"{name} is the last stop already. Choose the next one.")
            if isinstance(line, Extension) and not line.stops and not self._serves(line.line, name):
                raise NetworkError(f"An extension begins on its line, and the {line.line} does not serve {name}.")
            return draft.changing(line, stops=(*line.stops, name), minutes=None)

        self.apply(change)

    def choose_stop(self, name: str) -> None:
        """Unlike one that was clicked, it may be out of view, so the map widens to hold it."""
        view, stations = st.session_state.get(FRAMED, (None, []))
        st.session_state[FRAMED] = view, [*stations, self.page.city.exact.find(name)]
        self.add_stop(name)

    def add_station(self, lat: float, lon: float, name: str = "", journeys: float = 0) -> None:
        name = name.strip() or free_name("New station", [station.name for station in self.topology.stations])
        with refusing():
            self.add_stop(name, checked(NewStation, name=name, lat=lat, lon=lon, journeys=journeys))

    def remove_stop(self, name: str, is_last: bool = False) -> None:
        """`is_last` tells the two ends of a ring apart."""

        def change(draft: Draft) -> Draft:
            line = draft.drawn[self.number]
            position = len(stops) - 1 if is_last and stops[-1] == name else stops.index(name)
            if isinstance(line, Extension) and position == 0 and len(stops) > 1:
                raise NetworkError(f"This extension leaves its line at {name}. Remove its other stops first.")
            return draft.without_stop(line, position)

        if name in (stops := self.stops):
            self.remove(change)

    def click(self, click: Click) -> None:
        if "station" not in click:
            layout = self.page.layout
            east, south = (to_world(np.array([click["at"]]))[0] - layout.origin) / layout.em
            self.add_station(*Warp(layout).located(complex(east, -south)))
        elif click["station"] < self.topology.size:
            self.add_stop(self.topology.name(click["station"]))
        else:
            history.refuse("That station has just been removed.")

    def _serves(self, line: str, name: str) -> bool:
        topology = self.topology
        stations = (number for number, station in enumerate(topology.stations) if station.name == name)
        return any(topology.line_names[each] == line for station in stations for each in topology.lines_at[station])

    def _linked(self) -> tuple[Draft | None, cache.LoadedNetwork]:
        try:
            return linked_proposal(self.page.base)
        except TubeulatorError:  # which the page has explained
            return None, self.page.base

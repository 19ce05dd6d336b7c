"""Adding disruptions and waypoints from lists, and showing those in force."""

import contextlib
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import streamlit as st

from tubeulator.errors import JourneyError
from tubeulator.network.topology import Hop, Topology
from tubeulator.routing.disruptions import (
    Disruption,
    Disruptions,
    Kind,
    avoidance,
    delay,
    disruption_words,
    shutting,
    stoppage,
    suspension,
)
from tubeulator.routing.journey import MAX_WAYPOINTS
from tubeulator.text.markup import html_text, markdown_text
from tubeulator.ui import links, url
from tubeulator.ui.page import Page, explained

SECTION_DASH = " – "
USUAL_DELAY = 1.5
ICONS = {
    Kind.CLOSED: ":material/cancel:",
    Kind.AVOID: ":material/do_not_disturb_on:",
    Kind.SUSPENDED: ":material/pause_circle:",
    Kind.SHUT: ":material/radio_button_checked:",
    Kind.DELAYED: ":material/schedule:",
}


@lru_cache(maxsize=8)
def station_names(topology: Topology) -> list[str]:
    return sorted((station.name for station in topology.stations), key=str.casefold)


def closable_sections(topology: Topology) -> dict[str, tuple[int, Hop]]:
    """A line and a hop, by label. A new line's section is listed under its line if old track also joins its ends."""
    sections = {}
    for hop in topology.hops:
        ends = SECTION_DASH.join(sorted(map(topology.name, hop)))
        for line in topology.hop_minutes[hop]:
            is_apart = (line, hop) in topology.own_track and stoppage(topology, line, hop).kind != Kind.CLOSED
            sections[f"{ends} ({topology.line_names[line]})" if is_apart else ends] = line, hop
    return sections


def adding(page: Page, disruptions: Disruptions, new: Disruption) -> dict[str, Any]:
    """The changes to the URL."""
    return links.disruption_parameters(page.topology, links.with_disruption(disruptions, new))


def removing(page: Page, disruptions: Disruptions, *old: Disruption) -> dict[str, Any]:
    return links.disruption_parameters(page.topology, (each for each in disruptions if each not in old))


def suggest_suspending(page: Page, line: int) -> None:
    suggested = suspension(page.topology, line)
    label = markdown_text(f"Try: {disruption_words(page.topology, suggested)}")
    st.button(label, on_click=url.write, args=(adding(page, (), suggested), url.SELECTION))


def disruption_chips(page: Page, disruptions: Disruptions, via: Sequence[str] = (), note: str = "") -> Any:
    """One button for each, which removes it, and then the `note` of an example. Returns their row."""
    chips = [(f"Via {name}", ":material/location_on:", {"via": [v for v in via if v != name]}) for name in via]
    chips += [(disruption_words(page.topology, d), ICONS[d.kind], removing(page, disruptions, d)) for d in disruptions]
    with (row := st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="chip-notices")):
        if note:  # styled to come last. Drawn first, it replaces the previous note at once
            st.html(f'<p class="example">{html_text(note)}</p>')
        for words, icon, changes in chips:
            label = f"{markdown_text(words)} :material/close:"
            st.button(label, f"chip {words}", on_click=url.write, args=(changes, url.SELECTION), icon=icon)
        if len(chips) > 1:
            cleared = dict.fromkeys([*url.SELECTION, *url.DISRUPTIONS, *(["via"] if via else [])])
            st.button("Clear all", type="tertiary", on_click=url.write, args=(cleared,))
    return row


def disruption_panel(page: Page, disruptions: Disruptions, via: Sequence[str] | None = None) -> None:
    """Without `via`, waypoints are not offered."""
    label = "Disruptions" if via is None else "Disruptions and waypoints"
    with url.panel(label, "limits", icon=":material/block:") as is_open:
        if not is_open:
            return
        topology, find, names = page.topology, page.city.exact.find, station_names(page.topology)

        def add(new: Disruption) -> None:
            url.write(adding(page, disruptions, new), url.SELECTION)

        sections = closable_sections(topology)
        with st.container(width=min(560, page.screen.width - 70)):
            with st.container(horizontal=True):
                acting_list("Close a section", sorted(sections), lambda text: add(stoppage(topology, *sections[text])))
                acting_list("Shut a station", names, lambda name: add(shutting(find(name))), "Trains pass")
            with st.container(horizontal=True):
                acting_list("Avoid a station", names, lambda name: add(avoidance(find(name))), "No train passes")
                if via is not None and len(via) < MAX_WAYPOINTS:
                    unused = [name for name in names if name not in via]
                    acting_list("Go via", unused, lambda name: url.write({"via": [*via, name]}, url.SELECTION))
            _line_controls(page, add)
            st.caption("You can also click a section or a station on a map.")


def acting_list(
    label: str, options: list[str], add: Callable[[str], None], hint: str = "Search", key: str = ""
) -> None:
    """A list that acts on a choice and then forgets it, so that it holds nothing to go stale."""
    key = key or f"add-{label.split()[0].lower()}"

    def chosen() -> None:
        if (option := st.session_state[key]) is not None:
            add(option)

    st.session_state[key] = None
    st.selectbox(label, options, index=None, key=key, on_change=chosen, placeholder=hint)


def _line_controls(page: Page, add: Callable[[Disruption], None]) -> None:
    topology = page.topology
    name = st.selectbox("Suspend or delay a line", topology.line_names[:-1], index=None, key="line")
    if name is None:
        return
    line = topology.line_names.index(name)
    served = sorted((topology.name(s) for s in range(topology.size) if line in topology.lines_at[s]), key=str.casefold)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        ends = [
            st.selectbox(label, served, index=None, placeholder="The whole line", key=f"line-{line}-{label}")
            for label in ("Between", "And")
        ]
        try:
            whole_or_both = ends.count(None) != 1
            stations = [page.city.exact.find(end) for end in ends if end and whole_or_both]
            suspended, problem = suspension(topology, line, *stations), ""
        except JourneyError as error:
            suspended, problem = None, str(error)
        st.button("Suspend", width=96, disabled=not (suspended and whole_or_both), on_click=add, args=(suspended,))
    if problem:
        st.caption(markdown_text(problem))

    def add_delay() -> None:
        with contextlib.suppress(JourneyError):  # which the run that follows explains
            add(delay(line, st.session_state["factor"]))

    with st.container(horizontal=True, vertical_alignment="bottom"):
        # With limits, the field would show a number beyond them while Delay took the one before.
        factor = st.number_input("Minutes on board are multiplied by", value=USUAL_DELAY, step=0.25, key="factor")
        st.button("Delay", width=96, disabled=any(ends), on_click=add_delay)
    with explained():
        delay(line, factor)
    if any(ends):
        st.caption("A delay slows the whole line. To set one, clear Between and And.")

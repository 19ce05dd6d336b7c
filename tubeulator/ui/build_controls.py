"""The widgets beside the Build page's map."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from tubeulator.network import schemes
from tubeulator.network.drafts import Draft, Drawn, edit_words, free_name
from tubeulator.network.files import BUNDLED, LONDON, proposal_text, read_proposal
from tubeulator.network.proposed import Edit, Extension, Frequency, NewLine, NewStation, NewStop, Proposed, checked
from tubeulator.text.markup import markdown_text
from tubeulator.ui import history, hosting, url
from tubeulator.ui.disruption_controls import SECTION_DASH, acting_list, station_names
from tubeulator.ui.editing import Editor, refusing
from tubeulator.ui.widgets import download, inline_label

APPROXIMATE = (
    "This scheme is approximate: its stations' positions are rough, and their numbers of journeys are guesses."
)
JOURNEYS = (
    "The number of journeys that start there in a day. The same number end there, and their destinations follow those "
    "of nearby stations."
)
SPEED = "The speed between stops. A main line runs at about 100 km/h."
STANDING = (
    "How many people can stand, at 4 a square metre. Give both figures, and Morning peak shows how full the line's "
    "trains are."
)
PANEL = 420  # pixels


def scheme_row(editor: Editor) -> None:
    if editor.page.network not in LONDON:
        return
    is_from_a_scheme = editor.draft.title in (schemes.scheme(name).title for name in schemes.NAMES)

    def open_scheme() -> None:
        if name := st.session_state["scheme"]:  # a click on the lit one changes nothing
            editor.open(Draft.of(schemes.scheme(name)), str(schemes.scheme(name).parent))

    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        inline_label("Start from")
        st.session_state["scheme"] = editor.scheme
        st.pills(
            "Real schemes, approximate",
            schemes.NAMES,
            format_func=lambda name: schemes.scheme(name).title,
            key="scheme",
            on_change=open_scheme,
            label_visibility="collapsed",
            wrap=True,
        )
        st.caption(APPROXIMATE if is_from_a_scheme else "All are approximate.", width="content")


def drawing_controls(editor: Editor) -> None:
    """Messages come after them, so that no button moves. On a phone that would be out of sight."""
    above = st.container(key="above-notices")
    _line_controls(editor)
    with above if editor.page.screen.narrow else st.container(key="below-notices"):
        if not any(st.session_state.get(f"build-{key}") for key in ("stations", "changes", "open")):
            _messages()


def _line_controls(editor: Editor) -> None:
    page, line, drawn = editor.page, editor.current, editor.draft.drawn
    url.number("drawing", int, 1, max(1, len(drawn)), 1)  # only to explain a bad one
    if len(drawn) > 1:
        numbers = range(1, len(drawn) + 1)
        st.selectbox(
            "Drawing",
            numbers,
            format_func=lambda n: edit_words(drawn[n - 1]),
            **url.bound("drawing", editor.number + 1, among=numbers),
        )
    if isinstance(line, NewLine):
        _line_fields(editor, line)
    elif line:
        _extension_fields(editor, line)
    with st.container(horizontal=True, gap="xsmall", key="stops-notices"):
        for position, stop in enumerate(stops := editor.stops):
            # Keyed by name, so that a button that was clicked is the same stop's after another has gone.
            label, again = f"{markdown_text(stop)} :material/close:", stop in stops[:position]
            st.button(label, f"{'again' if again else 'stop'}-{stop}", on_click=editor.remove_stop, args=(stop, again))
    first = "First stop" if not (line and line.stops) else "Next stop"
    acting_list(first, station_names(page.topology), editor.choose_stop, "Click the map, or search here", "next-stop")
    with st.container(horizontal=True, gap="xsmall"):
        for label, key, draw in (("New stations", "stations", _stations), ("Other changes", "changes", _other_changes)):
            with url.panel(label, f"build-{key}") as is_open, st.container(width=min(PANEL, page.screen.width - 70)):
                if is_open:
                    with st.container(key=f"{key}-notices"):
                        _messages()
                    draw(editor)
        st.button(
            "Another line", disabled=not (line and len(line.stops) > 1), on_click=_adding(editor, Draft.with_line)
        )
    with st.container(horizontal=True, vertical_alignment="center", gap="small"):
        st.button("Undo", icon=":material/undo:", type="tertiary", disabled=not editor.can_undo, on_click=editor.undo)
        st.button("Start again", type="tertiary", disabled=not page.draft, on_click=editor.open, args=(None,))
        if isinstance(network := page.topology.network, Proposed):
            download("Download", lambda: proposal_text(network, Path()), "proposal.json")
        with url.panel("Open", "build-open", type="tertiary") as is_open:
            if is_open:
                with st.container(key="open-notices", width=min(PANEL, page.screen.width - 70)):
                    _messages()
                _opener(editor)


def _line_fields(editor: Editor, line: NewLine) -> None:
    built = (each.colour for each in editor.topology.network.lines if each.name == line.name)
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall", wrap=False):
        st.text_input("Name", max_chars=60, **_drawn_field(editor, "name", line.name))
        st.color_picker("Colour", width=48, **_drawn_field(editor, "colour", line.colour or next(built, "#888888")))
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall", wrap=False):
        _trains_field(editor, line)
        hint = "As its file says" if line.minutes else "As the other lines"
        speed = _drawn_field(editor, "speed", line.speed, minutes=None)
        st.number_input("Speed, km/h", value=None, step=5.0, format="%g", placeholder=hint, help=SPEED, **speed)


def capacity_fields(editor: Editor, name: str, key: str) -> None:
    """Of one train on a line that is built. A figure waits in its field until the other is given too."""
    line = editor.topology.network.lines[editor.topology.line_names.index(name)]
    fields = {field: f"{key}-{field}-{name}" for field in ("seats", "standing")}

    def change() -> None:
        typed = {field: st.session_state[own] for field, own in fields.items()}
        if None not in typed.values() or line.seats is not None:
            editor.apply(lambda draft: draft.with_capacity(name, **typed))

    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall", wrap=False):
        for (field, own), label, hint in zip(fields.items(), ("Seats on a train", "Standing room"), (None, STANDING)):
            if st.session_state.get(f"{own}-was") is not None or line.seats is not None:
                st.session_state[own] = getattr(line, field)
            st.session_state[f"{own}-was"] = line.seats
            st.number_input(label, value=None, step=50, placeholder="Not given", help=hint, key=own, on_change=change)


def _extension_fields(editor: Editor, line: Extension) -> None:
    st.subheader(markdown_text(edit_words(line)), anchor=False)
    topology, stops = editor.topology, editor.stops
    if len(stops) < 2 or not isinstance(topology.network, Proposed):
        return
    earlier = editor.draft.drawn[: editor.number]
    got = topology.network.extensions[sum(isinstance(each, Extension) and len(each.stops) > 1 for each in earlier)]
    number = topology.line_names.index(got.line)
    sides = {
        topology.name(start)
        for (start, end), lines in topology.hop_minutes.items()
        if number in lines and topology.name(end) == got.junction
    }
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall", wrap=False):
        _trains_field(editor, line, f"{got.got.trains:.3g}")
        if got.before and len(options := sorted(sides - {stops[1]} | {got.before})) > 1:
            st.selectbox("Trains come from", options, **_drawn_field(editor, "after", got.before))
    st.caption(markdown_text(got.words()))


def _trains_field(editor: Editor, line: Drawn, usual: str = "") -> None:
    """With a `usual` figure, it may be left empty."""
    field = _drawn_field(editor, "trains_per_hour", line.trains_per_hour, "extension" if usual else "line")
    start: Any = None if usual else "min"
    st.number_input("Trains an hour", value=start, step=2.0, format="%g", placeholder=usual, **field)


def _drawn_field(editor: Editor, name: str, value: Any, key: str = "line", **also: Any) -> dict[str, Any]:
    return _field(editor, lambda draft: draft.drawn[editor.number], name, value, key, **also)


def _messages() -> None:
    """At the top of the panel that is open, if any, since it would hide them."""
    history.show_refusal()
    history.show_loss()


def _field(
    editor: Editor, edit: Callable[[Draft], Edit], name: str, value: Any, key: str, **also: Any
) -> dict[str, Any]:
    """`edit` finds it in the draft as that is when the field changes. `also` are its fields that change with it."""

    def change() -> None:
        new = st.session_state[f"{key}-{name}"]
        editor.apply(
            lambda draft: draft.changing(edit(draft), **{name: new.strip() if isinstance(new, str) else new}, **also)
        )

    return url.bound(f"{key}-{name}", value, on_change=change)


def _adding(editor: Editor, change: Callable[[Draft], Draft]) -> Callable[[], None]:
    """The newest line is then the one being drawn."""
    return lambda: editor.apply(change, drawing=None)


def _stations(editor: Editor) -> None:
    for number, station in enumerate(editor.draft.stations):
        with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall", wrap=False):
            shown: Any = "collapsed" if number else "visible"
            edit = partial(lambda number, draft: draft.stations[number], number)
            name, journeys = (
                _field(editor, edit, k, getattr(station, k), f"station-{number}") for k in ("name", "journeys")
            )
            st.text_input("Station", max_chars=60, label_visibility=shown, **name)
            st.number_input(
                "Journeys a day",
                step=1000.0,
                format="%.0f",
                width=150,
                help=JOURNEYS,
                label_visibility=shown,
                **journeys,
            )
    st.caption("Click empty ground on the map to add one, or give its position here. It becomes the next stop.")
    middle = editor.page.topology.stations[editor.page.city.opening[1]]
    with st.form("new-station", border=False):
        st.text_input("Its name", key="new-name", max_chars=60)
        with st.container(horizontal=True, gap="xsmall", wrap=False):
            st.number_input("Latitude", value=middle.lat, step=0.001, format="%.4f", key="new-lat")
            st.number_input("Longitude", value=middle.lon, step=0.001, format="%.4f", key="new-lon")
        fields = ("new-lat", "new-lon", "new-name")
        st.form_submit_button(
            "Add the station", on_click=lambda: editor.add_station(*(st.session_state[k] for k in fields))
        )


def _other_changes(editor: Editor) -> None:
    topology, draft = editor.page.topology, editor.draft

    def retitle() -> None:
        editor.apply(lambda draft: replace(draft, title=st.session_state["title"].strip()))

    st.text_input("Title", max_chars=80, **url.bound("title", draft.title, on_change=retitle))
    for number, edit in enumerate(draft.edits):
        if not isinstance(edit, NewStation):
            words = edit_words(edit)
            key = f"edit-{[*map(edit_words, draft.edits[:number])].count(words)}-{words}"
            remove = partial(editor.remove, partial(Draft.without, old=edit), drawing=None)
            st.button(f"{markdown_text(words)} :material/close:", key, type="tertiary", on_click=remove)
    if not (name := st.selectbox("Change a line", topology.line_names[:-1], index=None, key="changed-line")):
        return

    def add(kind: Any, *more: Edit, **fields: Any) -> None:
        st.session_state["build-changes"] = False
        editor.apply(
            lambda d: replace(d, edits=(*d.edits, *more)).adding(checked(kind, line=name, **fields)), drawing=None
        )

    st.button(
        "Extend it",
        help="Extend the line from its end, or add a branch. You then choose the stops.",
        on_click=lambda: add(Extension, stops=()),
    )
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall", wrap=False):
        st.number_input("Multiply its trains by", value=1.25, step=0.25, key="frequency")
        st.button("Apply", on_click=lambda: add(Frequency, factor=st.session_state["frequency"]))
    capacity_fields(editor, name, "changed")
    line = topology.line_names.index(name)
    hops = {tuple(sorted(hop, key=topology.name)) for hop, lines in topology.hop_minutes.items() if line in lines}
    sections = {SECTION_DASH.join(map(topology.name, hop)): hop for hop in hops}
    st.selectbox("Add a stop between", sorted(sections), key=f"between-{line}")
    st.selectbox("At", station_names(topology), index=None, placeholder="A new station, half way", key="stop-at")

    def add_stop() -> None:
        a, b = (topology.stations[end] for end in sections[st.session_state[f"between-{line}"]])
        own = free_name("New station", station_names(topology))
        new = (
            []
            if st.session_state["stop-at"]
            else [NewStation(name=own, lat=(a.lat + b.lat) / 2, lon=(a.lon + b.lon) / 2)]
        )
        add(NewStop, *new, station=st.session_state["stop-at"] or own, between=(a.name, b.name))

    st.button("Add the stop", on_click=add_stop)


def _opener(editor: Editor) -> None:
    """Pasted text serves where the server takes no files."""
    key = f"proposal-file-{st.session_state.get('proposals-read', 0)}"

    def read(content: bytes) -> None:
        st.session_state["proposals-read"] = st.session_state.get("proposals-read", 0) + 1  # which empties the field
        st.session_state["build-open"] = False
        with refusing():
            stored = read_proposal(Path("That file"), content)
            network = stored.parent if stored.parent in BUNDLED and editor.page.network in BUNDLED else None
            editor.open(Draft.of(stored), network)

    if hosting.read_only():
        st.text_area(
            "Paste the text of a proposal's file", key=key, on_change=lambda: read(st.session_state[key].encode())
        )
    else:
        st.file_uploader(
            "A proposal's file",
            "json",
            key=key,
            on_change=lambda: read(st.session_state[key].getvalue()),
            max_upload_size=50,
        )

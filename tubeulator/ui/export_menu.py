"""The menus that save a map, a tree or one side's search. Each file is made only when it is asked for."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd
import streamlit as st

from tubeulator.drawing.export import Shown, beams_svg, player_html, search_title, tree_svg
from tubeulator.drawing.maps.canvas import Canvas
from tubeulator.drawing.maps.ribbon import check_scale
from tubeulator.drawing.saving import PICTURES, picture
from tubeulator.drawing.sheet import LONGEST_TITLE
from tubeulator.errors import ConfigError
from tubeulator.search.outcomes import beam_geojson, beam_json
from tubeulator.text.markup import csv_bytes, markdown_text
from tubeulator.ui import url
from tubeulator.ui.widgets import download

if TYPE_CHECKING:
    from tubeulator.ui.page import Page

ICON = ":material/download:"
AT_ONCE = "0s"  # or a click on a button would come before what was typed
SCALE_HELP = "The load that is drawn at the full width. Give two maps the same value to make their widths comparable."


@dataclass
class _Asked:
    """It outlives a run, so that a button which was drawn before the last keystroke still gets all that was typed."""

    title: str | None = None
    scale: float | None = None
    crop: bool = False


@st.fragment
def map_menu(canvas: Canvas, key: str, title: str, subtitle: str = "") -> None:
    """A map of flows can also be cropped, and given a scale."""
    with url.panel("Export", f"{key}-export", icon=ICON, type="tertiary") as is_open:
        if not is_open:
            return
        asked = _ask_title(key, title)

        def svg() -> str:
            drawn = canvas.redrawn(asked.crop, asked.scale) if canvas.redrawn else canvas
            return drawn.svg(asked.title or title, subtitle)

        if not canvas.redrawn or _ask_view(asked, canvas, key):
            with st.container(horizontal=True):
                _picture_buttons(key, svg)


@st.fragment
def tree_menu(shown: Shown, dark: bool, losers: int, step: int, table: Callable[[], pd.DataFrame]) -> None:
    with url.panel("Export", "tree-export", icon=ICON, type="tertiary") as is_open:
        if not is_open:
            return
        asked = _ask_title("tree", search_title(shown))
        with st.container(horizontal=True):
            _picture_buttons("tree", lambda: tree_svg([shown], dark, asked.title, losers, step))
            download("CSV", lambda: csv_bytes(table()), "hypotheses.csv")


@st.fragment
def export_menu(
    page: "Page",
    key: str,
    own: Shown,
    both: Sequence[Shown],
    table: Callable[[], pd.DataFrame],
    fastest: bool,
    lanes: int,
) -> None:
    """`both` are the sides from left to right, and `table` is this one's as it is shown."""
    layout, dark, outcomes, name = page.layout, page.screen.dark, own.seen.outcomes, f"beam-{key}"
    with url.panel("Export", f"{key}-export", icon=ICON) as is_open, st.container(gap=None):
        if not is_open:
            return
        asked = _ask_title(name, search_title(own))
        with st.container(horizontal=True):
            with st.container(gap=None, width="content"):
                _picture_buttons(name, lambda: beams_svg([own], layout, dark, fastest, lanes, asked.title), "The map")
            if own.seen.growth:
                with st.container(gap=None, width="content"):
                    _picture_buttons(f"tree-{key}", lambda: tree_svg([own], dark, asked.title), "The tree")

        def player(sides: Sequence[Shown]) -> str:
            return player_html(sides, layout, dark, asked.title)

        download("The player, as one HTML file", partial(player, [own]), f"search-{key}.html")
        if len(both) > 1:
            download("The player, with both sides", partial(player, both), "search.html", key=f"search-from-{key}")
        with st.container(horizontal=True):
            download("CSV", lambda: csv_bytes(table()), f"{name}.csv")
            download("JSON", partial(beam_json, outcomes, page.topology), f"{name}.json")
            download("GeoJSON", partial(beam_geojson, outcomes, page.topology), f"{name}.geojson")


@st.fragment
def day_menu(title: str, player: Callable[[str | None], str], table: Callable[[], bytes]) -> None:
    with url.panel("Export", "day-export", icon=ICON, type="tertiary") as is_open, st.container(gap=None):
        if is_open:
            asked = _ask_title("day", title)
            download("The player, as one HTML file", lambda: player(asked.title), "day.html")
            download("Every hop in every hour, as CSV", table, "day.csv")


def _ask_title(key: str, usual: str) -> _Asked:
    asked = st.session_state.setdefault(f"{key}-asked", _Asked())
    typed = st.text_input("Title", placeholder=usual, max_chars=LONGEST_TITLE, live=AT_ONCE, key=f"{key}-title")
    asked.title = typed or None
    return asked


def _ask_view(asked: _Asked, canvas: Canvas, key: str) -> bool:
    """Whether it can be drawn. The scale is kept from one map to the next, which is what it is for."""
    largest = f"{canvas.largest:,.0f}" if canvas.largest >= 100 else f"{canvas.largest:.3g}"
    typed = st.text_input(
        "Width scale",
        placeholder=f"{largest}, the largest here",
        help=SCALE_HELP,
        live=AT_ONCE,
        key="width-scale",
        persist_state="session",
    )
    asked.crop = canvas.shows_change and st.toggle("Only what changed, for A4", True, key=f"{key}-crop")
    try:
        asked.scale = float(re.sub(r",(?=\d{3}\b)", "", typed)) if typed.strip() else None
        check_scale(asked.scale, canvas.largest)
    except (ValueError, ConfigError) as error:
        st.caption(
            markdown_text(str(error)) if isinstance(error, ConfigError) else f"Give a number, such as {largest}."
        )
        return False
    return True


def _picture_buttons(name: str, svg: Callable[[], str], what: str = "") -> None:
    for suffix in PICTURES:
        kind = suffix[1:].upper()
        download(f"{what}, as {kind}" if what else kind, partial(_picture, svg, suffix), name + suffix)


def _picture(svg: Callable[[], str], suffix: str) -> bytes:
    return picture(svg(), suffix)

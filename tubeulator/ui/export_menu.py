"""The menus that save a map, a tree or one side's search. Each file is made only when it is asked for."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd
import streamlit as st

from tubeulator.drawing.export import Shown, beams_svg, player_html, search_title, tree_svg
from tubeulator.drawing.maps.canvas import Canvas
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
SCALE_HELP = "The load that is drawn at the full width. Give two maps the same, and their widths can be compared."


@st.fragment
def map_menu(canvas: Canvas, key: str, title: str, subtitle: str = "") -> None:
    """A map of flows can also be cropped, and given a scale."""
    with url.panel("Export", f"{key}-export", icon=ICON, type="tertiary") as is_open:
        if not is_open:
            return
        title = _title_box(key, title)
        try:
            canvas = _as_asked(canvas, key)
        except ConfigError as error:
            st.error(markdown_text(str(error)))
            return
        _picture_buttons(key, partial(canvas.svg, title, subtitle))


@st.fragment
def tree_menu(shown: Shown, dark: bool, losers: int, step: int, table: Callable[[], pd.DataFrame]) -> None:
    with url.panel("Export", "tree-export", icon=ICON, type="tertiary") as is_open:
        if is_open:
            title = _title_box("tree", search_title(shown))
            _picture_buttons("tree", partial(tree_svg, [shown], dark, title, losers, step))
            download("Every hypothesis, as CSV", lambda: csv_bytes(table()), "hypotheses.csv")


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
    layout, dark, outcomes = page.layout, page.screen.dark, own.seen.outcomes
    with url.panel("Export", f"{key}-export", icon=ICON) as is_open, st.container(gap=None):
        if not is_open:
            return
        title = _title_box(f"beam-{key}", search_title(own))
        _picture_buttons(f"beam-{key}", partial(beams_svg, [own], layout, dark, fastest, lanes, title), "The map, as")
        if own.seen.growth is not None:
            _picture_buttons(f"tree-{key}", partial(tree_svg, [own], dark, title), "The tree, as")
        download("The player, as one HTML file", partial(player_html, [own], layout, dark), f"search-{key}.html")
        if len(both) > 1:
            both_sides = partial(player_html, both, layout, dark)
            download("The player, with both sides", both_sides, "search.html", key=f"search-from-{key}")
        download("CSV", lambda: csv_bytes(table()), f"beam-{key}.csv")
        download("JSON", partial(beam_json, outcomes, page.topology), f"beam-{key}.json")
        download("GeoJSON", partial(beam_geojson, outcomes, page.topology), f"beam-{key}.geojson")


def _as_asked(canvas: Canvas, key: str) -> Canvas:
    if not canvas.redrawn:
        return canvas
    largest = f"{canvas.largest:,.0f}" if canvas.largest >= 100 else f"{canvas.largest:.3g}"
    typed = st.text_input(
        "Width scale", placeholder=f"{largest}, the largest here", help=SCALE_HELP, live=AT_ONCE, key=f"{key}-scale"
    )
    crop = canvas.shows_change and st.toggle("Only what changed, for A4", True, key=f"{key}-crop")
    try:
        scale = float(re.sub(r",(?=\d{3}\b)", "", typed)) if typed.strip() else None
    except ValueError:
        raise ConfigError(f"The width scale must be a number, such as {largest}.") from None
    return canvas.redrawn(crop, scale)


def _title_box(key: str, usual: str) -> str:
    return st.text_input("Title", placeholder=usual, max_chars=LONGEST_TITLE, live=AT_ONCE, key=f"{key}-title") or usual


def _picture_buttons(name: str, svg: Callable[[], str], what: str = "") -> None:
    with st.container(horizontal=True, gap="small"):
        for suffix in PICTURES:
            label = f"{what if suffix == PICTURES[0] else ''} {suffix[1:].upper()}".strip()
            download(label, partial(_picture, svg, suffix), name + suffix)


def _picture(svg: Callable[[], str], suffix: str) -> bytes:
    return picture(svg(), suffix)

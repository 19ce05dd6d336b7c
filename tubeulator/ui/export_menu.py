"""One side's Export menu. Each file is made only when it is asked for."""

from collections.abc import Callable, Sequence
from functools import partial

import pandas as pd
import streamlit as st

from tubeulator.drawing.export import Shown, beams_svg, player_html
from tubeulator.search.outcomes import beam_geojson, beam_json
from tubeulator.text.markup import csv_bytes
from tubeulator.ui import url
from tubeulator.ui.page import Page
from tubeulator.ui.widgets import download


def export_menu(
    page: Page,
    key: str,
    own: Shown,
    both: Sequence[Shown],
    table: Callable[[], pd.DataFrame],
    fastest: bool,
    lanes: int,
) -> None:
    """`both` are the sides from left to right, and `table` is this one's as it is shown."""
    layout, dark, outcomes = page.layout, page.screen.dark, own.seen.outcomes
    with url.panel("Export", f"{key}-export", icon=":material/download:") as is_open, st.container(gap=None):
        if not is_open:
            return
        download("The player, as one HTML file", partial(player_html, [own], layout, dark), f"search-{key}.html")
        if len(both) > 1:
            both_sides = partial(player_html, both, layout, dark)
            download("The player, with both sides", both_sides, "search.html", key=f"search-from-{key}")
        download("The map, as SVG", partial(beams_svg, [own], layout, dark, fastest, lanes), f"beam-{key}.svg")
        download("CSV", lambda: csv_bytes(table()), f"beam-{key}.csv")
        download("JSON", partial(beam_json, outcomes, page.topology), f"beam-{key}.json")
        download("GeoJSON", partial(beam_geojson, outcomes, page.topology), f"beam-{key}.geojson")

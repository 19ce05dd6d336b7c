"""Tables, charts and download buttons, as every page shows them."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd
import streamlit as st

from tubeulator.text.markup import csv_bytes, html_text
from tubeulator.text.wording import heading
from tubeulator.ui import url

if TYPE_CHECKING:
    import plotly.graph_objects as go


class Column(NamedTuple):
    key: str
    label: str
    digits: int | None = None  # None: it holds text
    help: str = ""
    signed: bool = False
    suffix: str = ""
    right: bool = False  # text that is aligned as numbers are
    sorts_by: str = ""  # another key
    minor: bool = False  # left out where the table is narrow
    beneath: str = ""  # where the table is narrow, it moves under the text of the column with this key


@cache
def asset(name: str) -> str:
    return (Path(__file__).parent / name).read_text("utf-8")


def component(name: str, js: str, css: str | None = None, html: str | None = None) -> Any:
    return st.components.v2.component(name, js=js, css=css, html=html)


def inline_label(text: str) -> None:
    """Beside a row of widgets, not above it: every line saved brings the maps up the screen."""
    st.html(f'<span class="inline-label">{html_text(text)}</span>', width="content")


def play_button(offer: str, playing: bool) -> None:
    label, icon = ("Close the player", "close") if playing else (offer, "play_arrow")
    # Of one type either way, since a change of type makes a new button, which would lose the focus.
    st.button(
        label, key="play", type="primary", icon=f":material/{icon}:", on_click=url.write, args=({"play": not playing},)
    )


def choice_table(
    key: str,
    label: str,
    rows: Sequence[Mapping[str, Any]],
    columns: Sequence[Column],
    on_choice: Callable[[int], None] | None = None,
    selected: int | None = None,
    height: int = 290,
) -> int | None:
    """Each row can be clicked, or reached by the arrow keys. Returns the one that was just chosen, if any."""

    def chosen() -> None:
        if on_choice and (number := st.session_state[key].get("row")):
            on_choice(number - 1)

    data = _table_data(label, rows, columns) | {"choosable": True, "selected": selected, "height": height}
    number = _table()(key=key, data=data, on_row_change=chosen).get("row")
    return number - 1 if number else None


def plain_table(key: str, label: str, rows: Sequence[Mapping[str, Any]], columns: Sequence[Column]) -> None:
    """One that is only read and sorted. Streamlit's own keeps its columns' widths when its rows change."""
    _table()(key=key, data=_table_data(label, rows, columns))


def show_table(table: pd.DataFrame, name: str, shares: Sequence[str] = (), digits: int = 2) -> None:
    """A whole table with its download. `shares` are the columns to show as percentages."""
    shown = table.assign(**{key: table[key].astype(float) * 100 for key in shares if key in table})
    columns = [
        Column(key, heading(key), digits, suffix="%") if key in shares else Column(key, heading(key), _digits(values))
        for key, values in shown.items()
    ]
    plain_table(f"table-{name}", heading(name), shown.to_dict("records"), columns)
    csv_button(table, name)


def _digits(values: pd.Series) -> int | None:
    """The fewest decimals that lose nothing, up to three."""
    if not pd.api.types.is_any_real_numeric_dtype(values):
        return None
    return next((digits for digits in range(3) if values.round(digits).equals(values.round(9))), 3)


def _table() -> Any:
    return component("table", asset("table.js"), asset("table.css"), '<div class="rows"></div>')


def _table_data(label: str, rows: Sequence[Mapping[str, Any]], columns: Sequence[Column]) -> dict[str, Any]:
    used = [key for column in columns for key in (column.key, column.sorts_by) if key]
    plain = [{key: None if row[key] is None or pd.isna(row[key]) else row[key] for key in used} for row in rows]
    return {"label": label, "rows": plain, "columns": [each._asdict() for each in columns]}


def chart(figure: "go.Figure", key: str, title: str) -> None:
    """`title` heads it when it is saved."""
    from tubeulator.drawing.charts.figures import for_saving  # the first page has no chart, and need not load plotly

    st.plotly_chart(for_saving(figure, title), key=key, config=chart_config(key))


def chart_config(name: str) -> dict[str, Any]:
    """Of plotly's buttons, only the one that saves the chart as an image."""
    image = {"format": "png", "filename": name, "scale": 3}
    return {"modeBarButtons": [["toImage"]], "displaylogo": False, "toImageButtonOptions": image}


def csv_button(table: pd.DataFrame | list[dict[str, Any]], name: str) -> None:
    download("CSV", lambda: csv_bytes(pd.DataFrame(table)), f"{name}.csv")


def download(label: str, content: Callable[[], str | bytes], file_name: str, key: str = "") -> None:
    st.download_button(
        label, content, file_name, key=key or file_name, on_click="ignore", type="tertiary", icon=":material/download:"
    )

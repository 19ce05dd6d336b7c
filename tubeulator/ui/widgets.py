"""Tables, charts and download buttons, as every page shows them."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd
import pyarrow as pa
import streamlit as st

from tubeulator.text.markup import csv_bytes, html_text
from tubeulator.text.wording import heading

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


@cache
def asset(name: str) -> str:
    return (Path(__file__).parent / name).read_text("utf-8")


def component(name: str, js: str, css: str | None = None, html: str | None = None) -> Any:
    return st.components.v2.component(name, js=js, css=css, html=html)


def inline_label(text: str) -> None:
    """Beside a row of widgets, not above it: every line saved brings the maps up the screen."""
    st.html(f'<span class="inline-label">{html_text(text)}</span>', width="content")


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

    used = [key for column in columns for key in (column.key, column.sorts_by) if key]
    plain = [{key: None if row[key] is None or pd.isna(row[key]) else row[key] for key in used} for row in rows]
    data = {"label": label, "rows": plain, "columns": [each._asdict() for each in columns]}
    table = component("table", asset("table.js"), asset("table.css"), '<div class="rows"></div>')
    number = table(key=key, data=data | {"selected": selected, "height": height}, on_row_change=chosen).get("row")
    return number - 1 if number else None


def show_table(table: pd.DataFrame, name: str, shares: Sequence[str] = (), digits: int = 2) -> None:
    """A whole table with its download. `shares` are the columns to show as percentages."""
    present = [column for column in shares if column in table]
    formats: dict[str, Any] = {column: heading(column) for column in table}
    formats |= {column: st.column_config.NumberColumn(heading(column), format=f"%.{digits}f%%") for column in present}
    shown = table.assign(**{column: table[column].astype(float) * 100 for column in present})
    st.dataframe(shown, hide_index=True, height="content", row_height=30, placeholder="–", column_config=formats)
    csv_button(table, name)


def quick_table(rows: list[dict[str, Any]]) -> pa.Table:
    """For tables drawn at every step, where going through pandas took a fifth of the page's time."""
    return pa.table({column: pa.array([row[column] for row in rows], from_pandas=True) for column in rows[0]})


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

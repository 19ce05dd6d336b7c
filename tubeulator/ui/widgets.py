"""Tables, charts and download buttons, as every page shows them."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import pyarrow as pa
import streamlit as st

from tubeulator.text.markup import csv_bytes
from tubeulator.text.wording import heading


def show_table(table: pd.DataFrame, name: str, shares: Sequence[str] = (), digits: int = 2) -> None:
    """A whole table with its download. `shares` are the columns to show as percentages."""
    present = [column for column in shares if column in table]
    formats: dict[str, Any] = {column: heading(column) for column in table}
    formats |= {column: st.column_config.NumberColumn(heading(column), format=f"%.{digits}f%%") for column in present}
    shown = table.assign(**{column: table[column].astype(float) * 100 for column in present})
    st.dataframe(shown, hide_index=True, height="content", row_height=30, placeholder="–", column_config=formats)
    csv_button(table, name)


def clicked_row(selection: Any, first_column: str) -> int | None:
    """In a table where a click on any cell picks its row. Sorting one selects its first cell, which is no click."""
    cells = [row for row, column in selection["cells"] if column != first_column]
    return next(iter([*cells, *selection["rows"]]), None)


def quick_table(rows: list[dict[str, Any]]) -> pa.Table:
    """For tables drawn at every step, where going through pandas took a fifth of the page's time."""
    return pa.table({column: pa.array([row[column] for row in rows], from_pandas=True) for column in rows[0]})


def chart(figure: go.Figure, key: str) -> None:
    st.plotly_chart(figure, key=key, config=chart_config(key))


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

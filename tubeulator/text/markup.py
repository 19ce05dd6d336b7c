"""Keeping users' text as text in Markdown, HTML, charts and CSV."""

import html
import re

import pandas as pd

TICKS = {True: "✓", False: ""}  # a read-only checkbox is too faint to read in the dark theme

_PUNCTUATION = re.compile(r"([!-/:-@\[-`{-~])")
# Streamlit expands :shortcodes:, arrows and bare links even when they are escaped. A word joiner stops it.
_STILL_SPECIAL = re.compile(r"(:(?=[\w+-][\w+/-]*:|//)|(?<!\S)[-<>~](?=(?:[->=]|->)(?!\S))|@|www(?=\.))")
_FORMULA = re.compile(r"^(?=\s*[=+\-@]|[\t\r])")
# A signed number in any locale's form, perhaps of money or per cent, or the dash that stands for none.
_NUMBER = re.compile(r" *(-|[+-] ?[£$€¥]?[.,]?\d+([.,'’ \u00a0\u202f]\d+)*\.?([eE][+-]?\d+)?[ \u00a0]?[%£$€¥°]?) *")


def markdown_text(text: str) -> str:
    return _PUNCTUATION.sub(r"\\\1", _STILL_SPECIAL.sub("\\1\u2060", " ".join(text.split())))


def html_text(text: str) -> str:
    """For element content and for plotly, which reads a little HTML but not `&quot;`."""
    return html.escape(text, quote=False)


def csv_bytes(table: pd.DataFrame) -> bytes:
    """A leading apostrophe stops spreadsheets from running a name as a formula. Numbers need none."""
    return table.map(_inert).rename(columns=lambda name: _inert(str(name))).to_csv(index=False).encode("utf-8-sig")


def _inert(cell: object) -> object:
    return _FORMULA.sub("'", cell) if isinstance(cell, str) and not _NUMBER.fullmatch(cell) else cell

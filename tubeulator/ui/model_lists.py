"""Lists of models to choose from: the main ones first, and the rest under headings."""

import json
from collections.abc import Callable, Iterable
from typing import Any

import streamlit as st

from tubeulator.models.labels import group_of, listed


def model_list(label: str, names: Iterable[str], words: Callable[[str], str], **widget: Any) -> None:
    """`widget` is for the select box. Its `label` must be the only one of its kind on the page."""
    options = listed(dict.fromkeys(names))
    st.selectbox(label, options, format_func=words, **widget)
    st.html(f"<style>{_headings(label, options)}</style>")


def _headings(label: str, options: list[str]) -> str:
    """Streamlit's list has none. They go once the user's typing has shortened the list, or put it in another order."""
    box, groups = f"[role=listbox][aria-label={json.dumps(label)}]", list(map(group_of, options))
    rules = [f"{box} {{ max-height: min(42rem, 64vh); }}"]
    for group in filter(None, dict.fromkeys(groups)):
        first = f'[data-key="{groups.index(group)}"]:nth-child({groups.index(group) + 1})'
        rules.append(f'{box}:has(> :nth-child({len(options)})) > {first} {{ --heading: "{group}"; --room: 1.5rem; }}')
    return "\n".join(rules)

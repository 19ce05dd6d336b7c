"""The drawings that Undo goes back to, and what is to be said of the last change to one."""

from typing import Any

import streamlit as st

from tubeulator.text.markup import markdown_text
from tubeulator.ui import url

MOST_UNDONE = 100
OF_A_JOURNEY = ("from", "to", "via", *url.DISRUPTIONS, *url.BASELINE, *url.SIDES, *url.SELECTION)
_EARLIER, _MESSAGE = "drawings", "drawing-message"


def write(changes: dict[str, Any], cleared: tuple[str, ...] = OF_A_JOURNEY, loss: str = "") -> None:
    """As `url.write`, for a change that can be undone. `loss` says what went that the user may not expect to go."""
    st.session_state[_EARLIER] = [*st.session_state.get(_EARLIER, ()), _drawing()][-MOST_UNDONE:]
    url.write(changes, cleared)
    st.session_state[_MESSAGE] = _drawing(), loss, False


def refuse(reason: str) -> None:
    st.session_state[_MESSAGE] = _drawing(), reason, True


def can_undo() -> bool:
    return bool(st.session_state.get(_EARLIER))


def undo() -> None:
    if can_undo():
        url.write(st.session_state[_EARLIER].pop(), OF_A_JOURNEY)
        st.session_state.pop(_MESSAGE, None)


def forget() -> None:
    st.session_state[_EARLIER] = []


def show_refusal() -> None:
    """It stays until the drawing changes."""
    if reason := _message(is_refusal=True):
        st.error(markdown_text(reason))


def show_loss() -> None:
    if not (loss := _message(is_refusal=False)):
        return
    st.info(markdown_text(loss))
    with st.container(horizontal=True, gap="xsmall"):
        st.button("Bring it back", icon=":material/undo:", on_click=undo)
        st.button("Dismiss", type="tertiary", on_click=lambda: st.session_state.pop(_MESSAGE, None))


def _message(is_refusal: bool) -> str:
    drawing, words, kind = st.session_state.get(_MESSAGE, ({}, "", False))
    now = _drawing()
    return words if kind == is_refusal and all(drawing.get(key) == now[key] for key in ("network", "proposal")) else ""


def _drawing() -> dict[str, str | None]:
    return {key: st.query_params.get(key) for key in ("network", "proposal", "drawing")}

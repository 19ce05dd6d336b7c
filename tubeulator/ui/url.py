"""The URL is the only store of what a user has chosen. Widgets show it, and write back to it.

Streamlit's own `bind="query-params"` drops a bad value in silence and knows only the widgets on the
current page. Here a bad value gets a message, and a choice survives pages that do not show it.
"""

import contextlib
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, TypeVar

import streamlit as st

from tubeulator.search.options import KEYWORDS
from tubeulator.text.markup import markdown_text

Value = TypeVar("Value")

SIDES = ("left", "right")
DISRUPTIONS = ("avoid", "close", "suspend", "suspend_between", "shut", "delay")
BASELINE = tuple(f"baseline_{key}" for key in DISRUPTIONS)
_OF_A_SIDE = (*KEYWORDS, "without")
SETTINGS = tuple(f"{side}_{name}" for side in SIDES for name in _OF_A_SIDE)
SHARED = (
    *("network", "proposal", "from", "to", "via", *DISRUPTIONS, *SIDES, "beam", "temperature", *SETTINGS),
    *("order", "exact", "tiles", "layout", "lanes", "demand", "hour", "day", *BASELINE),
)
OF_A_MODEL = ("start", "objective")  # the training form's choices that another model may not have
OF_A_NETWORK = ("start", "factor", "run", "seen")  # and those of the Training page that another network may not
SHOWN = ("left_route", "right_route", "left_retry", "right_retry", "side")
SELECTION = (*SHOWN[:4], "step", "force")  # meaningless once the beams change


def shared_parameters() -> dict[str, list[str]]:
    """What follows the user from page to page."""
    return parameters(*SHARED, *SHOWN)


def parameters(*keys: str) -> dict[str, list[str]]:
    present = _present()
    return {key: st.query_params.get_all(key) for key in keys if key in present}


def write(changes: dict[str, Any], clear: Sequence[str] = ()) -> None:
    """None, False and an empty list remove a parameter."""
    kept: dict[str, Any] = {key: st.query_params.get_all(key) for key in st.query_params if key not in clear}
    for key, value in changes.items():
        if value is None or value is False or value == []:
            kept.pop(key, None)
        else:
            kept[key] = value if isinstance(value, list) else "1" if value is True else str(value)
    st.query_params.from_dict(kept)


def reject(key: str, reason: str) -> None:
    st.warning(markdown_text(f"The link's “{key}” was ignored. {reason}"), icon=":material/link_off:")


def choice(key: str, options: Sequence[str], default: str) -> str:
    value = st.query_params[key] if key in _present() else default
    if value != default and value not in options:
        reject(key, f"{value[:60]!r} is not one of: {', '.join(options[:12])}.")
        return default
    return value


def number(key: str, kind: Callable[[str], Value], low: Any, high: Any, default: Value) -> Value:
    if key not in _present():
        return default
    try:
        if low <= (value := kind(st.query_params[key])) <= high:
            return value
    except ValueError:
        pass
    whole = "whole " if kind is int else ""
    reject(key, f"It must be a {whole}number from {low:g} to {high:g}, not {st.query_params[key][:60]!r}.")
    return default


def flag(key: str, default: bool = False) -> bool:
    return choice(key, ("0", "1"), str(int(default))) == "1"


def bound(
    key: str,
    value: Any,
    clear: Sequence[str] = (),
    on_change: Callable[[], None] | None = None,
    among: Collection[Any] | None = None,
) -> dict[str, Any]:
    """Arguments that make a widget show `value` and write its changes to the parameter `key`.

    A list whose labels can change needs its options as `among`. The browser sends a label, and Streamlit passes on
    one that is out of date as though the user had chosen it.
    """

    def changed() -> None:
        new = st.session_state[key]
        if among is None or all(each in among for each in (new if isinstance(new, list) else [new])):
            on_change() if on_change else write({key: new}, clear)

    st.session_state[key] = value
    return {"key": key, "on_change": changed}


@contextlib.contextmanager
def panel(label: str, key: str, **style: Any) -> Iterator[bool]:
    """A popover, and whether it is open. Draw its widgets only then.

    A widget in a closed popover keeps its old value in the browser, and sends it with the next run, over the URL.
    """
    st.session_state[key] = st.session_state.get(key, False)  # or a new label would close it
    with (popover := st.popover(label, key=key, on_change="rerun", **style)):
        yield bool(popover.open)


def _present() -> set[str]:
    """Asking Streamlit for a missing key is slow, and most are missing."""
    return set(st.query_params)

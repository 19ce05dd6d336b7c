"""What passes between a page and its browser: who the visitor is, their screen, and following a link."""

import re
import secrets
from collections.abc import Sequence
from pathlib import Path

import streamlit as st

from tubeulator.drawing.palette import Screen
from tubeulator.ui import uploads, url
from tubeulator.ui.menu import PAGES
from tubeulator.ui.widgets import asset, component

VISITOR_COOKIE = "tubeulator-visitor"


def visitors() -> list[str]:
    """The secrets that stand for this browser, so that its uploads are its own. A new upload is the first one's.

    Tabs that were open before its first upload each made their own, so each secret has a cookie to itself.
    """
    if "visitors" not in st.session_state:
        sent = (value for name, value in sorted(st.context.cookies.items()) if name.startswith(VISITOR_COOKIE))
        known = [value for value in sent if isinstance(value, str) and re.fullmatch("[0-9a-f]{32}", value)]
        st.session_state["visitors"] = list(dict.fromkeys(known)) or [secrets.token_hex(16)]
    return st.session_state["visitors"]


def run_page_scripts() -> None:
    """They queue the input, and keep the focus and the theme. The number says that the last input has been applied."""
    st.session_state["runs"] = runs = st.session_state.get("runs", 0) + 1
    paths = ["" if script == PAGES["Explore"] else Path(script).stem for script in PAGES.values()]
    scripts = "\n".join(map(asset, ("turns.js", "focus.js", "focus_kept.js", "theme.js")))
    with st.container(key="hidden-scripts"):
        st.html(f'<span data-run="{runs}"></span>')
        component("page_scripts", scripts)(data=paths)


def reported_screen() -> Screen:
    """Maps are framed and coloured on the server, so the browser reports its width and theme."""
    reported = st.session_state.get("screen") or {}
    guess = Screen(390 if "Mobi" in st.context.headers.get("User-Agent", "") else 1440, st.context.theme.type == "dark")
    seen = reported.get("seen")
    screen = Screen(max(280, int(seen["width"])), bool(seen["dark"])) if seen else guess
    secret = visitors()[0]
    cookie = (
        f"{VISITOR_COOKIE}-{secret[:8]}={secret}" if uploads.owned_by([secret]) else ""
    )  # only for those who upload
    reporter = component("screen_reporter", asset("screen.js"))
    with st.container(key="hidden"):
        reporter(
            key="screen",
            data={"width": screen.width, "dark": screen.dark, "cookie": cookie},
            on_seen_change=lambda: None,
        )
    return screen


def open_in_explorer(parameters: dict[str, list[str]], keep: Sequence[str] = ()) -> None:
    """Have the browser follow a link there, taking this page's parameters in `keep` along. At most once a run.

    `st.switch_page` leaves this page's timers going, and a late tick blanks the new page. It also overwrites this
    page's entry in the history.
    """
    kept = url.parameters("network", "proposal", *url.SIDES, "tiles", "layout", "demand", "hour", "day", *keep)
    link = {key: values for key, values in (kept | parameters).items() if values}
    follower = component("link_follower", asset("follow_link.js"))
    with st.container(key="hidden-link"):
        st.page_link(PAGES["Explore"], query_params=link)
        follower()

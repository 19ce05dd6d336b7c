"""How the app is being served: read-only for a class or the public, or in a frame on another page."""

import ipaddress
import os

import streamlit as st
from streamlit import config, net_util

from tubeulator.errors import TubeulatorError
from tubeulator.paths import READ_ONLY_VARIABLE

REFUSAL = "This server is read-only: it takes no uploads, and trains and tests nothing. To do so, run your own copy."
MAX_UPLOAD_MEGABYTES = 1024
_UPLOAD_LIMIT = "server.maxUploadSize"


def read_only() -> bool:
    """As its owner said, where any value but a plain no leaves it shut. Otherwise, if other machines reach it."""
    if said := os.environ.get(READ_ONLY_VARIABLE, "").strip().lower():
        return said not in ("0", "false", "no", "off")
    address = st.get_option("server.address")
    try:
        return address != "localhost" and not ipaddress.ip_address(address).is_loopback
    except ValueError:
        return True


def configure_server() -> None:
    """Streamlit's own route takes uploads whatever a page offers, so it starts shut, and opens only if we may write."""
    if (limit := 0 if read_only() else st.get_option(_UPLOAD_LIMIT) or MAX_UPLOAD_MEGABYTES) != st.get_option(
        _UPLOAD_LIMIT
    ):
        config.set_option(_UPLOAD_LIMIT, limit)
    # It would ask an outside service for this machine's address, to judge a request from another origin.
    net_util.get_external_ip = lambda: None  # type: ignore[assignment]


def if_writable(advice: str) -> str:
    """A sentence to follow another, unless the visitor could not act on it."""
    return "" if read_only() else f" {advice}"


def require_writing() -> None:
    if read_only():
        raise TubeulatorError(REFUSAL)


def embedded() -> bool:
    """Streamlit keeps `embed=true` out of the link's parameters, and the browser reports it instead."""
    return bool(st.context.is_embedded)

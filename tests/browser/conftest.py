import contextlib
from functools import partial
from urllib.parse import urlparse

import pytest
from playwright.sync_api import expect

from benchmarks.serving import PATIENCE_MS, chromium, new_page, server

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="package")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="package")
def address(tmp_path_factory):
    with server(tmp_path_factory.mktemp("home")) as (address, _):
        yield address


@pytest.fixture(scope="package")
def tab(browser):
    """One for all the tests, since a new one takes a second to compile Streamlit's scripts."""
    return new_page(browser)


@pytest.fixture
def page(tab):
    """As new, but for its history. A test that adds a script or a listener takes `own_page`."""
    with checked(tab, partial(reset, tab, tab.viewport_size)):
        yield tab


@pytest.fixture
def own_page(browser):
    with checked(page := new_page(browser), page.context.close):
        yield page


@contextlib.contextmanager
def checked(page, tidy):
    """Nothing is asked of another machine, and no exception is left on the page."""
    outside = []

    def note(request):
        if urlparse(request.url).hostname not in ("localhost", None):
            outside.append(request.url)

    page.on("request", note)
    try:
        yield
        assert page.get_by_test_id("stException").count() == 0 and not outside
    finally:
        page.remove_listener("request", note)
        tidy()


def reset(page, size):
    for other in (each for each in page.context.pages if each is not page):
        other.close()
    page.evaluate("() => { if (location.protocol === 'http:') localStorage.clear(), sessionStorage.clear() }")
    page.goto("about:blank")
    page.context.clear_cookies()
    page.mouse.move(0, 0)
    page.set_viewport_size(size)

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


@pytest.fixture
def page(browser):
    page, outside = new_page(browser), []
    page.on("request", lambda r: outside.append(r.url) if urlparse(r.url).hostname not in ("localhost", None) else None)
    yield page
    assert page.get_by_test_id("stException").count() == 0 and not outside
    page.context.close()

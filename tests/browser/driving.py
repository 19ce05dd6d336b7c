import io
import time
from pathlib import Path
from urllib.parse import parse_qs, urlencode, urlparse

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from benchmarks.serving import PATIENCE_MS, settled
from tubeulator.ui.menu import PAGES

VICTORIA_BLUE = (0x00, 0x98, 0xD4)


def pixels_of(page, which, colour):
    """Where a colour is painted on a map, once it is."""
    for _ in range(60):
        image = Image.open(io.BytesIO(page.locator(".map").nth(which).screenshot()))
        found = np.argwhere(np.abs(np.array(image.convert("RGB"), dtype=int) - colour).max(axis=2) < 10)
        if len(found) > 200:
            return found
        page.wait_for_timeout(500)
    pytest.fail(f"{colour} was never drawn")


def location(page):
    """Asked of the browser, since `page.url` can lag behind it."""
    return urlparse(page.evaluate("location.href"))


def parameters(page):
    return {key: values[0] for key, values in parse_qs(location(page).query).items()}


def open_link(page, address, link, path=""):
    page.goto(f"{address}/{path}?{urlencode(link, doseq=True)}")
    settled(page)


def until(page, condition):
    deadline = time.monotonic() + PATIENCE_MS / 2000
    while time.monotonic() < deadline:
        if condition():
            return settled(page)
        page.wait_for_timeout(100)
    pytest.fail(f"It never happened, at {page.url}")


def arrives_at(page, title):
    """Streamlit changes the title and the address at different moments, in either order."""
    path = "/" if title == "Explore" else f"/{Path(PAGES[title]).stem}"
    until(page, lambda: (page.title(), location(page).path) == (f"{title} · Tubeulator", path))


def place_on_map(page, name, layer="stations"):
    """The pixel on the first map of the row whose tooltip begins with this name."""
    return page.locator(".map[data-drawn]").first.evaluate(
        """(map, [name, layer]) => {
          const { scene, painter } = map.parentNode.viewer;
          const { rows } = scene.layers.find((each) => each.name === layer);
          const row = rows.find((each) => each.tip.split("\\n")[0] === name);
          const [[x, y], box] = [painter.view.place(row.at), map.getBoundingClientRect()];
          return [box.x + 1 + x, box.y + 1 + y];
        }""",
        [name, layer],
    )


def hover(page, place, text):
    page.mouse.move(*place)
    expect(page.locator(".map .tip:visible")).to_contain_text(text)


def click_on_map(page, place, text):
    """`text` is in the tooltip of what should be there."""
    hover(page, place, text)
    page.mouse.click(*place)


def select_row(page, row, happened):
    page.get_by_role("grid").first.locator("tbody tr").nth(row - 1).click()
    until(page, happened)

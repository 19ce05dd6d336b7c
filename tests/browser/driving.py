import io
from urllib.parse import parse_qs, urlencode, urlparse

import numpy as np
import pytest
from PIL import Image

from benchmarks.serving import settled
from tests.test_pages import deck, layers, visit
from tubeulator.drawing.layout.geography import to_world

VICTORIA_BLUE = (0x00, 0x98, 0xD4)
NO_WEBGL = """
const getContext = HTMLCanvasElement.prototype.getContext;
HTMLCanvasElement.prototype.getContext = function (kind, options) {
  return kind.startsWith("webgl") ? null : getContext.call(this, kind, options);
};
"""


def pixels_of(page, which, colour):
    """Where a colour is painted on a map, once it is."""
    for _ in range(60):
        image = Image.open(io.BytesIO(page.get_by_test_id("stDeckGlJsonChart").nth(which).screenshot()))
        found = np.argwhere(np.abs(np.array(image.convert("RGB"), dtype=int) - colour).max(axis=2) < 10)
        if len(found) > 200:
            return found
        page.wait_for_timeout(500)
    pytest.fail(f"{colour} was never drawn")


def parameters(page):
    return {key: values[0] for key, values in parse_qs(urlparse(page.url).query).items()}


def open_link(page, address, link, path=""):
    page.goto(f"{address}/{path}?{urlencode(link, doseq=True)}")
    settled(page)


def without_maps(page):
    """From now on maps take their place but stay blank. Drawing them in software takes most of a test's time."""
    page.add_init_script(NO_WEBGL)
    page.evaluate(f"() => {{ {NO_WEBGL} }}")


def until(page, condition):
    for _ in range(600):
        if condition():
            return settled(page)
        page.wait_for_timeout(100)
    pytest.fail(f"It never happened, at {page.url}")


def place_on_map(page, *stations, script="app.py", layer="stations"):
    """The pixel between these stations on the first map, from the same page drawn without a browser."""
    app = visit(script, **parse_qs(urlparse(page.url).query))
    view, places = deck(app)["initialViewState"], {row["tip"].split("\n")[0]: row["at"] for row in layers(app)[layer]}
    centre, *points = to_world(np.array([(view["longitude"], view["latitude"]), *map(places.get, stations)]))
    box = page.get_by_test_id("stDeckGlJsonChart").first.bounding_box()
    middle = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    return tuple(middle + (np.mean(points, axis=0) - centre) * 2 ** view["zoom"])


def hover(page, place, text):
    """A map ignores the mouse until it has drawn, so wait for it to answer with its tooltip."""
    for attempt in range(80):
        page.mouse.move(place[0] + attempt % 2 / 2, place[1])
        page.wait_for_timeout(250)
        if text in "".join(page.locator(".deck-tooltip:visible").all_inner_texts()):
            return
    pytest.fail(f"{text} is not at {place}")


def click_on_map(page, place, text):
    """`text` is in the tooltip of what should be there.

    deck.gl picks as the button goes down. In software that can outlast the quarter second in which it accepts a
    click, so its clock is held still meanwhile.
    """
    hover(page, place, text)
    page.evaluate("() => { const now = (window.realNow = Date.now)(); Date.now = () => now; }")
    page.mouse.click(*place)
    page.evaluate("() => { Date.now = window.realNow; }")


def select_row(page, row, happened):
    """The grid is a canvas, and ignores clicks until it has drawn. The click is far from the row's circle."""
    for _ in range(20):
        page.get_by_test_id("stDataFrame").first.click(position={"x": 230, "y": 20 + 30 * row})
        for _ in range(40):
            page.wait_for_timeout(100)
            if happened():
                return settled(page)
    pytest.fail("The row was never selected")

"""Street tiles, from a stand-in for their server. No request leaves the browser."""

import io
import math
import re

import numpy as np
from PIL import Image, ImageDraw
from playwright.sync_api import expect

from benchmarks.serving import CHROMIUM, new_page
from tests.browser.driving import open_link, parameters, place_on_map, until
from tests.conftest import needs
from tubeulator.network.drafts import Draft

pytestmark = needs(CHROMIUM, "Chromium")


def tile(url, corner):
    """White, but black to the south-east of a station. The numbering is OpenStreetMap's own."""
    zoom, x, y = map(int, re.fullmatch(r"https://tile\.openstreetmap\.org/(\d+)/(\d+)/(\d+)\.png", url).groups())
    east = (corner.lon + 180) / 360
    south = 0.5 - math.log(math.tan(math.pi / 4 + math.radians(corner.lat) / 2)) / (2 * math.pi)
    left, top = (min(256 * (share * 2**zoom - number), 256) for share, number in ((east, x), (south, y)))
    ImageDraw.Draw(image := Image.new("L", (256, 256), 255)).rectangle((left, top, 256, 256), 0)
    image.save(content := io.BytesIO(), "PNG")
    return content.getvalue()


def stands_out(page, station):
    """By how much the map is lighter just to the south-east of a station than to its north, and than to its west."""
    x, y = map(round, place_on_map(page, station))
    shades = np.array(Image.open(io.BytesIO(page.screenshot())).convert("L"))
    inside = np.median(shades[y + 3 : y + 9, x : x + 90]), np.median(shades[y : y + 90, x + 3 : x + 9])
    outside = np.median(shades[y - 9 : y - 3, x : x + 90]), np.median(shades[y : y + 90, x - 9 : x - 3])
    return np.subtract(inside, outside)


def test_streets_lie_true_under_a_map_that_works_with_or_without_them(browser, address, london):
    page, referrers, is_up = new_page(browser), set(), False
    corner = london.topology.stations[london.find("Chancery Lane")]

    def stand_in(route):
        referrers.add(route.request.headers["referer"])
        route.fulfill(body=tile(route.request.url, corner), content_type="image/png") if is_up else route.abort()

    page.route(lambda url: not url.startswith((address, "blob:", "data:")), stand_in)
    open_link(page, address, {"tiles": 1}, "build")
    credit = page.get_by_role("link", name="OpenStreetMap")
    expect(page.locator(".credit")).to_contain_text("The streets could not be fetched.")
    expect(credit).to_be_hidden()

    is_up = True
    page.locator(".map").press("o")
    page.locator(".map").press("Enter")
    until(page, lambda: "proposal" in parameters(page))
    assert Draft.from_link(parameters(page)["proposal"]).edits[0].stops[0].startswith("O")
    expect(credit).to_be_visible()
    page.get_by_role("button", name="Reset the view").click()
    page.get_by_role("button", name="Zoom in").click()
    until(page, lambda: (stands_out(page, corner.name) < -50).all())
    expect(page.locator(".credit")).not_to_contain_text("could not")

    page.emulate_media(color_scheme="dark")
    until(page, lambda: (stands_out(page, corner.name) > 50).all())
    assert referrers == {f"{address}/"}  # and nothing of the link
    page.context.close()

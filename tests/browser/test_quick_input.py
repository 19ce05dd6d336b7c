"""Input that comes faster than the page answers. No step here waits for the one before it."""

import json

import pytest
from playwright.sync_api import expect

from benchmarks.serving import CHROMIUM, settled
from tests.browser.driving import open_link, parameters, place_on_map, until
from tests.conftest import needs
from tubeulator.network.drafts import Draft

pytestmark = needs(CHROMIUM, "Chromium")

STOPS = ("Victoria", "Waterloo", "Bank", "Angel", "Euston", "Paddington")
LAST_STOP = """(map) => {
  const { painter, pendingStops, scene } = map.parentNode.viewer;
  return painter.view.place(pendingStops.at(-1)?.at ?? scene.drawing.from);
}"""
# The choice comes before the page can have answered the click.
CLICK_AND_CHOOSE = """async (map, station) => {
  const { viewer } = map.parentNode;
  viewer.click(viewer.picker.stations.get(station), [0, 0]);
  await new Promise((sent) => setTimeout(sent));
  [...document.querySelectorAll("[role=option]")].find((option) => option.textContent === "Oval").click();
}"""


def drawn(page):
    settled(page)
    return Draft.from_link(parameters(page)["proposal"]).drawn


def middle(page, name):
    box = page.get_by_role("button", name=name).first.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_no_click_and_nothing_typed_is_lost_on_build(page, address, london):
    open_link(page, address, {}, "build")
    places = {name: place_on_map(page, name) for name in (*STOPS, "Holborn")}
    for name in STOPS:
        page.mouse.click(*places[name])
    # The last is on the map at once, as the viewer's own or already as the page's.
    corner, (x, y) = page.locator(".map").bounding_box(), page.locator(".map").evaluate(LAST_STOP)
    assert (corner["x"] + x, corner["y"] + y) == pytest.approx(places[STOPS[-1]], abs=2)
    assert drawn(page)[0].stops == STOPS

    page.get_by_role("textbox", name="Name").fill("Orbital")
    page.mouse.click(*places["Holborn"])
    for name in ("Waterloo", "Angel"):
        page.get_by_role("button", name=name).click()
    page.get_by_role("spinbutton", name="Trains an hour").fill("12")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    (line,) = json.loads(download.value.path().read_text())["edits"]
    assert (line["name"], line["trains_per_hour"]) == ("Orbital", 12)
    assert line["stops"] == ["Victoria", "Bank", "Euston", "Paddington", "Holborn"]

    page.get_by_role("textbox", name="Name").fill("Inner")
    page.get_by_role("button", name="Another line").click()
    assert [(line.name, len(line.stops)) for line in drawn(page)] == [("Inner", 5), ("New line", 0)]

    box = page.get_by_role("combobox", name="First stop")
    box.click()
    box.fill("Oval")
    page.get_by_role("option", name="Oval", exact=True).wait_for()
    page.locator(".map").evaluate(CLICK_AND_CHOOSE, london.find("Bank"))
    until(page, lambda: drawn(page)[1].stops == ("Bank", "Oval"))

    page.locator(".map").evaluate("(map) => map.parentNode.viewer.draw()")  # it has widened, to hold Oval
    for place in [place_on_map(page, name) for name in ("Euston", "Holborn", "Victoria")]:
        page.mouse.click(*place)
    page.get_by_role("combobox", name="Next stop").fill("Pimlico")
    page.keyboard.press("Enter")
    until(page, lambda: len(drawn(page)[1].stops) == 6)
    assert drawn(page)[1].stops[2:] == ("Euston", "Holborn", "Victoria", "Pimlico")


def test_five_clicks_on_next_are_five_steps_and_a_reload_keeps_the_theme(page, address):
    open_link(page, address, {"to": "Epping", "step": 1}, "steps")
    place = middle(page, "Next")
    for _ in range(5):
        page.mouse.click(*place)
    settled(page)
    assert parameters(page)["step"] == "6"

    def is_dark():
        return page.locator(".stApp").evaluate("(app) => getComputedStyle(app).colorScheme") == "dark"

    page.get_by_test_id("stMainMenuButton").click()
    page.get_by_role("menuitemradio", name="Dark").click()
    until(page, is_dark)
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Build").click()
    expect(page).to_have_url(f"{address}/build?to=Epping")
    page.reload()
    settled(page)
    assert is_dark()

"""The first page by keyboard alone, and at the width of a phone."""

from playwright.sync_api import expect

from benchmarks.serving import CHROMIUM
from tests.browser.driving import arrives_at, open_link, parameters, until
from tests.conftest import needs

pytestmark = needs(CHROMIUM, "Chromium")

OUTLINE = "(element) => parseFloat(getComputedStyle(element).outlineWidth) * element.matches(':focus-visible')"


def test_a_row_a_station_and_the_player_by_keyboard(page, address):
    open_link(page, address, {})
    rows, map_ = page.get_by_role("grid").first.locator("tbody tr"), page.locator(".map").first
    rows.first.press("ArrowDown")
    until(page, lambda: parameters(page).get("left_route") == "2")
    expect(rows.nth(1)).to_be_focused()
    assert rows.nth(1).evaluate(OUTLINE) >= 2

    map_.press("ArrowRight")
    assert map_.evaluate(OUTLINE) >= 2
    station = page.locator(".map .tip").first.inner_text().split("\n")[0]
    map_.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text(station)
    until(page, page.get_by_role("button", name="Avoid").count)
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(map_).to_be_focused()
    expect(page.locator(".map .tip:visible")).to_contain_text(station)

    page.get_by_role("button", name="Play the search").press("Enter")
    until(page, page.locator(".player").count)
    assert page.evaluate("document.activeElement !== document.body")


def test_the_right_key_stays_on_the_stress_page(page, address):
    open_link(page, address, {"suspend": "Central"}, "stress")
    page.get_by_role("grid").first.locator("tbody tr").first.press("ArrowRight")
    page.keyboard.press("ArrowDown")
    page.wait_for_timeout(300)
    expect(page).to_have_title("Stress test · Tubeulator")
    page.keyboard.press("Enter")
    arrives_at(page, "Explore")


def test_no_column_is_cut_off_on_a_desktop_or_a_phone(page, address):
    for width in (1440, 390):
        page.set_viewport_size({"width": width, "height": 900})
        open_link(page, address, {"from": "Stanmore", "to": "Morden"})
        expect(page.get_by_role("grid")).to_have_count(2)
        for box in page.locator(".rows").all():
            assert box.evaluate("(box) => box.scrollWidth <= box.clientWidth")
        assert page.get_by_role("columnheader", name="Changes").first.is_visible() == (width == 1440)
